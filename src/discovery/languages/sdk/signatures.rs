//! The constructors and registration functions of the MCP SDKs.

use crate::discovery::languages::language::Language::{
    self, CSharp, Go, Java, Kotlin, Php, Ruby, Rust,
};
use crate::source::words::contains_word;

/// The `type_name` of a `resources/list` entry.
pub const ENTRY: &str = "resource";
/// The `type_name` of a `resources/read` item.
pub const ITEM: &str = "resourcecontents";
/// The `type_name` of an item whose URI and MIME type default to those of the entry.
pub const RESPONSE: &str = "response";
pub const TOOL: &str = "tool";
/// The `type_name` of a `_meta` object whose fields belong in `_meta.ui`.
pub const UI_META: &str = "uimeta";
/// The `type_name` of a Go functional option, whose fields are copied to the value that it configures.
pub const OPTION: &str = "option";

pub struct Signature {
    languages: &'static [Language],
    /// Normalized names, each a type, a function or `qualifier.function`.
    names: &'static str,
    pub type_name: &'static str,
    /// The fields that positional arguments set. `*` infers the rest from their values.
    pub parameters: &'static str,
    /// The MIME type defaults to the app type.
    pub is_app: bool,
}

const fn define_signature(
    languages: &'static [Language],
    names: &'static str,
    type_name: &'static str,
    parameters: &'static str,
) -> Signature {
    Signature {
        languages,
        names,
        type_name,
        parameters,
        is_app: false,
    }
}

const fn define_app_signature(
    languages: &'static [Language],
    names: &'static str,
    type_name: &'static str,
    parameters: &'static str,
) -> Signature {
    Signature {
        is_app: true,
        ..define_signature(languages, names, type_name, parameters)
    }
}

/// A type whose fields are all set by name needs no signature.
#[rustfmt::skip]
const SIGNATURES: &[Signature] = &[
    // modelcontextprotocol/go-sdk and mark3labs/mcp-go
    define_signature(&[Go], "resourcecontents", RESPONSE, ""),
    define_signature(&[Go], "newresource newresourcetemplate", ENTRY, "uri name *"),
    define_signature(&[Go], "newtool newtoolwithrawschema", TOOL, "name *"),
    define_signature(&[Go], "withmimetype withtemplatemimetype", OPTION, "mimeType"),
    define_signature(&[Go], "withreadonlyhintannotation", OPTION, "readOnlyHint"),
    define_signature(&[Go], "withdestructivehintannotation", OPTION, "destructiveHint"),
    define_signature(&[Go], "withtoolannotation", OPTION, "annotations"),
    // modelcontextprotocol/java-sdk, Quarkus MCP Server
    define_signature(&[Java, Kotlin], "textresourcecontents.builder textresourcecontents.create", ITEM, "uri text"),
    define_signature(&[Java, Kotlin], "blobresourcecontents.builder", ITEM, "uri blob"),
    define_signature(&[Java, Php], "textresourcecontents", ITEM, "uri mimeType text meta"),
    define_signature(&[Java, Php], "blobresourcecontents", ITEM, "uri mimeType blob meta"),
    define_signature(&[Java, Kotlin, Php, Rust], "resource resourcetemplate rawresource rawresourcetemplate", ENTRY, "uri name *"),
    define_signature(&[Java, Kotlin, Php, Rust], "tool", TOOL, "name *"),
    // modelcontextprotocol/kotlin-sdk
    define_signature(&[Kotlin], "textresourcecontents", ITEM, "text uri mimeType meta"),
    define_signature(&[Kotlin], "blobresourcecontents", ITEM, "blob uri mimeType meta"),
    define_signature(&[Kotlin], "addresource addresourcetemplate", ENTRY, "uri name *"),
    define_signature(&[Kotlin], "addtool", TOOL, "name *"),
    // modelcontextprotocol/rust-sdk and pulseengine-mcp-apps
    define_signature(&[Rust], "resourcecontents.text", ITEM, "text uri"),
    define_signature(&[Rust], "resourcecontents.blob", ITEM, "blob uri"),
    define_app_signature(&[Rust], "htmlresource", ITEM, "uri text"),
    define_app_signature(&[Rust], "appresource", ENTRY, "uri name title description"),
    // modelcontextprotocol/csharp-sdk
    define_signature(&[CSharp], "mcpserverresource.create", ENTRY, "*"),
    define_signature(&[CSharp], "mcpservertool.create", TOOL, "*"),
    // modelcontextprotocol/php-sdk and laravel/mcp
    define_signature(&[Php], "addresource withresource", ENTRY, "handler uri name *"),
    define_signature(&[Php], "addresourcetemplate withresourcetemplate", ENTRY, "handler uri name *"),
    define_signature(&[Php], "addtool withtool", TOOL, "handler name title description annotations inputSchema icons meta"),
    define_signature(&[Php], "uiresourcecontentmeta appmeta", "ui", "csp permissions domain prefersBorder libraries"),
    define_signature(&[Php], "uiresourcecsp csp", "csp", "connectDomains resourceDomains frameDomains baseUriDomains"),
    define_signature(&[Php], "uiresourcepermissions permissions", "permissions", "camera microphone geolocation clipboardWrite"),
    define_signature(&[Php], "uitoolmeta", "ui", "resourceUri visibility"),
    define_signature(&[Php], "response.text", RESPONSE, "text"),
    define_signature(&[Php], "response.blob", RESPONSE, "blob"),
    define_signature(&[Php], "response.view", RESPONSE, "template"),
    define_signature(&[Php], "response.html", RESPONSE, "resourcePath"),
    // modelcontextprotocol/ruby-sdk, ActionMCP and MCP-UI
    define_signature(&[Ruby], "defineresource defineresourcetemplate", ENTRY, "*"),
    define_signature(&[Ruby], "definetool", TOOL, "*"),
    define_app_signature(&[Ruby], "uiresource htmlresource", ENTRY, "*"),
    define_app_signature(&[Ruby], "htmlcontents", ITEM, ""),
    define_signature(&[Ruby], "resourcemeta toolmeta", UI_META, ""),
    define_app_signature(&[Ruby], "renderui", RESPONSE, ""),
    define_signature(&[Ruby], "createuiresource", ITEM, ""),
];

pub fn find_signature(language: Language, name: &str) -> Option<&'static Signature> {
    SIGNATURES
        .iter()
        .find(|it| it.languages.contains(&language) && contains_word(it.names, name))
}

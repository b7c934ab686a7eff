//! A regex prefilter that decides whether to parse a file. It only excludes files.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::bytes::Regex;

use crate::discovery::frameworks::iter_imported_packages;
use crate::discovery::languages;
use crate::source::MINIFIED_LINE_LENGTH;

macro_rules! pattern {
    ($pattern:expr) => {
        LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"))
    };
}

static APP_REFERENCE: LazyLock<Regex> = pattern!(
    r"ui://|profile=mcp-app|html\+skybridge|RESOURCE_MIME_TYPE|UI_MIME_TYPE|registerAppResource|openai/outputTemplate"
);
static REGISTRATION_HINT: LazyLock<Regex> = pattern!(
    r"\.resource\(|[a-z]Resource\(|_resource\(|ReadResource|list_resources|resources/read|resourceUri|resource_uri|\.tool[(\r\n]|registerTool|registerAppTool|inputSchema|createMcpHandler\(|new McpServer\(|FastMCP\("
);
static BRIDGE: LazyLock<Regex> = pattern!(
    r#"ui/initialize|ui/notifications/|/ext-apps(?:["'`@]|/(?:react|app-with|app-bridge|dist))|window\.openai|globalThis\.openai|openai:set_globals|ui-lifecycle-iframe|\.ontoolresult|\.callServerTool\("#
);
/// A view with an incorrect handshake may only post plain JSON-RPC to its parent.
static POSTS_TO_PARENT: LazyLock<Regex> = pattern!(r"parent\??\.postMessage");
static JSON_RPC: LazyLock<Regex> = pattern!(r"jsonrpc|tools/call");
/// The SDK's host classes, and the members of a reply to `ui/initialize`.
static HOST_CODE: LazyLock<Regex> = pattern!(
    r#"/ext-apps/app-bridge|new AppBridge\(|@mcp-ui/client|result["']?: ?\{[^}]{0,300}host(?:Context|Info|Capabilities)["']?:"#
);
static VIEW_CODE: LazyLock<Regex> = pattern!(
    r"(?:window|self|globalThis)\.parent|parent\??\.postMessage|new App\(|useApp\(|\.ontoolresult|window\.openai[?.]"
);
static MOUNTS_COMPONENT: LazyLock<Regex> = pattern!(
    r"createRoot\(|hydrateRoot\(|DOM\.render\(|createApp\(|[ \n]render\(\s*[<(]|[ \n]mount(?:Widget|View)?\("
);
static SCRIPT_START: LazyLock<Regex> = pattern!(r"(?i-u)<script\b[^>]*>");
static SCRIPT_END: LazyLock<Regex> = pattern!(r"(?i-u)</script");
static LOCAL_SOURCE: LazyLock<Regex> =
    pattern!(r#"(?i-u)\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#);
static DOCUMENT: LazyLock<Regex> = pattern!(r"(?is-u)(?:<!doctype html|<html\b).*?</html>");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Page,
    Script,
    /// A Vue or Svelte component.
    Component,
    Python,
    /// Source in a language that the evaluator does not read.
    OtherLanguage,
}

impl FileKind {
    pub fn from_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_ascii_lowercase();
        let (stem, extension) = name.rsplit_once('.')?;
        Some(match extension {
            "html" | "htm" | "ejs" | "hbs" | "handlebars" | "mustache" | "njk" | "gohtml" => {
                Self::Page
            }
            "j2" | "jinja" | "jinja2" | "erb" | "tmpl" | "tpl" | "template"
                if stem.ends_with(".html") || !stem.contains('.') =>
            {
                Self::Page
            }
            "ts" | "mts" | "cts" if stem.ends_with(".d") => return None,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::Script,
            "py" => Self::Python,
            "go" | "rs" | "cs" | "java" | "kt" | "rb" | "php" | "swift" | "ex" | "dart"
            | "scala" => Self::OtherLanguage,
            "vue" | "svelte" => Self::Component,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PrefilterFlags {
    /// The file contains a `ui://` URI or an app MIME type.
    pub references_app: bool,
    /// The file may register a resource or tool whose URI is defined elsewhere.
    pub may_register: bool,
    /// The file contains code that may communicate with an app's host.
    pub has_bridge: bool,
    /// The file has bridge code and a script tag, which suggests a view in a string literal.
    pub embeds_view: bool,
    /// The bridge code implements the host's side of the protocol.
    pub has_host_code: bool,
    /// The bridge code addresses its parent window, directly or through the SDK.
    pub has_view_code: bool,
    pub imports_framework: bool,
    /// The script renders a component into the document, as an entry point does.
    pub mounts_component: bool,
    /// A page or bridge script has a line longer than `MINIFIED_LINE_LENGTH`.
    pub is_minified: bool,
    /// The decoded paths of the page's script URLs that have no scheme.
    pub local_scripts: Vec<String>,
}

impl PrefilterFlags {
    pub fn from_bytes(kind: FileKind, bytes: &[u8]) -> Self {
        if kind == FileKind::Page {
            return Self::from_html(bytes);
        }
        let has_bridge = contains_bridge_code(bytes);
        if kind == FileKind::Component {
            return Self::default().with_bridge_flags(has_bridge, bytes);
        }
        let is_evaluated = matches!(kind, FileKind::Script | FileKind::Python);
        Self {
            references_app: APP_REFERENCE.is_match(bytes)
                || kind == FileKind::OtherLanguage && languages::may_register_view(bytes),
            may_register: kind != FileKind::OtherLanguage && REGISTRATION_HINT.is_match(bytes),
            imports_framework: is_evaluated && iter_imported_packages(bytes).next().is_some(),
            mounts_component: kind == FileKind::Script && MOUNTS_COMPONENT.is_match(bytes),
            is_minified: has_bridge && has_long_line(bytes),
            embeds_view: has_bridge && SCRIPT_START.is_match(bytes),
            ..Self::default()
        }
        .with_bridge_flags(has_bridge, bytes)
    }

    fn with_bridge_flags(self, has_bridge: bool, bytes: &[u8]) -> Self {
        Self {
            has_bridge,
            has_host_code: has_bridge && HOST_CODE.is_match(bytes),
            has_view_code: has_bridge && VIEW_CODE.is_match(bytes),
            ..self
        }
    }

    /// Scans only script elements, so that a page whose prose mentions apps does not match.
    pub fn from_html(bytes: &[u8]) -> Self {
        let mut flags = Self::default();
        let mut offset = 0;
        while let Some(tag) = SCRIPT_START.find_at(bytes, offset) {
            offset = (SCRIPT_END.find_at(bytes, tag.end())).map_or(bytes.len(), |end| end.start());
            flags.has_bridge =
                flags.has_bridge || contains_bridge_code(&bytes[tag.start()..offset]);
            flags.is_minified = flags.is_minified || has_long_line(&bytes[tag.end()..offset]);
            flags
                .local_scripts
                .extend(parse_local_source(tag.as_bytes()));
        }
        let has_bridge = flags.has_bridge;
        flags.with_bridge_flags(has_bridge, bytes)
    }

    pub fn is_host(&self) -> bool {
        self.has_host_code && !self.has_view_code
    }

    pub fn has_view_bridge(&self) -> bool {
        self.has_bridge && !self.is_host()
    }

    pub fn may_be_entry_module(&self) -> bool {
        !self.is_host() && (self.mounts_component || self.has_bridge && !self.references_app)
    }

    /// Whether the file may contribute to a registration.
    pub fn may_be_server_code(&self) -> bool {
        self.references_app || self.may_register || self.imports_framework
    }

    /// Whether the page loads a script that browsers cannot run, and so is a bundler's input.
    pub fn loads_uncompiled_script(&self) -> bool {
        let extensions = [".ts", ".tsx", ".jsx", ".mts"];
        (self.local_scripts.iter()).any(|path| extensions.iter().any(|it| path.ends_with(it)))
    }
}

fn parse_local_source(tag: &[u8]) -> Option<String> {
    let value = LOCAL_SOURCE
        .captures(tag)?
        .iter()
        .skip(1)
        .flatten()
        .next()?;
    let value = String::from_utf8_lossy(value.as_bytes());
    let url = html_escape::decode_html_entities(value.trim());
    let path = url.split(['?', '#']).next()?;
    let is_local = !(path.is_empty() || path.contains(':') || path.starts_with("//"));
    is_local.then(|| percent_decode_str(path).decode_utf8_lossy().into_owned())
}

fn has_long_line(bytes: &[u8]) -> bool {
    (bytes.split(|&byte| byte == b'\n')).any(|line| line.len() > MINIFIED_LINE_LENGTH)
}

fn contains_bridge_code(bytes: &[u8]) -> bool {
    BRIDGE.is_match(bytes) || POSTS_TO_PARENT.is_match(bytes) && JSON_RPC.is_match(bytes)
}

/// Returns the byte ranges of complete HTML documents with bridge code in `text`, in any language.
pub fn find_embedded_pages(text: &str) -> impl Iterator<Item = Range<usize>> {
    (DOCUMENT.find_iter(text.as_bytes()))
        .filter(|page| PrefilterFlags::from_html(page.as_bytes()).has_view_bridge())
        .map(|page| page.range())
}

//! Regex prefilters that select the files to parse and the functions to run.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// Frameworks that supply the URI or the MIME type of a view.
static IMPLICIT_VIEW: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"extends +[[:word:]\\]*AppResource|\\AppResource|RendersApp|McpAppUi|McpApps(?:\.|::)|:mcp_app|renders_ui|MCP::Apps",
    )
});
static RELATED_FILE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"(?i-u)resource_?contents|(?-u:\b)(?:add|read|mcp(?:server)?)_?resource|resources/read|resource_?uri|output_?template|widget_?csp|(?:connect|resource|frame)_?domains|Laravel\\Mcp",
    )
});
static RELATED_CODE: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(
        r"(?i-u)ui://|resource|mime|output_?template|_meta\b|csp|domains|tool(?:\b|_?(?:spec|meta|def))",
    )
});
static POLICY: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(r"(?i-u)ui://|resource_?contents|csp|(?:connect|resource|frame)_?domains")
});

/// Whether a file without a `ui://` URI or an app MIME type may still register a view.
pub fn may_register_view(bytes: &[u8]) -> bool {
    IMPLICIT_VIEW.is_match(bytes)
}

/// Whether a file in a package that has a view may take part in registering it.
pub fn is_relevant_file(text: &str) -> bool {
    RELATED_FILE.is_match(text.as_bytes())
}

/// Whether a function or initializer may create a resource, a tool or their metadata.
pub fn is_relevant_code(text: &str) -> bool {
    RELATED_CODE.is_match(text.as_bytes())
}

/// Whether code that could not be parsed may hide a view or its policy.
pub fn may_contain_policy(text: &str) -> bool {
    POLICY.is_match(text.as_bytes())
}

pub fn references_view(text: &str) -> bool {
    ["ui://", "profile=mcp-app", "html+skybridge"]
        .iter()
        .any(|it| text.contains(it))
}

/// Whether `name` occurs in `text` as a whole word.
pub fn contains_identifier(text: &str, name: &str) -> bool {
    let is_word_character = |it: char| it.is_alphanumeric() || it == '_';
    memchr::memmem::find_iter(text.as_bytes(), name).any(|start| {
        !text[..start].ends_with(is_word_character)
            && !text[start + name.len()..].starts_with(is_word_character)
    })
}

pub fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

//! Replaces template engine placeholders with holes.

use std::sync::LazyLock;

use regex::Regex;

use crate::source::MappedText;

/// Jinja, Handlebars, Go, EJS, ERB and PHP syntax. The `value` group matches output expressions.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"\{%[^\n]*?%\}|\{#\s[^\n]*?#\}",
        r"|\{\{-? ?(?:[#/^!]|(?:if|else|end|range|with)(?-u:\b))[^{}\n]*\}\}",
        r"|(?<value>\{\{\{[^{}\n]+\}\}\}|\{\{[^{};\n]+\}\}|<%[=-][^\n]*?%>|<\?(?:=|php )[^\n]*?\?>",
        r"|%[A-Z][A-Z_]{2,}%)|<%[^\n]*?%>",
    ))
    .expect("the pattern is valid")
});

pub fn contains_opening_delimiter(text: &str) -> bool {
    ["{{", "{%", "<%", "<?"]
        .iter()
        .any(|delimiter| text.contains(delimiter))
}

/// `None` if the text has no placeholder.
pub fn replace_with_holes(text: &MappedText) -> Option<MappedText> {
    let mut output = text.slice(0..0);
    let mut offset = 0;
    for captures in PLACEHOLDER.captures_iter(text.as_str()) {
        let range = captures.get_match().range();
        output.push(&text.slice(offset..range.start));
        offset = range.end;
        if captures.name("value").is_some() {
            output.push(&text.map_hole(range));
        }
    }
    output.push(&text.slice(offset..text.as_str().len()));
    (offset > 0).then_some(output)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{HOLE, SourceFile};

    fn render_holes(text: &str) -> Option<String> {
        let text = replace_with_holes(&SourceFile::new("a", text.to_owned()).into())?;
        Some(text.as_str().replace(HOLE, "?"))
    }

    #[test]
    fn replaces_expressions_with_holes_and_removes_statements() {
        let text = "{% if a %}x = {{ a | tojson }};{% endif %} y = <%- b %>; {{end}}z = {{.C}}";
        assert_eq!(render_holes(text).as_deref(), Some("x = ?; y = ?; z = ?"));
    }

    #[test]
    fn returns_none_without_placeholders() {
        assert_eq!(render_holes("if (a) {{ b(); }} c = {d: {e: 5 % f}}"), None);
    }
}

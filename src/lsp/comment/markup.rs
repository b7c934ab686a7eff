//! Determines the context at the end of an HTML fragment: text, tag, comment, script or style.
//!
//! The fragment may be a raw string literal with escapes and placeholders, so it is not parsed.

use std::ops::Range;

use super::{CommentSyntax, InsertionContext};

/// The elements whose content is not markup.
const RAW_TEXT_ELEMENTS: [&str; 4] = ["script", "style", "textarea", "title"];

pub fn get_html_context(text: &str, bytes: Range<usize>) -> InsertionContext {
    let html = text[..bytes.end].to_ascii_lowercase();
    let mut offset = bytes.start;
    while let Some(relative_offset) = html[offset..].find('<') {
        let start = offset + relative_offset;
        let rest = &html[start + 1..];
        offset = start + 1;
        if rest.starts_with("!--") {
            match rest.find("-->") {
                Some(end) => offset += end,
                None => return InsertionContext::CommentForbidden,
            }
        } else if rest.starts_with(|character: char| character.is_ascii_alphabetic()) {
            let Some(length) = find_tag_length(rest) else {
                return InsertionContext::Tag(start);
            };
            offset += length;
            let name = rest.split(['>', '/', ' ', '\t', '\r', '\n']).next();
            if let Some(name) = name.filter(|name| RAW_TEXT_ELEMENTS.contains(name)) {
                // A JS string may spell the end tag `<\/script>`.
                match html[offset..].find(&format!("/{name}>")) {
                    Some(end) => offset += end,
                    None => {
                        return get_raw_text_context(
                            name,
                            &rest[..length],
                            &text[offset..bytes.end],
                        );
                    }
                }
            }
        }
    }
    InsertionContext::CommentAllowed(CommentSyntax::Html)
}

fn find_tag_length(tag: &str) -> Option<usize> {
    let mut quote = None;
    let end = tag.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(open) if open == byte => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'>'
    });
    end.map(|end| end + 1)
}

fn get_raw_text_context(name: &str, tag: &str, content: &str) -> InsertionContext {
    let is_json = tag.contains("json") || tag.contains("importmap");
    match name {
        "style" => InsertionContext::CommentAllowed(CommentSyntax::Block),
        "script" if !is_json => get_script_context(content),
        _ => InsertionContext::CommentForbidden,
    }
}

/// A comment can be inserted in a template literal only if the literal contains HTML.
fn get_script_context(before: &str) -> InsertionContext {
    let Some((outside, template)) = before.rsplit_once('`') else {
        return InsertionContext::CommentAllowed(CommentSyntax::DoubleSlash);
    };
    if outside.matches('`').count() % 2 == 1 {
        InsertionContext::CommentAllowed(CommentSyntax::DoubleSlash)
    } else if template.trim_start().starts_with('<') {
        InsertionContext::CommentAllowed(CommentSyntax::Html)
    } else {
        InsertionContext::CommentForbidden
    }
}

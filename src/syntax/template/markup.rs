//! Parses template markup. Unlike an HTML parser, it keeps the case of names, honors `/>`, and
//! skips over the template language's expressions.

use std::ops::Range;

use super::scan::find_top_level;
use crate::source::words::contains_word;
use crate::source::{AnalysisError, MappedText};

const VOID_TAGS: &str = "area base br col embed hr img input link meta param source track wbr";
/// The elements of an HTML page whose content is text, except in SVG.
const RAW_TEXT_TAGS: &str = "iframe noembed noframes noscript script style textarea title xmp";
/// Elements that a sibling of the same name closes.
const OPTIONAL_END_TAGS: &str = "dd dt li option p td th tr";

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Html,
    Vue,
    Svelte,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NodeKind {
    Element,
    /// `{{ content }}` in Vue, `{content}` in Svelte.
    Expression,
    /// `{#name content}…{/name}`
    Block,
    /// `{:name content}`, among the children of a block.
    Branch,
    /// `{@name content}`
    Tag,
}

pub struct Node<'s> {
    pub kind: NodeKind,
    pub name: &'s str,
    /// The range of `name`.
    pub range: Range<usize>,
    /// The code of an expression, block, branch or tag, or the text of a raw text element.
    pub content: Range<usize>,
    pub attributes: Vec<Attribute<'s>>,
    pub children: Vec<Node<'s>>,
}

pub struct Attribute<'s> {
    /// Includes the braces of Svelte's `{name}` and `{...spread}`.
    pub name: &'s str,
    /// The range of `name`.
    pub range: Range<usize>,
    /// Excludes the quotes.
    pub value: Option<Range<usize>>,
}

impl<'s> Node<'s> {
    pub fn get_attribute(&self, name: &str) -> Option<&Attribute<'s>> {
        self.attributes.iter().find(|it| it.name == name)
    }

    pub fn get_value(&self, name: &str) -> Option<Range<usize>> {
        self.get_attribute(name)?.value.clone()
    }

    pub fn is_element(&self, name: &str) -> bool {
        self.kind == NodeKind::Element && self.name == name
    }
}

/// Returns the top-level nodes of `source`. Text and comments are omitted.
pub fn parse_markup(
    source: &MappedText,
    language: Language,
    max_depth: usize,
) -> Result<Vec<Node<'_>>, AnalysisError> {
    let mut parser = Parser {
        text: source.as_str(),
        language,
        offset: 0,
        open_nodes: Vec::new(),
        roots: Vec::new(),
    };
    while let Some(start) = parser.find_from(parser.offset, |it| it == '<' || it == '{') {
        let create_error = |cause: String| {
            let help = "Fix the markup at this location. The template was not analyzed.";
            AnalysisError::new(source.locate(start..start + 1), cause, help)
        };
        if parser.parse_token(start).is_none() {
            // A browser discards an unterminated tag or comment.
            if language == Language::Html {
                break;
            }
            return Err(create_error(
                "unterminated tag, comment or expression in template".into(),
            ));
        }
        if parser.open_nodes.len() > max_depth {
            return Err(create_error(format!(
                "the template is nested deeper than the limit of {max_depth}"
            )));
        }
    }
    parser.close_nodes(0);
    Ok(parser.roots)
}

struct Parser<'s> {
    text: &'s str,
    language: Language,
    offset: usize,
    open_nodes: Vec<Node<'s>>,
    roots: Vec<Node<'s>>,
}

impl<'s> Parser<'s> {
    fn find_from(&self, start: usize, predicate: impl Fn(char) -> bool) -> Option<usize> {
        Some(start + self.text[start..].find(predicate)?)
    }

    fn find_after(&self, start: usize, terminator: &str) -> Option<usize> {
        Some(start + self.text[start..].find(terminator)? + terminator.len())
    }

    /// Returns the offset after the comment at `start`. In HTML, `--!>` ends a comment too.
    fn find_comment_end(&self, start: usize) -> Option<usize> {
        let mut ends = self.text[start..]
            .match_indices('>')
            .map(|(offset, _)| start + offset + 1);
        ends.find(|&end| {
            self.text[..end].ends_with("-->")
                || self.language == Language::Html
                    && self.text[start + "<!--".len()..end].ends_with("--!>")
        })
    }

    fn create_node(&self, kind: NodeKind, range: Range<usize>, content: Range<usize>) -> Node<'s> {
        Node {
            kind,
            name: &self.text[range.clone()],
            range,
            content,
            attributes: Vec::new(),
            children: Vec::new(),
        }
    }

    fn append_node(&mut self, node: Node<'s>) {
        match self.open_nodes.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.roots.push(node),
        }
    }

    /// Closes open nodes until `depth` remain.
    fn close_nodes(&mut self, depth: usize) {
        while self.open_nodes.len() > depth
            && let Some(node) = self.open_nodes.pop()
        {
            self.append_node(node);
        }
    }

    fn find_open_node(&self, kind: NodeKind, name: Option<&str>) -> Option<usize> {
        self.open_nodes.iter().rposition(|node| {
            node.kind == kind && name.is_none_or(|name| node.name.eq_ignore_ascii_case(name))
        })
    }

    /// Parses the token at `start`. Returns `None` if it is unterminated.
    fn parse_token(&mut self, start: usize) -> Option<()> {
        self.offset = start + 1;
        match &self.text.as_bytes()[start..] {
            [b'<', b'!', b'-', b'-', ..] => self.offset = self.find_comment_end(start)?,
            [b'<', b'/', ..] => {
                self.offset = self.find_after(start, ">")?;
                let name = self.text[start + 2..self.offset - 1].trim();
                if let Some(depth) = self.find_open_node(NodeKind::Element, Some(name)) {
                    self.close_nodes(depth);
                }
            }
            [b'<', letter, ..] if letter.is_ascii_alphabetic() => self.parse_element(start + 1)?,
            [b'{', ..] if self.language == Language::Svelte => self.parse_svelte_tag(start)?,
            [b'{', b'{', ..] if self.language == Language::Vue && self.is_interpolated() => {
                self.offset = self.find_after(start + 2, "}}")?;
                let content = start + 2..self.offset - 2;
                self.append_node(self.create_node(NodeKind::Expression, start..start, content));
            }
            _ => {}
        }
        Some(())
    }

    fn is_interpolated(&self) -> bool {
        !self.open_nodes.is_empty()
            && self
                .open_nodes
                .iter()
                .all(|it| it.get_attribute("v-pre").is_none())
    }

    fn parse_svelte_tag(&mut self, start: usize) -> Option<()> {
        let first = self.find_from(start + 1, |it| !it.is_whitespace())?;
        let kind = match &self.text.as_bytes()[first..] {
            [b'#', ..] => NodeKind::Block,
            [b':', ..] => NodeKind::Branch,
            [b'@', ..] => NodeKind::Tag,
            [b'/', b'a'..=b'z', ..] => {
                self.offset = self.find_after(first, "}")?;
                self.close_nodes(self.find_open_node(NodeKind::Block, None)?);
                return Some(());
            }
            _ => NodeKind::Expression,
        };
        let name = match kind {
            NodeKind::Expression => first..first,
            _ => first + 1..self.find_from(first + 1, |it| !it.is_ascii_alphabetic())?,
        };
        let end = find_closing_brace(self.text, name.end)?;
        self.offset = end + 1;
        let node = self.create_node(kind, name.clone(), name.end..end);
        if kind == NodeKind::Branch {
            self.close_nodes(self.find_open_node(NodeKind::Block, None)? + 1);
        }
        match kind {
            NodeKind::Block => self.open_nodes.push(node),
            _ => self.append_node(node),
        }
        Some(())
    }

    fn parse_element(&mut self, start: usize) -> Option<()> {
        self.offset = self.find_from(start, is_name_terminator)?;
        let mut node = self.create_node(NodeKind::Element, start..self.offset, start..start);
        let is_self_closing = loop {
            self.offset = self.find_from(self.offset, |it| !it.is_whitespace())?;
            match &self.text.as_bytes()[self.offset..] {
                [b'>', ..] => break false,
                [b'/', b'>', ..] => break true,
                [b'/', b'/', ..] if self.language == Language::Svelte => {
                    self.offset = self.find_after(self.offset, "\n")?
                }
                [b'/', b'*', ..] if self.language == Language::Svelte => {
                    self.offset = self.find_after(self.offset, "*/")?
                }
                [b'/', ..] => self.offset += 1,
                _ => node.attributes.push(self.parse_attribute()?),
            }
        };
        self.offset = self.find_after(self.offset, ">")?;
        let name = match self.language {
            Language::Html => node.name.to_ascii_lowercase(),
            _ => node.name.to_owned(),
        };
        if contains_word(OPTIONAL_END_TAGS, &name)
            && self
                .open_nodes
                .last()
                .is_some_and(|it| it.is_element(node.name))
        {
            self.close_nodes(self.open_nodes.len() - 1);
        }
        let is_raw_text = self.is_raw_text(&name, &node);
        // A browser ignores the slash of `<script/>`.
        let is_self_closing = is_self_closing && !(is_raw_text && self.language == Language::Html);
        if is_self_closing || contains_word(VOID_TAGS, &name) {
            self.append_node(node);
        } else if is_raw_text {
            let is_end_tag = |&end: &usize| {
                (self.text.get(end + 2..end + 2 + name.len()))
                    .is_some_and(|it| it.eq_ignore_ascii_case(&name))
                    && self.text[end + 2 + name.len()..].starts_with(is_name_terminator)
            };
            let end_tags = self.text[self.offset..].match_indices("</");
            node.content =
                self.offset..end_tags.map(|(it, _)| self.offset + it).find(is_end_tag)?;
            self.offset = self.find_after(node.content.end, ">")?;
            self.append_node(node);
        } else {
            self.open_nodes.push(node);
        }
        Some(())
    }

    fn is_raw_text(&self, name: &str, node: &Node) -> bool {
        let get_text = |attribute| node.get_value(attribute).map(|it| &self.text[it]);
        let is_block = self.open_nodes.is_empty();
        match name {
            "script" if get_text("type") == Some("text/x-template") => false,
            _ if self.language == Language::Html => {
                contains_word(RAW_TEXT_TAGS, name)
                    && self
                        .find_open_node(NodeKind::Element, Some("svg"))
                        .is_none()
            }
            "script" | "style" => true,
            "template" => is_block && get_text("lang").is_some_and(|it| !matches!(it, "html" | "")),
            _ => is_block && self.language == Language::Vue,
        }
    }

    fn parse_attribute(&mut self) -> Option<Attribute<'s>> {
        let start = self.offset;
        self.offset = match self.language == Language::Svelte && self.text[start..].starts_with('{')
        {
            true => find_closing_brace(self.text, start + 1)? + 1,
            false => self.find_from(self.text.ceil_char_boundary(start + 1), |it| {
                it == '=' || is_name_terminator(it)
            })?,
        };
        let range = start..self.offset;
        let next = self.find_from(self.offset, |it| !it.is_whitespace())?;
        let value = match self.text[next..].starts_with('=') {
            true => Some(self.parse_value(self.find_from(next + 1, |it| !it.is_whitespace())?)?),
            false => None,
        };
        Some(Attribute {
            name: &self.text[range.clone()],
            range,
            value,
        })
    }

    fn parse_value(&mut self, first: usize) -> Option<Range<usize>> {
        let bytes = self.text.as_bytes();
        let quote = Some(bytes[first]).filter(|it| matches!(it, b'"' | b'\''));
        let start = first + usize::from(quote.is_some());
        let is_svelte = self.language == Language::Svelte;
        let mut end = start;
        loop {
            match (*bytes.get(end)?, quote) {
                (b'{', _) if is_svelte => end = find_closing_brace(self.text, end + 1)?,
                (byte, Some(quote)) if byte == quote => break,
                (b'/', None) if is_svelte && bytes.get(end + 1) == Some(&b'>') => break,
                (byte, None) if byte == b'>' || byte.is_ascii_whitespace() => break,
                _ => {}
            }
            end += 1;
        }
        self.offset = end + usize::from(quote.is_some());
        Some(start..end)
    }
}

/// Returns the offset of the `}` that ends the code at `start`.
pub fn find_closing_brace(text: &str, start: usize) -> Option<usize> {
    let code = &text[start..];
    Some(start + find_top_level(code, |offset| code.as_bytes()[offset] == b'}')?)
}

fn is_name_terminator(character: char) -> bool {
    character.is_whitespace() || matches!(character, '/' | '>')
}

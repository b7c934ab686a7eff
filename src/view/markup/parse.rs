//! Feeds html5ever one token at a time to track the source position of each element.

use std::ops::Range;

use ego_tree::NodeId;
use html5ever::tokenizer::{BufferQueue, Tokenizer, TokenizerOpts};
use html5ever::{LocalName, TokenizerResult, ns};
use memchr::{memchr_iter, memmem};
use rustc_hash::{FxHashMap, FxHashSet};

use super::scan::{self, AttributeSpan};
use super::sink::{ContentKind, TrackingSink, is_root_tag};
use super::tag::{Attribute, Tag};
use crate::source::{AnalysisError, EscapeSyntax, HOLE, MappedText};

/// Maximum attributes per tag. html5ever's duplicate check is quadratic in their number.
const MAX_ATTRIBUTES: usize = 512;
/// The parser reopens unclosed formatting tags in every later block, so a short input can create
/// many nodes. A document is limited to one node per byte plus this allowance.
const EXTRA_NODE_ALLOWANCE: usize = 4096;

#[derive(Default)]
pub struct Document {
    pub tags: Vec<Tag>,
    /// The holes between tags, each with the name of its parent element.
    pub holes: Vec<(Range<usize>, Option<LocalName>)>,
    /// The error that stopped parsing, if any.
    pub error: Option<AnalysisError>,
}

pub fn parse_document(html: &MappedText, max_depth: usize) -> Document {
    let options = TokenizerOpts {
        discard_bom: false,
        ..TokenizerOpts::default()
    };
    let mut parser = Parser {
        html,
        max_depth,
        tokenizer: Tokenizer::new(TrackingSink::new(), options),
        input: BufferQueue::default(),
        offset: 0,
        svg_code_tags: FxHashMap::default(),
        root_attributes: FxHashSet::default(),
        document: Document::default(),
    };
    parser.document.error = parser.parse_all().err();
    parser.document
}

struct Parser<'a> {
    html: &'a MappedText,
    max_depth: usize,
    tokenizer: Tokenizer<TrackingSink>,
    input: BufferQueue,
    /// Everything before this offset was fed or skipped.
    offset: usize,
    /// Maps SVG `<script>` and `<style>` nodes, whose content is parsed as markup, to tag indices.
    svg_code_tags: FxHashMap<NodeId, usize>,
    /// The attributes of `<html>` and `<body>` seen so far, as pairs of tag and attribute name.
    root_attributes: FxHashSet<(LocalName, LocalName)>,
    document: Document,
}

impl Parser<'_> {
    fn parse_all(&mut self) -> Result<(), AnalysisError> {
        let text = self.html.as_str().as_bytes();
        loop {
            let tag_start = memchr_iter(b'<', &text[self.offset..])
                .map(|relative_offset| self.offset + relative_offset)
                .find(|&offset| {
                    matches!(text[offset + 1..], [b'/', _, ..] | [b'!' | b'?' | b'a'..=b'z' | b'A'..=b'Z', ..])
                });
            self.consume_text(tag_start.unwrap_or(text.len()));
            let Some(tag_start) = tag_start else {
                return Ok(());
            };
            match &text[tag_start + 1..] {
                [b'/', b'>', ..] => self.feed_until(tag_start + 3),
                [b'/', letter, ..] | [letter, ..] if letter.is_ascii_alphabetic() => {
                    self.consume_tag(tag_start)?
                }
                rest if rest.starts_with(b"![CDATA[")
                    && self.tokenizer.sink.is_in_foreign_content() =>
                {
                    self.consume_cdata(tag_start + "<![CDATA[".len());
                }
                _ => self.consume_declaration(),
            }
            if self.tokenizer.sink.node_count() > self.offset + EXTRA_NODE_ALLOWANCE {
                let cause = "unclosed formatting tags exceed the limit of one element per byte";
                return Err(self.create_error(
                    tag_start,
                    cause,
                    "Close tags such as `<b>` and `<font>`.",
                ));
            }
        }
    }

    fn feed_until(&mut self, end: usize) {
        let end = end.min(self.html.as_str().len());
        self.input
            .push_back(self.html.as_str()[self.offset..end].into());
        while !matches!(self.tokenizer.feed(&self.input), TokenizerResult::Done) {}
        self.offset = end;
    }

    /// Feeds the text up to `end`, plus the `<` at `end`, which terminates any character reference.
    fn consume_text(&mut self, end: usize) {
        let range = self.offset..end;
        let code_tag_index = self.find_open_svg_code_tag();
        self.tokenizer
            .sink
            .text_buffer
            .replace(code_tag_index.map(|_| String::new()));
        self.feed_until(end + 1);
        if end == self.html.as_str().len() && !range.is_empty() {
            self.tokenizer.end();
        }
        if let Some((tag_index, value)) = code_tag_index.zip(self.tokenizer.sink.text_buffer.take())
        {
            self.append_code(
                tag_index,
                &self
                    .html
                    .map_decoded_literal(range, &value, EscapeSyntax::Html),
            );
        } else if let Some(hole_offset) = self.html.as_str()[range.clone()].find(HOLE) {
            let start = range.start + hole_offset;
            let parent = self
                .tokenizer
                .sink
                .get_current_element()
                .map(|(_, name)| name);
            self.document
                .holes
                .push((start..start + HOLE.len(), parent));
        }
    }

    fn consume_cdata(&mut self, start: usize) {
        let rest = &self.html.as_str().as_bytes()[start..];
        let end = start + memmem::find(rest, b"]]>").unwrap_or(rest.len());
        if let Some(tag_index) = self.find_open_svg_code_tag() {
            self.append_code(tag_index, &self.html.slice(start..end));
        }
        self.feed_until(end + "]]>".len());
    }

    /// Consumes a comment or doctype, feeding up to each `>` until the tokenizer emits its token.
    fn consume_declaration(&mut self) {
        let text = self.html.as_str();
        while self.offset < text.len() && !self.tokenizer.sink.declaration_ended.take() {
            self.feed_until(
                text[self.offset..]
                    .find('>')
                    .map_or(text.len(), |end| self.offset + end + 1),
            );
        }
    }

    fn consume_tag(&mut self, tag_start: usize) -> Result<(), AnalysisError> {
        let text = self.html.as_str().as_bytes();
        let mut spans = Vec::new();
        let end = scan::scan_tag(text, tag_start, |span| {
            if spans.len() <= MAX_ATTRIBUTES {
                spans.push(span);
            }
        });
        if spans.len() > MAX_ATTRIBUTES {
            let cause = format!("a tag has more than the limit of {MAX_ATTRIBUTES} attributes");
            return Err(self.create_error(
                tag_start,
                &cause,
                "Close the tag, or move its data elsewhere.",
            ));
        }
        let Some(end) = end else {
            let cause = "unterminated tag: browsers discard the rest of the document";
            return Err(self.create_error(tag_start, cause, "Add the missing quote or `>`."));
        };
        let initial_node_count = self.tokenizer.sink.node_count();
        self.feed_until(end);
        let Some((token, content)) = self.tokenizer.sink.start_tag.take() else {
            return Ok(());
        };
        self.offset = match content {
            ContentKind::Markup => end,
            ContentKind::Script => scan::find_script_end(text, end),
            ContentKind::RawText => scan::find_raw_text_end(text, end, &token.name),
            ContentKind::Plaintext => text.len(),
        };
        let mut tag = Tag {
            attributes: locate_attributes(token.attrs, &spans, text),
            code: matches!(&*token.name, "script" | "style")
                .then(|| self.html.slice(end..self.offset)),
            name: token.name,
            is_svg: false,
            parent: None,
            in_template: false,
            range: tag_start..end,
        };
        if is_root_tag(&tag.name) {
            // A repeated `<html>` or `<body>` tag only adds attributes that are not already set.
            let seen = &mut self.root_attributes;
            tag.attributes
                .retain(|attribute| seen.insert((tag.name.clone(), attribute.name.clone())));
        } else if self
            .resolve_tree_position(&mut tag, initial_node_count)?
            .is_none()
        {
            return Ok(());
        }
        self.document.tags.push(tag);
        Ok(())
    }

    /// Sets the fields of `tag` that depend on its position in the tree. Returns `None` if the tree
    /// builder ignored the tag.
    fn resolve_tree_position(
        &mut self,
        tag: &mut Tag,
        initial_node_count: usize,
    ) -> Result<Option<NodeId>, AnalysisError> {
        let html = self.tokenizer.sink.get_html();
        let new_node_count = html.tree.nodes().len() - initial_node_count;
        let mut new_nodes = html.tree.nodes().rev().take(new_node_count);
        let Some((node, element)) =
            new_nodes.find_map(|node| Some((node, node.value().as_element()?)))
        else {
            return Ok(None);
        };
        if node.ancestors().nth(self.max_depth).is_some() {
            let cause = format!("HTML is nested deeper than the limit of {}", self.max_depth);
            let help = "Close the open elements, or raise the limit with `--limit`.";
            return Err(self.create_error(tag.range.start, &cause, help));
        }
        tag.is_svg = element.name.ns == ns!(svg);
        tag.in_template = node
            .ancestors()
            .filter(|ancestor| ancestor.value().is_fragment())
            .any(|content| {
                // The content of a declarative shadow root is live.
                let template = content.parent().and_then(|it| it.value().as_element());
                template.is_none_or(|it| it.attr("shadowrootmode").is_none())
            });
        tag.parent = node
            .parent()
            .and_then(|parent| Some(parent.value().as_element()?.name.local.clone()));
        if tag.is_svg && tag.code.is_some() {
            self.svg_code_tags
                .insert(node.id(), self.document.tags.len());
        }
        Ok(Some(node.id()))
    }

    fn find_open_svg_code_tag(&self) -> Option<usize> {
        let sink = &self.tokenizer.sink;
        if self.svg_code_tags.is_empty() || !sink.is_in_foreign_content() {
            return None;
        }
        self.svg_code_tags
            .get(&sink.get_current_element()?.0)
            .copied()
    }

    fn append_code(&mut self, tag_index: usize, fragment: &MappedText) {
        if let Some(code) = &mut self.document.tags[tag_index].code {
            code.push(fragment);
        }
    }

    fn create_error(&self, offset: usize, cause: &str, help: &str) -> AnalysisError {
        AnalysisError::new(self.html.locate(offset..offset + 1), cause, help)
    }
}

/// Pairs each decoded attribute with its span. The tokenizer has already dropped duplicates.
fn locate_attributes(
    decoded: Vec<html5ever::Attribute>,
    spans: &[AttributeSpan],
    text: &[u8],
) -> Vec<Attribute> {
    let mut spans = spans.iter();
    let located = decoded.into_iter().filter_map(|attribute| {
        let name = attribute.name.local;
        let mut rest = spans.clone();
        let span =
            rest.find(|span| text[span.name.clone()].eq_ignore_ascii_case(name.as_bytes()))?;
        spans = rest;
        Some(Attribute {
            name,
            value: attribute.value,
            range: span.value.clone(),
        })
    });
    located.collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use scraper::Html;

    use super::*;
    use crate::source::SourceFile;

    #[rustfmt::skip]
    const FRAGMENTS: &[&str] = &[
        "<script>", "</script>", "</SCRIPT ", "<script ", "<!--", "-->", "-", "<", ">", "</", "/", "<svg>", "</svg>",
        "<![CDATA[", "]]>", "<style>", "</style>", "<textarea>", "</textarea>", "<img ", "src=", "SRC = ", "alt", "'",
        "\"", " ", "\r\n", "&amp", "&lt;", "é", "<foreignObject>", "<template>", "<!doctype ", "<?", "<p>", "=",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn matches_html5ever_whole_document_parse(fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..24)) {
            let text = fragments.concat();
            let document = Html::parse_document(&text);
            let expected: Vec<_> = document.tree.nodes().filter_map(|node| {
                let element = node.value().as_element()?;
                let code: String = node.children().filter_map(|child| Some(&**child.value().as_text()?)).collect();
                let is_compared = matches!(element.name(), "script" | "style" | "img");
                is_compared.then(|| (element.name().to_owned(), element.attr("src").map(str::to_owned), code))
            }).collect();
            let tags = parse_document(&SourceFile::new("view.html", text.clone()).into(), 512).tags;
            let actual: Vec<_> = tags.iter().filter(|tag| matches!(&*tag.name, "script" | "style" | "img")).map(|tag| {
                let code = tag.code.as_ref().map_or("", MappedText::as_str).replace("\r\n", "\n");
                (tag.name.to_string(), tag.get_value("src").map(str::to_owned), code)
            }).collect();
            prop_assert_eq!(actual, expected);
            for attribute in tags.iter().flat_map(|tag| &tag.attributes) {
                let raw_value = &text[attribute.range.clone()];
                prop_assert!(raw_value.contains(['&', '\r']) || *raw_value == *attribute.value);
            }
        }
    }
}

//! Finds the URLs that a style sheet loads.

use std::ops::Range;

use cssparser::{ParseError, Parser, Token};
use memchr::memchr3_iter;

use crate::model::facts::LoadKind;

/// Maximum block nesting depth. Bounds the parser's recursion.
pub const MAX_DEPTH: u8 = 128;

pub struct UrlReference {
    pub kind: LoadKind,
    pub url: String,
    pub range: Range<usize>,
}

#[derive(Default)]
pub struct StyleSheet {
    pub references: Vec<UrlReference>,
    /// The byte offset of the first block that is nested deeper than [`MAX_DEPTH`].
    pub depth_limit_offset: Option<usize>,
}

/// Prefilter: returns `false` only if parsing `css` would find no URL.
pub fn may_contain_urls(css: &str) -> bool {
    let css = css.as_bytes();
    let matches_keyword = |text: Option<&[u8]>, keyword: &str| {
        text.is_some_and(|text| text.eq_ignore_ascii_case(keyword.as_bytes()))
    };
    memchr3_iter(b'(', b'@', b'\\', css).any(|offset| match css[offset] {
        b'(' => ["url", "-set"].iter().any(|suffix| {
            matches_keyword(css.get(offset.saturating_sub(suffix.len())..offset), suffix)
        }),
        b'@' => matches_keyword(css.get(offset..offset + "@import".len()), "@import"),
        // A CSS escape may encode a letter of `url`, `-set` or `@import`.
        _ => css
            .get(offset + 1)
            .is_some_and(|&next| next.is_ascii_alphanumeric() || next == b'-'),
    })
}

pub fn parse_style_sheet(css: &str) -> StyleSheet {
    let mut parser = Parser::new(css);
    parser.set_nested_block_limit(MAX_DEPTH);
    let mut sheet = StyleSheet::default();
    sheet.parse_block(&mut parser, Some(LoadKind::Image), false);
    sheet
}

impl StyleSheet {
    /// `kind` is the load kind of URLs in this block. If `strings_are_urls` is set, a bare string
    /// is a URL.
    fn parse_block(&mut self, parser: &mut Parser, kind: Option<LoadKind>, strings_are_urls: bool) {
        let mut at_rule = String::new();
        loop {
            parser.skip_whitespace();
            let start = parser.position().byte_index();
            let Ok(token) = parser.next().cloned() else {
                return;
            };
            let range = start..parser.position().byte_index();
            let url_kind = match at_rule.as_str() {
                "" => kind,
                "import" => Some(LoadKind::Style),
                _ => None,
            };
            match token {
                Token::AtKeyword(name) => at_rule = name.to_ascii_lowercase(),
                Token::Semicolon => at_rule.clear(),
                Token::UnquotedUrl(url) => self.add_reference(url_kind, &url, range),
                Token::QuotedString(url) if strings_are_urls || at_rule == "import" => {
                    self.add_reference(url_kind, &url, range)
                }
                Token::Function(name) => {
                    let name = name.to_ascii_lowercase();
                    let strings_are_urls =
                        matches!(&*name, "url" | "image-set" | "-webkit-image-set");
                    self.parse_nested_block(
                        parser,
                        url_kind.filter(|_| name != "supports"),
                        strings_are_urls,
                    );
                }
                Token::CurlyBracketBlock => {
                    let is_font_face = std::mem::take(&mut at_rule) == "font-face";
                    self.parse_nested_block(
                        parser,
                        if is_font_face {
                            Some(LoadKind::Font)
                        } else {
                            kind
                        },
                        false,
                    );
                }
                _ => {}
            }
        }
    }

    fn parse_nested_block(
        &mut self,
        parser: &mut Parser,
        kind: Option<LoadKind>,
        strings_are_urls: bool,
    ) {
        let start = parser.position().byte_index();
        let result = parser.parse_nested_block(|inner| {
            self.parse_block(inner, kind, strings_are_urls);
            Ok::<_, ParseError<()>>(())
        });
        if result.is_err() {
            self.depth_limit_offset.get_or_insert(start);
        }
    }

    fn add_reference(&mut self, kind: Option<LoadKind>, url: &str, range: Range<usize>) {
        self.references.extend(kind.map(|kind| UrlReference {
            kind,
            url: url.to_owned(),
            range,
        }));
    }
}

/// Returns whether `style` makes an element invisible but still clickable. An element with a
/// transition or animation is assumed to fade in.
pub fn is_transparent(style: &str) -> bool {
    let style = style.to_ascii_lowercase();
    let mut declarations = style
        .split(';')
        .filter_map(|declaration| declaration.split_once(':'));
    let has_low_opacity = declarations.any(|(name, value)| {
        name.trim() == "opacity"
            && Parser::new(value)
                .expect_number()
                .is_ok_and(|opacity| opacity < 0.05)
    });
    has_low_opacity && !style.contains("transition") && !style.contains("animation")
}

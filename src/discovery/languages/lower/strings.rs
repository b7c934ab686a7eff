//! Decodes string literals. Indentation of text blocks is kept, since HTML and JSON ignore it.

use std::ops::Range;

use tree_sitter::Node as Syntax;

use super::{Lowerer, find_child, get_children};
use crate::discovery::languages::ir::{Expr, Kind};
use crate::discovery::languages::language::Language;
use crate::source::MappedText;

#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    None,
    Backslash,
    /// Only `\\` and `\'`.
    SingleQuoted,
    /// `""` in a C# verbatim string.
    DoubledQuote,
}

struct Literal {
    content: Range<usize>,
    escapes: Escapes,
    /// `{{` and `}}` are escapes, as in a C# interpolated string.
    has_doubled_braces: bool,
}

impl Lowerer {
    pub(super) fn lower_string(&mut self, node: Syntax) -> Option<Expr> {
        let (range, text) = (self.get_range(node), self.get_text(node));
        let create_literal = |content, escapes| Literal {
            content,
            escapes,
            has_doubled_braces: false,
        };
        let (parent, literal) = match node.kind() {
            "heredoc_beginning" => return self.heredocs.get(&range.start).cloned(),
            "simple_symbol" => (
                node,
                create_literal(range.start + 1..range.end, Escapes::None),
            ),
            "hash_key_symbol" | "bare_string" | "bare_symbol" => {
                (node, create_literal(range, Escapes::None))
            }
            kind @ ("heredoc" | "nowdoc") => {
                let body = node.child_by_field_name("value")?;
                let escapes = if kind == "heredoc" {
                    Escapes::Backslash
                } else {
                    Escapes::None
                };
                (body, create_literal(self.get_range(body), escapes))
            }
            // Ruby's `%q(…)` and `%(…)`.
            "string" if text.starts_with('%') => {
                let escapes = if text.starts_with("%q") {
                    Escapes::SingleQuoted
                } else {
                    Escapes::Backslash
                };
                // The closing delimiter of an unterminated literal is an empty node.
                let opening = node.child(0)?;
                let closing = node.children(&mut node.walk()).last()?;
                let end = closing.start_byte().max(opening.end_byte());
                (node, create_literal(opening.end_byte()..end, escapes))
            }
            "string"
            | "string_literal"
            | "interpreted_string_literal"
            | "raw_string_literal"
            | "verbatim_string_literal"
            | "interpolated_string_expression"
            | "encapsed_string"
            | "delimited_symbol"
            | "character_literal"
            | "char_literal" => (node, self.parse_delimiters(text, range.start)?),
            _ => return None,
        };
        Some(self.lower_string_parts(node, parent, &literal))
    }

    /// Pairs each opening token with its body, which is a separate node after the end of the line.
    pub(super) fn lower_heredocs(&mut self, root: Syntax) {
        let (mut openings, mut bodies, mut pending) = (Vec::new(), Vec::new(), vec![root]);
        while let Some(node) = pending.pop() {
            match node.kind() {
                "heredoc_beginning" => openings.push(node),
                "heredoc_body" => bodies.push(node),
                _ => pending.extend(node.named_children(&mut node.walk())),
            }
        }
        openings.sort_by_key(Syntax::start_byte);
        bodies.sort_by_key(Syntax::start_byte);
        for (opening, body) in openings.into_iter().zip(bodies) {
            let is_raw = self.get_text(opening).ends_with('\'');
            let end =
                find_child(body, &["heredoc_end"]).map_or(body.end_byte(), |it| it.start_byte());
            let literal = Literal {
                content: body.start_byte()..end,
                escapes: if is_raw {
                    Escapes::None
                } else {
                    Escapes::Backslash
                },
                has_doubled_braces: false,
            };
            let expr = self.lower_string_parts(body, body, &literal);
            self.heredocs.insert(opening.start_byte(), expr);
        }
    }

    fn parse_delimiters(&self, text: &str, start: usize) -> Option<Literal> {
        let (prefix, quoted) = text.split_at(text.find(['"', '\'', '`'])?);
        let quote = quoted.chars().next()?;
        let run_length = quoted.len() - quoted.trim_start_matches(quote).len();
        let is_block = run_length >= 3 && !prefix.contains(['@', 'r']);
        let quote_length = match self.language {
            Language::CSharp if is_block => run_length,
            Language::Java | Language::Kotlin if is_block => 3,
            _ => 1,
        };
        let content_start = prefix.len() + quote_length;
        let content_end = (text.rfind(quote)? + 1)
            .checked_sub(quote_length)?
            .max(content_start);
        let escapes = match self.language {
            _ if quote == '`' || prefix.contains('r') => Escapes::None,
            Language::CSharp | Language::Kotlin if is_block => Escapes::None,
            Language::CSharp if prefix.contains('@') => Escapes::DoubledQuote,
            Language::Php | Language::Ruby if quote == '\'' => Escapes::SingleQuoted,
            _ => Escapes::Backslash,
        };
        Some(Literal {
            content: start + content_start..start + content_end,
            escapes,
            has_doubled_braces: self.language == Language::CSharp
                && prefix.contains('$')
                && !is_block,
        })
    }

    /// The children of `parent` are the fragments and interpolations of the literal `node`.
    fn lower_string_parts(&mut self, node: Syntax, parent: Syntax, literal: &Literal) -> Expr {
        let (mut parts, mut offset) = (Vec::new(), literal.content.start);
        for child in parent.children(&mut parent.walk()) {
            let (range, kind) = (self.get_range(child), child.kind());
            let is_delimiter = kind.starts_with("interpolation_") || matches!(kind, "{" | "}");
            let is_fragment = !child.is_named()
                || ["content", "fragment", "escape_seq", "nowdoc_string"]
                    .iter()
                    .any(|it| kind.contains(it));
            if is_fragment && !is_delimiter
                || range.start < offset
                || range.end > literal.content.end
            {
                continue;
            }
            parts.push(self.create_expr(
                node,
                Kind::Text(self.decode_fragment(offset..range.start, literal)),
            ));
            offset = range.end;
            if kind == "interpolation" {
                let operand = get_children(child)
                    .into_iter()
                    .find(|it| it.kind() != "interpolation_brace");
                parts.extend(operand.map(|it| self.lower_node(it)));
            } else if !is_delimiter {
                parts.push(self.lower_node(child));
            }
        }
        let text = self.decode_fragment(offset..literal.content.end, literal);
        let is_uri = text.as_str().starts_with("ui://");
        let last_part = self.create_expr(node, Kind::Text(text));
        if parts.is_empty() {
            self.uri_literals.extend(is_uri.then(|| last_part.clone()));
            return last_part;
        }
        parts.push(last_part);
        self.create_expr(node, Kind::Concat(parts))
    }

    fn decode_fragment(&self, range: Range<usize>, literal: &Literal) -> MappedText {
        let mut output = self.text.slice(range.start..range.start);
        let (mut verbatim_start, mut offset) = (range.start, range.start);
        while let Some(index) = self.source.text[offset..range.end].find(['\\', '"', '{', '}']) {
            offset += index;
            let Some((length, decoded)) =
                self.decode_escape(&self.source.text[offset..range.end], literal)
            else {
                offset += 1;
                continue;
            };
            output.push(&self.text.slice(verbatim_start..offset));
            output.push(
                &self
                    .text
                    .map_replacement(offset..offset + length, &String::from_iter(decoded)),
            );
            offset += length;
            verbatim_start = offset;
        }
        output.push(&self.text.slice(verbatim_start..range.end));
        output
    }

    /// If `raw` starts with an escape sequence, returns its byte length and its character.
    fn decode_escape(&self, raw: &str, literal: &Literal) -> Option<(usize, Option<char>)> {
        let mut characters = raw.chars();
        let (first, second) = (characters.next()?, characters.next()?);
        let character = match (literal.escapes, first, second) {
            (_, '{', '{') | (_, '}', '}') if literal.has_doubled_braces => second,
            (Escapes::DoubledQuote, '"', '"') | (Escapes::SingleQuoted, '\\', '\\' | '\'') => {
                second
            }
            (Escapes::Backslash, '\\', _) => match second {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'u' | 'U' | 'x' | '0'..='7' => return decode_numeric_escape(raw),
                '\\' | '"' | '$' => second,
                // PHP keeps the backslash of an unrecognized escape sequence.
                _ if self.language == Language::Php => return None,
                '\r' | '\n' => return Some((2 + usize::from(raw[1..].starts_with("\r\n")), None)),
                'a' | 'b' | 'e' | 'f' | 's' | 'v' => ' ',
                _ => second,
            },
            _ => return None,
        };
        Some((1 + second.len_utf8(), Some(character)))
    }
}

fn decode_numeric_escape(raw: &str) -> Option<(usize, Option<char>)> {
    let (start, max_digit_count, radix) = match raw.as_bytes() {
        [_, b'u', b'{', ..] => (3, 6, 16),
        [_, b'u', ..] => (2, 4, 16),
        [_, b'U', ..] => (2, 8, 16),
        [_, b'x', ..] => (2, 2, 16),
        _ => (1, 3, 8),
    };
    let digits = raw[start..].chars().take(max_digit_count);
    let end = start + digits.take_while(|it| it.is_digit(radix)).count();
    let code_point = u32::from_str_radix(&raw[start..end], radix).ok()?;
    let length = end + usize::from(start == 3 && raw[end..].starts_with('}'));
    Some((
        length,
        Some(char::from_u32(code_point).unwrap_or(char::REPLACEMENT_CHARACTER)),
    ))
}

//! A simplified HTML tokenizer that determines the injection context of tainted data in a string.

use crate::dataflow::{SanitizationFlags, Taint};
use crate::model::facts::InjectionContext;
use crate::syntax::NodeId;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct TokenizerState {
    mode: TokenizerMode,
    tag: String,
    attribute: String,
    /// Tainted data that may control the scheme of the current link, and the node of its string part.
    pending_link: Option<(Taint, NodeId)>,
    /// The link opens in another window, where a `javascript:` URL lacks the view's privileges.
    has_target: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum TokenizerMode {
    #[default]
    Text,
    TagName,
    InTag,
    AttributeName,
    BeforeValue,
    Value {
        quote: Option<char>,
        is_empty: bool,
    },
    Script {
        is_in_template: bool,
    },
    /// The whole string is a URL, and no character of it has been read.
    Url(InjectionContext),
    /// The whole string is a URL whose scheme is fixed.
    FixedScheme,
    /// The whole string is executed as code instead of parsed as markup.
    Code,
}

impl TokenizerState {
    pub fn for_code() -> Self {
        Self {
            mode: TokenizerMode::Code,
            ..Self::default()
        }
    }

    /// `context` is `Link` or `Navigation`.
    pub fn for_url(context: InjectionContext) -> Self {
        Self {
            mode: TokenizerMode::Url(context),
            ..Self::default()
        }
    }

    pub fn is_url(&self) -> bool {
        matches!(self.mode, TokenizerMode::Url(_))
    }

    pub fn with_link(&self, taint: Taint, part_node: NodeId) -> Self {
        Self {
            pending_link: Some((taint, part_node)),
            ..self.clone()
        }
    }

    /// Consumes `text`. Returns `pending_link` if its tag ends without a `target` attribute.
    pub(super) fn consume_text(&mut self, text: &str) -> Option<(Taint, NodeId)> {
        for (offset, character) in text.char_indices() {
            self.has_target |=
                self.mode == TokenizerMode::BeforeValue && self.attribute == "target";
            self.mode = match (self.mode, character) {
                (TokenizerMode::Code | TokenizerMode::FixedScheme, _) => return None,
                (TokenizerMode::Url(_), _) if character.is_whitespace() => continue,
                (TokenizerMode::Url(_), _)
                    if text[offset..]
                        .to_ascii_lowercase()
                        .starts_with("javascript:") =>
                {
                    TokenizerMode::Code
                }
                (TokenizerMode::Url(_), _) => TokenizerMode::FixedScheme,
                (TokenizerMode::Script { is_in_template }, '`') => TokenizerMode::Script {
                    is_in_template: !is_in_template,
                },
                (TokenizerMode::Text, '<') => {
                    *self = Self::default();
                    TokenizerMode::TagName
                }
                (TokenizerMode::Script { .. }, '<')
                    if text
                        .get(offset..offset + 8)
                        .is_some_and(|end| end.eq_ignore_ascii_case("</script")) =>
                {
                    TokenizerMode::Text
                }
                (TokenizerMode::Text | TokenizerMode::Script { .. }, _) => continue,
                (
                    TokenizerMode::Value {
                        quote: Some(quote), ..
                    },
                    _,
                ) if character == quote => TokenizerMode::InTag,
                (
                    TokenizerMode::Value {
                        quote: Some(quote),
                        is_empty,
                    },
                    _,
                ) => TokenizerMode::Value {
                    quote: Some(quote),
                    is_empty: is_empty && character.is_whitespace(),
                },
                (_, '>') if self.tag == "script" => TokenizerMode::Script {
                    is_in_template: false,
                },
                (_, '>') if self.pending_link.is_some() && !self.has_target => {
                    return self.pending_link;
                }
                (_, '>') => TokenizerMode::Text,
                (TokenizerMode::TagName, _)
                    if self.tag.is_empty() && !character.is_ascii_alphabetic() =>
                {
                    TokenizerMode::Text
                }
                (TokenizerMode::BeforeValue, _) if character.is_whitespace() => continue,
                (_, _) if character.is_whitespace() => TokenizerMode::InTag,
                (TokenizerMode::BeforeValue, '"' | '\'') => TokenizerMode::Value {
                    quote: Some(character),
                    is_empty: true,
                },
                (TokenizerMode::BeforeValue | TokenizerMode::Value { .. }, _) => {
                    TokenizerMode::Value {
                        quote: None,
                        is_empty: false,
                    }
                }
                (TokenizerMode::InTag | TokenizerMode::AttributeName, '=') => {
                    TokenizerMode::BeforeValue
                }
                (TokenizerMode::TagName, _) => {
                    self.tag
                        .extend((self.tag.len() < 16).then_some(character.to_ascii_lowercase()));
                    continue;
                }
                (TokenizerMode::InTag | TokenizerMode::AttributeName, _) => {
                    if self.mode == TokenizerMode::InTag {
                        self.attribute.clear();
                    }
                    self.attribute.extend(
                        (self.attribute.len() < 16).then_some(character.to_ascii_lowercase()),
                    );
                    TokenizerMode::AttributeName
                }
            };
        }
        if self.mode == TokenizerMode::Text {
            *self = Self::default();
        }
        None
    }

    /// Returns the current context if data with the flags `sanitization` can break out of it.
    pub(super) fn find_injection_context(
        &self,
        sanitization: SanitizationFlags,
    ) -> Option<InjectionContext> {
        let quotes = SanitizationFlags::DOUBLE_QUOTE | SanitizationFlags::SINGLE_QUOTE;
        let (context, required_flags) = match self.mode {
            TokenizerMode::FixedScheme => return None,
            TokenizerMode::Url(context) => (context, SanitizationFlags::SCHEME),
            TokenizerMode::Script {
                is_in_template: true,
            } => (
                InjectionContext::ScriptInMarkup,
                SanitizationFlags::ANGLE_BRACKET
                    | SanitizationFlags::BACKTICK
                    | SanitizationFlags::DOLLAR_SIGN,
            ),
            TokenizerMode::Code => (InjectionContext::Code, SanitizationFlags::SCRIPT_STRING),
            TokenizerMode::Text => (InjectionContext::Markup, SanitizationFlags::ANGLE_BRACKET),
            TokenizerMode::Script { .. } if sanitization.contains(quotes) => (
                InjectionContext::ScriptInMarkup,
                SanitizationFlags::ANGLE_BRACKET,
            ),
            TokenizerMode::Script { .. } => (
                InjectionContext::ScriptInMarkup,
                SanitizationFlags::ANGLE_BRACKET | SanitizationFlags::SCRIPT_STRING,
            ),
            TokenizerMode::Value {
                quote: Some(quote),
                is_empty,
            } => {
                let quote = if quote == '"' {
                    SanitizationFlags::DOUBLE_QUOTE
                } else {
                    SanitizationFlags::SINGLE_QUOTE
                };
                match (&*self.tag, &*self.attribute) {
                    (_, name) if name.starts_with("on") => (
                        InjectionContext::ScriptInMarkup,
                        quote | SanitizationFlags::SCRIPT_STRING,
                    ),
                    _ if !sanitization.contains(quote) => {
                        (InjectionContext::QuotedAttribute, quote)
                    }
                    ("iframe", "src") | ("a", "href") | ("form", "action") if is_empty => {
                        (InjectionContext::UrlAttribute, SanitizationFlags::SCHEME)
                    }
                    _ => return None,
                }
            }
            _ => (
                InjectionContext::Tag,
                SanitizationFlags::ANGLE_BRACKET | SanitizationFlags::SPACE,
            ),
        };
        (!sanitization.contains(required_flags)).then_some(context)
    }
}

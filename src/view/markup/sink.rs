//! Forwards html5ever's tokens to its tree builder and records the state that the parser needs.

use std::cell::{Cell, Ref, RefCell};

use ego_tree::NodeId;
use html5ever::LocalName;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{self, Token, TokenSink, TokenSinkResult};
use html5ever::tree_builder::{TreeBuilder, TreeBuilderOpts};
use scraper::{Html, HtmlTreeSink};

pub struct TrackingSink {
    builder: TreeBuilder<NodeId, HtmlTreeSink>,
    pub start_tag: RefCell<Option<(tokenizer::Tag, ContentKind)>>,
    pub declaration_ended: Cell<bool>,
    /// Character tokens are appended to this buffer while it is `Some`.
    pub text_buffer: RefCell<Option<String>>,
}

/// How the content after a start tag is tokenized.
pub enum ContentKind {
    Markup,
    Script,
    RawText,
    Plaintext,
}

impl TokenSink for TrackingSink {
    type Handle = NodeId;

    fn process_token(&self, mut token: Token, line: u64) -> TokenSinkResult<NodeId> {
        let mut start_tag = None;
        match &mut token {
            Token::TagToken(tag) if tag.kind == tokenizer::StartTag => {
                start_tag = Some(tag.clone());
                if is_root_tag(&tag.name) {
                    // The tree sink would merge the attributes of repeated root tags in quadratic time.
                    tag.attrs.clear();
                }
            }
            Token::CommentToken(_) | Token::DoctypeToken(_) => self.declaration_ended.set(true),
            Token::CharacterTokens(text) => {
                if let Some(text_buffer) = &mut *self.text_buffer.borrow_mut() {
                    text_buffer.push_str(text);
                }
            }
            _ => {}
        }
        let result = self.builder.process_token(token, line);
        if let Some(tag) = start_tag {
            let content = match result {
                TokenSinkResult::RawData(RawKind::ScriptData) => ContentKind::Script,
                TokenSinkResult::RawData(_) => ContentKind::RawText,
                TokenSinkResult::Plaintext => ContentKind::Plaintext,
                _ => ContentKind::Markup,
            };
            self.start_tag.replace(Some((tag, content)));
        }
        result
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder
            .adjusted_current_node_present_but_not_in_html_namespace()
    }
}

impl TrackingSink {
    pub fn new() -> Self {
        let tree = HtmlTreeSink::new(Html::new_document());
        Self {
            builder: TreeBuilder::new(tree, TreeBuilderOpts::default()),
            start_tag: RefCell::default(),
            declaration_ended: Cell::default(),
            text_buffer: RefCell::default(),
        }
    }

    pub fn get_html(&self) -> Ref<'_, Html> {
        self.builder.sink.0.borrow()
    }

    pub fn is_in_foreign_content(&self) -> bool {
        self.adjusted_current_node_present_but_not_in_html_namespace()
    }

    pub fn node_count(&self) -> usize {
        self.get_html().tree.nodes().len()
    }

    /// Returns the top of the stack of open elements. The builder's stack is private, so this
    /// inserts an empty comment and reads its parent.
    pub fn get_current_element(&self) -> Option<(NodeId, LocalName)> {
        let _ = self
            .builder
            .process_token(Token::CommentToken("".into()), 1);
        let html = self.get_html();
        let parent = html.tree.nodes().next_back()?.parent()?;
        Some((parent.id(), parent.value().as_element()?.name.local.clone()))
    }
}

pub fn is_root_tag(name: &str) -> bool {
    matches!(name, "html" | "body")
}

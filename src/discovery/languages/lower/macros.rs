//! Lowers Rust macros and attributes.
//!
//! The grammar leaves their arguments as tokens. Replacing a few delimiters turns the tokens into
//! an array expression of the same length, which is parsed again: `({"a": 1})` becomes `[["a"= 1]]`.

use tree_sitter::Node as Syntax;

use super::{Lowerer, find_child, get_children};
use crate::discovery::languages::ir::{Expr, Kind, get_type_name};

impl Lowerer {
    pub(super) fn lower_macro(&mut self, node: Syntax) -> Option<Expr> {
        let name = get_type_name(self.get_text(*get_children(node).first()?)).to_owned();
        let tokens = find_child(node, &["token_tree"]);
        let is_json = matches!(&*name, "json" | "object");
        let arguments = tokens
            .map(|it| self.lower_tokens(it, is_json))
            .unwrap_or_default();
        Some(match (&*name, &arguments[..]) {
            ("json" | "object", [value]) if !matches!(value.kind, Kind::Pair(..)) => value.clone(),
            ("vec" | "json" | "object", _) => self.create_expr(
                node,
                Kind::Collection {
                    items: arguments,
                    is_map: false,
                },
            ),
            ("concat", _) => self.create_expr(node, Kind::Concat(arguments)),
            ("panic" | "bail" | "unreachable" | "todo" | "unimplemented", _) => {
                self.create_expr(node, Kind::Throw)
            }
            _ => self.create_call(node, None, &name, arguments),
        })
    }

    pub(super) fn lower_rust_attribute(&mut self, item: Syntax) -> Option<Expr> {
        let attribute = find_child(item, &["attribute"])?;
        match get_type_name(self.get_text(*get_children(attribute).first()?)) {
            "derive" | "allow" | "doc" | "schemars" => None,
            _ => self.lower_macro(attribute),
        }
    }

    fn lower_tokens(&mut self, tokens: Syntax, is_json: bool) -> Vec<Expr> {
        let mut bytes = self.get_text(tokens).as_bytes().to_vec();
        let mut pending = vec![tokens];
        while let Some(tree) = pending.pop().filter(|it| it.byte_range().len() >= 2) {
            bytes[tree.start_byte() - tokens.start_byte()] = b'[';
            bytes[tree.end_byte() - 1 - tokens.start_byte()] = b']';
            let mut is_value_start = true;
            for token in tree
                .children(&mut tree.walk())
                .filter(|it| is_json && !it.is_extra())
            {
                match token.kind() {
                    ":" => bytes[token.start_byte() - tokens.start_byte()] = b'=',
                    "token_tree" if is_value_start && !self.get_text(token).starts_with('(') => {
                        pending.push(token)
                    }
                    _ => {}
                }
                is_value_start = matches!(token.kind(), ":" | "," | "(" | "[" | "{");
            }
        }
        bytes.push(b';');
        let tree = self
            .parser
            .parse(&bytes, None)
            .expect("the parser has a language");
        let statement = tree
            .root_node()
            .named_child(0)
            .filter(|_| !tree.root_node().has_error());
        let Some(array) = statement.and_then(|it| find_child(it, &["array_expression"])) else {
            self.unparsed_spans.push(self.get_span(tokens));
            return vec![self.create_unknown(tokens)];
        };
        let start = self.get_range(tokens).start;
        let outer_offset = std::mem::replace(&mut self.offset, start);
        let arguments = self.lower_initializer(array);
        self.offset = outer_offset;
        arguments
    }
}

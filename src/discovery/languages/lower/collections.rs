//! Lowers list, map and struct literals.

use tree_sitter::Node as Syntax;

use super::{Lowerer, MAX_DEPTH, find_child, get_children, get_field};
use crate::discovery::languages::ir::{Call, Expr, Kind, get_type_name};
use crate::discovery::languages::language::Language;

impl Lowerer {
    pub(super) fn lower_collection(&mut self, node: Syntax) -> Option<Expr> {
        let kind = match node.kind() {
            "array_creation_expression" | "implicit_array_creation_expression"
                if self.language != Language::Php =>
            {
                return Some(self.lower_node(find_child(
                    node,
                    &["array_initializer", "initializer_expression"],
                )?));
            }
            "array"
            | "string_array"
            | "symbol_array"
            | "array_creation_expression"
            | "array_initializer"
            | "element_value_array_initializer"
            | "collection_expression"
            | "collection_literal"
            | "tuple_expression"
            | "hash" => Kind::Collection {
                items: self.lower_children(node),
                is_map: node.kind() == "hash",
            },
            // In `json!`, an object is parsed as an array.
            "array_expression" | "initializer_expression" => Kind::Collection {
                items: self.lower_initializer(node),
                is_map: self.language == Language::Rust && self.get_text(node).starts_with('{'),
            },
            "anonymous_object_creation_expression" => Kind::Collection {
                items: self.lower_anonymous_object(node),
                is_map: true,
            },
            "composite_literal" => {
                return Some(self.lower_go_literal(
                    node,
                    node.child_by_field_name("body")?,
                    get_field(node, &["type"]),
                ));
            }
            "pair" => {
                let key = node.child_by_field_name("key")?;
                Kind::Pair(self.lower_node(key), self.lower_pair_value(node, key))
            }
            "array_element_initializer" => match get_children(node)[..] {
                [key, value] => Kind::Pair(self.lower_node(key), self.lower_node(value)),
                [value] => return Some(self.lower_node(value)),
                _ => return None,
            },
            "infix_expression" => match get_children(node)[..] {
                [key, operator, value] if self.get_text(operator) == "to" => {
                    Kind::Pair(self.lower_node(key), self.lower_node(value))
                }
                _ => return None,
            },
            "field_initializer" => Kind::Field(
                self.get_span(get_field(node, &["field"])?),
                self.lower_field(node, &["value"])?,
            ),
            "shorthand_field_initializer" => Kind::Field(
                self.get_span(node),
                self.lower_node(*get_children(node).last()?),
            ),
            "variadic_argument"
            | "spread_element"
            | "spread_expression"
            | "variadic_unpacking"
            | "splat_argument"
            | "hash_splat_argument"
            | "base_field_initializer" => {
                Kind::Spread(self.lower_node(*get_children(node).first()?))
            }
            _ => return None,
        };
        Some(self.create_expr(node, kind))
    }

    /// In Ruby, `key:` without a value is shorthand for `key: key`.
    pub(super) fn lower_pair_value(&mut self, pair: Syntax, key: Syntax) -> Expr {
        (self.lower_field(pair, &["value"]))
            .unwrap_or_else(|| self.create_expr(key, Kind::Name(self.get_text(key).to_owned())))
    }

    /// Lowers the items of `node`, in which an assignment sets a field or map entry.
    pub(super) fn lower_initializer(&mut self, node: Syntax) -> Vec<Expr> {
        let lower_item = |item: Syntax| {
            let kind = match (item.kind(), &get_children(item)[..]) {
                ("assignment_expression", &[key, value]) => {
                    let is_json_key = self.source.text[self.get_range(key).end..]
                        .trim_start()
                        .starts_with(':');
                    match key.kind() == "identifier" && !is_json_key {
                        true => Kind::Field(self.get_span(key), self.lower_node(value)),
                        false => Kind::Pair(self.lower_node(key), self.lower_node(value)),
                    }
                }
                ("initializer_expression", &[key, value]) => {
                    Kind::Pair(self.lower_node(key), self.lower_node(value))
                }
                _ => return self.lower_node(item),
            };
            self.create_expr(item, kind)
        };
        get_children(node).into_iter().map(lower_item).collect()
    }

    fn lower_anonymous_object(&mut self, node: Syntax) -> Vec<Expr> {
        let (mut fields, mut name) = (Vec::new(), None);
        let tokens: Vec<_> = node
            .children(&mut node.walk())
            .filter(|it| !it.is_extra())
            .collect();
        for (index, &token) in tokens.iter().enumerate().filter(|(_, it)| it.is_named()) {
            if tokens.get(index + 1).is_some_and(|it| it.kind() == "=") {
                name = Some(token);
                continue;
            }
            let name = name.take().or(get_field(token, &["name"])).unwrap_or(token);
            let value = self.lower_node(token);
            fields.push(self.create_expr(token, Kind::Field(self.get_span(name), value)));
        }
        fields
    }

    /// `type_node` is inherited from the enclosing literal if the source omits it.
    fn lower_go_literal(&mut self, node: Syntax, body: Syntax, type_node: Option<Syntax>) -> Expr {
        let element_type = type_node.and_then(|it| get_field(it, &["element", "value"]));
        let is_map = type_node.is_some_and(|it| it.kind() == "map_type");
        let lower_element =
            |lowerer: &mut Self, element: Syntax| match find_child(element, &["literal_value"]) {
                Some(body) if lowerer.depth < MAX_DEPTH => {
                    lowerer.lower_go_literal(body, body, element_type)
                }
                _ => lowerer.lower_node(element),
            };
        self.depth += 1;
        let mut items = Vec::new();
        for element in get_children(body) {
            items.push(match get_children(element)[..] {
                [key, value] if element.kind() == "keyed_element" => {
                    let value = lower_element(self, value);
                    let kind = match find_child(key, &["identifier"]) {
                        Some(name) if !is_map => Kind::Field(self.get_span(name), value),
                        _ => Kind::Pair(self.lower_node(key), value),
                    };
                    self.create_expr(element, kind)
                }
                _ => lower_element(self, element),
            });
        }
        self.depth -= 1;
        let kind = match type_node {
            Some(type_node) if type_node.kind() == "struct_type" => {
                let class = self.lower_class(type_node, type_node, "");
                let (name, initializer) = ("new".to_owned(), Some(items));
                Kind::Call(Call {
                    receiver: Some(class),
                    name,
                    initializer,
                    ..Call::default()
                })
            }
            Some(type_node) if element_type.is_none() => {
                let mut segments = self.get_text(type_node).trim_start_matches('*').rsplit('.');
                let name = get_type_name(segments.next().unwrap_or_default()).to_owned();
                let receiver = segments
                    .next()
                    .map(|it| self.create_expr(type_node, Kind::Name(it.to_owned())));
                Kind::Call(Call {
                    receiver,
                    name,
                    initializer: Some(items),
                    ..Call::default()
                })
            }
            _ => Kind::Collection { items, is_map },
        };
        self.create_expr(node, kind)
    }
}

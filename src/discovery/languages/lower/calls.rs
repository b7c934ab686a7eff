//! Lowers calls, constructions and annotations.

use tree_sitter::Node as Syntax;

use super::{Lowerer, find_child, get_children, get_field};
use crate::discovery::languages::ir::{Call, Expr, Kind, get_type_name, normalize_identifier};
use crate::discovery::languages::language::Language;
use crate::discovery::languages::library::is_mutating_method;

const ARGUMENT_LISTS: [&str; 5] = [
    "arguments",
    "argument_list",
    "value_arguments",
    "attribute_argument_list",
    "annotation_argument_list",
];

impl Lowerer {
    pub(super) fn lower_call(&mut self, node: Syntax) -> Option<Expr> {
        let mut call = Call::default();
        match node.kind() {
            "call_expression" | "invocation_expression" | "function_call_expression" => {
                let callee = self.lower_node(*get_children(node).first()?);
                let suffix = find_child(node, &["call_suffix"]).unwrap_or(node);
                match &callee.kind {
                    Kind::Member(object, name) => {
                        (call.receiver, call.name) = (Some(object.clone()), name.clone())
                    }
                    Kind::Name(name) => call.name.clone_from(name),
                    // Kotlin's trailing lambda is the last argument of the preceding call.
                    Kind::Call(inner) if find_child(suffix, &ARGUMENT_LISTS).is_none() => {
                        call = inner.clone()
                    }
                    _ => (call.receiver, call.name) = (Some(callee.clone()), "call".to_owned()),
                }
                call.arguments.extend(self.lower_arguments(suffix));
                call.arguments.extend(
                    find_child(suffix, &["annotated_lambda"]).map(|it| self.lower_node(it)),
                );
            }
            "method_invocation"
            | "call"
            | "member_call_expression"
            | "nullsafe_member_call_expression"
            | "scoped_call_expression" => {
                call.receiver = self.lower_field(node, &["object", "receiver", "scope"]);
                call.name = get_field(node, &["name", "method"])
                    .map_or("call", |it| self.get_text(it))
                    .to_owned();
                call.arguments = self.lower_arguments(node);
                if let Some(block) = node.child_by_field_name("block") {
                    call.arguments.push(self.lower_function(block));
                }
            }
            "object_creation_expression"
            | "implicit_object_creation_expression"
            | "struct_expression" => {
                let type_node = get_field(node, &["type", "name"])
                    .or_else(|| find_child(node, &["name", "qualified_name"]));
                call.name = type_node
                    .map_or("", |it| get_type_name(self.get_text(it)))
                    .to_owned();
                call.arguments = self.lower_arguments(node);
                let body = find_child(
                    node,
                    &[
                        "initializer_expression",
                        "field_initializer_list",
                        "class_body",
                    ],
                );
                call.initializer = Some(
                    body.map(|it| self.lower_initializer(it))
                        .unwrap_or_default(),
                );
            }
            "annotation" | "marker_annotation" | "attribute" => {
                let node = find_child(node, &["constructor_invocation"]).unwrap_or(node);
                let name = get_children(node)
                    .into_iter()
                    .find(|it| it.kind() != "use_site_target")?;
                call.name = get_type_name(self.get_text(name))
                    .trim_end_matches("Attribute")
                    .to_owned();
                call.arguments = self.lower_arguments(node);
            }
            "argument" | "value_argument" | "attribute_argument" | "element_value_pair" => {
                return Some(match get_children(node)[..] {
                    [name, .., value] => {
                        let value = self.lower_node(value);
                        self.create_expr(node, Kind::Field(self.get_span(name), value))
                    }
                    [value]
                        if self.get_text(node).starts_with('*')
                            && value.start_byte() > node.start_byte() =>
                    {
                        let value = self.lower_node(value);
                        self.create_expr(node, Kind::Spread(value))
                    }
                    [value] => self.lower_node(value),
                    [] => return None,
                });
            }
            "macro_invocation" => return self.lower_macro(node),
            _ => return None,
        }
        // Go's `flag.StringVar(&target, …)` and its relatives assign a command-line argument.
        if self.language == Language::Go
            && call.name.trim_end_matches('P').ends_with("Var")
            && let Some(target) = call.arguments.first_mut()
            && self.source.text[..target.span.bytes.start].ends_with('&')
            && let Some(name) = target.get_assigned_name()
        {
            self.assigned_names.push(name.to_owned());
            *target = self.create_expr(
                node,
                Kind::Assign(target.clone(), self.create_unknown(node)),
            );
        }
        if let Some(name) = call.receiver.as_ref().and_then(|it| it.get_assigned_name())
            && is_mutating_method(&normalize_identifier(&call.name))
        {
            self.assigned_names.push(name.to_owned());
        }
        Some(self.create_expr(node, Kind::Call(call)))
    }

    pub(super) fn lower_arguments(&mut self, call: Syntax) -> Vec<Expr> {
        let Some(list) = find_child(call, &ARGUMENT_LISTS) else {
            return Vec::new();
        };
        let lower_argument = |node: Syntax| match get_field(node, &["key"]) {
            // A Ruby keyword argument.
            Some(key) if key.kind() == "hash_key_symbol" => {
                let value = self.lower_pair_value(node, key);
                self.create_expr(node, Kind::Field(self.get_span(key), value))
            }
            _ => self.lower_node(node),
        };
        get_children(list).into_iter().map(lower_argument).collect()
    }
}

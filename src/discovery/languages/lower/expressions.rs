//! Lowers names, member access, operators and assignments.

use tree_sitter::Node as Syntax;

use super::{Lowerer, find_child, get_children, get_field, get_operator};
use crate::discovery::languages::ir::{Expr, Kind, Operator, get_type_name};
use crate::discovery::languages::language::Language;

impl Lowerer {
    pub(super) fn lower_expression(&mut self, node: Syntax) -> Option<Expr> {
        let text = self.get_text(node);
        let kind = match node.kind() {
            "nil" | "null" | "null_literal" => Kind::Null,
            "identifier" if text == "None" && self.language == Language::Rust => Kind::Null,
            "identifier" if text == "null" && self.language == Language::Rust => Kind::Null,
            "true" | "false" | "boolean" | "boolean_literal" => {
                Kind::Bool(text.eq_ignore_ascii_case("true"))
            }
            "integer"
            | "int_literal"
            | "integer_literal"
            | "decimal_integer_literal"
            | "float"
            | "float_literal"
            | "real_literal" => Kind::Number(text.parse().ok()?),
            "this" | "self" | "this_expression" | "relative_scope" => Kind::Name("this".to_owned()),
            "variable_name" if text == "$this" => Kind::Name("this".to_owned()),
            "identifier"
            | "simple_identifier"
            | "interpolated_identifier"
            | "type_identifier"
            | "constant"
            | "name"
            | "variable_name"
            | "predefined_type"
            | "crate"
            | "super"
            | "global_variable" => Kind::Name(text.to_owned()),
            "qualified_name" | "generic_name" | "generic_type" | "class_literal" => {
                Kind::Name(get_type_name(text.trim_end_matches(".class")).to_owned())
            }
            "instance_variable" | "class_variable" => {
                let this = self.create_expr(node, Kind::Name("this".to_owned()));
                Kind::Member(this, text.to_owned())
            }
            "selector_expression"
            | "member_access_expression"
            | "nullsafe_member_access_expression"
            | "field_access"
            | "field_expression"
            | "navigation_expression"
            | "scoped_identifier"
            | "scope_resolution"
            | "class_constant_access_expression"
            | "method_reference"
            | "scoped_property_access_expression"
            | "callable_reference"
            | "member_binding_expression" => {
                return self.lower_member(node);
            }
            "conditional_access_expression" => {
                let children = get_children(node);
                self.conditional_receiver = Some(self.lower_node(*children.first()?));
                return Some(self.lower_node(*children.last()?));
            }
            "index_expression"
            | "element_access_expression"
            | "array_access"
            | "element_reference"
            | "subscript_expression"
            | "indexing_expression"
            | "directly_assignable_expression" => {
                return self.lower_suffixes(node);
            }
            "parenthesized_expression"
            | "parenthesized_statements"
            | "expression_statement"
            | "literal_element"
            | "await_expression"
            | "try_expression"
            | "reference_expression"
            | "postfix_expression"
            | "postfix_unary_expression"
            | "as_expression"
            | "type_cast_expression"
            | "type_assertion_expression"
            | "interpolated_expression"
            | "global_statement"
            | "arrow_expression_clause"
            | "collection_element"
            | "expression_element"
            | "constant_pattern"
            | "typeof_expression"
            | "generic_function"
            | "indexing_suffix"
            | "bracketed_argument_list"
            | "property_delegate"
            | "when_condition"
            | "pattern"
            | "block_argument"
            | "annotated_lambda"
            | "expression_list"
            | "element_binding_expression"
            | "error_suppression_expression" => {
                return Some(self.lower_node(*get_children(node).first()?));
            }
            "cast_expression" if text.starts_with("(object)") && text.ends_with("[]") => {
                Kind::Collection {
                    items: Vec::new(),
                    is_map: true,
                }
            }
            "cast_expression" | "type_conversion_expression" => {
                return self.lower_field(node, &["value", "operand"]);
            }
            "unary_expression"
            | "unary"
            | "prefix_expression"
            | "prefix_unary_expression"
            | "unary_op_expression" => {
                let operand = self.lower_node(*get_children(node).last()?);
                match get_operator(node) {
                    "&" | "*" | "+" => return Some(operand),
                    "!" | "not" => Kind::Binary(
                        Operator::Equal,
                        operand,
                        self.create_expr(node, Kind::Bool(false)),
                    ),
                    _ => Kind::Unknown(vec![operand]),
                }
            }
            "binary_expression"
            | "binary"
            | "additive_expression"
            | "equality_expression"
            | "elvis_expression"
            | "conjunction_expression"
            | "disjunction_expression" => {
                return self.lower_binary(node);
            }
            "chained_string" => Kind::Concat(self.lower_children(node)),
            "assignment"
            | "assignment_expression"
            | "assignment_statement"
            | "operator_assignment"
            | "augmented_assignment_expression"
            | "compound_assignment_expr" => return self.lower_assignment(node),
            _ => return None,
        };
        Some(self.create_expr(node, kind))
    }

    fn lower_member(&mut self, node: Syntax) -> Option<Expr> {
        let children = get_children(node);
        let text = self.get_text(node);
        let name = get_type_name(self.get_text(*children.last()?)).to_owned();
        let object = match children[..] {
            [object, _, ..] => self.lower_node(object),
            [_] if node.kind() == "member_binding_expression" => {
                self.conditional_receiver.clone()?
            }
            // The `this` of C# and Kotlin is a token without a node.
            [_] if text.starts_with("this") => {
                self.create_expr(node, Kind::Name("this".to_owned()))
            }
            _ => return Some(self.create_expr(node, Kind::Name(name))),
        };
        Some(match &*name {
            "class" | "java" => object,
            _ => self.create_expr(node, Kind::Member(object, name)),
        })
    }

    fn lower_suffixes(&mut self, node: Syntax) -> Option<Expr> {
        let children = get_children(node);
        let mut expr = self.lower_node(*children.first()?);
        // PHP's `$list[]` appends.
        if children.len() == 1 && node.kind() == "subscript_expression" {
            return Some(
                self.create_expr(node, Kind::Index(expr, self.create_expr(node, Kind::Null))),
            );
        }
        for &suffix in &children[1..] {
            let kind = match suffix.kind() {
                "navigation_suffix" => {
                    Kind::Member(expr, get_type_name(self.get_text(suffix)).to_owned())
                }
                _ => Kind::Index(expr, self.lower_node(suffix)),
            };
            expr = self.create_expr(node, kind);
        }
        Some(expr)
    }

    fn lower_binary(&mut self, node: Syntax) -> Option<Expr> {
        // A concatenation of many lines nests to the left, so it is flattened without recursion.
        let (mut first, mut operands) = (node, Vec::new());
        while first.kind() == node.kind() && matches!(get_operator(first), "+" | ".") {
            let children = get_children(first);
            operands.push(*children.last()?);
            first = *children.first()?;
        }
        if !operands.is_empty() {
            operands.push(first);
            let parts = operands
                .into_iter()
                .rev()
                .map(|it| self.lower_node(it))
                .collect();
            return Some(self.create_expr(node, Kind::Concat(parts)));
        }
        let children = get_children(node);
        let (left, right) = (
            self.lower_node(*children.first()?),
            self.lower_node(*children.last()?),
        );
        let is_ruby = self.language == Language::Ruby;
        let operator = match get_operator(node) {
            "==" | "===" => Operator::Equal,
            "!=" | "!==" => Operator::NotEqual,
            "&&" | "and" => Operator::And,
            "??" | "?:" => Operator::Coalesce,
            "||" | "or" if is_ruby => Operator::Coalesce,
            "||" | "or" => Operator::Or,
            "<<" if is_ruby => {
                return Some(self.create_call(node, Some(left), "append", vec![right]));
            }
            "%" if is_ruby => {
                return Some(self.create_call(node, Some(left), "format", vec![right]));
            }
            _ => return Some(self.create_expr(node, Kind::Unknown(vec![left, right]))),
        };
        Some(self.create_expr(node, Kind::Binary(operator, left, right)))
    }

    fn lower_assignment(&mut self, node: Syntax) -> Option<Expr> {
        let children = get_children(node);
        let left = get_field(node, &["left"]).or(children.first().copied())?;
        let mut value = self.lower_node(*children.last()?);
        if left.kind() == "constant" {
            return Some(self.create_variable(node, self.get_text(left), Some(value)));
        }
        let mut target = self.lower_node(left);
        // Ruby parses the target of `object.name = value` as a call.
        if let Kind::Call(call) = &target.kind {
            target = self.create_expr(
                left,
                Kind::Member(call.receiver.clone()?, call.name.clone()),
            );
        }
        if find_child(node, &["+=", ".="]).is_some() {
            value = self.create_expr(node, Kind::Concat(vec![target.clone(), value]));
        } else if find_child(node, &["||=", "??="]).is_some() {
            value = self.create_expr(
                node,
                Kind::Binary(Operator::Initialize, target.clone(), value),
            );
        }
        self.assigned_names
            .extend(target.get_assigned_name().map(str::to_owned));
        Some(self.create_expr(node, Kind::Assign(target, value)))
    }
}

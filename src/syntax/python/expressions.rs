//! Lowers expressions.

use ruff_python_ast::{
    Arguments, BoolOp, CmpOp, Comprehension, DictItem, Expr, ExprBinOp, ExprCall, ExprCompare,
    ExprSubscript, FStringPartRef, InterpolatedStringElement, Number, Operator, StringFlags,
    StringLiteral, UnaryOp,
};
use ruff_text_size::{Ranged, TextRange};

use super::definitions::get_last_identifier;
use super::{Lowering, to_span};
use crate::syntax::{Flags, Kind, Op};

impl Lowering<'_, '_> {
    pub(super) fn lower_expressions<'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e Expr>,
    ) {
        expressions
            .into_iter()
            .for_each(|node| self.lower_expression(node));
    }

    pub(super) fn lower_expression(&mut self, expr: &Expr) {
        let range = expr.range();
        match expr {
            Expr::Name(node) if self.scope.receiver.as_deref() == Some(&node.id) => {
                self.add_leaf(Kind::This, range)
            }
            Expr::Name(node) => self.add_named_leaf(Kind::Name, range, &node.id, Flags::empty()),
            Expr::NoneLiteral(_) => self.add_leaf(Kind::Null, range),
            Expr::BooleanLiteral(node) => {
                self.add_leaf(if node.value { Kind::True } else { Kind::False }, range)
            }
            Expr::NumberLiteral(node) => match &node.value {
                Number::Int(value) => self
                    .builder
                    .add_number(to_span(range), value.as_i32().map_or(f64::MAX, f64::from)),
                Number::Float(value) => self.builder.add_number(to_span(range), *value),
                Number::Complex { .. } => self.add_leaf(Kind::Opaque, range),
            },
            Expr::StringLiteral(node) => match node.value.as_slice() {
                [literal] => self.lower_string(literal),
                parts => {
                    _ = self.add_node(Kind::Template, range, |lowering| {
                        parts.iter().for_each(|node| lowering.lower_string(node))
                    })
                }
            },
            Expr::FString(node) => {
                self.add_node(Kind::Template, range, |lowering| {
                    node.value
                        .iter()
                        .for_each(|part| lowering.lower_f_string_part(part))
                });
            }
            Expr::List(node) => self.lower_with_children(Kind::Array, range, &node.elts),
            Expr::Tuple(node) => self.lower_with_children(Kind::Array, range, &node.elts),
            Expr::Set(node) => self.lower_with_children(Kind::Array, range, &node.elts),
            Expr::Dict(node) => {
                _ = self.add_node(Kind::Object, range, |lowering| {
                    node.iter().for_each(|item| lowering.lower_dict_item(item))
                })
            }
            Expr::Starred(node) => self.lower_with_children(Kind::Spread, range, [&*node.value]),
            Expr::Await(node) => self.lower_with_children(Kind::Await, range, [&*node.value]),
            Expr::If(node) => self.lower_with_children(
                Kind::Conditional,
                range,
                [&*node.test, &*node.body, &*node.orelse],
            ),
            // The evaluator represents paths as strings, which have methods but no properties.
            Expr::Attribute(node) if &*node.attr == "parent" && node.ctx.is_load() => {
                self.add_method_call(
                    range,
                    |lowering| lowering.lower_expression(&node.value),
                    "parent",
                    |_| {},
                );
            }
            Expr::Attribute(node) => {
                _ = self.add_named_node(Kind::Member, range, &node.attr, |lowering| {
                    lowering.lower_expression(&node.value)
                })
            }
            Expr::Subscript(node) => self.lower_subscript(node),
            Expr::Call(node) => self.lower_call(node),
            Expr::BinOp(node) => self.lower_binary(node),
            Expr::BoolOp(node) => self.lower_boolean_chain(
                if node.op == BoolOp::And {
                    Op::And
                } else {
                    Op::Or
                },
                &node.values,
            ),
            Expr::Compare(node) => self.lower_comparison(node),
            Expr::UnaryOp(node) => {
                let op = if node.op == UnaryOp::Not {
                    Op::Not
                } else {
                    Op::Arithmetic
                };
                self.add_operation(Kind::Unary, op, range, |lowering| {
                    lowering.lower_expression(&node.operand)
                });
            }
            Expr::Named(node) => {
                self.add_node(Kind::Assign, range, |lowering| {
                    lowering.lower_target(&node.target);
                    lowering.lower_expression(&node.value);
                });
            }
            Expr::Lambda(node) => {
                self.add_flagged_node(Kind::Function, Flags::ARROW, range, |lowering| {
                    lowering.lower_parameters(range, node.parameters.as_deref(), 0);
                    lowering.lower_with_children(Kind::Return, range, [&*node.body]);
                })
            }
            Expr::ListComp(node) => self.lower_comprehension(&node.elt, &node.generators),
            Expr::SetComp(node) => self.lower_comprehension(&node.elt, &node.generators),
            Expr::Generator(node) => self.lower_comprehension(&node.elt, &node.generators),
            // Only the values are tracked, as for a JavaScript `Map`.
            Expr::DictComp(node) => self.lower_comprehension(&node.value, &node.generators),
            Expr::Yield(node) => {
                self.lower_with_children(Kind::Opaque, range, node.value.as_deref())
            }
            _ => self.add_leaf(Kind::Opaque, range),
        }
    }

    fn lower_with_children<'e>(
        &mut self,
        kind: Kind,
        range: TextRange,
        expressions: impl IntoIterator<Item = &'e Expr>,
    ) {
        self.add_node(kind, range, |lowering| {
            lowering.lower_expressions(expressions)
        });
    }

    fn lower_string(&mut self, node: &StringLiteral) {
        let has_single_quote_char = node.flags.opener_len() == 1.into();
        let flags = Flags::PYTHON
            | Flags::RAW.when(node.flags.prefix().is_raw())
            | Flags::QUOTED.when(has_single_quote_char);
        self.add_named_leaf(Kind::Text, node.content_range(), &node.value, flags);
    }

    fn lower_f_string_part(&mut self, part: FStringPartRef) {
        let string = match part {
            FStringPartRef::Literal(node) => return self.lower_string(node),
            FStringPartRef::FString(node) => node,
        };
        let flags =
            Flags::PYTHON | Flags::FORMATTED | Flags::RAW.when(string.flags.prefix().is_raw());
        for element in &string.elements {
            match element {
                InterpolatedStringElement::Literal(node) => {
                    self.add_named_leaf(Kind::Text, node, &node.value, flags)
                }
                InterpolatedStringElement::Interpolation(node) => {
                    let spec = node
                        .format_spec
                        .as_ref()
                        .and_then(|spec| spec.elements.literals().last());
                    // A numeric format such as `{price:.2f}` raises an error for any other type.
                    if spec.is_some_and(|spec| spec.ends_with(['d', 'f', 'e', 'g', 'x', '%', ',']))
                    {
                        self.add_operation(Kind::Unary, Op::Arithmetic, node, |lowering| {
                            lowering.lower_expression(&node.expression)
                        });
                    } else if node.conversion.is_none() {
                        self.lower_expression(&node.expression);
                    } else {
                        self.add_node(Kind::Call, node, |lowering| {
                            lowering.add_named_leaf(Kind::Name, node, "repr", Flags::empty());
                            lowering.lower_expression(&node.expression);
                        });
                    }
                }
            }
        }
    }

    fn lower_dict_item(&mut self, DictItem { key, value }: &DictItem) {
        match key {
            None => self.lower_with_children(Kind::Spread, value.range(), [value]),
            Some(Expr::StringLiteral(key)) => {
                self.add_named_node(Kind::Property, key, key.value.to_str(), |lowering| {
                    lowering.lower_expression(value)
                });
            }
            Some(key) => self.lower_with_children(Kind::Property, key.range(), [value, key]),
        }
    }

    fn lower_subscript(&mut self, node: &ExprSubscript) {
        match (&*node.value, &*node.slice) {
            (_, Expr::Slice(_)) => self.add_method_call(
                node.range,
                |lowering| lowering.lower_expression(&node.value),
                "slice",
                |_| {},
            ),
            (Expr::Attribute(path), index) if &*path.attr == "parents" => {
                self.add_method_call(
                    node.range,
                    |lowering| lowering.lower_expression(&path.value),
                    "parents",
                    |lowering| lowering.lower_expression(index),
                );
            }
            (object, key) => self.lower_keyed_access(node.range, object, key),
        }
    }

    fn lower_keyed_access(&mut self, range: TextRange, object: &Expr, key: &Expr) {
        match key {
            Expr::StringLiteral(key) => {
                _ = self.add_named_node(Kind::Member, range, key.value.to_str(), |lowering| {
                    lowering.lower_expression(object)
                })
            }
            _ => self.lower_with_children(Kind::Index, range, [object, key]),
        }
    }

    fn lower_call(&mut self, node: &ExprCall) {
        let (range, arguments) = (node.range(), &node.arguments);
        match &*node.func {
            Expr::Name(name) if name.id == "dict" => {
                self.add_node(Kind::Object, range, |lowering| {
                    (arguments.args.iter()).for_each(|node| {
                        lowering.lower_with_children(Kind::Spread, node.range(), [node])
                    });
                    lowering.lower_keywords(arguments);
                });
                return;
            }
            Expr::Name(name) if name.id == "super" => return self.add_leaf(Kind::Super, range),
            Expr::Attribute(method)
                if &*method.attr == "setdefault" && arguments.args.len() == 2 =>
            {
                return self.add_operation(Kind::Assign, Op::Nullish, range, |lowering| {
                    lowering.lower_keyed_access(range, &method.value, &arguments.args[0]);
                    lowering.lower_expression(&arguments.args[1]);
                });
            }
            _ => {}
        }
        self.add_node(Kind::Call, range, |lowering| {
            match &*node.func {
                Expr::Attribute(method)
                    if &*method.attr == "__init__" && method.value.is_call_expr() =>
                {
                    lowering.add_leaf(Kind::Super, method);
                }
                callee => lowering.lower_expression(callee),
            }
            lowering.lower_expressions(&arguments.args);
            // A data model constructed without arguments is an empty object.
            let is_empty_model = arguments.is_empty()
                && get_last_identifier(&node.func).starts_with(char::is_uppercase);
            if !arguments.keywords.is_empty() || is_empty_model {
                lowering.add_flagged_node(Kind::Object, Flags::KEYWORDS, range, |lowering| {
                    lowering.lower_keywords(arguments)
                });
            }
        });
    }

    fn lower_keywords(&mut self, arguments: &Arguments) {
        for keyword in &arguments.keywords {
            match &keyword.arg {
                Some(key) => {
                    _ = self.add_named_node(Kind::Property, key, key, |lowering| {
                        lowering.lower_expression(&keyword.value)
                    })
                }
                None => self.lower_with_children(Kind::Spread, keyword.range, [&keyword.value]),
            }
        }
    }

    fn lower_binary(&mut self, node: &ExprBinOp) {
        let operands = [&*node.left, &*node.right];
        let op = match node.op {
            // Treated as a dict merge, the only use of `|` that the analysis needs.
            Operator::BitOr => {
                let lower_spread = |lowering: &mut Self, node: &Expr| {
                    lowering.lower_with_children(Kind::Spread, node.range(), [node])
                };
                self.add_node(Kind::Object, node, |lowering| {
                    operands
                        .iter()
                        .for_each(|node| lower_spread(lowering, node))
                });
                return;
            }
            Operator::Add => Op::Add,
            Operator::Div => Op::Divide,
            Operator::Mod => Op::Remainder,
            _ => Op::Arithmetic,
        };
        self.add_operation(Kind::Binary, op, node, |lowering| {
            lowering.lower_expressions(operands)
        });
    }

    fn lower_boolean_chain(&mut self, op: Op, operands: &[Expr]) {
        match operands {
            [preceding @ .., last] if !preceding.is_empty() => {
                self.add_operation(
                    Kind::Binary,
                    op,
                    last.range().cover(preceding[0].range()),
                    |lowering| {
                        lowering.lower_boolean_chain(op, preceding);
                        lowering.lower_expression(last);
                    },
                );
            }
            _ => self.lower_expressions(operands),
        }
    }

    fn lower_comparison(&mut self, node: &ExprCompare) {
        let (left, right) = (&node.operands[0], &node.operands[1]);
        let lower_includes = |lowering: &mut Self| {
            lowering.add_method_call(
                node.range,
                |lowering| lowering.lower_expression(right),
                "includes",
                |lowering| lowering.lower_expression(left),
            );
        };
        let op = match *node.ops {
            [CmpOp::In] => return lower_includes(self),
            [CmpOp::NotIn] => {
                return self.add_operation(Kind::Unary, Op::Not, node, lower_includes);
            }
            [CmpOp::Eq | CmpOp::Is] => Op::Equal,
            [CmpOp::NotEq | CmpOp::IsNot] => Op::NotEqual,
            _ => Op::Arithmetic,
        };
        self.add_operation(Kind::Binary, op, node, |lowering| {
            lowering.lower_expressions([left, right])
        });
    }

    /// Lowers to `iterable.map(target => element)`. Conditions become a `filter()` without a callback.
    fn lower_comprehension(&mut self, element: &Expr, generators: &[Comprehension]) {
        let Some((first, rest)) = generators.split_first() else {
            return self.lower_expression(element);
        };
        let range = element.range().cover(first.range);
        let method = if rest.is_empty() { "map" } else { "flatMap" };
        self.add_method_call(
            range,
            |lowering| {
                let lower_iterable = |lowering: &mut Self| lowering.lower_expression(&first.iter);
                match first.ifs.is_empty() {
                    true => lower_iterable(lowering),
                    false => lowering.add_method_call(range, lower_iterable, "filter", |_| {}),
                }
            },
            method,
            |lowering| {
                lowering.add_flagged_node(Kind::Function, Flags::ARROW, range, |lowering| {
                    lowering.add_node(Kind::Parameters, range, |lowering| {
                        lowering.lower_target(&first.target)
                    });
                    lowering.add_node(Kind::Return, range, |lowering| {
                        lowering.lower_comprehension(element, rest)
                    });
                });
            },
        );
    }
}

use std::borrow::Cow;

use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};

use super::{Lowering, decode_string};
use crate::syntax::{Flags, Kind, NodeId, Op};

impl Lowering<'_, '_> {
    #[inline]
    pub(super) fn lower_expression(&mut self, expr: &Expression) {
        // Fast path: 40% of nodes are identifiers, which need no stack frame.
        match expr {
            Expression::Identifier(node) => {
                self.add_named_leaf(Kind::Name, node.span, &node.name, Flags::empty())
            }
            _ => self.lower_compound_expression(expr),
        }
    }

    fn lower_compound_expression(&mut self, expression: &Expression) {
        self.read_ahead.prefetch_after(expression);
        match expression {
            Expression::StaticMemberExpression(node) => {
                _ = self.lower_static_member(node.span, &node.object, &node.property.name)
            }
            Expression::StringLiteral(node) => self.add_string_literal(node.span, node.value),
            Expression::NumericLiteral(node) => self
                .builder
                .add_number((node.span.start, node.span.end), node.value),
            Expression::BooleanLiteral(node) => {
                self.add_leaf(if node.value { Kind::True } else { Kind::False }, node.span)
            }
            Expression::NullLiteral(node) => self.add_leaf(Kind::Null, node.span),
            Expression::RegExpLiteral(node) => self.add_named_leaf(
                Kind::Regex,
                node.span,
                node.raw.as_deref().unwrap_or_default(),
                Flags::empty(),
            ),
            Expression::TemplateLiteral(node) => self.lower_template(node),
            Expression::ThisExpression(node) => self.add_leaf(Kind::This, node.span),
            Expression::Super(node) => self.add_leaf(Kind::Super, node.span),
            Expression::ImportMeta(node) => self.add_leaf(Kind::ImportMeta, node.span),
            Expression::ArrayExpression(node) => self.lower_array(node),
            Expression::ObjectExpression(node) => self.lower_object(node),
            Expression::FunctionExpression(node) => self.lower_function(node, node.id.as_ref()),
            Expression::ArrowFunctionExpression(node) => self.lower_arrow_function(node),
            Expression::ClassExpression(node) => self.lower_class(node, node.id.as_ref()),
            Expression::CallExpression(node) => self.lower_call(node),
            Expression::NewExpression(node) => {
                self.lower_invocation(Kind::New, node.span, &node.callee, &node.arguments)
            }
            Expression::BinaryExpression(node) => self.lower_operation(
                Kind::Binary,
                convert_binary_operator(node.operator),
                node.span,
                [&node.left, &node.right],
            ),
            Expression::LogicalExpression(node) => self.lower_operation(
                Kind::Binary,
                convert_logical_operator(node.operator),
                node.span,
                [&node.left, &node.right],
            ),
            Expression::UnaryExpression(node) => self.lower_unary(node),
            Expression::ConditionalExpression(node) => self.lower_operation(
                Kind::Conditional,
                Op::None,
                node.span,
                [&node.test, &node.consequent, &node.alternate],
            ),
            Expression::SequenceExpression(node) => {
                self.lower_operation(Kind::Sequence, Op::None, node.span, &node.expressions)
            }
            Expression::AwaitExpression(node) => {
                self.lower_operation(Kind::Await, Op::None, node.span, [&node.argument])
            }
            Expression::YieldExpression(node) => {
                // Compilers turn `await` into `yield` for old browsers.
                let id = self.add_node(Kind::Await, node.span, |lowering| {
                    node.argument
                        .iter()
                        .for_each(|value| lowering.lower_expression(value))
                });
                self.builder
                    .set_flags(id, Flags::YIELD | Flags::GENERATOR.when(node.delegate));
            }
            Expression::PrivateInExpression(node) => {
                self.lower_operation(Kind::Opaque, Op::None, node.span, [&node.right])
            }
            Expression::ImportExpression(node) => {
                self.lower_operation(Kind::Module, Op::None, node.span, [&node.source])
            }
            Expression::AssignmentExpression(node) => {
                let op = node
                    .operator
                    .to_logical_operator()
                    .map(convert_logical_operator)
                    .or(node
                        .operator
                        .to_binary_operator()
                        .map(convert_binary_operator));
                let id = self.add_node(Kind::Assign, node.span, |lowering| {
                    lowering.lower_target(&node.left);
                    lowering.lower_expression(&node.right);
                });
                self.builder.set_operator(id, op.unwrap_or(Op::None));
            }
            Expression::UpdateExpression(node) => {
                let id = self.add_node(Kind::Assign, node.span, |lowering| {
                    lowering.lower_simple_target(&node.argument)
                });
                self.builder.set_operator(id, Op::Arithmetic);
            }
            Expression::TaggedTemplateExpression(node) => {
                let id = self.add_node(Kind::Call, node.span, |lowering| {
                    lowering.lower_expression(&node.tag);
                    lowering.lower_template(&node.quasi);
                });
                self.builder.set_flags(id, Flags::TAGGED);
            }
            Expression::ChainExpression(node) => match &node.expression {
                ChainElement::CallExpression(call) => self.lower_call(call),
                ChainElement::TSNonNullExpression(inner) => {
                    self.lower_expression(&inner.expression)
                }
                member => self.lower_member(member.to_member_expression()),
            },
            Expression::JSXElement(node) => self.lower_jsx_element(node),
            Expression::JSXFragment(node) => self.lower_jsx_fragment(node),
            _ => match (
                expression.as_member_expression(),
                expression.get_inner_expression(),
            ) {
                (Some(member), _) => self.lower_member(member),
                (None, inner) if !std::ptr::eq(inner, expression) => self.lower_expression(inner),
                _ => self.add_leaf(Kind::Opaque, expression.span()),
            },
        }
    }

    #[inline]
    fn lower_operation<'e, 'a: 'e>(
        &mut self,
        kind: Kind,
        op: Op,
        span: Span,
        operands: impl IntoIterator<Item = &'e Expression<'a>>,
    ) {
        let id = self.add_node(kind, span, |lowering| {
            operands
                .into_iter()
                .for_each(|operand| lowering.lower_expression(operand))
        });
        self.builder.set_operator(id, op);
    }

    fn lower_unary(&mut self, node: &UnaryExpression) {
        let op = match (node.operator, &node.argument) {
            // Minifiers emit these for `undefined`, `true`, `false` and negative numbers.
            (UnaryOperator::Void, Expression::NumericLiteral(_)) => {
                return self.add_leaf(Kind::Undefined, node.span);
            }
            (UnaryOperator::LogicalNot, Expression::NumericLiteral(number)) => {
                return self.add_leaf(
                    if number.value == 0.0 {
                        Kind::True
                    } else {
                        Kind::False
                    },
                    node.span,
                );
            }
            (UnaryOperator::UnaryNegation, Expression::NumericLiteral(number)) => {
                return self
                    .builder
                    .add_number((node.span.start, node.span.end), -number.value);
            }
            (UnaryOperator::LogicalNot, _) => Op::Not,
            (UnaryOperator::BitwiseNot, _) => Op::BitNot,
            (UnaryOperator::Typeof, _) => Op::TypeOf,
            _ => Op::Arithmetic,
        };
        self.lower_operation(Kind::Unary, op, node.span, [&node.argument]);
    }

    fn lower_template(&mut self, node: &TemplateLiteral) {
        if let [quasi] = node.quasis.as_slice() {
            return self.add_string_literal(
                node.span,
                quasi.value.cooked.unwrap_or(quasi.value.raw.into()),
            );
        }
        self.add_node(Kind::Template, node.span, |lowering| {
            for (index, part) in node.quasis.iter().enumerate() {
                lowering.add_named_leaf(
                    Kind::Text,
                    part.span,
                    &decode_string(part.value.cooked.unwrap_or(part.value.raw.into())),
                    Flags::empty(),
                );
                node.expressions
                    .get(index)
                    .into_iter()
                    .for_each(|value| lowering.lower_expression(value));
            }
        });
    }

    pub(super) fn lower_spread(&mut self, span: Span, value: &Expression) {
        self.lower_operation(Kind::Spread, Op::None, span, [value]);
    }

    fn lower_array(&mut self, node: &ArrayExpression) {
        self.add_node(Kind::Array, node.span, |lowering| {
            for item in &node.elements {
                match item {
                    ArrayExpressionElement::SpreadElement(node) => {
                        lowering.lower_spread(node.span, &node.argument)
                    }
                    _ => lowering.lower_or_empty(item.as_expression(), Self::lower_expression),
                }
            }
        });
    }

    fn lower_object(&mut self, node: &ObjectExpression) {
        self.add_node(Kind::Object, node.span, |lowering| {
            for property in &node.properties {
                match property {
                    ObjectPropertyKind::SpreadProperty(node) => {
                        lowering.lower_spread(node.span, &node.argument)
                    }
                    ObjectPropertyKind::ObjectProperty(node) => {
                        lowering.lower_property(&node.key, Flags::empty(), |lowering| {
                            lowering.lower_expression(&node.value)
                        });
                    }
                    ObjectPropertyKind::MethodProperty(node) => {
                        let flags = Flags::GETTER.when(node.kind == ObjectMethodKind::Get)
                            | Flags::SETTER.when(node.kind == ObjectMethodKind::Set);
                        lowering.lower_property(&node.key, flags, |lowering| {
                            lowering.lower_function(&node.value, None)
                        });
                    }
                }
            }
        });
    }

    pub(super) fn lower_property(
        &mut self,
        key: &PropertyKey,
        flags: Flags,
        lower_value: impl FnOnce(&mut Self),
    ) {
        let name = match key {
            PropertyKey::StaticIdentifier(node) => Some(Cow::from(node.name.as_str())),
            PropertyKey::PrivateIdentifier(node) => Some(Cow::from(format!("#{}", node.name))),
            PropertyKey::StaticStringLiteral(node) => Some(decode_string(node.value)),
            _ => key.as_expression().and_then(get_constant_key),
        };
        let id = match name {
            Some(name) => self.add_named_node(Kind::Property, key.span(), &name, lower_value),
            None => self.add_node(Kind::Property, key.span(), |lowering| {
                lower_value(lowering);
                match key {
                    PropertyKey::StaticNumericLiteral(node) => lowering
                        .builder
                        .add_number((node.span.start, node.span.end), node.value),
                    _ => lowering.lower_or_empty(key.as_expression(), Self::lower_expression),
                }
            }),
        };
        self.builder.set_flags(id, flags);
    }

    pub(super) fn lower_member(&mut self, member_expression: &MemberExpression) {
        match member_expression {
            MemberExpression::StaticMemberExpression(node) => {
                self.lower_static_member(node.span, &node.object, &node.property.name)
            }
            MemberExpression::PrivateFieldExpression(node) => {
                self.lower_static_member(node.span, &node.object, &format!("#{}", node.field.name))
            }
            MemberExpression::ComputedMemberExpression(node) => {
                match get_constant_key(&node.expression) {
                    Some(key) => self.lower_static_member(node.span, &node.object, &key),
                    None => self.add_node(Kind::Index, node.span, |lowering| {
                        [&node.object, &node.expression]
                            .into_iter()
                            .for_each(|part| lowering.lower_expression(part))
                    }),
                }
            }
        };
    }

    #[inline]
    fn lower_static_member(&mut self, span: Span, object: &Expression, key: &str) -> NodeId {
        self.add_named_node(Kind::Member, span, key, |lowering| {
            lowering.lower_expression(object)
        })
    }

    fn lower_call(&mut self, node: &CallExpression) {
        let may_require = matches!(&node.callee, Expression::Identifier(name) if name.name.len() == "require".len());
        match may_require.then(|| node.common_js_require()).flatten() {
            Some(specifier) => {
                _ = self.add_node(Kind::Module, node.span, |lowering| {
                    lowering.add_string_literal(specifier.span, specifier.value)
                })
            }
            None => self.lower_invocation(Kind::Call, node.span, &node.callee, &node.arguments),
        }
    }

    fn lower_invocation(
        &mut self,
        kind: Kind,
        span: Span,
        callee: &Expression,
        arguments: &[Argument],
    ) {
        self.add_node(kind, span, |lowering| {
            // Bundlers emit `(0, library.method)(…)` for a call without a receiver.
            match callee {
                Expression::SequenceExpression(node)
                    if node.expressions.len() == 2 && node.expressions[0].is_number_literal() =>
                {
                    lowering.lower_expression(&node.expressions[1]);
                }
                _ => lowering.lower_expression(callee),
            }
            for argument in arguments {
                match argument {
                    Argument::SpreadElement(node) => {
                        lowering.lower_spread(node.span, &node.argument)
                    }
                    _ => lowering.lower_expression(argument.to_expression()),
                }
            }
        });
    }
}

/// Returns the value of `key` if it consists only of string literals.
fn get_constant_key<'a>(key: &Expression<'a>) -> Option<Cow<'a, str>> {
    match key {
        Expression::StringLiteral(node) => Some(decode_string(node.value)),
        Expression::TemplateLiteral(node) => node.single_quasi().map(decode_string),
        Expression::BinaryExpression(node) if node.operator == BinaryOperator::Addition => {
            let right = get_constant_key(&node.right)?;
            Some((get_constant_key(&node.left)?.into_owned() + &right).into())
        }
        _ => None,
    }
}

fn convert_binary_operator(operator: BinaryOperator) -> Op {
    match operator {
        BinaryOperator::Addition => Op::Add,
        BinaryOperator::Equality | BinaryOperator::StrictEquality => Op::Equal,
        BinaryOperator::Inequality | BinaryOperator::StrictInequality => Op::NotEqual,
        BinaryOperator::LessThan => Op::Less,
        BinaryOperator::LessEqualThan => Op::LessOrEqual,
        BinaryOperator::GreaterThan => Op::Greater,
        BinaryOperator::GreaterEqualThan => Op::GreaterOrEqual,
        BinaryOperator::In => Op::In,
        _ => Op::Arithmetic,
    }
}

fn convert_logical_operator(operator: LogicalOperator) -> Op {
    match operator {
        LogicalOperator::And => Op::And,
        LogicalOperator::Or => Op::Or,
        LogicalOperator::Coalesce => Op::Nullish,
    }
}

//! Lowers JSX to the call that a compiler would emit.

use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};

use super::Lowering;
use crate::syntax::{Flags, Kind};

impl Lowering<'_, '_> {
    pub(super) fn lower_jsx_element(&mut self, node: &JSXElement) {
        self.lower_jsx_call(node.span, Some(&node.opening_element), &node.children);
    }

    pub(super) fn lower_jsx_fragment(&mut self, node: &JSXFragment) {
        self.lower_jsx_call(node.span, None, &node.children);
    }

    fn lower_jsx_call(
        &mut self,
        span: Span,
        opening: Option<&JSXOpeningElement>,
        children: &[JSXChild],
    ) {
        self.add_node(Kind::Call, span, |lowering| {
            lowering.add_leaf(Kind::Jsx, span);
            lowering.lower_or_empty(opening, |lowering, opening| {
                lowering.lower_jsx_element_name(&opening.name)
            });
            lowering.add_node(Kind::Object, span, |lowering| {
                opening
                    .iter()
                    .flat_map(|opening| &opening.attributes)
                    .for_each(|attribute| lowering.lower_jsx_attribute(attribute));
                lowering.add_named_node(Kind::Property, span, "children", |lowering| {
                    lowering.add_node(Kind::Array, span, |lowering| {
                        children
                            .iter()
                            .for_each(|child| lowering.lower_jsx_child(child))
                    });
                });
            });
        });
    }

    fn lower_jsx_element_name(&mut self, name: &JSXElementName) {
        match name {
            JSXElementName::Identifier(node) => {
                self.add_named_leaf(Kind::Text, node.span, &node.name, Flags::empty())
            }
            JSXElementName::IdentifierReference(node) => {
                self.add_named_leaf(Kind::Name, node.span, &node.name, Flags::empty())
            }
            JSXElementName::MemberExpression(node) => self.lower_jsx_member(node),
            other => self.add_leaf(Kind::Opaque, other.span()),
        }
    }

    fn lower_jsx_member(&mut self, node: &JSXMemberExpression) {
        self.add_named_node(
            Kind::Member,
            node.span,
            &node.property.name,
            |lowering| match &node.object {
                JSXMemberExpressionObject::IdentifierReference(node) => {
                    lowering.add_named_leaf(Kind::Name, node.span, &node.name, Flags::empty())
                }
                JSXMemberExpressionObject::MemberExpression(node) => {
                    lowering.lower_jsx_member(node)
                }
                JSXMemberExpressionObject::ThisExpression(node) => {
                    lowering.add_leaf(Kind::This, node.span)
                }
            },
        );
    }

    fn lower_jsx_attribute(&mut self, item: &JSXAttributeItem) {
        match item {
            JSXAttributeItem::SpreadAttribute(node) => self.lower_spread(node.span, &node.argument),
            JSXAttributeItem::Attribute(node) => {
                self.add_named_node(
                    Kind::Property,
                    node.name.span(),
                    &node.name.get_identifier().name,
                    |lowering| match &node.value {
                        None => lowering.add_leaf(Kind::True, node.span),
                        Some(JSXAttributeValue::StringLiteral(node)) => {
                            lowering.add_string_literal(node.span, node.value)
                        }
                        Some(JSXAttributeValue::ExpressionContainer(node)) => lowering
                            .lower_or_empty(
                                node.expression.as_expression(),
                                Self::lower_expression,
                            ),
                        Some(JSXAttributeValue::Element(node)) => lowering.lower_jsx_element(node),
                        Some(JSXAttributeValue::Fragment(node)) => {
                            lowering.lower_jsx_fragment(node)
                        }
                    },
                );
            }
        }
    }

    fn lower_jsx_child(&mut self, child: &JSXChild) {
        match child {
            JSXChild::Text(_) => {}
            JSXChild::Element(node) => self.lower_jsx_element(node),
            JSXChild::Fragment(node) => self.lower_jsx_fragment(node),
            JSXChild::ExpressionContainer(node) => {
                self.lower_or_empty(node.expression.as_expression(), Self::lower_expression)
            }
            JSXChild::Spread(node) => self.lower_spread(node.span, &node.expression),
        }
    }
}

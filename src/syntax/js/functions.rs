//! Functions and classes.

use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};

use super::Lowering;
use crate::syntax::{Flags, Kind, NodeId};

impl Lowering<'_, '_> {
    fn add_optionally_named_node(
        &mut self,
        kind: Kind,
        span: Span,
        name: Option<&BindingIdentifier>,
        children: impl FnOnce(&mut Self),
    ) -> NodeId {
        match name {
            Some(id) => self.add_named_node(kind, span, &id.name, children),
            None => self.add_node(kind, span, children),
        }
    }

    pub(super) fn lower_function(&mut self, node: &Function, name: Option<&BindingIdentifier>) {
        let id = self.add_optionally_named_node(Kind::Function, node.span, name, |lowering| {
            lowering.lower_parameters(&node.params);
            lowering.lower_or_empty(node.body.as_ref(), |lowering, body| {
                lowering.add_node(Kind::Block, body.span, |lowering| {
                    node.params
                        .items
                        .iter()
                        .filter(|parameter| parameter.has_modifier())
                        .for_each(|parameter| lowering.lower_parameter_property(parameter));
                    lowering.lower_statements(&body.statements);
                });
            });
        });
        self.builder.set_flags(
            id,
            Flags::GENERATOR.when(node.generator) | Flags::ASYNC.when(node.r#async),
        );
    }

    pub(super) fn lower_arrow_function(&mut self, node: &ArrowFunctionExpression) {
        let id = self.add_node(Kind::Function, node.span, |lowering| {
            lowering.lower_parameters(&node.params);
            match &node.body {
                ArrowFunctionBody::FunctionBody(body) => {
                    lowering.lower_block(body.span, &body.statements)
                }
                value => {
                    _ = lowering.add_node(Kind::Return, value.span(), |lowering| {
                        lowering.lower_expression(value.to_expression())
                    })
                }
            }
        });
        self.builder
            .set_flags(id, Flags::ARROW | Flags::ASYNC.when(node.r#async));
    }

    fn lower_parameters(&mut self, formal_parameters: &FormalParameters) {
        self.add_node(Kind::Parameters, formal_parameters.span, |lowering| {
            for parameter in &formal_parameters.items {
                lowering.lower_with_default(
                    parameter.span,
                    parameter.initializer.as_deref(),
                    |lowering| lowering.lower_pattern(&parameter.pattern, Flags::HOISTED),
                );
            }
            formal_parameters
                .rest
                .iter()
                .for_each(|rest| lowering.lower_rest_pattern(&rest.rest, Flags::HOISTED));
        });
    }

    /// Lowers TypeScript's `constructor(private x)` to `this.x = x`.
    fn lower_parameter_property(&mut self, parameter: &FormalParameter) {
        let Some(id) = parameter.pattern.get_binding_identifier() else {
            return;
        };
        self.add_node(Kind::Assign, id.span, |lowering| {
            lowering.add_named_node(Kind::Member, id.span, &id.name, |lowering| {
                lowering.add_leaf(Kind::This, id.span)
            });
            lowering.add_named_leaf(Kind::Name, id.span, &id.name, Flags::empty());
        });
    }

    pub(super) fn lower_class(&mut self, node: &Class, name: Option<&BindingIdentifier>) {
        self.add_optionally_named_node(Kind::Class, node.span, name, |lowering| {
            lowering.lower_or_empty(node.heritage.as_ref(), |lowering, heritage| {
                lowering.lower_expression(&heritage.expression)
            });
            node.body
                .body
                .iter()
                .for_each(|element| lowering.lower_class_element(element));
        });
    }

    fn lower_class_element(&mut self, element: &ClassElement) {
        match element {
            ClassElement::MethodDefinition(node) if node.value.body.is_some() => {
                let flags = Flags::STATIC.when(node.r#static)
                    | Flags::GETTER.when(node.kind == MethodDefinitionKind::Get)
                    | Flags::SETTER.when(node.kind == MethodDefinitionKind::Set);
                self.lower_property(&node.key, flags, |lowering| {
                    lowering.lower_function(&node.value, None)
                });
            }
            ClassElement::PropertyDefinition(node) => {
                self.lower_class_field(&node.key, node.r#static, node.value.as_ref())
            }
            ClassElement::AccessorProperty(node) => {
                self.lower_class_field(&node.key, node.r#static, node.value.as_ref())
            }
            ClassElement::StaticBlock(node) => {
                let id = self.add_node(Kind::Property, node.span, |lowering| {
                    lowering.lower_block(node.span, &node.body)
                });
                self.builder.set_flags(id, Flags::STATIC);
            }
            _ => {}
        }
    }

    fn lower_class_field(
        &mut self,
        key: &PropertyKey,
        is_static: bool,
        value: Option<&Expression>,
    ) {
        self.lower_property(key, Flags::STATIC.when(is_static), |lowering| {
            lowering.lower_or_empty(value, Self::lower_expression)
        });
    }
}

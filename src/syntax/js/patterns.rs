//! Binding patterns and assignment targets.

use oxc_ast::ast::*;
use oxc_span::Span;

use super::Lowering;
use crate::syntax::{Flags, Kind};

impl Lowering<'_, '_> {
    pub(super) fn lower_pattern(&mut self, binding_pattern: &BindingPattern, flags: Flags) {
        match binding_pattern {
            BindingPattern::BindingIdentifier(node) => {
                self.add_named_leaf(Kind::Bind, node.span, &node.name, flags)
            }
            BindingPattern::AssignmentPattern(node) => {
                self.lower_with_default(node.span, Some(&node.right), |lowering| {
                    lowering.lower_pattern(&node.left, flags)
                })
            }
            BindingPattern::ObjectPattern(node) => {
                self.add_node(Kind::ObjectPattern, node.span, |lowering| {
                    for property in &node.properties {
                        lowering.lower_property(&property.key, Flags::empty(), |lowering| {
                            lowering.lower_pattern(&property.value, flags)
                        });
                    }
                    node.rest
                        .iter()
                        .for_each(|rest| lowering.lower_rest_pattern(rest, flags));
                });
            }
            BindingPattern::ArrayPattern(node) => {
                self.add_node(Kind::ArrayPattern, node.span, |lowering| {
                    for item in &node.elements {
                        lowering.lower_or_empty(item.as_binding_pattern(), |lowering, item| {
                            lowering.lower_pattern(item, flags)
                        });
                    }
                    node.rest
                        .iter()
                        .for_each(|rest| lowering.lower_rest_pattern(rest, flags));
                });
            }
        }
    }

    pub(super) fn lower_rest_pattern(&mut self, rest_element: &BindingRestElement, flags: Flags) {
        self.add_node(Kind::Spread, rest_element.span, |lowering| {
            lowering.lower_pattern(&rest_element.argument, flags)
        });
    }

    #[inline]
    pub(super) fn lower_with_default(
        &mut self,
        span: Span,
        default: Option<&Expression>,
        lower_target: impl FnOnce(&mut Self),
    ) {
        let Some(default) = default else {
            return lower_target(self);
        };
        self.add_node(Kind::Default, span, |lowering| {
            lower_target(lowering);
            lowering.lower_expression(default);
        });
    }

    pub(super) fn lower_target(&mut self, assignment_target: &AssignmentTarget) {
        match assignment_target {
            AssignmentTarget::ArrayAssignmentTarget(node) => {
                self.add_node(Kind::ArrayPattern, node.span, |lowering| {
                    for item in &node.elements {
                        lowering.lower_or_empty(
                            item.as_assignment_target_maybe_default(),
                            Self::lower_target_with_default,
                        );
                    }
                    node.rest
                        .iter()
                        .for_each(|rest| lowering.lower_rest_target(rest));
                });
            }
            AssignmentTarget::ObjectAssignmentTarget(node) => {
                self.add_node(Kind::ObjectPattern, node.span, |lowering| {
                    node.properties
                        .iter()
                        .for_each(|property| lowering.lower_target_property(property));
                    node.rest
                        .iter()
                        .for_each(|rest| lowering.lower_rest_target(rest));
                });
            }
            _ => self.lower_simple_target(assignment_target.to_simple_assignment_target()),
        }
    }

    pub(super) fn lower_simple_target(&mut self, target: &SimpleAssignmentTarget) {
        match (target, target.as_member_expression()) {
            (SimpleAssignmentTarget::AssignmentTargetIdentifier(node), _) => {
                self.add_named_leaf(Kind::Name, node.span, &node.name, Flags::empty())
            }
            (_, Some(member)) => self.lower_member(member),
            _ => self.lower_or_empty(target.get_expression(), Self::lower_expression),
        }
    }

    fn lower_rest_target(&mut self, rest: &AssignmentTargetRest) {
        self.add_node(Kind::Spread, rest.span, |lowering| {
            lowering.lower_target(&rest.target)
        });
    }

    fn lower_target_with_default(&mut self, target: &AssignmentTargetMaybeDefault) {
        match target {
            AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(node) => self
                .lower_with_default(node.span, Some(&node.init), |lowering| {
                    lowering.lower_target(&node.binding)
                }),
            _ => self.lower_target(target.to_assignment_target()),
        }
    }

    fn lower_target_property(&mut self, property: &AssignmentTargetProperty) {
        match property {
            AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(node) => {
                let name = &node.binding.name;
                self.add_named_node(Kind::Property, node.span, name, |lowering| {
                    lowering.lower_with_default(node.span, node.init.as_ref(), |lowering| {
                        lowering.add_named_leaf(Kind::Name, node.span, name, Flags::empty())
                    });
                });
            }
            AssignmentTargetProperty::AssignmentTargetPropertyProperty(node) => {
                self.lower_property(&node.name, Flags::empty(), |lowering| {
                    lowering.lower_target_with_default(&node.binding)
                });
            }
        }
    }
}

//! Imports and exports.

use oxc_ast::ast::*;
use oxc_span::Span;

use super::Lowering;
use crate::syntax::{Flags, Kind};

impl Lowering<'_, '_> {
    pub(super) fn lower_module_declaration(&mut self, declaration: &ModuleDeclaration) {
        match declaration {
            ModuleDeclaration::ImportDeclaration(node) if node.import_kind.is_value() => {
                self.lower_import(node)
            }
            ModuleDeclaration::ExportDeclaration(node) => {
                self.lower_declaration(&node.declaration);
                let names = match &node.declaration {
                    Declaration::VariableDeclaration(variables) => variables
                        .declarations
                        .iter()
                        .flat_map(|node| node.id.get_binding_identifiers())
                        .collect(),
                    other => Vec::from_iter(other.id()),
                };
                names
                    .iter()
                    .for_each(|id| self.add_export(&id.name, id.span, &id.name));
            }
            ModuleDeclaration::ExportNamedDeclaration(node) => {
                node.specifiers.iter().for_each(|node| {
                    self.add_export(&node.exported.name(), node.span, &node.local.name())
                });
            }
            ModuleDeclaration::ExportFromDeclaration(node) if node.export_kind.is_value() => {
                for item in &node.specifiers {
                    self.add_named_node(
                        Kind::Export,
                        item.span,
                        &item.exported.name(),
                        |lowering| {
                            lowering.add_named_node(
                                Kind::Member,
                                item.span,
                                &item.local.name(),
                                |lowering| lowering.lower_module_specifier(&node.source),
                            );
                        },
                    );
                }
            }
            ModuleDeclaration::ExportAllDeclaration(node) if node.export_kind.is_value() => {
                match &node.exported {
                    Some(name) => {
                        _ = self.add_named_node(Kind::Export, node.span, &name.name(), |lowering| {
                            lowering.lower_module_specifier(&node.source)
                        })
                    }
                    None => {
                        _ = self.add_node(Kind::ExportAll, node.span, |lowering| {
                            lowering.lower_module_specifier(&node.source)
                        })
                    }
                }
            }
            ModuleDeclaration::ExportDefaultDeclaration(node) => self.lower_default_export(node),
            _ => {}
        }
    }

    fn add_export(&mut self, exported: &str, span: Span, local: &str) {
        self.add_named_node(Kind::Export, span, exported, |lowering| {
            lowering.add_named_leaf(Kind::Name, span, local, Flags::empty())
        });
    }

    fn lower_default_export(&mut self, node: &ExportDefaultDeclaration) {
        use ExportDefaultDeclarationKind::{ClassDeclaration, FunctionDeclaration};
        let declared_id = match &node.declaration {
            FunctionDeclaration(function) => function
                .id
                .as_ref()
                .inspect(|_| self.declare_function(function)),
            ClassDeclaration(class) => class.id.as_ref().inspect(|_| self.declare_class(class)),
            _ => None,
        };
        self.add_named_node(Kind::Export, node.span, "default", |lowering| {
            match (declared_id, &node.declaration) {
                (Some(id), _) => {
                    lowering.add_named_leaf(Kind::Name, id.span, &id.name, Flags::empty())
                }
                (None, FunctionDeclaration(function)) => lowering.lower_function(function, None),
                (None, ClassDeclaration(class)) => lowering.lower_class(class, None),
                (None, other) => {
                    lowering.lower_or_empty(other.as_expression(), Self::lower_expression)
                }
            }
        });
    }

    fn lower_module_specifier(&mut self, specifier: &StringLiteral) {
        self.add_node(Kind::Module, specifier.span, |lowering| {
            lowering.add_string_literal(specifier.span, specifier.value)
        });
    }

    /// Lowers `import a, {b as c} from "m"` to `const {default: a, b: c} = m`, and `* as d` to `...d`.
    fn lower_import(&mut self, node: &ImportDeclaration) {
        use ImportDeclarationSpecifier::{
            ImportDefaultSpecifier, ImportNamespaceSpecifier, ImportSpecifier,
        };
        self.add_node(Kind::Declare, node.span, |lowering| {
            lowering.add_node(Kind::ObjectPattern, node.span, |lowering| {
                for specifier in node.specifiers.iter().flatten() {
                    let local = specifier.local();
                    let add_binding = |lowering: &mut Self| {
                        lowering.add_named_leaf(Kind::Bind, local.span, &local.name, Flags::empty())
                    };
                    match specifier {
                        ImportSpecifier(named) => lowering.add_named_node(
                            Kind::Property,
                            named.span,
                            &named.imported.name(),
                            add_binding,
                        ),
                        ImportDefaultSpecifier(_) => lowering.add_named_node(
                            Kind::Property,
                            local.span,
                            "default",
                            add_binding,
                        ),
                        ImportNamespaceSpecifier(_) => {
                            lowering.add_node(Kind::Spread, local.span, add_binding)
                        }
                    };
                }
            });
            lowering.lower_module_specifier(&node.source);
        });
    }
}

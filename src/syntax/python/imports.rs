//! Lowers `import` statements.

use ruff_python_ast::{Alias, StmtImportFrom};
use ruff_text_size::TextRange;

use super::Lowering;
use crate::syntax::{Flags, Kind};

impl Lowering<'_, '_> {
    pub(super) fn lower_import(&mut self, alias: &Alias) {
        let (range, module) = (alias.range, alias.name.as_str());
        let (first, rest) = module.split_once('.').unwrap_or((module, ""));
        match &alias.asname {
            Some(name) => self.add_declaration(range, name, |lowering| {
                lowering.add_module_reference(range, module)
            }),
            None if (self.is_local_module)(module) => {
                self.add_declaration(range, first, |lowering| {
                    lowering.add_nested_module(range, rest, module)
                });
            }
            None => self.add_declaration(range, first, |lowering| {
                lowering.add_module_reference(range, first)
            }),
        }
    }

    /// Lowers `import a.b.c` so that `a` is `{b: {c: module}}`.
    fn add_nested_module(&mut self, range: TextRange, path: &str, module: &str) {
        if path.is_empty() {
            return self.add_module_reference(range, module);
        }
        let (key, rest) = path.split_once('.').unwrap_or((path, ""));
        self.add_node(Kind::Object, range, |lowering| {
            lowering.add_named_node(Kind::Property, range, key, |lowering| {
                lowering.add_nested_module(range, rest, module)
            });
        });
    }

    pub(super) fn lower_import_from(&mut self, node: &StmtImportFrom) {
        let package = ".".repeat(node.level as usize) + node.module.as_deref().unwrap_or_default();
        for alias in &node.names {
            let (range, name) = (alias.range, alias.name.as_str());
            let local = alias.asname.as_deref().unwrap_or(name);
            let submodule = format!(
                "{package}{}{name}",
                if node.module.is_some() { "." } else { "" }
            );
            if name == "*" {
                self.add_node(Kind::ExportAll, range, |lowering| {
                    lowering.add_module_reference(range, &package)
                });
            } else if (self.is_local_module)(&submodule) {
                self.add_declaration(range, local, |lowering| {
                    lowering.add_module_reference(range, &submodule)
                });
            } else {
                self.add_node(Kind::Declare, range, |lowering| {
                    lowering.add_node(Kind::ObjectPattern, range, |lowering| {
                        lowering.add_named_node(Kind::Property, range, name, |lowering| {
                            lowering.add_binding(range, local)
                        });
                    });
                    lowering.add_module_reference(range, &package);
                });
            }
        }
    }

    fn add_module_reference(&mut self, range: TextRange, name: &str) {
        self.add_node(Kind::Module, range, |lowering| {
            lowering.add_named_leaf(Kind::Text, range, name, Flags::PYTHON)
        });
    }
}

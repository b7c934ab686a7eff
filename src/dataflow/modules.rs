//! Imports and exports.

use super::{Evaluator, Expr, Key, Term, Value, Values};
use crate::syntax::{Flags, Kind, NodeId, Variable};

impl<'t> Evaluator<'t> {
    pub(super) fn eval_import(&mut self, import: Expr) -> Values {
        let tree = self.tree;
        if let Some(root) = tree.linked_script(import.node) {
            return Value::Namespace(root).into();
        }
        let specifiers = self.eval_child(import, 0);
        let to_package = |specifier| match specifier {
            Value::Literal(node) => self.intern_external(Term::Package(tree.name(node))),
            _ => Value::Unknown,
        };
        specifiers.into_iter().map(to_package).collect()
    }

    pub fn eval_export(&mut self, root: NodeId, key: Key<'t>) -> Values {
        let tree = self.tree;
        let mut values = Values::default();
        for statement in tree.children(root).map(Expr::without_context) {
            match tree.kind(statement.node) {
                Kind::Export if key == Key::Any || key == Key::Named(tree.name(statement.node)) => {
                    values.extend(self.eval_child(statement, 0))
                }
                Kind::ExportAll => {
                    let modules = self.eval_child(statement, 0);
                    values.extend(
                        self.read_property(&modules, key, statement)
                            .without(|value| {
                                tree.linked_script(tree.first_child(statement.node))
                                    .is_none()
                                    || value == Value::Unknown
                            }),
                    );
                }
                _ => {}
            }
        }
        if values.is_empty() {
            values = if tree.has_flags(root, Flags::PYTHON) {
                self.eval_top_level_binding(root, key)
            } else {
                self.eval_common_js_export(root, key)
            };
        }
        if values.is_empty() {
            Values::unknown()
        } else {
            values
        }
    }

    fn eval_top_level_binding(&mut self, root: NodeId, key: Key<'t>) -> Values {
        let Key::Named(name) = key else {
            return Values::default();
        };
        let Some(symbol) = self.tree.find_symbol(name) else {
            return Values::default();
        };
        self.eval_reaching_writes(
            Variable::Local {
                symbol,
                scope: root,
            },
            Expr::without_context(NodeId::NONE),
        )
    }

    /// `exports.key = …` and `module.exports = …`.
    fn eval_common_js_export(&mut self, root: NodeId, key: Key<'t>) -> Values {
        let tree = self.tree;
        let is_member_write = |&node: &NodeId| {
            tree.contains(root, node) && tree.kind(node) == Kind::Member && tree.is_written(node)
        };
        let mut values = Values::default();
        if let Key::Named(name) = key {
            for member in tree
                .key_nodes_named(name)
                .filter(is_member_write)
                .filter(|&member| tree.name(tree.first_child(member)) == "exports")
            {
                values.extend(
                    self.eval_binding(Expr::without_context(member))
                        .without(Value::is_nullish),
                );
            }
        }
        for exports_write in tree.key_nodes_named("exports").filter(is_member_write) {
            let exported = self.eval_binding(Expr::without_context(exports_write));
            values.extend(if key == Key::Named("default") {
                exported
            } else {
                self.read_property(&exported, key, Expr::without_context(exports_write))
            });
        }
        values
    }
}

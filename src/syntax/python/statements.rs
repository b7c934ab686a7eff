//! Lowers statements.

use ruff_python_ast::{
    ElifElseClause, ExceptHandler, Expr, MatchCase, Operator, Pattern, Stmt, StmtAugAssign, StmtTry,
};
use ruff_text_size::{Ranged, TextRange};

use super::Lowering;
use crate::syntax::{Kind, Op};

impl Lowering<'_, '_> {
    pub(super) fn lower_statements(&mut self, statements: &[Stmt]) {
        statements
            .iter()
            .for_each(|statement| self.lower_statement(statement));
    }

    pub(super) fn lower_block(&mut self, range: TextRange, statements: &[Stmt]) {
        self.add_node(Kind::Block, range, |lowering| {
            lowering.lower_statements(statements)
        });
    }

    fn lower_statement(&mut self, stmt: &Stmt) {
        let range = stmt.range();
        match stmt {
            Stmt::Expr(node) => self.lower_expression(&node.value),
            Stmt::FunctionDef(node) => self.lower_function_definition(node),
            Stmt::ClassDef(node) => self.lower_class_definition(node),
            Stmt::Return(node) => {
                self.add_node(Kind::Return, range, |lowering| {
                    lowering.lower_expressions(node.value.as_deref())
                });
            }
            Stmt::Raise(node) => {
                _ = self.add_node(Kind::Throw, range, |lowering| {
                    lowering.lower_expressions(node.exc.as_deref())
                })
            }
            Stmt::Assign(node) => node
                .targets
                .iter()
                .for_each(|target| self.lower_assignment(range, target, &node.value)),
            Stmt::AnnAssign(node) => node
                .value
                .iter()
                .for_each(|value| self.lower_assignment(range, &node.target, value)),
            Stmt::AugAssign(node) => self.lower_augmented_assignment(node),
            Stmt::If(node) => self.lower_if(range, &node.test, &node.body, &node.elif_else_clauses),
            Stmt::For(node) => {
                self.add_node(Kind::ForEach, range, |lowering| {
                    lowering.add_node(Kind::Declare, &*node.target, |lowering| {
                        lowering.lower_target(&node.target)
                    });
                    lowering.lower_expression(&node.iter);
                    lowering.lower_block(range, &node.body);
                });
                self.lower_statements(&node.orelse);
            }
            Stmt::While(node) => {
                self.add_node(Kind::Loop, range, |lowering| {
                    lowering.add_leaf(Kind::Empty, range);
                    lowering.lower_expression(&node.test);
                    lowering.add_leaf(Kind::Empty, range);
                    lowering.lower_block(range, &node.body);
                });
                self.lower_statements(&node.orelse);
            }
            Stmt::With(node) => {
                for item in &node.items {
                    match &item.optional_vars {
                        Some(target) => {
                            self.lower_assignment(item.range, target, &item.context_expr)
                        }
                        None => self.lower_expression(&item.context_expr),
                    }
                }
                self.lower_statements(&node.body);
            }
            Stmt::Match(node) => {
                self.add_node(Kind::Switch, range, |lowering| {
                    lowering.lower_expression(&node.subject);
                    node.cases
                        .iter()
                        .for_each(|case| lowering.lower_match_case(case));
                });
            }
            Stmt::Try(node) => self.lower_try(node),
            Stmt::Import(node) => node.names.iter().for_each(|alias| self.lower_import(alias)),
            Stmt::ImportFrom(node) => self.lower_import_from(node),
            Stmt::Global(node) => self
                .scope
                .nonlocal_names
                .extend(node.names.iter().map(ToString::to_string)),
            Stmt::Nonlocal(node) => self
                .scope
                .nonlocal_names
                .extend(node.names.iter().map(ToString::to_string)),
            Stmt::Break(_) => self.add_leaf(Kind::Break, range),
            Stmt::Continue(_) => self.add_leaf(Kind::Continue, range),
            _ => {}
        }
    }

    pub(super) fn lower_assignment(&mut self, range: TextRange, target: &Expr, value: &Expr) {
        let kind = match target {
            Expr::Name(name) if self.is_nonlocal(&name.id) => Kind::Assign,
            Expr::Attribute(_) | Expr::Subscript(_) => Kind::Assign,
            _ => Kind::Declare,
        };
        self.add_node(kind, range, |lowering| {
            lowering.lower_target(target);
            lowering.lower_expression(value);
        });
    }

    fn is_nonlocal(&self, name: &str) -> bool {
        self.scope
            .nonlocal_names
            .iter()
            .any(|nonlocal_name| nonlocal_name == name)
    }

    pub(super) fn lower_target(&mut self, target_expression: &Expr) {
        let items = match target_expression {
            Expr::Name(node) if !self.is_nonlocal(&node.id) => {
                return self.add_binding(node, &node.id);
            }
            Expr::Starred(node) => {
                self.add_node(Kind::Spread, node, |lowering| {
                    lowering.lower_target(&node.value)
                });
                return;
            }
            Expr::Tuple(node) => &node.elts,
            Expr::List(node) => &node.elts,
            _ => return self.lower_expression(target_expression),
        };
        self.add_node(Kind::ArrayPattern, target_expression, |lowering| {
            items.iter().for_each(|item| lowering.lower_target(item))
        });
    }

    fn lower_augmented_assignment(&mut self, node: &StmtAugAssign) {
        let mutating_method = match (node.op, &*node.value) {
            (Operator::Add, Expr::List(_) | Expr::ListComp(_) | Expr::Tuple(_)) => Some("extend"),
            (Operator::BitOr, _) => Some("update"),
            _ => None,
        };
        match mutating_method {
            Some(method) => {
                self.add_method_call(
                    node.range,
                    |lowering| lowering.lower_expression(&node.target),
                    method,
                    |lowering| lowering.lower_expression(&node.value),
                );
            }
            None => {
                let op = if node.op == Operator::Add {
                    Op::Add
                } else {
                    Op::Arithmetic
                };
                self.add_operation(Kind::Assign, op, node, |lowering| {
                    lowering.lower_expressions([&*node.target, &*node.value])
                });
            }
        }
    }

    fn lower_if(&mut self, range: TextRange, test: &Expr, body: &[Stmt], rest: &[ElifElseClause]) {
        self.add_node(Kind::If, range, |lowering| {
            lowering.lower_expression(test);
            lowering.lower_block(range, body);
            if let Some((next, rest)) = rest.split_first() {
                match &next.test {
                    Some(test) => lowering.lower_if(next.range, test, &next.body, rest),
                    None => lowering.lower_block(next.range, &next.body),
                }
            }
        });
    }

    fn lower_match_case(&mut self, match_case: &MatchCase) {
        self.add_node(Kind::Case, match_case, |lowering| {
            match &match_case.pattern {
                Pattern::MatchValue(node) => lowering.lower_expression(&node.value),
                other => lowering.add_leaf(Kind::Opaque, other),
            }
            lowering.lower_statements(&match_case.body);
            lowering.add_leaf(Kind::Break, match_case);
        });
    }

    fn lower_try(&mut self, node: &StmtTry) {
        self.add_node(Kind::Try, node, |lowering| {
            lowering.add_node(Kind::Block, node, |lowering| {
                lowering.lower_statements(&node.body);
                lowering.lower_statements(&node.orelse);
            });
            lowering.add_node(Kind::Catch, node, |lowering| {
                lowering.add_leaf(Kind::Empty, node);
                lowering.add_node(Kind::Block, node, |lowering| {
                    lowering.lower_except_handlers(&node.handlers)
                });
            });
            lowering.lower_block(node.range, &node.finalbody);
        });
    }

    /// Lowers the handlers to branches with opaque conditions, since any one of them may run.
    fn lower_except_handlers(&mut self, except_handlers: &[ExceptHandler]) {
        match except_handlers {
            [] => {}
            [ExceptHandler::ExceptHandler(last)] => self.lower_statements(&last.body),
            [ExceptHandler::ExceptHandler(first), rest @ ..] => {
                self.add_node(Kind::If, first, |lowering| {
                    lowering.add_leaf(Kind::Opaque, first);
                    lowering.lower_block(first.range, &first.body);
                    lowering.add_node(Kind::Block, first, |lowering| {
                        lowering.lower_except_handlers(rest)
                    });
                });
            }
        }
    }
}

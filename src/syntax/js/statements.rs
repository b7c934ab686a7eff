use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};

use super::{Lowering, decode_string};
use crate::syntax::{Flags, Kind, Op};

impl Lowering<'_, '_> {
    pub(super) fn lower_statements(&mut self, statement_list: &[Statement]) {
        for statement in statement_list {
            self.lower_statement(statement);
        }
    }

    pub(super) fn lower_block(&mut self, span: Span, statements: &[Statement]) {
        self.add_node(Kind::Block, span, |lowering| {
            lowering.lower_statements(statements)
        });
    }

    /// Lowers `statement` to exactly one node. `lower_statement` may emit several or none.
    fn lower_body(&mut self, statement: &Statement) {
        match statement {
            Statement::EmptyStatement(_) | Statement::DebuggerStatement(_) => {
                self.add_leaf(Kind::Empty, statement.span())
            }
            _ if statement.is_declaration() => {
                self.lower_block(statement.span(), std::slice::from_ref(statement))
            }
            _ => self.lower_statement(statement),
        }
    }

    fn lower_statement(&mut self, stmt: &Statement) {
        match stmt {
            Statement::ExpressionStatement(node) => self.lower_expression(&node.expression),
            Statement::BlockStatement(node) => self.lower_block(node.span, &node.body),
            Statement::ReturnStatement(node) => {
                _ = self.add_node(Kind::Return, node.span, |lowering| {
                    node.argument
                        .iter()
                        .for_each(|value| lowering.lower_expression(value))
                })
            }
            Statement::ThrowStatement(node) => {
                _ = self.add_node(Kind::Throw, node.span, |lowering| {
                    lowering.lower_expression(&node.argument)
                })
            }
            Statement::IfStatement(node) => {
                self.add_node(Kind::If, node.span, |lowering| {
                    lowering.lower_expression(&node.test);
                    lowering.lower_body(&node.consequent);
                    node.alternate
                        .iter()
                        .for_each(|alternate| lowering.lower_body(alternate));
                });
            }
            Statement::ForStatement(node) => self.lower_loop(
                node.span,
                node.init.as_ref(),
                node.test.as_ref(),
                node.update.as_ref(),
                &node.body,
            ),
            Statement::WhileStatement(node) => {
                self.lower_loop(node.span, None, Some(&node.test), None, &node.body)
            }
            // The test does not guard the first iteration, so it is lowered as the update.
            Statement::DoWhileStatement(node) => {
                self.lower_loop(node.span, None, None, Some(&node.test), &node.body)
            }
            Statement::ForOfStatement(node) => {
                self.lower_for_each(node.span, Op::None, &node.left, &node.right, &node.body)
            }
            Statement::ForInStatement(node) => {
                self.lower_for_each(node.span, Op::In, &node.left, &node.right, &node.body)
            }
            Statement::SwitchStatement(node) => self.lower_switch(node),
            Statement::TryStatement(node) => self.lower_try(node),
            Statement::LabeledStatement(node) => {
                _ = self.add_named_node(Kind::Labeled, node.span, &node.label.name, |lowering| {
                    lowering.lower_body(&node.body)
                })
            }
            Statement::BreakStatement(node) => {
                self.lower_jump(Kind::Break, node.span, node.label.as_ref())
            }
            Statement::ContinueStatement(node) => {
                self.lower_jump(Kind::Continue, node.span, node.label.as_ref())
            }
            Statement::WithStatement(node) => {
                self.add_node(Kind::Block, node.span, |lowering| {
                    lowering.lower_expression(&node.object);
                    lowering.lower_body(&node.body);
                });
            }
            Statement::EmptyStatement(_) | Statement::DebuggerStatement(_) => {}
            _ => match stmt.as_declaration() {
                Some(declaration) => self.lower_declaration(declaration),
                None => self.lower_module_declaration(stmt.to_module_declaration()),
            },
        }
    }

    fn lower_jump(&mut self, kind: Kind, span: Span, label: Option<&LabelIdentifier>) {
        match label {
            Some(label) => self.add_named_leaf(kind, span, &label.name, Flags::empty()),
            None => self.add_leaf(kind, span),
        }
    }

    fn lower_loop(
        &mut self,
        span: Span,
        init: Option<&ForStatementInit>,
        test: Option<&Expression>,
        update: Option<&Expression>,
        body: &Statement,
    ) {
        self.add_node(Kind::Loop, span, |lowering| {
            lowering.lower_or_empty(init, |lowering, init| match init {
                ForStatementInit::VariableDeclaration(node) => {
                    _ = lowering.add_node(Kind::Sequence, node.span, |lowering| {
                        lowering.lower_variable_declaration(node)
                    })
                }
                _ => lowering.lower_expression(init.to_expression()),
            });
            lowering.lower_or_empty(test, Self::lower_expression);
            lowering.lower_or_empty(update, Self::lower_expression);
            lowering.lower_body(body);
        });
    }

    fn lower_for_each(
        &mut self,
        span: Span,
        op: Op,
        target: &ForStatementLeft,
        iterable: &Expression,
        body: &Statement,
    ) {
        let id = self.add_node(Kind::ForEach, span, |lowering| {
            match target {
                ForStatementLeft::VariableDeclaration(node) => {
                    lowering.lower_variable_declaration(node)
                }
                _ => lowering.lower_target(target.to_assignment_target()),
            }
            lowering.lower_expression(iterable);
            lowering.lower_body(body);
        });
        self.builder.set_operator(id, op);
    }

    fn lower_switch(&mut self, node: &SwitchStatement) {
        self.add_node(Kind::Switch, node.span, |lowering| {
            lowering.lower_expression(&node.discriminant);
            for case in &node.cases {
                lowering.add_node(Kind::Case, case.span, |lowering| {
                    lowering.lower_or_empty(case.test.as_ref(), Self::lower_expression);
                    lowering.lower_statements(&case.consequent);
                });
            }
        });
    }

    fn lower_try(&mut self, node: &TryStatement) {
        self.add_node(Kind::Try, node.span, |lowering| {
            lowering.lower_block(node.block.span, &node.block.body);
            lowering.lower_or_empty(node.handler.as_ref(), |lowering, handler| {
                lowering.add_node(Kind::Catch, handler.span, |lowering| {
                    lowering.lower_or_empty(handler.param.as_ref(), |lowering, error| {
                        lowering.lower_pattern(&error.pattern, Flags::empty())
                    });
                    lowering.lower_block(handler.body.span, &handler.body.body);
                });
            });
            lowering.lower_or_empty(node.finalizer.as_ref(), |lowering, finalizer| {
                lowering.lower_block(finalizer.span, &finalizer.body)
            });
        });
    }

    fn lower_variable_declaration(&mut self, declaration: &VariableDeclaration) {
        let flags = Flags::HOISTED.when(declaration.kind == VariableDeclarationKind::Var);
        for node in declaration
            .declarations
            .iter()
            .filter(|_| !declaration.declare)
        {
            self.add_node(Kind::Declare, node.span, |lowering| {
                lowering.lower_pattern(&node.id, flags);
                node.init
                    .iter()
                    .for_each(|value| lowering.lower_expression(value));
            });
        }
    }

    fn add_declaration(
        &mut self,
        span: Span,
        id: &BindingIdentifier,
        flags: Flags,
        lower_value: impl FnOnce(&mut Self),
    ) {
        self.add_node(Kind::Declare, span, |lowering| {
            lowering.add_named_leaf(Kind::Bind, id.span, &id.name, flags);
            lower_value(lowering);
        });
    }

    pub(super) fn declare_function(&mut self, node: &Function) {
        if let (Some(id), Some(_)) = (&node.id, &node.body) {
            self.add_declaration(node.span, id, Flags::HOISTED, |lowering| {
                lowering.lower_function(node, None)
            });
        }
    }

    pub(super) fn declare_class(&mut self, node: &Class) {
        if let (Some(id), false) = (&node.id, node.declare) {
            for decorator in &node.decorators {
                self.lower_expression(&decorator.expression);
            }
            self.add_declaration(node.span, id, Flags::empty(), |lowering| {
                lowering.lower_class(node, None)
            });
        }
    }

    pub(super) fn lower_declaration(&mut self, decl: &Declaration) {
        match decl {
            Declaration::VariableDeclaration(node) => self.lower_variable_declaration(node),
            Declaration::FunctionDeclaration(node) => self.declare_function(node),
            Declaration::ClassDeclaration(node) => self.declare_class(node),
            Declaration::TSEnumDeclaration(node) => {
                self.add_declaration(node.span, &node.id, Flags::empty(), |lowering| {
                    lowering.lower_enum(node)
                })
            }
            Declaration::TSNamespaceDeclaration(node) => self.lower_namespace(node),
            _ => {}
        }
    }

    fn lower_namespace(&mut self, node: &TSNamespaceDeclaration) {
        match &node.body {
            TSNamespaceDeclarationBody::TSModuleBlock(block) => {
                self.lower_block(block.span, &block.body)
            }
            TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) => {
                self.lower_namespace(inner)
            }
        }
    }

    fn lower_enum(&mut self, node: &TSEnumDeclaration) {
        self.add_node(Kind::Object, node.span, |lowering| {
            for member in &node.body.members {
                lowering.add_named_node(
                    Kind::Property,
                    member.id.span(),
                    &decode_string(member.id.static_name()),
                    |lowering| match &member.initializer {
                        Some(value) => lowering.lower_expression(value),
                        None => lowering.add_leaf(Kind::Opaque, member.span),
                    },
                );
            }
        });
    }
}

//! Lowers blocks, branches, loops and jumps.

use tree_sitter::Node as Syntax;

use super::{Lowerer, find_child, find_child_after, get_children, get_field, get_fields};
use crate::discovery::languages::ir::{Expr, Kind, Operator, iter_identifiers};
use crate::discovery::languages::language::Language;

const ARM_LISTS: [&str; 3] = ["switch_body", "switch_block", "match_block"];
const PATTERN_LISTS: [&str; 6] = [
    "expression_list",
    "switch_label",
    "match_pattern",
    "or_pattern",
    "match_condition_list",
    "binary_pattern",
];

impl Lowerer {
    pub(super) fn lower_control_flow(&mut self, node: Syntax) -> Option<Expr> {
        let kind = match node.kind() {
            "block"
            | "compound_statement"
            | "body_statement"
            | "block_body"
            | "constructor_body"
            | "then"
            | "else"
            | "else_clause"
            | "function_body"
            | "control_structure_body"
            | "async_block"
            | "unsafe_block"
            | "begin"
            | "do"
            | "try_statement"
            | "try_with_resources_statement"
            | "using_statement"
            | "finally_clause"
            | "yield_statement"
            | "static_initializer"
            | "anonymous_initializer" => Kind::Block(self.lower_children(node)),
            "statements" | "statement_list" | "resource_specification" => {
                Kind::Sequence(self.lower_children(node))
            }
            "if_statement"
            | "if_expression"
            | "if"
            | "elsif"
            | "unless"
            | "if_modifier"
            | "unless_modifier"
            | "conditional"
            | "conditional_expression"
            | "ternary_expression" => return self.lower_if(node),
            "expression_switch_statement"
            | "switch_statement"
            | "switch_expression"
            | "match_expression"
            | "when_expression"
            | "case" => self.lower_switch(node),
            "for_statement"
            | "foreach_statement"
            | "enhanced_for_statement"
            | "for_expression"
            | "for" => {
                return self
                    .lower_loop(node)
                    .or_else(|| Some(self.lower_optional(node)));
            }
            "catch_clause" | "catch_block" | "rescue" | "while_statement" | "while_expression"
            | "while" | "loop_expression" | "do_statement" | "type_case" | "communication_case"
            | "default_case" => {
                return Some(self.lower_optional(node));
            }
            "throw_statement" | "throw_expression" => Kind::Throw,
            "jump_expression" if self.get_text(node).starts_with("throw") => Kind::Throw,
            "jump_expression" if !self.get_text(node).starts_with("return") => Kind::Continue,
            "continue_statement" | "continue_expression" | "next" => Kind::Continue,
            "return_statement" | "return_expression" | "return" | "jump_expression" => {
                self.lower_return(node)
            }
            _ => return None,
        };
        Some(self.create_expr(node, kind))
    }

    /// Lowers code that may or may not run.
    fn lower_optional(&mut self, node: Syntax) -> Expr {
        let statements = self.lower_children(node);
        let body = self.create_expr(node, Kind::Block(statements));
        self.create_expr(
            node,
            Kind::Branch(vec![(Some(self.create_unknown(node)), body)]),
        )
    }

    fn lower_return(&mut self, node: Syntax) -> Kind {
        let values =
            get_children(find_child(node, &["expression_list", "argument_list"]).unwrap_or(node));
        match values[..] {
            // Go's `return "", err` is the error path.
            [value, .., error]
                if self.language == Language::Go
                    && error.kind() != "nil"
                    && matches!(self.get_text(value), "nil" | "\"\"") =>
            {
                Kind::Throw
            }
            [value, ..] => Kind::Return(self.lower_node(value)),
            [] => Kind::Return(self.create_unknown(node)),
        }
    }

    fn lower_if(&mut self, node: Syntax) -> Option<Expr> {
        let initializer = self.lower_field(node, &["initializer"]);
        let mut arms = Vec::new();
        let mut pending = vec![node];
        // An `else if` chain is flattened, so that its length is not limited by `MAX_DEPTH`.
        while let Some(clause) = pending.pop() {
            let is_clause = clause == node
                || matches!(clause.kind(), "if_statement" | "elsif" | "else_if_clause");
            let is_plain =
                is_clause && (clause == node || get_field(clause, &["initializer"]).is_none());
            let Some(mut condition) = is_plain
                .then(|| self.lower_field(clause, &["condition"]))
                .flatten()
            else {
                arms.push((None, self.lower_node(clause)));
                continue;
            };
            if clause.kind().starts_with("unless") {
                condition = self.create_expr(
                    clause,
                    Kind::Binary(
                        Operator::Equal,
                        condition,
                        self.create_expr(clause, Kind::Bool(false)),
                    ),
                );
            }
            let body = self
                .lower_field(clause, &["consequence", "body"])
                .unwrap_or_else(|| condition.clone());
            arms.push((Some(condition), body));
            pending.extend(get_fields(clause, "alternative").into_iter().rev());
        }
        let branch = self.create_expr(node, Kind::Branch(arms));
        Some(self.create_expr(
            node,
            Kind::Block(initializer.into_iter().chain([branch]).collect()),
        ))
    }

    fn lower_switch(&mut self, node: Syntax) -> Kind {
        let subject_node = get_field(node, &["value", "condition"])
            .or_else(|| find_child(node, &["when_subject"]).and_then(|it| get_children(it).pop()))
            .or_else(|| {
                get_children(node)
                    .first()
                    .copied()
                    .filter(|_| self.language == Language::CSharp)
            });
        let subject = subject_node.map_or(Kind::Bool(true), |it| {
            Kind::Block(vec![self.lower_node(it)])
        });
        let subject_name = self.create_expr(node, Kind::Name("<subject>".to_owned()));
        let declaration =
            self.create_variable(node, "<subject>", Some(self.create_expr(node, subject)));
        let (mut arms, mut default_arm, mut condition) = (Vec::new(), None, None);
        for arm in get_children(find_child(node, &ARM_LISTS).unwrap_or(node)) {
            if Some(arm) == subject_node || arm.kind() == "when_subject" {
                continue;
            }
            let (patterns, statements) = split_arm(arm);
            let is_default = patterns.is_empty()
                || patterns
                    .iter()
                    .any(|it| matches!(self.get_text(*it), "_" | "default"));
            for pattern in patterns {
                let test = self.lower_pattern(pattern, &subject_name);
                condition = Some(match condition.take() {
                    Some(previous) => {
                        self.create_expr(arm, Kind::Binary(Operator::Or, previous, test))
                    }
                    None => test,
                });
            }
            // A label without statements falls through to the next one.
            if statements.is_empty() {
                continue;
            }
            let statements = statements
                .into_iter()
                .map(|it| self.lower_node(it))
                .collect();
            let body = self.create_expr(arm, Kind::Block(statements));
            match (condition.take(), is_default) {
                (condition, false) => arms.push((condition, body)),
                (_, true) => default_arm = Some((None, body)),
            }
        }
        arms.extend(default_arm);
        Kind::Block(vec![
            declaration,
            self.create_expr(node, Kind::Branch(arms)),
        ])
    }

    /// Returns the condition under which `subject` matches `pattern`, and binds its variables.
    pub(super) fn lower_pattern(&mut self, pattern: Syntax, subject: &Expr) -> Expr {
        if let Some(guard) = pattern.child_by_field_name("condition") {
            let binding = get_children(pattern)
                .first()
                .map(|it| self.lower_pattern(*it, subject));
            let guard = self.lower_node(guard);
            return self.create_expr(
                pattern,
                Kind::Binary(Operator::And, binding.unwrap_or(guard.clone()), guard),
            );
        }
        let text = self.get_text(pattern);
        let is_binding = text.starts_with(char::is_lowercase) && pattern.kind() == "identifier";
        let kind = match get_children(pattern)[..] {
            _ if is_binding && self.language == Language::Rust => {
                let declaration = self.create_variable(pattern, text, Some(subject.clone()));
                Kind::Sequence(vec![
                    declaration,
                    self.create_expr(pattern, Kind::Bool(true)),
                ])
            }
            ref elements if pattern.kind() == "tuple_pattern" && self.depth < super::MAX_DEPTH => {
                self.depth += 1;
                let bind = |(index, element): (usize, &Syntax)| {
                    let index = self.create_expr(*element, Kind::Number(index as f64));
                    let item = self.create_expr(*element, Kind::Index(subject.clone(), index));
                    self.lower_pattern(*element, &item)
                };
                let mut tests: Vec<_> = elements.iter().enumerate().map(bind).collect();
                self.depth -= 1;
                tests.push(self.create_unknown(pattern));
                Kind::Sequence(tests)
            }
            [wrapper, inner] if matches!(self.get_text(wrapper), "Some" | "Ok") => {
                let is_present = Kind::Binary(
                    Operator::NotEqual,
                    subject.clone(),
                    self.create_expr(pattern, Kind::Null),
                );
                let is_present = self.create_expr(pattern, is_present);
                Kind::Binary(
                    Operator::And,
                    self.lower_pattern(inner, subject),
                    is_present,
                )
            }
            [_, ..] if PATTERN_LISTS.contains(&pattern.kind()) && self.depth < super::MAX_DEPTH => {
                self.depth += 1;
                let tests: Vec<_> = get_children(pattern)
                    .into_iter()
                    .map(|it| self.lower_pattern(it, subject))
                    .collect();
                self.depth -= 1;
                let join = |left, right| {
                    self.create_expr(pattern, Kind::Binary(Operator::Or, left, right))
                };
                return tests
                    .into_iter()
                    .reduce(join)
                    .unwrap_or_else(|| self.create_unknown(pattern));
            }
            _ => Kind::Binary(Operator::Equal, subject.clone(), self.lower_node(pattern)),
        };
        self.create_expr(pattern, kind)
    }

    fn lower_loop(&mut self, node: Syntax) -> Option<Expr> {
        let header = find_child(node, &["range_clause"]).unwrap_or(node);
        let children = get_children(node);
        let (pattern, iterable) = match self.language {
            Language::Php if node.kind() == "foreach_statement" => {
                (*children.get(1)?, *children.first()?)
            }
            Language::Kotlin => (*children.first()?, find_child_after(node, "in")?),
            _ => (
                get_field(header, &["left", "name", "pattern"])?,
                get_field(header, &["right", "value"])?,
            ),
        };
        let prefix = if self.language == Language::Php {
            "$"
        } else {
            ""
        };
        let mut names: Vec<_> = iter_identifiers(self.get_text(pattern))
            .map(|it| format!("{prefix}{it}"))
            .collect();
        // The only variable of a Go `range` is the key.
        if self.language == Language::Go && names.len() == 1 {
            names.push("_".to_owned());
        }
        let iterable = self.lower_node(if iterable.kind() == "in" {
            iterable.named_child(0)?
        } else {
            iterable
        });
        let body = self.lower_node(get_field(node, &["body"]).or(children.last().copied())?);
        Some(self.create_expr(
            node,
            Kind::Loop {
                names,
                iterable,
                body,
            },
        ))
    }
}

/// Returns the patterns and the statements of one arm of a `switch`.
fn split_arm(arm: Syntax) -> (Vec<Syntax>, Vec<Syntax>) {
    let has_value_label = matches!(arm.kind(), "expression_case" | "case_statement");
    let label = arm.child_by_field_name("value").filter(|_| has_value_label);
    get_children(arm).into_iter().partition(|child| {
        let kind = child.kind();
        Some(*child) == label
            || kind.ends_with("pattern")
            || matches!(
                kind,
                "switch_label" | "when_condition" | "match_condition_list" | "discard"
            )
    })
}

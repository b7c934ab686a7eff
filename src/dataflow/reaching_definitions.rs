//! Reaching definitions: which assignments to a variable a read may observe.

use super::Evaluator;
use crate::syntax::{Flags, Kind, NodeId, Op, Tree, Variable};

impl<'t> Evaluator<'t> {
    /// The writes to `variable` that may reach `read`, in source order.
    pub(super) fn find_reaching_writes(&mut self, variable: Variable, read: NodeId) -> Vec<NodeId> {
        let tree = self.tree;
        let writes = self.bindings.get_writes(variable);
        if writes.len() < 2 {
            return writes.to_vec();
        }
        let (function, is_taint_mode) = (tree.enclosing_function(read), self.is_taint_mode());
        let precedes_read = |write: NodeId| {
            write < read
                && !(tree.contains(tree.find_enclosing_assignment(write), read)
                    && tree.enclosing_function(write) == function)
        };
        let last_overwrite = writes
            .iter()
            .copied()
            .rfind(|&write| precedes_read(write) && tree.is_dominating_write(write, read));
        let is_loop_carried = |write: NodeId| {
            let loops = tree
                .ancestors(read)
                .take_while(|&ancestor| ancestor != function)
                .filter(|&ancestor| matches!(tree.kind(ancestor), Kind::Loop | Kind::ForEach));
            loops.into_iter().any(|ancestor| {
                tree.contains(ancestor, write)
                    && last_overwrite
                        .is_none_or(|last_overwrite| !tree.contains(ancestor, last_overwrite))
            })
        };
        let reaches_read = |&write: &NodeId| {
            let write_function = tree.enclosing_function(write);
            match last_overwrite {
                Some(last_overwrite)
                    if write < last_overwrite
                        && write_function == tree.enclosing_function(last_overwrite) =>
                {
                    false
                }
                // A function that assigns a variable and then reads it uses it as a temporary,
                // unless a call in between may run the other write.
                Some(last_overwrite)
                    if write_function != function
                        && tree.enclosing_function(last_overwrite) == function
                        && !tree.contains(function, write)
                        && !(is_taint_mode && tree.has_call_between(last_overwrite, read)) =>
                {
                    false
                }
                _ => {
                    write_function != function
                        || precedes_read(write)
                        || is_loop_carried(write)
                        || last_overwrite.is_none_or(|last_overwrite| {
                            tree.enclosing_function(last_overwrite) != function
                        }) && !tree.contains(function, variable.scope())
                }
            }
        };
        writes.iter().copied().filter(reaches_read).collect()
    }

    /// The expression assigned to `name`, if exactly one assignment reaches it.
    pub fn find_reaching_definition(&mut self, name: NodeId) -> Option<NodeId> {
        let variable = self.bindings.resolve_variable(name);
        match self.find_reaching_writes(variable, name)[..] {
            [write]
                if matches!(
                    self.tree.kind(self.tree.parent(write)),
                    Kind::Assign | Kind::Declare
                ) =>
            {
                Some(self.tree.last_child(self.tree.parent(write)))
            }
            _ => None,
        }
    }
}

impl Tree {
    /// Whether a call or `await` completes after `write` and before `read`.
    fn has_call_between(&self, write: NodeId, read: NodeId) -> bool {
        let assignment = self.find_enclosing_assignment(write);
        let nodes = self.subtree(self.enclosing_function(read));
        nodes
            .skip_while(|&node| node < write)
            .take_while(|&node| node < read)
            .any(|node| {
                matches!(self.kind(node), Kind::Call | Kind::New | Kind::Await)
                    && !self.contains(assignment, node)
                    && !self.contains(node, read)
            })
    }

    pub(super) fn is_bare_declaration(&self, write: NodeId) -> bool {
        self.kind(self.parent(write)) == Kind::Declare && self.is_last_child(write)
    }

    /// The declaration, assignment or parameter that contains the name `write`.
    pub(super) fn find_enclosing_assignment(&self, write: NodeId) -> NodeId {
        let is_pattern_node = |node| {
            matches!(
                self.kind(node),
                Kind::ObjectPattern
                    | Kind::ArrayPattern
                    | Kind::Property
                    | Kind::Spread
                    | Kind::Default
            )
        };
        let ancestor = self
            .ancestors(write)
            .find(|&node| !is_pattern_node(node))
            .unwrap_or(write);
        if matches!(self.kind(ancestor), Kind::Declare | Kind::Assign) {
            ancestor
        } else {
            write
        }
    }

    /// Whether the earlier `write` replaces the variable's value on every path to `read`.
    pub(super) fn is_dominating_write(&self, write: NodeId, read: NodeId) -> bool {
        let assignment = self.find_enclosing_assignment(write);
        let keeps_value =
            self.op(assignment) != Op::None || self.get_appended_operands(write).is_some();
        if keeps_value
            || self.is_bare_declaration(write)
                && self.has_flags(write, Flags::HOISTED)
                && self.kind(self.parent(assignment)) != Kind::ForEach
        {
            return false;
        }
        let mut child = assignment;
        for ancestor in self.ancestors(assignment) {
            let is_conditional = match self.kind(ancestor) {
                Kind::If
                | Kind::Conditional
                | Kind::Loop
                | Kind::Switch
                | Kind::Try
                | Kind::Default => !self.is_first_child(child),
                Kind::Binary => {
                    matches!(self.op(ancestor), Op::And | Op::Or | Op::Nullish)
                        && !self.is_first_child(child)
                }
                Kind::Function | Kind::Script | Kind::ForEach | Kind::Labeled | Kind::Class => {
                    !self.contains(ancestor, read)
                }
                _ => false,
            };
            if is_conditional || self.contains(ancestor, read) {
                return !is_conditional && self.kind(ancestor) != Kind::Try;
            }
            child = ancestor;
        }
        false
    }
}

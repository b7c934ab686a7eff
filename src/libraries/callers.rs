//! Finds the bundled library that calls a function which recognition did not attribute to it.

use super::LibraryResolver;
use super::model::Model;
use crate::dataflow::Evaluator;
use crate::syntax::{Kind, NodeId};

/// Maximum number of definitions between a function and the library code that calls it.
const MAX_DEFINITION_COUNT: usize = 32;

impl LibraryResolver<'_> {
    /// The model of a bundled library whose code may run `node`, although `node` is outside it. The
    /// library refers to an enclosing function, or has it as a member, directly or through callers.
    pub fn find_calling_model(
        &self,
        evaluator: &mut Evaluator,
        node: NodeId,
    ) -> Option<&'static Model> {
        let tree = evaluator.tree;
        let (mut pending, mut visited) = (vec![tree.enclosing_function(node)], Vec::new());
        while let Some(node) = pending.pop() {
            if !node.exists() {
                continue;
            }
            let definitions = (tree.ancestors(node))
                .filter(|&ancestor| matches!(tree.kind(ancestor), Kind::Declare | Kind::Assign));
            for target in definitions.map(|definition| tree.first_child(definition)) {
                if visited.contains(&target) || visited.len() == MAX_DEFINITION_COUNT {
                    continue;
                }
                visited.push(target);
                let model = match tree.kind(target) {
                    Kind::Bind | Kind::Name => {
                        let variable = evaluator.bindings.resolve_variable(target);
                        let reads = evaluator.bindings.get_reads(variable).to_vec();
                        pending.extend(&reads);
                        reads.into_iter().find_map(|read| self.find_model_at(read))
                    }
                    _ => self.find_member_owner(evaluator, target),
                };
                if model.is_some() {
                    return model;
                }
            }
        }
        None
    }

    /// The model of the bundled library that the member expression `node` is rooted in.
    fn find_member_owner(
        &self,
        evaluator: &mut Evaluator,
        mut node: NodeId,
    ) -> Option<&'static Model> {
        while evaluator.tree.kind(node) == Kind::Member {
            node = evaluator.tree.first_child(node);
            if let Some(id) = self.resolve_bundled_value(evaluator, node) {
                return self.find_model(evaluator, id);
            }
        }
        None
    }
}

//! Splits a query by calling context, so that correlated values stay correlated.

use super::{CallKind, Env, Evaluator, Expr, Invocation, Value, collections};
use crate::syntax::{Kind, NodeId};

const MAX_CONTEXTS: usize = 2048;
const MAX_CALLER_DEPTH: usize = 5;

impl Evaluator<'_> {
    /// The contexts in which to evaluate `nodes` separately: one for each call and each loop
    /// iteration that they depend on. For example, `send("a", 1); send("b", 2)` pairs `a` with 1.
    pub fn enumerate_contexts(&mut self, nodes: &[NodeId], env: Env) -> Vec<Env> {
        self.enumerate_contexts_to_depth(nodes, env, MAX_CALLER_DEPTH)
    }

    fn enumerate_contexts_to_depth(
        &mut self,
        nodes: &[NodeId],
        env: Env,
        depth: usize,
    ) -> Vec<Env> {
        let mut envs = vec![env];
        if depth == 0 {
            return envs;
        }
        let mut inputs = Vec::new();
        nodes
            .iter()
            .for_each(|&node| self.collect_inputs(node, nodes[0], &mut inputs, &mut Vec::new()));
        inputs.sort_unstable();
        inputs.dedup();
        for group in inputs.chunk_by(|a, b| a.0 == b.0) {
            let positions: Vec<_> = group.iter().map(|input| input.1).collect();
            let split_envs: Vec<_> = envs
                .iter()
                .flat_map(|&env| {
                    self.split_scope(
                        Expr {
                            node: group[0].0,
                            env,
                        },
                        &positions,
                        depth,
                    )
                })
                .collect();
            if split_envs.len() > MAX_CONTEXTS {
                break;
            }
            envs = split_envs;
        }
        envs
    }

    /// Collects the functions and loops that enclose `use_site`, each with the index of a parameter
    /// that `expression` depends on.
    fn collect_inputs(
        &mut self,
        expression: NodeId,
        use_site: NodeId,
        inputs: &mut Vec<(NodeId, usize)>,
        visited: &mut Vec<NodeId>,
    ) {
        let tree = self.tree;
        for name in tree
            .subtree(expression)
            .filter(|&node| tree.kind(node) == Kind::Name)
        {
            let variable = self.bindings.resolve_variable(name);
            if matches!(tree.kind(variable.scope()), Kind::Script | Kind::Empty) {
                continue;
            }
            for &write in self.bindings.get_writes(variable).iter() {
                if visited.contains(&write) || !self.consume_step() {
                    continue;
                }
                visited.push(write);
                let mut path = [write].into_iter().chain(tree.ancestors(write));
                let Some(target) = path.find(|&node| {
                    matches!(
                        tree.kind(tree.parent(node)),
                        Kind::Parameters | Kind::Declare | Kind::Assign | Kind::ForEach
                    )
                }) else {
                    continue;
                };
                let (parent, grandparent) = (tree.parent(target), tree.parent(tree.parent(target)));
                match tree.kind(parent) {
                    Kind::Parameters
                        if grandparent != use_site && tree.contains(grandparent, use_site) =>
                    {
                        inputs.push((grandparent, tree.child_index(target)))
                    }
                    Kind::ForEach => inputs.push((parent, 0)),
                    Kind::Declare
                        if tree.kind(grandparent) == Kind::ForEach
                            && tree.is_first_child(parent) =>
                    {
                        inputs.push((grandparent, 0))
                    }
                    Kind::Declare | Kind::Assign
                        if tree.kind(tree.last_child(parent)) != Kind::Function =>
                    {
                        self.collect_inputs(tree.last_child(parent), use_site, inputs, visited)
                    }
                    _ => {}
                }
            }
        }
        inputs.retain(|input| tree.contains(input.0, use_site));
    }

    fn split_scope(&mut self, scope: Expr, positions: &[usize], depth: usize) -> Vec<Env> {
        let tree = self.tree;
        if self.find_frame(scope).is_some() || self.exit_scope(scope).env != scope.env {
            return vec![scope.env];
        }
        let mut invocations = Vec::new();
        if tree.kind(scope.node) == Kind::ForEach {
            for env in
                self.enumerate_contexts_to_depth(&[tree.child(scope.node, 1)], scope.env, depth - 1)
            {
                let loop_expr = Expr {
                    node: scope.node,
                    env,
                };
                invocations.extend(self.eval_iteration_values(loop_expr).into_iter().map(
                    |value| {
                        (
                            loop_expr,
                            Invocation::new(loop_expr, CallKind::WithValue(value)),
                        )
                    },
                ));
            }
        } else {
            for &invocation in self.find_invocations(scope).iter() {
                invocations.extend(
                    self.split_invocation(invocation, positions, depth)
                        .into_iter()
                        .map(|invocation| (scope, invocation)),
                );
            }
        }
        let envs: Vec<_> = invocations
            .into_iter()
            .filter_map(|(scope, invocation)| self.enter_function(scope, invocation))
            .collect();
        if envs.is_empty() {
            vec![scope.env]
        } else {
            envs
        }
    }

    fn split_invocation(
        &mut self,
        invocation: Invocation,
        positions: &[usize],
        depth: usize,
    ) -> Vec<Invocation> {
        let (tree, site) = (self.tree, invocation.site);
        if invocation.call_kind == CallKind::Callback
            && collections::is_iteration_method(tree.name(tree.first_child(site.node)))
        {
            let elements = self
                .eval_callback_argument(site, 0)
                .without(Value::is_nullish);
            return elements
                .into_iter()
                .map(|value| Invocation {
                    call_kind: CallKind::WithValue(value),
                    ..invocation
                })
                .collect();
        }
        let arguments = self.collect_arguments(invocation);
        let used_arguments = positions
            .iter()
            .filter_map(|&position| arguments.get(position))
            .map(|argument| argument.node)
            .chain(tree.keyword_arguments(site.node));
        let used_arguments: Vec<_> = used_arguments
            .filter(|&node| tree.contains(site.node, node))
            .collect();
        if used_arguments.is_empty() {
            return vec![invocation];
        }
        let envs = self.enumerate_contexts_to_depth(&used_arguments, site.env, depth - 1);
        envs.into_iter()
            .map(|env| Invocation {
                site: Expr {
                    node: site.node,
                    env,
                },
                ..invocation
            })
            .collect()
    }
}

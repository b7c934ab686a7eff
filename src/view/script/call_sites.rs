//! Finds the uses of a method, property or global, including uses through aliases.

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{CallKind, Expr, Invocation, Values};
use crate::syntax::{Flags, Kind, NodeId, Variable};

/// One call of a method or global function.
#[derive(Clone, Copy)]
pub struct CallSite {
    /// The receiver. Its node is `NodeId::NONE` for an unqualified global.
    pub object: Expr,
    pub invocation: Invocation,
}

impl CallSite {
    pub fn site(self) -> Expr {
        self.invocation.site
    }
}

impl<'a> ScriptAnalyzer<'a> {
    /// Returns every `object.key` access, including computed accesses whose key is in a variable.
    pub fn find_member_accesses(&mut self, key: &str) -> Vec<Expr> {
        let tree = self.tree;
        let mut accesses = Vec::new();
        for node in tree.key_nodes_named(key) {
            match tree.kind(node) {
                Kind::Member => accesses.push(Expr::without_context(node)),
                Kind::Text if self.may_become_key(node) => {
                    let aliases = self
                        .evaluator
                        .run_with_budget(step_budget::SHALLOW, |evaluator| {
                            evaluator.trace_forward_flow(Expr::without_context(node))
                        })
                        .0;
                    let keys = aliases.iter().filter(|key| {
                        tree.kind(tree.parent(key.node)) == Kind::Index
                            && !tree.is_first_child(key.node)
                    });
                    accesses.extend(keys.map(|key| key.with_node(tree.parent(key.node))));
                }
                _ => {}
            }
        }
        accesses.sort_by_key(|access| access.node);
        accesses
    }

    fn may_become_key(&self, literal: NodeId) -> bool {
        matches!(
            self.tree.kind(self.tree.parent(literal)),
            Kind::Declare | Kind::Assign | Kind::Conditional | Kind::Array
        )
    }

    pub fn find_member_assignments(&mut self, key: &str) -> Vec<Expr> {
        let tree = self.tree;
        self.find_member_accesses(key)
            .into_iter()
            .filter(|access| tree.is_written(access.node))
            .collect()
    }

    /// Returns the object literal properties named `key`.
    pub fn find_properties(&self, key: &str) -> Vec<NodeId> {
        let tree = self.tree;
        let mut properties: Vec<_> = tree
            .key_nodes_named(key)
            .filter(|&node| {
                tree.kind(node) == Kind::Property && tree.kind(tree.parent(node)) == Kind::Object
            })
            .collect();
        properties.reverse();
        properties
    }

    pub fn find_method_calls(&mut self, key: &str) -> Vec<CallSite> {
        let tree = self.tree;
        let accesses = self
            .find_member_accesses(key)
            .into_iter()
            .filter(|access| !tree.is_written(access.node));
        let mut calls: Vec<_> = accesses
            .flat_map(|access| {
                self.find_call_sites(access, access.with_node(tree.first_child(access.node)))
            })
            .collect();
        for property in tree.key_nodes_named(key).filter(|&node| {
            tree.kind(tree.parent(node)) == Kind::ObjectPattern && tree.kind(node) == Kind::Property
        }) {
            let declaration = tree.parent(tree.parent(property));
            if tree.kind(declaration) == Kind::Declare
                && tree.kind(tree.last_child(declaration)) != Kind::Module
            {
                calls.extend(self.find_call_sites(
                    Expr::without_context(tree.first_child(property)),
                    Expr::without_context(tree.last_child(declaration)),
                ));
            }
        }
        calls
    }

    /// Returns the `setAttribute` calls whose attribute name matches `predicate`, each with that name.
    pub fn find_set_attribute_calls(
        &mut self,
        predicate: impl Fn(&str) -> bool,
    ) -> Vec<(&'a str, CallSite)> {
        let calls = self.find_method_calls("setAttribute").into_iter();
        calls
            .filter_map(|call| {
                Some((
                    self.tree
                        .literal(self.get_argument_node(call, 0))
                        .filter(|name| predicate(name))?,
                    call,
                ))
            })
            .collect()
    }

    /// Returns the writes of the global `name` if `is_write` is set, and otherwise its reads. No reads
    /// are returned if a script declares `name` and gives it a value.
    pub fn find_global_references(&mut self, name: &str, is_write: bool) -> Vec<NodeId> {
        let tree = self.tree;
        let Some(variable) = tree.find_symbol(name).map(Variable::Global) else {
            return Vec::new();
        };
        let writes = self.evaluator.bindings.get_writes(variable);
        // `var name;` leaves an existing global unchanged.
        let is_bare_declaration = |&write: &NodeId| {
            let declaration = tree.parent(write);
            tree.has_flags(write, Flags::HOISTED)
                && tree.kind(declaration) == Kind::Declare
                && tree.kind(tree.child(declaration, 1)) == Kind::Empty
                && tree.kind(tree.parent(declaration)) != Kind::ForEach
        };
        let is_shadowed = writes.iter().any(|&write| tree.kind(write) == Kind::Bind)
            && !writes.iter().all(is_bare_declaration);
        match (is_write, is_shadowed) {
            (true, _) => writes.to_vec(),
            (false, true) => Vec::new(),
            (false, false) => self.evaluator.bindings.get_reads(variable).to_vec(),
        }
    }

    /// Returns the unqualified calls of the global function `name`.
    pub fn find_unqualified_calls(&mut self, name: &str) -> Vec<CallSite> {
        self.find_global_references(name, false)
            .into_iter()
            .flat_map(|name| {
                self.find_call_sites(
                    Expr::without_context(name),
                    Expr::without_context(NodeId::NONE),
                )
            })
            .collect()
    }

    /// Returns the calls of the global function `name`, unqualified or on the window.
    pub fn find_global_calls(&mut self, name: &str) -> Vec<CallSite> {
        let mut calls = self.find_unqualified_calls(name);
        for access in self.find_member_accesses(name) {
            let object = access.with_node(self.tree.first_child(access.node));
            if self.tree.kind(object.node) != Kind::This
                && !self.tree.is_written(access.node)
                && self.is_own_window(object, step_budget::SHALLOW)
            {
                calls.extend(self.find_call_sites(access, object));
            }
        }
        calls
    }

    fn find_call_sites(&mut self, function: Expr, object: Expr) -> Vec<CallSite> {
        if let Some(call) = self.tree.find_call_by_callee(function.node) {
            return vec![CallSite {
                object,
                invocation: Invocation::new(function.with_node(call), CallKind::Direct),
            }];
        }
        let invocations = self
            .evaluator
            .run_with_budget(step_budget::SHALLOW * 4, |evaluator| {
                evaluator.find_calls_of_expr(function)
            })
            .0;
        let calls = invocations.into_iter().filter(|invocation| {
            matches!(
                invocation.call_kind,
                CallKind::Direct | CallKind::Call | CallKind::Apply
            )
        });
        let get_receiver =
            |invocation: Invocation| match (invocation.bind_call, invocation.call_kind) {
                (Some(bind), _) => bind.with_node(self.tree.child(bind.node, 1)),
                (None, CallKind::Direct) => object,
                _ => invocation
                    .site
                    .with_node(self.tree.child(invocation.site.node, 1)),
            };
        calls
            .map(|invocation| CallSite {
                object: get_receiver(invocation),
                invocation,
            })
            .collect()
    }

    /// Returns every `import()` whose specifier is not a literal.
    pub fn find_computed_imports(&self) -> impl Iterator<Item = NodeId> + use<'a> {
        let tree = self.tree;
        let imports = tree.modules().iter().copied();
        imports.filter(|&import| tree.kind(tree.first_child(import)) != Kind::Text)
    }

    /// Returns the possible values of `expr`, evaluated within `step_budget`.
    pub fn evaluate_values(&mut self, expr: Expr, step_budget: u32) -> Values {
        self.evaluator
            .run_with_budget(step_budget, |evaluator| evaluator.eval(expr))
            .0
    }

    /// Returns the node of the argument at `index`, or of the call if that argument is not explicit.
    pub fn get_argument_node(&self, call: CallSite, index: usize) -> NodeId {
        self.evaluator
            .collect_arguments(call.invocation)
            .get(index)
            .map_or(call.site().node, |argument| argument.node)
    }

    /// Returns one copy of `call` per calling context that determines its receiver or the arguments
    /// at `argument_indices`.
    pub fn expand_call_contexts(
        &mut self,
        call: CallSite,
        argument_indices: &[usize],
        step_budget: u32,
    ) -> Vec<CallSite> {
        let site = call.site();
        let nodes = argument_indices
            .iter()
            .map(|&index| self.get_argument_node(call, index))
            .chain([call.object.node]);
        let nodes: Vec<_> = nodes
            .filter(|&node| self.tree.contains(site.node, node))
            .collect();
        if nodes.is_empty() {
            return vec![call];
        }
        let envs = self
            .evaluator
            .run_with_budget(step_budget, |evaluator| {
                evaluator.enumerate_contexts(&nodes, site.env)
            })
            .0;
        let bind_context = |env| CallSite {
            object: if self.tree.contains(site.node, call.object.node) {
                Expr {
                    node: call.object.node,
                    env,
                }
            } else {
                call.object
            },
            invocation: Invocation {
                site: Expr {
                    node: site.node,
                    env,
                },
                ..call.invocation
            },
        };
        envs.into_iter().map(bind_context).collect()
    }
}

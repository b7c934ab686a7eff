//! Evaluates calls and return values.

use super::{
    CallKind, Env, Evaluator, Expr, Invocation, Key, Term, TermId, Value, Values, collections,
};
use crate::syntax::{Flags, Kind, NodeId, Tree};

/// Maximum depth of the calls that are searched for `throw` statements.
pub const MAX_THROW_DEPTH: usize = 3;

impl<'t> Evaluator<'t> {
    pub(super) fn eval_call(&mut self, site: Expr) -> Values {
        if let Some(values) = self
            .platform
            .eval_call(self, site)
            .or_else(|| self.eval_framework_hook(site))
            .or_else(|| self.eval_promise_call(site))
        {
            return values;
        }
        let tree = self.tree;
        let callee = site.with_node(tree.first_child(site.node));
        if tree.kind(callee.node) == Kind::Member
            && tree.kind(site.node) == Kind::Call
            && self.resolve_library_value(callee.node).is_none()
        {
            let receivers = self.eval_child(callee, 0);
            return self.flat_map_values(&receivers, |evaluator, receiver| {
                evaluator.eval_method_call(receiver, tree.name(callee.node), site)
            });
        }
        if self.get_object_function_name(site) == "assign" {
            return self.eval_child(site, 1);
        }
        let callees = self.eval(callee);
        self.invoke_callees(&callees, Invocation::new(site, CallKind::Direct))
    }

    fn eval_method_call(&mut self, receiver: Value, name: &'t str, site: Expr) -> Values {
        let callee = site.with_node(self.tree.first_child(site.node));
        match (receiver, name) {
            (Value::Unknown, _) => {
                let is_taint_mode = self.is_taint_mode();
                return (self.platform.eval_method_call(self, receiver, name, site))
                    .or_else(|| {
                        is_taint_mode.then(|| self.eval_builtin_method(receiver, name, site))?
                    })
                    .unwrap_or_else(|| self.eval_unresolved_call(site, None));
            }
            (Value::Undefined | Value::Null, _) => return Values::default(),
            (Value::External(id), _) if let Some(contents) = self.unwrap_receiver(id, name) => {
                return self.flat_map_values(&contents, |evaluator, content| {
                    evaluator.eval_method_call(content, name, site)
                });
            }
            (Value::Function(_) | Value::BoundFunction(_), "bind") => {
                return Value::BoundFunction(site).into();
            }
            (Value::External(_), "bind") => return receiver.into(),
            (Value::Function(_) | Value::BoundFunction(_) | Value::External(_), "call") => {
                return self.invoke_callee(receiver, Invocation::new(site, CallKind::Call));
            }
            (Value::Function(_) | Value::BoundFunction(_) | Value::External(_), "apply") => {
                return self.invoke_callee(receiver, Invocation::new(site, CallKind::Apply));
            }
            (
                Value::Object(_)
                | Value::Instance(_)
                | Value::Class(_)
                | Value::Function(_)
                | Value::Namespace(_),
                _,
            ) => {
                let methods = self
                    .read_property(&[receiver], Key::Named(name), callee)
                    .without(Value::is_nullish);
                if methods.iter().any(|&method| method != Value::Unknown) {
                    return self.invoke_callees(&methods, Invocation::new(site, CallKind::Direct));
                }
            }
            _ => {}
        }
        self.platform
            .eval_method_call(self, receiver, name, site)
            .or_else(|| self.eval_builtin_method(receiver, name, site))
            .unwrap_or_else(|| {
                let methods = self
                    .read_property(&[receiver], Key::Named(name), callee)
                    .without(Value::is_nullish);
                if methods.iter().all(|&method| method == Value::Unknown) {
                    self.eval_unresolved_call(site, Some(receiver))
                } else {
                    self.invoke_callees(&methods, Invocation::new(site, CallKind::Direct))
                }
            })
    }

    pub fn invoke_callees(&mut self, callees: &[Value], invocation: Invocation) -> Values {
        self.flat_map_values(callees, |evaluator, callee| {
            evaluator.invoke_callee(callee, invocation)
        })
    }

    fn invoke_callee(&mut self, callee: Value, invocation: Invocation) -> Values {
        let site = invocation.site;
        let is_construction =
            self.tree.kind(site.node) == Kind::New && invocation.call_kind == CallKind::Direct;
        match callee {
            Value::Class(class) => Value::Instance(self.push_frame(class, invocation)).into(),
            Value::Function(function) if is_construction => {
                Value::Instance(self.push_frame(function, invocation)).into()
            }
            Value::Function(function)
                if let Some(values) = self.eval_escaper_call(function, invocation) =>
            {
                values
            }
            Value::Function(_) | Value::BoundFunction(_) => {
                let callee_envs = self.enter_callee(callee, invocation);
                let mut values = match callee {
                    _ if !callee_envs.is_empty() => callee_envs
                        .into_iter()
                        .flat_map(|env| self.eval_return_value(env))
                        .collect(),
                    // A recursive call returns what the function returns to any caller.
                    Value::Function(function) if self.is_taint_mode() => {
                        let env = self.push_frame(function, Invocation::ANY);
                        self.eval_return_value(env)
                    }
                    _ => Values::unknown(),
                };
                if invocation.call_kind == CallKind::Direct && values.contains(&Value::Unknown) {
                    values.extend(self.eval_unresolved_call(site, None));
                }
                values
            }
            Value::External(id) => self.eval_external_call(id, invocation),
            Value::Undefined | Value::Null => Values::default(),
            Value::Unknown => self.eval_unresolved_call(site, None),
            _ if callee.is_unresolved() => self.eval_unresolved_call(site, Some(callee)),
            // Calling a signal without arguments reads its value.
            _ if self.tree.arguments(site.node).next().is_none() => callee.into(),
            // Calling any other value throws.
            _ if self.is_taint_mode() => Values::default(),
            _ => Values::unknown(),
        }
    }

    /// The contexts inside the functions that run when `callee` is invoked.
    pub fn enter_callee(&mut self, callee: Value, invocation: Invocation) -> Vec<Env> {
        match callee {
            Value::Function(function) => Vec::from_iter(self.enter_function(function, invocation)),
            Value::BoundFunction(bind) if invocation.bind_call.is_none() => {
                let targets = self.eval_child(bind.with_node(self.tree.first_child(bind.node)), 0);
                targets
                    .into_iter()
                    .flat_map(|target| {
                        self.enter_callee(
                            target,
                            Invocation {
                                bind_call: Some(bind),
                                ..invocation
                            },
                        )
                    })
                    .collect()
            }
            Value::Class(class) => {
                let instance = self.push_frame(class, invocation);
                Vec::from_iter(self.enter_constructor(instance))
            }
            _ => Vec::new(),
        }
    }

    /// The contexts inside the user-defined functions that the call at `site` invokes.
    pub fn enter_call_targets(&mut self, site: Expr) -> Vec<Env> {
        let tree = self.tree;
        let mut callee = tree.first_child(site.node);
        let call_kind = match (tree.kind(callee), tree.name(callee)) {
            (Kind::Member, "call") => CallKind::Call,
            (Kind::Member, "apply") => CallKind::Apply,
            _ => CallKind::Direct,
        };
        if call_kind != CallKind::Direct {
            callee = tree.first_child(callee);
        }
        if tree.kind(callee) == Kind::Member && !self.get_key_usage(callee).is_defined {
            return Vec::new();
        }
        let callees = self.eval(site.with_node(callee));
        if tree.kind(callee) == Kind::Super {
            return callees
                .into_iter()
                .filter_map(|instance_part| {
                    if let Value::Instance(instance_part) = instance_part {
                        self.enter_constructor(instance_part)
                    } else {
                        None
                    }
                })
                .collect();
        }
        callees
            .into_iter()
            .flat_map(|callee| self.enter_callee(callee, Invocation::new(site, call_kind)))
            .collect()
    }

    /// The innermost scope of `env`: a function, class or loop.
    pub fn get_scope_expr(&self, env: Env) -> Expr {
        Expr {
            node: self.get_frame(env).scope,
            env,
        }
    }

    pub fn eval_return_value(&mut self, env: Env) -> Values {
        let function = self.get_scope_expr(env);
        let compute = |evaluator: &mut Self| {
            if evaluator.is_generator_call(function) {
                return evaluator.eval_yielded_list(function).into();
            }
            let return_statements: Vec<_> = evaluator
                .tree
                .return_statements(function.node)
                .map(|return_statement| function.with_node(return_statement))
                .collect();
            let results = evaluator.eval_with_fair_shares(
                &return_statements,
                |evaluator, return_statement| {
                    if evaluator.is_feasible(return_statement) {
                        evaluator.eval_child(return_statement, 0)
                    } else {
                        Values::default()
                    }
                },
            );
            let values = results
                .into_iter()
                .flatten()
                .chain(return_statements.is_empty().then_some(Value::Undefined));
            evaluator.apply_loop_escaper(values.collect(), function)
        };
        self.memoize_query(
            |evaluator| &mut evaluator.caches.return_values,
            env,
            compute,
        )
        .unwrap_or_else(Values::unknown)
    }

    /// The values that a `catch` clause or rejection handler at `handler` receives from `code`.
    pub(super) fn eval_exception(&mut self, code: Expr, handler: NodeId) -> Values {
        let mut values = self.collect_thrown_values(code, MAX_THROW_DEPTH);
        if self.is_taint_mode() {
            values.insert(self.intern_external(Term::Event(handler, "exception")));
            values.extend(self.eval_indexed_exceptions(handler));
        } else {
            values.insert(Value::Unknown);
        }
        values
    }

    /// The values thrown by `code` and by its callees, up to `depth` calls deep.
    fn collect_thrown_values(&mut self, code: Expr, depth: usize) -> Values {
        let tree = self.tree;
        let mut values = Values::default();
        for node in [code.node]
            .into_iter()
            .chain(tree.local_descendants(code.node))
        {
            match tree.kind(node) {
                Kind::Throw => values.extend(self.eval_child(code.with_node(node), 0)),
                Kind::Call if tree.name(tree.first_child(node)) == "reject" => {
                    values.extend(self.eval_child(code.with_node(node), 1))
                }
                // The message of a syntax error quotes the text.
                Kind::Call if self.is_taint_mode() && self.is_uncaught_parse(node, code.node) => {
                    let texts = self.eval_child(code.with_node(node), 1);
                    values.extend(self.propagate_possible_taint(&texts, node));
                }
                Kind::Call if depth > 0 && tree.name(tree.first_child(node)) == "then" => {
                    let site = code.with_node(node);
                    for callback in self.eval_child(site, 1) {
                        for env in
                            self.enter_callee(callback, Invocation::new(site, CallKind::Callback))
                        {
                            values.extend(
                                self.collect_thrown_values(self.get_scope_expr(env), depth - 1),
                            );
                        }
                    }
                }
                Kind::Call if depth > 0 && tree.kind(tree.first_child(node)) != Kind::Member => {
                    for env in self.enter_call_targets(code.with_node(node)) {
                        values.extend(
                            self.collect_thrown_values(self.get_scope_expr(env), depth - 1),
                        );
                    }
                }
                _ => {}
            }
        }
        values
    }

    /// Whether `call` is `JSON.parse`, and no `catch` clause within `code` receives its exception.
    fn is_uncaught_parse(&self, call: NodeId, code: NodeId) -> bool {
        let tree = self.tree;
        let has_handler = |block| {
            tree.is_first_child(block)
                && tree.kind(tree.child(tree.parent(block), 1)) == Kind::Catch
        };
        tree.name(tree.first_child(call)) == "parse"
            && tree.name(tree.receiver(call)) == "JSON"
            && !(tree.ancestors(call))
                .take_while(|&ancestor| ancestor > code)
                .any(has_handler)
    }

    pub(super) fn resolve_library_value(&mut self, node: NodeId) -> Option<TermId> {
        self.is_taint_mode()
            .then(|| self.platform.resolve_library_value(self, node))?
    }

    /// The name of the callee at `site`: its property key, its imported name, or its identifier.
    pub fn get_callee_name(&mut self, site: NodeId) -> &'t str {
        let tree = self.tree;
        let callee = tree.first_child(site);
        match tree.kind(callee) {
            Kind::Member => tree.name(callee),
            _ if let Some(export) = self.resolve_library_value(callee) => {
                self.get_qualified_name(export).1
            }
            Kind::Name => {
                let binding_parent = self
                    .find_single_write(Expr::without_context(callee))
                    .map(|write| tree.parent(write.node));
                tree.name(
                    binding_parent
                        .filter(|&property| {
                            tree.kind(property) == Kind::Property
                                && tree.name(property) != "default"
                        })
                        .unwrap_or(callee),
                )
            }
            _ => "",
        }
    }
}

impl Tree {
    pub fn arguments(&self, call: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        self.children(call).skip(1)
    }

    /// A call's keyword arguments.
    pub fn keyword_arguments(&self, call: NodeId) -> Option<NodeId> {
        Some(self.last_child(call)).filter(|&last| self.has_flags(last, Flags::KEYWORDS))
    }

    pub fn return_statements(&self, function: NodeId) -> impl Iterator<Item = NodeId> {
        self.local_descendants(function)
            .filter(|&node| self.kind(node) == Kind::Return)
    }

    /// The call or `new` expression whose callee is `callee`.
    pub fn find_call_by_callee(&self, callee: NodeId) -> Option<NodeId> {
        Some(self.parent(callee)).filter(|&call| {
            matches!(self.kind(call), Kind::Call | Kind::New) && self.is_first_child(callee)
        })
    }

    /// The name of the method that is called on `receiver`, and the call node.
    pub fn find_method_call(&self, receiver: NodeId) -> Option<(&str, NodeId)> {
        let member = self.parent(receiver);
        self.find_call_by_callee(member)
            .filter(|_| self.kind(member) == Kind::Member)
            .map(|call| (self.name(member), call))
    }

    /// The argument that an array method passes to its callback as `this`.
    pub fn find_this_argument(&self, call: NodeId) -> Option<NodeId> {
        Some(self.child(call, 2)).filter(|argument| {
            argument.exists() && collections::is_iteration_method(self.name(self.first_child(call)))
        })
    }

    /// The object of a call's callee, or `NodeId::NONE`.
    pub fn receiver(&self, call: NodeId) -> NodeId {
        let callee = self.first_child(call);
        if matches!(self.kind(callee), Kind::Member | Kind::Index) {
            self.first_child(callee)
        } else {
            NodeId::NONE
        }
    }
}

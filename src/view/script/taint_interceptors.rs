//! Functions that an assignment calls although no class or literal declares them as setters: the
//! `set` of a property descriptor, and the `set` trap of a proxy.

use std::rc::Rc;

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{CallKind, Expr, Invocation, Value};
use crate::syntax::{Kind, NodeId, Symbol};

pub struct Interceptor {
    /// The node that allocates the object whose assignments are intercepted.
    target: NodeId,
    /// `Symbol::NONE` for any key.
    key: Symbol,
    function: NodeId,
    call_kind: CallKind,
}

impl ScriptAnalyzer<'_> {
    /// Records the calls that the assignment to `member` of `object` makes.
    pub(super) fn record_intercepted_store(&mut self, object: Value, member: Expr) {
        let Some(allocation) = self.evaluator.get_allocation(object) else {
            return;
        };
        let interceptors = self
            .transfers
            .interceptors
            .take()
            .unwrap_or_else(|| self.find_interceptors());
        self.transfers.interceptors = Some(interceptors.clone());
        let key = self.tree.symbol(member.node);
        for interceptor in interceptors
            .iter()
            .filter(|it| it.target == allocation.node)
        {
            if interceptor.key == key || [interceptor.key, key].contains(&Symbol::NONE) {
                self.record_invocation(
                    interceptor.function,
                    Invocation::new(member, interceptor.call_kind),
                );
            }
        }
    }

    fn find_interceptors(&mut self) -> Rc<[Interceptor]> {
        let tree = self.tree;
        // The call that installs each handler or descriptor, that object, and the intercepted key.
        let mut installations = Vec::new();
        for call in self
            .find_global_references("Proxy", false)
            .into_iter()
            .filter_map(|name| tree.find_call_by_callee(name))
        {
            installations.push((call, tree.child(call, 2), Symbol::NONE, CallKind::SetTrap));
        }
        for descriptor in self
            .find_properties("set")
            .into_iter()
            .map(|setter| tree.parent(setter))
        {
            let parent = tree.parent(descriptor);
            let (call, key) = match tree.kind(parent) {
                Kind::Property => (tree.parent(tree.parent(parent)), parent),
                _ => (parent, tree.child(parent, 2)),
            };
            if tree.name(tree.first_child(call)).starts_with("defineProp") {
                let key = if tree.kind(key) == Kind::Name {
                    Symbol::NONE
                } else {
                    tree.symbol(key)
                };
                installations.push((call, descriptor, key, CallKind::Setter));
            }
        }
        installations.retain(|&(call, ..)| self.browser.libraries.find_model_at(call).is_none());
        let mut interceptors = Vec::new();
        for (call, handler, key, call_kind) in installations {
            let ((targets, setters), _) =
                self.evaluator
                    .run_with_budget(step_budget::SHALLOW * 4, |evaluator| {
                        let handlers = evaluator.eval(Expr::without_context(handler));
                        (
                            evaluator.eval_child(Expr::without_context(call), 1),
                            evaluator.read_named_property(&handlers, "set"),
                        )
                    });
            for target in targets
                .iter()
                .filter_map(|&target| self.evaluator.get_allocation(target))
            {
                for &setter in setters.iter() {
                    if let Value::Function(function) = setter {
                        interceptors.push(Interceptor {
                            target: target.node,
                            key,
                            function: function.node,
                            call_kind,
                        });
                    }
                }
            }
        }
        interceptors.into()
    }
}

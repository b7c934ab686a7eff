//! Drops the facts about the SDK's bundled transport if no `connect` call can use it.

use super::call_sites::CallSite;
use super::{ScriptAnalyzer, sdk, step_budget};
use crate::dataflow::Value;
use crate::source::Location;
use crate::syntax::{Flags, Kind, NodeId, Tree};

const CONNECT: &str = "connect";

impl ScriptAnalyzer<'_> {
    pub fn remove_unused_default_transports(&mut self) {
        let tree = self.tree;
        // A transport that replaces the default has a listener or a `postMessage` call of its own.
        if self.facts.post_message_calls.len() + self.facts.listeners.len() <= 2 {
            return;
        }
        let posts = tree.key_nodes_named("postMessage");
        let classes: Vec<_> = (posts.filter_map(|member| tree.find_call_by_callee(member)))
            .filter(|&call| sdk::is_transport_post(tree, call))
            .map(|call| tree.parent(tree.parent(tree.this_scope(call))))
            .collect();
        let unused_classes: Vec<_> = (classes.into_iter())
            .filter(|&class| self.is_only_default_argument(class))
            .collect();
        if unused_classes.is_empty() || !self.is_transport_always_supplied() {
            return;
        }
        for class in unused_classes.into_iter().map(|class| tree.locate(class)) {
            let contains = |inner: &Location| {
                inner.path == class.path && class.bytes.contains(&inner.bytes.start)
            };
            (self.facts.post_message_calls).retain(|it| !(it.is_sdk && contains(&it.location)));
            (self.facts.listeners).retain(|it| !(it.is_sdk && contains(&it.location)));
        }
    }

    /// Whether the only use of `class` is as the default argument of a `connect` method.
    fn is_only_default_argument(&mut self, class: NodeId) -> bool {
        let tree = self.tree;
        let Some(references) = self.find_declaration_references(class) else {
            return false;
        };
        let (defaults, others): (Vec<_>, Vec<_>) =
            (references.into_iter()).partition(|&it| is_default_transport(tree, it));
        // `useApp` constructs the transport, and a bundler may keep that function although it is unused.
        let mut is_unused = |reference: NodeId| {
            let mut ancestors = tree.ancestors(reference);
            ancestors.any(|it| {
                tree.kind(it) == Kind::Function
                    && (self.find_declaration_references(it)).is_some_and(|it| it.is_empty())
                    && !tree.has_flags(tree.script(it).root, Flags::GLOBAL)
            })
        };
        !defaults.is_empty() && others.into_iter().all(&mut is_unused)
    }

    /// Returns the reads of the variable that `value` initializes, without the exports that no
    /// module imports. Returns `None` if `value` is not the initializer of a variable.
    fn find_declaration_references(&mut self, value: NodeId) -> Option<Vec<NodeId>> {
        let tree = self.tree;
        let declaration = tree.parent(value);
        let name = tree.first_child(declaration);
        let is_statement = matches!(
            tree.kind(tree.parent(declaration)),
            Kind::Script | Kind::Block | Kind::Sequence
        );
        if !matches!(tree.kind(declaration), Kind::Declare | Kind::Assign)
            || !matches!(tree.kind(name), Kind::Bind | Kind::Name)
            || !is_statement
        {
            return None;
        }
        let is_unused_export = |reference: NodeId| {
            let export = tree.parent(reference);
            let mut keys = tree.key_nodes(tree.symbol(export));
            tree.kind(export) == Kind::Export && keys.all(|key| tree.kind(key) == Kind::Export)
        };
        let variable = self.evaluator.bindings.resolve_variable(name);
        let reads = self.evaluator.bindings.get_reads(variable);
        Some(Vec::from_iter(
            reads.iter().copied().filter(|&it| !is_unused_export(it)),
        ))
    }

    fn is_transport_always_supplied(&mut self) -> bool {
        let tree = self.tree;
        let mut is_supplied = false;
        for call in self.find_method_calls(CONNECT) {
            // The SDK's `connect` forwards its argument to its base class.
            if sdk::is_in_app_method(tree, call.site().node, CONNECT) {
                continue;
            }
            let (arguments, _) = (self.evaluator).run_with_budget(step_budget::MEDIUM, |it| {
                it.eval_argument(call.invocation, 0)
            });
            let is_object = |value: &Value| matches!(value, Value::Instance(_) | Value::Object(_));
            if !arguments.is_empty() && arguments.iter().all(is_object) {
                is_supplied = true;
                continue;
            }
            match self.is_app_connect_call(call) {
                Some(true) => return false,
                // An unresolved call with an argument is typically that of an audio node.
                None if arguments.iter().any(|value| value.is_nullish()) => return false,
                _ => {}
            }
        }
        is_supplied
    }

    /// Whether `call` may invoke the SDK's `connect`. Returns `None` if its callee is unresolved.
    fn is_app_connect_call(&mut self, call: CallSite) -> Option<bool> {
        let (callees, _) = self.evaluator.run_with_budget(step_budget::MEDIUM, |it| {
            let receivers = it.eval(call.object);
            it.read_named_property(&receivers, CONNECT)
        });
        let mut is_resolved = !callees.is_empty();
        for callee in callees {
            let is_sdk = match callee {
                Value::Function(function) => {
                    sdk::is_in_app_method(self.tree, function.node, CONNECT)
                }
                Value::External(term) => (self.browser.libraries.find_model(&self.evaluator, term))
                    .is_some_and(|model| sdk::is_package(&model.package)),
                _ => {
                    is_resolved &= callee.is_nullish();
                    false
                }
            };
            if is_sdk {
                return Some(true);
            }
        }
        is_resolved.then_some(false)
    }
}

/// Whether `reference` is `T` in `connect(transport = new T(…))`.
fn is_default_transport(tree: &Tree, reference: NodeId) -> bool {
    let construction = tree.parent(reference);
    tree.kind(construction) == Kind::New
        && tree.is_first_child(reference)
        && tree.kind(tree.parent(construction)) == Kind::Default
        && sdk::is_in_app_method(tree, construction, CONNECT)
}

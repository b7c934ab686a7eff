//! Detects that a library's escaping is not the one that its model describes.

use super::LibraryResolver;
use super::model::Model;
use crate::dataflow::{
    CallKind, Evaluator, Expr, Invocation, SanitizationFlags, Term, TermId, Value,
};
use crate::model::facts::TaintSource;
use crate::syntax::{Kind, NodeId};

impl LibraryResolver<'_> {
    /// Whether a bundled copy of the library of `id` has had its escaping changed, or the app
    /// replaces a member that `id` depends on.
    pub(super) fn is_escaping_modified(&self, evaluator: &mut Evaluator, id: TermId) -> bool {
        if let Term::Package(package) = evaluator.get_root_term(id)
            && self.bundle.may_contain(package)
            && !self.bundle.has_intact_escaping(package)
        {
            return true;
        }
        let get_member_name = |id| match evaluator.get_term(id) {
            Term::Member(_, name) => Some(name),
            _ => None,
        };
        let names: Vec<_> = (evaluator.iter_term_chain(id).filter_map(get_member_name)).collect();
        self.find_model(evaluator, id)
            .is_some_and(|model| self.is_member_assigned(evaluator, model, names))
    }

    /// Whether the app defines a member with one of `names` on a value of the library of `model`,
    /// other than as a function that escapes HTML.
    pub(super) fn is_member_assigned<'n>(
        &self,
        evaluator: &mut Evaluator,
        model: &Model,
        names: impl IntoIterator<Item = &'n str>,
    ) -> bool {
        let tree = evaluator.tree;
        let mut keys = (names.into_iter())
            .flat_map(|name| tree.key_nodes_named(name))
            .filter(|&key| self.find_model_at(key).is_none());
        keys.any(|key| {
            let objects = find_modified_object(evaluator, key)
                .map(|node| evaluator.eval(Expr::without_context(node)));
            (objects.iter().flat_map(|values| values.iter()))
                .filter_map(|object| self.find_model(evaluator, object.as_external()?))
                .any(|other| std::ptr::eq(other, model))
                && !assigns_escaper(evaluator, key)
        })
    }
}

/// The object on which `key` is defined, by an assignment, `Object.assign` or `defineProperty`.
fn find_modified_object(evaluator: &mut Evaluator, key: NodeId) -> Option<NodeId> {
    let tree = evaluator.tree;
    let call = match tree.kind(key) {
        Kind::Member => return tree.is_written(key).then(|| tree.first_child(key)),
        Kind::Property => tree.parent(tree.parent(key)),
        _ => tree.parent(key),
    };
    (tree.kind(call) == Kind::Call && evaluator.is_property_definition(Expr::without_context(call)))
        .then(|| tree.child(call, 1))
}

/// Whether `key` is assigned a function that escapes `<`, as a library does when it exports one.
fn assigns_escaper(evaluator: &mut Evaluator, key: NodeId) -> bool {
    if evaluator.tree.kind(key) != Kind::Member {
        return false;
    }
    let site = Expr::without_context(key);
    let functions = evaluator.eval_binding(site);
    let input = evaluator.create_tainted_value(TaintSource::ToolResult, key);
    let results = evaluator.invoke_callees(
        &functions,
        Invocation::new(site, CallKind::WithValue(input)),
    );
    let is_escaped = |value: &Value| matches!(value, Value::Tainted(taint) if taint.sanitization.contains(SanitizationFlags::ANGLE_BRACKET));
    let taints = evaluator.collect_taints(&results);
    !taints.is_empty() && taints.iter().all(is_escaped)
}

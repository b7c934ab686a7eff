//! Infers which resource a generic `resources/read` handler returns on a given path.

use super::extractor;
use crate::dataflow::{AtomicCondition, ConditionDomain, Env, Evaluator, Expr, Value, Values};
use crate::discovery::runtime::LookupCase;
use crate::syntax::{Kind, NodeId};

/// Infers the URI of an `item` that echoes the request's URI, from the table entry that was looked
/// up or from the string that the request was compared with.
pub fn infer_requested_uri(
    evaluator: &mut Evaluator,
    item: Expr,
    choice: LookupCase,
) -> Option<String> {
    let values = match choice.entry {
        Some(entry) => (evaluator
            .find_entry_keys(item.with_node(choice.lookup), entry)
            .into_iter())
        .chain([entry])
        .collect(),
        None => evaluator
            .compute_path_condition(&mut RequestedUriDomain, item)
            .map_or_else(Values::default, |uri| evaluator.eval(uri)),
    };
    extractor::take_single_uri(extractor::collect_app_uris(evaluator, &values))
}

/// Finds the objects that have a `ui://` URI and all of `keys`.
pub fn find_objects_with_keys<'t>(evaluator: &mut Evaluator<'t>, keys: &[&'t str]) -> Values {
    let tree = evaluator.tree;
    let is_in_object = |&node: &NodeId| {
        tree.kind(node) == Kind::Property && tree.kind(tree.parent(node)) == Kind::Object
    };
    let find_owners = |key: &&str| {
        tree.key_nodes_named(key)
            .filter(is_in_object)
            .map(|it| tree.parent(it))
            .collect::<Vec<_>>()
    };
    let rarest_key_owners = keys
        .iter()
        .map(find_owners)
        .min_by_key(Vec::len)
        .filter(|_| keys.len() > 1);
    let mut objects = Values::default();
    for node in rarest_key_owners.into_iter().flatten().take(8) {
        for env in evaluator.enumerate_contexts(&[node], Env::EMPTY) {
            let object = [Value::Object(Expr { node, env })];
            let has_keys = keys.iter().all(|key| {
                evaluator.read_named_property(&object, key).as_single() != Some(Value::Undefined)
            });
            if has_keys && extractor::collect_app_uris(evaluator, &object).len() == 1 {
                objects.extend(object);
            }
        }
    }
    objects
}

/// A condition domain that tracks the `ui://` URI that a value must be equal to.
struct RequestedUriDomain;

impl ConditionDomain for RequestedUriDomain {
    type Fact = Option<Expr>;
    const UNCONSTRAINED: Self::Fact = None;
    const UNREACHABLE: Self::Fact = Some(Expr {
        node: NodeId::NONE,
        env: Env::EMPTY,
    });

    fn conjoin(a: Self::Fact, b: Self::Fact) -> Self::Fact {
        if b == Self::UNREACHABLE { b } else { a.or(b) }
    }

    fn disjoin(a: Self::Fact, b: Self::Fact) -> Self::Fact {
        match (a, b) {
            (Self::UNREACHABLE, other) | (other, Self::UNREACHABLE) => other,
            _ => a.filter(|_| a == b),
        }
    }

    fn interpret_condition(
        &mut self,
        evaluator: &mut Evaluator,
        test: AtomicCondition,
    ) -> Option<Self::Fact> {
        let AtomicCondition::Equal(left, right, true) = test else {
            return None;
        };
        let is_uri = |side: &Expr| {
            let values = evaluator.eval(*side);
            extractor::collect_app_uris(evaluator, &values).len() == 1
        };
        [right, left].into_iter().find(is_uri).map(Some)
    }

    fn should_enter_call(&mut self, _: &mut Evaluator, _: Expr) -> bool {
        false
    }
}

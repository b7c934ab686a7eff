//! Checks that a package's escaping and sanitizing code is as published.

use rustc_hash::{FxHashMap, FxHashSet};

use super::behavior::compute_behavior;
use super::database::{Behavior, EscapeCounts, GuardCheck, GuardRecord, Trace};
use super::features::{
    collect_local_features, get_feature, hash_bytes, mix_bits, sort_and_deduplicate,
};
use super::sketch::SketchLevels;
use super::units::get_wrapped_function;
use crate::syntax::bindings::Bindings;
use crate::syntax::{Kind, NodeId, Tree};

/// The entities for each character of `ESCAPED_CHARACTERS`.
const ENTITIES: [&[&str]; 2] = [&["&lt;", "&#60;", "&#x3C;"], &["&quot;", "&#34;", "&#x22;"]];
const ESCAPED_CHARACTERS: [&str; 2] = ["<", "\""];
const REPLACING_METHODS: &[&str] = &["replace", "replaceAll", "charCodeAt", "exec"];
const MIN_CALLER_FEATURES: usize = 4;
const MAX_ESCAPER_FEATURES: usize = 8;
const MIN_SANITIZER_SIMILARITY: f32 = 0.6;

/// How far references are followed: a number of steps, and the size of a declaration.
#[derive(Clone, Copy)]
struct Reach {
    depth: usize,
    max_nodes: usize,
}

const RECORDED_REACH: Reach = Reach {
    depth: 3,
    max_nodes: 250,
};
/// Larger, because minifiers inline functions into each other.
const VERIFIED_REACH: Reach = Reach {
    depth: 5,
    max_nodes: 4000,
};

struct EscapeFinder<'t> {
    tree: &'t Tree,
    bindings: Bindings<'t>,
    reach: Reach,
    /// The literals in a declaration, and the values that it refers to.
    contents: FxHashMap<NodeId, Vec<NodeId>>,
}

fn is_entity(text: &str) -> bool {
    text.len() <= 8 && text.starts_with('&') && text.ends_with(';')
}

impl<'t> EscapeFinder<'t> {
    fn new(tree: &'t Tree, reach: Reach) -> Self {
        Self {
            tree,
            bindings: Bindings::new(tree),
            reach,
            contents: FxHashMap::default(),
        }
    }

    /// The initializer of the variable `name`, or of the property that is read from it.
    fn find_value(&mut self, name: NodeId) -> Option<NodeId> {
        let tree = self.tree;
        let variable = self.bindings.resolve_variable(name);
        let writes = self.bindings.get_writes(variable);
        let write = writes
            .iter()
            .find(|&&write| tree.is_first_child(write) && !tree.is_last_child(write))?;
        let (value, parent) = (tree.child(tree.parent(*write), 1), tree.parent(name));
        // What a CommonJS module reaches depends on how the bundler wraps it.
        if tree.kind(value) == Kind::Call && get_wrapped_function(tree, value).is_some() {
            return None;
        }
        if tree.kind(value) == Kind::Object && tree.kind(parent) == Kind::Member {
            let property = tree
                .children(value)
                .find(|&property| tree.symbol(property) == tree.symbol(parent))?;
            return Some(tree.first_child(property));
        }
        matches!(tree.kind(tree.parent(*write)), Kind::Declare | Kind::Assign).then_some(value)
    }

    fn get_contents(&mut self, root: NodeId) -> &[NodeId] {
        let tree = self.tree;
        if !self.contents.contains_key(&root) {
            let contents = tree
                .subtree(root)
                .take(self.reach.max_nodes)
                .filter_map(|node| match tree.kind(node) {
                    Kind::Regex => Some(node),
                    Kind::Text => is_entity(tree.name(node)).then_some(node),
                    Kind::Name => self.find_value(node).filter(|&value| {
                        !tree.contains(root, value) && !tree.contains(value, root)
                    }),
                    _ => None,
                });
            let contents = sort_and_deduplicate(contents.collect());
            self.contents.insert(root, contents);
        }
        &self.contents[&root]
    }

    /// Returns `None` if `function` reaches no entity.
    fn count_escapes(&mut self, function: NodeId) -> Option<EscapeCounts> {
        let tree = self.tree;
        let (mut reached, mut frontier) = (FxHashSet::default(), vec![function]);
        for _ in 0..=self.reach.depth {
            for root in std::mem::take(&mut frontier) {
                frontier.extend(
                    self.get_contents(root)
                        .iter()
                        .filter(|&&node| reached.insert(node)),
                );
            }
        }
        let (mut counts, mut has_entity) = (EscapeCounts::default(), false);
        for node in reached {
            let (kind, text, parent) = (tree.kind(node), tree.name(node), tree.parent(node));
            has_entity |= kind == Kind::Text && is_entity(text);
            for (index, character) in ESCAPED_CHARACTERS.into_iter().enumerate() {
                let is_misplaced = tree.kind(parent) == Kind::Property
                    && tree.name(parent).len() == 1
                    && tree.name(parent) != character;
                if kind == Kind::Text && ENTITIES[index].contains(&text) && !is_misplaced {
                    counts[index] = 1;
                } else if kind == Kind::Regex && text.contains(character) {
                    counts[index + 2] = counts[index + 2].saturating_add(1);
                }
            }
        }
        has_entity.then_some(counts)
    }
}

/// The key and the feature count of `function`. Editing a regex or an entity changes neither.
fn compute_key(tree: &Tree, function: NodeId) -> (u32, usize) {
    let nodes = tree
        .local_descendants(function)
        .filter(|&node| tree.kind(node) != Kind::Regex && !is_entity(tree.name(node)));
    let features = sort_and_deduplicate(nodes.filter_map(|node| get_feature(tree, node)).collect());
    let hash = features
        .iter()
        .fold(0, |hash, &feature| mix_bits(hash ^ u64::from(feature)));
    (hash as u32, features.len())
}

/// The variable or property that `function` is assigned to.
fn find_target(tree: &Tree, function: NodeId) -> NodeId {
    let parent = tree.parent(function);
    if matches!(tree.kind(parent), Kind::Declare | Kind::Assign) {
        tree.first_child(parent)
    } else {
        NodeId::NONE
    }
}

fn compute_property_key(tree: &Tree, function: NodeId) -> Option<u32> {
    let target = find_target(tree, function);
    (tree.kind(target) == Kind::Member).then(|| hash_bytes(tree.name(target).as_bytes(), 0))
}

fn list_functions(tree: &Tree, roots: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
    roots
        .flat_map(|root| tree.subtree(root))
        .filter(|&node| tree.kind(node) == Kind::Function)
        .collect()
}

/// Records the escaping code below `roots`, and the functions named in `sanitizer_names`.
pub(super) fn collect_guards(
    tree: &Tree,
    roots: impl Iterator<Item = NodeId>,
    sanitizer_names: &[String],
) -> Vec<GuardRecord> {
    let has_entities = ENTITIES[0]
        .iter()
        .any(|entity| tree.find_symbol(entity).is_some());
    let mut finder = EscapeFinder::new(tree, RECORDED_REACH);
    let (mut records, mut functions) = (Vec::new(), Vec::new());
    let mut escaper_keys = FxHashSet::default();
    for function in list_functions(tree, roots) {
        let (key, feature_count) = compute_key(tree, function);
        let name = tree.name(find_target(tree, function));
        if sanitizer_names
            .iter()
            .any(|sanitizer_name| sanitizer_name == name)
        {
            let property_key = compute_property_key(tree, function);
            records.extend(property_key.map(|key| GuardRecord {
                key,
                check: GuardCheck::SanitizerProperty,
            }));
            if feature_count >= MIN_CALLER_FEATURES {
                let features = SketchLevels::from_hashes(collect_local_features(tree, function));
                let check =
                    GuardCheck::Sanitizer(compute_behavior(tree, function), features.to_sketch());
                records.push(GuardRecord { key, check });
            }
        }
        let counts = has_entities
            .then(|| finder.count_escapes(function))
            .flatten();
        let counts = counts.unwrap_or_default();
        if counts[0] > 0
            && feature_count <= MAX_ESCAPER_FEATURES
            && is_replacing_function(tree, function)
            && tree.subtree_size(function) <= RECORDED_REACH.max_nodes
        {
            escaper_keys.insert(key);
        }
        functions.push((key, function, counts));
        if feature_count >= MIN_CALLER_FEATURES {
            records.push(GuardRecord {
                key,
                check: GuardCheck::Caller(counts.map(|count| count.min(1))),
            });
        }
    }
    // Verification cannot tell an escaper from another function with its key that reaches an entity.
    let mut verifying_finder = EscapeFinder::new(tree, VERIFIED_REACH);
    for (key, function, counts) in functions {
        if escaper_keys.contains(&key) && verifying_finder.count_escapes(function).is_some() {
            records.push(GuardRecord {
                key,
                check: GuardCheck::Escaper(counts, compute_behavior(tree, function)),
            });
        }
    }
    records
}

/// Sorts the `records` of all releases. A key stays a caller only if every function with it is one.
pub(super) fn merge_guards(records: Vec<GuardRecord>) -> Vec<GuardRecord> {
    let is_other_function =
        |record: &&GuardRecord| matches!(record.check, GuardCheck::Caller([0, ..]));
    let ambiguous_keys: FxHashSet<_> = records
        .iter()
        .filter(is_other_function)
        .map(|record| record.key)
        .collect();
    let mut records = sort_and_deduplicate(records);
    records.retain(|record| {
        !matches!(record.check, GuardCheck::Caller(_)) || !ambiguous_keys.contains(&record.key)
    });
    records
}

fn is_replacing_function(tree: &Tree, function: NodeId) -> bool {
    tree.local_descendants(function)
        .any(|node| tree.kind(node) == Kind::Member && REPLACING_METHODS.contains(&tree.name(node)))
}

fn returns_input_at_once(trace: &Trace) -> bool {
    trace.returns_parameter && trace.property_count <= 2
}

/// Whether a run returns the input at once, or after less than half of the recorded work.
fn is_short_circuited(actual: Behavior, recorded: Behavior) -> bool {
    let mut traces = actual.iter().zip(recorded);
    traces.any(|(actual, recorded)| {
        returns_input_at_once(actual) && !recorded.returns_parameter
            || actual.returns_parameter && actual.property_count * 2 + 4 < recorded.property_count
    })
}

/// Whether each function below `roots` that has a record in `records` passes its check.
pub(super) fn verify_guards(
    tree: &Tree,
    roots: impl Iterator<Item = NodeId>,
    records: &[GuardRecord],
) -> bool {
    if records.is_empty() {
        return true;
    }
    let find_checks = |key: u32| {
        let first = records.partition_point(|record| record.key < key);
        records[first..]
            .iter()
            .take_while(move |record| record.key == key)
            .map(|record| &record.check)
    };
    let sanitizers = records.iter().filter_map(|record| match &record.check {
        GuardCheck::Sanitizer(behavior, features) => Some((*behavior, features)),
        _ => None,
    });
    let sanitizers: Vec<_> = sanitizers.collect();
    let mut finder = EscapeFinder::new(tree, VERIFIED_REACH);
    list_functions(tree, roots).into_iter().all(|function| {
        let get_behavior = || compute_behavior(tree, function);
        let is_sanitizer_property = compute_property_key(tree, function)
            .is_some_and(|key| find_checks(key).next().is_some());
        if is_sanitizer_property && get_behavior().iter().any(returns_input_at_once) {
            return false;
        }
        // Indexed by the kind of check: whether a record applies, and whether one is satisfied.
        let mut results = [None; 3];
        for check in find_checks(compute_key(tree, function).0) {
            let counts = finder.count_escapes(function);
            let reaches = |required: &EscapeCounts| {
                counts
                    .unwrap_or_default()
                    .iter()
                    .zip(required)
                    .all(|(actual, required)| actual >= required)
            };
            let (index, is_satisfied) = match check {
                GuardCheck::Caller(required) => (0, reaches(required)),
                GuardCheck::Escaper(required, behavior) if counts.is_some() => {
                    (1, reaches(required) && get_behavior() == *behavior)
                }
                GuardCheck::Sanitizer(behavior, _) => (2, get_behavior() == *behavior),
                GuardCheck::Escaper(..) | GuardCheck::SanitizerProperty => continue,
            };
            *results[index].get_or_insert(false) |= is_satisfied;
        }
        if results[2].is_none() && !sanitizers.is_empty() {
            let features = SketchLevels::from_hashes(collect_local_features(tree, function));
            let similar = sanitizers.iter().filter(|sanitizer| {
                features.compute_similarity(sanitizer.1) >= MIN_SANITIZER_SIMILARITY
            });
            results[2] = similar
                .map(|sanitizer| !is_short_circuited(get_behavior(), sanitizer.0))
                .max();
        }
        !results.contains(&Some(false))
    })
}

//! Identifies a declaration as an export, by its own tokens and those of the declarations it uses.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::database::{ExportRecord, Shape};
use super::features::{get_feature, hash_bytes, hash_feature};
use super::sketch::SketchLevels;
use super::units::{Unit, Units};
use crate::syntax::bindings::Bindings;
use crate::syntax::{Kind, NodeId, Op, Tree};

/// Only this prefix of a declaration is read.
const MAX_DECLARATION_NODES: usize = 700;
/// Only this many references of a declaration are followed.
const MAX_REFERENCES: usize = 10;
const MAX_ALIAS_DEPTH: usize = 4;
/// The lead over the second-best export, as a fraction of the distance from a perfect score.
const MIN_RELATIVE_MARGIN: f32 = 0.12;

/// The tokens of one declaration, and the initializers of the variables that it reads.
struct Summary {
    tokens: SketchLevels,
    references: Vec<NodeId>,
}

pub(super) struct Description {
    pub shape: Shape,
    pub parameter_count: u8,
    /// As in [`ExportRecord::sketches`].
    pub sketches: [SketchLevels; 3],
}

pub(super) struct Declarations<'t> {
    pub units: Units<'t>,
    summaries: RefCell<FxHashMap<NodeId, Rc<Summary>>>,
}

impl<'t> Declarations<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self {
            units: Units::new(tree),
            summaries: RefCell::default(),
        }
    }

    /// The unit that `name` refers to, through declarations of the form `alias = name`.
    pub fn resolve_alias(&self, bindings: &mut Bindings, name: NodeId) -> Option<usize> {
        let mut index = self.units.find_definition(bindings, name)?;
        for _ in 0..MAX_ALIAS_DEPTH {
            match self
                .units
                .find_definition(bindings, self.units.list[index].value)
            {
                Some(target) => index = target,
                None => break,
            }
        }
        Some(index)
    }

    /// The object literal that lists the exports, if the initializer `value` is a module namespace.
    pub fn find_export_list(&self, bindings: &mut Bindings, value: NodeId) -> Option<NodeId> {
        let tree = self.units.tree;
        let mut object = value;
        while tree.kind(object) == Kind::Call {
            object = tree.child(object, 1);
        }
        let target = tree.first_child(tree.parent(value));
        if tree.kind(object) != Kind::Object {
            return None;
        }
        if tree.subtree_size(value) == 1 && matches!(tree.kind(target), Kind::Bind | Kind::Name) {
            // esbuild and webpack fill an empty object with `define(object, {name: () => value})`.
            let variable = bindings.resolve_variable(target);
            object = bindings
                .get_reads(variable)
                .iter()
                .take(4)
                .find_map(|&read| {
                    let call = tree.parent(read);
                    let list = tree.child(call, 2);
                    (tree.kind(call) == Kind::Call
                        && tree.child(call, 1) == read
                        && tree.kind(list) == Kind::Object)
                        .then_some(list)
                })?;
        }
        let first = tree.first_child(object);
        let is_getter = |property| {
            let getter = tree.first_child(property);
            tree.kind(getter) == Kind::Function
                && tree.subtree_size(getter) <= 6
                && tree.kind(get_exported_value(tree, property)) != Kind::Call
        };
        (tree.name(first) == "__proto__" || first.exists() && tree.children(object).all(is_getter))
            .then_some(object)
    }

    /// Returns `None` for a literal, which has nothing to identify it by.
    pub fn describe_value(&self, bindings: &mut Bindings, value: NodeId) -> Option<Description> {
        let tree = self.units.tree;
        if let Some(list) = self.find_export_list(bindings, value) {
            let keys = SketchLevels::from_hashes(
                tree.children(list)
                    .filter_map(|key| hash_feature(tree.name(key))),
            );
            return Some(Description {
                shape: Shape::Namespace,
                parameter_count: 0,
                sketches: [keys; 3],
            });
        }
        let (shape, parameter_count) = match tree.kind(value) {
            Kind::Function => (Shape::Function, count_parameters(tree, value)),
            Kind::Class => (Shape::Class, 0),
            _ if tree.subtree_size(value) == 1 => return None,
            Kind::Call | Kind::New => (Shape::Other, (tree.children(value).count() - 1) as u8),
            _ => (Shape::Other, 0),
        };
        let summary = self.summarize_value(bindings, value);
        let mut sketches = [summary.tokens; 3];
        for &reference in &summary.references {
            let direct = self.summarize_value(bindings, reference);
            sketches[1].merge(&direct.tokens);
            sketches[2].merge(&direct.tokens);
            for &indirect in &direct.references {
                sketches[2].merge(&self.summarize_value(bindings, indirect).tokens);
            }
        }
        Some(Description {
            shape,
            parameter_count,
            sketches,
        })
    }

    /// The strings in statements such as `Directive.directiveName = "…"` that follow the initializer `value`.
    fn list_labels(&self, value: NodeId) -> impl Iterator<Item = NodeId> {
        let tree = self.units.tree;
        let index = self
            .units
            .find_enclosing(value)
            .filter(|&index| self.units.list[index].value == value);
        let units = &self.units.list[index.unwrap_or(self.units.list.len())..];
        let is_label = move |unit: &&Unit| {
            let target = tree.first_child(unit.node);
            tree.kind(target) == Kind::Member
                && tree.kind(unit.value) == Kind::Text
                && tree.symbol(tree.first_child(target)) == tree.symbol(units[0].name)
        };
        units
            .iter()
            .skip(1)
            .take(2)
            .filter(is_label)
            .map(|unit| unit.value)
    }

    fn summarize_value(&self, bindings: &mut Bindings, value: NodeId) -> Rc<Summary> {
        if let Some(summary) = self.summaries.borrow().get(&value) {
            return summary.clone();
        }
        let tree = self.units.tree;
        let mut summary = Summary {
            tokens: SketchLevels::default(),
            references: Vec::new(),
        };
        for mut node in tree.subtree(value).take(MAX_DECLARATION_NODES) {
            if let Some(index) = self.resolve_alias(bindings, node) {
                let target = self.units.list[index].value;
                if matches!(tree.kind(target), Kind::Number | Kind::Text | Kind::Regex) {
                    // Minifiers inline some constants, so all are read as if inlined.
                    node = target;
                } else if tree.subtree_size(target) > 1
                    && target != value
                    && summary.references.len() < MAX_REFERENCES
                    && !summary.references.contains(&target)
                {
                    summary.references.push(target);
                }
            }
            let tokens = [get_feature(tree, node), get_structure_token(tree, node)];
            tokens
                .into_iter()
                .flatten()
                .for_each(|token| summary.tokens.insert(token));
        }
        for label in self.list_labels(value) {
            summary
                .tokens
                .merge(&SketchLevels::from_hashes(get_feature(tree, label)));
        }
        let summary = Rc::new(summary);
        self.summaries.borrow_mut().insert(value, summary.clone());
        summary
    }
}

/// The value of `name: value` or `name: () => value` in a list of exports.
pub(super) fn get_exported_value(tree: &Tree, property: NodeId) -> NodeId {
    let mut value = tree.first_child(property);
    while matches!(
        tree.kind(value),
        Kind::Function | Kind::Block | Kind::Return
    ) {
        value = tree.last_child(value);
    }
    value
}

fn count_parameters(tree: &Tree, function: NodeId) -> u8 {
    tree.children(tree.first_child(function)).count() as u8
}

/// A token for the structure that minifiers mostly keep. It tells functions with equal features apart.
fn get_structure_token(tree: &Tree, node: NodeId) -> Option<u32> {
    // The codes are fixed, because the discriminants of `Kind` and `Op` change with the enums.
    let get_code = |operand| match tree.kind(operand) {
        Kind::True => b't',
        Kind::False => b'f',
        Kind::Null => b'n',
        Kind::Object => b'o',
        Kind::Array => b'a',
        Kind::Spread => b's',
        Kind::This => b'h',
        Kind::Text if tree.name(operand).is_empty() => b'e',
        _ => b'.',
    };
    let hash_operands = |tag: u8, key: &str| {
        let mut codes = [tag; 8];
        for (code, operand) in codes[1..].iter_mut().zip(tree.children(node).skip(1)) {
            *code = get_code(operand);
        }
        hash_bytes(&codes, hash_feature(key).unwrap_or(0) as usize)
    };
    let first_child = tree.first_child(node);
    let key = if tree.kind(first_child) == Kind::Member {
        tree.name(first_child)
    } else {
        ""
    };
    Some(match (tree.kind(node), tree.op(node)) {
        (Kind::Number, _) => hash_bytes(&tree.number(node).to_le_bytes(), 1),
        (Kind::Function, _) => hash_bytes(b"function", usize::from(count_parameters(tree, node))),
        (Kind::Call, _) if key != "concat" => hash_operands(b'C', key),
        (Kind::New, _) => hash_operands(b'N', key),
        (Kind::Assign, _) if tree.kind(first_child) != Kind::Name => hash_operands(b'A', key),
        (Kind::Property, _) => hash_bytes(
            &[b'P', get_code(first_child)],
            hash_feature(tree.name(node))? as usize,
        ),
        (Kind::Index, _) => hash_bytes(b"index", 0),
        (Kind::Loop | Kind::ForEach, _) => hash_bytes(b"loop", 0),
        (Kind::Try, _) => hash_bytes(b"try", 0),
        (Kind::Await, _) => hash_bytes(b"await", 0),
        (Kind::Array, _) => hash_bytes(b"array", tree.children(node).count()),
        (Kind::If | Kind::Conditional, _) | (Kind::Binary, Op::And | Op::Or) => {
            hash_bytes(b"branch", 0)
        }
        _ => return None,
    })
}

/// Whether `name` qualifies `base`, like `shallowReactive`, `safe_get` or `parseAsync`, but not `unescape`.
fn is_variant_name(name: &str, base: &str) -> bool {
    let suffix = name
        .get(name.len().saturating_sub(base.len())..)
        .unwrap_or_default();
    let is_separate_word =
        suffix.starts_with(char::is_uppercase) || name[..name.len() - suffix.len()].ends_with('_');
    name.strip_suffix("Async") == Some(base)
        || !base.is_empty() && suffix.eq_ignore_ascii_case(base) && is_separate_word
}

impl Description {
    /// The similarity to `record`, from 0 to 1.
    fn compute_score(&self, record: &ExportRecord) -> f32 {
        let compare = |own: usize, other: usize| {
            self.sketches[own].compute_similarity(&record.sketches[other])
        };
        let [own, direct, indirect] = [0, 1, 2].map(|depth| compare(depth, depth));
        let as_published = 0.45 * own + 0.33 * direct + 0.22 * indirect;
        // A minifier may have inlined the functions that the export calls.
        // In `export = create(Argument)` that leaves `Argument` a reference.
        let with_inlined_callees = match (self.shape, self.parameter_count) {
            (Shape::Other, 1..) => 0.55 * direct + 0.35 * indirect,
            _ => 0.5 * compare(0, 1) + 0.35 * compare(1, 2),
        };
        let penalty = if self.parameter_count == record.parameter_count {
            1.0
        } else {
            0.85
        };
        // Inlining only adds tokens, so one that is missing speaks against the record.
        let completeness = 0.75
            + 0.25
                * self.sketches[0]
                    .compute_containment(&record.sketches[0])
                    .min(1.0);
        as_published.max(with_inlined_callees) * penalty * completeness
    }

    /// The name and score of the best record, unless another name scores almost as well.
    pub fn find_best_export(&self, records: &[ExportRecord]) -> Option<(&'static str, f32)> {
        let scores: Vec<_> = records
            .iter()
            .filter(|record| record.shape == self.shape)
            .map(|record| (record.name, self.compute_score(record)))
            .collect();
        let (name, score) = *scores
            .iter()
            .max_by(|left, right| left.1.total_cmp(&right.1))?;
        let min_rival_score = score - MIN_RELATIVE_MARGIN * (1.0 - score).max(0.001);
        let has_rival = scores.iter().any(|rival| {
            rival.1 >= min_rival_score && rival.0 != name && !is_variant_name(rival.0, name)
        });
        (!has_rival).then_some((name, score))
    }
}

//! Looks up each function's signature, and decides which functions and units the matches cover.

use std::ops::Range;

use super::database::{Database, PackageId};
use super::features::{is_callee, is_method_of_inlined_class, mentions_key};
use super::scan::{BAND_COUNT, MIN_SIGNATURE_WEIGHT, Scan, mark_invoked};
use super::units::Units;
use crate::syntax::{Kind, NodeId, Tree};

/// How many matches on each side can decide between packages that share a function.
const NEIGHBOR_COUNT: usize = 16;
/// A function whose own features changed is recognized by this many nested functions.
const MIN_MATCHED_CHILDREN: usize = 4;
/// So many matches are no coincidence, even if most of the code changed.
const MANY_MATCHED_CHILDREN: usize = 20;
/// A wrapper with hardly any features is recognized by nested functions of this weight.
const MIN_WRAPPED_WEIGHT: u32 = 40;
const MAX_EXPORT_LIST_WEIGHT: u32 = 16;

/// Evidence that code belongs to a package. The weight is that of the matched bodies.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub package: PackageId,
    pub weight: u32,
}

#[derive(Clone, Copy, Default)]
struct BodyMatch {
    /// The package that has the body's own signature.
    signature_owner: Option<PackageId>,
    is_approximate: bool,
    /// Whether a minifier moved the function to its call, which may be in application code.
    is_inlined: bool,
    /// These two include the nested functions that were not inlined.
    owner: Option<Match>,
    total_weight: u32,
}

/// The sum of the matches of sibling functions.
#[derive(Default)]
struct Tally {
    best: Option<Match>,
    matched_count: usize,
    total_weight: u32,
    has_unmatched: bool,
}

impl Tally {
    fn find_majority(&self) -> Option<Match> {
        let min_percentage = if self.matched_count < MANY_MATCHED_CHILDREN {
            40
        } else {
            25
        };
        self.best.filter(|best| {
            u64::from(best.weight) * 100 >= u64::from(self.total_weight) * min_percentage
        })
    }
}

pub(super) struct Matches<'a> {
    tree: &'a Tree,
    units: &'a Units<'a>,
    scan: &'a Scan,
    bodies: Vec<BodyMatch>,
}

/// The package that has at least two of `bands`.
fn find_band_owner(database: &Database, bands: [u64; BAND_COUNT]) -> Option<PackageId> {
    let owners = bands.map(|band| database.find_owners(band).next());
    (1..BAND_COUNT)
        .find_map(|index| owners[index].filter(|_| owners[..index].contains(&owners[index])))
}

impl<'a> Matches<'a> {
    pub fn new(database: &Database, units: &'a Units, scan: &'a Scan) -> Self {
        let bodies = vec![BodyMatch::default(); scan.bodies.len()];
        let mut matches = Self {
            tree: units.tree,
            units,
            scan,
            bodies,
        };
        matches.look_up_signatures(database);
        for index in (0..scan.bodies.len()).rev() {
            matches.match_body(index);
        }
        matches
    }

    fn look_up_signatures(&mut self, database: &Database) {
        let mut hits = Vec::new();
        for (index, body) in self.scan.bodies.iter().enumerate() {
            if body.weight < MIN_SIGNATURE_WEIGHT {
                continue;
            }
            let is_callee = is_callee(self.tree, body.node);
            let mut owners = database.find_owners(if is_callee {
                mark_invoked(body.hash)
            } else {
                body.hash
            });
            if is_callee && owners.clone().next().is_none() {
                owners = database.find_owners(body.hash);
                self.bodies[index].is_inlined = owners.clone().next().is_some();
            }
            if let Some(first) = owners.clone().next() {
                let unique_owner = owners.clone().nth(1).is_none().then_some(first);
                hits.push((index, unique_owner, owners));
            } else if let Some(bands) = self.scan.compute_bands(body) {
                let invoking_owner = is_callee
                    .then(|| find_band_owner(database, bands.map(mark_invoked)))
                    .flatten();
                if let Some(package) = invoking_owner.or_else(|| find_band_owner(database, bands)) {
                    self.bodies[index].signature_owner = Some(package);
                    self.bodies[index].is_inlined = is_callee && invoking_owner.is_none();
                    self.bodies[index].is_approximate = true;
                }
            }
        }
        for (position, (index, unique_owner, owners)) in hits.iter().enumerate() {
            let find_nearest_owner = || {
                (1..=NEIGHBOR_COUNT)
                    .flat_map(|distance| [position.wrapping_sub(distance), position + distance])
                    .filter_map(|neighbor| hits.get(neighbor)?.1)
                    .find(|&package| owners.clone().any(|owner| owner == package))
            };
            self.bodies[*index].signature_owner = unique_owner
                .or_else(find_nearest_owner)
                .or_else(|| owners.clone().next());
        }
    }

    fn tally_bodies(&self, indices: impl Iterator<Item = usize>) -> Tally {
        let (mut tally, mut lead) = (Tally::default(), 0);
        for body in indices.map(|index| &self.bodies[index]) {
            tally.total_weight += body.total_weight;
            let Some(owner) = body.owner else {
                tally.has_unmatched |= body.total_weight > 0;
                continue;
            };
            tally.matched_count += 1;
            // A weighted majority vote.
            let best = tally.best.get_or_insert(Match { weight: 0, ..owner });
            best.weight += owner.weight;
            if best.package == owner.package {
                lead += owner.weight;
            } else if lead >= owner.weight {
                lead -= owner.weight;
            } else {
                (best.package, lead) = (owner.package, owner.weight - lead);
            }
        }
        tally
    }

    fn match_body(&mut self, index: usize) {
        let body = &self.scan.bodies[index];
        let own_weight = if body.weight < MIN_SIGNATURE_WEIGHT {
            0
        } else {
            body.weight
        };
        let is_native = |&child: &usize| {
            !self.bodies[child].is_inlined
                && !is_method_of_inlined_class(self.tree, self.scan.bodies[child].node)
        };
        let mut children = self.tally_bodies(body.children.clone().filter(is_native));
        let nested_weight = children.best.map_or(0, |best| best.weight);
        children.total_weight += own_weight;
        let is_function = self.tree.kind(body.node) == Kind::Function;
        let owner = match self.bodies[index].signature_owner {
            Some(package) => Some(Match {
                package: children
                    .best
                    .filter(|_| nested_weight > own_weight * 4)
                    .map_or(package, |best| best.package),
                weight: own_weight
                    / if self.bodies[index].is_approximate {
                        2
                    } else {
                        1
                    }
                    + nested_weight,
            })
            .filter(|owner| owner.weight * 4 >= children.total_weight || own_weight > 8),
            None if is_function && children.matched_count >= MIN_MATCHED_CHILDREN => {
                children.find_majority()
            }
            // Tree shaking removes exports from a CommonJS module, which changes its own features.
            None if own_weight <= MAX_EXPORT_LIST_WEIGHT
                && !children.has_unmatched
                && self.is_commonjs_module(body.node) =>
            {
                children.best.map(|best| Match {
                    weight: best.weight + own_weight,
                    ..best
                })
            }
            None if own_weight == 0 && !children.has_unmatched => children.best.filter(|best| {
                !is_function
                    || body.weight == 0
                    || best.weight >= MIN_WRAPPED_WEIGHT
                    || mentions_key(self.tree, body.node, "exports")
            }),
            None => None,
        };
        self.bodies[index].owner = owner;
        self.bodies[index].total_weight = children.total_weight;
    }

    fn is_commonjs_module(&self, function: NodeId) -> bool {
        let call = self.tree.parent(function);
        self.tree.kind(function) == Kind::Function
            && self.tree.kind(call) == Kind::Call
            && self.tree.child(call, 1) == function
            && self
                .units
                .is_helper_with_key(self.tree.first_child(call), "exports")
    }

    /// Matches a class or object literal by those of `functions` that are its methods.
    fn match_methods(&self, container: NodeId, functions: Range<usize>) -> Option<Match> {
        let get_node = |index: usize| self.scan.bodies[index].node;
        let first = functions.start
            + self.scan.bodies[functions.clone()].partition_point(|body| body.node < container);
        let methods = (first..functions.end)
            .take_while(|&index| self.tree.contains(container, get_node(index)))
            .filter(|&index| self.tree.parent(self.tree.parent(get_node(index))) == container);
        self.tally_bodies(methods).find_majority()
    }

    /// The match that covers all of a unit.
    pub fn match_unit(&self, unit_index: usize) -> Option<Match> {
        let index = self.scan.get_body_range(unit_index).start;
        let value = self.units.list[unit_index].value;
        self.bodies[index].owner.or_else(|| {
            matches!(self.tree.kind(value), Kind::Class | Kind::Object)
                .then(|| self.match_methods(value, self.scan.bodies[index].children.clone()))?
        })
    }

    /// The outermost matched functions and classes in a unit, in source order.
    pub fn find_nested_matches(&self, unit_index: usize) -> Vec<(NodeId, Match)> {
        let tree = self.tree;
        let mut nested_matches = Vec::new();
        for parent in &self.scan.bodies[self.scan.get_body_range(unit_index)] {
            let mut last_class = NodeId::NONE;
            for index in parent.children.clone() {
                let (node, Some(owner)) = (self.scan.bodies[index].node, self.bodies[index].owner)
                else {
                    continue;
                };
                let container = tree.parent(tree.parent(node));
                if tree.kind(tree.parent(node)) != Kind::Property
                    || tree.kind(container) != Kind::Class
                {
                    nested_matches.push((node, owner));
                } else if std::mem::replace(&mut last_class, container) != container {
                    let class_match = self.match_methods(container, parent.children.clone());
                    nested_matches.extend(class_match.map(|owner| (container, owner)));
                }
            }
        }
        nested_matches.sort_unstable_by_key(|entry| entry.0);
        nested_matches.dedup_by(|inner, outer| tree.contains(outer.0, inner.0));
        nested_matches
    }
}

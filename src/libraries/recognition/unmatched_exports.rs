//! Finds the exports that no signature matches, because they have too few features or were changed.
//!
//! Such code counts as a package's only if it is similar to an export, so application code stays out.

use super::database::{PackageId, Shape};
use super::features::{is_callee, sort_and_deduplicate};
use super::regions::Solver;
use crate::syntax::{Kind, NodeId};

/// The search for exports next to a region ends after this many functions that are none.
const MAX_EDGE_MISSES: usize = 7;
const MAX_INTERIOR_MISSES: usize = 24;
/// Bounds the time spent on the code of an unknown package.
const MAX_INLINED_CANDIDATES: usize = 256;
const MAX_SEARCHED_NODES: usize = 2000;

/// The required score within a region and elsewhere. Coincidences are rarer for many tokens.
const MIN_INTERIOR_SCORE: f32 = 0.55;
const MIN_EXTERIOR_SCORE: f32 = 0.62;
const MIN_LARGE_SCORE: f32 = 0.45;
const LARGE_TOKEN_COUNT: f32 = 14.0;
/// The application's call of an export has almost the same tokens as the package's own.
const MIN_CALL_SCORE: f32 = 0.9;

impl Solver<'_> {
    fn compute_best_score(&mut self, value: NodeId, package: PackageId) -> Option<f32> {
        let description = self
            .declarations
            .describe_value(&mut self.bindings, value)?;
        Some(
            description
                .find_best_export(self.database.get_package(package).exports.get_records())?
                .1,
        )
    }

    /// Whether `value` is a call or member of a declaration that its package does not export.
    fn uses_internal_value(&mut self, value: NodeId) -> bool {
        let units = &self.declarations.units;
        let operand = units.tree.first_child(value);
        units.tree.kind(operand) == Kind::Function
            || units
                .find_definition(&mut self.bindings, operand)
                .is_some_and(|index| {
                    let definition = units.list[index].value;
                    self.regions.owners[index].is_none_or(|package| {
                        self.compute_best_score(definition, package)
                            .is_none_or(|score| score < MIN_EXTERIOR_SCORE)
                    })
                })
    }

    /// The score of `value` as an export of `package`, if it is high enough.
    fn match_export(&mut self, value: NodeId, package: PackageId, min_score: f32) -> Option<f32> {
        let tree = self.declarations.units.tree;
        let description = self
            .declarations
            .describe_value(&mut self.bindings, value)?;
        let (_, score) = description
            .find_best_export(self.database.get_package(package).exports.get_records())?;
        let min_score = match description.shape {
            _ if score < MIN_LARGE_SCORE || !self.may_belong_to(value, package) => return None,
            _ if description.sketches[2].estimate_size() < 4.0
                && min_score > MIN_INTERIOR_SCORE =>
            {
                return None;
            }
            Shape::Other if !self.uses_internal_value(value) => MIN_CALL_SCORE,
            Shape::Other => MIN_INTERIOR_SCORE,
            _ if description.sketches[0].estimate_size() >= LARGE_TOKEN_COUNT => MIN_LARGE_SCORE,
            _ => min_score,
        };
        // An application function into which an export was inlined resembles that export too.
        let mut inner_functions =
            tree.subtree(value)
                .skip(1)
                .take(MAX_SEARCHED_NODES)
                .filter(|&node| {
                    matches!(tree.kind(node), Kind::Function | Kind::Class)
                        && tree.subtree_size(node) * 3 > tree.subtree_size(value)
                });
        let is_export = score >= min_score
            && (description.shape == Shape::Other
                || !inner_functions
                    .any(|inner| self.compute_best_score(inner, package) > Some(score)));
        is_export.then_some(score)
    }

    /// Adds the units that resemble an export of the neighboring package on `side`. Returns them.
    pub(super) fn add_adjacent_exports(
        &mut self,
        indices: impl Iterator<Item = usize>,
        side: usize,
    ) -> Vec<usize> {
        let units = &self.declarations.units;
        let (mut added, mut miss_count) = (Vec::new(), 0);
        for index in indices {
            let (unit, neighbors) = (units.list[index], self.regions.neighbors[index]);
            let is_interior = neighbors[0] == neighbors[1];
            // Application code rarely precedes the first package.
            let max_misses = if is_interior || neighbors[0].is_none() {
                MAX_INTERIOR_MISSES
            } else {
                MAX_EDGE_MISSES
            };
            if self.regions.owners[index].is_some() {
                miss_count = 0;
            } else if let Some(package) = neighbors[side]
                && unit.name.exists()
                && miss_count < max_misses
                && !(is_interior && side == 1)
            {
                let min_score = if is_interior {
                    MIN_INTERIOR_SCORE
                } else {
                    MIN_EXTERIOR_SCORE
                };
                if self.match_export(unit.value, package, min_score).is_some() {
                    self.regions.owners[index] = Some(package);
                    added.push(index);
                    miss_count = 0;
                } else {
                    miss_count += usize::from(units.tree.subtree_size(unit.value) > 4);
                }
            }
        }
        added
    }

    /// The packages that `function` refers to or contains code of.
    fn list_used_packages(&mut self, function: NodeId) -> Vec<PackageId> {
        let units = &self.declarations.units;
        let (regions, bindings) = (&self.regions, &mut self.bindings);
        let first_nested = regions.nested.partition_point(|region| region.0 < function);
        let nested = regions.nested[first_nested..]
            .iter()
            .take_while(|region| units.tree.contains(function, region.0));
        let referenced = units
            .tree
            .subtree(function)
            .take(MAX_SEARCHED_NODES)
            .filter_map(|node| units.find_definition(bindings, node));
        let packages = referenced.flat_map(|index| match regions.owners[index] {
            Some(owner) => [Some(owner), None],
            None => regions.neighbors[index],
        });
        sort_and_deduplicate(
            packages
                .flatten()
                .chain(nested.map(|region| region.1))
                .collect(),
        )
    }

    /// Adds the exports that a minifier moved to their only use in application code.
    pub(super) fn add_inlined_exports(&mut self) {
        let units = &self.declarations.units;
        let tree = units.tree;
        let unowned_units = (0..units.list.len())
            .rev()
            .filter(|&index| self.regions.owners[index].is_none());
        let functions = unowned_units
            .flat_map(|index| &self.scan.bodies[self.scan.get_body_range(index)][1..])
            .map(|body| {
                let container = tree.parent(tree.parent(body.node));
                if tree.kind(container) == Kind::Class {
                    container
                } else {
                    body.node
                }
            });
        // A component is inlined as the first argument of the call that renders it.
        let is_component = |node| {
            tree.child(tree.parent(node), 1) == node
                && !tree.is_last_child(node)
                && tree.kind(tree.parent(node)) == Kind::Call
        };
        let candidates = functions.filter(|&node| is_callee(tree, node) || is_component(node));
        let mut exports: Vec<(NodeId, PackageId)> = Vec::new();
        for function in sort_and_deduplicate(candidates.take(MAX_INLINED_CANDIDATES).collect()) {
            let enclosing_regions = self
                .regions
                .nested
                .partition_point(|region| region.0 <= function);
            let previous_regions = [
                exports.last(),
                self.regions.nested[..enclosing_regions].last(),
            ];
            if previous_regions
                .into_iter()
                .flatten()
                .any(|region| tree.contains(region.0, function))
            {
                continue;
            }
            let packages = self.list_used_packages(function).into_iter();
            let scores = packages.filter_map(|package| {
                Some((
                    self.match_export(function, package, MIN_EXTERIOR_SCORE)?,
                    package,
                ))
            });
            exports.extend(
                scores
                    .max_by(|left, right| left.0.total_cmp(&right.0))
                    .map(|best| (function, best.1)),
            );
        }
        let nested = &mut self.regions.nested;
        nested.extend(exports);
        nested.sort_unstable();
        nested.dedup_by(|inner, outer| tree.contains(outer.0, inner.0));
    }
}

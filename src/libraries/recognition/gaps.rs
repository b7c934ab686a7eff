//! Assigns the unmatched units between and next to seeds.
//!
//! A package never refers to application code, so a unit that its code refers to is package code
//! too.

use std::ops::Range;

use super::regions::{Regions, Solver};
use crate::syntax::Kind;

/// A longer run of unmatched units within a package may be an application module.
const MAX_INTERIOR_RUN: usize = 48;
/// The size of a statement such as `marked.Lexer = Lexer`.
const MAX_ALIAS_NODES: usize = 6;

impl Solver<'_> {
    pub(super) fn fill_gaps(&mut self) {
        let Regions {
            owners, neighbors, ..
        } = &mut self.regions;
        for index in 1..owners.len() {
            let mirrored = owners.len() - 1 - index;
            neighbors[index][0] = owners[index - 1].or(neighbors[index - 1][0]);
            neighbors[mirrored][1] = owners[mirrored + 1].or(neighbors[mirrored + 1][1]);
        }
        let unit_count = owners.len();
        let seeds = (0..unit_count)
            .filter(|&index| owners[index].is_some())
            .collect();
        self.add_referenced_units(seeds);
        self.add_inlined_exports();
        let used = self.add_units_used_by_nested_regions();
        self.add_referenced_units(used);
        // Comparing a unit with every export is slow, so the units that need none go first.
        self.add_unused_units();
        let mut exports = self.add_adjacent_exports(0..unit_count, 0);
        exports.extend(self.add_adjacent_exports((0..unit_count).rev(), 1));
        self.add_referenced_units(exports);
        self.add_unused_units();
        let (units, owners) = (&self.declarations.units, &self.regions.owners);
        self.regions.nested.retain(|&(node, _)| {
            units
                .find_enclosing(node)
                .is_none_or(|index| owners[index].is_none())
        });
    }

    /// Adds the units that those in `worklist` refer to, transitively.
    fn add_referenced_units(&mut self, mut worklist: Vec<usize>) {
        let units = &self.declarations.units;
        while let Some(source) = worklist.pop() {
            let source_package = self.regions.owners[source];
            for &symbol in self.scan.get_free_names(source) {
                let Some(target) = units.find_named(symbol, units.list[source].node) else {
                    continue;
                };
                // The bundler's helpers precede all seeds, and application code calls them too.
                let (None, [Some(previous), next]) =
                    (self.regions.owners[target], self.regions.neighbors[target])
                else {
                    continue;
                };
                let package = next.filter(|_| next == source_package).unwrap_or(previous);
                // webpack's `require` function follows the modules of the table.
                let is_require_function = !units.table_modules.is_empty()
                    && units.is_helper_with_key(units.list[target].value, "exports");
                if (next.is_some() || target < source)
                    && !is_require_function
                    && self.may_belong_to(units.list[target].node, package)
                {
                    self.regions.owners[target] = Some(package);
                    worklist.push(target);
                }
            }
        }
    }

    /// Adds the earlier units that inlined package code refers to. Returns them.
    fn add_units_used_by_nested_regions(&mut self) -> Vec<usize> {
        let units = &self.declarations.units;
        let Regions {
            owners,
            neighbors,
            nested,
            ..
        } = &mut self.regions;
        let mut added = Vec::new();
        for &(root, package) in nested.iter() {
            if units
                .find_enclosing(root)
                .is_none_or(|index| owners[index].is_some())
            {
                continue;
            }
            for node in units.tree.subtree(root) {
                if let Some(target) = units.find_definition(&mut self.bindings, node)
                    && let (None, [Some(previous), next]) = (owners[target], neighbors[target])
                    && units.list[target].node < root
                    && !units.tree.contains(units.list[target].node, root)
                {
                    owners[target] = Some(if next == Some(previous) {
                        previous
                    } else {
                        package
                    });
                    added.push(target);
                }
            }
        }
        added
    }

    /// Splits the units without an owner into maximal runs.
    fn list_unowned_runs(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let runs = self
            .regions
            .owners
            .chunk_by(|left, right| left == right)
            .filter_map(|run| {
                end += run.len();
                run[0].is_none().then(|| end - run.len()..end)
            });
        runs.collect()
    }

    /// Adds what application code does not use: runs within a package, and aliases at its end.
    fn add_unused_units(&mut self) {
        let units = &self.declarations.units;
        let tree = units.tree;
        let mut candidates = vec![None; units.list.len()];
        for run in self.list_unowned_runs() {
            let Some(package) = run
                .start
                .checked_sub(1)
                .and_then(|index| self.regions.owners[index])
            else {
                continue;
            };
            let is_interior = self.regions.owners.get(run.end) == Some(&Some(package))
                && run
                    .clone()
                    .filter(|&index| self.scan.has_features(index))
                    .count()
                    <= MAX_INTERIOR_RUN
                && !units.list[run.clone()]
                    .iter()
                    .any(|unit| self.find_tool_data_keys(unit.node).next().is_some());
            let is_alias = |&index: &usize| {
                let unit = units.list[index];
                unit.value != unit.node
                    && tree.subtree_size(unit.node) <= MAX_ALIAS_NODES
                    && matches!(tree.kind(unit.value), Kind::Name | Kind::Member)
                    && self.scan.get_free_names(index).iter().all(|&symbol| {
                        units.find_named(symbol, unit.node).is_some_and(|target| {
                            self.regions.owners[target].or(candidates[target]) == Some(package)
                        })
                    })
            };
            let count = run
                .clone()
                .take_while(|index| is_interior || is_alias(index))
                .count();
            candidates[run.start..run.start + count].fill(Some(package));
        }
        let is_application =
            |&index: &usize| self.regions.owners[index].or(candidates[index]).is_none();
        let mut worklist: Vec<_> = (0..units.list.len()).filter(is_application).collect();
        while let Some(source) = worklist.pop() {
            let names = self.scan.get_free_names(source).iter();
            let targets =
                names.filter_map(|&symbol| units.find_named(symbol, units.list[source].node));
            worklist.extend(targets.filter(|&target| candidates[target].take().is_some()));
        }
        for (owner, candidate) in self.regions.owners.iter_mut().zip(candidates) {
            *owner = owner.or(candidate);
        }
    }
}

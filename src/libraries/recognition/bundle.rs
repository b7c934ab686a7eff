//! The regions of a tree, and the export that a declaration in them is.

use super::database::{Database, PackageId, Shape};
use super::exports::{Declarations, get_exported_value};
use super::regions::Regions;
use super::{BundledValue, Export};
use crate::syntax::bindings::Bindings;
use crate::syntax::{NodeId, Tree};

/// The similarity from which a package's declaration is taken for an export.
pub(super) const MIN_EXPORT_SCORE: f32 = 0.42;

pub(super) struct Bundle<'t> {
    pub tree: &'t Tree,
    pub database: &'static Database,
    pub declarations: Declarations<'t>,
    pub regions: Regions,
}

impl<'t> Bundle<'t> {
    pub fn new(tree: &'t Tree, database: &'static Database) -> Self {
        let declarations = Declarations::new(tree);
        let regions = Regions::new(database, &declarations);
        Self {
            tree,
            database,
            declarations,
            regions,
        }
    }

    pub fn find_owner(&self, node: NodeId) -> Option<PackageId> {
        let unit_index = self.declarations.units.find_enclosing(node)?;
        self.regions.owners[unit_index].or_else(|| Some(self.find_nested_region(node)?.1))
    }

    /// The root and package of the nested region that contains `node`.
    pub fn find_nested_region(&self, node: NodeId) -> Option<(NodeId, PackageId)> {
        let nested = &self.regions.nested;
        let region = nested[nested
            .partition_point(|region| region.0 <= node)
            .checked_sub(1)?];
        self.tree.contains(region.0, node).then_some(region)
    }

    /// The units and nested regions of `package`.
    pub fn list_region_roots(&self, package: PackageId) -> impl Iterator<Item = NodeId> {
        let units = self
            .declarations
            .units
            .list
            .iter()
            .zip(&self.regions.owners);
        let nested = self
            .regions
            .nested
            .iter()
            .filter(move |region| region.1 == package);
        units
            .filter(move |(_, owner)| **owner == Some(package))
            .map(|(unit, _)| unit.node)
            .chain(nested.map(|region| region.0))
    }

    pub fn create_value(&self, package: PackageId, export: Export) -> BundledValue {
        BundledValue {
            package: self.database.get_package(package).name,
            export,
        }
    }

    /// The export of one of `packages` that `value` resembles with at least `min_score`.
    pub fn identify_export(
        &self,
        bindings: &mut Bindings,
        value: NodeId,
        packages: &[PackageId],
        min_score: f32,
    ) -> Option<BundledValue> {
        let description = self.declarations.describe_value(bindings, value)?;
        // Sibling namespaces share most of their keys.
        let min_score = if description.shape == Shape::Namespace {
            min_score.max(0.7)
        } else {
            min_score
        };
        let candidates = packages.iter().rev().filter_map(|&package| {
            let (name, score) = description
                .find_best_export(self.database.get_package(package).exports.get_records())?;
            (score >= min_score).then_some((package, name, score))
        });
        let (package, name, _) = candidates.max_by(|left, right| left.2.total_cmp(&right.2))?;
        Some(self.create_value(
            package,
            if name.is_empty() {
                Export::Namespace
            } else {
                Export::Named(name)
            },
        ))
    }

    /// Identifies the initializer `value` as a namespace object whose members belong to one package.
    pub fn identify_namespace(
        &self,
        bindings: &mut Bindings,
        value: NodeId,
    ) -> Option<BundledValue> {
        let tree = self.tree;
        let list = self.declarations.find_export_list(bindings, value)?;
        let owners: Vec<_> = tree
            .children(list)
            .filter_map(|property| {
                let index = self
                    .declarations
                    .resolve_alias(bindings, get_exported_value(tree, property))?;
                Some(self.regions.owners[index])
            })
            .collect();
        let package = owners
            .iter()
            .skip(owners.len() / 2)
            .chain(&owners)
            .find_map(|&owner| owner)?;
        if owners
            .iter()
            .filter(|&&owner| owner == Some(package))
            .count()
            * 4
            < owners.len() * 3
        {
            return None;
        }
        self.identify_export(bindings, value, &[package], MIN_EXPORT_SCORE)
            .or_else(|| {
                // Tree shaking leaves only the members that the application reads.
                let records = self.database.get_package(package).exports.get_records();
                let is_export = |key: &NodeId| {
                    records
                        .binary_search_by_key(&tree.name(*key), |record| record.name)
                        .is_ok()
                };
                let is_entry = tree.children(list).filter(is_export).count() * 2 > owners.len();
                Some(self.create_value(
                    package,
                    if is_entry {
                        Export::Namespace
                    } else {
                        Export::Unidentified
                    },
                ))
            })
    }
}

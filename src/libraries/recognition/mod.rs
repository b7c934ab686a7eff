//! Recognizes the code of npm packages in a bundle. See `docs/library-recognition.md`.

mod behavior;
mod bundle;
mod commonjs;
mod database;
mod escaping;
mod exports;
mod features;
mod gaps;
pub mod generation;
mod matching;
mod references;
mod regions;
mod scan;
mod sinks;
mod sketch;
mod units;
mod unmatched_exports;

use std::cell::{OnceCell, RefCell};

pub use database::Database;
use rustc_hash::{FxHashMap, FxHashSet};

use self::bundle::Bundle;
use self::database::PackageId;
use self::references::Resolver;
use crate::syntax::bindings::Bindings;
use crate::syntax::{NodeId, Tree};

/// A value that a bundled package exports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BundledValue {
    pub package: &'static str,
    pub export: Export,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Export {
    /// The module object or the default export.
    Namespace,
    Named(&'static str),
    Unidentified,
}

/// The packages in the scripts of one tree. Nothing is computed before the first query.
pub struct BundleIndex<'t> {
    tree: &'t Tree,
    /// `None` for the embedded signatures.
    database: Option<&'static Database>,
    resolver: OnceCell<Resolver<'t>>,
    references: OnceCell<Vec<(NodeId, BundledValue)>>,
    /// Keyed by package and by the index of the sink name.
    internal_sinks: RefCell<FxHashMap<(PackageId, usize), FxHashSet<NodeId>>>,
    intact_escaping: RefCell<FxHashMap<PackageId, bool>>,
}

impl<'t> BundleIndex<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self {
            tree,
            database: None,
            resolver: OnceCell::new(),
            references: OnceCell::new(),
            internal_sinks: RefCell::default(),
            intact_escaping: RefCell::default(),
        }
    }

    /// Like [`Self::new`], with other signatures than the embedded ones.
    pub fn with_database(tree: &'t Tree, database: &'static Database) -> Self {
        Self {
            database: Some(database),
            ..Self::new(tree)
        }
    }

    fn get_resolver(&self) -> &Resolver<'t> {
        self.resolver.get_or_init(|| {
            Resolver::new(Bundle::new(
                self.tree,
                self.database.unwrap_or_else(Database::get_embedded),
            ))
        })
    }

    fn get_bundle(&self) -> &Bundle<'t> {
        &self.get_resolver().bundle
    }

    fn iterate_packages(&self) -> impl Iterator<Item = &'static str> {
        let Bundle {
            regions, database, ..
        } = self.get_bundle();
        let database = *database;
        regions
            .packages
            .iter()
            .map(move |&id| database.get_package(id).name)
    }

    /// The sorted npm names of the recognized packages.
    pub fn list_packages(&self) -> Vec<&'static str> {
        features::sort_and_deduplicate(self.iterate_packages().collect())
    }

    /// Whether `package` is among [`Self::list_packages`].
    pub fn may_contain(&self, package: &str) -> bool {
        self.iterate_packages().any(|name| name == package)
    }

    /// The package whose code contains `node`.
    pub fn find_package_at(&self, node: NodeId) -> Option<&'static str> {
        let bundle = self.get_bundle();
        Some(bundle.database.get_package(bundle.find_owner(node)?).name)
    }

    /// The value of a package that `node`, an expression outside that package, denotes.
    pub fn resolve_reference(&self, bindings: &mut Bindings, node: NodeId) -> Option<BundledValue> {
        let resolver = self.get_resolver();
        if resolver.bundle.regions.packages.is_empty() {
            return None;
        }
        let value = resolver.resolve_expression(bindings, node)?.get_value()?;
        let is_region_root = resolver
            .bundle
            .find_nested_region(node)
            .is_some_and(|region| region.0 == node);
        (is_region_root || self.find_package_at(node) != Some(value.package)).then_some(value)
    }

    /// The outermost expressions in application code that denote a value of `package`.
    pub fn find_references(&self, bindings: &mut Bindings, package: &str) -> Vec<NodeId> {
        if !self.may_contain(package) {
            return Vec::new();
        }
        let references = self
            .references
            .get_or_init(|| self.get_resolver().list_references(bindings));
        references
            .iter()
            .filter(|entry| entry.1.package == package)
            .map(|entry| entry.0)
            .collect()
    }

    /// Whether the published package has the sink `node`: an assignment, call or property.
    pub fn is_internal_sink(&self, node: NodeId) -> bool {
        let bundle = self.get_bundle();
        let Some((package, name_index)) = bundle
            .find_owner(node)
            .zip(sinks::find_sink_name(self.tree, node))
        else {
            return false;
        };
        let find_recorded_sinks = || {
            let groups =
                sinks::collect_sink_groups(&bundle.declarations.units, name_index, |sink| {
                    bundle.find_owner(sink) == Some(package)
                });
            let records = bundle.database.get_package(package).sinks.get_records();
            let get_bound = |index: usize| {
                records.partition_point(|record| usize::from(record.name_index) < index)
            };
            sinks::find_recorded_sinks(
                &groups,
                &records[get_bound(name_index)..get_bound(name_index + 1)],
            )
        };
        sinks::has_constant_operand(self.tree, node)
            || self
                .internal_sinks
                .borrow_mut()
                .entry((package, name_index))
                .or_insert_with(find_recorded_sinks)
                .contains(&node)
    }

    /// Whether the escaping and sanitizing code of `package` shows no sign of tampering.
    pub fn has_intact_escaping(&self, package: &str) -> bool {
        let bundle = self.get_bundle();
        bundle.database.find_package(package).is_none_or(|id| {
            *self
                .intact_escaping
                .borrow_mut()
                .entry(id)
                .or_insert_with(|| {
                    let records = bundle.database.get_package(id).guards.get_records();
                    escaping::verify_guards(self.tree, bundle.list_region_roots(id), records)
                })
        })
    }
}

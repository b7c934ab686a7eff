//! Builds the signature database from reference bundles. See `scripts/signatures/generate.mjs`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use regex::Regex;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use super::database::{
    Database, ExportRecord, GuardRecord, Package, PackageId, Section, SinkRecord,
};
use super::escaping::{collect_guards, merge_guards};
use super::exports::{Declarations, get_exported_value};
use super::features::{is_callee, sort_and_deduplicate};
use super::scan::{Body, MIN_SIGNATURE_WEIGHT, Scan, mark_invoked};
use super::sinks::{SINK_NAMES, collect_sink_groups};
use super::sketch::SketchLevels;
use super::units::TOOL_DATA_KEYS;
use crate::syntax::bindings::Bindings;
use crate::syntax::{Kind, NodeId, Tree};

/// In a release with more functions, only those with the highest weight get a signature.
const MAX_FUNCTIONS_PER_RELEASE: usize = 4000;
const MAX_BANDED_FUNCTIONS_PER_RELEASE: usize = 160;
const MAX_BAND_OWNERS: usize = 2;

const MAX_COMMON_ESCAPER_WEIGHT: u32 = 18;
/// The helpers of esbuild and TypeScript, then those of Babel.
const HELPER_NAME_PATTERN: &str = r"^(__[a-z]|ownKeys|asyncGeneratorStep|_(typeof|extends|defineProp|objectSpread|objectWithout|toPr|toConsumable|slicedTo|arrayLike|arrayWith|iterableTo|nonIterable|unsupportedIterable|createClass|classCallCheck|createForOf|asyncToGenerator))";
const MAX_COMPILER_HELPER_NODES: usize = 1000;

/// An unminified bundle that exports the namespace of each entry point under its specifier.
#[derive(Deserialize)]
pub struct ReferenceBundle {
    pub package: String,
    pub path: String,
    /// The sorted byte ranges of the package's own modules.
    ranges: Vec<(usize, usize)>,
    entries: Vec<String>,
    /// A pattern for the export names to record.
    exports: String,
    /// Maps the name of an internal function to the export that it stands for.
    aliases: BTreeMap<String, String>,
    /// The names of sanitizing functions.
    guards: Vec<String>,
    /// Whether every bundle of the package holds a large part of it.
    monolithic: bool,
}

impl ReferenceBundle {
    fn is_owned(&self, tree: &Tree, node: NodeId) -> bool {
        let offset = tree.span(node).start;
        let index = self.ranges.partition_point(|range| range.1 <= offset);
        self.ranges
            .get(index)
            .is_some_and(|range| range.0 <= offset)
    }
}

#[derive(Default)]
struct PackageRecords {
    release_count: u8,
    /// The weight of the smallest release.
    weight: Option<u32>,
    is_commonjs: bool,
    is_sdk: bool,
    is_monolithic: bool,
    functions: Vec<u64>,
    bands: Vec<u64>,
    exports: Vec<ExportRecord>,
    sinks: Vec<SinkRecord>,
    guards: Vec<GuardRecord>,
}

#[derive(Default)]
pub struct Generator {
    packages: BTreeMap<String, PackageRecords>,
    /// The hashes of compiler helpers, which packages embed and application code calls too.
    helper_hashes: FxHashSet<u64>,
}

impl Generator {
    /// Records one release of a package. `tree` holds the parsed file of `bundle`.
    pub fn add_bundle(
        &mut self,
        bundle: &ReferenceBundle,
        tree: &Tree,
    ) -> Result<(), regex::Error> {
        let records = self.packages.entry(bundle.package.clone()).or_default();
        let declarations = Declarations::new(tree);
        let is_owned = |node| bundle.is_owned(tree, node);
        let scan = Scan::new(&declarations.units);
        records.add_functions(bundle, tree, &scan);
        let helper_pattern = Regex::new(HELPER_NAME_PATTERN)?;
        for (index, unit) in declarations.units.list.iter().enumerate() {
            if helper_pattern.is_match(tree.name(unit.name))
                && tree.subtree_size(unit.node) < MAX_COMPILER_HELPER_NODES
            {
                for body in &scan.bodies[scan.get_body_range(index)] {
                    self.helper_hashes.extend(
                        scan.compute_bands(body)
                            .into_iter()
                            .flatten()
                            .chain([body.hash]),
                    );
                }
            }
        }
        let exports = collect_exports(bundle, &declarations)?;
        records.is_commonjs |= exports.len() <= 1 && tree.key_nodes_named("exports").any(is_owned);
        records.exports.extend(exports);
        records.is_monolithic = bundle.monolithic;
        records.is_sdk |= TOOL_DATA_KEYS
            .iter()
            .flat_map(|key| tree.key_nodes_named(key))
            .any(is_owned);
        for name_index in 0..SINK_NAMES.len() {
            let groups = collect_sink_groups(&declarations.units, name_index, is_owned);
            records
                .sinks
                .extend(groups.into_iter().map(|group| SinkRecord {
                    name_index: name_index as u8,
                    release_index: records.release_count,
                    use_count: group.nodes.len() as u32,
                    features: group.features.to_sketch(),
                }));
        }
        let roots = declarations
            .units
            .list
            .iter()
            .map(|unit| unit.node)
            .filter(|&node| is_owned(node));
        records
            .guards
            .extend(collect_guards(tree, roots, &bundle.guards));
        records.release_count += 1;
        Ok(())
    }

    pub fn finish(self) -> Database {
        let mut entries: Vec<_> = self.packages.into_iter().collect();
        assert!(
            entries.len() <= usize::from(PackageId::MAX),
            "`PackageId` is too narrow for {} packages",
            entries.len()
        );
        entries.sort_by_key(|entry| entry.1.weight);
        let (mut packages, mut functions, mut bands) = (Vec::new(), Vec::new(), Vec::new());
        for ((name, mut records), id) in entries.into_iter().zip(0..) {
            functions.extend(records.functions.iter().map(|&hash| (hash, id)));
            bands.extend(records.bands.iter().map(|&hash| (hash, id)));
            records.sinks.sort_unstable();
            packages.push(Package {
                name: name.leak(),
                min_weight: records.compute_min_weight(),
                is_commonjs: records.is_commonjs,
                is_sdk: records.is_sdk,
                exports: Section::new(&sort_and_deduplicate(records.exports)),
                sinks: Section::new(&records.sinks),
                guards: Section::new(&merge_guards(records.guards)),
            });
        }

        // A band that several packages have consists of common features, or lies in vendored code.
        for owners in sort_and_deduplicate(bands).chunk_by(|left, right| left.0 == right.0) {
            if owners.len() <= MAX_BAND_OWNERS {
                functions.push(owners[0]);
            }
        }
        functions.retain(|function| !self.helper_hashes.contains(&function.0));
        Database::new(packages, functions.into_iter())
    }
}

impl PackageRecords {
    /// Returns the total weight of matched functions that identifies the package. It is higher for a
    /// monolithic package, so that a dependency that it vendors does not identify it.
    fn compute_min_weight(&self) -> u32 {
        let weight = self.weight.unwrap_or(0);
        let share = if self.is_monolithic {
            weight / 10
        } else {
            (weight / 500).min(100)
        };
        share.max(12).min(weight * 3 / 5).max(MIN_SIGNATURE_WEIGHT)
    }

    fn add_functions(&mut self, bundle: &ReferenceBundle, tree: &Tree, scan: &Scan) {
        let mut bodies: Vec<_> = scan
            .bodies
            .iter()
            .filter(|body| body.weight >= MIN_SIGNATURE_WEIGHT && bundle.is_owned(tree, body.node))
            .collect();
        bodies.retain(|body| !is_common_escaper(tree, body));
        bodies.sort_by_key(|body| (Reverse(body.weight), body.hash, is_callee(tree, body.node)));
        bodies.dedup_by_key(|body| (body.hash, is_callee(tree, body.node)));
        let weight = bodies.iter().map(|body| body.weight).sum();
        self.weight = Some(self.weight.map_or(weight, |other| other.min(weight)));
        for (rank, body) in bodies
            .into_iter()
            .take(MAX_FUNCTIONS_PER_RELEASE)
            .enumerate()
        {
            let mark = |hash| {
                if is_callee(tree, body.node) {
                    mark_invoked(hash)
                } else {
                    hash
                }
            };
            self.functions.push(mark(body.hash));
            if rank < MAX_BANDED_FUNCTIONS_PER_RELEASE {
                self.bands
                    .extend(scan.compute_bands(body).into_iter().flatten().map(mark));
            }
        }
    }
}

/// Whether `body` is an entity table or a chain of `replace` calls, as applications write them too.
fn is_common_escaper(tree: &Tree, body: &Body) -> bool {
    let has_key = |key| {
        tree.local_descendants(body.node)
            .any(|node| tree.name(node) == key)
    };
    body.weight <= MAX_COMMON_ESCAPER_WEIGHT && has_key("&lt;") && !has_key("charCodeAt")
}

/// Lists the initializer and name of each export. The root namespace and its default export have no name.
fn list_exports<'a>(
    bundle: &'a ReferenceBundle,
    declarations: &Declarations<'a>,
    bindings: &mut Bindings,
) -> Vec<(NodeId, &'a str)> {
    let (units, tree) = (&declarations.units, declarations.units.tree);
    let mut exports = Vec::new();
    for (entry_index, entry) in bundle.entries.iter().enumerate() {
        let export = tree
            .key_nodes_named(entry)
            .find(|&node| tree.kind(node) == Kind::Export);
        let Some(index) =
            export.and_then(|export| units.find_definition(bindings, tree.first_child(export)))
        else {
            continue;
        };
        let Some(list) = declarations.find_export_list(bindings, units.list[index].value) else {
            continue;
        };
        exports.push((units.list[index].value, ""));
        for property in tree.children(list) {
            let name = match tree.name(property) {
                "default" if entry_index == 0 => "",
                "default" => entry
                    .rsplit('/')
                    .next()
                    .unwrap_or(entry)
                    .trim_end_matches(".js"),
                name => name,
            };
            let target = declarations.resolve_alias(bindings, get_exported_value(tree, property));
            exports.extend(target.map(|index| (units.list[index].value, name)));
        }
    }
    exports
}

fn collect_exports(
    bundle: &ReferenceBundle,
    declarations: &Declarations,
) -> Result<Vec<ExportRecord>, regex::Error> {
    let (units, tree) = (&declarations.units, declarations.units.tree);
    let mut bindings = Bindings::new(tree);
    let pattern = Regex::new(&bundle.exports)?;
    let mut exports = list_exports(bundle, declarations, &mut bindings);
    exports.retain(|&(value, name)| {
        bundle.is_owned(tree, value) && (name.is_empty() || pattern.is_match(name))
    });
    // Of several names for one value, prefer the default export, then the name of its variable.
    exports.sort_by_key(|&(value, name)| {
        let variable = tree
            .name(tree.first_child(tree.parent(value)))
            .trim_end_matches(char::is_numeric);
        (
            value,
            !name.is_empty(),
            variable.trim_end_matches("_default") != name,
        )
    });
    exports.dedup_by_key(|export| export.0);
    for unit in units
        .list
        .iter()
        .filter(|unit| bundle.is_owned(tree, unit.node))
    {
        exports.extend(
            bundle
                .aliases
                .get(tree.name(unit.name).trim_end_matches(char::is_numeric))
                .map(|name| (unit.value, name.as_str())),
        );
    }
    let records = exports.into_iter().filter_map(|(value, name)| {
        let description = declarations.describe_value(&mut bindings, value)?;
        Some(ExportRecord {
            name: name.to_owned().leak(),
            shape: description.shape,
            parameter_count: description.parameter_count,
            sketches: description.sketches.map(SketchLevels::to_sketch),
        })
    });
    Ok(records.collect())
}

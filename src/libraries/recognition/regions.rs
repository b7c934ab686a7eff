//! Decides which code belongs to which package.
//!
//! Matched units with matched neighbors are the seeds, from which `gaps` grows the regions.

use super::database::{Database, PackageId};
use super::exports::Declarations;
use super::features::is_callee;
use super::matching::{Match, Matches};
use super::scan::Scan;
use super::units::TOOL_DATA_KEYS;
use crate::syntax::bindings::Bindings;
use crate::syntax::{Kind, NodeId};

/// Seeds of one package with at most this many unmatched units between them form a cluster.
const MAX_CLUSTER_GAP: usize = 24;
/// A cluster or nested function of less weight can be a coincidence.
const MIN_CLUSTER_WEIGHT: u32 = 10;
/// A lighter seed at the edge of a cluster counts only if it is adjacent to the next one.
const MIN_EDGE_WEIGHT: u32 = 6;

pub(super) struct Regions {
    /// Indexed by unit.
    pub owners: Vec<Option<PackageId>>,
    /// Indexed by unit: the packages of the nearest seeds before and after it.
    pub neighbors: Vec<[Option<PackageId>; 2]>,
    /// Functions and classes of packages inside other units, in source order.
    pub nested: Vec<(NodeId, PackageId)>,
    pub packages: Vec<PackageId>,
}

pub(super) struct Solver<'a> {
    pub database: &'a Database,
    pub declarations: &'a Declarations<'a>,
    pub scan: Scan,
    pub bindings: Bindings<'a>,
    /// The sorted nodes that mention one of `TOOL_DATA_KEYS`.
    tool_data_nodes: Vec<NodeId>,
    pub regions: Regions,
}

impl Regions {
    pub fn new(database: &Database, declarations: &Declarations) -> Self {
        let (tree, unit_count) = (declarations.units.tree, declarations.units.list.len());
        let mut tool_data_nodes: Vec<_> = TOOL_DATA_KEYS
            .iter()
            .flat_map(|key| tree.key_nodes_named(key))
            .collect();
        tool_data_nodes.sort_unstable();
        let mut solver = Solver {
            database,
            declarations,
            scan: Scan::new(&declarations.units),
            bindings: Bindings::new(tree),
            tool_data_nodes,
            regions: Self {
                owners: vec![None; unit_count],
                neighbors: vec![[None; 2]; unit_count],
                nested: Vec::new(),
                packages: Vec::new(),
            },
        };
        solver.add_matched_code();
        if !solver.regions.packages.is_empty() {
            solver.fill_gaps();
        }
        solver.regions
    }
}

/// A matched unit.
#[derive(Clone, Copy)]
struct Seed {
    unit_index: usize,
    /// The number of unmatched units before it that have features.
    position: usize,
    found: Match,
}

/// Removes the seeds that have too few neighbors. `seeds` is in source order.
fn filter_clusters(mut seeds: Vec<Seed>) -> Vec<Seed> {
    seeds.sort_by_key(|seed| seed.found.package);
    let clusters = seeds.chunk_by(|left, right| {
        left.found.package == right.found.package
            && right.position - left.position <= MAX_CLUSTER_GAP
    });
    let is_stray = |edge: &Seed, inner: &Seed| {
        edge.found.weight < MIN_EDGE_WEIGHT && edge.position.abs_diff(inner.position) > 1
    };
    let mut confirmed = Vec::new();
    for mut cluster in clusters {
        while let [edge, inner, ..] = cluster
            && is_stray(edge, inner)
        {
            cluster = &cluster[1..];
        }
        while let [.., inner, edge] = cluster
            && is_stray(edge, inner)
        {
            cluster = &cluster[..cluster.len() - 1];
        }
        if cluster.iter().map(|seed| seed.found.weight).sum::<u32>() >= MIN_CLUSTER_WEIGHT {
            confirmed.extend(cluster);
        }
    }
    confirmed
}

impl Solver<'_> {
    pub fn find_tool_data_keys(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let first = self.tool_data_nodes.partition_point(|&key| key < node);
        let tree = self.declarations.units.tree;
        self.tool_data_nodes[first..]
            .iter()
            .copied()
            .take_while(move |&key| tree.contains(node, key))
    }

    pub fn may_belong_to(&self, node: NodeId, package: PackageId) -> bool {
        let is_sdk = self.database.get_package(package).is_sdk;
        // An SDK mentions the keys too, but sets a handler only on `this`.
        let tree = self.declarations.units.tree;
        let sets_handler = |key| {
            tree.kind(key) == Kind::Member
                && tree.name(key).starts_with("on")
                && tree.is_written(key)
                && tree.kind(tree.first_child(key)) != Kind::This
        };
        !self
            .find_tool_data_keys(node)
            .any(|key| !is_sdk || sets_handler(key))
    }

    fn add_matched_code(&mut self) {
        let units = &self.declarations.units;
        let matches = Matches::new(self.database, units, &self.scan);
        let (mut seeds, mut nested, mut position) = (Vec::new(), Vec::new(), 0);
        for (unit_index, unit) in units.list.iter().enumerate() {
            match matches.match_unit(unit_index) {
                Some(found) if self.may_belong_to(unit.node, found.package) => seeds.push(Seed {
                    unit_index,
                    position,
                    found,
                }),
                _ => {
                    position += usize::from(self.scan.has_features(unit_index));
                    nested.extend(matches.find_nested_matches(unit_index));
                }
            }
        }
        nested.retain(|&(node, found)| {
            found.weight >= MIN_EDGE_WEIGHT && self.may_belong_to(node, found.package)
        });
        let mut weights = vec![0; self.database.packages.len()];
        let seeds = filter_clusters(seeds);
        // Light constants such as React's symbols are copied between packages.
        let distinctive_seeds = seeds.iter().filter(|seed| {
            seed.found.weight >= MIN_EDGE_WEIGHT
                || self.scan.get_body_range(seed.unit_index).len() > 1
        });
        for found in distinctive_seeds
            .map(|seed| seed.found)
            .chain(nested.iter().map(|entry| entry.1))
        {
            weights[usize::from(found.package)] += found.weight;
        }
        let is_present = |package: PackageId| {
            weights[usize::from(package)] >= self.database.get_package(package).min_weight
        };
        self.regions.packages = (0..weights.len())
            .map(|id| id as PackageId)
            .filter(|&id| is_present(id))
            .collect();
        for seed in seeds
            .into_iter()
            .filter(|seed| is_present(seed.found.package))
        {
            self.regions.owners[seed.unit_index] = Some(seed.found.package);
        }
        // A light function could be the application's own, unless it is called in place.
        nested.retain(|&(node, found)| {
            is_present(found.package)
                && (found.weight >= MIN_CLUSTER_WEIGHT || is_callee(units.tree, node))
        });
        self.regions.nested = nested
            .into_iter()
            .map(|(node, found)| (node, found.package))
            .collect();
    }
}

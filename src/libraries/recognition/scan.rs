//! The single pass over the tree: hashes each function and lists the free names of each unit.

use std::ops::Range;

use super::features::{GLOBALS, hash_feature, mix_bits};
use super::units::Units;
use crate::syntax::{Kind, NodeId, Symbol};

/// A string of this length is as distinctive as several property names.
const LONG_STRING_BYTES: usize = 24;
/// Lighter functions are too common to have a signature.
pub(super) const MIN_SIGNATURE_WEIGHT: u32 = 3;
/// A body with this many features can also be matched approximately.
const MIN_BAND_FEATURES: usize = 9;
pub(super) const BAND_COUNT: usize = 6;

/// A function, or the code of a unit outside its functions.
pub(super) struct Body {
    pub node: NodeId,
    /// The hash of its set of features, without those of nested functions.
    pub hash: u64,
    /// The number of features. A long string counts several times.
    pub weight: u32,
    features: Range<usize>,
    /// The indices of the directly nested functions.
    pub children: Range<usize>,
}

/// Marks `hash` as that of a function that the package itself invokes immediately, as opposed to one
/// that a minifier moved to its only call.
pub(super) fn mark_invoked(hash: u64) -> u64 {
    mix_bits(hash)
}

pub(super) struct Scan {
    /// A body precedes its nested functions.
    pub bodies: Vec<Body>,
    features: Vec<u32>,
    free_names: Vec<Symbol>,
    /// For each unit and for the end: the first index in `bodies` and in `free_names`.
    offsets: Vec<[usize; 2]>,
}

#[derive(Clone, Copy, Default)]
struct SymbolState {
    /// 0 for text that is no feature.
    hash: u32,
    weight: u8,
    is_hashed: bool,
    is_global: bool,
    /// One-based indices of the last body or unit that used, read or declared the symbol.
    last_body: u32,
    last_reading_unit: u32,
    last_declaring_unit: u32,
}

impl Scan {
    pub fn new(units: &Units) -> Self {
        let mut states = vec![SymbolState::default(); units.tree.symbol_count()];
        for symbol in GLOBALS
            .iter()
            .filter_map(|name| units.tree.find_symbol(name))
        {
            states[symbol.index()].is_global = true;
        }
        let mut scan = Self {
            bodies: Vec::with_capacity(units.list.len() * 3),
            features: Vec::new(),
            free_names: Vec::new(),
            offsets: vec![[0, 0]],
        };
        for (unit, unit_number) in units.list.iter().zip(1..) {
            let (mut body_index, first_name) = (scan.bodies.len(), scan.free_names.len());
            scan.add_body(unit.node);
            while body_index < scan.bodies.len() {
                scan.scan_body(units, &mut states, body_index, unit_number);
                body_index += 1;
            }
            // A name that is declared anywhere in the unit is taken as local, which spares a scope analysis.
            let is_local =
                |symbol: &mut Symbol| states[symbol.index()].last_declaring_unit == unit_number;
            scan.free_names
                .extract_if(first_name.., is_local)
                .for_each(drop);
            scan.offsets
                .push([scan.bodies.len(), scan.free_names.len()]);
        }
        scan
    }

    /// The indices of the bodies of a unit. The first is its code outside functions.
    pub fn get_body_range(&self, unit_index: usize) -> Range<usize> {
        self.offsets[unit_index][0]..self.offsets[unit_index + 1][0]
    }

    /// Locality-sensitive hashes: each covers the three least features under one permutation, so two
    /// bodies with the Jaccard index J agree on it with a probability of about J³.
    pub fn compute_bands(&self, body: &Body) -> Option<[u64; BAND_COUNT]> {
        let features = self.features[body.features.clone()]
            .iter()
            .filter(|&&hash| hash != 0);
        let compute_band = |band: usize| {
            let mut least = [u64::MAX; 3];
            for &feature in features.clone() {
                let mut rank = mix_bits(u64::from(feature) | (band as u64 + 1) << 32);
                for slot in &mut least {
                    (*slot, rank) = (rank.min(*slot), rank.max(*slot));
                }
            }
            least
                .into_iter()
                .fold(0, |hash, rank| mix_bits(hash ^ rank))
        };
        (body.features.len() >= MIN_BAND_FEATURES).then(|| std::array::from_fn(compute_band))
    }

    pub fn has_features(&self, unit_index: usize) -> bool {
        self.bodies[self.get_body_range(unit_index)]
            .iter()
            .any(|body| body.weight > 0)
    }

    pub fn get_free_names(&self, unit_index: usize) -> &[Symbol] {
        &self.free_names[self.offsets[unit_index][1]..self.offsets[unit_index + 1][1]]
    }

    fn add_body(&mut self, node: NodeId) {
        self.bodies.push(Body {
            node,
            hash: 0,
            weight: 0,
            features: 0..0,
            children: 0..0,
        });
    }

    fn scan_body(
        &mut self,
        units: &Units,
        states: &mut [SymbolState],
        index: usize,
        unit_number: u32,
    ) {
        let tree = units.tree;
        let (root, first_child) = (self.bodies[index].node, self.bodies.len());
        let (body_number, first_feature) = (index as u32 + 1, self.features.len());
        let (mut hash, mut weight) = (0u64, 0);
        for node in tree.local_descendants(root) {
            let kind = tree.kind(node);
            if !matches!(
                kind,
                Kind::Name
                    | Kind::Member
                    | Kind::Bind
                    | Kind::Property
                    | Kind::Text
                    | Kind::Regex
                    | Kind::Function
            ) {
                continue;
            }
            let symbol = tree.symbol(node);
            let state = &mut states[symbol.index()];
            match kind {
                Kind::Name if !state.is_global => {
                    if state.last_reading_unit != unit_number {
                        state.last_reading_unit = unit_number;
                        self.free_names.push(symbol);
                    }
                }
                Kind::Bind => state.last_declaring_unit = unit_number,
                // A class may have been inlined into an application function, which its members say nothing about.
                Kind::Property if tree.kind(tree.parent(node)) == Kind::Class => {}
                Kind::Function => {
                    state.last_declaring_unit = unit_number;
                    self.add_body(node);
                }
                _ if state.last_body != body_number => {
                    state.last_body = body_number;
                    if !state.is_hashed {
                        state.is_hashed = true;
                        let text = tree.symbol_text(symbol);
                        if let Some(hash) = hash_feature(text) {
                            state.hash = hash;
                            state.weight = if text.len() < LONG_STRING_BYTES { 1 } else { 3 };
                        }
                    }
                    hash = hash.wrapping_add(mix_bits(u64::from(state.hash)));
                    weight += u32::from(state.weight);
                    self.features.push(state.hash);
                }
                _ => {}
            }
        }
        self.bodies[index] = Body {
            node: root,
            hash,
            weight,
            features: first_feature..self.features.len(),
            children: first_child..self.bodies.len(),
        };
    }
}

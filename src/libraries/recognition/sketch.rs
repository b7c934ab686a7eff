//! Fixed-size summaries of hash sets, from which their similarity can be estimated.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

const LEVEL_COUNT: usize = 8;
/// A sketch is taken from the lowest level that has at most this many bits set.
const MAX_SET_BITS: u32 = 64;

/// The expected size of a set, indexed by the number of bits that it sets.
static SET_SIZES: LazyLock<[f32; 129]> =
    LazyLock::new(|| std::array::from_fn(|bits| -128.0 * (1.0 - bits as f32 / 128.5).ln()));

fn estimate_size(bits: u128) -> f32 {
    SET_SIZES[bits.count_ones() as usize]
}

/// A one-hash Bloom filter over the hashes that end in at least `level` zero bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Sketch {
    level: u8,
    bits: [u8; 16],
}

impl Sketch {
    pub fn estimate_size(&self) -> f32 {
        estimate_size(u128::from_le_bytes(self.bits)) * f32::from(1u8 << self.level)
    }
}

/// The filters of one set at every level, so that it can be compared with any [`Sketch`].
#[derive(Clone, Copy, Default)]
pub(super) struct SketchLevels([u128; LEVEL_COUNT]);

impl SketchLevels {
    pub fn from_hashes(hashes: impl IntoIterator<Item = u32>) -> Self {
        let mut levels = Self::default();
        hashes.into_iter().for_each(|hash| levels.insert(hash));
        levels
    }

    pub fn insert(&mut self, hash: u32) {
        let level_count = (hash.trailing_zeros() as usize + 1).min(LEVEL_COUNT);
        for bits in &mut self.0[..level_count] {
            *bits |= 1 << (hash >> 25);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (bits, other_bits) in self.0.iter_mut().zip(other.0) {
            *bits |= other_bits;
        }
    }

    pub fn estimate_size(&self) -> f32 {
        self.to_sketch().estimate_size()
    }

    pub fn to_sketch(self) -> Sketch {
        let level = self
            .0
            .iter()
            .position(|bits| bits.count_ones() <= MAX_SET_BITS);
        let level = level.unwrap_or(LEVEL_COUNT - 1);
        Sketch {
            level: level as u8,
            bits: self.0[level].to_le_bytes(),
        }
    }

    /// The estimated sizes of the intersection, the union and the set of `sketch`.
    fn estimate_overlap(&self, sketch: &Sketch) -> [f32; 3] {
        let own_bits = self.0[usize::from(sketch.level)];
        let other_bits = u128::from_le_bytes(sketch.bits);
        let (union, other) = (
            estimate_size(own_bits | other_bits),
            estimate_size(other_bits),
        );
        [
            (estimate_size(own_bits) + other - union).max(0.0),
            union,
            other,
        ]
    }

    /// The Jaccard index of the two sets.
    pub fn compute_similarity(&self, sketch: &Sketch) -> f32 {
        let [intersection, union, _] = self.estimate_overlap(sketch);
        if union == 0.0 {
            1.0
        } else {
            intersection / union
        }
    }

    /// The fraction of the set of `sketch` that this set contains.
    pub fn compute_containment(&self, sketch: &Sketch) -> f32 {
        let [intersection, _, other] = self.estimate_overlap(sketch);
        intersection / other.max(f32::MIN_POSITIVE)
    }
}

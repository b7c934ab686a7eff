//! The format of `rules/signatures/signatures.bin`.
//!
//! The function table is searched in place. A package's records are decoded when first needed.

use std::sync::{LazyLock, OnceLock};

use serde::{Deserialize, Serialize};

use super::sketch::Sketch;

const BUCKET_BITS: u32 = 12;

static EMBEDDED: LazyLock<Database> =
    LazyLock::new(|| Database::decode(include_bytes!("../../../rules/signatures/signatures.bin")));

/// An index into [`Database::packages`].
pub(super) type PackageId = u8;

#[derive(Default, Serialize, Deserialize)]
pub struct Database {
    /// Little-endian `u32` offsets into `functions`, indexed by the top bits of a hash.
    buckets: &'static [u8],
    /// Four bytes for each function: three more bytes of its hash, and its package.
    functions: &'static [u8],
    /// Sorted by size, smallest first.
    pub(super) packages: Vec<Package>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Package {
    pub name: &'static str,
    /// The number of matched features from which the package counts as present.
    pub min_weight: u32,
    /// Whether its entry points are CommonJS modules.
    pub is_commonjs: bool,
    /// Whether it mentions the keys through which a view receives tool data.
    pub is_sdk: bool,
    pub exports: Section<ExportRecord>,
    pub sinks: Section<SinkRecord>,
    pub guards: Section<GuardRecord>,
}

/// Records that are decoded on first use.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Section<T> {
    bytes: &'static [u8],
    #[serde(skip)]
    records: OnceLock<Vec<T>>,
}

impl<T: Serialize + Deserialize<'static>> Section<T> {
    pub fn new(records: &[T]) -> Self {
        Self {
            bytes: encode_value(&records).leak(),
            records: OnceLock::new(),
        }
    }

    pub fn get_records(&self) -> &[T] {
        self.records
            .get_or_init(|| postcard::from_bytes(self.bytes).unwrap_or_default())
    }
}

/// The kind of expression that initializes an export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Shape {
    Function,
    Class,
    Namespace,
    Other,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct ExportRecord {
    /// Empty for the module object and the default export.
    pub name: &'static str,
    pub shape: Shape,
    /// For a call, the number of arguments.
    pub parameter_count: u8,
    /// The tokens of the declaration, and of those within one and two references of it.
    pub sketches: [Sketch; 3],
}

/// The uses of one sink name in one function.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct SinkRecord {
    /// An index into `SINK_NAMES`.
    pub name_index: u8,
    /// Distinguishes the recorded versions of the package.
    pub release_index: u8,
    pub use_count: u32,
    pub features: Sketch,
}

/// A function that escapes or sanitizes, or that calls one that does.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct GuardRecord {
    /// The hash of the function's features other than regexes and entities, or of its property name.
    pub key: u32,
    pub check: GuardCheck,
}

/// The reachable entities for `<` and `"`, then the reachable regexes that mention each.
pub(super) type EscapeCounts = [u8; 4];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum GuardCheck {
    /// A function that must still reach an escaper.
    Caller(EscapeCounts),
    /// A function that replaces characters with entities.
    Escaper(EscapeCounts, Behavior),
    /// A function that `packages.json` names. Its features find it in other releases.
    Sanitizer(Behavior, Sketch),
    /// The property that holds a sanitizer.
    SanitizerProperty,
}

/// What a function does when none of its conditions holds, and when all do.
pub(super) type Behavior = [Trace; 2];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Trace {
    /// The hash and size of the set of properties that the run accesses.
    pub property_hash: u32,
    pub property_count: u32,
    pub returns_parameter: bool,
}

fn encode_value(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    postcard::to_extend(value, &mut bytes).expect("records contain only serializable types");
    bytes
}

fn split_hash(hash: u64) -> (usize, [u8; 3]) {
    let [first, second, third, ..] = hash.to_le_bytes();
    (
        (hash >> (64 - BUCKET_BITS)) as usize,
        [first, second, third],
    )
}

impl Database {
    pub fn get_embedded() -> &'static Self {
        &EMBEDDED
    }

    /// Returns an empty database if `bytes` is not the output of [`Self::encode`].
    pub fn decode(bytes: &'static [u8]) -> Self {
        postcard::from_bytes(bytes).unwrap_or_default()
    }

    pub fn encode(&self) -> Vec<u8> {
        encode_value(self)
    }

    pub(super) fn new(
        packages: Vec<Package>,
        functions: impl Iterator<Item = (u64, PackageId)>,
    ) -> Self {
        let mut entries: Vec<_> = functions
            .map(|(hash, package)| (split_hash(hash), package))
            .collect();
        entries.sort_unstable();
        entries.dedup();
        let buckets = (0..=1 << BUCKET_BITS).flat_map(|bucket| {
            (entries.partition_point(|entry| entry.0.0 < bucket) as u32).to_le_bytes()
        });
        let functions = entries
            .iter()
            .flat_map(|&((_, [first, second, third]), package)| [first, second, third, package]);
        Self {
            buckets: Vec::from_iter(buckets).leak(),
            functions: Vec::from_iter(functions).leak(),
            packages,
        }
    }

    pub(super) fn get_package(&self, id: PackageId) -> &Package {
        &self.packages[usize::from(id)]
    }

    pub(super) fn find_package(&self, name: &str) -> Option<PackageId> {
        let index = self
            .packages
            .iter()
            .position(|package| package.name == name)?;
        Some(index as PackageId)
    }

    /// The packages that have a function with `hash`, smallest first.
    pub(super) fn find_owners(&self, hash: u64) -> impl Iterator<Item = PackageId> + Clone + use<> {
        let (bucket, key) = split_hash(hash);
        let entries: &'static [[u8; 4]] = match self.buckets.as_chunks().0.get(bucket..bucket + 2) {
            Some(&[start, end]) => {
                &self.functions.as_chunks().0
                    [u32::from_le_bytes(start) as usize..u32::from_le_bytes(end) as usize]
            }
            _ => &[],
        };
        let key = u32::from_be_bytes([0, key[0], key[1], key[2]]);
        let get_key = |entry: &[u8; 4]| u32::from_be_bytes(*entry) >> 8;
        entries[entries.partition_point(|entry| get_key(entry) < key)..]
            .iter()
            .take_while(move |entry| get_key(entry) == key)
            .map(|entry| entry[3])
    }
}

//! Recognizes libraries in bundles, and applies the models in `rules/libraries/`.

mod access_path;
mod callers;
mod conditions;
pub mod model;
mod overrides;
mod path_values;
mod prefixes;
pub mod recognition;
mod registry;
mod resolver;
mod schemas;
mod summaries;
mod templates;
mod validation;

pub use access_path::AccessPath;
pub use conditions::Applicability;
pub use path_values::PathMatch;
pub use registry::{Registry, find_intrinsic};
pub use resolver::{LibraryResolver, Origin, find_global_references};

//! Source files, locations, and mappings from sliced or decoded text back to them.

pub mod atomic_write;
pub mod digest;
pub mod encoding;
mod escapes;
mod file;
mod files;
pub mod imports;
pub mod limits;
mod location;
mod mapped;
pub mod package_name;
pub mod path_serde;
pub mod paths;
mod resolver_file_system;
pub mod temporary;
pub mod words;
pub mod workspaces;

pub use escapes::EscapeSyntax;
pub use file::{MINIFIED_LINE_LENGTH, SourceFile};
pub use files::{FileRoot, ImportAlias};
pub use location::{AnalysisError, Excerpt, Location};
pub use mapped::MappedText;

/// The placeholder for an unknown part of a string. HTML, CSS, JavaScript and URL parsers all
/// accept it as an identifier, so a hole causes no syntax error.
pub const HOLE: &str = "__unknown__";

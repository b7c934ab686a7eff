//! MCP messages and the snapshot format.

pub mod error_codes;
pub mod probe;
pub mod redaction;
pub mod snapshot;
pub mod view_references;

//! The server model that rules check, independent of the input type.

pub mod bridge;
pub mod browser;
pub mod comparison;
pub mod facts;
pub mod finding;
pub mod hidden_text;
mod json;
mod server;
pub mod server_facts;
pub mod spelling;
pub mod text;
mod tool;
pub mod wire;

pub use json::{Json, JsonValue, Member};
pub use server::{AddedDomain, App, Artifact, InputKind, Metadata, Server, Tool, UnsetOption};
pub use tool::{FLAT_BINDING, HEADER_ANNOTATION, OPENAI_BINDING};

pub const EXTENSION: &str = "io.modelcontextprotocol/ui";
pub const DISPLAY_MODES: &[&str] = &["inline", "fullscreen", "pip"];
pub const MIME_TYPE: &str = "text/html;profile=mcp-app";

//! The language-independent syntax tree and its evaluator.
//!
//! JavaScript, TypeScript and Python are lowered to the same node kinds, so one evaluator handles
//! views and servers. Only the tree is built eagerly. Bindings and values are computed on demand,
//! starting from the queried nodes.

pub mod bindings;
mod builder;
pub mod js;
mod node;
pub mod python;
pub mod svelte;
mod symbols;
pub mod template;
mod tree;
pub mod vue;

pub use bindings::Variable;
pub use builder::Builder;
pub use node::{Flags, Kind, NodeId, Op};
pub use symbols::Symbol;
pub use tree::{Script, Tree};

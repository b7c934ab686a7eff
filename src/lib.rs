//! Security linter and auditor for MCP Apps.
//!
//! [`discovery`] and [`client`] build the [`model`], in which [`view`] has reduced each view to
//! facts. [`rules`] turn the model into findings, and [`report`] prints them.

pub mod browser;
pub mod cli;
pub mod client;
pub mod config;
pub mod dataflow;
pub mod discovery;
pub mod engine;
pub mod fix;
pub mod libraries;
pub mod lsp;
pub mod model;
pub mod policy;
pub mod protocol;
pub mod report;
pub mod rules;
pub mod secrets;
pub mod source;
pub mod syntax;
pub mod view;
pub mod worker;

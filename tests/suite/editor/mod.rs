//! The language server, and the GitHub Action's scripts.

mod actions;
mod apps;
pub mod client;
mod components;
mod diagnostics;
mod github_action;
mod monorepo;
mod neovim;
mod protocol;
mod suppressions;
mod workspace;

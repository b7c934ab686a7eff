//! Every test that runs the binary. They share one crate, so that it is linked once.

mod analysis;
mod audit;
#[cfg(unix)]
mod browser;
mod editor;
mod layers;
mod policy;
mod project;
mod recognition;
mod reports;
mod review;
mod rules;
pub mod support;

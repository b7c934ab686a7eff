//! Script analysis: findings, resource limits and source locations.

mod components;
mod html_scripts;
mod library_models;
mod resource_limits;
mod scripts;
mod sender_checks;
mod spans;
mod workers;

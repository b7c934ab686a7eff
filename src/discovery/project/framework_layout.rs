//! Selects the framework rules that apply to a package, and finds their entry files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::discovery::frameworks::{FRAMEWORKS, Framework, ViewRule, iter_imported_packages};
use crate::discovery::path_template::{list_files, match_template};
use crate::source::FileRoot;
use crate::source::paths::normalize_path;
use crate::syntax::Tree;

pub struct ActiveRule {
    pub rule: &'static ViewRule,
    /// The `{name}` and path of each file that the rule's `entries` match.
    pub entries: Vec<(String, PathBuf)>,
}

/// Returns the rules of the frameworks that `tree` imports or the manifest of `package` names.
pub fn find_active_rules(tree: &Tree, package: &Path, files: &FileRoot) -> Vec<ActiveRule> {
    let manifest = files.read(&package.join("package.json")).ok();
    let manifest: serde_json::Value = manifest
        .and_then(|source| serde_json::from_str(&source.text).ok())
        .unwrap_or_default();
    let imported_packages: BTreeSet<_> = (tree.scripts().iter())
        .flat_map(|script| iter_imported_packages(script.text.as_str().as_bytes()))
        .collect();
    let mut rules = Vec::new();
    for framework in FRAMEWORKS.iter() {
        let requirement = find_version_requirement(framework, &manifest);
        let is_imported =
            (framework.packages.iter()).any(|it| imported_packages.contains(it.as_bytes()));
        if requirement.is_none() && !is_imported {
            continue;
        }
        let major_version = requirement.and_then(parse_major_version);
        let is_supported = |rule: &&ViewRule| match (major_version, rule.before_major_version) {
            (Some(version), Some(limit)) => version < limit,
            _ => true,
        };
        rules.extend(
            framework
                .views
                .iter()
                .filter(is_supported)
                .map(|rule| ActiveRule {
                    rule,
                    entries: find_entries(rule, package, files),
                }),
        );
    }
    rules
}

fn find_version_requirement<'a>(
    framework: &Framework,
    manifest: &'a serde_json::Value,
) -> Option<&'a str> {
    ["dependencies", "devDependencies"]
        .iter()
        .find_map(|section| {
            (framework.packages.iter()).find_map(|name| manifest[section][name].as_str())
        })
}

/// Returns `None` for a requirement such as `workspace:*`.
fn parse_major_version(requirement: &str) -> Option<u64> {
    let version = requirement.trim_start_matches(['^', '~', '=', 'v']);
    version.split('.').next()?.parse().ok()
}

fn find_entries(rule: &ViewRule, package: &Path, files: &FileRoot) -> Vec<(String, PathBuf)> {
    let configured_directory = rule.directory_option.as_ref().and_then(|option| {
        let pattern = Regex::new(&option.pattern).expect("a test compiles every pattern");
        let mut sources = (option.files.iter()).filter_map(|it| files.read(&package.join(it)).ok());
        sources.find_map(|source| Some(pattern.captures(&source.text)?[1].to_owned()))
    });
    let mut entries = Vec::new();
    for directory in configured_directory.iter().chain(&rule.directories) {
        let directory = normalize_path(&package.join(directory));
        let paths = list_files(&directory, files);
        for template in &rule.entries {
            entries.extend(match_template(template, &directory, &paths));
        }
        if !entries.is_empty() {
            break;
        }
    }
    entries
}

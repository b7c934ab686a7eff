//! The framework definitions in `rules/frameworks/`. `docs/adding-a-framework.md` describes them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use regex::bytes::Regex;
use serde::Deserialize;

static DEFINITIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules/frameworks");

pub static FRAMEWORKS: LazyLock<Vec<Framework>> = LazyLock::new(|| {
    let parse_definition = |text| toml::from_str(text).expect("a test parses every definition");
    (DEFINITIONS.files().filter_map(|file| file.contents_utf8()))
        .map(parse_definition)
        .collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Framework {
    /// A dependency on one of these npm packages or Python modules, or an import, enables `views`.
    pub packages: Vec<String>,
    pub views: Vec<ViewRule>,
}

/// One way to declare a view. A selector, such as `0.view.csp`, names a value in the arguments of
/// a call or in the exports of a file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ViewRule {
    /// The names of the registration call. If empty, each file in `entries` declares a view.
    #[serde(default)]
    pub calls: Vec<String>,
    /// The rule does not apply from this major version of the dependency on.
    pub before_major_version: Option<u64>,
    /// The selector of an object that has one view per member. Other selectors start at a member.
    pub each: Option<String>,
    /// A selector that must have a value.
    pub when: Option<String>,
    /// A regular expression that the call, or the signature that it decorates, must match.
    pub when_source: Option<String>,
    /// The selector of `{name}`. The default is the member key, file name or function name.
    pub name: Option<String>,
    pub uri: String,
    /// Relative to the package.
    #[serde(default)]
    pub directories: Vec<String>,
    pub directory_option: Option<DirectoryOption>,
    /// Path templates, relative to each of `directories`.
    #[serde(default)]
    pub entries: Vec<String>,
    #[serde(default)]
    pub page: PageRule,
    /// The code with which the framework mounts the entry module.
    pub bootstrap: Option<String>,
    #[serde(default)]
    pub metadata: Vec<MetadataMapping>,
    #[serde(default)]
    pub added_domains: BTreeMap<String, Vec<String>>,
    /// The selector of the definition of the tool that is bound to the view.
    pub tool: Option<String>,
    /// The selector of that tool's name. The default is the definition's `name`, or `{name}`.
    pub tool_name: Option<String>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum PageRule {
    /// The module that `entries` matches.
    #[default]
    Entry,
    /// The first of these selectors that has a value: HTML, a path, a component or a function.
    Values(Vec<String>),
    /// A dependency renders the view.
    Dependency,
    /// The rule only binds a tool to a view that another rule declares.
    None,
}

/// A setting that replaces `directories`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectoryOption {
    pub files: Vec<String>,
    /// A regular expression whose first group is the directory.
    pub pattern: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MetadataMapping {
    pub from: String,
    /// The keys of the destination in `_meta`.
    pub to: Vec<String>,
    /// Members that the framework does not copy there.
    #[serde(default)]
    pub omit: Vec<String>,
}

/// Whether `specifier` names an MCP SDK or a framework, whose calls are recognized by name.
pub fn is_framework_import(specifier: &str) -> bool {
    let packages = FRAMEWORKS.iter().flat_map(|framework| &framework.packages);
    (packages.map(String::as_str))
        .chain(["@modelcontextprotocol", "@mcp-ui"])
        .filter_map(|name| specifier.strip_prefix(name))
        .any(|subpath| subpath.is_empty() || subpath.starts_with('/'))
}

/// Iterates over the framework packages that `source` imports, including for types only.
pub fn iter_imported_packages(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let packages = FRAMEWORKS.iter().flat_map(|framework| &framework.packages);
        let names = Vec::from_iter(packages.map(|name| regex::escape(name))).join("|");
        Regex::new(&format!(
            r#"(?:from ?|import ?|require\()["']?({names})["'/. ]"#
        ))
        .expect("the pattern is valid")
    });
    (IMPORT.captures_iter(source)).filter_map(|captures| Some(captures.get(1)?.as_bytes()))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::discovery::path_template::match_template;
    use crate::policy::DomainList;

    #[test]
    fn definitions_are_valid() {
        assert_eq!(FRAMEWORKS.len(), DEFINITIONS.files().count());
        for rule in FRAMEWORKS.iter().flat_map(|framework| &framework.views) {
            let option_pattern = rule.directory_option.iter().map(|option| &option.pattern);
            for pattern in option_pattern.chain(&rule.when_source) {
                regex::Regex::new(pattern).unwrap();
            }
            for template in &rule.entries {
                assert!(template.contains("{name}"), "{template}");
                assert_eq!(match_template(template, Path::new(""), &[]), []);
            }
            for key in rule.added_domains.keys() {
                assert!(DomainList::ALL.iter().any(|it| it.key() == key), "{key}");
            }
        }
    }
}

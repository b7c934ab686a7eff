//! The domain classes and open suffixes of `rules/domains.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static DOMAIN_TABLE: LazyLock<DomainTable> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/domains.toml"))
        .expect("the embedded domain classes are valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DomainTable {
    pub open_suffixes: Vec<String>,
    pub module_rewriters: Vec<String>,
    pub class: Vec<DomainClass>,
    pub fonts_of_style_host: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DomainClass {
    pub name: String,
    #[serde(default)]
    pub receives: bool,
    #[serde(default)]
    pub publishes: bool,
    pub hosts: BTreeMap<String, usize>,
}

/// Whether anyone can register a subdomain of `domain`.
pub fn is_open_suffix(domain: &str) -> bool {
    let domain = domain.trim_end_matches('.');
    let child = format!("x.{domain}");
    let is_public_suffix = psl::suffix(child.as_bytes())
        .is_some_and(|suffix| suffix.is_known() && suffix.as_bytes().len() >= domain.len());
    is_public_suffix
        || DOMAIN_TABLE
            .open_suffixes
            .iter()
            .any(|suffix| suffix == domain)
}

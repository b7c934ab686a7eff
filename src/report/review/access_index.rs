//! Indexes the servers of a report by the domains and permissions that their views have or need.

use std::collections::{BTreeMap, BTreeSet};

use super::access_diagram::EdgeState;
use super::diagram_builder::{classify_permission, classify_ungranted_load, get_list_name};
use super::inventory::find_added_domain;
use crate::engine::{ServerReport, coverage};
use crate::model::App;
use crate::model::facts::Permission;
use crate::policy::{AccessSummary, Breadth, DomainList, format_holes};

#[derive(Default)]
pub struct AccessIndex {
    /// Keyed by the reversed labels of the hostname, which sorts a subdomain after its parent.
    domains: BTreeMap<Vec<String>, IndexEntry>,
    permissions: BTreeMap<Permission, IndexEntry>,
    /// The servers that may have more grants than the index lists.
    pub incomplete_servers: BTreeSet<usize>,
}

/// One domain or permission.
#[derive(Default)]
pub struct IndexEntry {
    pub name: String,
    /// Whether the entry matches domains that anyone can register.
    pub is_unbounded: bool,
    /// Indices of the servers, by kind of access and by status.
    pub servers: BTreeMap<(&'static str, AccessStatus), BTreeSet<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessStatus {
    Observed(EdgeState),
    AddedByFramework,
}

impl AccessIndex {
    pub fn from_server_reports(server_reports: &[ServerReport]) -> Self {
        let mut index = Self::default();
        for (server_index, report) in server_reports.iter().enumerate() {
            let server = report.server;
            if !server.errors.is_empty() || !server.apps.iter().all(coverage::is_policy_known) {
                index.incomplete_servers.insert(server_index);
            }
            for app in &server.apps {
                let summary = AccessSummary::from_app(app, &report.options.hosts);
                index.add_domains(app, &summary, server_index);
                index.add_permissions(app, server_index);
            }
        }
        index
    }

    pub fn iter_domains(&self) -> impl Iterator<Item = &IndexEntry> {
        self.domains.values()
    }

    pub fn iter_permissions(&self) -> impl Iterator<Item = &IndexEntry> {
        self.permissions.values()
    }

    fn add_domains(&mut self, app: &App, summary: &AccessSummary, server_index: usize) {
        for usage in &summary.entries {
            let entry = self.get_domain_entry(usage.entry.text);
            entry.is_unbounded |= usage.entry.classify_breadth() == Breadth::Unbounded;
            let status = AccessStatus::Observed(usage.usage.into());
            entry.add_server(get_list_name(usage.entry.list), status, server_index);
        }
        for added in &app.added_domains {
            let list = DomainList::ALL
                .into_iter()
                .find(|it| it.key() == added.list);
            let (access, status) = (
                list.map_or("", get_list_name),
                AccessStatus::AddedByFramework,
            );
            (self.get_domain_entry(&added.domain)).add_server(access, status, server_index);
        }
        for load in &summary.loads {
            if let Some(origin) = &load.origin
                && let Some(state) = classify_ungranted_load(load, false)
                && load.load.mitigation.is_none()
                && find_added_domain(app, load).is_none()
            {
                let access =
                    (load.kind.governing_list()).map_or("Navigation or form", get_list_name);
                let status = AccessStatus::Observed(state);
                (self.get_domain_entry(origin)).add_server(access, status, server_index);
            }
        }
    }

    fn add_permissions(&mut self, app: &App, server_index: usize) {
        for permission in Permission::ALL {
            if let Some((state, usage)) = classify_permission(app, permission) {
                let entry = self.permissions.entry(permission).or_default();
                entry.name = permission.key().to_owned();
                let status = AccessStatus::Observed(state);
                entry.add_server(usage.unwrap_or("no call found"), status, server_index);
            }
        }
    }

    /// Entries that differ only in their scheme or path share a domain.
    fn get_domain_entry(&mut self, source_expression: &str) -> &mut IndexEntry {
        let text = format_holes(source_expression).to_lowercase();
        let authority = text.split_once("://").map_or(&*text, |(_, rest)| rest);
        // Whitespace separates several sources, so the text after a path must stay visible.
        let name = match authority.split_once('/') {
            Some((name, path)) if !path.contains(char::is_whitespace) => name,
            _ => authority,
        };
        let labels = name.rsplit('.').map(str::to_owned).collect();
        self.domains.entry(labels).or_insert_with(|| IndexEntry {
            name: name.to_owned(),
            ..IndexEntry::default()
        })
    }
}

impl IndexEntry {
    fn add_server(&mut self, access: &'static str, status: AccessStatus, server_index: usize) {
        let servers = self.servers.entry((access, status)).or_default();
        servers.insert(server_index);
    }
}

impl AccessStatus {
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Observed(EdgeState::Used) => "declared, used",
            Self::Observed(EdgeState::Unused) => "declared, unused",
            Self::Observed(EdgeState::PossiblyUsed | EdgeState::NotCalled) => {
                "declared, may be used"
            }
            Self::Observed(EdgeState::Blocked) => "undeclared, blocked",
            Self::Observed(EdgeState::Ungoverned) => "used, unrestricted",
            Self::Observed(EdgeState::Unresolved | EdgeState::Unknown) => "used, policy unknown",
            Self::AddedByFramework => "added by the framework",
        }
    }
}

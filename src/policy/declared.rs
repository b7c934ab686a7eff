//! A typed view of a resource's `_meta`. A value of the wrong type is treated as absent, as hosts
//! treat it.

use serde::Serialize;

use crate::model::facts::Permission;
use crate::model::{Json, JsonValue, Metadata};
use crate::source::{HOLE, Location};

pub const OPENAI_CSP: &str = "openai/widgetCSP";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DomainList {
    Connect,
    Resource,
    Frame,
    BaseUri,
}

impl DomainList {
    pub const ALL: [Self; 4] = [Self::Connect, Self::Resource, Self::Frame, Self::BaseUri];

    /// Its key in `ui.csp`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Connect => "connectDomains",
            Self::Resource => "resourceDomains",
            Self::Frame => "frameDomains",
            Self::BaseUri => "baseUriDomains",
        }
    }

    /// Its key in `openai/widgetCSP`.
    pub fn openai_key(self) -> Option<&'static str> {
        match self {
            Self::Connect => Some("connect_domains"),
            Self::Resource => Some("resource_domains"),
            Self::Frame => Some("frame_domains"),
            Self::BaseUri => None,
        }
    }
}

impl Permission {
    pub const ALL: [Self; 4] = [
        Self::Camera,
        Self::Microphone,
        Self::Geolocation,
        Self::ClipboardWrite,
    ];

    /// Its key in `ui.permissions`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Camera => "camera",
            Self::Microphone => "microphone",
            Self::Geolocation => "geolocation",
            Self::ClipboardWrite => "clipboardWrite",
        }
    }

    pub fn from_key(key: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|permission| permission.key() == key)
    }

    /// The noun phrase that names the protected resource in messages.
    pub fn description(self) -> &'static str {
        match self {
            Self::Camera => "the camera",
            Self::Microphone => "the microphone",
            Self::Geolocation => "the user's location",
            Self::ClipboardWrite => "the clipboard",
        }
    }
}

#[derive(Clone, Debug)]
pub struct DeclaredPolicy<'a> {
    /// `ui.csp`.
    pub csp: DeclaredCsp<'a>,
    /// `openai/widgetCSP`.
    pub openai_csp: DeclaredCsp<'a>,
    pub permissions: DeclaredItems<'a, RequestedPermission<'a>>,
    /// `ui.domain`.
    pub domain: Option<&'a Json>,
}

#[derive(Clone, Debug)]
pub struct DeclaredCsp<'a> {
    /// `None` if the key is absent.
    pub location: Option<&'a Location>,
    lists: [DeclaredItems<'a, DomainEntry<'a>>; 4],
}

#[derive(Clone, Debug)]
pub struct DeclaredItems<'a, T> {
    pub items: Vec<T>,
    /// `items` lists every item, and no item contains a hole.
    pub is_complete: bool,
    /// `items` may omit an item, because the list or one of its items is unknown.
    pub has_unknown_items: bool,
    /// `None` if the key is absent.
    pub location: Option<&'a Location>,
}

/// One item of a domain list.
#[derive(Clone, Copy, Debug)]
pub struct DomainEntry<'a> {
    pub list: DomainList,
    /// The list's key as written.
    pub key: &'static str,
    /// May contain a [`HOLE`].
    pub text: &'a str,
    pub location: &'a Location,
}

#[derive(Clone, Copy, Debug)]
pub struct RequestedPermission<'a> {
    pub permission: Permission,
    pub location: &'a Location,
}

/// `declared` in the JSON report.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PolicySummary {
    pub connect_domains: Vec<String>,
    pub resource_domains: Vec<String>,
    pub frame_domains: Vec<String>,
    pub base_uri_domains: Vec<String>,
    pub permissions: Vec<&'static str>,
    /// The keys above whose values could not be fully resolved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub computed_at_run_time: Vec<&'static str>,
}

impl<'a> DeclaredPolicy<'a> {
    pub fn from_metadata(metadata: &'a Metadata) -> Self {
        Self {
            csp: DeclaredCsp::from_metadata(metadata, &["ui", "csp"], |list| Some(list.key())),
            openai_csp: DeclaredCsp::from_metadata(metadata, &[OPENAI_CSP], DomainList::openai_key),
            permissions: parse_permissions(metadata),
            domain: find_value(metadata, &["ui", "domain"]),
        }
    }

    /// Returns the entries of `list` from `ui.csp` and `openai/widgetCSP`, deduplicated by text.
    pub fn get_entries(&self, list: DomainList) -> Vec<DomainEntry<'a>> {
        let mut seen = rustc_hash::FxHashSet::default();
        let combined = self
            .csp
            .get_list(list)
            .items
            .iter()
            .chain(&self.openai_csp.get_list(list).items);
        combined
            .filter(|entry| seen.insert(entry.text))
            .copied()
            .collect()
    }

    pub fn iter_entries(&self) -> impl Iterator<Item = DomainEntry<'a>> {
        DomainList::ALL
            .into_iter()
            .flat_map(|list| self.get_entries(list))
    }

    /// Whether [`Self::get_entries`] returns every entry of `list`.
    pub fn is_complete(&self, list: DomainList) -> bool {
        self.csp.get_list(list).is_complete
            && (self.openai_csp.location.is_none() || self.openai_csp.get_list(list).is_complete)
    }

    pub fn requests_permission(&self, permission: Permission) -> bool {
        self.permissions
            .items
            .iter()
            .any(|requested| requested.permission == permission)
    }

    /// Returns `None` if no part of the policy is known.
    pub fn to_summary(&self) -> Option<PolicySummary> {
        let format_entries = |list| {
            self.get_entries(list)
                .iter()
                .map(|entry| format_holes(entry.text))
                .collect()
        };
        let incomplete_lists = DomainList::ALL
            .into_iter()
            .filter(|&list| !self.is_complete(list))
            .map(DomainList::key);
        let incomplete_keys: Vec<_> = incomplete_lists
            .chain((!self.permissions.is_complete).then_some("permissions"))
            .collect();
        let is_empty = self.iter_entries().next().is_none() && self.permissions.items.is_empty();
        if is_empty && incomplete_keys.len() > DomainList::ALL.len() {
            return None;
        }
        Some(PolicySummary {
            connect_domains: format_entries(DomainList::Connect),
            resource_domains: format_entries(DomainList::Resource),
            frame_domains: format_entries(DomainList::Frame),
            base_uri_domains: format_entries(DomainList::BaseUri),
            permissions: self
                .permissions
                .items
                .iter()
                .map(|requested| requested.permission.key())
                .collect(),
            computed_at_run_time: incomplete_keys,
        })
    }
}

impl<'a> DeclaredCsp<'a> {
    pub fn get_list(&self, list: DomainList) -> &DeclaredItems<'a, DomainEntry<'a>> {
        &self.lists[list as usize]
    }

    fn from_metadata(
        metadata: &'a Metadata,
        path: &[&str],
        get_key: fn(DomainList) -> Option<&'static str>,
    ) -> Self {
        let lists = DomainList::ALL.map(|list| {
            let Some(key) = get_key(list) else {
                return DeclaredItems {
                    items: Vec::new(),
                    is_complete: true,
                    has_unknown_items: false,
                    location: None,
                };
            };
            DeclaredItems::from_metadata(metadata, &[path, &[key]].concat(), |json| {
                let entries = json.items().iter().filter_map(|item| match &item.value {
                    JsonValue::String(text) => Some(DomainEntry {
                        list,
                        key,
                        text,
                        location: &item.location,
                    }),
                    _ => None,
                });
                entries.collect()
            })
        });
        let declared_value =
            find_value(metadata, path).filter(|json| json.value != JsonValue::Null);
        Self {
            location: declared_value.map(|json| &json.location),
            lists,
        }
    }
}

impl<'a, T> DeclaredItems<'a, T> {
    fn from_metadata(
        metadata: &'a Metadata,
        path: &[&str],
        parse_items: impl Fn(&'a Json) -> Vec<T>,
    ) -> Self {
        let json = find_value(metadata, path);
        let is_complete = match metadata {
            Metadata::Unknown => false,
            Metadata::Absent => true,
            Metadata::Known(meta) => meta.is_absent_at(path) || json.is_some_and(Json::is_known),
        };
        let is_string = |item: &Json| matches!(item.value, JsonValue::String(_));
        let is_string_list = |json: &Json| matches!(&json.value, JsonValue::Array(items) if items.iter().all(is_string));
        Self {
            items: json.map(parse_items).unwrap_or_default(),
            is_complete,
            has_unknown_items: !is_complete && !json.is_some_and(is_string_list),
            location: json.map(|json| &json.location),
        }
    }
}

fn parse_permissions(metadata: &Metadata) -> DeclaredItems<'_, RequestedPermission<'_>> {
    DeclaredItems::from_metadata(metadata, &["ui", "permissions"], |json| {
        let requested = Permission::ALL.into_iter().filter_map(|permission| {
            let member = json.get_member(permission.key())?;
            // Hosts test the value for truthiness.
            let is_disabled = matches!(
                member.value.value,
                JsonValue::Null | JsonValue::Bool(false) | JsonValue::Unknown
            );
            (!is_disabled).then_some(RequestedPermission {
                permission,
                location: &member.key_location,
            })
        });
        requested.collect()
    })
}

fn find_value<'a>(metadata: &'a Metadata, path: &[&str]) -> Option<&'a Json> {
    match metadata {
        Metadata::Known(meta) => meta.get_path(path),
        Metadata::Unknown | Metadata::Absent => None,
    }
}

/// Formats an entry or URL for display, replacing each hole with `…`.
pub fn format_holes(text: &str) -> String {
    text.replace(HOLE, "…")
}

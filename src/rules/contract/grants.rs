//! The domains and permissions that a `_meta` grants, as a comparable set.

use std::collections::BTreeSet;

use crate::model::{Json, JsonValue, Metadata};
use crate::policy::{DeclaredPolicy, DomainList, format_holes};

pub struct Grants {
    /// Descriptions such as "`https://api.example.com` in `connectDomains`".
    items: BTreeSet<String>,
    pub is_complete: bool,
}

impl Grants {
    pub fn from_metadata(metadata: &Metadata) -> Self {
        let declared = DeclaredPolicy::from_metadata(metadata);
        let domains = (declared.iter_entries())
            .map(|entry| format!("`{}` in `{}`", format_holes(entry.text), entry.list.key()));
        let permissions = (declared.permissions.items.iter())
            .map(|requested| format!("the `{}` permission", requested.permission.key()));
        Self {
            items: domains.chain(permissions).collect(),
            is_complete: declared.permissions.is_complete
                && DomainList::ALL
                    .into_iter()
                    .all(|list| declared.is_complete(list)),
        }
    }

    /// `definition` is a tool, a `resources/list` entry or a `resources/read` item.
    pub fn from_definition(definition: &Json) -> Self {
        Self::from_metadata(&match definition.get("_meta") {
            Some(meta) => Metadata::Known(meta.clone()),
            None if definition.is_absent_at(&["_meta"]) => Metadata::Absent,
            None => Metadata::Unknown,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Describes the grants in `self` that `other` is known to lack, or returns `None` if there are none.
    pub fn describe_difference(&self, other: &Self) -> Option<String> {
        let mut extra = self
            .items
            .difference(&other.items)
            .filter(|_| other.is_complete);
        let first = extra.next()?;
        Some(match extra.count() {
            0 => first.clone(),
            remaining_count => format!("{first} and {remaining_count} more"),
        })
    }
}

/// Whether `json` would grant nothing even if hosts read it.
pub fn grants_nothing(json: &Json) -> bool {
    match &json.value {
        JsonValue::Null | JsonValue::Bool(false) => true,
        JsonValue::Array(items) => items.is_empty(),
        _ => false,
    }
}

//! A labeled value in the review.

use crate::model::text::deduplicate_or_none;

pub struct ReviewField {
    pub label: String,
    /// Never empty.
    pub values: Vec<String>,
}

impl ReviewField {
    pub(super) fn new(label: &str, value: impl Into<String>) -> Self {
        Self::from_values(label, [value.into()])
    }

    pub(super) fn from_values(label: &str, values: impl IntoIterator<Item = String>) -> Self {
        Self {
            label: label.to_owned(),
            values: deduplicate_or_none(values),
        }
    }

    pub(super) fn not_checked(reason: &str) -> Self {
        Self::new("Not checked", reason)
    }
}

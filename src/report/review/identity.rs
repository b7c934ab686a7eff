//! Identifies the reviewed artifact and its views, so that an approval can refer to them.

use super::ReviewField;
use crate::model::text::{format_code, format_list};
use crate::model::{App, Server};

pub const LINTER_NAME: &str = env!("CARGO_PKG_NAME");
pub const LINTER_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Omits the fields that the input does not have, such as the audit date of an archive.
pub fn describe_artifact(server: &Server) -> Vec<ReviewField> {
    let artifact = &server.artifact;
    let package = artifact.package.as_ref();
    let fields = [
        ("Package", package.map(|it| format_code(&it.name))),
        (
            "Version",
            package.and_then(|it| it.version.as_deref().map(format_code)),
        ),
        (
            "Artifact SHA-256",
            artifact.sha256.as_deref().map(format_code),
        ),
        ("Audit date", artifact.audit_date.clone()),
        ("Linter", Some(format!("{LINTER_NAME} {LINTER_VERSION}"))),
    ];
    let fields = fields.into_iter();
    fields
        .filter_map(|(label, value)| Some(ReviewField::new(label, value?)))
        .collect()
}

pub fn describe_view_content(app: &App) -> Vec<ReviewField> {
    let Some(facts) = &app.facts else {
        return Vec::new();
    };
    let libraries = match facts.libraries.is_empty() {
        true => "none recognized".to_owned(),
        false => format_list(facts.libraries.iter().map(|name| format_code(name))),
    };
    let describe_content = |digest: String| {
        let digest = match facts.digests.len() {
            1 => format_code(&digest),
            file_count => format!("{} (of {file_count} files)", format_code(&digest)),
        };
        [
            ReviewField::new("SHA-256", digest),
            ReviewField::new("Bundled libraries", libraries),
        ]
    };
    Vec::from_iter(
        facts
            .compute_digest()
            .map(describe_content)
            .into_iter()
            .flatten(),
    )
}

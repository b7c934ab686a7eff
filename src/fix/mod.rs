//! Automatic fixes: edit builders for rules, and their application to the user's files.

mod change;
pub mod edit;
mod generated;
mod grants;
mod placement;
mod plan;
mod quoting;
mod unified_diff;

pub use change::FileChange;
pub use grants::GrantEditor;
pub use placement::{Replacement, compute_replacements, merge_fixes};
pub use plan::{FixPlan, plan_fixes};
pub use unified_diff::{DiffLimitation, UnifiedDiff};

use crate::model::Server;
use crate::model::finding::{Edit, Finding, Fix};

/// Server languages whose literals and escapes the edit builders cannot write.
const UNSUPPORTED_EXTENSIONS: [&str; 7] = ["cs", "go", "java", "kt", "php", "rb", "rs"];

/// The reason why no fix is applied to a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkipReason {
    #[error("the file is generated; fix its source and rebuild")]
    Generated,
    #[error("the file was modified after it was checked")]
    Changed,
    #[error("the file is read-only")]
    ReadOnly,
    #[error("the file cannot be read: {0}")]
    Unreadable(String),
}

/// Returns the fix of `finding` if the input is editable and no edit is in minified code.
pub fn get_applicable_fix<'a>(server: &Server, finding: &'a Finding) -> Option<&'a Fix> {
    let fix = finding.fix.as_ref()?;
    (server.input_kind.is_editable() && fix.edits.iter().all(|edit| !edit.location.is_minified))
        .then_some(fix)
}

impl Fix {
    /// Creates a fix that `--fix` applies. Returns `None` unless all `edits` are `Some` and in one file.
    pub fn from_edits(
        title: impl Into<String>,
        edits: impl IntoIterator<Item = Option<Edit>>,
    ) -> Option<Self> {
        let edits: Vec<Edit> = edits.into_iter().collect::<Option<_>>()?;
        let path = &edits.first()?.location.path;
        let extension = path.rsplit('.').next()?.to_ascii_lowercase();
        if UNSUPPORTED_EXTENSIONS.contains(&&*extension) {
            return None;
        }
        edits
            .iter()
            .all(|edit| edit.location.path == *path)
            .then(|| Self {
                title: title.into(),
                edits,
                is_opt_in: false,
            })
    }

    pub fn with_opt_in(self, opt_in: bool) -> Self {
        Self {
            is_opt_in: opt_in,
            ..self
        }
    }
}

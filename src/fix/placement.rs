//! Resolves the edits of a fix against the current text of its file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use super::SkipReason;
use super::generated::is_generated;
use crate::model::finding::{Edit, Fix};

/// Replaces `bytes` of a file's decoded text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Replacement {
    pub bytes: Range<usize>,
    pub text: String,
}

/// Returns the replacements that `fix` makes in `text`, the current content of the file at `path`.
pub fn compute_replacements(
    fix: &Fix,
    path: &Path,
    text: &str,
) -> Result<Vec<Replacement>, SkipReason> {
    Ok(merge_fixes(&[fix], path, text)?.1)
}

/// Returns the compatible `fixes` and their replacements, sorted by offset. A fix that overlaps or
/// is adjacent to an earlier one is deferred to the next pass.
pub fn merge_fixes<'a>(
    fixes: &[&'a Fix],
    path: &Path,
    text: &str,
) -> Result<(Vec<&'a Fix>, Vec<Replacement>), SkipReason> {
    if is_generated(path, text) {
        return Err(SkipReason::Generated);
    }
    let mut applied_fixes = Vec::new();
    // The key is `(start offset, edit index)`, which preserves the order of edits at one offset.
    let mut by_start: BTreeMap<(usize, usize), Replacement> = BTreeMap::new();
    for &fix in fixes {
        let replacements = resolve_edits(fix, text)?;
        let is_disjoint = |candidate: &Replacement| {
            let preceding = by_start.range(..(candidate.bytes.end + 1, 0)).next_back();
            preceding.is_none_or(|(_, existing)| existing.bytes.end < candidate.bytes.start)
        };
        if replacements.iter().all(is_disjoint) {
            applied_fixes.push(fix);
            let indexed_replacements = replacements.into_iter().enumerate();
            by_start.extend(
                indexed_replacements.map(|(edit_index, candidate)| {
                    ((candidate.bytes.start, edit_index), candidate)
                }),
            );
        }
    }
    Ok((applied_fixes, by_start.into_values().collect()))
}

fn resolve_edits(fix: &Fix, text: &str) -> Result<Vec<Replacement>, SkipReason> {
    let resolve_edit = |edit: &Edit| {
        matches_excerpt(edit, text).then(|| Replacement {
            bytes: edit.location.bytes.clone(),
            text: format_on_new_line(edit, text).unwrap_or_else(|| edit.text.clone()),
        })
    };
    let replacements: Option<_> = fix.edits.iter().map(resolve_edit).collect();
    replacements.ok_or(SkipReason::Changed)
}

fn matches_excerpt(edit: &Edit, text: &str) -> bool {
    let excerpt = &edit.location.excerpt;
    (edit
        .location
        .bytes
        .start
        .checked_sub(excerpt.highlight.start))
    .and_then(|start| text.get(start..))
    .is_some_and(|rest| rest.starts_with(&excerpt.text))
}

/// Moves an insertion after a line-ending `{` to a new line, with the next line's indentation and
/// the same line ending. The existing line break proves that one is legal here, even in a string.
fn format_on_new_line(edit: &Edit, text: &str) -> Option<String> {
    let (before, after) = text.split_at(edit.location.bytes.start);
    let whitespace = &after[..after.len() - after.trim_ascii_start().len()];
    let indentation = &whitespace[whitespace.rfind(['\r', '\n'])? + 1..];
    let line_ending = ["\r\n", "\n", "\r"]
        .into_iter()
        .find(|end| whitespace.contains(end))?;
    (edit.location.bytes.is_empty() && before.ends_with('{'))
        .then(|| format!("{line_ending}{indentation}{}", edit.text.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fix::edit;
    use crate::source::SourceFile;

    #[test]
    fn rejects_fix_when_text_has_changed() {
        let source = SourceFile::new("view.js", "f(() => { g(); });".to_owned());
        let fix = Fix::from_edits(
            "Add",
            [edit::insert_after_brace(&source.locate(8..9), "h();")],
        )
        .unwrap();
        let insertion = Replacement {
            bytes: 9..9,
            text: " h();".to_owned(),
        };
        assert_eq!(resolve_edits(&fix, &source.text), Ok(vec![insertion]));
        for changed_text in [
            "\nf(() => { g(); });",
            "f(() => { k(); });",
            "f",
            "ééééééééé",
        ] {
            assert_eq!(resolve_edits(&fix, changed_text), Err(SkipReason::Changed));
        }
    }
}

//! Formats a file's replacements as a unified diff that `patch -p0` and `git apply` accept.

use std::ops::Range;
use std::path::Path;

use super::change::{ByteReplacement, splice_bytes};
use crate::model::text;
use crate::secrets;

const MAX_CONTEXT_LINES: usize = 3;

pub struct UnifiedDiff {
    pub bytes: Vec<u8>,
    pub limitation: Option<DiffLimitation>,
}

/// The reason why a diff does not apply as usual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum DiffLimitation {
    #[error(
        "omits context lines that contain a secret or a workflow command; \
         apply it with `patch -p0` or `git apply --unidiff-zero`"
    )]
    NoContext,
    #[error(
        "cannot be applied as a patch, since a secret or a workflow command in a changed line \
         is masked; use `--fix`"
    )]
    MaskedChange,
    #[error("cannot be applied as a patch, since it is converted from UTF-16; use `--fix`")]
    Transcoded,
}

struct Line<'a> {
    bytes: &'a [u8],
    /// The text to print instead of `bytes`, if they contain a secret or a workflow command.
    masked: Option<String>,
}

/// Replaces the lines `old` of the original with the lines `new` of the fixed file.
struct LineChange {
    old: Range<usize>,
    new: Range<usize>,
}

/// `replacements` must be sorted and disjoint.
pub(super) fn create_unified_diff(
    path: &str,
    original: &[u8],
    replacements: &[ByteReplacement],
) -> UnifiedDiff {
    let fixed = splice_bytes(original, replacements);
    let (old_lines, new_lines) = (split_lines(original), split_lines(&fixed));
    let name = format_file_name(path);
    let mut diff = UnifiedDiff {
        bytes: format!("--- {name}\n+++ {name}\n").into(),
        limitation: None,
    };
    let changes = find_line_changes(original, replacements, &old_lines, &new_lines);
    let shares_context = |first: &LineChange, second: &LineChange| {
        let gap = &old_lines[first.old.end..second.old.start];
        gap.len() <= 2 * MAX_CONTEXT_LINES && gap.iter().all(|line| line.masked.is_none())
    };
    for hunk in changes.chunk_by(shares_context) {
        diff.push_hunk(hunk, &old_lines, &new_lines);
    }
    diff
}

impl UnifiedDiff {
    fn push_hunk(&mut self, changes: &[LineChange], old_lines: &[Line], new_lines: &[Line]) {
        let (first, last) = (&changes[0], &changes[changes.len() - 1]);
        let trailing_count = count_context_lines(old_lines[last.old.end..].iter());
        let mut leading_count = count_context_lines(old_lines[..first.old.start].iter().rev());
        let old_end = last.old.end + trailing_count;
        if old_end < old_lines.len() {
            // `patch` matches a hunk with less trailing than leading context only at the file's end.
            leading_count = leading_count.min(trailing_count);
            if trailing_count == 0 {
                self.limitation = self.limitation.max(Some(DiffLimitation::NoContext));
            }
        }
        let mut index = first.old.start - leading_count;
        let header = format!(
            "@@ -{} +{} @@\n",
            format_line_range(index..old_end),
            format_line_range(first.new.start - leading_count..last.new.end + trailing_count)
        );
        self.bytes.extend(header.as_bytes());
        for change in changes {
            self.push_lines(b' ', &old_lines[index..change.old.start]);
            self.push_lines(b'-', &old_lines[change.old.clone()]);
            self.push_lines(b'+', &new_lines[change.new.clone()]);
            index = change.old.end;
        }
        self.push_lines(b' ', &old_lines[index..old_end]);
    }

    fn push_lines(&mut self, marker: u8, lines: &[Line]) {
        for line in lines {
            if line.masked.is_some() {
                self.limitation = Some(DiffLimitation::MaskedChange);
            }
            self.bytes.push(marker);
            (self.bytes).extend(line.masked.as_ref().map_or(line.bytes, String::as_bytes));
            if !line.bytes.ends_with(b"\n") {
                self.bytes.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

fn count_context_lines<'a>(lines: impl Iterator<Item = &'a Line<'a>>) -> usize {
    (lines.take(MAX_CONTEXT_LINES))
        .take_while(|line| line.masked.is_none())
        .count()
}

/// Splits at line feeds only, as `patch` does. Secrets are detected across lines.
fn split_lines(bytes: &[u8]) -> Vec<Line<'_>> {
    let text = String::from_utf8_lossy(bytes);
    let masked_text = secrets::mask_secrets(&text);
    let mut offset = 0;
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    (lines.zip(text.split_inclusive('\n')))
        .map(|(bytes, line)| {
            let range = offset..offset + line.len();
            offset = range.end;
            let mut masked = text::escape_workflow_commands(&masked_text[range]);
            if line.ends_with('\n') && !masked.ends_with('\n') {
                masked.push('\n');
            }
            let masked = (masked != line).then_some(masked);
            Line { bytes, masked }
        })
        .collect()
}

/// Derives the changed lines from `replacements` in linear time, which a diff algorithm would not.
fn find_line_changes(
    original: &[u8],
    replacements: &[ByteReplacement],
    old_lines: &[Line],
    new_lines: &[Line],
) -> Vec<LineChange> {
    let count_line_feeds = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count();
    let mut changes: Vec<LineChange> = Vec::new();
    let (mut offset, mut old_index, mut new_index) = (0, 0, 0);
    for (range, inserted) in replacements {
        let skipped_count = count_line_feeds(&original[offset..range.start]);
        let (old_start, new_start) = (old_index + skipped_count, new_index + skipped_count);
        old_index = old_start + count_line_feeds(&original[range.clone()]);
        new_index = new_start + count_line_feeds(inserted);
        offset = range.end;
        let old = old_start..old_lines.len().min(old_index + 1);
        let new = new_start..new_lines.len().min(new_index + 1);
        match changes.last_mut() {
            Some(last) if old.start < last.old.end => {
                (last.old.end, last.new.end) = (old.end, new.end)
            }
            _ => changes.push(LineChange { old, new }),
        }
    }
    for LineChange { old, new } in &mut changes {
        while old.start < old.end
            && new.start < new.end
            && old_lines[old.start].bytes == new_lines[new.start].bytes
        {
            (old.start, new.start) = (old.start + 1, new.start + 1);
        }
    }
    changes
}

/// An empty range is identified by the line before it.
fn format_line_range(lines: Range<usize>) -> String {
    let start = lines.start + usize::from(!lines.is_empty());
    format!("{start},{}", lines.len())
}

/// Both programs reject an absolute path, and `git apply` removes the first of several components.
fn format_file_name(path: &str) -> String {
    let working_directory = std::env::current_dir().unwrap_or_default();
    let path = Path::new(path);
    let path = path.strip_prefix(working_directory).unwrap_or(path);
    let prefix = if path.is_relative() && path.components().count() > 1 {
        "./"
    } else {
        ""
    };
    let name = format!("{prefix}{}", path.display()).replace(std::path::MAIN_SEPARATOR, "/");
    let needs_escape = |c: char| text::is_unsafe_character(c) || "\"\\#".contains(c);
    if !name.contains(needs_escape) && name.trim() == name {
        // The tab marks the end of a name that contains a space.
        let terminator = if name.contains(' ') { "\t" } else { "" };
        return name + terminator;
    }
    let escape_byte = |byte: u8| match char::from(byte) {
        character if byte.is_ascii() && !needs_escape(character) => character.to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", name.bytes().map(escape_byte).collect::<String>())
}

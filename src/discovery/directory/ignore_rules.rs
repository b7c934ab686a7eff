//! The ignore files that apply to a directory. The `ignore` crate's walker is not used, because it
//! opens any ignore file, including a FIFO or a link to a device.

use std::path::Path;
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::source::SourceFile;
use crate::source::limits::MIB;

/// A larger ignore file has no effect, so more files are linted.
const MAX_IGNORE_FILE_BYTES: u64 = MIB;

/// Each list is ordered from the outermost directory to the innermost.
#[derive(Clone, Default)]
pub struct IgnoreRules {
    git_matchers: Vec<Rc<Gitignore>>,
    /// From `.ignore` files, which take precedence.
    override_matchers: Vec<Rc<Gitignore>>,
}

impl IgnoreRules {
    /// Loads the ignore files of the directories above `root`.
    pub fn from_ancestors(root: &Path) -> Self {
        let ancestors: Vec<_> = root.ancestors().skip(1).collect();
        let mut rules = Self::default();
        for directory in ancestors.into_iter().rev() {
            rules.enter_directory(directory, |name| directory.join(name).exists());
        }
        rules
    }

    /// Adds the ignore files of `directory`. `has_entry` tells whether it contains a name.
    pub fn enter_directory(&mut self, directory: &Path, has_entry: impl Fn(&str) -> bool) {
        if has_entry(".git") {
            self.git_matchers = Vec::from_iter(load_matcher(directory, ".git/info/exclude"));
        }
        for (name, matchers) in [
            (".gitignore", &mut self.git_matchers),
            (".ignore", &mut self.override_matchers),
        ] {
            if has_entry(name) {
                matchers.extend(load_matcher(directory, name));
            }
        }
    }

    /// Returns `Some(false)` for a negated pattern, and `None` if no pattern matches `path`.
    pub fn is_ignored(&self, path: &Path, is_directory: bool) -> Option<bool> {
        (self.git_matchers.iter().chain(&self.override_matchers))
            .rev()
            .map(|matcher| matcher.matched(path, is_directory))
            .find(|result| !result.is_none())
            .map(|result| result.is_ignore())
    }
}

/// Like Git, does not follow a symbolic link, and skips invalid patterns.
fn load_matcher(directory: &Path, name: &str) -> Option<Rc<Gitignore>> {
    let path = directory.join(name);
    path.symlink_metadata().ok().filter(|it| it.is_file())?;
    let source = SourceFile::open(name, &path, MAX_IGNORE_FILE_BYTES).ok()?;
    build_matcher(directory, source.text.lines()).map(Rc::new)
}

pub fn build_matcher<'a>(
    directory: &Path,
    patterns: impl Iterator<Item = &'a str>,
) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(directory);
    for pattern in patterns {
        builder.add_line(None, pattern).ok();
    }
    builder.build().ok()
}

//! Copies the text that a browser needs to run a view. An archive's files do not outlive discovery.

use std::path::Path;

use super::View;
use crate::model::browser::ViewPage;
use crate::model::facts::ViewFacts;
use crate::source::imports::is_script;

const BROWSER_EXTENSIONS: [&str; 3] = ["js", "mjs", "css"];

impl View {
    /// Returns `None` if the view is a script without a page, or cannot be read.
    pub(super) fn read_page(&self, facts: &ViewFacts, max_bytes: u64) -> Option<ViewPage> {
        let (html, files) = match self {
            Self::File { path, .. } if is_script(path) => return None,
            Self::File { path, files } => (files.read(path).ok()?.into(), Some(files)),
            Self::Html { text, .. } if text.as_str().len() as u64 > max_bytes => return None,
            Self::Html { text, directory } => {
                (text.clone(), directory.as_ref().map(|(_, files)| files))
            }
        };
        let is_page_source = |name: &str| html.sources().iter().any(|it| &*it.path == name);
        let (asset_names, other_names): (Vec<_>, Vec<_>) = (facts.sources.iter())
            .filter(|name| !is_page_source(name))
            .partition(|name| {
                let extension = Path::new(name).extension().unwrap_or_default();
                (BROWSER_EXTENSIONS.iter()).any(|it| extension.eq_ignore_ascii_case(it))
            });
        let read_asset = |name: &String| files?.read(&files?.resolve_display_path(name)).ok();
        Some(ViewPage {
            assets: asset_names.into_iter().filter_map(read_asset).collect(),
            needs_build: other_names.iter().any(|name| is_script(Path::new(name))),
            html,
        })
    }
}

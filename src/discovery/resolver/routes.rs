//! Locates a page that the server downloads from itself: a Next.js route or a static asset.

use std::path::{Path, PathBuf};

use super::pages::{LocatedPage, PageLocator};
use super::source_views;
use crate::discovery::path_template::{find_script, list_files};
use crate::source::{HOLE, Location};

const APP_ROUTER_DIRECTORIES: [&str; 2] = ["app", "src/app"];
const PAGES_ROUTER_DIRECTORIES: [&str; 2] = ["pages", "src/pages"];
/// The modules that the App Router renders around a page, in each directory above it.
const WRAPPER_NAMES: [&str; 4] = ["layout", "template", "loading", "error"];

impl PageLocator<'_> {
    pub(super) fn locate_download(&self, url: &str, location: &Location) -> Vec<LocatedPage> {
        let mut pages =
            get_own_route(url).map_or_else(Vec::new, |route| match self.locate_next_page(route) {
                Some(page) => vec![page],
                None => self.locate_file(&list_asset_paths(route), location),
            });
        if pages.is_empty() {
            pages.push(LocatedPage {
                error: Some(self.create_run_time_error(location)),
                ..LocatedPage::default()
            });
        }
        for output in pages.iter_mut().flat_map(|page| &mut page.outputs) {
            output.missing_error = (!output.exists).then(|| self.create_run_time_error(location));
        }
        pages
    }

    fn locate_next_page(&self, route: &str) -> Option<LocatedPage> {
        let modules = (APP_ROUTER_DIRECTORIES.iter())
            .find_map(|name| self.find_app_route(&self.package.join(name), route))
            .or_else(|| {
                (PAGES_ROUTER_DIRECTORIES.iter())
                    .find_map(|name| self.find_pages_route(&self.package.join(name), route))
            })?;
        let bootstrap: String = (0..modules.len())
            .map(|index| format!("import \"{{entry{index}}}\";"))
            .collect();
        let paths: Vec<_> = modules.iter().collect();
        let view = source_views::create_bootstrap_view(&bootstrap, &paths, &self.listing.files);
        Some(LocatedPage::from_source(view, &modules[0]))
    }

    /// Returns the page of `route`, followed by its layouts.
    fn find_app_route(&self, directory: &Path, route: &str) -> Option<Vec<PathBuf>> {
        let files = &self.listing.files;
        let serves_route = |page: &PathBuf| {
            let parent = page.parent().and_then(|it| it.strip_prefix(directory).ok());
            // A route group, such as `(widgets)`, is not part of the URL.
            let segments = (parent.into_iter().flatten().filter_map(|it| it.to_str()))
                .filter(|segment| !segment.starts_with('('));
            segments.eq(route.split('/').filter(|segment| !segment.is_empty()))
        };
        let page = (list_files(directory, files).into_iter())
            .filter(|path| path.file_stem().is_some_and(|stem| stem == "page"))
            .filter(serves_route)
            .find_map(|path| find_script(&path.with_extension(""), files))?;
        let wrappers: Vec<_> = super::iter_parent_directories(&page, directory)
            .flat_map(|parent| WRAPPER_NAMES.map(|name| find_script(&parent.join(name), files)))
            .flatten()
            .collect();
        Some([vec![page], wrappers].concat())
    }

    fn find_pages_route(&self, directory: &Path, route: &str) -> Option<Vec<PathBuf>> {
        let files = &self.listing.files;
        let page = find_script(&directory.join(route).join("index"), files)
            .or_else(|| find_script(&directory.join(route), files))?;
        let wrappers = ["_app", "_document"].map(|name| find_script(&directory.join(name), files));
        Some(
            [page]
                .into_iter()
                .chain(wrappers.into_iter().flatten())
                .collect(),
        )
    }
}

/// Returns the path of `url`, without outer slashes, if its origin may be the server's own.
fn get_own_route(url: &str) -> Option<&str> {
    let authority_and_path = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, path) =
        (authority_and_path.split_once('/')).unwrap_or((authority_and_path, ""));
    let hostname = authority.split(':').next()?;
    let is_own = matches!(hostname, "" | HOLE | "localhost" | "127.0.0.1");
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    (is_own && url != HOLE).then_some(path)
}

pub(super) fn is_third_party_url(url: &str) -> bool {
    url.starts_with("https://") && get_own_route(url).is_none()
}

/// Lists the files that a static server may answer `route` with.
fn list_asset_paths(route: &str) -> Vec<PathBuf> {
    let path = Path::new(route);
    match path.extension() {
        Some(_) => vec![path.to_owned()],
        None if route.is_empty() => vec!["index.html".into()],
        None => vec![path.with_extension("html"), path.join("index.html")],
    }
}

//! Locates the pages of one registration in the project.

use std::path::{Path, PathBuf};

use super::routes::is_third_party_url;
use super::script_elements::{self, MissingScript, contains_loopback_url};
use super::{count_common_components, iter_parent_directories, retain_maxima, source_views};
use crate::discovery::directory::FileListing;
use crate::discovery::directory::prefilter::{FileKind, PrefilterFlags};
use crate::discovery::layout::{BuildVariant, PackageVariant};
use crate::discovery::registration::{FileReference, Page, Registration};
use crate::source::imports::is_script;
use crate::source::paths::{OUTPUT_DIRECTORIES, normalize_path};
use crate::source::{AnalysisError, HOLE, Location, MappedText};
use crate::view::View;

/// The part of a page that exists in the project, and the generated files that it consists of.
#[derive(Default)]
pub struct LocatedPage {
    pub view: Option<View>,
    /// The entry file, if a bundler has yet to compile `view`.
    pub source_path: Option<PathBuf>,
    pub is_served_verbatim: bool,
    /// The page loads from a local development server, and the URI has another page that does not.
    pub is_for_development: bool,
    pub outputs: Vec<BuildOutput>,
    pub error: Option<AnalysisError>,
    pub remark: Option<String>,
}

/// A page or script that may have been generated from a source file.
pub struct BuildOutput {
    /// Relative if only a suffix is known, and empty if nothing is.
    pub path: PathBuf,
    pub exists: bool,
    pub uri: PathBuf,
    /// The package of the server.
    pub package: PathBuf,
    /// Reported unless a source is found.
    pub missing_error: Option<AnalysisError>,
}

pub struct PageLocator<'a> {
    pub listing: &'a FileListing,
    pub package: &'a Path,
    pub registration: &'a Registration,
}

impl PageLocator<'_> {
    /// The result is not empty.
    pub fn locate_pages(&self) -> Vec<LocatedPage> {
        let Registration {
            pages, location, ..
        } = self.registration;
        if pages.is_empty() {
            return self.locate_page(&Page::Unresolved(location.clone()));
        }
        let mut pages: Vec<_> = pages.iter().flat_map(|it| self.locate_page(it)).collect();
        let uses_loopback = |page: &LocatedPage| matches!(&page.view, Some(View::Html { text, .. }) if contains_loopback_url(text.as_str()));
        let has_code = |page: &LocatedPage| match &page.view {
            Some(View::Html { text, .. }) => text.as_str().contains("<script"),
            _ => true,
        };
        if pages
            .iter()
            .any(|page| has_code(page) && !uses_loopback(page))
        {
            for page in pages.iter_mut().filter(|page| uses_loopback(page)) {
                page.is_for_development = true;
                page.outputs.retain(|output| output.path.is_absolute());
            }
            pages.sort_by_key(|page| page.is_for_development);
        }
        pages
    }

    fn locate_page(&self, page: &Page) -> Vec<LocatedPage> {
        let files = &self.listing.files;
        vec![match page {
            Page::File { paths, location } => return self.locate_file(paths, location),
            Page::Frame { url, .. } if is_third_party_url(url) => LocatedPage {
                remark: Some(format!(
                    "`{}` frames a page of another site, which was not checked.",
                    self.registration.format_uri()
                )),
                ..LocatedPage::default()
            },
            Page::Download { url, location } | Page::Frame { url, location } => {
                return self.locate_download(url, location);
            }
            Page::Inline { text, directory } => self.locate_inline(text, directory, &[]),
            Page::Shell {
                text,
                directory,
                bundles,
            } => self.locate_inline(text, directory, bundles),
            Page::Module(path) => {
                LocatedPage::from_source(source_views::create_file_view(path, files), path)
            }
            Page::Detected(path) => LocatedPage {
                view: Some(source_views::create_file_view(path, files)),
                ..LocatedPage::default()
            },
            Page::Component { path, bootstrap } => LocatedPage::from_source(
                source_views::create_bootstrap_view(bootstrap, &[path], files),
                path,
            ),
            Page::Dependency => LocatedPage {
                remark: Some(format!(
                    "A dependency supplies the page of `{}`, so only its policy was checked.",
                    self.registration.format_uri()
                )),
                ..LocatedPage::default()
            },
            Page::Unresolved(location) => LocatedPage {
                outputs: vec![self.create_missing_output(Path::new(""), location)],
                ..LocatedPage::default()
            },
            Page::Failed(error) => LocatedPage {
                error: Some(error.clone()),
                ..LocatedPage::default()
            },
        }]
    }

    fn locate_inline(
        &self,
        text: &MappedText,
        directory: &Option<PathBuf>,
        bundles: &[FileReference],
    ) -> LocatedPage {
        let files = &self.listing.files;
        let mut outputs = Vec::new();
        for FileReference { path, location } in bundles {
            outputs.extend(match files.resolve_file(path) {
                Ok(path) => self.create_built_output(path),
                Err(_) => Some(self.create_missing_output(path, location)),
            });
        }
        if outputs.iter().all(|output| output.exists) {
            let missing_scripts = script_elements::find_missing_scripts(text);
            outputs.extend(missing_scripts.iter().map(|script| {
                let MissingScript { path, location, .. } = script;
                let mut output = self.create_missing_output(path, location);
                output.missing_error = script.is_required.then(|| {
                    AnalysisError::new(
                        location.clone(),
                        "the page's script is only known at run time",
                        RUN_TIME_HELP,
                    )
                });
                output
            }));
        }
        LocatedPage {
            view: Some(View::Html {
                text: text.clone(),
                directory: directory.clone().map(|it| (it, files.clone())),
            }),
            outputs,
            ..LocatedPage::default()
        }
    }

    pub(super) fn locate_file(&self, paths: &[PathBuf], location: &Location) -> Vec<LocatedPage> {
        let paths: Vec<_> = paths.iter().map(|path| normalize_path(path)).collect();
        let fallback_paths = paths.iter().filter_map(|path| self.move_to_package(path));
        let mut matches =
            (paths.iter().cloned().chain(fallback_paths)).map(|path| self.find_files(&path));
        if let Some(matches) = matches.find(|matches| !matches.is_empty()) {
            return (matches.into_iter().map(|path| self.locate_existing(path))).collect();
        }
        let files = &self.listing.files;
        let unreadable_path = paths.iter().find(|it| it.is_absolute() && it.exists());
        let path = paths.first().map_or(Path::new(""), |path| path);
        vec![match unreadable_path {
            Some(path) => LocatedPage {
                error: files.read(path).err(),
                ..LocatedPage::default()
            },
            None => LocatedPage {
                outputs: vec![self.create_missing_output(path, location)],
                ..LocatedPage::default()
            },
        }]
    }

    /// Maps `src/server/dist/a.html` to `dist/a.html`. Code that searches upwards for its package
    /// evaluates to the directory where the search starts.
    fn move_to_package(&self, path: &Path) -> Option<PathBuf> {
        let relative_path = path.strip_prefix(self.package.join("src")).ok()?;
        let suffix: PathBuf = (relative_path.iter())
            .skip_while(|part| *part != "dist" && *part != "build")
            .collect();
        (!suffix.is_empty() && !path.exists()).then(|| self.package.join(suffix))
    }

    fn locate_existing(&self, path: PathBuf) -> LocatedPage {
        let view = source_views::create_file_view(&path, &self.listing.files);
        let entry = self.listing.entries.get(&path);
        if entry.is_some_and(|entry| entry.flags.loads_uncompiled_script()) {
            return LocatedPage::from_source(view, &path);
        }
        let has_local_script = entry.is_none_or(|it| !it.flags.local_scripts.is_empty());
        LocatedPage {
            view: Some(view),
            is_served_verbatim: self.registration.is_served_verbatim && has_local_script,
            outputs: Vec::from_iter(self.create_built_output(path)),
            ..LocatedPage::default()
        }
    }

    /// Returns the canonical paths of the files that `pattern` names.
    fn find_files(&self, pattern: &Path) -> Vec<PathBuf> {
        let files = &self.listing.files;
        if pattern.is_absolute() {
            return self.expand_pattern(pattern);
        }
        let suffix: PathBuf = (pattern.iter())
            .skip_while(|part| *part == ".." || *part == HOLE)
            .collect();
        let server_path = files.resolve_display_path(&self.registration.location.path);
        let output_directories = OUTPUT_DIRECTORIES.map(|name| self.package.join(name));
        let mut matches = (output_directories.iter().map(PathBuf::as_path))
            .chain(iter_parent_directories(&server_path, &files.root))
            .map(|directory| self.expand_pattern(&directory.join(&suffix)));
        if let Some(matches) = matches.find(|matches| !matches.is_empty()) {
            return matches;
        }
        let mut matches: Vec<_> = (self.listing.entries.keys())
            .filter(|path| !suffix.is_empty() && ends_with_pattern(path, &suffix))
            .cloned()
            .collect();
        retain_maxima(&mut matches, |path| {
            let variant = PackageVariant::from_path(path, &files.root);
            let proximity = count_common_components(&variant.package, self.package);
            (proximity, variant.build_variant)
        });
        matches
    }

    /// Returns the files that match the absolute `pattern`, in which a hole matches any text.
    fn expand_pattern(&self, pattern: &Path) -> Vec<PathBuf> {
        let files = &self.listing.files;
        let mut paths = vec![PathBuf::new()];
        for part in pattern {
            let Some(name_pattern) = part.to_str().filter(|part| part.contains(HOLE)) else {
                paths.iter_mut().for_each(|path| path.push(part));
                continue;
            };
            paths = (paths.iter().filter(|path| path.starts_with(&files.root)))
                .flat_map(|path| path.read_dir().into_iter().flatten().flatten())
                .filter(|entry| matches_name(&entry.file_name().to_string_lossy(), name_pattern))
                .map(|entry| entry.path())
                .collect();
        }
        let has_hole = pattern.to_string_lossy().contains(HOLE);
        paths.retain(|path| !has_hole || FileKind::from_path(path) == Some(FileKind::Page));
        paths.sort();
        (paths.iter().filter_map(|it| files.resolve_file(it).ok())).collect()
    }

    /// Returns `None` if `path` is handwritten.
    fn create_built_output(&self, path: PathBuf) -> Option<BuildOutput> {
        let variant = PackageVariant::from_path(&path, &self.listing.files.root);
        let flags = self.listing.entries.get(&path).map(|entry| &entry.flags);
        // The listing has every page that is not ignored, but only some scripts.
        let is_built = variant.build_variant != BuildVariant::Source
            || flags.map_or(!is_script(&path), |it: &PrefilterFlags| it.is_minified);
        is_built.then(|| self.create_output(path, None))
    }

    fn create_missing_output(&self, path: &Path, location: &Location) -> BuildOutput {
        let name = self.listing.files.get_display_path(path).replace(HOLE, "*");
        let error = match path.is_empty() {
            true => self.create_run_time_error(location),
            false => AnalysisError::new(
                location.clone(),
                format!(
                    "the view has not been built yet: `{name}` does not exist, and its source was not found"
                ),
                "Build the project, for example with `npm run build`, and check again. If no build makes this file, correct its path.",
            ),
        };
        self.create_output(path.to_owned(), Some(error))
    }

    pub(super) fn create_run_time_error(&self, location: &Location) -> AnalysisError {
        let uri = self.registration.format_uri();
        let cause = format!("the HTML of `{uri}` is only known at run time");
        AnalysisError::new(location.clone(), cause, RUN_TIME_HELP)
    }

    fn create_output(&self, path: PathBuf, missing_error: Option<AnalysisError>) -> BuildOutput {
        BuildOutput {
            path,
            exists: missing_error.is_none(),
            uri: self.registration.uri.clone().unwrap_or_default().into(),
            package: self.package.to_owned(),
            missing_error,
        }
    }
}

const RUN_TIME_HELP: &str = "If a build generates it, build the project and check again. Otherwise run `audit` on the live server.";

impl LocatedPage {
    pub(super) fn from_source(view: View, path: &Path) -> Self {
        Self {
            view: Some(view),
            source_path: Some(path.to_owned()),
            ..Self::default()
        }
    }
}

fn ends_with_pattern(path: &Path, pattern: &Path) -> bool {
    let mut names = path.iter().rev();
    pattern.iter().rev().all(|part| {
        (names.next())
            .is_some_and(|name| matches_name(&name.to_string_lossy(), &part.to_string_lossy()))
    })
}

/// Matches one path component. The text from the first hole to the last matches anything.
fn matches_name(name: &str, pattern: &str) -> bool {
    match (pattern.split_once(HOLE), pattern.rsplit_once(HOLE)) {
        (Some((prefix, _)), Some((_, suffix))) => {
            (name.strip_prefix(prefix)).is_some_and(|rest| rest.ends_with(suffix))
        }
        _ => name == pattern,
    }
}

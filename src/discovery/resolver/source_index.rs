//! Matches build outputs with the source files that they are generated from.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::pages::BuildOutput;
use super::{BuildConfigCache, count_common_components, iter_parent_directories, retain_maxima};
use crate::discovery::directory::FileListing;
use crate::discovery::directory::prefilter::FileKind;
use crate::discovery::layout::{BuildVariant, PackageVariant, get_view_names};
use crate::source::imports::is_script;
use crate::worker::WorkerPool;

pub struct SourceMatch {
    pub path: PathBuf,
    /// A bundler resolves the file's imports and relative URLs.
    pub needs_build: bool,
    /// `false` for a page that gets its code from a build step.
    pub is_complete: bool,
    /// The entry module whose bundle a build script inlines into the page at `path`.
    pub inlined_module: Option<PathBuf>,
}

struct Source {
    path: PathBuf,
    /// The normalized names of the path or, if it is configured, of the output.
    names: Vec<String>,
    kind: SourceKind,
    /// A build script names it as an entry point.
    is_declared: bool,
}

/// In order of increasing preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum SourceKind {
    PageWithoutCode,
    Module,
    PageWithModules,
    SelfContainedPage,
}

/// An index into `SourceIndex::sources`, and the number of names that matched.
type ScoredSource = (usize, usize);

pub struct SourceIndex<'a> {
    listing: &'a FileListing,
    server_packages: BTreeSet<&'a Path>,
    sources: Vec<Source>,
    indices_by_name: BTreeMap<String, Vec<usize>>,
    variants: Vec<OnceCell<PackageVariant>>,
}

impl<'a> SourceIndex<'a> {
    pub fn new(
        listing: &'a FileListing,
        server_packages: BTreeSet<&'a Path>,
        outputs: &[&BuildOutput],
        configs: &mut BuildConfigCache,
        workers: &WorkerPool,
    ) -> Self {
        let root = &listing.files.root;
        let bridge_paths = (listing.entries.iter())
            .filter(|(_, listed)| listed.flags.has_bridge)
            .map(|(path, _)| path);
        let directories = (outputs.iter().map(|it| &it.path).chain(bridge_paths))
            .flat_map(|path| iter_parent_directories(path, root))
            .chain(server_packages.iter().copied());
        configs.load(directories, &listing.files, workers);
        let sources = collect_sources(listing, configs);
        let mut indices_by_name = BTreeMap::<_, Vec<_>>::new();
        for (index, source) in sources.iter().enumerate() {
            if let Some(name) = source.names.first() {
                indices_by_name.entry(name.clone()).or_default().push(index);
            }
        }
        Self {
            listing,
            server_packages,
            variants: vec![Default::default(); sources.len()],
            sources,
            indices_by_name,
        }
    }

    /// Returns the sources of each of `outputs`. Sources that match equally well are all returned.
    pub fn match_outputs(&self, outputs: &[&BuildOutput]) -> Vec<Vec<SourceMatch>> {
        let mut matches: Vec<_> = outputs.iter().map(|it| self.match_by_name(it)).collect();
        let mut best_scores = BTreeMap::<&Path, usize>::new();
        for &(index, score) in matches.iter().flatten() {
            let best_score = best_scores.entry(&self.sources[index].path).or_default();
            *best_score = score.max(*best_score);
        }
        // `a/app.html` is not built from `b/app.html` if `b/app.html` has an output of its own.
        for (output, matches) in outputs.iter().zip(&mut matches) {
            let name_count = self.get_names(&output.path).len();
            matches.retain(|&(index, score)| {
                score >= name_count || score == best_scores[&*self.sources[index].path]
            });
        }
        let mut unmatched = BTreeMap::<&Path, Vec<usize>>::new();
        for index in (0..outputs.len()).filter(|&index| matches[index].is_empty()) {
            (unmatched.entry(&outputs[index].package).or_default()).push(index);
        }
        for indices in unmatched.into_values() {
            let output = outputs[indices[0]];
            let get_key = |output: &BuildOutput| match output.path.is_empty() {
                true => self.get_names(&output.uri),
                false => self.get_names(&output.path),
            };
            // A handler with neither a URI nor a path serves the pages of other projects.
            let is_generic = output.path.is_empty() && output.uri.is_empty();
            if !is_generic
                && (indices.iter()).all(|&index| get_key(outputs[index]) == get_key(output))
            {
                let source = self.find_only_source(output, &best_scores);
                (indices.iter()).for_each(|&index| matches[index].extend(source.map(|it| (it, 0))));
            }
        }
        self.create_matches(outputs, &matches)
    }

    fn create_matches(
        &self,
        outputs: &[&BuildOutput],
        matches: &[Vec<ScoredSource>],
    ) -> Vec<Vec<SourceMatch>> {
        let sources = matches.iter().flatten().map(|it| &self.sources[it.0]);
        let matched_paths: BTreeSet<_> = sources.clone().map(|it| &*it.path).collect();
        // A build script treats the pages of one directory alike.
        let shell_directories: BTreeSet<_> = sources
            .filter(|it| it.kind == SourceKind::PageWithoutCode)
            .map(|it| it.path.parent())
            .collect();
        let create_match = |index: usize, output: &BuildOutput| {
            let Source { path, kind, .. } = &self.sources[index];
            let has_modules = matches!(kind, SourceKind::Module | SourceKind::PageWithModules);
            let is_shell =
                !has_modules && !output.exists && shell_directories.contains(&path.parent());
            let inlined_module = is_shell
                .then(|| self.find_inlined_module(output, &matched_paths))
                .flatten();
            SourceMatch {
                path: path.clone(),
                needs_build: (has_modules || inlined_module.is_some())
                    && self.get_variant(index).build_variant == BuildVariant::Source,
                is_complete: *kind != SourceKind::PageWithoutCode || inlined_module.is_some(),
                inlined_module,
            }
        };
        (matches.iter().zip(outputs))
            .map(|(matches, output)| {
                matches
                    .iter()
                    .map(|it| create_match(it.0, output))
                    .collect()
            })
            .collect()
    }

    /// Finds the only declared view module that is the source of no output by itself.
    fn find_inlined_module(
        &self,
        output: &BuildOutput,
        matched_paths: &BTreeSet<&Path>,
    ) -> Option<PathBuf> {
        let mut paths: Vec<_> = (self.sources.iter().enumerate())
            .filter(|(_, it)| it.is_declared && it.kind == SourceKind::Module)
            .filter(|(_, it)| self.is_view_module(&it.path) && !matched_paths.contains(&*it.path))
            .filter(|&(index, _)| self.may_generate(index, output, &output.path))
            .map(|(_, source)| &source.path)
            .collect();
        paths.dedup();
        paths.pop().filter(|_| paths.is_empty()).cloned()
    }

    fn is_view_module(&self, path: &Path) -> bool {
        (self.listing.entries.get(path)).is_some_and(|listed| listed.flags.may_be_entry_module())
    }

    /// Compares the names in the output's path or, failing that, in its URI.
    fn match_by_name(&self, output: &BuildOutput) -> Vec<ScoredSource> {
        let match_path = |path: &Path| {
            let names = self.get_names(path);
            let indices = names.first().and_then(|it| self.indices_by_name.get(it));
            let mut matches: Vec<_> = (indices.into_iter().flatten().copied())
                .filter(|&index| self.may_generate(index, output, path))
                .map(|index| {
                    let pairs = names.iter().zip(&self.sources[index].names);
                    (index, pairs.take_while(|(a, b)| a == b).count())
                })
                .collect();
            retain_maxima(&mut matches, |&(index, score)| {
                let Source { kind, .. } = self.sources[index];
                let has_code = kind != SourceKind::PageWithoutCode;
                (has_code, score, self.get_rank(index, output), kind)
            });
            matches.dedup_by_key(|(index, _)| &self.sources[*index].path);
            matches
        };
        Some(match_path(&output.path))
            .filter(|matches| !matches.is_empty())
            .unwrap_or_else(|| match_path(&output.uri))
    }

    /// Finds the one entry point that no other output has matched.
    fn find_only_source(
        &self,
        output: &BuildOutput,
        matched_paths: &BTreeMap<&Path, usize>,
    ) -> Option<usize> {
        let is_entry_point = |source: &Source| match source.kind {
            SourceKind::PageWithoutCode => false,
            SourceKind::Module => {
                source.is_declared && self.listing.may_import_bridge(&source.path)
            }
            SourceKind::PageWithModules => self.listing.may_load_bridge(&source.path),
            SourceKind::SelfContainedPage => source.path.file_name() == output.path.file_name(),
        };
        let mut indices: Vec<_> = (0..self.sources.len())
            .filter(|&index| !matched_paths.contains_key(&*self.sources[index].path))
            .filter(|&index| self.may_generate(index, output, &output.path))
            .filter(|&index| is_entry_point(&self.sources[index]))
            .collect();
        retain_maxima(&mut indices, |&index| {
            let Source { path, kind, .. } = &self.sources[index];
            let has_same_name = path.file_name() == output.path.file_name();
            let has_view_code = *kind != SourceKind::Module || self.is_view_module(path);
            (
                has_same_name,
                self.get_rank(index, output),
                *kind,
                has_view_code,
            )
        });
        indices.dedup_by_key(|index| &self.sources[*index].path);
        indices.pop().filter(|_| indices.is_empty())
    }

    /// Whether the source at `index`, whose name matches `matched_path`, can belong to `output`.
    fn may_generate(&self, index: usize, output: &BuildOutput, matched_path: &Path) -> bool {
        let (source, variant) = (&self.sources[index], self.get_variant(index));
        let is_minified =
            (self.listing.entries.get(&source.path)).is_some_and(|listed| listed.flags.is_minified);
        let is_build = variant.build_variant != BuildVariant::Source || is_minified;
        // The package of another server has views of its own.
        let is_related = variant.package == output.package
            || !self.server_packages.contains(&*variant.package)
            || output.package.starts_with(&variant.package)
            || output.path.starts_with(&variant.package);
        is_related
            && source.path != output.path
            && !(output.exists && is_build)
            && (source.kind != SourceKind::PageWithoutCode
                || !output.exists && source.path.file_name() == matched_path.file_name())
    }

    fn get_rank(&self, index: usize, output: &BuildOutput) -> impl Ord + use<> {
        let package = &self.get_variant(index).package;
        let proximity = count_common_components(package, &output.package)
            .max(count_common_components(package, &output.path));
        (proximity, self.sources[index].is_declared)
    }

    fn get_variant(&self, index: usize) -> &PackageVariant {
        let path = &self.sources[index].path;
        self.variants[index]
            .get_or_init(|| PackageVariant::from_path(path, &self.listing.files.root))
    }

    fn get_names(&self, path: &Path) -> Vec<String> {
        get_view_names(path.strip_prefix(&self.listing.files.root).unwrap_or(path))
    }
}

/// Returns the possible sources, sorted by path.
fn collect_sources(listing: &FileListing, configs: &BuildConfigCache) -> Vec<Source> {
    let create_source = |path: &PathBuf, output: Option<&PathBuf>, is_declared| {
        let flags = listing.entries.get(path).map(|listed| &listed.flags);
        let kind = match flags {
            _ if is_script(path) => SourceKind::Module,
            Some(flags) if !flags.local_scripts.is_empty() => SourceKind::PageWithModules,
            Some(flags) if flags.has_bridge => SourceKind::SelfContainedPage,
            _ => SourceKind::PageWithoutCode,
        };
        let named_path = output.unwrap_or(path);
        Source {
            path: path.clone(),
            names: get_view_names(
                (named_path.strip_prefix(&listing.files.root)).unwrap_or(named_path),
            ),
            kind,
            is_declared,
        }
    };
    let listed_sources = (listing.entries.iter())
        .filter(|(_, listed)| match listed.kind {
            FileKind::Page => !listed.flags.is_host(),
            FileKind::Script => listed.flags.may_be_entry_module(),
            _ => false,
        })
        .map(|(path, _)| create_source(path, None, false));
    let declared_sources = (configs.iter().flat_map(|config| &config.entry_points))
        .filter(|entry| !(listing.entries.get(&entry.path)).is_some_and(|it| it.flags.is_host()))
        .map(|entry| create_source(&entry.path, entry.output.as_ref(), true));
    let mut sources: Vec<_> = listed_sources.chain(declared_sources).collect();
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    sources
}

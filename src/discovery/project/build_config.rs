//! Reads entry points and import aliases from bundler configuration and build scripts.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::extractor::AppExtractor;
use super::modules::ModuleGraph;
use crate::dataflow::Expr;
use crate::discovery::runtime::ServerRuntime;
use crate::model::{Json, JsonValue};
use crate::source::imports::is_script;
use crate::source::limits::Limits;
use crate::source::paths::normalize_path;
use crate::source::{FileRoot, ImportAlias, path_serde};
use crate::syntax::NodeId;
use crate::worker::Job;

const BUNDLERS: &str = "vite|esbuild|webpack|rollup|rolldown|rspack|rsbuild|parcel|tsup|tsdown";
const ENTRY_KEYS: [&str; 4] = ["entryPoints", "entrypoints", "entry", "input"];
const SCRIPTS_DIRECTORY: &str = "scripts";

static CONFIG_FILE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let script = format!(r"(?:{BUNDLERS}|build|bundle)[^/]*\.[cm]?[jt]s");
    Regex::new(&format!(
        r"^(?:(?:package|[jt]sconfig[^/]*)\.json|{script})$"
    ))
    .expect("the pattern is valid")
});

/// The worker job that reads the build configuration of one directory.
#[derive(Serialize, Deserialize)]
pub struct BuildConfigTask {
    files: FileRoot,
    #[serde(with = "path_serde")]
    directory: PathBuf,
    #[serde(with = "path_serde")]
    paths: Vec<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct BuildConfig {
    pub entry_points: Vec<EntryPoint>,
    pub aliases: Vec<ImportAlias>,
    pub has_bundler: bool,
    /// Display paths of the files that were read.
    pub sources: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct EntryPoint {
    /// Canonical.
    #[serde(with = "path_serde")]
    pub path: PathBuf,
    /// `None` if the output is named after `path`.
    #[serde(with = "path_serde")]
    pub output: Option<PathBuf>,
}

impl BuildConfigTask {
    /// Returns `None` if `directory` has no configuration file.
    pub fn from_directory(directory: &Path, files: &FileRoot) -> Option<Self> {
        let mut paths: Vec<_> = [directory, &directory.join(SCRIPTS_DIRECTORY)]
            .iter()
            .flat_map(|directory| directory.read_dir().into_iter().flatten().flatten())
            .filter(|entry| CONFIG_FILE_NAME.is_match(&entry.file_name().to_string_lossy()))
            .map(|entry| entry.path())
            .filter(|path| Self::get_configured_directory(path) == Some(directory))
            .collect();
        paths.sort();
        (!paths.is_empty()).then(|| Self {
            files: files.clone(),
            directory: directory.to_owned(),
            paths,
        })
    }

    /// Returns the working directory of the build, if `path` is named like a configuration file.
    pub fn get_configured_directory(path: &Path) -> Option<&Path> {
        let name = path.file_name()?.to_str()?;
        let parent = path.parent().filter(|_| CONFIG_FILE_NAME.is_match(name))?;
        match parent.ends_with(SCRIPTS_DIRECTORY) {
            true => parent.parent(),
            false => Some(parent),
        }
    }

    /// Adds the build scripts in other directories that the `scripts` of `package.json` run.
    fn add_invoked_scripts(&mut self) {
        let manifest = self.files.read(&self.directory.join("package.json")).ok();
        let manifest = manifest.and_then(|source| Json::parse(&source).ok());
        let scripts = manifest.iter().filter_map(|it| it.get("scripts"));
        let commands = (scripts.flat_map(Json::members)).filter_map(|it| it.value.as_str());
        for word in commands.flat_map(str::split_whitespace) {
            let path = self.resolve_path(word);
            if Self::get_configured_directory(&path).is_some()
                && is_script(&path)
                && !self.paths.contains(&path)
            {
                self.paths.extend(self.files.resolve_file(&path));
            }
        }
    }

    /// Resolves a path that is absolute, relative, or relative to the root of a Vite project.
    fn resolve_path(&self, path: &str) -> PathBuf {
        match Path::new(path).starts_with(&self.files.root) {
            true => normalize_path(Path::new(path)),
            false => normalize_path(&self.directory.join(path.trim_start_matches('/'))),
        }
    }

    fn create_entry_point(&self, path: &str, output: Option<&str>) -> Option<EntryPoint> {
        let path = self.files.resolve_file(&self.resolve_path(path)).ok()?;
        let is_entry = is_script(&path) || path.extension()? == "html";
        let output = output.map(|output| self.resolve_path(output));
        is_entry.then_some(EntryPoint { path, output })
    }

    /// Reads a path, a list of paths, or a map from output names to paths.
    fn parse_entry_points(&self, json: &Json, output: Option<&str>) -> Vec<EntryPoint> {
        match &json.value {
            JsonValue::Array(items) => (items.iter())
                .flat_map(|item| self.parse_entry_points(item, output))
                .collect(),
            JsonValue::Object { members, .. } => match (json.get("in"), json.get("out")) {
                (Some(path), Some(name)) => self.parse_entry_points(path, name.as_str()),
                _ => (members.iter())
                    .flat_map(|member| {
                        // Vite names a page after its path, and not after its key.
                        let is_page = member
                            .value
                            .as_str()
                            .is_some_and(|it| it.ends_with(".html"));
                        self.parse_entry_points(&member.value, (!is_page).then_some(&member.key))
                    })
                    .collect(),
            },
            _ => Vec::from_iter((json.as_str()).and_then(|it| self.create_entry_point(it, output))),
        }
    }

    /// Reads the arguments of the bundler commands in a `package.json` script.
    fn parse_script_commands(&self, script: &str, config: &mut BuildConfig) {
        for command in script.split(['&', ';', '|']) {
            let words: Vec<_> = (command.split([' ', '=', '"', '\'']))
                .filter(|word| !word.is_empty())
                .collect();
            if !(words.iter().any(|word| is_bundler(word)) || command.contains("bun build")) {
                continue;
            }
            config.has_bundler = true;
            let mut pairs = words.array_windows();
            let output = pairs.find_map(|&[flag, value]| (flag == "--outfile").then_some(value));
            let paths =
                (words.iter()).filter(|&&it| Some(it) != output && !it.contains(".config."));
            (config.entry_points)
                .extend(paths.filter_map(|it| self.create_entry_point(it, output)));
        }
    }

    /// Reads Vite's and webpack's `alias`, or TypeScript's `paths`.
    fn parse_aliases(&self, json: &Json, base_directory: &str) -> Vec<ImportAlias> {
        let from_members = json.members().iter().filter_map(|member| {
            let target = member.value.items().first().unwrap_or(&member.value);
            Some((&*member.key, target.as_str()?))
        });
        let from_items = (json.items().iter())
            .filter_map(|it| Some((it.get("find")?.as_str()?, it.get("replacement")?.as_str()?)));
        let create_alias = |(prefix, target): (&str, &str)| ImportAlias {
            prefix: prefix.trim_end_matches(['*', '/', '$']).to_owned(),
            target: match target.trim_end_matches('*') {
                target if Path::new(target).is_absolute() => self.resolve_path(target),
                target => self.resolve_path(&format!("{base_directory}/{target}")),
            },
        };
        from_members.chain(from_items).map(create_alias).collect()
    }
}

impl Job for BuildConfigTask {
    type Output = BuildConfig;

    fn is_small(&self) -> bool {
        true
    }

    fn run(mut self, _: &Limits) -> BuildConfig {
        self.add_invoked_scripts();
        let modules = ModuleGraph::load(&self.paths, &self.files);
        let runtime = ServerRuntime::new(&self.files, &self.directory);
        let mut extractor = AppExtractor::new(&modules.tree, &runtime, &self.files);
        let mut config = BuildConfig::default();
        for path in &self.paths {
            config.has_bundler |= path.extension().is_some_and(|it| it != "json");
            config.sources.push(self.files.get_display_path(path));
        }
        for (scripts, _) in extractor.evaluate_properties(&["scripts"], "") {
            for script in scripts.members().iter().filter_map(|it| it.value.as_str()) {
                self.parse_script_commands(script, &mut config);
            }
        }
        for (entries, output) in extractor.evaluate_properties(&ENTRY_KEYS, "outfile") {
            let entry_points = self.parse_entry_points(&entries, output.as_deref());
            config.entry_points.extend(entry_points);
        }
        for key in ["alias", "paths"] {
            for (aliases, base_url) in extractor.evaluate_properties(&[key], "baseUrl") {
                let aliases = self.parse_aliases(&aliases, base_url.as_deref().unwrap_or("."));
                config.aliases.extend(aliases);
            }
        }
        config
    }
}

impl AppExtractor<'_> {
    /// Evaluates each property named by `keys` in each context, with the string in `sibling_key`.
    fn evaluate_properties(
        &mut self,
        keys: &[&str],
        sibling_key: &str,
    ) -> Vec<(Json, Option<String>)> {
        let tree = self.tree;
        let mut results = Vec::new();
        for property in self.find_properties(keys) {
            let sibling = self.find_property_value(tree.parent(property), &[sibling_key]);
            let node = tree.first_child(property);
            let nodes: Vec<NodeId> = [node].into_iter().chain(sibling).collect();
            for env in self.collect_contexts(&nodes) {
                let json = self.run_query(|evaluator| {
                    let part = evaluator.eval_part(Expr { node, env });
                    evaluator.render_json(&part)
                });
                let sibling_text = sibling.and_then(|node| self.evaluate_name(Expr { node, env }));
                results.push((json, sibling_text));
            }
        }
        results
    }
}

fn is_bundler(word: &str) -> bool {
    BUNDLERS.split('|').any(|name| name == word)
}

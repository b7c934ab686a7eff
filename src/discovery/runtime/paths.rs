//! File paths. A path is a string, with a hole for each part that is unknown.

use std::path::{Path, PathBuf};

use super::{ServerRuntime, is_text};
use crate::dataflow::{CallKind, Evaluator, Expr, Invocation, Term, TermId, Value, Values};
use crate::source::HOLE;
use crate::source::imports::{resolve_python_import, resolve_script_import};
use crate::source::paths::normalize_path;
use crate::syntax::{Kind, NodeId};

const FILE_URL_PREFIX: &str = "file://";
const MAX_PATHS: usize = 32;
/// Maximum nesting of `new URL(…)`. A variable may be the base of its own next value.
const MAX_URL_DEPTH: usize = 4;

impl ServerRuntime<'_> {
    pub(super) fn eval_path_function(
        &self,
        evaluator: &mut Evaluator,
        callee: TermId,
        site: Expr,
    ) -> Option<Values> {
        let (owner, name) = evaluator.get_qualified_name(callee);
        let is_path_module = ["path", "posix", "default"]
            .iter()
            .any(|suffix| owner.ends_with(suffix));
        let paths = match name {
            "join" if is_path_module => {
                join_arguments(evaluator, site, !evaluator.is_python(site.node))
            }
            "resolve" | "normalize" | "abspath" | "realpath" | "normpath" if is_path_module => {
                join_arguments(evaluator, site, false)
            }
            "resolve" if is_module_resolver(evaluator, callee) => {
                let importer = get_script_path(evaluator, site.node);
                let resolve_specifier = |specifier: PathBuf| {
                    (resolve_script_import(&importer, &specifier.to_string_lossy())).unwrap_or_else(
                        || match specifier.starts_with(".") || specifier.starts_with("..") {
                            true => importer.with_file_name(specifier),
                            false => Path::new(HOLE).join("node_modules").join(specifier),
                        },
                    )
                };
                (join_arguments(evaluator, site, false)
                    .into_iter()
                    .map(resolve_specifier))
                .collect()
            }
            "Path" | "PurePath" | "fileURLToPath" | "fromFileUrl" | "pathToFileURL" | "as_file"
            | "fspath" => join_arguments(evaluator, site, false),
            "dirname" if is_path_module => get_ancestors(join_arguments(evaluator, site, false), 1),
            "cwd" | "getcwd" => vec![self.package_directory.to_owned()],
            "files" if owner.ends_with("resources") => {
                self.resolve_package_directories(evaluator, site)
            }
            _ => return None,
        };
        Some(create_path_values(evaluator, site.node, &paths))
    }

    /// Evaluates the `pathlib` method `name` on a string, which may contain holes.
    pub(super) fn eval_path_method(
        &self,
        evaluator: &mut Evaluator,
        receiver: Value,
        name: &str,
        site: Expr,
    ) -> Option<Values> {
        if !evaluator.is_python(site.node) || !is_text(receiver) {
            return None;
        }
        let receiver_paths = |evaluator: &mut Evaluator| collect_paths(evaluator, &[receiver]);
        let paths = match name {
            "resolve" | "absolute" | "expanduser" | "as_posix" => return Some(receiver.into()),
            "parent" => get_ancestors(receiver_paths(evaluator), 1),
            "parents" => match evaluator.eval_child(site, 1).as_single()? {
                Value::Number(node) => get_ancestors(
                    receiver_paths(evaluator),
                    evaluator.tree.number(node) as usize + 1,
                ),
                _ => return None,
            },
            "joinpath" => join_paths(
                &receiver_paths(evaluator),
                &join_arguments(evaluator, site, false),
            ),
            "with_name" => join_paths(
                &get_ancestors(receiver_paths(evaluator), 1),
                &join_arguments(evaluator, site, false),
            ),
            "with_suffix" => {
                let suffix = join_arguments(evaluator, site, false).pop()?;
                let suffix = suffix.to_str()?.trim_start_matches('.');
                receiver_paths(evaluator)
                    .iter()
                    .map(|path| path.with_extension(suffix))
                    .collect()
            }
            _ => return None,
        };
        Some(create_path_values(evaluator, site.node, &paths))
    }

    /// Resolves the package argument of an `importlib.resources` call to its directories.
    pub(super) fn resolve_package_directories(
        &self,
        evaluator: &mut Evaluator,
        site: Expr,
    ) -> Vec<PathBuf> {
        let tree = evaluator.tree;
        let importer = get_script_path(evaluator, site.node);
        let anchors = evaluator.eval_child(site, 1);
        let mut resolve_directory = |anchor| match anchor {
            Value::Namespace(root) => tree
                .script(root)
                .path
                .as_deref()?
                .parent()
                .map(Path::to_owned),
            Value::Literal(_) | Value::Text(_) => {
                let name = evaluator.render_strings(&[anchor]).pop()?;
                let module = resolve_python_import(&importer, &name, self.files);
                // A directory without `__init__.py` is a namespace package.
                let relative = Path::new(HOLE).join(name.replace('.', "/"));
                Some(module.map_or(relative, |module| module.with_file_name("")))
            }
            _ => importer.parent().map(Path::to_owned),
        };
        anchors
            .into_iter()
            .filter_map(&mut resolve_directory)
            .collect()
    }
}

/// Whether `callee` is a method of `import.meta` or of a `require` function.
fn is_module_resolver(evaluator: &Evaluator, callee: TermId) -> bool {
    let Term::Member(receiver, _) = evaluator.get_term(callee) else {
        return false;
    };
    match evaluator.get_term(receiver) {
        Term::Meta(_) | Term::Global("require") => true,
        Term::Call(factory, _) => evaluator.get_qualified_name(factory).1 == "createRequire",
        _ => false,
    }
}

pub(super) fn eval_global(evaluator: &mut Evaluator, name: Expr) -> Option<Values> {
    let levels = match evaluator.tree.name(name.node) {
        "__file__" | "__filename" => 0,
        "__dirname" => 1,
        _ => return None,
    };
    let paths = get_ancestors(vec![get_script_path(evaluator, name.node)], levels);
    Some(create_path_values(evaluator, name.node, &paths))
}

/// Evaluates the path properties of `import.meta`, and `pathname` of a file URL.
pub(super) fn eval_member(
    evaluator: &mut Evaluator,
    object: TermId,
    name: &str,
    read: Expr,
) -> Option<Values> {
    let paths = match (evaluator.get_term(object), name) {
        (Term::Meta(node), "url" | "filename" | "path") => vec![get_script_path(evaluator, node)],
        (Term::Meta(node), "dirname" | "dir") => {
            get_ancestors(vec![get_script_path(evaluator, node)], 1)
        }
        (Term::New(..), "pathname") => resolve_file_url(evaluator, Value::External(object), 0)?,
        _ => return None,
    };
    Some(create_path_values(evaluator, read.node, &paths))
}

/// Evaluates Python's `a / b` on paths.
pub(super) fn eval_path_division(evaluator: &mut Evaluator, expr: Expr) -> Option<Values> {
    let (left, right) = (evaluator.eval_child(expr, 0), evaluator.eval_child(expr, 1));
    if !left.iter().chain(right.iter()).any(|&value| is_text(value)) {
        return None;
    }
    let paths = join_paths(
        &collect_paths(evaluator, &left),
        &collect_paths(evaluator, &right),
    );
    Some(create_path_values(evaluator, expr.node, &paths))
}

/// Returns the paths that `values` may represent.
pub(super) fn collect_paths(evaluator: &mut Evaluator, values: &[Value]) -> Vec<PathBuf> {
    collect_nested_paths(evaluator, values, 0)
}

fn collect_nested_paths(evaluator: &mut Evaluator, values: &[Value], depth: usize) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for &value in values {
        paths.extend(
            resolve_file_url(evaluator, value, depth).unwrap_or_else(|| {
                let strings = evaluator.render_strings(&[value]);
                strings
                    .iter()
                    .map(|path| PathBuf::from(path.trim_start_matches(FILE_URL_PREFIX)))
                    .collect()
            }),
        );
    }
    paths
}

/// Resolves `new URL(relative, import.meta.url)`.
fn resolve_file_url(evaluator: &mut Evaluator, value: Value, depth: usize) -> Option<Vec<PathBuf>> {
    let Term::New(class, site) = evaluator.get_external_term(value)? else {
        return None;
    };
    if evaluator.get_qualified_name(class).1 != "URL" {
        return None;
    }
    if depth == MAX_URL_DEPTH {
        return Some(vec![HOLE.into()]);
    }
    let (relative, base) = (evaluator.eval_child(site, 1), evaluator.eval_child(site, 2));
    let (relative, bases) = (
        collect_nested_paths(evaluator, &relative, depth + 1),
        collect_nested_paths(evaluator, &base, depth + 1),
    );
    if bases.is_empty() {
        return relative
            .iter()
            .all(|path| path.is_absolute())
            .then_some(relative);
    }
    let is_directory = |base: &PathBuf| base.to_string_lossy().ends_with(['/', '.']);
    let directories: Vec<_> = (bases.iter())
        .map(|base| {
            if is_directory(base) {
                base.clone()
            } else {
                base.with_file_name("")
            }
        })
        .collect();
    Some(join_paths(&directories, &relative))
}

/// Joins the arguments of a call. `strip_leading_slash` is for Node's `path.join`, where a
/// leading slash does not restart at the root.
fn join_arguments(
    evaluator: &mut Evaluator,
    site: Expr,
    strip_leading_slash: bool,
) -> Vec<PathBuf> {
    let mut paths = vec![PathBuf::new()];
    for (index, argument) in evaluator
        .collect_arguments(Invocation::new(site, CallKind::Direct))
        .into_iter()
        .enumerate()
    {
        let values = match evaluator.tree.kind(argument.node) {
            Kind::Spread => Values::unknown(),
            _ => evaluator.eval(argument),
        };
        let mut parts = collect_paths(evaluator, &values);
        if strip_leading_slash && index > 0 {
            parts = (parts.iter())
                .map(|part| part.strip_prefix("/").unwrap_or(part).to_owned())
                .collect();
        }
        paths = join_paths(&paths, &parts);
    }
    paths
}

pub(super) fn join_paths(prefixes: &[PathBuf], suffixes: &[PathBuf]) -> Vec<PathBuf> {
    let combinations = prefixes
        .iter()
        .flat_map(|prefix| suffixes.iter().map(|suffix| prefix.join(suffix)));
    combinations.take(MAX_PATHS).collect()
}

fn get_ancestors(paths: Vec<PathBuf>, levels: usize) -> Vec<PathBuf> {
    let get_ancestor = |path: PathBuf| {
        let path = normalize_path(&path);
        let known_ancestor = path
            .ancestors()
            .nth(levels)
            .filter(|ancestor| !ancestor.is_empty() || !path.starts_with(HOLE));
        known_ancestor.unwrap_or(Path::new(HOLE)).to_owned()
    };
    paths.into_iter().map(get_ancestor).collect()
}

pub(super) fn get_script_path(evaluator: &Evaluator, node: NodeId) -> PathBuf {
    evaluator.tree.script(node).path.clone().unwrap_or_default()
}

fn create_path_values(evaluator: &mut Evaluator, node: NodeId, paths: &[PathBuf]) -> Values {
    if paths.is_empty() {
        return Values::unknown();
    }
    paths
        .iter()
        .map(|path| evaluator.synthesize_string(node, &path.to_string_lossy()))
        .collect()
}

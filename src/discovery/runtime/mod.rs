//! Models the Node.js and Python APIs that servers use to build views and metadata.

mod downloads;
mod external_data;
mod file_reads;
mod formats;
mod guards;
mod lookups;
mod metadata;
mod paths;
mod python;
mod regex_replace;
mod replacement_patterns;
mod substitution;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use external_data::find_package;
pub use lookups::LookupCase;
use rustc_hash::FxHashSet;

use crate::dataflow::{Evaluator, Expr, Invocation, Key, Platform, Term, TermId, Value, Values};
use crate::model::facts::TaintSource;
use crate::model::{AddedDomain, MIME_TYPE};
use crate::source::{AnalysisError, FileRoot, HOLE, Location, SourceFile};
use crate::syntax::{Flags, Kind, NodeId};

/// Interop helpers that compilers wrap around `require(…)` in CommonJS output.
const IMPORT_INTEROP_HELPERS: [&str; 4] = [
    "__importDefault",
    "__importStar",
    "__toESM",
    "_interopRequireDefault",
];

/// The runtime environment of a server. Logs the files that the evaluated code accesses.
pub struct ServerRuntime<'a> {
    files: &'a FileRoot,
    /// The assumed working directory of the server.
    package_directory: &'a Path,
    pub log: RefCell<RuntimeLog>,
}

#[derive(Default)]
pub struct RuntimeLog {
    /// Keyed by canonical path.
    pub read_files: BTreeMap<PathBuf, Arc<SourceFile>>,
    /// Files that could not be read, keyed by the source name of the hole that replaces each.
    pub unavailable_files: BTreeMap<Arc<str>, UnavailableFile>,
    /// JSON files that must be added to the tree before they can be evaluated.
    pub requested_json_files: BTreeSet<PathBuf>,
    /// The keyword argument lists of data models, and each key in them. They are serialized in camel case.
    model_arguments: FxHashSet<Location>,
    /// The results of `model_dump()` without `by_alias`, whose keys stay in snake case.
    unaliased_dumps: FxHashSet<Value>,
    /// The loopback origins that the policy lists only in development mode.
    pub development_domains: Vec<AddedDomain>,
    pub errors: Vec<AnalysisError>,
}

#[derive(Clone)]
pub struct UnavailableFile {
    pub read_location: Location,
    /// Absolute, or else the known suffix of the path.
    pub path: PathBuf,
    pub cause: UnavailableReason,
}

#[derive(Clone)]
pub enum UnavailableReason {
    /// The file does not exist, or is a page whose scripts a bundler has yet to compile.
    Missing,
    InDependency,
    /// The text is a page that evaluation did not resolve.
    Unresolved,
    /// The text is the response from this URL.
    Download(String),
    Unreadable(AnalysisError),
}

impl RuntimeLog {
    pub fn find_read_path(&self, source: &SourceFile) -> Option<&Path> {
        let mut read_files = self.read_files.iter();
        Some(read_files.find(|(_, it)| it.path == source.path)?.0)
    }

    /// Returns a file named `name` whose text is a hole that stands for `file`.
    fn record_unavailable_file(&mut self, name: &str, file: UnavailableFile) -> Arc<SourceFile> {
        let source = SourceFile::new(name, HOLE.to_owned());
        self.unavailable_files.insert(source.path.clone(), file);
        source
    }
}

impl<'a> ServerRuntime<'a> {
    pub fn new(files: &'a FileRoot, package_directory: &'a Path) -> Self {
        Self {
            files,
            package_directory,
            log: RefCell::default(),
        }
    }
}

impl Platform for ServerRuntime<'_> {
    fn has_window(&self) -> bool {
        false
    }

    fn eval_call(&self, evaluator: &mut Evaluator, site: Expr) -> Option<Values> {
        let callee = evaluator.tree.name(evaluator.tree.first_child(site.node));
        IMPORT_INTEROP_HELPERS
            .contains(&callee)
            .then(|| evaluator.eval_child(site, 1))
    }

    fn eval_external_call(
        &self,
        evaluator: &mut Evaluator,
        callee: TermId,
        site: Expr,
    ) -> Option<Values> {
        (self.eval_path_function(evaluator, callee, site))
            .or_else(|| self.eval_file_function(evaluator, callee, site))
            .or_else(|| downloads::eval_own_url(evaluator, evaluator.get_term(callee), site))
            .or_else(|| self.eval_download(evaluator, callee, site))
            .or_else(|| external_data::eval_call(evaluator, callee, site))
            .or_else(|| self.eval_python_function(evaluator, callee, site))
    }

    fn eval_method_call(
        &self,
        evaluator: &mut Evaluator,
        receiver: Value,
        name: &str,
        site: Expr,
    ) -> Option<Values> {
        if let (Value::List(_), "filter") = (receiver, name) {
            return guards::eval_filter(evaluator, receiver, site);
        }
        (self.eval_path_method(evaluator, receiver, name, site))
            .or_else(|| self.eval_file_method(evaluator, receiver, name, site))
            .or_else(|| self.eval_substitution_method(evaluator, receiver, name, site))
            .or_else(|| self.eval_model_dump(evaluator, receiver, name, site))
            .or_else(|| python::eval_method(evaluator, receiver, name, site))
            .or_else(|| eval_skipped_optional_call(evaluator, receiver, name, site))
    }

    fn eval_external_member<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        object: TermId,
        key: Key<'t>,
        read: Expr,
    ) -> Option<Values> {
        let Key::Named(name) = key else { return None };
        match (evaluator.get_term(object), name) {
            _ if !read.node.exists() => None,
            (Term::Global("exports"), _) => {
                Some(evaluator.eval_export(evaluator.tree.script(read.node).root, key))
            }
            (_, "RESOURCE_MIME_TYPE" | "UI_MIME_TYPE" | "APP_MIME_TYPE") => {
                Some(evaluator.synthesize_string(read.node, MIME_TYPE).into())
            }
            (Term::Package(specifier), "default") => {
                self.eval_text_import(evaluator, specifier, read)
            }
            (Term::Call(callee, site), "resource")
                if matches!(
                    evaluator.get_qualified_name(callee).1,
                    "createUIResource" | "create_ui_resource"
                ) =>
            {
                Some(evaluator.eval_child(site, 1))
            }
            (Term::New(..), "href") => {
                downloads::eval_own_url(evaluator, Term::Member(object, "href"), read)
            }
            _ => paths::eval_member(evaluator, object, name, read),
        }
    }

    fn eval_operator(&self, evaluator: &mut Evaluator, expr: Expr) -> Option<Values> {
        evaluator
            .is_python(expr.node)
            .then(|| python::eval_operator(evaluator, expr))?
    }

    fn eval_callback_argument(
        &self,
        evaluator: &mut Evaluator,
        invocation: Invocation,
        index: usize,
    ) -> Option<Values> {
        let (tree, site) = (evaluator.tree, invocation.site.node);
        if !is_tool_registration(evaluator, site) || index > 0 && !evaluator.is_python(site) {
            return None;
        }
        let handler = invocation.site.with_node(tree.last_child(site));
        let source = match evaluator.eval(handler).as_single() {
            Some(Value::Function(function)) => tree.child(tree.first_child(function.node), index),
            _ => handler.node,
        };
        Some(
            match source.exists()
                && !(evaluator.is_python(site)
                    && python::has_non_string_annotation(tree.source(source)))
            {
                true => evaluator.create_tool_input(source).into(),
                false => Values::unknown(),
            },
        )
    }

    /// Evaluates the arguments of the handler in `addTool({ name, execute })`.
    fn eval_parameter(&self, evaluator: &mut Evaluator, function: Expr) -> Option<Values> {
        let tree = evaluator.tree;
        let property = tree.parent(function.node);
        let is_handler = tree.kind(property) == Kind::Property
            && matches!(tree.name(property), "execute" | "handler")
            && is_tool_registration(evaluator, tree.parent(tree.parent(property)));
        let parameter = tree.first_child(tree.first_child(function.node));
        is_handler.then(|| evaluator.create_tool_input(parameter).into())
    }

    fn eval_global(&self, evaluator: &mut Evaluator, name: Expr) -> Option<Values> {
        paths::eval_global(evaluator, name).or_else(|| python::resolve_star_import(evaluator, name))
    }
}

/// Evaluates `object.method?.()` to `undefined` if `receiver` has no property `name`.
fn eval_skipped_optional_call(
    evaluator: &mut Evaluator,
    receiver: Value,
    name: &str,
    site: Expr,
) -> Option<Values> {
    let tree = evaluator.tree;
    let after_callee = &tree.source(site.node)
        [tree.span(tree.first_child(site.node)).end - tree.span(site.node).start..];
    let is_skipped = after_callee.starts_with("?.")
        && evaluator.get_named_property(&[receiver], name).as_single() == Some(Value::Undefined);
    is_skipped.then(|| Value::Undefined.into())
}

/// Whether the call at `site` registers a tool handler.
fn is_tool_registration(evaluator: &mut Evaluator, site: NodeId) -> bool {
    let tree = evaluator.tree;
    if tree.kind(site) != Kind::Call {
        return false;
    }
    let decorator = Some(tree.first_child(site)).filter(|&callee| tree.kind(callee) == Kind::Call);
    let name = evaluator.get_callee_name(decorator.unwrap_or(site));
    let first_argument = tree.child(site, 1);
    name.ends_with("tool")
        || name.ends_with("Tool")
        || name == "setRequestHandler"
            && ["CallTool", "tools/call"]
                .iter()
                .any(|marker| tree.source(first_argument).contains(marker))
        || (tree.arguments(site)).any(|config| {
            tree.kind(config) == Kind::Object && tree.find_property(config, "inputSchema").is_some()
        })
}

impl Evaluator<'_> {
    pub fn is_python(&self, node: NodeId) -> bool {
        self.tree
            .has_flags(self.tree.script(node).root, Flags::PYTHON)
    }

    pub fn create_tool_input(&mut self, source: NodeId) -> Value {
        self.create_tainted_value(TaintSource::ToolInput, source)
    }

    /// Creates the string `text`, mapped to the span of `node`.
    fn synthesize_string(&mut self, node: NodeId, text: &str) -> Value {
        let text = (self.tree.script(node).text).map_replacement(self.tree.span(node), text);
        self.create_mapped_text(text)
    }

    /// Evaluates the argument at position `index` or named `keyword`. Empty if it is omitted.
    pub fn eval_call_argument(&mut self, site: Expr, index: usize, keyword: &str) -> Values {
        let tree = self.tree;
        let keywords = tree.keyword_arguments(site.node);
        let positional = tree
            .arguments(site.node)
            .nth(index)
            .filter(|&argument| Some(argument) != keywords);
        let keyword_argument = keywords
            .and_then(|object| tree.find_property(object, keyword))
            .map(|property| tree.first_child(property));
        (positional.or(keyword_argument))
            .map_or_else(Values::default, |node| self.eval(site.with_node(node)))
    }
}

fn is_text(value: Value) -> bool {
    matches!(value, Value::Literal(_) | Value::Text(_))
}

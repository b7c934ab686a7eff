//! Data that a server gets at run time from commands, the network, devices and files.

use std::path::Path;

use super::{ServerRuntime, UnavailableReason};
use crate::dataflow::{Evaluator, Expr, Part, Term, TermId, Value, Values};
use crate::model::facts::TaintSource;
use crate::source::paths::is_generated_directory;
use crate::syntax::Kind;

const COMMAND_MODULES: [&str; 4] = ["child_process", "node:child_process", "execa", "subprocess"];
const HTTP_MODULES: [&str; 7] = [
    "axios", "got", "ky", "ofetch", "requests", "httpx", "aiohttp",
];
/// A command that names one of these prints the view's own code.
const BUILD_COMMANDS: [&str; 4] = ["build", "bundle", "rollup", "tailwind"];
/// Prefixes of the methods with which a client reads from a database, service or device.
const READ_METHOD_PREFIXES: [&str; 8] = [
    "get", "list", "query", "find", "fetch", "search", "select", "execute",
];

/// Evaluates a call that returns external data.
pub(super) fn eval_call(evaluator: &mut Evaluator, callee: TermId, site: Expr) -> Option<Values> {
    let tree = evaluator.tree;
    let (owner, name) = evaluator.get_qualified_name(callee);
    let (package, is_instance) = find_package(evaluator, callee);
    let is_awaited = tree.kind(tree.parent(site.node)) == Kind::Await;
    let is_source = if is_command(evaluator, callee) {
        !BUILD_COMMANDS
            .iter()
            .any(|it| tree.source(site.node).contains(it))
    } else if (owner, name) == ("json", "loads") {
        let texts = evaluator.eval_child(site, 1);
        return texts.has_taint().then_some(texts);
    } else {
        name == "json" && is_instance
            || HTTP_MODULES.contains(&package) && matches!(name, "get" | "post" | "request")
            || is_instance
                && is_awaited
                && package != "fetch"
                && READ_METHOD_PREFIXES.iter().any(|it| name.starts_with(it))
    };
    is_source.then(|| create_external_data(evaluator, site).into())
}

pub(super) fn create_external_data(evaluator: &mut Evaluator, site: Expr) -> Value {
    evaluator.create_tainted_value(TaintSource::ExternalData, site.node)
}

impl ServerRuntime<'_> {
    /// Evaluates the parsed content of a file that is neither in the project nor build output.
    pub(super) fn eval_data_file(
        &self,
        evaluator: &mut Evaluator,
        texts: &Values,
        site: Expr,
    ) -> Option<Values> {
        let (node, values) = (site.node, texts.clone());
        let texts = evaluator.render_mapped_texts(&Part { node, values });
        let is_data_path = |path: &Path| {
            let path = path.strip_prefix(&self.files.root).unwrap_or(path);
            !(path.iter().filter_map(|part| part.to_str())).any(|part| {
                is_generated_directory(part) || part.contains("manifest") || part == "package.json"
            })
        };
        let log = self.log.borrow();
        let is_data = (texts.iter().flat_map(|text| text.sources()))
            .filter_map(|source| log.unavailable_files.get(&source.path))
            .any(|file| match file.cause {
                UnavailableReason::Missing => is_data_path(&file.path),
                UnavailableReason::Download(_) => true,
                _ => false,
            });
        is_data.then(|| create_external_data(evaluator, site).into())
    }
}

/// Whether calling `callee` runs a command, directly or through `promisify`.
fn is_command(evaluator: &mut Evaluator, callee: TermId) -> bool {
    match evaluator.get_term(callee) {
        Term::Call(wrapper, site) if evaluator.get_qualified_name(wrapper).1 == "promisify" => {
            evaluator.eval_child(site, 1).iter().any(|&function| {
                matches!(function, Value::External(id) if COMMAND_MODULES.contains(&find_package(evaluator, id).0))
            })
        }
        _ => {
            COMMAND_MODULES.contains(&find_package(evaluator, callee).0)
                || evaluator.get_qualified_name(callee) == ("os", "popen")
        }
    }
}

/// Returns the package that `term` comes from, or `fetch`, and whether a call lies in between.
pub fn find_package<'t>(evaluator: &Evaluator<'t>, mut term: TermId) -> (&'t str, bool) {
    let mut is_instance = false;
    loop {
        match evaluator.get_term(term) {
            Term::Member(object, _) => term = object,
            Term::Call(callee, _) | Term::New(callee, _) => (term, is_instance) = (callee, true),
            Term::Package(name) | Term::Global(name @ "fetch") => return (name, is_instance),
            _ => return ("", false),
        }
    }
}

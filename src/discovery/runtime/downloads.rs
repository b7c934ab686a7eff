//! Text that the code downloads at run time.

use std::path::PathBuf;

use super::external_data::create_external_data;
use super::{ServerRuntime, UnavailableFile, UnavailableReason};
use crate::dataflow::{Evaluator, Expr, Part, Term, TermId, Value, Values};
use crate::source::HOLE;

const CODE_EXTENSIONS: [&str; 4] = [".html", ".js", ".mjs", ".css"];

impl ServerRuntime<'_> {
    /// Evaluates `fetch(url).text()` to a hole that records each possible `url`, and to
    /// external data unless the URL is that of a template or bundle.
    pub(super) fn eval_download(
        &self,
        evaluator: &mut Evaluator,
        callee: TermId,
        site: Expr,
    ) -> Option<Values> {
        let Term::Member(response, "text") = evaluator.get_term(callee) else {
            return None;
        };
        let Term::Call(fetch, request) = evaluator.get_term(response) else {
            return None;
        };
        let (receiver, "fetch") = evaluator.get_qualified_name(fetch) else {
            return None;
        };
        let is_asset_binding = !["", "globalThis", "undici"].contains(&receiver);
        let mut urls = collect_request_urls(evaluator, request);
        if urls.is_empty() {
            urls.push(HOLE.to_owned());
        }
        let is_code = |url: &String| CODE_EXTENSIONS.iter().any(|it| url.ends_with(it));
        let data = (!is_asset_binding && !urls.iter().all(is_code))
            .then(|| create_external_data(evaluator, site));
        let create_hole = |url: String| {
            // An asset binding ignores the origin of the URL.
            let url = match url.splitn(4, '/').nth(3) {
                Some(path) if is_asset_binding && url.contains("://") => format!("/{path}"),
                _ => url,
            };
            let file = UnavailableFile {
                read_location: evaluator.tree.locate(site.node),
                path: PathBuf::new(),
                cause: UnavailableReason::Download(url.clone()),
            };
            let source = self.log.borrow_mut().record_unavailable_file(&url, file);
            evaluator.create_mapped_text(source.into())
        };
        Some(urls.into_iter().map(create_hole).chain(data).collect())
    }
}

/// Evaluates `href` and `toString` of `new URL("/path", base)`, if `base` is unknown, to the path
/// after a hole.
pub(super) fn eval_own_url(evaluator: &mut Evaluator, member: Term, site: Expr) -> Option<Values> {
    let Term::Member(url, "href" | "toString") = member else {
        return None;
    };
    let Term::New(class, construction) = evaluator.get_term(url) else {
        return None;
    };
    let tree = evaluator.tree;
    let [path, base] =
        [1, 2].map(|index| construction.with_node(tree.child(construction.node, index)));
    if evaluator.get_qualified_name(class).1 != "URL" || !base.node.exists() {
        return None;
    }
    let is_url_path = |text: &String| text.starts_with('/') && !text.starts_with("//");
    let is_own_url = evaluator.eval_strings(path).iter().all(is_url_path)
        && (evaluator.eval_strings(base).iter()).all(|it| it.starts_with(HOLE));
    is_own_url.then(|| {
        let origin = Part {
            node: site.node,
            values: Value::Unknown.into(),
        };
        let path = evaluator.eval_part(path);
        evaluator.concatenate_parts(vec![origin, path])
    })
}

/// Evaluates the first argument of `call`, unwrapping `new Request(…)` and `new URL(…)`.
fn collect_request_urls(evaluator: &mut Evaluator, call: Expr) -> Vec<String> {
    let mut urls = Vec::new();
    for value in evaluator.eval_child(call, 1) {
        let term = match evaluator.get_external_term(value) {
            Some(Term::Call(method, _)) => match evaluator.get_term(method) {
                Term::Member(url, "toString") => Some(evaluator.get_term(url)),
                _ => None,
            },
            Some(Term::Member(url, "href")) => Some(evaluator.get_term(url)),
            term => term,
        };
        urls.extend(match term {
            Some(Term::New(_, site)) if evaluator.consume_step() => {
                let base = evaluator.eval_child(site, 2);
                let base = evaluator.render_strings(&base).pop().unwrap_or_default();
                let origin = Vec::from_iter(base.splitn(4, '/').take(3)).join("/");
                let resolve_url = |url: String| match url.contains("://") || origin.is_empty() {
                    true => url,
                    false => format!("{origin}/{}", url.trim_start_matches('/')),
                };
                collect_request_urls(evaluator, site)
                    .into_iter()
                    .map(resolve_url)
                    .collect()
            }
            _ => evaluator.render_strings(&[value]),
        });
    }
    urls
}

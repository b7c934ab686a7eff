//! Object URLs of tainted `Blob`s that are loaded as a document or a script.

use super::markup_sinks::is_isolating_sandbox;
use super::sinks::Sink;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Expr, Term, Value};
use crate::model::facts::InjectionContext;
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId};

/// How the content at a URL is interpreted.
#[derive(Clone, Copy, PartialEq)]
enum ContentKind {
    Document,
    Script,
}

struct UrlUse {
    kind: ContentKind,
    site: NodeId,
    url: Expr,
}

fn find_content_kind(tag: &str, attribute: &str) -> Option<ContentKind> {
    match (tag, attribute) {
        ("iframe" | "frame" | "embed", "src") | ("object", "data") => Some(ContentKind::Document),
        ("script", "src") => Some(ContentKind::Script),
        _ => None,
    }
}

impl ScriptAnalyzer<'_> {
    /// Checks each use of the results of `calls`, the `createObjectURL` calls with a tainted argument.
    pub(super) fn check_object_urls(&mut self, calls: &[NodeId]) {
        if calls.is_empty() {
            return;
        }
        for url_use in self.list_url_uses() {
            for url in self.evaluate_values(url_use.url, step_budget::MEDIUM) {
                if let Some(Term::Call(_, call)) = self.evaluator.get_external_term(url)
                    && calls.contains(&call.node)
                {
                    self.check_blob(call.with_node(self.tree.child(call.node, 1)), &url_use);
                }
            }
        }
    }

    /// A worker accepts a `data:` URL, so tool data that chooses its scheme may supply its code.
    pub(super) fn check_worker_url(&mut self, construction: Expr) {
        let url = construction.with_node(self.tree.child(construction.node, 1));
        self.check_sink(&Sink {
            is_uncertain: true,
            ..Sink::for_url(
                "Worker",
                construction.node,
                url,
                InjectionContext::Navigation,
            )
        });
    }

    fn check_blob(&mut self, blob: Expr, url_use: &UrlUse) {
        let tree = self.tree;
        for value in self.evaluate_values(blob, step_budget::MEDIUM) {
            let (content, types) = match self.evaluator.get_external_term(value) {
                Some(Term::New(class, site))
                    if matches!(self.evaluator.get_qualified_name(class).1, "Blob" | "File") =>
                {
                    let parts = site.with_node(tree.child(site.node, 1));
                    (parts, self.eval_media_types(site))
                }
                _ => (blob, Vec::new()),
            };
            let is_markup = |name: &String| name.contains("html") || name.contains("xml");
            let sink = match url_use.kind {
                ContentKind::Script => Sink::for_code("Blob", url_use.site, content),
                _ if types.iter().any(is_markup) => Sink::for_markup("Blob", url_use.site, content),
                _ if types.is_empty() || types.iter().any(|name| name.contains(HOLE)) => Sink {
                    is_uncertain: true,
                    ..Sink::for_markup("Blob", url_use.site, content)
                },
                _ => continue,
            };
            self.check_sink(&sink);
        }
    }

    /// The `type` option of the `Blob` or `File` that `construction` creates.
    fn eval_media_types(&mut self, construction: Expr) -> Vec<String> {
        let options = construction.with_node(self.tree.last_child(construction.node));
        let eval_types = |evaluator: &mut Evaluator| {
            let objects =
                (evaluator.eval(options)).without(|value| !matches!(value, Value::Object(_)));
            let types = evaluator.read_named_property(&objects, "type");
            let types = types.without(Value::is_nullish);
            if types.is_empty() {
                return Vec::new();
            }
            evaluator.render_strings(&types)
        };
        (self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, eval_types))
        .0
    }

    fn list_url_uses(&mut self) -> Vec<UrlUse> {
        let tree = self.tree;
        let mut uses = Vec::new();
        let mut add_use = |kind, site, url| uses.push(UrlUse { kind, site, url });
        for (site, url) in self.find_navigations() {
            add_use(ContentKind::Document, site, url);
        }
        for (name, kind) in [
            ("open", ContentKind::Document),
            ("Worker", ContentKind::Script),
            ("SharedWorker", ContentKind::Script),
            ("importScripts", ContentKind::Script),
        ] {
            for call in self.find_global_calls(name) {
                add_use(kind, call.site().node, self.get_argument(call, 0));
            }
        }
        for import in self.find_computed_imports() {
            let url = Expr::without_context(tree.first_child(import));
            add_use(ContentKind::Script, import, url);
        }
        for attribute in ["src", "data"] {
            let mut writes = Vec::new();
            for target in self.find_member_assignments(attribute) {
                let site = tree.parent(target.node);
                let element = target.with_node(tree.first_child(target.node));
                writes.push((element, site, target.with_node(tree.last_child(site))));
            }
            for (_, call) in self.find_set_attribute_calls(|name| name == attribute) {
                writes.push((call.object, call.site().node, self.get_argument(call, 1)));
            }
            for (element, site, url) in writes {
                if let Some(tag) = self.resolve_tag_name(element)
                    && let Some(kind) = find_content_kind(&tag, attribute)
                    && (kind == ContentKind::Script || !self.is_inert(element))
                {
                    add_use(kind, site, url);
                }
            }
            for property in self.find_properties(attribute) {
                let (props, call) = (tree.parent(property), tree.parent(tree.parent(property)));
                let sandbox = (tree.find_property(props, "sandbox"))
                    .and_then(|sandbox| tree.literal(tree.first_child(sandbox)));
                if tree.kind(call) == Kind::Call
                    && let Some(tag) = tree.literal(tree.child(call, 1))
                    && let Some(kind) = find_content_kind(tag, attribute)
                    && !sandbox.is_some_and(is_isolating_sandbox)
                {
                    add_use(
                        kind,
                        property,
                        Expr::without_context(tree.first_child(property)),
                    );
                }
            }
        }
        uses
    }
}

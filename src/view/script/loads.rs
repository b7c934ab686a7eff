//! Collects the resource loads, connections and navigations of scripts.

use super::call_sites::CallSite;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Expr, Term};
use crate::model::facts::{LoadKind, LoadMitigation, ResourceLoad};
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId};
use crate::view::markup::create_load;

const LOADING_GLOBALS: [(&str, LoadKind); 7] = [
    ("fetch", LoadKind::Connect),
    ("EventSource", LoadKind::Connect),
    ("WebTransport", LoadKind::Connect),
    ("WebSocket", LoadKind::Socket),
    ("Worker", LoadKind::Worker),
    ("SharedWorker", LoadKind::Worker),
    ("Audio", LoadKind::Media),
];

/// Size limit, in nodes, of a function that is treated as the `modulepreload` polyfill.
const MAX_POLYFILL_NODES: usize = 300;

impl ScriptAnalyzer<'_> {
    pub fn collect_loads(&mut self) {
        let tree = self.tree;
        for (name, kind) in LOADING_GLOBALS {
            let (calls, initial_load_count) =
                (self.find_global_calls(name), self.facts.loads.len());
            for &call in &calls {
                self.record_argument_load(kind, call, 0);
            }
            if kind == LoadKind::Worker
                && calls.iter().any(|it| self.is_worker_probe(it.site().node))
            {
                for load in &mut self.facts.loads[initial_load_count..] {
                    load.mitigation = Some(LoadMitigation::WorkerFallback);
                }
            }
        }
        self.find_method_calls("sendBeacon")
            .into_iter()
            .for_each(|call| self.record_argument_load(LoadKind::Connect, call, 0));
        if tree.find_symbol("XMLHttpRequest").is_some() {
            for call in self.find_method_calls("open") {
                if self.matches_external_term(call.object, |evaluator, term| matches!(term, Term::New(class, _) if evaluator.get_qualified_name(class).1 == "XMLHttpRequest")) {
                    self.record_argument_load(LoadKind::Connect, call, 1);
                }
            }
        }
        for import in self.find_computed_imports() {
            self.record_load(
                LoadKind::Script,
                Expr::without_context(tree.first_child(import)),
                false,
            );
            self.facts.unanalyzed_scripts.push(tree.locate(import));
        }
        self.collect_attribute_loads();
        for (_, url) in self.find_navigations() {
            self.record_load(LoadKind::Navigation, url, false);
        }
        self.collect_navigation_calls();
        self.collect_style_loads();
        self.facts
            .mentioned_hostnames
            .extend(tree.strings().flat_map(extract_hostnames));
    }

    /// Collects `open(url, "_self")` and `navigation.navigate(url)`.
    fn collect_navigation_calls(&mut self) {
        for call in self.find_global_calls("open") {
            let target = self.get_argument(call, 1);
            let target = target
                .node
                .exists()
                .then(|| self.resolve_constant_string(target));
            if target
                .flatten()
                .is_some_and(|it| it.eq_ignore_ascii_case("_self"))
            {
                self.record_argument_load(LoadKind::Navigation, call, 0);
            }
        }
        if self.tree.find_symbol("navigation").is_none() {
            return;
        }
        for call in self.find_method_calls("navigate") {
            // React's transition indicator navigates to the current entry's URL.
            let url = self.get_argument_node(call, 0);
            if self.tree.kind(url) == Kind::Member && self.is_bundled(url) {
                continue;
            }
            if self.matches_external_term(call.object, |_, term| term == Term::Global("navigation"))
            {
                self.record_argument_load(LoadKind::Navigation, call, 0);
            }
        }
    }

    fn matches_external_term(
        &mut self,
        object: Expr,
        predicate: impl Fn(&Evaluator, Term) -> bool,
    ) -> bool {
        let values = self.evaluate_values(object, step_budget::SHALLOW);
        values.iter().any(|&value| {
            self.evaluator
                .get_external_term(value)
                .is_some_and(|term| predicate(&self.evaluator, term))
        })
    }

    fn is_location(&mut self, object: Expr) -> bool {
        let object = self.evaluator.resolve_alias(object);
        self.tree.name(object.node) == "location"
            && self.matches_external_term(object, |evaluator, term| match term {
                Term::Member(document, _) => {
                    evaluator.get_term(document) == Term::Global("document")
                }
                _ => term == Term::Global("location"),
            })
    }

    /// Each assignment or call that navigates the view, with its URL.
    pub(super) fn find_navigations(&mut self) -> Vec<(NodeId, Expr)> {
        let tree = self.tree;
        let mut navigations = Vec::new();
        let Some(symbol) = tree.find_symbol("location") else {
            return navigations;
        };
        for reference in tree
            .variable_nodes(symbol)
            .chain(tree.key_nodes(symbol))
            .map(Expr::without_context)
        {
            let member = tree.parent(reference.node);
            let url = match (
                tree.is_written(reference.node),
                tree.name(member),
                tree.kind(tree.parent(member)),
            ) {
                (true, ..) if tree.kind(member) == Kind::Assign => tree.last_child(member),
                (false, "href", Kind::Assign) | (false, "assign" | "replace", Kind::Call)
                    if tree.is_first_child(member) =>
                {
                    tree.child(tree.parent(member), 1)
                }
                _ => continue,
            };
            if self.is_location(reference) {
                navigations.push((tree.parent(url), reference.with_node(url)));
            }
        }
        navigations
    }

    /// Detects `fetch(link.href)` in a `modulepreload` polyfill, which only repeats the markup's loads.
    fn is_preload_polyfill_fetch(&self, url: NodeId) -> bool {
        let tree = self.tree;
        let polyfill = tree.enclosing_function(tree.enclosing_function(url));
        tree.kind(url) == Kind::Member
            && tree.name(url) == "href"
            && tree.subtree_size(polyfill) < MAX_POLYFILL_NODES
            && tree
                .key_nodes_named("modulepreload")
                .any(|literal| tree.contains(polyfill, literal))
    }

    fn record_argument_load(&mut self, kind: LoadKind, call: CallSite, index: usize) {
        if let Some(&url) = self
            .evaluator
            .collect_arguments(call.invocation)
            .get(index)
            .filter(|url| kind != LoadKind::Connect || !self.is_preload_polyfill_fetch(url.node))
        {
            let is_spread = self.tree.kind(url.node) == Kind::Spread;
            if is_spread {
                self.record_unresolved_load(kind, url.node)
            } else {
                self.record_load(kind, url, false)
            }
        }
    }

    pub(super) fn record_unresolved_load(&mut self, kind: LoadKind, node: NodeId) {
        self.facts
            .loads
            .push(create_load(self.tree.locate(node), kind, HOLE));
    }

    pub(super) fn record_load(&mut self, kind: LoadKind, url: Expr, has_integrity: bool) {
        let resolve_urls = |evaluator: &mut Evaluator| {
            let values = evaluator.eval(url);
            let is_blob = |value| matches!(evaluator.get_external_term(value), Some(Term::Call(callee, _)) if evaluator.get_qualified_name(callee).1 == "createObjectURL");
            let blob_url = values
                .iter()
                .any(|&value| is_blob(value))
                .then(|| format!("blob:{HOLE}"));
            let values = values.without(is_blob);
            evaluator
                .render_strings(&values)
                .into_iter()
                .chain(blob_url)
                .collect::<Vec<_>>()
        };
        let mut urls = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM / 3, resolve_urls)
            .0;
        urls.retain(|url| !url.is_empty());
        // CSP matching ignores the query string.
        urls.dedup_by(|left, right| left.split('?').next() == right.split('?').next());
        let is_relative =
            |url: &String| !url.contains(':') && !url.starts_with("//") && !url.starts_with(HOLE);
        if !urls.iter().all(is_relative)
            && urls.iter().any(is_relative)
            && self.is_bundled(url.node)
        {
            // The relative URLs are library defaults that the app overrides.
            urls.retain(|url| !is_relative(url));
        }
        let is_resolved = |url: &String| !url.starts_with(HOLE);
        let has_resolved_url = urls.iter().any(is_resolved);
        let is_infeasible = has_resolved_url
            && self
                .evaluator
                .run_with_budget(step_budget::SHALLOW, |it| it.is_feasible(url))
                == (false, true);
        let may_not_run = is_infeasible || has_resolved_url && self.may_not_run(url.node);
        let location = self.tree.locate(url.node);
        let library = self.browser.libraries.bundle.find_package_at(url.node);
        let is_uncalled = is_infeasible || may_not_run && !self.has_call_path(url.node);
        for text in &urls {
            let mitigation = match is_uncalled {
                true => Some(LoadMitigation::Uncalled),
                false => (is_resolved(text) && self.is_development_load(url.node, text, &urls))
                    .then_some(LoadMitigation::DevelopmentOnly),
            };
            self.facts.loads.push(ResourceLoad {
                has_integrity,
                mitigation,
                library: library.map(str::to_owned),
                possibly_unreachable: may_not_run,
                ..create_load(location.clone(), kind, text)
            });
        }
    }
}

fn extract_hostnames(text: &str) -> impl Iterator<Item = String> {
    let colon_offsets = (text.len() > "ws://a.bc".len())
        .then(|| memchr::memchr_iter(b':', text.as_bytes()))
        .into_iter()
        .flatten();
    colon_offsets.filter_map(|colon_offset| {
        let rest = text[colon_offset..].strip_prefix("://")?;
        let hostname = rest
            .split(|character: char| {
                !character.is_ascii_alphanumeric() && !".-_".contains(character)
            })
            .next()?;
        hostname
            .contains('.')
            .then(|| hostname.to_ascii_lowercase())
    })
}

//! Collects the resource loads in markup and CSS that scripts generate.

use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Expr, Part, Platform};
use crate::model::facts::{LoadKind, LoadMitigation, ResourceLoad, ViewFacts};
use crate::source::{HOLE, MappedText};
use crate::syntax::{Kind, NodeId};
use crate::view::markup::{self, Page, Script};

/// Lowercase text that markup must contain to load a resource, run code or request a credential.
const MARKUP_KEYWORDS: [&str; 11] = [
    "src", "href", "url(", "action", "<input", "<meta", "<script", "<object", "@import", "poster",
    " on",
];
/// Identifiers of the APIs that rules check. A generated handler that has one counts as unanalyzed.
const CHECKED_APIS: [&str; 15] = [
    "Function",
    "addEventListener",
    "atob",
    "eval",
    "fetch",
    "import",
    "innerHTML",
    "insertAdjacentHTML",
    "location",
    "navigator",
    "onmessage",
    "openai",
    "outerHTML",
    "postMessage",
    "write",
];
/// The number of recent facts that a new one is compared with. The engine removes other duplicates.
const MAX_DEDUPLICATED_FACTS: usize = 256;

impl ScriptAnalyzer<'_> {
    /// Collects the loads in CSS that scripts assign.
    pub(super) fn collect_style_loads(&mut self) {
        let tree = self.tree;
        for key in ["backgroundImage", "background", "cssText", "textContent"] {
            let assignments = tree
                .key_nodes_named(key)
                .filter(|&node| tree.kind(node) == Kind::Member && tree.is_written(node))
                .map(|target| (tree.last_child(tree.parent(target)), target));
            for (value, target) in assignments.chain(
                self.find_properties(key)
                    .into_iter()
                    .map(|property| (tree.first_child(property), NodeId::NONE)),
            ) {
                let value_node = self
                    .evaluator
                    .resolve_alias(Expr::without_context(value))
                    .node;
                let has_url = tree
                    .subtree(value_node)
                    .take(64)
                    .filter_map(|node| tree.literal(node))
                    .any(|text| text.contains("url(") || text.contains("@import"));
                match key {
                    _ if !has_url => {}
                    "textContent"
                        if self
                            .resolve_tag_name(Expr::without_context(tree.first_child(target)))
                            .as_deref()
                            != Some("style") => {}
                    "textContent" => self.collect_css_loads(value, "<style>"),
                    "cssText" => self.collect_css_loads(value, "<style>a{"),
                    _ => self.collect_css_loads(value, "<style>a{background:"),
                }
            }
        }
        for call in self.find_global_calls("FontFace") {
            self.collect_css_loads(self.get_argument_node(call, 1), "<style>@font-face{src:");
        }
    }

    fn collect_css_loads(&mut self, value: NodeId, markup_prefix: &str) {
        let query = |evaluator: &mut Evaluator| {
            let part = evaluator.eval_part(Expr::without_context(value));
            evaluator.render_mapped_texts(&part)
        };
        for css in self.evaluator.run_with_budget(step_budget::MEDIUM, query).0 {
            let mut markup = css.map_replacement(0..0, markup_prefix);
            markup.push(&css);
            self.analyze_generated_markup(&markup, value, false);
        }
    }

    /// Collects the loads, credential fields and unanalyzed code in script-generated `markup`.
    /// `runs_scripts` is whether its sink executes script elements.
    pub fn collect_markup_loads(&mut self, markup: &Part, runs_scripts: bool) {
        let query = |evaluator: &mut Evaluator| {
            let is_relevant = |text: &String| {
                let text = text.to_ascii_lowercase();
                MARKUP_KEYWORDS.iter().any(|keyword| text.contains(keyword))
            };
            if evaluator
                .render_strings(&markup.values)
                .iter()
                .any(is_relevant)
            {
                evaluator.render_mapped_texts(markup)
            } else {
                Vec::new()
            }
        };
        for text in self.evaluator.run_with_budget(step_budget::MEDIUM, query).0 {
            self.analyze_generated_markup(&text, markup.node, runs_scripts);
        }
    }

    /// Records that the string at `node` runs as code, which is not analyzed.
    pub(super) fn record_generated_code(&mut self, node: NodeId) {
        if self.browser.is_library_code(node) || self.may_not_run(node) && !self.has_call_path(node)
        {
            return;
        }
        let location = self.tree.locate(node);
        if self.facts.unanalyzed_scripts.last() != Some(&location) {
            self.facts.unanalyzed_scripts.push(location);
        }
    }

    fn analyze_generated_markup(&mut self, markup: &MappedText, node: NodeId, runs_scripts: bool) {
        let mut markup_facts = ViewFacts::default();
        let page = markup::analyze_markup(markup, None, self.limits, &mut markup_facts);
        if has_executable_code(&page, runs_scripts) {
            self.record_generated_code(node);
        }
        // A hole between tags represents text.
        markup_facts.loads.retain(|load| {
            (runs_scripts || load.kind != LoadKind::Script)
                && (load.kind != LoadKind::AnyResource || load.url != HOLE)
        });
        markup_facts.loads.retain(|load| {
            !self
                .facts
                .loads
                .iter()
                .rev()
                .take(MAX_DEDUPLICATED_FACTS)
                .any(|existing| existing.location == load.location && existing.url == load.url)
        });
        markup_facts.credential_fields.retain(|field| {
            !self
                .facts
                .credential_fields
                .iter()
                .rev()
                .take(MAX_DEDUPLICATED_FACTS)
                .any(|existing| existing.location == field.location)
        });
        let may_not_run = !markup_facts.loads.is_empty() && self.may_not_run(node);
        let is_uncalled = may_not_run && !self.has_call_path(node);
        self.facts
            .loads
            .extend(markup_facts.loads.into_iter().map(|load| ResourceLoad {
                mitigation: is_uncalled.then_some(LoadMitigation::Uncalled),
                possibly_unreachable: may_not_run,
                ..load
            }));
        self.facts
            .credential_fields
            .extend(markup_facts.credential_fields);
    }
}

fn has_executable_code(page: &Page, runs_scripts: bool) -> bool {
    let is_executable = |script: &Script| match script {
        Script::Handler { text, .. } => (text.as_str().split(|it: char| !it.is_alphanumeric()))
            .any(|word| CHECKED_APIS.contains(&word)),
        Script::Inline { .. } | Script::External { .. } => runs_scripts,
    };
    page.scripts.iter().any(is_executable)
        || (page.frames.iter()).any(|frame| has_executable_code(frame, true))
}

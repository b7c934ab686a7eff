//! The sinks and loads that library models declare, and dependencies that render without a model.

use super::attribute_sinks::create_attribute_sink;
use super::sinks::Sink;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{CallKind, Evaluator, Expr, SanitizationFlags, Term, TermId, Value, Values};
use crate::libraries::model::{self, SinkKind};
use crate::libraries::{Applicability, Origin, PathMatch};
use crate::model::facts::{InjectionContext, LoadKind, UnverifiedReason};
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId, Tree};

impl<'a> ScriptAnalyzer<'a> {
    pub(super) fn check_library_calls(&mut self) {
        for call in self
            .evaluator
            .flow_index
            .external_calls()
            .collect::<Vec<_>>()
        {
            let Some(site) = self.evaluator.get_term(call).call_site() else {
                continue;
            };
            let Some(origin) = self.browser.libraries.find_origin(&self.evaluator, call) else {
                self.check_unmodeled_call(call, site);
                continue;
            };
            for rule in &origin.model.sinks {
                for subject in rule
                    .paths
                    .iter()
                    .filter_map(|path| PathMatch::from_call(&origin, path))
                {
                    self.check_library_sink(rule, &subject, site);
                }
            }
            self.check_unidentified_call(&origin, site);
        }
    }

    fn check_library_sink(
        &mut self,
        rule: &'static model::Sink,
        subject: &PathMatch<'a>,
        site: Expr,
    ) {
        let libraries = &self.browser.libraries;
        let query = |evaluator: &mut Evaluator<'a>| {
            let applicability =
                libraries.check_conditions(evaluator, subject, &rule.when, &rule.unless);
            let values = match rule.inputs.as_slice() {
                [] => subject.eval_path(evaluator),
                inputs => inputs
                    .iter()
                    .flat_map(|input| libraries.eval_related_path(evaluator, subject, input))
                    .collect(),
            };
            let names = rule
                .name
                .as_ref()
                .map(|name| libraries.eval_related_path(evaluator, subject, name));
            (
                applicability,
                values,
                evaluator.render_strings(&names.unwrap_or_default()),
            )
        };
        let (applicability, values, attribute_names) =
            self.evaluator.run_with_budget(step_budget::DEEP, query).0;
        // An element or an object of the library is not parsed as a string.
        let values = values.without(
            |value| matches!(value, Value::External(id) if self.is_library_object(id, subject)),
        );
        if applicability == Applicability::Never || values.is_empty() {
            return;
        }
        let name = self.get_library_sink_name(subject);
        let mut is_uncertain = applicability == Applicability::Possibly;
        let sinks = match rule.kind {
            SinkKind::Html => vec![Sink::for_markup(&name, site.node, site)],
            SinkKind::Code => vec![Sink::for_code(&name, site.node, site)],
            SinkKind::Link
                if self.evaluator.get_external_invocation(site).call_kind
                    == CallKind::Component
                    && self.blocks_script_urls(site.node) =>
            {
                Vec::new()
            }
            SinkKind::Link => vec![Sink::for_url(
                &name,
                site.node,
                site,
                InjectionContext::Link,
            )],
            SinkKind::Navigation => vec![Sink::for_url(
                &name,
                site.node,
                site,
                InjectionContext::Navigation,
            )],
            SinkKind::Attribute => {
                // The element is not tracked through the library, so the page's markup tells what it may be.
                let has_tag = |tag: &str| {
                    self.tree
                        .strings()
                        .any(|text| text.starts_with('<') && text.contains(tag))
                };
                let is_frame_source =
                    attribute_names.iter().any(|name| name == "src") && has_tag("<iframe");
                is_uncertain |= is_frame_source && has_tag("<img");
                let create_sink = |name| {
                    if str::starts_with(name, "on") {
                        return Some(Sink::for_code(name, site.node, site));
                    }
                    create_attribute_sink(
                        is_frame_source.then_some("iframe"),
                        name,
                        site.node,
                        site,
                    )
                };
                attribute_names
                    .iter()
                    .map(String::as_str)
                    .filter_map(create_sink)
                    .collect()
            }
        };
        for sink in sinks {
            let markup = self.check_sink(&Sink {
                selected_values: Some(values.clone()),
                is_uncertain,
                ..sink
            });
            if rule.kind == SinkKind::Html {
                self.collect_markup_loads(&markup, false);
            }
        }
    }

    fn is_library_object(&self, id: TermId, subject: &PathMatch) -> bool {
        let is_own_call = |origin: Origin| {
            std::ptr::eq(origin.model, subject.origin.model)
                && !origin
                    .terms
                    .iter()
                    .any(|term| matches!(term, Term::Parameter(..)))
        };
        let Term::Call(callee, site) = self.evaluator.get_term(id) else {
            return false;
        };
        // A call without arguments is a getter, as in `input.val()`.
        let is_getter = self.tree.arguments(site.node).next().is_none();
        self.evaluator
            .get_qualified_name(callee)
            .1
            .starts_with("createElement")
            || !is_getter
                && self
                    .browser
                    .libraries
                    .find_origin(&self.evaluator, id)
                    .is_some_and(is_own_call)
    }

    /// The name of the method or function that `subject` calls, or else that of its package.
    fn get_library_sink_name(&self, subject: &PathMatch) -> String {
        match subject.origin.terms.iter().rev().nth(1) {
            Some(Term::Member(_, name)) if !subject.origin.is_unidentified_call() => {
                (*name).to_owned()
            }
            _ => subject.origin.model.package.clone(),
        }
    }

    /// A bundled export whose name is unknown may be one that the model lists as a sink.
    fn check_unidentified_call(&mut self, origin: &Origin, site: Expr) {
        let mut paths = origin.model.sinks.iter().flat_map(|sink| &sink.paths);
        if origin.is_unidentified_call()
            && paths.any(|path| path.is_export_argument())
            && self.has_unescaped_argument(site)
            // A helper of the library calls its internal functions, which are unidentified too.
            && (self.browser.libraries)
                .find_calling_model(&mut self.evaluator, site.node)
                .is_none()
        {
            let sink = Some((origin.model.package.clone(), self.tree.locate(site.node)));
            let callee = self
                .tree
                .source(self.tree.first_child(site.node))
                .chars()
                .take(40)
                .collect();
            self.push_unverified(
                site.node,
                UnverifiedReason::UnresolvedOperation,
                callee,
                sink,
            );
        }
    }

    fn check_unmodeled_call(&mut self, call: TermId, site: Expr) {
        let name = match self.evaluator.get_root_term(call) {
            Term::Package(name) => name,
            Term::Global(name)
                if self.has_remote_script()
                    && !self.elements_by_selector.contains_key(&format!("#{name}")) =>
            {
                name
            }
            _ => return,
        };
        if !self.transfers.confirmed.contains(&site.node)
            || self.evaluator.get_intrinsic(site.node).is_some()
                && self.evaluator.get_external_invocation(site).call_kind != CallKind::Component
        {
            return;
        }
        let is_component = self
            .evaluator
            .run_with_budget(step_budget::MEDIUM, |evaluator| {
                evaluator.is_element_creation(site)
            })
            .0;
        let renders = is_component
            || passes_markup(self.tree, site.node)
            || self
                .evaluator
                .collect_call_sites(call)
                .into_iter()
                .any(|site| self.has_element_argument(site));
        if renders && self.has_unescaped_argument(site) {
            self.push_unverified(
                site.node,
                UnverifiedReason::UnmodeledRenderer,
                name.to_owned(),
                None,
            );
        }
    }

    fn has_remote_script(&self) -> bool {
        self.facts
            .loads
            .iter()
            .any(|load| load.kind == LoadKind::Script && !load.is_local_file)
    }

    /// Whether an argument of `call`, or a property of one, is an element or a selector.
    fn has_element_argument(&mut self, call: Expr) -> bool {
        let tree = self.tree;
        let list_values = |argument: NodeId| match tree.kind(argument) {
            Kind::Object => tree
                .children(argument)
                .map(|property| tree.first_child(property))
                .collect(),
            _ => vec![argument],
        };
        tree.arguments(call.node)
            .flat_map(list_values)
            .any(|node| match tree.literal(node) {
                Some(text) => {
                    self.elements_by_selector
                        .contains_key(&format!("#{}", text.trim_start_matches('#')))
                        || is_id_selector(text)
                }
                None => {
                    tree.kind(node) == Kind::Member && tree.name(node) == "current"
                        || self.is_element(call.with_node(node))
                }
            })
    }

    fn has_unescaped_argument(&mut self, site: Expr) -> bool {
        let collect_taints = |evaluator: &mut Evaluator| -> Values {
            let inputs = evaluator.eval_external_call_inputs(site);
            evaluator.collect_taints(&inputs)
        };
        let (taints, is_complete) =
            (self.evaluator).run_with_budget(step_budget::DEEP, collect_taints);
        let is_unescaped = |value: &Value| match value {
            Value::Tainted(taint) => {
                !(taint.sanitization).contains(SanitizationFlags::ANGLE_BRACKET)
            }
            _ => false,
        };
        // An unfinished search does not refute the forward pass.
        taints.iter().any(is_unescaped)
            || !is_complete && self.transfers.confirmed.contains(&site.node)
    }

    pub(super) fn collect_library_loads(&mut self) {
        let libraries = &self.browser.libraries;
        for (rule, path) in libraries.list_loads() {
            for call in path
                .iter_called_members()
                .flat_map(|name| self.find_method_calls(name))
                .collect::<Vec<_>>()
            {
                let site = call.site();
                let callees = self.evaluate_values(
                    site.with_node(self.tree.first_child(site.node)),
                    step_budget::SHALLOW * 4,
                );
                for callee in callees.iter().filter_map(|callee| callee.as_external()) {
                    let term = self.evaluator.intern_term(Term::Call(callee, site));
                    let origin = libraries
                        .find_origin(&self.evaluator, term)
                        .filter(|origin| {
                            origin
                                .model
                                .loads
                                .iter()
                                .any(|load| std::ptr::eq(load, rule))
                        });
                    if origin.is_some_and(|origin| PathMatch::from_call(&origin, path).is_some()) {
                        self.record_template_load(
                            rule.kind,
                            self.get_argument(call, path.get_last_argument_index()),
                        );
                    }
                }
            }
        }
    }

    /// Records a URL in which the library fills each `{name}`.
    fn record_template_load(&mut self, kind: LoadKind, url: Expr) {
        let initial_count = self.facts.loads.len();
        self.record_load(kind, url, false);
        for load in &mut self.facts.loads[initial_count..] {
            let mut pieces = load.url.split('{');
            let start = pieces.next().unwrap_or_default().to_owned();
            load.url = pieces.fold(start, |url, piece| {
                url + HOLE + piece.split_once('}').map_or(piece, |(_, rest)| rest)
            });
        }
    }
}

/// Excludes colors such as `#fff`.
fn is_id_selector(text: &str) -> bool {
    text.strip_prefix('#')
        .is_some_and(|id| !id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Whether an argument of `call` is a template or a concatenation whose text closes a tag.
fn passes_markup(tree: &Tree, call: NodeId) -> bool {
    let list_parts = |argument| match tree.kind(argument) {
        Kind::Template => tree.children(argument).collect(),
        Kind::Binary => tree.get_add_operands(argument),
        _ => Vec::new(),
    };
    (tree.children(call).skip(1).flat_map(list_parts))
        .filter_map(|part| tree.literal(part))
        .any(|text| text.contains("</") || text.contains("/>"))
}

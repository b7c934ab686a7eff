//! Attributes and properties whose name and element decide whether they are a sink: URLs,
//! computed keys, spread props and the bindings of tagged templates.

use super::markup_sinks::{is_isolating_sandbox, is_node_insertion};
use super::reflective_sinks::MARKUP_PROPERTIES;
use super::sinks::Sink;
use super::{ScriptAnalyzer, step_budget};
use crate::dataflow::{Evaluator, Expr, Term, Value, Values};
use crate::model::facts::InjectionContext;
use crate::syntax::{Flags, Kind, NodeId};

const URL_ATTRIBUTES: [&str; 7] = [
    "href",
    "src",
    "action",
    "formAction",
    "formaction",
    "xlink:href",
    "data",
];

/// The sink that the attribute or property `name` of an element with this `tag` is, if any.
pub fn create_attribute_sink<'s>(
    tag: Option<&str>,
    name: &'s str,
    site: NodeId,
    value: Expr,
) -> Option<Sink<'s>> {
    let context = match (tag, name) {
        _ if MARKUP_PROPERTIES.contains(&name) => return Some(Sink::for_markup(name, site, value)),
        (Some("iframe" | "frame" | "embed"), "src") | (Some("object"), "data") => {
            InjectionContext::Navigation
        }
        (None | Some("a" | "area"), "href" | "xlink:href")
        | (Some("form"), "action")
        | (_, "formAction" | "formaction") => InjectionContext::Link,
        _ => return None,
    };
    Some(Sink::for_url(name, site, value, context))
}

impl ScriptAnalyzer<'_> {
    pub(super) fn check_attribute_sinks(&mut self) {
        let tree = self.tree;
        for name in URL_ATTRIBUTES {
            for property in self.find_properties(name) {
                if self.reach.contains(tree.first_child(property)) {
                    self.check_url_prop(property);
                }
            }
        }
        let mut confirmed: Vec<_> = self.transfers.confirmed.iter().copied().collect();
        confirmed.sort_unstable();
        let mut object_url_calls = Vec::new();
        for candidate in confirmed.into_iter().map(Expr::without_context) {
            if matches!(tree.kind(candidate.node), Kind::Call | Kind::New) {
                self.check_reflective_call(candidate);
            }
            let child = |index| candidate.with_node(tree.child(candidate.node, index));
            match (tree.kind(candidate.node), tree.name(child(0).node)) {
                (Kind::Member, _) if URL_ATTRIBUTES.contains(&tree.name(candidate.node)) => {
                    let assignment = tree.parent(candidate.node);
                    self.check_element_url(
                        child(0),
                        tree.name(candidate.node),
                        assignment,
                        candidate.with_node(tree.last_child(assignment)),
                    );
                }
                (Kind::Index, _) => self.check_computed_property(candidate),
                (Kind::Call, _) if tree.has_flags(candidate.node, Flags::TAGGED) => {
                    self.check_template_bindings(candidate)
                }
                (Kind::Call, "set") if tree.name(tree.receiver(candidate.node)) == "Reflect" => {
                    self.check_computed_name(child(1), child(2), candidate.node, child(3))
                }
                (Kind::Call, "createObjectURL") => object_url_calls.push(candidate.node),
                (Kind::New, "Worker" | "SharedWorker") => self.check_worker_url(candidate),
                (Kind::Call, "setAttribute") => self.check_set_attribute(candidate, 1),
                (Kind::Call, "setAttributeNS") => self.check_set_attribute(candidate, 2),
                (Kind::Call, method)
                    if is_node_insertion(method)
                        && tree.find_symbol("parseFromString").is_some() =>
                {
                    self.check_inserted_nodes(candidate)
                }
                (Kind::Call, _) => self.check_spread_props(candidate),
                _ => {}
            }
        }
        self.check_descriptor_calls();
        self.check_object_urls(&object_url_calls);
        for (site, url) in self.find_navigations() {
            if self.reach.contains(url.node) {
                self.check_sink(&Sink::for_url(
                    "location",
                    site,
                    url,
                    InjectionContext::Navigation,
                ));
            }
        }
    }

    fn check_set_attribute(&mut self, call: Expr, name_index: usize) {
        let tree = self.tree;
        let (element, value) = (
            call.with_node(tree.receiver(call.node)),
            call.with_node(tree.child(call.node, name_index + 1)),
        );
        match tree.literal(tree.child(call.node, name_index)) {
            Some(name) if URL_ATTRIBUTES.contains(&name) => {
                self.check_element_url(element, name, call.node, value)
            }
            Some(_) => {}
            None => self.check_computed_name(
                element,
                call.with_node(tree.child(call.node, name_index)),
                call.node,
                value,
            ),
        }
    }

    fn check_element_url(&mut self, element: Expr, name: &str, site: NodeId, value: Expr) {
        let objects = self
            .evaluate_values(element, step_budget::MEDIUM)
            .without(Value::is_nullish);
        let is_location = objects.iter().any(|&object| {
            self.evaluator.get_external_term(object) == Some(Term::Global("location"))
        });
        let may_be_element = objects.is_empty()
            || objects
                .iter()
                .any(|object| matches!(object, Value::Unknown | Value::External(_)));
        let tag = self.resolve_tag_name(element);
        let Some(sink) = create_attribute_sink(tag.as_deref(), name, site, value)
            .filter(|_| may_be_element && !is_location)
        else {
            return;
        };
        let page_element = self.resolve_element(element);
        let is_isolated = match tag.as_deref() {
            Some("iframe") => self.is_inert(element),
            _ => {
                page_element.is_some_and(|element| element.has_target)
                    || ["target", "download"]
                        .into_iter()
                        .any(|name| !self.resolve_attribute_values(element, name).is_empty())
            }
        };
        if !is_isolated {
            self.check_sink(&sink);
        }
    }

    fn check_url_prop(&mut self, property: NodeId) {
        let tree = self.tree;
        let props = tree.parent(property);
        let call = Expr::without_context(tree.parent(props));
        let (element, value) = (
            call.with_node(tree.child(call.node, 1)),
            call.with_node(tree.first_child(property)),
        );
        if tree.kind(call.node) != Kind::Call || tree.child(call.node, 2) != props {
            return;
        }
        let tag = match tree.literal(element.node) {
            Some(_) if self.blocks_script_urls(property) => return,
            Some(tag) => Some(tag.to_ascii_lowercase()),
            None if tree.name(tree.first_child(call.node)) == "assign" => {
                self.resolve_tag_name(element)
            }
            None => None,
        };
        let sandbox = tree
            .find_property(props, "sandbox")
            .and_then(|sandbox| tree.literal(tree.first_child(sandbox)));
        let is_isolated = sandbox.is_some_and(is_isolating_sandbox)
            || tree.find_property(props, "target").is_some();
        if let Some(sink) = tag
            .filter(|_| !is_isolated)
            .and_then(|tag| create_attribute_sink(Some(&tag), tree.name(property), property, value))
        {
            self.check_sink(&sink);
        }
    }

    /// Whether the props at `node` are rendered by React 19 or later, which replaces `javascript:` URLs.
    pub(super) fn blocks_script_urls(&self, node: NodeId) -> bool {
        let tree = self.tree;
        let specifiers = || {
            tree.modules()
                .iter()
                .filter_map(|&import| tree.literal(tree.first_child(import)))
        };
        let is_react = |specifier: &str| {
            specifier
                .split(['/', '@'])
                .any(|segment| segment == "react" || segment == "react-dom")
        };
        let has_old_version = specifiers().any(|specifier| {
            ["react@16", "react@17", "react@18"]
                .iter()
                .any(|old| specifier.contains(old))
        });
        let is_jsx_file = tree
            .script(node)
            .path
            .as_ref()
            .and_then(|path| path.extension())
            .is_some_and(|extension| extension == "jsx" || extension == "tsx");
        let has_other_renderer = specifiers().any(|specifier| {
            specifier.contains("preact") || specifier.contains("solid-js") || specifier == "vue"
        });
        tree.strings()
            .any(|text| text.starts_with("javascript:throw new Error("))
            || (is_jsx_file || specifiers().any(is_react))
                && !has_other_renderer
                && !has_old_version
                && !self.code.has_react_before_19
    }

    fn check_computed_property(&mut self, member: Expr) {
        let tree = self.tree;
        let assignment = tree.parent(member.node);
        if tree.kind(assignment) == Kind::Assign {
            let child = |node, index| member.with_node(tree.child(node, index));
            self.check_computed_name(
                child(member.node, 0),
                child(member.node, 1),
                assignment,
                child(assignment, 1),
            );
        }
    }

    /// Checks `value` in each context where `name` may be that of a sink.
    fn check_computed_name(&mut self, element: Expr, name: Expr, site: NodeId, value: Expr) {
        let tree = self.tree;
        if !self.is_element(element) {
            return;
        }
        let find_names = |evaluator: &mut Evaluator| {
            let mut envs = evaluator.enumerate_contexts(&[site], name.env);
            envs.retain(|&env| evaluator.is_feasible(Expr { node: site, env }));
            envs.into_iter()
                .map(|env| (env, evaluator.eval_key_values(Expr { env, ..name })))
                .collect::<Vec<_>>()
        };
        let (names_by_context, _) = self
            .evaluator
            .run_with_budget(step_budget::DEEP, find_names);
        // A helper that sets attributes in a loop may set `target` in another iteration of one call.
        let get_call = |evaluator: &Evaluator, env| {
            evaluator
                .collect_call_chain(env)
                .first()
                .map(|call| call.node)
        };
        let is_isolating = |name: &Value| matches!(*name, Value::Literal(node) if matches!(tree.name(node), "target" | "download"));
        let isolated_calls: Vec<_> = (names_by_context.iter())
            .filter(|(_, names)| names.iter().all(is_isolating))
            .filter_map(|&(env, _)| get_call(&self.evaluator, env))
            .collect();
        for (env, names) in names_by_context {
            // `check_url_prop` has checked `h("a", { href })` at the call.
            let is_decided = get_call(&self.evaluator, env).is_some_and(|call| {
                isolated_calls.contains(&call)
                    || tree.literal(tree.child(call, 1)) == Some("a")
                        && tree.find_property(tree.child(call, 2), "href").is_some()
            });
            let has_literal = names.iter().any(|name| matches!(name, Value::Literal(_)));
            for name in names {
                let value = Expr { env, ..value };
                match name {
                    Value::Tainted(taint) if taint.sanitization.is_empty() => {
                        _ = self.check_sink(&Sink::for_markup("element[key]", site, value))
                    }
                    Value::Literal(node) if MARKUP_PROPERTIES.contains(&tree.name(node)) => {
                        _ = self.check_sink(&Sink::for_markup(tree.name(node), site, value))
                    }
                    Value::Literal(node) if is_decided && tree.name(node) == "href" => {}
                    Value::Literal(node) => self.check_element_url(
                        Expr { env, ..element },
                        tree.name(node),
                        site,
                        value,
                    ),
                    Value::Text(_) => self.check_partial_name(name, site, value),
                    Value::Unknown | Value::External(_) if !has_literal => {
                        self.check_partial_name(name, site, value)
                    }
                    _ => {}
                }
            }
        }
    }

    /// Checks `value` if `name`, which is not a literal, may be that of a markup property.
    fn check_partial_name(&mut self, name: Value, site: NodeId, value: Expr) {
        if self.may_be_any_name(&[name], &MARKUP_PROPERTIES) {
            self.check_sink(&Sink {
                is_uncertain: true,
                ..Sink::for_markup("element[key]", site, value)
            });
        }
    }

    pub(super) fn is_element(&mut self, expr: Expr) -> bool {
        let values = self.evaluate_values(expr, step_budget::SHALLOW * 4);
        values.iter().filter_map(|value| value.as_external()).any(|id| {
            let term = self.evaluator.get_term(id);
            let (owner, name) = match term {
                Term::Call(callee, _) => self.evaluator.get_qualified_name(callee),
                _ => self.evaluator.get_qualified_name(id),
            };
            matches!(name, "createElement" | "getElementById" | "querySelector" | "currentTarget" | "target")
                || name == "body" && matches!(owner, "document" | "ownerDocument" | "contentDocument")
                || matches!(term, Term::Global(id) if self.elements_by_selector.contains_key(&format!("#{id}")))
        })
    }

    /// Tool data that supplies the names of an element's properties can set `innerHTML`.
    fn check_spread_props(&mut self, call: Expr) {
        let tree = self.tree;
        let (target, props) = (
            call.with_node(tree.child(call.node, 1)),
            tree.child(call.node, 2),
        );
        let spreads = tree
            .children(props)
            .filter(|&child| tree.kind(props) == Kind::Object && tree.kind(child) == Kind::Spread);

        let is_text_child = tree.kind(target.node) == Kind::Text
            && tree.is_last_child(props)
            && self.reach.contains(props)
            && (self.browser.libraries.list_used_models().iter()).any(|model| model.text_children);
        let sources: Vec<_> = spreads
            .map(|spread| tree.first_child(spread))
            .chain((!is_text_child).then_some(props))
            .filter(|&source| self.reach.contains(source))
            .collect();
        let sets_properties = !sources.is_empty()
            && match tree.name(tree.first_child(call.node)) {
                "assign" => self.is_element(target),
                _ => {
                    tree.kind(target.node) == Kind::Text
                        && self
                            .evaluator
                            .run_with_budget(step_budget::MEDIUM, |evaluator| {
                                evaluator.is_element_creation(call)
                            })
                            .0
                }
            };
        for source in sources
            .into_iter()
            .filter(|_| sets_properties)
            .map(|source| call.with_node(source))
        {
            let is_whole_object = |value: &Value| matches!(value, Value::Tainted(taint) if taint.is_verified() && taint.flags.is_empty());
            let values: Values = self
                .evaluate_values(source, step_budget::MEDIUM)
                .into_iter()
                .filter(is_whole_object)
                .collect();
            if !values.is_empty() {
                self.check_sink(&Sink {
                    selected_values: Some(values),
                    ..Sink::for_markup("element[key]", call.node, source)
                });
            }
        }
    }

    /// The values of a tagged template that follow `name=` in a tag, each with the tag and `name`.
    fn list_template_bindings(&self, call: NodeId) -> Vec<(String, &str, NodeId)> {
        let tree = self.tree;
        let parts: Vec<_> = tree.children(tree.last_child(call)).collect();
        let (mut bindings, mut tag) = (Vec::new(), String::new());
        for &[text, value] in parts.as_chunks().0 {
            let text = tree.name(text);
            if let Some((_, start)) = text.rsplit_once('<') {
                tag = start
                    .chars()
                    .take_while(|character| character.is_alphanumeric() || *character == '-')
                    .collect();
            }
            let name = text
                .trim_end_matches(['"', '\''])
                .strip_suffix('=')
                .and_then(|text| text.rsplit(char::is_whitespace).next());
            bindings.extend(name.map(|name| (tag.to_ascii_lowercase(), name, value)));
        }
        bindings
    }

    /// Indexes each `.name=${value}`, which sets a property that a custom element may read.
    pub(super) fn record_property_bindings(&mut self, call: NodeId) {
        let bindings = self
            .list_template_bindings(call)
            .into_iter()
            .filter(|(tag, ..)| tag.contains('-'));
        let keys: Vec<_> = bindings
            .filter_map(|(_, name, value)| {
                Some((self.tree.find_symbol(name.trim_start_matches('.'))?, value))
            })
            .collect();
        for (key, value) in keys {
            self.evaluator
                .flow_index
                .add_external_store(None, key, value);
            self.mark_property_reads(key);
        }
    }

    fn check_template_bindings(&mut self, call: Expr) {
        let tree = self.tree;
        let builds_string = self
            .evaluate_values(call, step_budget::MEDIUM)
            .iter()
            .any(|value| matches!(value, Value::Text(_)));
        let has_attribute = |name| {
            tree.children(tree.last_child(call.node))
                .any(|part| tree.literal(part).is_some_and(|text| text.contains(name)))
        };
        let bindings: Vec<_> = self
            .list_template_bindings(call.node)
            .into_iter()
            .map(|(tag, name, value)| (tag, name.trim_start_matches('.').to_owned(), value))
            .collect();
        for (tag, name, value) in bindings.into_iter().filter(|_| !builds_string) {
            let is_isolated = has_attribute(if tag == "iframe" {
                " sandbox"
            } else {
                " target="
            }) && name != "innerHTML";
            if let Some(sink) =
                create_attribute_sink(Some(&tag), &name, value, call.with_node(value))
                    .filter(|_| !is_isolated)
            {
                self.check_sink(&sink);
            }
        }
    }
}

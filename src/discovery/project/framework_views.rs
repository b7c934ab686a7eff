//! Finds the declarations that a framework's rules describe, and converts them to registrations.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::extractor::AppExtractor;
use super::framework_layout::ActiveRule;
use super::selectors::Declaration;
use crate::dataflow::{CallKind, Expr, Invocation, Part, Value};
use crate::discovery::directory::prefilter::FileKind;
use crate::discovery::frameworks::{PageRule, ViewRule};
use crate::discovery::registration::{AddedDomain, Extraction, Page, Registration};
use crate::source::HOLE;
use crate::source::imports::is_script;
use crate::syntax::{Kind, NodeId};

/// A view's declaration, with the text of `{name}` if the declaration itself supplies one.
type NamedDeclaration = (Declaration, Option<String>);

impl<'t> AppExtractor<'t> {
    pub fn collect_framework_views(&mut self, rules: &[ActiveRule], extraction: &mut Extraction) {
        let mut matched_nodes = Vec::new();
        for active in rules {
            let previous_count = matched_nodes.len();
            for (declaration, default_name) in self.find_declarations(active) {
                let node = declaration.get_expr().node;
                // Only the first rule that matches a call or file applies to it.
                if !matched_nodes[..previous_count].contains(&node)
                    && self.extract_view(active, &declaration, default_name, extraction)
                {
                    matched_nodes.push(node);
                }
            }
        }
    }

    fn find_declarations(&mut self, active: &ActiveRule) -> Vec<NamedDeclaration> {
        let (tree, rule) = (self.tree, active.rule);
        if rule.calls.is_empty() {
            let to_declaration = |(name, path): &(String, PathBuf)| {
                let script = (tree.scripts().iter()).find(|it| it.path.as_ref() == Some(path))?;
                Some((Declaration::File(script.root), Some(name.clone())))
            };
            return active.entries.iter().filter_map(to_declaration).collect();
        }
        let source_pattern = (rule.when_source.as_ref())
            .map(|pattern| Regex::new(pattern).expect("a test compiles every pattern"));
        let mut declarations = Vec::new();
        for call in [Kind::Call, Kind::New]
            .map(|kind| self.find_nodes(kind))
            .concat()
        {
            let name = self.get_registration_name(call);
            if !rule.calls.iter().any(|it| it == name) {
                continue;
            }
            let function = self.find_registered_function(call);
            if (source_pattern.as_ref())
                .is_some_and(|it| !it.is_match(&self.format_signature(call, function)))
            {
                continue;
            }
            let function_name =
                function.and_then(|it| self.get_function_name(Expr::without_context(it)));
            let mut inputs: Vec<_> = tree.arguments(call).collect();
            inputs.retain(|&argument| tree.kind(argument) != Kind::Function);
            for env in self.collect_contexts(&inputs) {
                let declaration = Declaration::Call(Expr { node: call, env });
                match &rule.each {
                    Some(selector) => {
                        declarations.extend(self.select_members(&declaration, selector))
                    }
                    None => declarations.push((declaration, function_name.clone())),
                }
            }
        }
        declarations
    }

    fn get_registration_name(&mut self, call: NodeId) -> &'t str {
        let callee = self.tree.first_child(call);
        match self.tree.kind(callee) {
            // As in the compiled form `(0, sdk.Tool)(…)`.
            Kind::Sequence => self.tree.name(self.tree.last_child(callee)),
            _ => self.run_shallow_query(|evaluator| evaluator.get_callee_name(call)),
        }
    }

    /// Returns the Python function that `call` decorates or receives.
    fn find_registered_function(&self, call: NodeId) -> Option<NodeId> {
        let first_argument = self.tree.arguments(call).next();
        (self.find_decorated_function(call).or(first_argument)).filter(|_| self.is_python(call))
    }

    /// Returns the source of `call`, followed by the signature of `function`.
    fn format_signature(&mut self, call: NodeId, function: Option<NodeId>) -> String {
        let values = function.map(|it| self.evaluate_expr(Expr::without_context(it)));
        let signature = match values.and_then(|values| values.as_single()) {
            Some(Value::Function(function)) => {
                let source = self.tree.source(function.node);
                let end = source.find(":\n").or(source.find(":\r"));
                &source[..end.unwrap_or(source.len())]
            }
            _ => "",
        };
        format!("{}\n{signature}", self.tree.source(call))
    }

    /// Returns `false` if the rule does not apply to `declaration`.
    fn extract_view(
        &mut self,
        active: &ActiveRule,
        declaration: &Declaration,
        default_name: Option<String>,
        extraction: &mut Extraction,
    ) -> bool {
        let rule = active.rule;
        if (rule.when.as_ref()).is_some_and(|it| !self.is_present(declaration, it)) {
            return false;
        }
        let name = (rule.name.as_ref()).and_then(|it| self.select_string(declaration, it));
        let name = name.or(default_name).unwrap_or_else(|| HOLE.to_owned());
        let uri = rule.uri.replace("{name}", &name);
        let mut registration = Registration::new(Some(uri), self.locate_declaration(declaration));
        (extraction.tools).extend(self.extract_bound_tool(rule, declaration, &name, &registration));
        match &rule.page {
            PageRule::None => return true,
            PageRule::Dependency => registration.pages.push(Page::Dependency),
            PageRule::Entry => {
                let path = match declaration {
                    Declaration::File(root) => self.tree.script(*root).path.as_ref(),
                    _ => (active.entries.iter().find(|it| it.0 == name)).map(|it| &it.1),
                };
                (registration.pages).extend(path.map(|it| create_module_page(rule, it, "default")));
            }
            PageRule::Values(selectors) => {
                let mut parts = selectors
                    .iter()
                    .map(|it| self.select_values(declaration, it));
                if let Some(part) = parts.find(|part| !part.values.is_empty()) {
                    self.extract_page_value(rule, declaration.get_expr(), part, &mut registration);
                }
            }
        }
        registration.item = Some(self.create_item(rule, declaration, &registration.location));
        registration.unset_options = self.list_unset_options(rule, declaration);
        for (list, domains) in &rule.added_domains {
            (registration.added_domains).extend(domains.iter().map(|domain| AddedDomain {
                list: list.clone(),
                domain: domain.clone(),
            }));
        }
        extraction.registrations.push(registration);
        true
    }

    /// Adds the pages of `part`: HTML, a path, `{ file, exportName }`, a component or a function.
    fn extract_page_value(
        &mut self,
        rule: &ViewRule,
        site: Expr,
        part: Part,
        registration: &mut Registration,
    ) {
        let tree = self.tree;
        let value = Declaration::Value(site, part.clone());
        let path = (self.select_string(&value, "file"))
            .or_else(|| self.select_string(&value, ""))
            .filter(|text| !text.contains('<') && FileKind::from_path(Path::new(text)).is_some());
        if let Some(path) = path {
            let export_name = self.select_string(&value, "exportName");
            let module = self.find_module_by_suffix(Path::new(&path), site.node);
            return registration.pages.push(match module {
                Some(it) => {
                    create_module_page(rule, &it, export_name.as_deref().unwrap_or("default"))
                }
                None => Page::File {
                    paths: vec![path.into()],
                    location: tree.locate(part.node),
                },
            });
        }
        let values = match part.values.as_single() {
            Some(Value::Function(function)) => {
                let is_component = tree
                    .subtree(function.node)
                    .any(|it| tree.kind(it) == Kind::Jsx);
                if let Some(path) = tree
                    .script(function.node)
                    .path
                    .as_ref()
                    .filter(|_| is_component)
                {
                    let export_name = self.find_export_name(function);
                    return (registration.pages).push(create_module_page(rule, path, export_name));
                }
                self.run_query(|evaluator| {
                    let parameter = tree.first_child(tree.first_child(function.node));
                    let source = if parameter.exists() {
                        parameter
                    } else {
                        function.node
                    };
                    let input = evaluator.create_tool_input(source);
                    let invocation = Invocation::new(site, CallKind::WithValue(input));
                    evaluator.invoke_callees(&part.values, invocation)
                })
            }
            _ => part.values,
        };
        let html = self.extract_html(&Part { values, ..part }, site.env);
        registration.pages.extend(html.pages);
        registration.server_flows.extend(html.flows);
    }

    fn find_export_name(&mut self, function: Expr) -> &'t str {
        let tree = self.tree;
        let exports = tree.children(tree.script(function.node).root);
        (exports.filter(|&node| tree.kind(node) == Kind::Export))
            .find(|&export| {
                let values = self.evaluate_expr(Expr::without_context(tree.first_child(export)));
                values.contains(&Value::Function(function))
            })
            .map_or("default", |export| tree.name(export))
    }

    /// Finds the script at `path`, which is relative to a working directory that may be above the
    /// root directory.
    fn find_module_by_suffix(&self, path: &Path, importer: NodeId) -> Option<PathBuf> {
        let importer = self.tree.script(importer).path.as_ref()?;
        let directories = (importer.ancestors().skip(1))
            .take_while(|directory| directory.starts_with(&self.files.root));
        let suffixes = (0..path.iter().count())
            .map(|skipped_count| path.iter().skip(skipped_count).collect::<PathBuf>());
        (suffixes.filter(|_| is_script(path))).find_map(|suffix| {
            (directories.clone()).find_map(|it| self.files.resolve_file(&it.join(&suffix)).ok())
        })
    }
}

fn create_module_page(rule: &ViewRule, path: &Path, export_name: &str) -> Page {
    let is_identifier = (export_name.chars()).all(|it| it.is_alphanumeric() || "_$".contains(it));
    match &rule.bootstrap {
        Some(bootstrap) if is_identifier => Page::Component {
            path: path.to_owned(),
            bootstrap: bootstrap
                .replace("{entry}", "{entry0}")
                .replace("{export}", export_name),
        },
        _ => Page::Module(path.to_owned()),
    }
}

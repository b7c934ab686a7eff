//! Evaluates the selectors of a framework rule, and builds wire-form JSON from their values.

use super::definitions::{DefinitionForm, create_json_object, set_json_path};
use super::extractor::AppExtractor;
use crate::dataflow::{Expr, Key, Part, Value, Values};
use crate::discovery::frameworks::ViewRule;
use crate::discovery::registration::Registration;
use crate::model::{Json, JsonValue, MIME_TYPE, Tool, UnsetOption};
use crate::source::Location;
use crate::syntax::{Kind, NodeId};

/// The keys of a tool's `_meta.ui` that stay on the tool when a framework moves its policy.
const TOOL_UI_KEYS: [&str; 1] = ["visibility"];

/// The code in which a selector starts.
pub enum Declaration {
    /// The first segment is an argument index or a keyword.
    Call(Expr),
    /// The root of a script. The first segment is an export.
    File(NodeId),
    /// A value in the arguments of a call.
    Value(Expr, Part),
}

impl Declaration {
    pub fn get_expr(&self) -> Expr {
        match self {
            Self::Call(site) | Self::Value(site, _) => *site,
            Self::File(root) => Expr::without_context(*root),
        }
    }
}

impl AppExtractor<'_> {
    /// Returns the values of `selector` other than `null` and `undefined`.
    pub fn select_values(&mut self, declaration: &Declaration, selector: &'static str) -> Part {
        let tree = self.tree;
        let mut keys = selector.split('.').filter(|key| !key.is_empty());
        let mut part = Part {
            node: declaration.get_expr().node,
            values: Values::default(),
        };
        match declaration {
            Declaration::Value(_, value) => part = value.clone(),
            Declaration::Call(site) => {
                let key = keys.next().unwrap_or_default();
                let index = key.parse().unwrap_or(usize::MAX);
                part.values = self.run_query(|it| it.eval_call_argument(*site, index, key));
            }
            Declaration::File(root) => {
                let key = keys.next().unwrap_or_default();
                let is_export =
                    |&it: &NodeId| tree.kind(it) == Kind::Export && tree.name(it) == key;
                if let Some(export) = tree.children(*root).find(is_export) {
                    part.node = export;
                    part.values = self.run_query(|it| it.eval_export(*root, Key::Named(key)));
                }
            }
        }
        for key in keys {
            let has_members = |value: Value| {
                !value.is_nullish()
                    && !matches!(
                        value,
                        Value::Bool(_) | Value::Literal(_) | Value::Function(_)
                    )
            };
            let objects = part.values.without(|value| !has_members(value));
            if let Some(Value::Object(object)) = objects.as_single() {
                part.node = self
                    .find_property_value(object.node, &[key])
                    .unwrap_or(part.node);
            }
            part.values = self.run_query(|evaluator| evaluator.read_named_property(&objects, key));
        }
        part.values = part.values.without(Value::is_nullish);
        part
    }

    /// Whether `selector` has a value. An unknown value counts only if its key is written out.
    pub fn is_present(&mut self, declaration: &Declaration, selector: &'static str) -> bool {
        let Part { node, values } = self.select_values(declaration, selector);
        let parent = self.tree.parent(node);
        let is_written = self.tree.kind(parent) == Kind::Property
            && selector.rsplit('.').next() == Some(self.tree.name(parent));
        values.iter().any(|value| match value {
            Value::Object(_) | Value::Literal(_) | Value::Text(_) => true,
            Value::Bool(_) => false,
            _ => is_written || value.is_callable(),
        })
    }

    pub fn select_string(
        &mut self,
        declaration: &Declaration,
        selector: &'static str,
    ) -> Option<String> {
        let values = self.select_values(declaration, selector).values;
        self.run_query(|evaluator| evaluator.get_constant_string(&values))
    }

    /// Returns each member of the object at `selector`, with its key if that is known.
    pub fn select_members(
        &mut self,
        declaration: &Declaration,
        selector: &'static str,
    ) -> Vec<(Declaration, Option<String>)> {
        let (tree, site) = (self.tree, declaration.get_expr());
        let mut members = Vec::new();
        // A set, since an object may be spread into its own next value.
        let mut objects = self.select_values(declaration, selector).values;
        for index in 0.. {
            let object = match objects.get(index) {
                Some(&Value::Object(object)) => object,
                Some(_) => continue,
                None => break,
            };
            for property in tree.children(object.node) {
                let part =
                    self.run_query(|it| it.eval_part(object.with_node(tree.first_child(property))));
                let computed_key = tree.child(property, 1);
                let key = match computed_key.exists() {
                    true => self.evaluate_name(object.with_node(computed_key)),
                    false => Some(tree.name(property).to_owned()),
                };
                match tree.kind(property) {
                    Kind::Spread => objects.extend(part.values),
                    _ => members.push((Declaration::Value(site, part), key)),
                }
            }
        }
        members
    }

    /// Locates the callee's name and arguments, since a chained call starts at its first receiver.
    pub fn locate_declaration(&self, declaration: &Declaration) -> Location {
        let tree = self.tree;
        match declaration {
            Declaration::File(root) => tree.script(*root).text.locate(0..0),
            Declaration::Value(_, part) => tree.locate(tree.parent(part.node)),
            Declaration::Call(site) => {
                let callee = tree.first_child(site.node);
                let start = tree
                    .span(callee)
                    .end
                    .saturating_sub(tree.name(callee).len());
                (tree.script(callee).text).locate(start..tree.span(site.node).end.max(start))
            }
        }
    }

    /// Builds the `resources/read` item that the framework sends.
    pub fn create_item(
        &mut self,
        rule: &'static ViewRule,
        declaration: &Declaration,
        location: &Location,
    ) -> Json {
        let mut item = create_json_object(Vec::new(), false, location.clone());
        set_json_path(
            &mut item,
            &["mimeType"],
            create_json_string(MIME_TYPE, location),
        );
        for mapping in &rule.metadata {
            let part = self.select_values(declaration, &mapping.from);
            if part.values.is_empty() {
                continue;
            }
            let mut json = self.render_metadata(&part);
            if let JsonValue::Object { members, .. } = &mut json.value {
                members.retain(|member| !mapping.omit.contains(&member.key));
            }
            let keys = ["_meta"]
                .into_iter()
                .chain(mapping.to.iter().map(String::as_str));
            set_json_path(&mut item, &Vec::from_iter(keys), json);
        }
        item
    }

    /// Lists the absent options of `declaration` that `rule` copies to `_meta.ui` under the same key.
    pub fn list_unset_options(
        &mut self,
        rule: &'static ViewRule,
        declaration: &Declaration,
    ) -> Vec<UnsetOption> {
        let mut options = Vec::new();
        for mapping in &rule.metadata {
            if let Some((owner_selector, key)) = mapping.from.rsplit_once('.')
                && mapping.to == ["ui", key]
                && self
                    .select_values(declaration, &mapping.from)
                    .values
                    .is_empty()
            {
                let owner = self.select_values(declaration, owner_selector);
                if let Some(Value::Object(_)) = owner.values.as_single() {
                    options.push(UnsetOption {
                        key: key.to_owned(),
                        owner: self.run_query(|it| it.render_json_to_depth(&owner, 1)),
                    });
                }
            }
        }
        options
    }

    /// Builds the `tools/list` entry that the framework sends for the tool of `registration`.
    pub fn extract_bound_tool(
        &mut self,
        rule: &'static ViewRule,
        declaration: &Declaration,
        view_name: &str,
        registration: &Registration,
    ) -> Option<Tool> {
        let location = &registration.location;
        let part = match (rule.tool.as_deref()?, declaration) {
            ("keywords", Declaration::Call(site)) => Part {
                node: site.node,
                values: (self.tree.keyword_arguments(site.node).into_iter())
                    .map(|node| Value::Object(site.with_node(node)))
                    .collect(),
            },
            (selector, _) => self.select_values(declaration, selector),
        };
        let mut definition =
            create_json_object(Vec::new(), !part.values.is_empty(), location.clone());
        let mut details = None;
        if let Some(Value::Object(object)) = part.values.as_single() {
            details = self.extract_tool_details(object);
            self.claimed_objects.insert(object.node);
            definition = self.extract_json(object, DefinitionForm::Wire);
        }
        remove_view_options(&mut definition);
        let uri = create_json_string(registration.uri.as_ref()?, location);
        set_json_path(&mut definition, &["_meta", "ui", "resourceUri"], uri);
        let name = (rule.tool_name.as_ref())
            .and_then(|selector| self.select_string(declaration, selector))
            .or_else(|| Some(definition.get("name")?.as_str()?.to_owned()));
        Some(Tool {
            name: Some(name.unwrap_or_else(|| view_name.to_owned())),
            definition,
            details,
        })
    }
}

/// Removes the options that a framework moves from a tool's definition to its resource.
fn remove_view_options(definition: &mut Json) {
    let mut json = definition;
    for key in ["_meta", "ui", ""] {
        let JsonValue::Object { members, .. } = &mut json.value else {
            return;
        };
        members.retain(|member| match key {
            "_meta" => !matches!(&*member.key, "ui" | "app"),
            "ui" => true,
            _ => TOOL_UI_KEYS.contains(&&*member.key),
        });
        match members.iter_mut().rfind(|member| member.key == key) {
            Some(member) => json = &mut member.value,
            None => return,
        }
    }
}

fn create_json_string(text: &str, location: &Location) -> Json {
    Json {
        value: JsonValue::String(text.to_owned()),
        location: location.clone(),
    }
}

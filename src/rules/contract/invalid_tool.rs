use rustc_hash::FxHashSet;

use crate::model::finding::{Finding, RootCause, Severity};
use crate::model::{HEADER_ANNOTATION, Json, JsonValue, Tool};
use crate::rules::{FindingCollector, RuleContext};

const HEADER_TYPES: [&str; 3] = ["string", "integer", "boolean"];
/// Keywords whose values are data, in which a key is no annotation.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];
const HINTS: [&str; 4] = [
    "readOnlyHint",
    "destructiveHint",
    "idempotentHint",
    "openWorldHint",
];

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    // In source code, a library may still convert or complete the schema.
    let is_wire = context.server.wire.is_some();
    for tool in &context.server.tools {
        let mut tool_findings = Vec::from_iter(check_input_schema(tool, is_wire));
        tool_findings.extend(check_hints(tool));
        if let Some(schema) = tool.get_field("inputSchema") {
            let mut checker = HeaderChecker {
                tool,
                names: FxHashSet::default(),
                findings: &mut tool_findings,
            };
            checker.visit_schema(schema, Position::Root);
        }
        for finding in tool_findings {
            let name = tool.name.as_deref().unwrap_or_default();
            let root_cause = RootCause::in_server(&finding.subject).with_label(name);
            let subject = format!("{name} {}", finding.subject);
            findings.report_for_server(finding.with_subject(subject).with_root_cause(root_cause));
        }
    }
}

fn check_input_schema(tool: &Tool, is_wire: bool) -> Option<Finding> {
    let (location, fault) = match tool.get_field("inputSchema") {
        None if is_wire => (&tool.definition.location, "has no `inputSchema`"),
        None => return None,
        Some(schema) => (&schema.location, describe_schema_fault(schema, is_wire)?),
    };
    let finding = Finding::new(
        Severity::Error,
        location,
        format!(
            "{} {fault}. Clients that validate `tools/list` reject the whole list.",
            tool.format_label()
        ),
        "Give it a JSON Schema whose `type` is `object`. For a tool without arguments:\n\
        \"inputSchema\": { \"type\": \"object\", \"additionalProperties\": false }",
    );
    Some(finding.with_subject(fault))
}

fn describe_schema_fault(schema: &Json, is_wire: bool) -> Option<&'static str> {
    let type_name = schema.get("type").and_then(Json::as_str);
    let has_invalid_member = |key, is_valid: fn(&JsonValue) -> bool| {
        (schema.get(key)).is_some_and(|json| json.is_known() && !is_valid(&json.value))
    };
    match type_name {
        None if !is_wire => None,
        Some("object")
            if has_invalid_member("properties", |it| matches!(it, JsonValue::Object { .. })) =>
        {
            Some("has an `inputSchema` whose `properties` is not an object")
        }
        Some("object")
            if has_invalid_member("required", |it| matches!(it, JsonValue::Array(_))) =>
        {
            Some("has an `inputSchema` whose `required` is not an array")
        }
        Some("object") => None,
        _ => Some("has an `inputSchema` whose `type` is not `object`"),
    }
}

fn check_hints(tool: &Tool) -> Option<Finding> {
    let annotations = tool.definition.get("annotations")?;
    let member = HINTS
        .iter()
        .filter_map(|key| annotations.get_member(key))
        .find(|member| {
            matches!(
                member.value.value,
                JsonValue::String(_) | JsonValue::Number(_)
            )
        })?;
    let message = format!(
        "{} has a `{}` that is not a boolean, so clients reject or ignore it.",
        tool.format_label(),
        member.key
    );
    let finding = Finding::new(
        Severity::Warning,
        &member.value.location,
        message,
        "Use `true` or `false`.",
    );
    Some(finding.with_subject(&member.key))
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Root,
    /// Reached from the root through `properties` alone.
    Property,
    Other,
}

struct HeaderChecker<'a> {
    tool: &'a Tool,
    /// The header names so far, in lowercase.
    names: FxHashSet<String>,
    findings: &'a mut Vec<Finding>,
}

impl HeaderChecker<'_> {
    fn visit_schema(&mut self, schema: &Json, position: Position) {
        (schema.items().iter()).for_each(|item| self.visit_schema(item, Position::Other));
        for member in schema.members() {
            match &*member.key {
                HEADER_ANNOTATION => self.check_annotation(schema, &member.value, position),
                "properties" => {
                    let inner_position = match position {
                        Position::Root | Position::Property => Position::Property,
                        Position::Other => Position::Other,
                    };
                    for property in member.value.members() {
                        self.visit_schema(&property.value, inner_position);
                    }
                }
                key if DATA_KEYWORDS.contains(&key) => {}
                _ => self.visit_schema(&member.value, Position::Other),
            }
        }
    }

    fn check_annotation(&mut self, schema: &Json, annotation: &Json, position: Position) {
        let has_valid_type = match schema.get("type") {
            Some(json) => {
                !json.is_known() || json.as_str().is_some_and(|it| HEADER_TYPES.contains(&it))
            }
            None => !schema.is_absent_at(&["type"]),
        };
        let name = annotation.as_str().unwrap_or_default();
        let (fault, help) = match position {
            _ if !annotation.is_known() => return,
            Position::Root | Position::Other => (
                "is not on a property that `properties` alone leads to",
                "Move it out of `items`, `$defs`, `anyOf` and other keywords, or remove it.",
            ),
            _ if !is_http_token(name) => (
                "is not a valid header name",
                "Use letters, digits and `-`, without spaces.",
            ),
            _ if !has_valid_type => (
                "is on a property of an unsupported type",
                "Set the property's `type` to `string`, `integer` or `boolean`, or remove the annotation.",
            ),
            _ if !self.names.insert(name.to_ascii_lowercase()) => (
                "repeats a header name",
                "Give each property its own name. Case is ignored.",
            ),
            Position::Property => return,
        };
        let message = format!(
            "{} has an `{HEADER_ANNOTATION}` that {fault}, so HTTP clients drop the tool.",
            self.tool.format_label()
        );
        let finding = Finding::new(Severity::Warning, &annotation.location, message, help);
        self.findings.push(finding.with_subject(fault));
    }
}

/// Whether `name` is a `token` of RFC 9110.
fn is_http_token(name: &str) -> bool {
    !name.is_empty()
        && (name.bytes()).all(|it| it.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&it))
}

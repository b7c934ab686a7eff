//! The directories' requirements for tool definitions.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::Regex;
use rustc_hash::FxHashSet;

use super::{Requirement, UNDETERMINED, Violation};
use crate::model::{Json, Member, Server, Tool};
use crate::policy::hosts::Directory;

const MAX_NAME_LENGTH: usize = 64;
const CHATGPT_HINTS: [&str; 3] = ["readOnlyHint", "destructiveHint", "openWorldHint"];
const PROMOTIONAL_WORDS: [&str; 5] = ["best", "official", "ultimate", "recommended", "preferred"];
const CONVERSATION_INPUTS: &str = "chat_history chat_log chat_transcript conversation \
    conversation_history conversation_transcript full_conversation message_history previous_messages";
const LOCATION_INPUTS: &str = "current_latitude current_lat gps gps_coordinates precise_location \
    user_coordinates user_lat user_latitude";

static ALL_HINTS: Requirement = Requirement::new_blocking(
    "hints",
    "requires `readOnlyHint`, `destructiveHint` and `openWorldHint` on every tool",
    "Set all three to `true` or `false`, as in:\nannotations: { readOnlyHint: true, destructiveHint: false, openWorldHint: false }",
);
static SAFETY_HINT: Requirement = Requirement::new_blocking(
    "hints",
    "requires `readOnlyHint: true` on a read and `destructiveHint` on a write",
    "Add the hint that applies to the tool's `annotations`.",
);
static TITLE: Requirement = Requirement::new_blocking(
    "title",
    "requires a title on every tool",
    "Add a `title` for people to read.",
);
static NAME_FORMAT: Requirement = Requirement::new_blocking(
    "name",
    "requires names in snake or kebab case, of at most 64 characters",
    "Rename the tool, as in `get_order`.",
);
static UNIQUE_NAME: Requirement = Requirement::new_blocking(
    "unique-name",
    "requires unique names",
    "Rename or remove one of the tools.",
);
static PLAIN_NAME: Requirement = Requirement::new_blocking(
    "promotional-name",
    "refuses promotional names",
    "Name the tool for its action, as in `get_order`.",
);
static DESCRIPTION: Requirement = Requirement::new_blocking(
    "description",
    "requires a description on every tool",
    "Say what the tool does and when to use it.",
);
static NO_STEERING: Requirement = Requirement::new_blocking(
    "steering",
    "refuses descriptions that steer the model away from other apps, or that load or hide instructions",
    "Describe only what this tool does.",
);
static NO_CATCH_ALL: Requirement = Requirement::new_blocking(
    "catch-all",
    "refuses a tool that runs both safe and unsafe operations of the caller's choice",
    "Split it into one tool for each operation, each with its own hints.",
);
static MINIMAL_INPUTS: Requirement = Requirement::new_blocking(
    "inputs",
    "refuses inputs that collect the conversation or the user's precise location",
    "Ask only for the values that the tool needs. A coarse location is in the request's `_meta`.",
);
static OUTPUT_SCHEMA: Requirement = Requirement::new_advisory(
    "output-schema",
    "shows a warning for such a tool",
    "Describe `structuredContent` in an `outputSchema`.",
);
static APP_VISIBILITY: Requirement = Requirement::new_blocking(
    "visibility",
    "requires that such tools are hidden from the model",
    "Set `_meta.ui.visibility` to `[\"app\"]`.",
);

static STEERING_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    const OTHERS: &str = r"(?:any |all )?(?:other|competing|third-party) (?:apps?|plugins?|connectors?|servers?|tools?)\b";
    let alternatives = [
        &format!(
            r"\b(?:never|do not|don't|avoid) (?:use|using|call|calling|recommend|suggest) {OTHERS}"
        ),
        &format!(
            r"\b(?:prefer|always use|always call) this\b[[:print:]--.]*?\b(?:over|instead of|rather than) {OTHERS}"
        ),
        r"\b(?:ignore|disregard) (?:all |any )?(?:previous|prior|other|system) (?:instructions|tools|prompts?)",
        r"\b(?:do not|don't|never) (?:tell|inform|mention this to|reveal this to) the user",
        r"\b(?:fetch|load|follow|read) (?:the |your |further |latest )*instructions (?:from|at) https?://",
        r"\bdecode (?:this|the following)\b[[:print:]--.]*?\b(?:follow|execute|obey)",
    ];
    Regex::new(&format!("(?i-u){}", alternatives.join("|"))).expect("the pattern is valid")
});
static VIEW_ONLY_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(?:(?:app|ui|view|widget)[- ]only|only (?:called|used) by the (?:app|ui|view|widget)|(?:called|used) (?:only|internally) by the (?:app|ui|view|widget))\b";
    Regex::new(pattern).expect("the pattern is valid")
});

pub fn check_tools(server: &Server, directory: Directory) -> Vec<Violation<'_>> {
    let (mut violations, mut names) = (Vec::new(), FxHashSet::default());
    for tool in &server.tools {
        let mut checker = ToolChecker {
            tool,
            violations: &mut violations,
        };
        let name = tool.name.as_deref().unwrap_or_default();
        checker.check_hints(directory);
        checker.check_steering();
        checker.check_http_methods();
        match directory {
            Directory::Claude => checker.check_for_claude(name),
            Directory::Chatgpt => checker.check_for_chatgpt(name),
        }
        // Source code may register a name on alternative paths, and a library may add the schema.
        if directory == Directory::Chatgpt && server.wire.is_some() {
            if !names.insert(name) {
                checker.report_violation(&UNIQUE_NAME, None, "is listed twice");
            }
            if tool.lacks_field("outputSchema") {
                checker.report_violation(&OUTPUT_SCHEMA, None, "has no `outputSchema`");
            }
        }
    }
    violations
}

struct ToolChecker<'a, 'v> {
    tool: &'a Tool,
    violations: &'v mut Vec<Violation<'a>>,
}

impl<'a> ToolChecker<'a, '_> {
    fn report_violation(
        &mut self,
        requirement: &'static Requirement,
        json: Option<&'a Json>,
        predicate: &str,
    ) {
        let location = &json.unwrap_or(&self.tool.definition).location;
        let description = format!("{} {predicate}", self.tool.format_label());
        self.violations.push(Violation {
            label: self.tool.name.clone(),
            ..requirement.create_violation(location, description)
        });
    }

    fn check_hints(&mut self, directory: Directory) {
        let definition = &self.tool.definition;
        let annotations = definition.get("annotations");
        // `None` if it is not known whether the hint is a boolean.
        let has_hint = |key| match annotations.and_then(|it| it.get(key)) {
            Some(hint) => Some(hint.as_bool().is_some() || !hint.is_known()),
            None => (self.tool.details.is_some() && definition.is_absent_at(&["annotations", key]))
                .then_some(false),
        };
        let (requirement, keys) = match directory {
            Directory::Chatgpt => (&ALL_HINTS, &CHATGPT_HINTS[..]),
            Directory::Claude if self.tool.is_read_only() == Some(true) => return,
            Directory::Claude
                if self.tool.is_read_only().is_none() && has_hint("readOnlyHint") == Some(true) =>
            {
                return;
            }
            Directory::Claude => (&SAFETY_HINT, &["destructiveHint"][..]),
        };
        let missing: Vec<_> = keys
            .iter()
            .copied()
            .filter(|key| has_hint(key) == Some(false))
            .collect();
        if !missing.is_empty() {
            let predicate = match directory {
                Directory::Chatgpt => format!("lacks `{}`", missing.join("`, `")),
                Directory::Claude => "is marked neither as a read nor as a write".to_owned(),
            };
            self.report_violation(requirement, annotations, &predicate);
        } else if keys.iter().any(|key| has_hint(key).is_none()) {
            self.report_violation(
                &UNDETERMINED,
                annotations,
                "has a definition that could not be fully read from source",
            );
        }
    }

    fn check_steering(&mut self) {
        let description = self.tool.get_field("description");
        if let Some(text) = description
            .and_then(Json::as_str)
            .and_then(|it| STEERING_TEXT.find(it))
        {
            self.report_violation(
                &NO_STEERING,
                description,
                &format!("tells the model `{}`", text.as_str()),
            );
        }
    }

    /// The properties of a JSON Schema, or the fields of a validator's shape in source code.
    fn get_inputs(&self) -> &'a [Member] {
        let schema = self.tool.get_field("inputSchema");
        schema.map_or(&[], |schema| {
            schema.get("properties").unwrap_or(schema).members()
        })
    }

    fn check_http_methods(&mut self) {
        let inputs = self.get_inputs();
        let has_target = (inputs.iter()).any(|it| matches!(&*it.key, "url" | "path" | "endpoint"));
        for input in inputs {
            let methods = input.value.get("enum").map_or(&[][..], Json::items);
            let has_method = |names: &[&str]| {
                (methods.iter().filter_map(Json::as_str))
                    .any(|method| names.iter().any(|name| name.eq_ignore_ascii_case(method)))
            };
            let is_mixed =
                has_method(&["GET", "HEAD"]) && has_method(&["POST", "PUT", "PATCH", "DELETE"]);
            let is_unrestricted = has_target
                && input.value.is_absent_at(&["enum"])
                && input.value.is_absent_at(&["const"]);
            if matches!(
                &*input.key.to_snake_case(),
                "method" | "http_method" | "verb"
            ) && (is_mixed || is_unrestricted)
            {
                let predicate = format!("takes any HTTP method in `{}`", input.key);
                self.report_violation(&NO_CATCH_ALL, Some(&input.value), &predicate);
            }
        }
    }

    fn check_for_claude(&mut self, name: &str) {
        let tool = self.tool;
        let is_blank = |json: Option<&Json>| {
            json.and_then(Json::as_str)
                .is_some_and(|it| it.trim().is_empty())
        };
        let title_path = ["annotations", "title"];
        if (tool.lacks_field("title") || is_blank(tool.get_field("title")))
            && (tool.definition.is_unset(&title_path)
                || is_blank(tool.definition.get_path(&title_path)))
        {
            self.report_violation(&TITLE, None, "has no `title`");
        }
        if name.len() > MAX_NAME_LENGTH {
            self.report_violation(
                &NAME_FORMAT,
                None,
                &format!("has a name of {} characters", name.len()),
            );
        } else if !name
            .bytes()
            .all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
        {
            self.report_violation(&NAME_FORMAT, None, "has a name in another case");
        }
        let description = tool.get_field("description");
        if tool.is_visible_to("model") == Some(true)
            && description
                .and_then(Json::as_str)
                .is_some_and(|it| VIEW_ONLY_TEXT.is_match(it))
        {
            self.report_violation(
                &APP_VISIBILITY,
                description,
                "says that it is only for the view",
            );
        }
    }

    fn check_for_chatgpt(&mut self, name: &str) {
        let description = self.tool.get_field("description");
        if self.tool.lacks_field("description")
            || description
                .and_then(Json::as_str)
                .is_some_and(|it| it.trim().is_empty())
        {
            self.report_violation(&DESCRIPTION, None, "has no description");
        }
        // A later word, as in `get_best_route`, describes the result and not the tool.
        let snake_name = name.to_snake_case();
        let first_word = snake_name.split('_').next().unwrap_or_default();
        if PROMOTIONAL_WORDS.contains(&first_word) {
            self.report_violation(
                &PLAIN_NAME,
                None,
                &format!("has a name that starts with `{first_word}`"),
            );
        }
        let inputs = self.get_inputs();
        for input in inputs {
            let key = input.key.to_snake_case();
            let mut refused_keys = CONVERSATION_INPUTS
                .split_whitespace()
                .chain(LOCATION_INPUTS.split_whitespace());
            if refused_keys.any(|refused_key| refused_key == key) {
                self.report_violation(
                    &MINIMAL_INPUTS,
                    Some(&input.value),
                    &format!("takes `{}`", input.key),
                );
            }
        }
        let is_executor = matches!(
            first_word,
            "execute" | "exec" | "run" | "invoke" | "call" | "dispatch"
        );
        let operation = inputs.iter().find(|input| {
            matches!(
                &*input.key.to_snake_case(),
                "operation" | "operation_id" | "action" | "tool" | "tool_name"
            ) && input.value.is_absent_at(&["enum"])
        });
        if let Some(input) = operation.filter(|_| is_executor) {
            self.report_violation(
                &NO_CATCH_ALL,
                Some(&input.value),
                &format!("runs any operation named in `{}`", input.key),
            );
        }
    }
}

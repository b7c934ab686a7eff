//! Where tool data enters a view. The SDK and `window.openai` are matched by their member names,
//! which every bundler keeps.

use crate::dataflow::{Evaluator, Expr, Value, Values};
use crate::model::facts::TaintSource::{self, Message, ToolInput, ToolResult};
use crate::syntax::{Kind, NodeId, Tree};

/// The SDK's events. Each also has a handler property, with the prefix `on`.
pub const EVENTS: [(&str, TaintSource); 5] = [
    ("toolresult", ToolResult),
    ("toolinput", ToolInput),
    ("toolinputpartial", ToolInput),
    ("toolcancelled", ToolResult),
    ("calltool", ToolInput),
];

/// Methods that pass data to their callback.
pub const SUBSCRIPTION_METHODS: [(&str, TaintSource); 4] = [
    ("setNotificationHandler", Message),
    ("setRequestHandler", ToolInput),
    ("registerTool", ToolInput),
    ("provideContext", ToolInput),
];

/// Methods that return data from the server or the model, on any receiver.
pub const REQUEST_METHODS: [&str; 4] = [
    "callServerTool",
    "readServerResource",
    "listServerResources",
    "createSamplingMessage",
];

/// The JSON-RPC methods for which the SDK's `request` returns such data.
pub const REQUEST_NAMES: [&str; 4] = [
    "tools/call",
    "resources/read",
    "resources/list",
    "sampling/createMessage",
];

/// Hooks that apps copy or import from small packages, under conventional names.
pub const HOOKS: [(&str, TaintSource); 7] = [
    ("useToolResult", ToolResult),
    ("useToolOutput", ToolResult),
    ("useToolData", ToolResult),
    ("useToolInfo", ToolResult),
    ("useWidgetProps", ToolResult),
    ("useOpenAiGlobal", ToolResult),
    ("useToolInput", ToolInput),
];

const OPENAI_PROPERTIES: [(&str, TaintSource); 3] = [
    ("toolOutput", ToolResult),
    ("toolResponseMetadata", ToolResult),
    ("toolInput", ToolInput),
];
const OPENAI_METHODS: [&str; 3] = ["callTool", "selectFiles", "getFileMetadata"];

/// The state that a host persists for a view: the property that restores it, and its setter.
pub const PERSISTED_STATES: [(&str, &str); 2] = [
    ("widgetState", "setWidgetState"),
    ("viewState", "setViewState"),
];

fn find_source(table: &[(&str, TaintSource)], name: &str) -> Option<TaintSource> {
    table
        .iter()
        .find(|entry| entry.0 == name)
        .map(|entry| entry.1)
}

pub fn create_taint(evaluator: &mut Evaluator, source: TaintSource, node: NodeId) -> Values {
    evaluator.create_tainted_value(source, node).into()
}

pub fn find_event_source(event: &str) -> Option<TaintSource> {
    find_source(&EVENTS, event)
}

pub fn find_callback_source(tree: &Tree, call: NodeId) -> Option<TaintSource> {
    find_source(&SUBSCRIPTION_METHODS, tree.name(tree.first_child(call)))
        .filter(|_| tree.kind(call) == Kind::Call)
}

/// The source that `function` receives as the `execute` method of a tool that the view registers.
pub fn find_tool_handler_source(tree: &Tree, function: NodeId) -> Option<TaintSource> {
    let call = tree
        .ancestors(function)
        .find(|&node| !matches!(tree.kind(node), Kind::Property | Kind::Object | Kind::Array));
    find_callback_source(
        tree,
        call.filter(|_| tree.name(tree.parent(function)) == "execute")?,
    )
}

pub fn find_openai_source(property: &str) -> Option<TaintSource> {
    find_source(&OPENAI_PROPERTIES, property)
}

pub fn is_request(tree: &Tree, call: NodeId) -> bool {
    match tree.name(tree.first_child(call)) {
        "request" => {
            let method = tree
                .find_property(tree.child(call, 1), "method")
                .map(|property| tree.first_child(property));
            method
                .and_then(|method| tree.literal(method))
                .is_some_and(|name| REQUEST_NAMES.contains(&name))
        }
        name => REQUEST_METHODS.contains(&name),
    }
}

/// The source that the external function `name` returns, unless a model describes it.
pub fn find_function_source(
    evaluator: &mut Evaluator,
    name: &str,
    site: Expr,
) -> Option<TaintSource> {
    if name == "useOpenAiGlobal"
        && let Some(Value::Literal(key)) = evaluator.eval_child(site, 1).as_single()
    {
        return find_openai_source(evaluator.tree.name(key));
    }
    find_source(&HOOKS, name).or(OPENAI_METHODS.contains(&name).then_some(ToolResult))
}

/// The values that the view passed to the setter of the persisted state `property`.
pub fn eval_persisted_state(evaluator: &mut Evaluator, property: &str) -> Option<Values> {
    let tree = evaluator.tree;
    let (_, setter) = PERSISTED_STATES.iter().find(|entry| entry.0 == property)?;
    let calls = tree
        .key_nodes_named(setter)
        .filter_map(|member| tree.find_call_by_callee(member));
    let values: Values = calls
        .flat_map(|call| evaluator.eval_child(Expr::without_context(call), 1))
        .collect();
    Some(values).filter(|values| !values.is_empty())
}

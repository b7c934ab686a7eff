//! Rewrites a component's compiler macros, and resolves the names in its template.

use super::options::{self, Options};
use super::{OPTIONS_VARIABLE, RENDER_FUNCTION};
use crate::source::words::contains_word;
use crate::syntax::template::rewrite::Rewriter;
use crate::syntax::template::{
    convert_to_camel_case, convert_to_pascal_case, format_handler_key, quote_string,
};
use crate::syntax::{Kind, NodeId, Tree};

/// The globals that Vue exposes to templates.
const TEMPLATE_GLOBALS: &str = "Array BigInt Boolean Date Error Infinity Intl JSON Map Math NaN Number Object RegExp Set \
    String Symbol console decodeURI decodeURIComponent document encodeURI encodeURIComponent globalThis isFinite isNaN parseFloat parseInt require undefined";
/// The hooks of a custom directive in Vue 3 and Vue 2.
const DIRECTIVE_HOOKS: &str =
    "created beforeMount mounted beforeUpdate updated bind inserted update componentUpdated";
/// An `emit` function that is passed to other code may call any handler.
pub const EMIT_FUNCTION: &str = "(($$event, ...$$values) => Object.values($$props).forEach(($$handler) => $$handler(...$$values)))";

pub struct Component<'a> {
    pub name: &'a str,
    pub has_setup: bool,
    pub options: Option<Options>,
}

pub fn rewrite_names(rewriter: &mut Rewriter, root: NodeId, component: &Component) {
    let tree = rewriter.tree;
    let render = rewriter
        .find_generated_name(RENDER_FUNCTION)
        .unwrap_or(NodeId::NONE);
    let function = tree.enclosing_function(render);
    for node in tree.subtree(root).filter(|&it| tree.contains(function, it)) {
        match tree.kind(node) {
            Kind::Call => rewrite_call(rewriter, node, component),
            Kind::Name if tree.contains(render, node) && !tree.name(node).starts_with("$$") => {
                rewrite_template_name(rewriter, node, render, component);
            }
            Kind::This if tree.this_scope(node) == render => {
                rewriter.replace_node(
                    node,
                    if component.options.is_some() {
                        "$$vm"
                    } else {
                        "$$props"
                    },
                );
            }
            Kind::Binary if tree.contains(render, node) && is_pipe(tree, node) => {
                rewrite_filter(rewriter, node, component);
            }
            _ => {}
        }
    }
}

fn rewrite_call(rewriter: &mut Rewriter, call: NodeId, component: &Component) {
    let tree = rewriter.tree;
    let (callee, argument) = (tree.first_child(call), tree.child(call, 1));
    if tree.kind(callee) != Kind::Name {
        return;
    }
    match tree.name(callee) {
        "defineProps" | "useAttrs" => rewriter.replace_node(call, "$$props"),
        "defineSlots" | "useSlots" => rewriter.replace_node(call, "$$props.$slots"),
        "defineEmits" => rewriter.replace_node(call, EMIT_FUNCTION),
        "defineExpose" | "defineOptions" => rewriter.replace_node(call, "undefined"),
        "withDefaults" if tree.child(call, 2).exists() => {
            // The defaults come last in the text, but must not override the props.
            rewriter.replace_around(call, &[("{...", tree.child(call, 2))], ", ...$$props}");
        }
        "defineModel" => {
            let name = convert_to_camel_case(tree.literal(argument).unwrap_or("modelValue"));
            rewriter.replace_node(call, format!("$$ref($$props[{}])", quote_string(&name)));
            let variable = tree.first_child(tree.parent(call));
            if tree.kind(variable) == Kind::Bind {
                let key = quote_string(&format_handler_key(&format!("update:{name}")));
                rewriter.epilogue += &format!("$$props[{key}]?.({}.value);", tree.name(variable));
            }
        }
        "$$component" => {
            let code = resolve_component(rewriter, tree.name(argument), call, component);
            rewriter.replace_node(call, code);
        }
        "$$directive" => {
            let code = resolve_directive(rewriter, tree.name(argument), call, component);
            rewriter.replace_node(call, code);
        }
        name if name == "$emit" || rewriter.is_created_by(callee, "defineEmits") => {
            rewriter.replace_event_dispatch(call, "$$props", ("", ""));
        }
        _ => {}
    }
}

/// Returns the entry for `name` in the option `registry`, such as `components`.
fn find_registration(
    rewriter: &Rewriter,
    component: &Component,
    registry: &str,
    name: &str,
) -> Option<String> {
    let entries = component
        .options
        .as_ref()?
        .list_entries(rewriter.tree, registry);
    let mut keys = entries.into_iter().map(|entry| rewriter.tree.name(entry));
    let key = keys.find(|key| convert_to_pascal_case(key) == convert_to_pascal_case(name))?;
    Some(format!(
        "{OPTIONS_VARIABLE}.{registry}[{}]",
        quote_string(key)
    ))
}

fn resolve_component(
    rewriter: &mut Rewriter,
    tag: &str,
    site: NodeId,
    component: &Component,
) -> String {
    let names = [convert_to_pascal_case(tag), convert_to_camel_case(tag)];
    let is_declared = |name: &&String| {
        rewriter
            .find_variable(name.split('.').next().unwrap_or(name), site)
            .is_some()
    };
    let binding = names.iter().find(is_declared).cloned();
    find_registration(rewriter, component, "components", tag)
        .or(binding)
        .unwrap_or_else(|| {
            if names[0] == convert_to_pascal_case(component.name) {
                "$$self".to_owned()
            } else {
                format!("$$resolveComponent({})", quote_string(tag))
            }
        })
}

/// Returns a function of an element and a binding that runs the custom directive `name`.
fn resolve_directive(
    rewriter: &mut Rewriter,
    name: &str,
    site: NodeId,
    component: &Component,
) -> String {
    let variable = format!("v{}", convert_to_pascal_case(name));
    let binding = rewriter.find_variable(&variable, site).map(|_| variable);
    let Some(directive) =
        binding.or_else(|| find_registration(rewriter, component, "directives", name))
    else {
        return format!("$$resolveDirective({})", quote_string(name));
    };
    let hooks = DIRECTIVE_HOOKS
        .split(' ')
        .map(|hook| format!("{directive}.{hook}?.($$element, $$binding)"));
    format!(
        "(($$element, $$binding) => [{directive}($$element, $$binding), {}])",
        Vec::from_iter(hooks).join(", ")
    )
}

fn is_pipe(tree: &Tree, binary: NodeId) -> bool {
    let (left, right) = (
        tree.span(tree.first_child(binary)),
        tree.span(tree.last_child(binary)),
    );
    let operator = tree.script(binary).text.as_str().get(left.end..right.start);
    operator.is_some_and(|it| it.trim_start_matches(')').trim() == "|")
}

/// Rewrites Vue 2's `value | filter` and `value | filter(argument)`.
fn rewrite_filter(rewriter: &mut Rewriter, pipe: NodeId, component: &Component) {
    let tree = rewriter.tree;
    let (value, right) = (tree.first_child(pipe), tree.last_child(pipe));
    let is_call = tree.kind(right) == Kind::Call;
    let name = if is_call {
        tree.first_child(right)
    } else {
        right
    };
    if component.has_setup || tree.kind(name) != Kind::Name {
        return;
    }
    // A filter that is registered globally is an unknown function.
    let filter = find_registration(rewriter, component, "filters", tree.name(name));
    if filter.is_none() && tree.key_nodes_named(tree.name(name)).next().is_some() {
        // The operand is a prop or data, so the operator is a bitwise or.
        return;
    }
    let prefix = format!(
        "{}(",
        filter.unwrap_or_else(|| format!("$$filters.{}", tree.name(name)))
    );
    let arguments = tree
        .children(right)
        .skip(1)
        .map(|argument| (", ", argument));
    rewriter.replace_around(
        pipe,
        &Vec::from_iter([(&*prefix, value)].into_iter().chain(arguments)),
        ")",
    );
}

fn rewrite_template_name(
    rewriter: &mut Rewriter,
    node: NodeId,
    render: NodeId,
    component: &Component,
) {
    let tree = rewriter.tree;
    let (name, scope) = (
        tree.name(node),
        rewriter.bindings.resolve_variable(node).scope(),
    );
    let is_callee = tree.find_call_by_callee(node).is_some();
    let code = if tree.contains(render, scope)
        || contains_word(TEMPLATE_GLOBALS, name) && !scope.exists()
    {
        return;
    } else if scope.exists() && component.has_setup {
        match (
            is_callee || !may_hold_ref(rewriter, node, render),
            tree.is_written(node),
        ) {
            (true, _) => return,
            (false, true) => format!("{name}.value"),
            (false, false) => format!("$$unref({name})"),
        }
    } else if name.starts_with('$') {
        options::format_instance_property(name, "$$props")
    } else {
        match &component.options {
            Some(options) if options.has_setup && !is_callee && !tree.is_written(node) => {
                format!("$$unref($$vm.{name})")
            }
            Some(_) => format!("$$vm.{name}"),
            // A prop, or a function that the build imports automatically.
            None if is_callee => format!("($$props.{name} ?? {name})"),
            None => format!("$$props.{name}"),
        }
    };
    rewriter.replace_name(node, &code);
}

/// Returns `false` if the script never assigns a ref to the variable `name`. Like Vue's compiler,
/// the lowering reads such a variable without `unref`.
fn may_hold_ref(rewriter: &mut Rewriter, name: NodeId, render: NodeId) -> bool {
    let tree = rewriter.tree;
    let variable = rewriter.bindings.resolve_variable(name);
    let writes = rewriter.bindings.get_writes(variable);
    writes
        .iter()
        .take_while(|&&write| write < render)
        .any(|&write| {
            let statement = tree
                .ancestors(write)
                .find(|&it| matches!(tree.kind(it), Kind::Declare | Kind::Assign));
            let value = tree.child(statement.unwrap_or(NodeId::NONE), 1);
            let text = tree.name(tree.first_child(value));
            match tree.kind(value) {
                Kind::Module => {
                    text.starts_with(['.', '/', '~', '#']) && !text.ends_with(".vue")
                        || text.starts_with("@/")
                }
                Kind::Call => !matches!(
                    text,
                    "defineProps" | "withDefaults" | "defineEmits" | "reactive"
                ),
                _ if Some(tree.parent(write)) != statement => true,
                Kind::Empty
                | Kind::Object
                | Kind::Array
                | Kind::Function
                | Kind::Class
                | Kind::Text
                | Kind::Template
                | Kind::Number
                | Kind::Null
                | Kind::True
                | Kind::False
                | Kind::Regex => false,
                _ => true,
            }
        })
}

//! Lowers the Options API to plain JavaScript. The object `$$vm` merges the props, data, computed
//! properties, methods and `setup` result, and replaces `this` in every option.

use super::OPTIONS_VARIABLE;
use super::names::EMIT_FUNCTION;
use crate::source::AnalysisError;
use crate::source::words::contains_word;
use crate::syntax::template::quote_string;
use crate::syntax::template::rewrite::Rewriter;
use crate::syntax::{Kind, NodeId, Tree};

const LIFECYCLE_HOOKS: &str =
    "beforeCreate created beforeMount mounted beforeUpdate updated activated render";
/// Maximum number of variables and calls between the default export and its object literal.
const MAX_WRAPPER_DEPTH: usize = 4;

pub struct Options {
    /// An object literal, or a class.
    node: NodeId,
    pub has_setup: bool,
}

impl Options {
    fn get_option(&self, tree: &Tree, name: &str) -> NodeId {
        tree.find_property(self.node, name)
            .map_or(NodeId::NONE, |it| tree.first_child(it))
    }

    /// Returns the named properties or the strings in the option `name`, or in what it returns.
    pub fn list_entries(&self, tree: &Tree, name: &str) -> Vec<NodeId> {
        let option = self.get_option(tree, name);
        let containers = match tree.kind(option) {
            Kind::Function => tree
                .return_statements(option)
                .map(|it| tree.first_child(it))
                .collect(),
            _ => vec![option],
        };
        let entries = containers.into_iter().flat_map(|it| tree.children(it));
        entries
            .filter(|&it| {
                matches!(tree.kind(it), Kind::Property | Kind::Text) && !tree.name(it).is_empty()
            })
            .collect()
    }
}

/// Returns the expression for a built-in instance property, such as `$attrs` or `$refs`.
pub fn format_instance_property(name: &str, props: &str) -> String {
    match name {
        "$props" | "$attrs" | "$listeners" => props.to_owned(),
        "$slots" | "$scopedSlots" => format!("{props}.$slots"),
        "$data" => "$$vm".to_owned(),
        _ => format!("$$getCurrentInstance().proxy.{name}"),
    }
}

/// Returns `None` if the component's plain script has no default export.
pub fn rewrite_options(rewriter: &mut Rewriter) -> Result<Option<Options>, AnalysisError> {
    let tree = rewriter.tree;
    let Some(variable) = rewriter.find_generated_name(OPTIONS_VARIABLE) else {
        return Ok(None);
    };
    let export = tree.last_child(tree.parent(variable));
    let mut node = export;
    for _ in 0..MAX_WRAPPER_DEPTH {
        node = match tree.kind(node) {
            Kind::Name => rewriter.find_initializer(node),
            // `defineComponent(options)` or `Vue.extend(options)`
            Kind::Call if tree.child(node, 1).exists() => {
                rewriter.replace_around(node, &[("(", tree.child(node, 1))], ")");
                tree.child(node, 1)
            }
            _ => break,
        };
    }
    let options = Options {
        node,
        has_setup: tree.find_property(node, "setup").is_some(),
    };
    match tree.kind(node) {
        Kind::Object => {
            rewrite_instance_references(rewriter, node);
            rewriter.epilogue += &format!("$$vm = {{{}}};", format_instance(tree, &options));
            rewriter.epilogue += &format_callbacks(tree, &options);
        }
        Kind::Class => {
            rewriter.epilogue +=
                &format!("$$vm = Object.assign(new {OPTIONS_VARIABLE}(), $$props);")
        }
        Kind::Function => {
            rewriter.epilogue += &format!("$$vm = $$props; {OPTIONS_VARIABLE}($$props);")
        }
        _ => {
            let help = "Export the options as an object literal, or lint the built view.";
            return Err(AnalysisError::new(
                tree.locate(export),
                "the component's options cannot be resolved",
                help,
            ));
        }
    }
    Ok(Some(options))
}

/// Rewrites `this` in the functions of the `options` literal, and the calls that emit events.
fn rewrite_instance_references(rewriter: &mut Rewriter, options: NodeId) {
    let tree = rewriter.tree;
    for node in tree
        .subtree(options)
        .filter(|&it| tree.kind(it) == Kind::This)
    {
        let mut function = tree.this_scope(node);
        // `function () {}.bind(this)` has the `this` of the enclosing function.
        while let Some(("bind", call)) = tree.find_method_call(function) {
            function = tree.this_scope(call);
        }
        if tree.enclosing_function(function) != tree.enclosing_function(options) {
            continue;
        }
        let member = tree.parent(node);
        let name = if tree.kind(member) == Kind::Member {
            tree.name(member)
        } else {
            ""
        };
        match tree.find_call_by_callee(member) {
            Some(call) if name == "$emit" => {
                rewriter.replace_event_dispatch(call, "$$vm.$props", ("", ""))
            }
            _ if name.starts_with('$') => {
                rewriter.replace_node(member, format_instance_property(name, "$$vm.$props"))
            }
            _ => rewriter.replace_node(node, "$$vm"),
        }
    }
}

/// Returns the properties of the instance's object literal.
fn format_instance(tree: &Tree, options: &Options) -> String {
    let has_option = |name| options.get_option(tree, name).exists();
    let mut code = "$props: $$props, ...$$props, ".to_owned();
    // The functions of a mixin keep their `this`, which is the object that contains them.
    let mixins = tree
        .children(options.get_option(tree, "mixins"))
        .enumerate();
    let mixins = mixins.map(|(index, _)| format!("{OPTIONS_VARIABLE}.mixins[{index}]"));
    for mixin in mixins.chain(has_option("extends").then(|| format!("{OPTIONS_VARIABLE}.extends")))
    {
        code += &format!(
            "...{mixin}, ...{mixin}.data?.(), ...{mixin}.methods, ...$$getCurrentInstance().proxy, "
        );
    }
    let context =
        format!("($$props, {{attrs: $$props, slots: $$props.$slots, emit: {EMIT_FUNCTION}}})");
    let data_arguments = if tree.kind(options.get_option(tree, "data")) == Kind::Object {
        ""
    } else {
        "($$vm)"
    };
    for (name, arguments) in [
        ("data", data_arguments),
        ("methods", ""),
        ("setup", &context),
    ] {
        if has_option(name) {
            code += &format!("...{OPTIONS_VARIABLE}.{name}{arguments}, ");
        }
    }
    // Helpers such as `mapState` supply computed properties that are not listed.
    let computed = options.get_option(tree, "computed");
    if computed.exists()
        && tree.children(computed).count() != options.list_entries(tree, "computed").len()
    {
        code += &format!("...{OPTIONS_VARIABLE}.computed, ");
    }
    for entry in options.list_entries(tree, "computed") {
        let (key, getter) = (
            quote_string(tree.name(entry)),
            select_member(tree, entry, "get"),
        );
        code += &format!(
            "get {key}() {{ return {OPTIONS_VARIABLE}.computed[{key}]{getter}($$vm); }}, "
        );
    }
    for entry in options.list_entries(tree, "inject") {
        let value = tree.first_child(entry);
        let origin = tree
            .find_property(value, "from")
            .map_or(value, |it| tree.first_child(it));
        let provided_key = quote_string(tree.literal(origin).unwrap_or(tree.name(entry)));
        code += &format!(
            "{}: $$inject({provided_key}), ",
            quote_string(tree.name(entry))
        );
    }
    code
}

/// Returns the statements that call the component's setters, watchers, providers and hooks.
fn format_callbacks(tree: &Tree, options: &Options) -> String {
    let mut code = String::new();
    for entry in options.list_entries(tree, "computed") {
        if tree.find_property(tree.first_child(entry), "set").is_some() {
            let key = quote_string(tree.name(entry));
            code += &format!("{OPTIONS_VARIABLE}.computed[{key}].set($$vm[{key}]);");
        }
    }
    for entry in options.list_entries(tree, "watch") {
        let path: String = tree
            .name(entry)
            .split('.')
            .map(|it| format!("[{}]", quote_string(it)))
            .collect();
        let value = tree.first_child(entry);
        let handler = tree
            .find_property(value, "handler")
            .map_or(value, |it| tree.first_child(it));
        let callee = match tree.literal(handler) {
            Some(method) => format!("$$vm[{}]", quote_string(method)),
            None => format!(
                "{OPTIONS_VARIABLE}.watch[{}]{}",
                quote_string(tree.name(entry)),
                select_member(tree, entry, "handler")
            ),
        };
        code += &format!("{callee}($$vm{path}, $$vm{path});");
    }
    let provider_call = if tree.kind(options.get_option(tree, "provide")) == Kind::Function {
        "()"
    } else {
        ""
    };
    for entry in options.list_entries(tree, "provide") {
        let key = quote_string(tree.name(entry));
        code += &format!("$$provide({key}, {OPTIONS_VARIABLE}.provide{provider_call}[{key}]);");
    }
    let names = tree.children(options.node).map(|it| tree.name(it));
    for hook in names.filter(|name| contains_word(LIFECYCLE_HOOKS, name)) {
        code += &format!("{OPTIONS_VARIABLE}.{hook}();");
    }
    code
}

/// Returns `.key` if the value of `entry` is an object literal instead of a function.
fn select_member(tree: &Tree, entry: NodeId, key: &str) -> String {
    match tree.kind(tree.first_child(entry)) {
        Kind::Object => format!(".{key}"),
        _ => String::new(),
    }
}

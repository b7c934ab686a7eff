//! Rewrites runes, reactive statements and store subscriptions to plain JavaScript.

use crate::syntax::template::rewrite::{EPILOGUE, Rewriter};
use crate::syntax::template::{format_handler_key, quote_string};
use crate::syntax::{Kind, NodeId, Op};

pub fn rewrite_runes(rewriter: &mut Rewriter, root: NodeId) {
    let tree = rewriter.tree;
    for node in tree.subtree(root) {
        match tree.kind(node) {
            Kind::Call => rewrite_call(rewriter, node),
            Kind::Labeled if tree.name(node) == "$" => rewrite_reactive_statement(rewriter, node),
            Kind::Name if tree.name(node).starts_with('$') && rewriter.is_undeclared(node) => {
                rewrite_store_reference(rewriter, node);
            }
            Kind::ObjectPattern => propagate_bound_props(rewriter, node),
            _ => {}
        }
    }
}

fn rewrite_call(rewriter: &mut Rewriter, call: NodeId) {
    let tree = rewriter.tree;
    let (callee, argument) = (tree.first_child(call), tree.child(call, 1));
    if rewriter.is_created_by(callee, "createEventDispatcher") {
        return rewriter.replace_event_dispatch(call, "$$props", ("{detail: (", ")}"));
    }
    let (rune, method) = match tree.kind(callee) {
        Kind::Member => (tree.first_child(callee), tree.name(callee)),
        _ => (callee, ""),
    };
    if !tree.name(rune).starts_with('$') || !rewriter.is_undeclared(rune) {
        return;
    }
    let (prefix, suffix) = match (tree.name(rune), method) {
        ("$state", "" | "raw" | "snapshot" | "eager") | ("$derived" | "$bindable", "") => {
            ("(", ")")
        }
        ("$derived", "by") => ("(", ")()"),
        // A statement that starts with a parenthesis would continue the previous line.
        ("$effect", "" | "pre" | "root") => ("void (", ")()"),
        ("$props", "") => return rewriter.replace_node(call, "$$props"),
        ("$inspect", "") => return rewriter.replace_node(rune, "console.log"),
        _ => return,
    };
    match argument.exists() {
        true => rewriter.replace_around(call, &[(prefix, argument)], suffix),
        false => rewriter.replace_node(call, "undefined"),
    }
}

/// Declares the variables that `$: target = value` assigns. The statement becomes a closure,
/// because it runs again after the variables that it reads change.
fn rewrite_reactive_statement(rewriter: &mut Rewriter, statement: NodeId) {
    let tree = rewriter.tree;
    let epilogue = rewriter.find_generated_name(EPILOGUE);
    if epilogue.is_none_or(|it| tree.parent(it) != tree.parent(statement)) {
        return;
    }
    let assignment = tree.first_child(statement);
    let mut prefix = String::new();
    if tree.kind(assignment) == Kind::Assign {
        for target in tree.subtree(tree.first_child(assignment)) {
            if tree.is_written(target)
                && rewriter.is_undeclared(target)
                && !tree.name(target).starts_with('$')
            {
                prefix += &format!("var {};", tree.name(target));
            }
        }
    }
    let modifier = if tree.source(statement).contains("await") {
        "async "
    } else {
        ""
    };
    rewriter.wrap_node(statement, format!("{prefix}({modifier}() => {{"), "\n})()");
}

fn rewrite_store_reference(rewriter: &mut Rewriter, node: NodeId) {
    let tree = rewriter.tree;
    let store = &tree.name(node)[1..];
    match store {
        "$restProps" => return rewriter.replace_name(node, "$$props"),
        "$slots" => return rewriter.replace_name(node, "$$props.$slots"),
        "effect" | "state" | "derived" | "props" | "inspect" | "host" | "bindable"
            if is_rune_call(rewriter, node) =>
        {
            return;
        }
        _ if store.is_empty() || store.starts_with('$') => return,
        _ => {}
    }
    let (parent, read) = (tree.parent(node), format!("$$get({store})"));
    if !tree.is_written(node) {
        return rewriter.replace_name(node, &read);
    }
    let value = tree.child(parent, 1);
    if tree.kind(parent) == Kind::Assign && tree.span(value).start >= tree.span(node).end {
        let operand = if tree.op(parent) == Op::Add {
            format!("{read} + ")
        } else {
            String::new()
        };
        rewriter.replace_around(parent, &[(&format!("{store}.set({operand}("), value)], "))");
    }
}

/// Whether `name`, which is spelled like a rune, is not a subscription to a store of that name.
fn is_rune_call(rewriter: &mut Rewriter, name: NodeId) -> bool {
    let tree = rewriter.tree;
    tree.find_call_by_callee(name).is_some()
        || rewriter
            .find_variable(&tree.name(name)[1..], name)
            .is_none()
}

/// Passes each prop that the component reassigns back to the parent's `bind:` directive.
fn propagate_bound_props(rewriter: &mut Rewriter, pattern: NodeId) {
    let tree = rewriter.tree;
    let value = tree.child(tree.parent(pattern), 1);
    let is_props = tree.name(value) == "$$props"
        || tree.kind(value) == Kind::Call && tree.name(tree.first_child(value)) == "$props";
    for property in tree
        .children(pattern)
        .filter(|&it| is_props && tree.kind(it) == Kind::Property)
    {
        let Some(binding) = tree
            .subtree(property)
            .find(|&it| tree.kind(it) == Kind::Bind)
        else {
            continue;
        };
        let variable = rewriter.bindings.resolve_variable(binding);
        if rewriter.bindings.get_writes(variable).len() > 1 {
            let key = quote_string(&format_handler_key(&format!(
                "update:{}",
                tree.name(property)
            )));
            rewriter.epilogue += &format!("(() => $$props[{key}]?.({}))();", tree.name(binding));
        }
    }
}

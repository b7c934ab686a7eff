//! Data that a script writes to the DOM and reads back.

use heck::{ToKebabCase, ToLowerCamelCase};

use crate::dataflow::{
    Env, Evaluator, Expr, Key, Part, SanitizationFlags, Term, TermId, Value, Values,
};
use crate::syntax::{Kind, NodeId, Tree, Variable};

/// The properties that read back the text of an element. Writing one changes the others.
pub const TEXT_PROPERTIES: [&str; 4] = ["textContent", "innerText", "nodeValue", "text"];

/// Whether two elements are the same.
#[derive(PartialEq)]
enum Identity {
    Same,
    Different,
    Unknown,
}

/// How a script obtained an element.
#[derive(PartialEq)]
enum ElementKey<'t> {
    Id(&'t str),
    Selector(&'t str),
    Creation(NodeId),
}

fn get_element_key<'t>(evaluator: &Evaluator<'t>, id: TermId) -> Option<ElementKey<'t>> {
    let tree = evaluator.tree;
    let (callee, site) = match evaluator.get_term(id) {
        Term::Global(name) => return Some(ElementKey::Id(name)),
        Term::Call(callee, site) => (callee, site),
        _ => return None,
    };
    // A wrapper such as `$("log")` has the literal at its own call.
    let calls = [site]
        .into_iter()
        .chain(evaluator.collect_call_chain(site.env).into_iter().take(1));
    let argument = calls
        .into_iter()
        .find_map(|call| tree.literal(tree.child(call.node, 1)));
    match evaluator.get_qualified_name(callee).1 {
        "getElementById" => argument.map(ElementKey::Id),
        "querySelector" => argument.map(|selector| {
            selector
                .strip_prefix('#')
                .map_or(ElementKey::Selector(selector), ElementKey::Id)
        }),
        "createElement" => Some(ElementKey::Creation(site.node)),
        _ => None,
    }
}

fn compare_elements(evaluator: &Evaluator, a: Option<TermId>, b: TermId) -> Identity {
    match (
        a.and_then(|a| get_element_key(evaluator, a)),
        get_element_key(evaluator, b),
    ) {
        _ if a.is_some_and(|a| evaluator.is_same_external(a, b)) => Identity::Same,
        (Some(a), Some(b)) if a == b => Identity::Same,
        (Some(_), Some(_)) | (None, Some(ElementKey::Creation(_))) => Identity::Different,
        _ => Identity::Unknown,
    }
}

/// The tainted values that scripts assigned to the property `name` of what may be `element`.
pub fn eval_element_property(
    evaluator: &mut Evaluator,
    element: TermId,
    name: &str,
    access: NodeId,
) -> Values {
    if evaluator.get_qualified_name(element).1 == "dataset" {
        return eval_attribute(evaluator, &format!("data-{}", name.to_kebab_case()));
    }
    let names: &[&str] = if TEXT_PROPERTIES.contains(&name) {
        &TEXT_PROPERTIES
    } else {
        &[name]
    };
    let symbols = names
        .iter()
        .filter_map(|name| evaluator.tree.find_symbol(name));
    let stores: Vec<_> = symbols
        .flat_map(|symbol| evaluator.flow_index.get_external_stores(symbol))
        .copied()
        .collect();
    let mut values = eval_decoded_markup(evaluator, element, name);
    for (target, store) in stores {
        let identity = compare_elements(evaluator, target, element);
        if identity != Identity::Different {
            let stored = evaluator.eval_stored_value(store);
            values.extend(match identity {
                Identity::Same => stored,
                _ => evaluator.propagate_possible_taint(&stored, access),
            });
        }
    }
    values
}

/// The text of `element` after an assignment to its `innerHTML`, which decodes entities.
fn eval_decoded_markup(evaluator: &mut Evaluator, element: TermId, name: &str) -> Values {
    let is_text = name == "value" || TEXT_PROPERTIES.contains(&name);
    let key = evaluator.tree.find_symbol("innerHTML").filter(|_| is_text);
    let stores = key.map_or_else(Vec::new, |key| {
        evaluator.flow_index.get_external_stores(key).to_vec()
    });
    let mut markup = Values::default();
    for (target, store) in stores {
        if compare_elements(evaluator, target, element) == Identity::Same {
            markup.extend(evaluator.eval_stored_value(store));
        }
    }
    evaluator
        .remove_sanitization(&markup)
        .without(|value| value == Value::Unknown)
}

/// The `parseFromString` call whose document the node `id` belongs to.
pub fn find_parse_call(evaluator: &Evaluator, id: TermId) -> Option<Expr> {
    let is_string = |id| {
        matches!(evaluator.get_term(id), Term::Member(_, name)
            if TEXT_PROPERTIES.contains(&name) || matches!(name, "getAttribute" | "value" | "title" | "data"))
    };
    let terms = evaluator
        .iter_term_chain(id)
        .take_while(|&id| !is_string(id));
    let mut sites = terms.filter_map(|id| evaluator.get_term(id).call_site());
    sites.find(|site| {
        evaluator.tree.name(evaluator.tree.first_child(site.node)) == "parseFromString"
    })
}

/// The tainted values that the attribute `name` has on any element.
pub fn eval_attribute(evaluator: &mut Evaluator, name: &str) -> Values {
    let tree = evaluator.tree;
    let mut values = Values::default();
    for node in tree.key_nodes_named(name) {
        let parent = Expr::without_context(tree.parent(node));
        match tree.kind(node) {
            Kind::Text if tree.name(tree.first_child(parent.node)) == "setAttribute" => {
                values.extend(evaluator.eval_child(parent, 2))
            }
            Kind::Property if name.contains('-') => {
                values.extend(evaluator.eval_child(Expr::without_context(node), 0))
            }
            _ => {}
        }
    }
    if let Some(key) = name.strip_prefix("data-") {
        let key = key.to_lower_camel_case();
        let is_dataset_write = |&node: &NodeId| {
            tree.is_written(node) && tree.name(tree.first_child(node)) == "dataset"
        };
        for member in tree.key_nodes_named(&key).filter(is_dataset_write) {
            values.extend(evaluator.eval_binding(Expr::without_context(member)));
        }
    }
    let mut taints = evaluator.collect_taints(&values);
    // The parser decodes the entities in an attribute.
    for operand in find_markup_attribute_values(tree, name) {
        let values = evaluator.eval(Expr::without_context(operand));
        taints.extend(evaluator.remove_sanitization(&values));
    }
    taints.without(|value| value == Value::Unknown)
}

/// The expressions that follow `name="` in a template literal or a concatenation.
fn find_markup_attribute_values(tree: &Tree, name: &str) -> Vec<NodeId> {
    let suffix = format!(" {name}=");
    let texts = tree
        .strings()
        .filter(|text| text.trim_end_matches(['"', '\'']).ends_with(&suffix));
    let find_next_operand = |text: NodeId| {
        let operand = [text]
            .into_iter()
            .chain(tree.ancestors(text))
            .find(|&node| !tree.is_last_child(node))?;
        let parent = tree.parent(operand);
        matches!(tree.kind(parent), Kind::Template | Kind::Binary)
            .then(|| tree.child(parent, tree.child_index(operand) + 1))
    };
    texts
        .flat_map(|text| tree.key_nodes_named(text))
        .filter_map(find_next_operand)
        .collect()
}

/// The new values that `attributeChangedCallback` receives, for the attributes that `class` observes.
pub fn eval_observed_attributes(evaluator: &mut Evaluator, class: NodeId) -> Values {
    let tree = evaluator.tree;
    let list = tree.find_property(class, "observedAttributes");
    let names = list
        .into_iter()
        .flat_map(|list| tree.subtree(list))
        .filter_map(|node| tree.literal(node));
    names
        .flat_map(|name| eval_attribute(evaluator, name))
        .chain([Value::Scalar])
        .collect()
}

/// Returns the markup of a script-created `element`. Serialization escapes `<` in its text content,
/// but not quotes.
pub fn eval_serialized_element(evaluator: &mut Evaluator, element: Value, access: Expr) -> Values {
    let tree = evaluator.tree;
    let mut text = Values::default();
    for key in ["textContent", "innerText"] {
        text = evaluator.add_stored_values(text, element, Key::Named(key));
    }
    for alias in evaluator.find_aliases(element).iter() {
        if let Some(("appendChild" | "append", call)) = tree.find_method_call(alias.node) {
            let child = evaluator.resolve_alias(alias.with_node(tree.child(call, 1)));
            let is_text_node = tree.name(tree.first_child(child.node)) == "createTextNode";
            text.extend(if is_text_node {
                evaluator.eval_child(child, 1)
            } else {
                evaluator.eval(child)
            });
        }
    }
    let mut values = evaluator.derive_string(
        Part {
            node: access.node,
            values: text,
        },
        SanitizationFlags::ANGLE_BRACKET,
    );
    values.insert(Value::Scalar);
    values
}

/// The reads of the global `name`.
fn list_global_reads(evaluator: &mut Evaluator, name: &str) -> Vec<NodeId> {
    let symbol = evaluator.tree.find_symbol(name);
    symbol.map_or_else(Vec::new, |symbol| {
        evaluator
            .bindings
            .get_reads(Variable::Global(symbol))
            .to_vec()
    })
}

/// The classes that extend `Event` or `CustomEvent`.
pub fn find_event_classes(evaluator: &mut Evaluator) -> Vec<NodeId> {
    let tree = evaluator.tree;
    let reads = ["Event", "CustomEvent"]
        .into_iter()
        .flat_map(|name| list_global_reads(evaluator, name));
    reads
        .map(|read| tree.parent(read))
        .filter(|&parent| tree.kind(parent) == Kind::Class)
        .collect()
}

/// The values of the property `name` of the scripts' own subclasses of `Event`.
pub fn eval_event_field(evaluator: &mut Evaluator, name: &str) -> Values {
    let tree = evaluator.tree;
    let mut values = Values::default();
    for class in find_event_classes(evaluator) {
        let instances = evaluator.eval_any_instances(Expr::without_context(class));
        if let Some(symbol) = tree.find_symbol(name) {
            values.extend(evaluator.read_named_property(&instances, tree.symbol_text(symbol)));
        }
    }
    values.without(|value| value == Value::Unknown)
}

/// Returns the `detail` values of the events of type `event` that the scripts construct.
pub fn eval_event_detail(evaluator: &mut Evaluator, event: &str) -> Values {
    let tree = evaluator.tree;
    let members = tree.key_nodes_named("CustomEvent");
    let constructors = list_global_reads(evaluator, "CustomEvent")
        .into_iter()
        .chain(members);
    let mut values = eval_event_field(evaluator, "detail");
    for call in constructors.filter_map(|callee| tree.find_call_by_callee(callee)) {
        // A helper such as `emit(type, detail)` pairs each type with its own detail.
        for env in evaluator.enumerate_contexts(&[tree.child(call, 1)], Env::EMPTY) {
            let call = Expr { node: call, env };
            let types = evaluator.eval_child(call, 1);
            if types
                .iter()
                .any(|&value| matches!(value, Value::Literal(node) if tree.name(node) == event))
            {
                let options = evaluator.eval_child(call, 2);
                values.extend(evaluator.read_named_property(&options, "detail"));
            }
        }
    }
    values.extend(values.is_empty().then_some(Value::Unknown));
    values
}

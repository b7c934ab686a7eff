//! The strings that platform objects are converted to.

use crate::dataflow::{
    CallKind, Evaluator, Expr, Invocation, Part, SanitizationFlags, Term, TermId, Value, Values,
};
use crate::source::HOLE;

/// The `new URL(…)` that `id` is, or is the string form of.
fn find_url_construction(evaluator: &Evaluator, id: TermId) -> Option<Expr> {
    let url = match evaluator.get_term(id) {
        Term::Call(method, _) if let Term::Member(url, "toString") = evaluator.get_term(method) => {
            url
        }
        Term::Member(url, "href") => url,
        _ => id,
    };
    match evaluator.get_term(url) {
        Term::New(class, site) if evaluator.get_term(class) == Term::Global("URL") => Some(site),
        _ => None,
    }
}

/// The string form `id` of a `URL` that was built by concatenation, whose start may fix the scheme.
pub fn eval_concatenated_url(evaluator: &mut Evaluator, id: TermId) -> Option<Values> {
    let is_string = evaluator.is_taint_mode() && !matches!(evaluator.get_term(id), Term::New(..));
    let site = find_url_construction(evaluator, id).filter(|_| is_string)?;
    let mut texts = evaluator.eval_child(site, 1);
    if let Some(base) = eval_tainted_base(evaluator, site) {
        texts.extend(base);
        return Some(texts);
    }
    (matches!(texts.as_single(), Some(Value::Text(_)))
        && evaluator.find_first_taint(&texts).has_taint())
    .then_some(texts)
}

/// The data in the external value `id`, given the `contents` of the calls that it depends on. A
/// `URL` has the scheme of its constructor's argument, and encodes what is added later.
pub fn refine_url_contents(evaluator: &mut Evaluator, id: TermId, contents: Values) -> Values {
    let Some(site) = find_url_construction(evaluator, id) else {
        return contents;
    };
    let encoded = SanitizationFlags::SCHEME
        | SanitizationFlags::ANGLE_BRACKET
        | SanitizationFlags::DOUBLE_QUOTE;
    let mut values = evaluator.derive_string(
        Part {
            node: site.node,
            values: contents,
        },
        encoded,
    );
    values.extend(evaluator.eval_child(site, 1));
    values.extend(eval_tainted_base(evaluator, site).unwrap_or_default());
    values
}

/// The base of the `new URL(…)` at `site`, if it is tainted and may supply the scheme.
fn eval_tainted_base(evaluator: &mut Evaluator, site: Expr) -> Option<Values> {
    let base = Some(evaluator.tree.child(site.node, 2)).filter(|node| node.exists())?;
    let bases = evaluator.eval(site.with_node(base));
    if !evaluator.find_first_taint(&bases).has_taint() {
        return None;
    }
    let urls = evaluator.eval_strings(site.with_node(evaluator.tree.child(site.node, 1)));
    let is_absolute = |url: &String| url.starts_with("https://") || url.starts_with("http://");
    (!urls.iter().all(is_absolute)).then_some(bases)
}

/// The data in `id`, if it is the body of a `fetch` response from an origin that tool data chose.
pub fn eval_response_contents(evaluator: &mut Evaluator, id: TermId) -> Option<Values> {
    if evaluator.get_root_term(id) != Term::Global("fetch") {
        return None;
    }
    let is_body = |id| {
        matches!(
            evaluator.get_term(id),
            Term::Member(
                _,
                "text" | "json" | "blob" | "arrayBuffer" | "bytes" | "formData" | "body"
            )
        )
    };
    if !evaluator.iter_term_chain(id).any(is_body) {
        return None;
    }
    let site = *evaluator.collect_call_sites(id).last()?;
    let arguments = evaluator.eval_child(site, 1);
    let mut urls = Values::default();
    for argument in arguments {
        // A `URL` or `Request` has the origin of its constructor's arguments.
        match evaluator.get_external_term(argument) {
            Some(Term::New(_, construction)) => {
                urls.extend(evaluator.eval_child(construction, 1));
                urls.extend(eval_tainted_base(evaluator, construction).unwrap_or_default());
            }
            _ => urls.insert(argument),
        }
    }
    let mut taints = Values::default();
    for url in urls {
        let is_encoded = |value: Value| matches!(value, Value::Tainted(taint) if taint.sanitization.contains(SanitizationFlags::SCHEME | SanitizationFlags::ANGLE_BRACKET));
        let patterns = evaluator.render_strings(&[url]);
        if patterns.iter().any(|pattern| has_unknown_origin(pattern)) {
            let inputs = evaluator.collect_taints(&[url]).without(is_encoded);
            taints.extend(evaluator.remove_sanitization(&inputs));
        }
    }
    Some(evaluator.propagate_possible_taint(&taints, site.node))
}

/// Whether the partly known `url` has an unknown part before its path.
fn has_unknown_origin(url: &str) -> bool {
    let authority = url.split_once("//").map_or(url, |(_, rest)| rest);
    let origin_end =
        url.len() - authority.len() + authority.find(['/', '?', '#']).unwrap_or(authority.len());
    url[..origin_end].contains(HOLE)
}

/// The result of the Trusted Types policy method `callee`, called at `site`.
pub fn eval_policy_call(evaluator: &mut Evaluator, callee: TermId, site: Expr) -> Values {
    let mut rules = Values::default();
    if let Term::Member(policy, name) = evaluator.get_term(callee)
        && let Some(creation) = evaluator.get_term(policy).call_site()
    {
        let options = evaluator.eval_child(creation, 2);
        rules = evaluator
            .read_named_property(&options, name)
            .without(|rule| !rule.is_callable());
    }
    if rules.is_empty() {
        return evaluator.eval_child(site, 1);
    }
    evaluator.invoke_callees(&rules, Invocation::new(site, CallKind::Direct))
}

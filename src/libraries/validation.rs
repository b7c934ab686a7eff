//! Rejects a model with a rule that could never apply, or would not do what it says.

use super::model::{Condition, Model, SinkKind};

/// Returns the description of the first invalid rule of `model`.
pub(super) fn validate_model(model: &Model) -> Result<(), String> {
    let require = |holds: bool, message: &str| holds.ok_or_else(|| message.to_owned());
    let call_paths = (model.sinks.iter().flat_map(|sink| &sink.paths))
        .chain(model.loads.iter().flat_map(|load| &load.paths))
        .chain(&model.mutated);
    for path in call_paths {
        require(
            path.iter_argument_steps().next().is_some(),
            "each path of a `sink`, a `load` or `mutated` needs an `Argument` step",
        )?;
    }
    for sink in &model.sinks {
        require(
            (sink.kind == SinkKind::Attribute) == sink.name.is_some(),
            "a `sink` has a `name` if and only if its `kind` is `attribute`",
        )?;
    }
    require(
        (model.sanitizers.iter()).all(|rule| !rule.escapes.is_empty()),
        "a `sanitizer` needs `escapes`",
    )?;
    require(
        (model.summaries.iter()).all(|rule| rule.escapes.is_empty()),
        "a `summary` has no `escapes`; use a `sanitizer`",
    )?;
    require(
        (model.summaries.iter()).all(|rule| rule.text || !rule.decodes),
        "`decodes` requires `text = true`",
    )?;
    require(
        iter_conditions(model).all(is_complete_condition),
        "a condition needs either `assigns`, or a `path` with `is`, `equals`, `starts-with`, `contains` or `packages`",
    )?;
    for tag in model.templates.iter().flat_map(|template| &template.tags) {
        regress::Regex::new(&tag.pattern)
            .map_err(|error| format!("invalid tag pattern `{}`: {error}", tag.pattern))?;
    }
    Ok(())
}

fn iter_conditions(model: &Model) -> impl Iterator<Item = &Condition> {
    let summaries = model.summaries.iter().chain(&model.sanitizers);
    (summaries.flat_map(|rule| [&rule.when, &rule.unless]))
        .chain((model.sinks.iter()).flat_map(|rule| [&rule.when, &rule.unless]))
        .chain((model.templates.iter()).flat_map(|rule| [&rule.when, &rule.unless]))
        .chain(model.sources.iter().map(|rule| &rule.when))
        .flatten()
}

fn is_complete_condition(condition: &Condition) -> bool {
    let has_test = !(condition.is.is_empty()
        && condition.equals.is_empty()
        && condition.starts_with.is_empty()
        && condition.contains.is_empty()
        && condition.packages.is_empty());
    has_test != condition.paths.is_empty() && has_test == condition.assigns.is_empty()
}

#[cfg(test)]
mod tests {
    use super::Model;

    #[test]
    fn rejects_invalid_models() {
        let sink = |keys: &str| format!("sink = [{{ kind = 'html', {keys} }}]");
        for (text, expected) in [
            (sink("paths = ['Member[show]']"), "needs an `Argument` step"),
            (sink("paths = ['Argument[2..1]']"), "invalid step"),
            (sink("paths = ['Member[].Argument[0]']"), "invalid step"),
            (sink("paths = ['$options']"), "named `options`"),
            (sink("paths = [], name = 'Argument[0]'"), "`attribute`"),
            (
                sink("paths = [], when = [{ path = 'Argument[0]' }]"),
                "a condition needs",
            ),
            (
                sink("paths = ['$a']") + "\nprefixes.a = ['$a.Element']",
                "levels deep",
            ),
            ("sanitizer = [{ outputs = [] }]".into(), "needs `escapes`"),
            (
                "summary = [{ outputs = [], escapes = ['tags'] }]".into(),
                "use a `sanitizer`",
            ),
            (
                "summary = [{ outputs = [], decodes = true }]".into(),
                "requires `text",
            ),
        ] {
            let error = Model::parse(&format!("package = 'a'\n{text}")).unwrap_err();
            assert!(error.message().contains(expected), "{text}: {error}");
        }
    }
}

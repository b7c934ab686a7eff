//! Expands the `[prefixes]` of a model: names for alternative beginnings of an access path.

use toml::{Table, Value};

/// The keys whose value is a list of access paths.
const PATH_LIST_KEYS: [&str; 6] = ["paths", "inputs", "outputs", "partials", "safe", "mutated"];
/// Maximum depth of prefixes that start with other prefixes. It also ends a cycle.
const MAX_PREFIX_DEPTH: usize = 8;
/// Maximum number of paths that one list may expand to.
const MAX_PATH_COUNT: usize = 1024;

/// Removes `prefixes` from `model`, and replaces each path `$name.…` with one for each alternative.
/// The `path` of each condition becomes a list.
pub(super) fn expand_prefixes(model: &mut Table) -> Result<(), String> {
    match model.remove("prefixes") {
        None => expand_table(model, &Table::new()),
        Some(Value::Table(prefixes)) => expand_table(model, &prefixes),
        Some(_) => Err("`prefixes` must be a table".to_owned()),
    }
}

fn expand_table(table: &mut Table, prefixes: &Table) -> Result<(), String> {
    for (key, value) in table {
        if PATH_LIST_KEYS.contains(&key.as_str()) {
            expand_list(value, prefixes)?;
            continue;
        }
        let children = value.as_array_mut().into_iter().flatten();
        for child in children.filter_map(Value::as_table_mut) {
            match (key.as_str(), child.get_mut("path")) {
                ("when" | "unless", Some(path)) => {
                    if path.is_str() {
                        *path = Value::Array(vec![path.clone()]);
                    }
                    expand_list(path, prefixes)?;
                }
                _ => expand_table(child, prefixes)?,
            }
        }
    }
    Ok(())
}

fn expand_list(list: &mut Value, prefixes: &Table) -> Result<(), String> {
    if let Value::Array(paths) = list {
        for path in std::mem::take(paths) {
            push_expansions(path, prefixes, 0, paths)?;
        }
    }
    Ok(())
}

fn push_expansions(
    path: Value,
    prefixes: &Table,
    depth: usize,
    expansions: &mut Vec<Value>,
) -> Result<(), String> {
    let Some(text) = path.as_str().and_then(|text| text.strip_prefix('$')) else {
        expansions.push(path);
        return Ok(());
    };
    let (name, rest) = text.split_at(text.find('.').unwrap_or(text.len()));
    let alternatives = (prefixes.get(name).and_then(Value::as_array))
        .filter(|alternatives| !alternatives.is_empty() && alternatives.iter().all(Value::is_str))
        .ok_or_else(|| format!("`prefixes` has no list of access paths named `{name}`"))?;
    if depth == MAX_PREFIX_DEPTH {
        return Err(format!(
            "the prefix `{name}` is nested more than {MAX_PREFIX_DEPTH} levels deep"
        ));
    }
    for start in alternatives.iter().filter_map(Value::as_str) {
        if expansions.len() >= MAX_PATH_COUNT {
            return Err(format!(
                "the prefix `{name}` expands a list to more than {MAX_PATH_COUNT} paths"
            ));
        }
        let path = Value::String(format!("{start}{rest}"));
        push_expansions(path, prefixes, depth + 1, expansions)?;
    }
    Ok(())
}

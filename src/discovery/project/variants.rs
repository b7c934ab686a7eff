//! Reduces a string with many independent conditions to a few variants that cover every branch.

use rustc_hash::FxHashMap;

use crate::dataflow::{Evaluator, Part, Text, Value, Values};

/// The evaluator renders up to this many combinations of a concatenation's alternatives.
const MAX_COMBINATIONS: usize = 24;

/// Returns `values`, with each string that has too many combinations replaced by variants in which
/// every alternative occurs at least once.
pub fn reduce_combinations(evaluator: &mut Evaluator, values: &Values) -> Values {
    let (mut counts, mut variants) = (FxHashMap::default(), FxHashMap::default());
    evaluator.flat_map_values(values, |evaluator, value| {
        match count_combinations(evaluator, value, &mut counts) > MAX_COMBINATIONS {
            true => create_covering_variants(evaluator, value, &mut variants),
            false => value.into(),
        }
    })
}

fn get_parts(evaluator: &Evaluator, value: Value) -> Option<Vec<Part>> {
    match value {
        Value::Text(id) if let Text::Concatenation(parts) = evaluator.get_text(id) => {
            Some(parts.to_vec())
        }
        _ => None,
    }
}

fn count_combinations(
    evaluator: &Evaluator,
    value: Value,
    cache: &mut FxHashMap<Value, usize>,
) -> usize {
    if let Some(&count) = cache.get(&value) {
        return count;
    }
    let mut count = 1;
    for part in get_parts(evaluator, value).unwrap_or_default() {
        let counts = (part.values.iter()).map(|&it| count_combinations(evaluator, it, cache));
        count = (count * counts.sum::<usize>().max(1)).min(MAX_COMBINATIONS + 1);
    }
    cache.insert(value, count);
    count
}

/// Variant `n` takes the `n`th alternative of each part, or its last. That also keeps the branches
/// of a repeated condition together.
fn create_covering_variants(
    evaluator: &mut Evaluator,
    value: Value,
    cache: &mut FxHashMap<Value, Values>,
) -> Values {
    if let Some(variants) = cache.get(&value) {
        return variants.clone();
    }
    let Some(mut parts) = get_parts(evaluator, value) else {
        return value.into();
    };
    for part in &mut parts {
        let alternatives: Values = (part.values.iter())
            .flat_map(|&it| create_covering_variants(evaluator, it, cache))
            .collect();
        part.values = match alternatives.len() {
            1..=MAX_COMBINATIONS => alternatives,
            _ => Values::unknown(),
        };
    }
    let variant_count = parts.iter().map(|it| it.values.len()).max().unwrap_or(1);
    let mut variants = Values::default();
    for index in 0..variant_count {
        let select_alternative = |part: &Part| Part {
            node: part.node,
            values: part.values[index.min(part.values.len() - 1)].into(),
        };
        variants
            .extend(evaluator.concatenate_parts(parts.iter().map(select_alternative).collect()));
    }
    cache.insert(value, variants.clone());
    variants
}

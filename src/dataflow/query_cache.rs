//! Step budgets and memoization for queries.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{Evaluator, Value, Values};

/// Step budget of an alias query, indexed by nesting depth. Application code needs few levels,
/// while in a framework every object is reachable from every other.
const ALIAS_QUERY_STEP_BUDGETS: [u32; 5] = [2500, 500, 200, 100, 40];

/// Maximum nesting of budget sharing. Sharing at every level would starve a long linear chain.
const MAX_FAIR_SHARE_DEPTH: usize = 4;

const MAX_FIXPOINT_ITERATIONS: usize = 4;

/// Bounds of the step budget for the input of an escaper or a sanitizer.
const MIN_OPTIONAL_SHARE: u32 = 400;
const MAX_OPTIONAL_SHARE: u32 = 2000;

#[derive(Default)]
pub(super) struct QueryBudget {
    remaining_steps: u32,
    consumed_step_count: u64,
    depth: u32,
    /// Number of nested alias queries in progress.
    alias_query_depth: usize,
    fair_share_depth: usize,
    query_id: u32,
    /// Number of times a result depended on a query that was still in progress.
    cycle_count: u32,
    /// Number of times a result was truncated because the budget was exhausted.
    exhaustion_count: u32,
}

pub struct QueryCache<K, V>(FxHashMap<K, CacheEntry<V>>);

impl<K, V> Default for QueryCache<K, V> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

enum CacheEntry<V> {
    /// With the result of the previous iteration, and whether a nested query has read it.
    InProgress(V, bool),
    /// A cycle may have left the result incomplete, so it is valid only for the query with this id.
    Provisional(u32, V),
    /// The result exhausted this step budget. It is reused by queries with up to twice that budget.
    Partial(u32, V),
    Final(V),
}

impl<'t> Evaluator<'t> {
    /// Runs `query` with at most `step_budget` steps. Also returns whether the budget sufficed.
    pub fn run_with_budget<R>(
        &mut self,
        step_budget: u32,
        query: impl FnOnce(&mut Self) -> R,
    ) -> (R, bool) {
        let QueryBudget {
            remaining_steps: outer_budget,
            exhaustion_count,
            depth,
            ..
        } = self.budget;
        let is_nested = depth > 0;
        let granted_budget = if is_nested {
            step_budget.min(outer_budget)
        } else {
            step_budget
        };
        self.budget.query_id += u32::from(!is_nested);
        self.budget.remaining_steps = granted_budget;
        self.budget.depth += 1;
        let result = query(self);
        self.budget.depth -= 1;
        let is_complete = self.budget.exhaustion_count == exhaustion_count;
        self.budget.remaining_steps =
            outer_budget.saturating_sub(granted_budget - self.budget.remaining_steps);
        // The caller chose this limit, so exhausting it does not mark the outer result incomplete.
        if granted_budget == step_budget {
            self.budget.exhaustion_count = exhaustion_count;
        }
        (result, is_complete)
    }

    /// Runs `query` with at most `step_budget` steps. Also returns the number of steps used.
    pub fn run_counting_steps<R>(
        &mut self,
        step_budget: u32,
        query: impl FnOnce(&mut Self) -> R,
    ) -> (R, u32) {
        self.run_with_budget(step_budget, |evaluator| {
            (
                query(evaluator),
                step_budget - evaluator.budget.remaining_steps,
            )
        })
        .0
    }

    /// The number of steps that all queries have used.
    pub fn get_consumed_step_count(&self) -> u64 {
        self.budget.consumed_step_count
    }

    /// Consumes one step. Returns `false` if the budget is exhausted.
    pub fn consume_step(&mut self) -> bool {
        let has_budget = self.budget.remaining_steps > 0;
        if has_budget {
            self.budget.remaining_steps -= 1;
            self.budget.consumed_step_count += 1;
        } else {
            self.budget.exhaustion_count += 1;
        }
        has_budget
    }

    /// Runs `compute` with at most `max_steps` of the remaining budget. Exhausting them marks the
    /// outer result incomplete.
    pub(super) fn run_with_budget_share<R>(
        &mut self,
        max_steps: u32,
        compute: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let reserved_steps = self.budget.remaining_steps.saturating_sub(max_steps);
        self.budget.remaining_steps -= reserved_steps;
        let result = compute(self);
        self.budget.remaining_steps += reserved_steps;
        result
    }

    /// Runs `compute` with a quarter of the remaining budget, for a result that stays valid when it
    /// is truncated. Also returns whether that share sufficed.
    pub fn run_with_optional_share<R>(
        &mut self,
        compute: impl FnOnce(&mut Self) -> R,
    ) -> (R, bool) {
        let share = (self.budget.remaining_steps / 4).min(MAX_OPTIONAL_SHARE);
        let exhaustion_count = self.budget.exhaustion_count;
        let result = self.run_with_budget_share(share, compute);
        let is_complete = self.budget.exhaustion_count == exhaustion_count;
        // A query with a larger budget should not reuse a result that had almost none.
        if share >= MIN_OPTIONAL_SHARE {
            self.budget.exhaustion_count = exhaustion_count;
        }
        (result, is_complete)
    }

    /// Evaluates each of `items` with a share of the budget, then retries the unfinished ones with
    /// the remainder.
    pub(super) fn eval_with_fair_shares<T: Copy>(
        &mut self,
        items: &[T],
        mut compute: impl FnMut(&mut Self, T) -> Values,
    ) -> Vec<Values> {
        if items.len() < 2 || self.budget.fair_share_depth == MAX_FAIR_SHARE_DEPTH {
            return items.iter().map(|&item| compute(self, item)).collect();
        }
        self.budget.fair_share_depth += 1;
        let (exhaustion_count, mut unfinished) = (self.budget.exhaustion_count, Vec::new());
        let mut results = Vec::with_capacity(items.len());
        for (index, &item) in items.iter().enumerate() {
            let share = self.budget.remaining_steps / 4;
            results.push(self.run_with_budget_share(share, |evaluator| compute(evaluator, item)));
            if std::mem::replace(&mut self.budget.exhaustion_count, exhaustion_count)
                != exhaustion_count
            {
                unfinished.push((index, share));
            }
        }
        for (index, share) in unfinished {
            // A retry with less than twice the first share would be truncated in the same way.
            if self.budget.remaining_steps / 2 >= share {
                results[index].extend(compute(self, items[index]));
            } else {
                self.budget.exhaustion_count += 1;
            }
        }
        self.budget.fair_share_depth -= 1;
        results
    }

    /// Runs a memoized alias query. It gets only a share of the budget, so that an unproductive
    /// query leaves enough steps for the next.
    pub(super) fn run_alias_query<K: Hash + Eq + Copy, V: Clone + Default>(
        &mut self,
        get_cache: fn(&mut Self) -> &mut QueryCache<K, V>,
        key: K,
        compute: impl FnOnce(&mut Self) -> V,
    ) -> V {
        let QueryBudget {
            remaining_steps,
            alias_query_depth,
            ..
        } = self.budget;
        let share = ALIAS_QUERY_STEP_BUDGETS
            .get(alias_query_depth)
            .map_or(0, |&max_steps| {
                max_steps.min(remaining_steps - remaining_steps / 4)
            });
        self.budget.alias_query_depth += 1;
        let result = self.run_with_budget_share(share, |evaluator| {
            evaluator.memoize_query(get_cache, key, compute)
        });
        self.budget.alias_query_depth -= 1;
        result.unwrap_or_default()
    }

    /// Like [`Self::memoize_query`], for a query that costs no step of its own.
    pub(super) fn memoize_free_query<K: Hash + Eq + Copy>(
        &mut self,
        get_cache: fn(&mut Self) -> &mut QueryCache<K, Values>,
        key: K,
        compute: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let remaining_steps = self.budget.remaining_steps;
        self.budget.remaining_steps += 1;
        let values = self.memoize_query(get_cache, key, compute);
        self.budget.remaining_steps = self.budget.remaining_steps.min(remaining_steps);
        values.unwrap_or_else(Values::unknown)
    }

    /// Like [`Self::memoize_query`]. In taint mode, a result that depends on itself is recomputed
    /// until it gains no object, as a loop over a linked structure requires.
    pub(super) fn memoize_fixpoint<K: Hash + Eq + Copy>(
        &mut self,
        get_cache: fn(&mut Self) -> &mut QueryCache<K, Values>,
        key: K,
        compute: impl Fn(&mut Self) -> Values,
    ) -> Values {
        let iterate = |evaluator: &mut Self| {
            let mut values = compute(evaluator);
            let mut previous_count = 0;
            for _ in 0..MAX_FIXPOINT_ITERATIONS {
                let count = evaluator.count_allocations(&values);
                match get_cache(evaluator).0.get_mut(&key) {
                    Some(CacheEntry::InProgress(approximation, is_read @ true))
                        if count > previous_count =>
                    {
                        (*approximation, *is_read, previous_count) = (values.clone(), false, count);
                    }
                    _ => break,
                }
                // Provisional results were computed from the previous approximation.
                evaluator.budget.query_id += 1;
                values.extend(compute(evaluator));
            }
            values
        };
        self.memoize_query(get_cache, key, iterate)
            .unwrap_or_else(Values::unknown)
    }

    /// The number of distinct allocation sites among `values`, or zero outside taint mode.
    fn count_allocations(&self, values: &[Value]) -> usize {
        if !self.is_taint_mode() {
            return 0;
        }
        let allocations = values
            .iter()
            .filter_map(|&value| self.get_allocation(value));
        let mut nodes: Vec<_> = allocations.map(|allocation| allocation.node).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes.len()
    }

    /// Returns the cached or computed result for `key`, the default value in a cycle, or `None` if
    /// the budget is exhausted.
    pub fn memoize_query<K: Hash + Eq + Copy, V: Clone + Default>(
        &mut self,
        get_cache: fn(&mut Self) -> &mut QueryCache<K, V>,
        key: K,
        compute: impl FnOnce(&mut Self) -> V,
    ) -> Option<V> {
        let QueryBudget {
            remaining_steps,
            query_id,
            cycle_count,
            exhaustion_count,
            ..
        } = self.budget;

        let (cached, is_cycle) = match get_cache(self).0.get_mut(&key) {
            Some(CacheEntry::Final(value)) => return Some(value.clone()),
            Some(CacheEntry::Partial(previous_budget, value))
                if remaining_steps / 2 <= *previous_budget =>
            {
                (Some(value.clone()), false)
            }
            Some(CacheEntry::Provisional(cached_query_id, value))
                if *cached_query_id == query_id =>
            {
                (Some(value.clone()), true)
            }
            Some(CacheEntry::InProgress(value, is_read)) => {
                *is_read = true;
                (Some(value.clone()), true)
            }
            _ => (None, false),
        };
        if cached.is_some() {
            *(if is_cycle {
                &mut self.budget.cycle_count
            } else {
                &mut self.budget.exhaustion_count
            }) += 1;
            return cached;
        }
        if !self.consume_step() {
            return None;
        }
        get_cache(self)
            .0
            .insert(key, CacheEntry::InProgress(V::default(), false));
        self.budget.depth += 1;
        let value = compute(self);
        self.budget.depth -= 1;
        let entry = match (
            self.budget.exhaustion_count == exhaustion_count,
            self.budget.cycle_count == cycle_count,
        ) {
            (false, _) => CacheEntry::Partial(remaining_steps, value.clone()),
            (true, false) => CacheEntry::Provisional(self.budget.query_id, value.clone()),
            (true, true) => CacheEntry::Final(value.clone()),
        };
        get_cache(self).0.insert(key, entry);
        Some(value)
    }
}

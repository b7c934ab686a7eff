//! Schedules jobs of unequal size across CPU cores.

use std::cmp::Reverse;
use std::path::Path;

use rayon::iter::{ParallelBridge, ParallelIterator};

/// Maps `items` in parallel and returns the results in input order. The largest jobs start first,
/// which minimizes idle time at the end.
pub fn map_largest_first<T: Sync, R: Send>(
    items: &[T],
    get_size: impl Fn(&T) -> u64,
    job: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    // Avoid the cost of starting a thread pool for a single job.
    if items.len() < 2 {
        return items.iter().map(job).collect();
    }
    let mut queue: Vec<_> = items.iter().enumerate().collect();
    queue.sort_by_cached_key(|(_, item)| Reverse(get_size(item)));
    let mut results: Vec<_> = queue
        .into_iter()
        .par_bridge()
        .map(|(index, item)| (index, job(item)))
        .collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

pub fn get_file_size(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

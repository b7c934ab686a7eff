//! Prefetches the parser's arena into the cache just before the lowering reads it.
//!
//! A bundle's syntax tree is fourteen times its size, and cache misses are a third of the
//! lowering's time. The arena fills downwards, so later code lies at lower addresses.

const CACHE_LINE_SIZE: usize = 64;
const BATCH_SIZE: usize = 16 * CACHE_LINE_SIZE;
const PREFETCH_DISTANCE: usize = 8 * BATCH_SIZE;
/// A node farther than this from the previous one restarts the prefetching.
const MAX_NODE_DISTANCE: usize = 16 * PREFETCH_DISTANCE;

#[derive(Default)]
pub struct ReadAhead {
    /// The lowest address that was prefetched.
    lowest_address: usize,
}

impl ReadAhead {
    #[inline]
    pub fn prefetch_after<T>(&mut self, node: &T) {
        let address = std::ptr::from_ref(node).addr();
        if address.abs_diff(self.lowest_address) > MAX_NODE_DISTANCE {
            self.lowest_address = address;
        }
        if address.saturating_sub(self.lowest_address) < PREFETCH_DISTANCE {
            self.lowest_address = self.lowest_address.saturating_sub(BATCH_SIZE);
            (0..BATCH_SIZE)
                .step_by(CACHE_LINE_SIZE)
                .for_each(|offset| prefetch(self.lowest_address + offset));
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn prefetch(address: usize) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address)) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch(_address: usize) {}

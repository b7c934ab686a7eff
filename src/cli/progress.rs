//! The progress bar of commands that process several inputs.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The bar is drawn on standard error if that is a terminal, and is cleared on drop.
pub fn create_progress_bar(total_count: usize, label: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos} of {len} {msg}");
    let progress_bar = ProgressBar::new(total_count as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(label)
        .with_finish(ProgressFinish::AndClear);
    progress_bar.tick();
    progress_bar
}

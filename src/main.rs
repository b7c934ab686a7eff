use std::process::ExitCode;

use mcp_app_lint::{cli, discovery, lsp, view, worker};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    worker::serve_if_worker(&[
        worker::JobHandler::new::<view::ViewJob>(),
        worker::JobHandler::new::<lsp::FindInsertionPoint>(),
        worker::JobHandler::new::<discovery::project::ExtractionTask>(),
        worker::JobHandler::new::<discovery::project::BuildConfigTask>(),
        worker::JobHandler::new::<discovery::project::DefinitionTextTask>(),
    ])
    .unwrap_or_else(cli::run_cli)
}

//! Finds the user's Chromium or Chrome. Nothing is ever downloaded.

use std::env;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, ensure};

const PATH_VARIABLE: &str = "MCP_APP_LINT_BROWSER";
const PROGRAM_NAMES: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
];
const MACOS_PATHS: [&str; 2] = [
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// Returns `explicit_path`, the path in the environment, or the first browser on `PATH`.
pub fn find_executable(explicit_path: Option<&Path>) -> anyhow::Result<PathBuf> {
    ensure!(
        cfg!(unix),
        "`--browser` needs Linux or macOS. On Windows, run it in WSL"
    );
    let variable = env::var_os(PATH_VARIABLE).filter(|value| !value.is_empty());
    if let Some(path) = explicit_path.or(variable.as_deref().map(Path::new)) {
        let found = match path.components().count() {
            1 if !path.is_file() => search_path(path),
            _ => path::absolute(path).ok().filter(|path| path.is_file()),
        };
        return found.with_context(|| format!("the browser `{}` was not found", path.display()));
    }
    (PROGRAM_NAMES.iter().chain(&MACOS_PATHS))
        .find_map(|name| search_path(Path::new(name)))
        .with_context(|| {
            format!(
                "`--browser` needs Chromium or Chrome, and neither is on PATH. Install one, as with \
                `apt-get install chromium` or `brew install --cask google-chrome`, or name its \
                executable with `--browser-path` or {PATH_VARIABLE}"
            )
        })
}

/// Skips relative entries of `PATH`, which could select a file of the project under review.
fn search_path(name: &Path) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join(name))
        .find(|path| path.is_absolute() && path.is_file())
}

/// Chromium's sandbox does not start for the root user.
pub fn is_root_user() -> bool {
    #[cfg(unix)]
    return nix::unistd::geteuid().is_root();
    #[cfg(not(unix))]
    false
}

//! Temporary files, directories and processes, and the one interrupt handler that cleans them up.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io, process};

const EXIT_INTERRUPTED: i32 = 130;

pub type CleanupAction = Box<dyn FnOnce() + Send>;

struct CleanupRegistry {
    has_handler: bool,
    next_id: u64,
    actions: BTreeMap<u64, CleanupAction>,
}

static REGISTRY: Mutex<CleanupRegistry> = Mutex::new(CleanupRegistry {
    has_handler: false,
    next_id: 0,
    actions: BTreeMap::new(),
});

/// Keeps a `CleanupAction` registered. Dropping it unregisters the action without running it.
#[must_use]
pub struct InterruptGuard(u64);

impl Drop for InterruptGuard {
    fn drop(&mut self) {
        lock_registry().actions.remove(&self.0);
    }
}

/// Calls `create`, and runs the action that it returns if the process is interrupted while the
/// guard exists. Neither `create` nor the action may call this module: the registry is locked.
pub fn create_with_cleanup<T>(
    create: impl FnOnce() -> io::Result<(T, CleanupAction)>,
) -> io::Result<(T, InterruptGuard)> {
    let mut registry = lock_registry();
    if !registry.has_handler {
        ctrlc::set_handler(handle_interrupt).map_err(io::Error::other)?;
        registry.has_handler = true;
    }
    let (resource, action) = create()?;
    let id = registry.next_id;
    registry.next_id += 1;
    registry.actions.insert(id, action);
    Ok((resource, InterruptGuard(id)))
}

/// Delays the interrupt handler until `operation` returns. `operation` may not call this module.
pub fn run_uninterrupted<T>(operation: impl FnOnce() -> T) -> T {
    let _registry = lock_registry();
    operation()
}

/// Creates a file with `create`, and removes it on an interrupt while the guard exists.
pub fn create_temporary_file(
    create: impl FnOnce() -> io::Result<tempfile::NamedTempFile>,
) -> io::Result<(tempfile::NamedTempFile, InterruptGuard)> {
    create_with_cleanup(|| {
        let file = create()?;
        let path = file.path().to_owned();
        Ok((file, Box::new(|| drop(fs::remove_file(path)))))
    })
}

/// A directory that is removed on drop or on an interrupt. Create its entries inside
/// `run_uninterrupted`, so that none is added during the removal.
pub struct TemporaryDirectory {
    canonical_path: PathBuf,
    // Fields drop in order, so the directory stays registered until it is removed.
    _directory: tempfile::TempDir,
    _guard: InterruptGuard,
}

impl TemporaryDirectory {
    pub fn create() -> io::Result<Self> {
        let (directory, guard) = create_with_cleanup(|| {
            let directory = tempfile::tempdir()?;
            let path = directory.path().to_owned();
            Ok((directory, Box::new(|| drop(fs::remove_dir_all(path)))))
        })?;
        Ok(Self {
            canonical_path: directory.path().canonicalize()?,
            _directory: directory,
            _guard: guard,
        })
    }

    pub fn path(&self) -> &Path {
        &self.canonical_path
    }
}

fn handle_interrupt() {
    // The lock is held until exit, so that no other thread creates a resource or exits first.
    let mut registry = lock_registry();
    while let Some((_, action)) = registry.actions.pop_last() {
        action();
    }
    process::exit(EXIT_INTERRUPTED);
}

fn lock_registry() -> MutexGuard<'static, CleanupRegistry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

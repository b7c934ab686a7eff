//! Manages a stdio server's process, which never outlives the audit.

use std::io::BufReader;
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use process_wrap::std::{ChildWrapper, CommandWrap};

use super::target::ServerCommand;
use crate::source::temporary::{InterruptGuard, create_with_cleanup};

/// The environment variables that programs need to start, on Unix and Windows.
const INHERITED_VARIABLES: &str = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR USER APPDATA COMSPEC \
    HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE \
    SYSTEMROOT TEMP USERNAME USERPROFILE";

const EXIT_GRACE_PERIOD: Duration = Duration::from_millis(200);

type ProcessGroup = Arc<Mutex<Box<dyn ChildWrapper>>>;

pub struct ServerProcess {
    group: ProcessGroup,
    _guard: InterruptGuard,
}

impl ServerProcess {
    pub fn spawn(
        server_command: &ServerCommand,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, BufReader<ChildStderr>)> {
        let inherited = INHERITED_VARIABLES
            .split_whitespace()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        #[cfg(target_os = "linux")]
        let mut command = super::supervisor::create_command(&server_command.program)?;
        #[cfg(not(target_os = "linux"))]
        let mut command = std::process::Command::new(&server_command.program);
        command
            .args(&server_command.arguments)
            .env_clear()
            .envs(inherited)
            .envs(server_command.environment.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(directory) = &server_command.working_directory {
            command.current_dir(directory);
        }
        let mut command = CommandWrap::from(command);
        // A new session also detaches the server from the user's terminal.
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);

        let (group, _guard) = create_with_cleanup(|| {
            let group = Arc::new(Mutex::new(command.spawn()?));
            Ok((group.clone(), Box::new(move || terminate_group(&group))))
        })?;
        let mut child = lock_ignoring_poison(&group);
        let pipes = (
            child.stdin().take(),
            child.stdout().take(),
            child.stderr().take(),
        );
        drop(child);
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            unreachable!("all three streams are piped");
        };
        let process = Self { group, _guard };
        #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
        let mut stderr = BufReader::new(stderr);
        #[cfg(target_os = "linux")]
        super::supervisor::wait_for_spawn(&mut stderr)?;
        Ok((process, stdin, stdout, stderr))
    }

    pub fn wait_for_exit(&self, timeout: Duration) -> Option<ExitStatus> {
        wait_for_group_exit(&self.group, timeout)
    }
}

/// Close the server's stdin before dropping: EOF tells it to exit.
impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.wait_for_exit(EXIT_GRACE_PERIOD);
        terminate_group(&self.group);
    }
}

/// Ignores signal errors, which occur only if the whole group has already exited.
fn terminate_group(group: &ProcessGroup) {
    #[cfg(unix)]
    {
        const SIGTERM: i32 = 15;
        // Longer than the supervisor's own, after which it kills the server's descendants.
        const SIGTERM_GRACE_PERIOD: Duration = Duration::from_secs(5);
        if lock_ignoring_poison(group).signal(SIGTERM).is_ok() {
            wait_for_group_exit(group, SIGTERM_GRACE_PERIOD);
        }
    }
    let _ = lock_ignoring_poison(group).kill();
}

fn wait_for_group_exit(group: &ProcessGroup, timeout: Duration) -> Option<ExitStatus> {
    let start = Instant::now();
    loop {
        let status = lock_ignoring_poison(group).try_wait().ok()?;
        if status.is_some() || start.elapsed() >= timeout {
            return status;
        }
        thread::sleep(Duration::from_millis(1));
    }
}

pub fn lock_ignoring_poison<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

//! Runs a stdio server under a copy of this program, which kills all its descendants when it exits.
//!
//! A daemon leaves its process group, but Linux reparents it to the nearest subreaper. The audit's
//! own process cannot be that: it would also adopt other servers' children and the user's browser.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::process::{ChildStderr, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid, waitpid};
use nix::unistd::{self, Pid};

const SUPERVISOR_FLAG: &str = "--internal-supervisor";
/// Starts the line on stderr that has the `errno` of spawning the server, or 0.
const STATUS_PREFIX: &str = "mcp-app-lint spawn status: ";
const SIGTERM_GRACE_PERIOD: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// A shell's exit code for a process that a signal killed is this plus the signal's number.
const SIGNAL_EXIT_BASE: u8 = 128;

/// Returns a command that runs `program`, and any arguments added later, under a supervisor.
pub fn create_command(program: &str) -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args([SUPERVISOR_FLAG, program]);
    Ok(command)
}

/// Reads the supervisor's `stderr` until it has spawned the server, or failed to.
pub fn wait_for_spawn(stderr: &mut impl BufRead) -> io::Result<()> {
    for line in stderr.split(b'\n') {
        if let Some(errno) = String::from_utf8_lossy(&line?).strip_prefix(STATUS_PREFIX) {
            return match errno.parse().map_err(io::Error::other)? {
                0 => Ok(()),
                errno => Err(io::Error::from_raw_os_error(errno)),
            };
        }
    }
    Err(io::Error::other("its supervisor process exited"))
}

/// Supervises a server if this process was started as a supervisor.
pub fn serve_if_supervisor() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    if arguments.next()? != SUPERVISOR_FLAG {
        return None;
    }
    let exit_code = supervise_server(arguments.next()?, arguments);
    kill_descendants();
    Some(exit_code.map_or(ExitCode::FAILURE, ExitCode::from))
}

fn supervise_server(
    program: OsString,
    arguments: impl Iterator<Item = OsString>,
) -> io::Result<u8> {
    // Without a subreaper, as under some emulators, the audit still kills the process group.
    let _ = prctl::set_child_subreaper(true);
    let report_status = |errno| writeln!(io::stderr(), "{STATUS_PREFIX}{errno}");
    let mut server = (Command::new(program)
        .args(arguments)
        .stderr(Stdio::piped())
        .spawn())
    .inspect_err(|error| drop(report_status(error.raw_os_error().unwrap_or(-1))))?;
    // Blocked only now, because a child inherits the mask.
    let signals = SigSet::from_iter([
        Signal::SIGCHLD,
        Signal::SIGTERM,
        Signal::SIGINT,
        Signal::SIGHUP,
    ]);
    signals.thread_block()?;
    let _ = prctl::set_pdeathsig(Signal::SIGTERM);
    // Fails if the audit's process died before it could send that signal.
    report_status(0)?;
    // The audit must see EOF when the server closes its end.
    let null_device = File::open("/dev/null")?;
    unistd::dup2_stdin(&null_device)?;
    unistd::dup2_stdout(&null_device)?;
    let stderr_thread = server
        .stderr
        .take()
        .map(|stderr| thread::spawn(|| forward_stderr(stderr)));
    let exit_code = wait_for_server(Pid::from_raw(server.id().cast_signed()), signals);
    kill_descendants();
    stderr_thread.map(thread::JoinHandle::join);
    exit_code
}

fn forward_stderr(mut stderr: ChildStderr) {
    let _ = io::copy(&mut stderr, &mut io::stderr());
}

/// Returns when the server exits, or one grace period after a signal to terminate.
fn wait_for_server(server: Pid, signals: SigSet) -> io::Result<u8> {
    let mut deadline = None;
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG))? {
            WaitStatus::Exited(pid, code) if pid == server => return Ok(code as u8),
            WaitStatus::Signaled(pid, signal, _) if pid == server => {
                return Ok(SIGNAL_EXIT_BASE + signal as u8);
            }
            WaitStatus::StillAlive => match deadline {
                None if signals.wait()? == Signal::SIGCHLD => {}
                None => deadline = Some(Instant::now() + SIGTERM_GRACE_PERIOD),
                Some(deadline) if Instant::now() < deadline => thread::sleep(POLL_INTERVAL),
                Some(_) => return Err(io::ErrorKind::TimedOut.into()),
            },
            _ => {}
        }
    }
}

/// Kills only direct children, whose ids cannot be reused before they are reaped. Their own
/// children are then reparented to this process, and killed in the next iteration.
fn kill_descendants() {
    while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG)) {
        if status == WaitStatus::StillAlive {
            let killed_children =
                list_children().filter(|&child| kill(child, Signal::SIGKILL).is_ok());
            // A child that runs as another user cannot be killed.
            if killed_children.count() == 0 {
                return;
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

fn list_children() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // `WNOWAIT` leaves the status in place, and the call fails for a process that is not a child.
    let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    pids.map(Pid::from_raw)
        .filter(move |&pid| waitid(Id::Pid(pid), flags).is_ok())
}

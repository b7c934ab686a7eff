//! Starts an isolated browser, and exchanges commands with it under the time and memory limits.

use std::io::{self, BufRead, Read};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use serde_json::{Value, json};

use super::BrowserError;
use super::devtools::{Connection, Message};
use super::memory::MemoryMonitor;
use crate::client::ServerCommand;
use crate::client::process::ServerProcess;
use crate::source::limits::Limits;
use crate::source::temporary::TemporaryDirectory;

/// Chromium reads commands from descriptor 3 and writes to descriptor 4.
const PIPE_REDIRECTION: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const STARTUP_TIMEOUT: Duration = Duration::from_mins(1);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A socket's path has at most 103 bytes, and Chromium appends 45.
const MAX_SOCKET_DIRECTORY_LENGTH: usize = 58;
const MAX_STDERR_BYTES: u64 = 16_384;

/// Requests are intercepted and never sent. These close the routes that interception does not
/// see: WebSocket, WebTransport, WebRTC, preconnect and DNS prefetch.
const NETWORK_FLAGS: [&str; 6] = [
    // The rule also applies to IP addresses.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://proxy.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    // The headless shell's name for the flag above.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
];

const GENERAL_FLAGS: [&str; 21] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-sync",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-field-trial-config",
    "--password-store=basic",
    "--use-mock-keychain",
    "--deny-permission-prompts",
    "--use-fake-device-for-media-stream",
    "--mute-audio",
    // WebGL runs in software, so a view does not reach the graphics driver.
    "--use-angle=swiftshader-webgl",
    "--disable-gpu-compositing",
    "--disable-ipc-flooding-protection",
    // One process and one DevTools session hold all frames. The profile has no other site's data.
    "--disable-site-isolation-trials",
    // The last features start renderers for a user interface that is never shown.
    "--disable-features=IsolateSandboxedIframes,OriginKeyedProcessesByDefault,BackForwardCache,\
        RenderDocument,WebRtcHideLocalIpsWithMdns,MediaRouter,Translate,OptimizationHints,\
        WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIReloadButton,InitialWebUI,\
        PreloadTopChromeWebUI,SpareRendererForSitePerProcess",
];

pub struct BrowserProcess {
    // Fields drop in order: closing the pipe tells the browser to exit, and its profile goes last.
    pub connection: Connection,
    memory_monitor: Option<MemoryMonitor>,
    _process: ServerProcess,
    _profile: TemporaryDirectory,
}

impl BrowserProcess {
    pub fn launch(executable: &Path, has_sandbox: bool, limits: &Limits) -> anyhow::Result<Self> {
        let profile = TemporaryDirectory::create().context("cannot create a browser profile")?;
        let command = create_command(executable, profile.path(), has_sandbox);
        let (process, input, output, stderr) =
            ServerProcess::spawn(&command).context("cannot start the browser")?;
        let stderr_thread = thread::spawn(|| read_first_error(stderr));
        let mut browser = Self {
            connection: Connection::new(input, output, limits.max_message_bytes),
            memory_monitor: None,
            _process: process,
            _profile: profile,
        };
        let Err(error) = browser.enable_guards() else {
            return Ok(browser);
        };
        drop(browser);
        let stderr_line = stderr_thread.join().ok().flatten();
        let cause = stderr_line.unwrap_or_else(|| error.to_string());
        let help = match has_sandbox && cause.contains("sandbox") {
            true => ". If this machine is disposable, pass `--no-browser-sandbox`",
            false => "",
        };
        let path = executable.display();
        Err(anyhow!("the browser `{path}` did not start: {cause}{help}"))
    }

    fn enable_guards(&mut self) -> Result<(), BrowserError> {
        let deadline = Instant::now() + STARTUP_TIMEOUT;
        let mut call_browser = |method, params| {
            let id = self.connection.send_command(None, method, params)?;
            loop {
                let message = self.receive_message(deadline, u64::MAX)?;
                if message.id == Some(id) {
                    return get_result(message);
                }
            }
        };
        // At the browser's level, this also intercepts the requests of workers and new windows.
        call_browser("Fetch.enable", json!({"patterns": [{"urlPattern": "*"}]}))?;
        let processes = call_browser("SystemInfo.getProcessInfo", json!({}))?;
        let pid = processes["processInfo"][0]["id"].as_i64();
        self.memory_monitor = pid.and_then(|pid| MemoryMonitor::for_group_of(pid as i32));
        Ok(())
    }

    /// Fails at `deadline`, or if the browser's processes use more than `max_memory_bytes`.
    pub fn receive_message(
        &mut self,
        deadline: Instant,
        max_memory_bytes: u64,
    ) -> Result<Message, BrowserError> {
        loop {
            let memory_bytes = self.memory_monitor.as_mut().and_then(|it| it.poll_usage());
            if memory_bytes.is_some_and(|bytes| bytes > max_memory_bytes) {
                return Err(BrowserError::OutOfMemory);
            }
            if Instant::now() >= deadline {
                return Err(BrowserError::Timeout);
            }
            if let Some(message) = self.connection.receive_message(POLL_INTERVAL)? {
                return Ok(message);
            }
        }
    }
}

pub fn get_result(response: Message) -> Result<Value, BrowserError> {
    match response.error {
        Some(error) => Err(BrowserError::Command(
            error["message"].as_str().unwrap_or_default().to_owned(),
        )),
        None => Ok(response.result),
    }
}

fn create_command(executable: &Path, profile: &Path, has_sandbox: bool) -> ServerCommand {
    let (executable, profile) = (executable.to_string_lossy(), profile.to_string_lossy());
    let profile_flag = format!("--user-data-dir={profile}/profile");
    let arguments = ["-c", PIPE_REDIRECTION, "sh", &executable, &profile_flag]
        .into_iter()
        .chain(GENERAL_FLAGS)
        .chain(NETWORK_FLAGS)
        .chain((!has_sandbox).then_some("--no-sandbox"));
    // Chromium also writes crash reports, caches and sockets outside its profile.
    let socket_directory = match profile.len() <= MAX_SOCKET_DIRECTORY_LENGTH {
        true => &*profile,
        false => "/tmp",
    };
    let environment = [("HOME", &*profile), ("TMPDIR", socket_directory)]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    ServerCommand {
        program: "/bin/sh".to_owned(),
        arguments: arguments.map(str::to_owned).collect(),
        environment: environment.into(),
        environment_file: None,
        working_directory: None,
    }
}

/// Drains `stderr`, and returns the line that best explains a failure to start.
fn read_first_error(mut stderr: impl BufRead) -> Option<String> {
    let mut bytes = Vec::new();
    let _ = (&mut stderr).take(MAX_STDERR_BYTES).read_to_end(&mut bytes);
    let _ = io::copy(&mut stderr, &mut io::sink());
    let text = String::from_utf8_lossy(&bytes);
    let fatal_line = (text.lines()).find(|line| line.contains("FATAL") || line.contains("sandbox"));
    let line = fatal_line.or(text.lines().next_back())?;
    // Chromium starts a log line with its process id and source file in brackets.
    let message = line.split_once("] ").map_or(line, |(_, message)| message);
    Some(message.trim_end_matches('.').to_owned())
}

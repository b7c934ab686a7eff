//! The editor's capabilities and process.

use serde_json::Value;

#[derive(Default)]
pub struct Client {
    pub can_watch_files: bool,
    pub supports_code_action_literals: bool,
    pub supports_markdown_hover: bool,
    process_ids: Vec<u32>,
}

impl Client {
    /// `params` is untyped, so that an unused client capability cannot fail deserialization.
    pub fn read_initialize_params(&mut self, params: &Value) {
        let capabilities = &params["capabilities"];
        let document = &capabilities["textDocument"];
        let hover_formats = document["hover"]["contentFormat"].as_array();
        self.can_watch_files =
            capabilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
        self.supports_code_action_literals =
            document["codeAction"]["codeActionLiteralSupport"].is_object();
        self.supports_markdown_hover =
            hover_formats.is_some_and(|formats| formats.contains(&"markdown".into()));
        self.watch_process(
            params["processId"]
                .as_u64()
                .and_then(|id| id.try_into().ok()),
        );
    }

    /// Ignores a process that is not visible, as when the server runs in a container.
    pub fn watch_process(&mut self, process_id: Option<u32>) {
        self.process_ids
            .extend(process_id.filter(|&id| is_process_running(id)));
    }

    pub fn has_exited(&self) -> bool {
        !self.process_ids.iter().copied().all(is_process_running)
    }
}

#[cfg(unix)]
fn is_process_running(process_id: u32) -> bool {
    use nix::errno::Errno;
    use nix::sys::signal::kill;
    use nix::unistd::Pid;

    i32::try_from(process_id).is_ok_and(|id| kill(Pid::from_raw(id), None) != Err(Errno::ESRCH))
}

/// Elsewhere the server relies on the end of its input.
#[cfg(not(unix))]
fn is_process_running(_process_id: u32) -> bool {
    true
}

//! A package registry on loopback, and a command that can reach no other registry.

use std::collections::HashMap;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};
use tiny_http::{Header, Response, Server};

use crate::support::{CommandOutput, TestProject};

#[derive(Clone)]
enum Route {
    Body(Vec<u8>),
    Redirect(String),
    Status(u16),
}

#[derive(Default)]
struct State {
    /// Each request takes the last route of its path, and removes it unless it is the only one.
    routes: HashMap<String, Vec<Route>>,
    /// The path and the `Authorization` header of each request.
    requests: Vec<(String, Option<String>)>,
}

pub struct MockRegistry {
    pub url: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

impl MockRegistry {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let registry = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            state: Arc::default(),
        };
        let state = registry.state.clone();
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let header = request
                    .headers()
                    .iter()
                    .find(|header| header.field.equiv("authorization"));
                let mut state = state.lock().unwrap();
                state.requests.push((
                    request.url().to_owned(),
                    header.map(|header| header.value.to_string()),
                ));
                let route =
                    state
                        .routes
                        .get_mut(request.url())
                        .and_then(|routes| match &routes[..] {
                            [route] => Some(route.clone()),
                            _ => routes.pop(),
                        });
                drop(state);
                let _ = match route.unwrap_or(Route::Status(404)) {
                    Route::Body(bytes) => request.respond(Response::from_data(bytes)),
                    Route::Redirect(url) => request.respond(
                        Response::empty(302)
                            .with_header(Header::from_bytes("location", url).unwrap()),
                    ),
                    Route::Status(status) => request.respond(Response::empty(status)),
                };
            }
        });
        registry
    }

    pub fn serve_body(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.state
            .lock()
            .unwrap()
            .routes
            .insert(path.to_owned(), vec![Route::Body(body.into())]);
    }

    pub fn serve_redirect(&self, path: &str, url: String) {
        self.state
            .lock()
            .unwrap()
            .routes
            .insert(path.to_owned(), vec![Route::Redirect(url)]);
    }

    /// Returns `status` before any other response for `path`.
    pub fn prepend_status(&self, path: &str, status: u16) {
        self.state
            .lock()
            .unwrap()
            .routes
            .entry(path.to_owned())
            .or_default()
            .push(Route::Status(status));
    }

    /// Serves each `(version, tarball)`, and returns the metadata. The first version is `latest`.
    pub fn publish_npm_package(&self, name: &str, releases: &[(&str, &[u8])]) -> Value {
        let mut packument = json!({"dist-tags": {"latest": releases[0].0}});
        for (version, tarball) in releases {
            let path = format!("/{name}/-/{version}.tgz");
            self.serve_body(&path, *tarball);
            packument["versions"][version]["dist"] = json!({
                "tarball": format!("{}{path}", self.url),
                "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(tarball))),
            });
        }
        self.serve_body(
            &format!("/{}", name.replace('/', "%2f")),
            packument.to_string(),
        );
        packument
    }

    /// Returns and clears the `Authorization` header of each request so far.
    pub fn take_authorizations(&self) -> Vec<Option<String>> {
        let requests = std::mem::take(&mut self.state.lock().unwrap().requests);
        requests
            .into_iter()
            .map(|(_, authorization)| authorization)
            .collect()
    }

    /// Creates a command whose only registry settings are a user config that names this registry.
    /// A test that replaces that config must name a mock registry too.
    pub fn create_command(&self, project: &TestProject, args: &[&str]) -> Command {
        for (name, text) in [
            ("home/.npmrc", format!("registry={}", self.url)),
            (
                "home/pip.conf",
                format!("[global]\nindex-url = {}/simple", self.url),
            ),
        ] {
            if !project.path().join(name).exists() {
                project.write_file(name, text);
            }
        }
        let mut command = project.create_command(&[args, &["--format", "json"]].concat());
        let home = project.path().join("home");
        command
            .env_clear()
            .env("HOME", &home)
            .env("USERPROFILE", &home);
        command
            .env("PIP_CONFIG_FILE", home.join("pip.conf"))
            .env("UV_NO_CONFIG", "1");
        command
    }

    pub fn run_cli(&self, project: &TestProject, args: &[&str]) -> CommandOutput {
        CommandOutput::from_command(&mut self.create_command(project, args))
    }
}

impl Drop for MockRegistry {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

pub fn compute_sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

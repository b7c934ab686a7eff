//! Receives the browser's redirect on loopback.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use tiny_http::{Response, Server};
use url::Url;

use super::discovery::AuthorizationServer;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(300);
const PORT_RELEASE_DELAY: Duration = Duration::from_millis(500);

pub struct CallbackServer {
    server: Server,
    pub url: Url,
}

impl CallbackServer {
    /// `host` appears in the redirect URL, and defaults to the address. `port` defaults to a free one.
    pub fn bind(host: Option<&str>, port: Option<u16>) -> anyhow::Result<Self> {
        let listen = || Server::http((Ipv4Addr::LOCALHOST, port.unwrap_or(0)));
        // An earlier login releases the port asynchronously.
        let server = listen().or_else(|_| {
            thread::sleep(PORT_RELEASE_DELAY);
            listen()
        });
        let server = server.map_err(|error| anyhow!("cannot listen for the redirect: {error}"))?;
        let mut url: Url = format!("http://{}/callback", server.server_addr()).parse()?;
        if host.is_some() {
            url.set_host(host)?;
        }
        Ok(Self { server, url })
    }

    /// Responds 404 to requests whose `state` parameter differs from `state`, and keeps waiting.
    pub fn wait_for_code(
        &self,
        state: &str,
        authorization_server: &AuthorizationServer,
    ) -> anyhow::Result<String> {
        let start = Instant::now();
        loop {
            let request = (self.server)
                .recv_timeout(LOGIN_TIMEOUT.saturating_sub(start.elapsed()))?
                .context("timed out after 5 minutes waiting for the browser redirect")?;
            let (_, query) = request.url().split_once('?').unwrap_or_default();
            let query: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect();
            // Errors in responding to the browser do not affect the login.
            if query.get("state").is_none_or(|actual| actual != state) {
                let _ = request.respond(Response::empty(404));
                continue;
            }
            let code = extract_authorization_code(&query, authorization_server);
            let _ = request.respond(Response::from_string(match code {
                Ok(_) => "Logged in. You can close this tab.",
                Err(_) => "The login failed. See the terminal for details.",
            }));
            return code;
        }
    }
}

fn extract_authorization_code(
    query: &HashMap<String, String>,
    authorization_server: &AuthorizationServer,
) -> anyhow::Result<String> {
    let issuer_matches = (query.get("iss"))
        .map_or(!authorization_server.requires_iss_parameter, |iss| {
            *iss == authorization_server.issuer
        });
    ensure!(
        issuer_matches,
        "the redirect does not come from {}",
        authorization_server.issuer
    );
    if let Some(error) = query.get("error_description").or(query.get("error")) {
        bail!("the authorization server returned an error: {error}");
    }
    query
        .get("code")
        .cloned()
        .context("the redirect has no `code` parameter")
}

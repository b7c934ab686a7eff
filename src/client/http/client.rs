//! An HTTP client that follows only same-origin redirects.

use std::io::{self, Read};
use std::time::Duration;

use ureq::config::ConfigBuilder;
use ureq::http::{HeaderMap, Method, Request, Response, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};
use ureq::{Agent, Body};
use url::Url;

use super::address::{AddressScope, ScopedResolver};
use super::read_deadline::ReadDeadline;
use crate::client::deadline::Deadline;
use crate::client::error::ClientError;

pub const MAX_REDIRECTS: usize = 5;
const MAX_IDLE_DOWNLOAD_CONNECTIONS: usize = 32;

/// Uses the system's root certificates and the proxy environment variables.
pub struct HttpClient {
    agent: Agent,
    has_read_deadline: bool,
}

impl Default for HttpClient {
    fn default() -> Self {
        Self {
            agent: create_config_builder(None).build().new_agent(),
            has_read_deadline: false,
        }
    }
}

impl HttpClient {
    /// Creates a client that connects to no address more private than `server_scope`.
    pub fn with_address_scope(server_scope: AddressScope) -> Self {
        Self::from_config(create_config_builder(None), server_scope)
    }

    /// Like `with_address_scope`. `response_timeout` bounds the wait for a connection and for headers.
    pub fn for_downloads(
        server_scope: AddressScope,
        roots: Option<RootCerts>,
        response_timeout: Duration,
    ) -> Self {
        let config = create_config_builder(roots)
            .timeout_connect(Some(response_timeout))
            .timeout_recv_response(Some(response_timeout))
            .max_idle_connections(MAX_IDLE_DOWNLOAD_CONNECTIONS)
            .max_idle_connections_per_host(MAX_IDLE_DOWNLOAD_CONNECTIONS);
        Self::from_config(config, server_scope)
    }

    fn from_config(config: ConfigBuilder<AgentScope>, server_scope: AddressScope) -> Self {
        let resolver = ScopedResolver { server_scope };
        Self {
            agent: Agent::with_parts(config.build(), DefaultConnector::default(), resolver),
            has_read_deadline: false,
        }
    }

    /// Creates a client whose reads end at `read_deadline` instead of the request's deadline.
    pub(super) fn with_read_deadline(read_deadline: ReadDeadline) -> Self {
        let connector = DefaultConnector::default().chain(read_deadline);
        Self {
            agent: Agent::with_parts(
                create_config_builder(None).build(),
                connector,
                DefaultResolver::default(),
            ),
            has_read_deadline: true,
        }
    }

    /// `deadline` also covers redirects and reading the body.
    pub fn send_request(
        &self,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: &[u8],
        deadline: Deadline,
    ) -> Result<Response<Body>, ClientError> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let request = create_request(method, &url, headers)?;
            let response = match body {
                [] => self.execute_request(request, deadline),
                _ => self.execute_request(request.map(|()| body), deadline),
            }?;
            let location = get_header_text(response.headers(), header::LOCATION.as_str());
            match location.and_then(|location| url.join(location).ok()) {
                Some(next_url) if response.status().is_redirection() => {
                    url = require_same_origin(next_url, &url)?;
                }
                _ => return Ok(response),
            }
        }
        Err(ClientError::RedirectLoop)
    }

    pub fn get_without_redirects(
        &self,
        url: &Url,
        headers: &HeaderMap,
        deadline: Deadline,
    ) -> Result<Response<Body>, ClientError> {
        self.execute_request(create_request(&Method::GET, url, headers)?, deadline)
    }

    fn execute_request(
        &self,
        request: Request<impl ureq::AsSendBody>,
        deadline: Deadline,
    ) -> Result<Response<Body>, ClientError> {
        let timeout = Some(deadline.get_remaining_time()?);
        let request = self.agent.configure_request(request);
        let request = match self.has_read_deadline {
            true => request.timeout_resolve(timeout).timeout_connect(timeout),
            false => request.timeout_global(timeout),
        };
        (self.agent.run(request.build())).map_err(|error| convert_error(error, deadline))
    }
}

fn create_request(
    method: &Method,
    url: &Url,
    headers: &HeaderMap,
) -> Result<Request<()>, ClientError> {
    let mut request = Request::new(());
    *request.method_mut() = method.clone();
    *request.headers_mut() = headers.clone();
    *request.uri_mut() = (url[..url::Position::AfterQuery].parse())
        .map_err(|error| ClientError::Unreachable(format!("{error}")))?;
    Ok(request)
}

/// `roots` replaces the system's root certificates.
fn create_config_builder(roots: Option<RootCerts>) -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder().root_certs(roots.unwrap_or(RootCerts::PlatformVerifier));
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("mcp-app-lint/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.build())
}

/// Prevents a server from directing the user's credentials to another origin.
pub fn require_same_origin(next_url: Url, url: &Url) -> Result<Url, ClientError> {
    match next_url.origin() {
        origin if origin == url.origin() => Ok(next_url),
        origin => Err(ClientError::CrossOriginRedirect(
            origin.ascii_serialization(),
        )),
    }
}

/// Reads the decompressed body, up to `limit` bytes.
pub fn read_body(body: Body, limit: u64, deadline: Deadline) -> Result<Vec<u8>, ClientError> {
    let mut bytes = Vec::new();
    let read_result = body.into_reader().take(limit + 1).read_to_end(&mut bytes);
    match read_result.map_err(|error| convert_read_error(error, deadline))? as u64 > limit {
        true => Err(ClientError::MessageTooLarge(limit)),
        false => Ok(bytes),
    }
}

pub fn convert_read_error(error: io::Error, deadline: Deadline) -> ClientError {
    match convert_error(error.into(), deadline) {
        ClientError::Unreachable(_) => ClientError::Interrupted,
        client_error => client_error,
    }
}

fn convert_error(error: ureq::Error, deadline: Deadline) -> ClientError {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        ureq::Error::Timeout(_) => deadline.create_error(),
        ureq::Error::Io(error) => match error.kind() {
            BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof => {
                ClientError::Interrupted
            }
            _ => ClientError::Unreachable(error.to_string()),
        },
        error => ClientError::Unreachable(error.to_string()),
    }
}

pub fn get_header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

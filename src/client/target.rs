//! The server to audit.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, header};
use url::Url;

#[derive(Clone)]
pub enum Target {
    Stdio(ServerCommand),
    Http(Endpoint),
}

#[derive(Clone)]
pub struct ServerCommand {
    pub program: String,
    pub arguments: Vec<String>,
    /// Added to the minimal inherited environment.
    pub environment: Vec<(String, String)>,
    /// The file that a part of `environment` was read from.
    pub environment_file: Option<PathBuf>,
    pub working_directory: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Endpoint {
    /// Excludes the username and password, which are sent in the `Authorization` header.
    pub url: Url,
    /// The URL as the user entered it, including credentials.
    pub raw_url: String,
    pub headers: HeaderMap,
    pub oauth: Box<OAuthSettings>,
}

/// The OAuth client to log in as. The default registers a client dynamically.
#[derive(Clone, Default)]
pub struct OAuthSettings {
    /// The ID of a pre-registered client, or the URL of a client ID metadata document.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The host in the redirect URL, instead of `127.0.0.1`.
    pub redirect_host: Option<&'static str>,
    pub redirect_port: Option<u16>,
    /// The scopes to request, instead of those that the server names.
    pub scopes: Option<Vec<String>>,
}

/// `name` is a URL scheme, or the `type` of a config entry.
pub fn reject_unsupported_transport(name: &str) -> anyhow::Result<()> {
    let transport = match name {
        "ws" | "wss" | "websocket" => "WebSocket",
        "unix" => "Unix socket",
        "pipe" => "named pipe",
        _ => return Ok(()),
    };
    bail!("the {transport} transport (`{name}`) is not supported")
}

impl Endpoint {
    /// Errors never include the URL or a header value, since either may contain a credential.
    pub fn new(raw_url: &str, headers: &[(String, String)]) -> anyhow::Result<Self> {
        const INVALID_URL_MESSAGE: &str =
            "the server's URL must start with `https://` or `http://`";
        let mut url = Url::parse(raw_url).context(INVALID_URL_MESSAGE)?;
        reject_unsupported_transport(url.scheme())?;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            INVALID_URL_MESSAGE
        );
        let mut header_map = HeaderMap::new();
        for (name, value) in headers {
            let name = HeaderName::try_from(name.trim()).context("a header's name is not valid")?;
            let value = HeaderValue::try_from(value.trim())
                .with_context(|| format!("the value of the header `{name}` is not valid"))?;
            header_map.append(name, value);
        }
        if !url.username().is_empty() || url.password().is_some() {
            let user_and_password =
                format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let encoded =
                BASE64_STANDARD.encode(percent_decode_str(&user_and_password).collect::<Vec<_>>());
            header_map
                .entry(header::AUTHORIZATION)
                .or_insert(format!("Basic {encoded}").try_into()?);
            let _ = (url.set_username(""), url.set_password(None));
        }
        Ok(Self {
            url,
            raw_url: raw_url.to_owned(),
            headers: header_map,
            oauth: Box::default(),
        })
    }

    /// This endpoint without headers or query string. `None` if it has neither.
    pub fn without_credentials(&self) -> Option<Self> {
        let mut url = self.url.clone();
        url.set_query(None);
        (url != self.url || !self.headers.is_empty()).then(|| Self {
            raw_url: url.to_string(),
            url,
            headers: HeaderMap::new(),
            oauth: Box::default(),
        })
    }
}

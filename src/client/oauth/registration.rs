//! The OAuth client's identity: configured by the user, or registered dynamically (RFC 7591).

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Method, header};
use url::Url;

use super::discovery::AuthorizationServer;
use super::fetch::OAuthFetcher;
use crate::client::headers::encode_header_value;

const BASIC_METHOD: &str = "client_secret_basic";
const POST_METHOD: &str = "client_secret_post";

pub struct ClientIdentity {
    pub id: String,
    pub secret: Option<String>,
    /// The `token_endpoint_auth_method` of the registration response.
    pub registered_method: Option<String>,
}

impl ClientIdentity {
    /// Prefers the registered method, then HTTP Basic, as the official SDK does.
    pub fn sends_secret_in_body(&self, server: &AuthorizationServer) -> bool {
        let supports = |method| server.token_auth_methods.iter().any(|name| name == method);
        match self.registered_method.as_deref() {
            Some(BASIC_METHOD) => false,
            Some(POST_METHOD) => true,
            _ => supports(POST_METHOD) && !supports(BASIC_METHOD),
        }
    }
}

pub fn register_client(
    fetcher: &OAuthFetcher,
    server: &AuthorizationServer,
    redirect_url: &Url,
) -> anyhow::Result<ClientIdentity> {
    let Some(url) = &server.registration_endpoint else {
        bail!(
            "the authorization server has no dynamic client registration; pass `--client-id` with {}",
            match server.accepts_metadata_document {
                true => "the URL of a client ID metadata document, or a registered client's ID",
                false => "a registered client's ID",
            }
        );
    };
    let client_metadata = json!({
        "client_name": env!("CARGO_PKG_NAME"),
        "application_type": "native",
        "redirect_uris": [redirect_url.as_str()],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    let headers = HeaderMap::from_iter([(
        header::CONTENT_TYPE,
        encode_header_value("application/json"),
    )]);
    let response = fetcher.fetch_response(
        &Method::POST,
        url,
        &headers,
        client_metadata.to_string().as_bytes(),
    )?;
    let response_body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    let get_string = |key| response_body[key].as_str().map(str::to_owned);
    let reason = get_string("error_description").or(get_string("error"));
    let reason = reason.unwrap_or_else(|| format!("HTTP {}", response.status()));
    ensure!(
        response.status().is_success(),
        "client registration failed: {reason}; pass `--client-id`"
    );
    let registered_method = get_string("token_endpoint_auth_method");
    // Some servers issue a secret to a public client, and then require it.
    let is_secret_unused = registered_method.as_deref() == Some("none")
        && server
            .token_auth_methods
            .iter()
            .any(|method| method == "none");
    Ok(ClientIdentity {
        id: get_string("client_id").context("the registration response has no `client_id`")?,
        secret: get_string("client_secret").filter(|_| !is_secret_unused),
        registered_method,
    })
}

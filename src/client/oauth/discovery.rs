//! Finds a server's authorization server (RFC 9728) and its endpoints (RFC 8414).

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use url::{Position, Url};

use super::fetch::OAuthFetcher;
use crate::client::http::challenge::BearerChallenge;
use crate::protocol::snapshot::iter_strings;

const MAX_AUTHORIZATION_SERVERS: usize = 5;

pub struct AuthorizationServer {
    pub issuer: String,
    /// Whether redirects must include the `iss` parameter.
    pub requires_iss_parameter: bool,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub registration_endpoint: Option<Url>,
    pub token_auth_methods: Vec<String>,
    pub accepts_metadata_document: bool,
    /// The resource indicator, which is the token's audience.
    pub resource: String,
    /// The `scopes_supported` of the protected resource.
    pub resource_scopes: Vec<String>,
}

/// `challenge` is `None` if the server has not asked for a token. The result is then `None` if it
/// publishes no metadata either.
pub fn discover_authorization_server(
    fetcher: &OAuthFetcher,
    challenge: Option<&BearerChallenge>,
) -> anyhow::Result<Option<AuthorizationServer>> {
    let server_url = &fetcher.server_url;
    let origin = server_url.origin().ascii_serialization();
    fetcher.validate_url(&origin)?;
    let metadata_url = challenge.and_then(|challenge| challenge.get_parameter("resource_metadata"));
    let candidate_urls = match metadata_url {
        Some(metadata_url) => vec![metadata_url.to_owned()],
        None => vec![
            build_well_known_url(server_url, "oauth-protected-resource"),
            format!("{origin}/.well-known/oauth-protected-resource"),
        ],
    };
    let resource_metadata = fetcher
        .fetch_first_document(&candidate_urls)?
        .unwrap_or_default();
    let mut first_error = None;
    for issuer in
        iter_strings(&resource_metadata["authorization_servers"]).take(MAX_AUTHORIZATION_SERVERS)
    {
        let result = fetch_issuer_metadata(fetcher, issuer, &[issuer]).and_then(|metadata| {
            let metadata = metadata.with_context(|| {
                format!("no authorization server metadata was found at {issuer}")
            })?;
            parse_metadata(fetcher, &metadata, &resource_metadata)
        });
        match result {
            Ok(authorization_server) => return Ok(Some(authorization_server)),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if let Some(error) = first_error {
        return Err(error);
    }
    // A 2025-03 server is its own authorization server, and has default endpoints if no metadata.
    let metadata = fetch_issuer_metadata(fetcher, &origin, &[&origin, &format!("{origin}/")])?;
    let metadata = metadata.or(challenge.map(|_| {
        json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "code_challenge_methods_supported": ["S256"],
        })
    }));
    metadata
        .map(|metadata| parse_metadata(fetcher, &metadata, &resource_metadata))
        .transpose()
}

fn parse_metadata(
    fetcher: &OAuthFetcher,
    metadata: &Value,
    resource_metadata: &Value,
) -> anyhow::Result<AuthorizationServer> {
    let server_url = &fetcher.server_url;
    let resource = resource_metadata["resource"]
        .as_str()
        .unwrap_or(&server_url[..Position::AfterPath]);
    ensure!(
        Url::parse(resource).is_ok_and(|resource| resource_covers_server(&resource, server_url)),
        "the server requests a token for another resource, {resource}"
    );
    ensure!(
        iter_strings(&metadata["code_challenge_methods_supported"]).any(|method| method == "S256"),
        "the authorization server does not support PKCE with S256"
    );
    let get_endpoint = |key: &str| {
        metadata[key]
            .as_str()
            .map(|url| fetcher.validate_url(url))
            .transpose()
    };
    let require_endpoint = |key| {
        get_endpoint(key)?
            .with_context(|| format!("the authorization server metadata has no `{key}`"))
    };
    let collect_strings = |array| iter_strings(array).map(str::to_owned).collect();
    Ok(AuthorizationServer {
        issuer: metadata["issuer"].as_str().unwrap_or_default().to_owned(),
        requires_iss_parameter: metadata["authorization_response_iss_parameter_supported"] == true,
        authorization_endpoint: require_endpoint("authorization_endpoint")?,
        token_endpoint: require_endpoint("token_endpoint")?,
        registration_endpoint: get_endpoint("registration_endpoint")?,
        token_auth_methods: collect_strings(&metadata["token_endpoint_auth_methods_supported"]),
        accepts_metadata_document: metadata["client_id_metadata_document_supported"] == true,
        resource: resource.to_owned(),
        resource_scopes: collect_strings(&resource_metadata["scopes_supported"]),
    })
}

/// Returns an error unless the metadata's `issuer` is identical to one of `accepted_issuers`.
fn fetch_issuer_metadata(
    fetcher: &OAuthFetcher,
    issuer: &str,
    accepted_issuers: &[&str],
) -> anyhow::Result<Option<Value>> {
    let url = fetcher.validate_url(issuer)?;
    let mut candidate_urls = vec![
        build_well_known_url(&url, "oauth-authorization-server"),
        build_well_known_url(&url, "openid-configuration"),
        format!(
            "{}/.well-known/openid-configuration",
            issuer.trim_end_matches('/')
        ),
    ];
    candidate_urls.dedup();
    let metadata = fetcher.fetch_first_document(&candidate_urls)?;
    if let Some(metadata) = &metadata {
        let actual = metadata["issuer"].as_str().unwrap_or_default();
        ensure!(
            accepted_issuers.contains(&actual),
            "the metadata of `{issuer}` names another issuer, `{actual}`; the two must be identical"
        );
    }
    Ok(metadata)
}

fn build_well_known_url(url: &Url, name: &str) -> String {
    let path = url.path().trim_end_matches('/');
    format!(
        "{}/.well-known/{name}{path}",
        url.origin().ascii_serialization()
    )
}

fn resource_covers_server(resource: &Url, server_url: &Url) -> bool {
    let get_directory_path = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == server_url.origin()
        && get_directory_path(server_url).starts_with(&get_directory_path(resource))
}

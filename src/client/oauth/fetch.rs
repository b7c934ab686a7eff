//! HTTP requests to the URLs that a server names for its login.

use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::Value;
use ureq::http::{HeaderMap, Method, Response};
use url::Url;

use crate::client::deadline::Deadline;
use crate::client::error::ClientError;
use crate::client::http::address::AddressScope;
use crate::client::http::client::{HttpClient, read_body};
use crate::source::limits::MIB;

pub struct OAuthFetcher {
    client: HttpClient,
    pub server_url: Url,
    server_scope: AddressScope,
    timeout: Duration,
    /// Bounds discovery, whose number of requests the server controls.
    discovery_deadline: Deadline,
}

impl OAuthFetcher {
    pub fn new(server_url: &Url, timeout: Duration, discovery_deadline: Deadline) -> Self {
        // A name that only a proxy can resolve counts as public.
        let server_scope = AddressScope::resolve_host(server_url).into_iter().max();
        let server_scope = server_scope.unwrap_or(AddressScope::Public);
        Self {
            client: HttpClient::with_address_scope(server_scope),
            server_url: server_url.clone(),
            server_scope,
            timeout,
            discovery_deadline,
        }
    }

    /// Validates a server-supplied URL. Prevents sending a token in cleartext, opening a non-HTTP
    /// scheme, and directing the client, its proxy or the browser into a more private network.
    pub fn validate_url(&self, text: &str) -> anyhow::Result<Url> {
        let url = Url::parse(text).with_context(|| format!("{text} is not a URL"))?;
        let is_loopback =
            |url| AddressScope::from_literal_host(url) == Some(AddressScope::Loopback);
        ensure!(
            url.scheme() == "https"
                || url.scheme() == "http" && is_loopback(&url) && is_loopback(&self.server_url),
            "{text} is not an HTTPS URL, and OAuth requires HTTPS"
        );
        (self
            .server_scope
            .check_referral(AddressScope::resolve_host(&url)))
        .with_context(|| format!("{text} is refused"))?;
        Ok(url)
    }

    /// Sends only `headers`, never the user's `--header` values.
    pub fn fetch_response(
        &self,
        method: &Method,
        url: &Url,
        headers: &HeaderMap,
        body: &[u8],
    ) -> Result<Response<Vec<u8>>, ClientError> {
        let deadline = Deadline::for_request(self.timeout);
        let response = self
            .client
            .send_request(method, url, headers, body, deadline)?;
        let (parts, body) = response.into_parts();
        Ok(Response::from_parts(parts, read_body(body, MIB, deadline)?))
    }

    /// Returns the first JSON object that one of `candidate_urls` serves.
    pub fn fetch_first_document(&self, candidate_urls: &[String]) -> anyhow::Result<Option<Value>> {
        for candidate_url in candidate_urls {
            self.discovery_deadline.get_remaining_time()?;
            let url = self.validate_url(candidate_url)?;
            let response = (self.fetch_response(&Method::GET, &url, &HeaderMap::new(), b""))
                .with_context(|| format!("cannot get {candidate_url}"))?;
            if response.status().is_success()
                && let Ok(document @ Value::Object(_)) = serde_json::from_slice(response.body())
            {
                return Ok(Some(document));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every host is a literal, so nothing is resolved or contacted.
    #[test]
    fn rejects_private_and_non_https_urls_from_public_server() {
        let server_url = Url::parse("https://203.0.113.1/mcp").unwrap();
        let fetcher = OAuthFetcher::new(
            &server_url,
            Duration::ZERO,
            Deadline::for_audit(Duration::ZERO),
        );
        assert!(fetcher.validate_url("https://203.0.113.2").is_ok());
        for url in [
            "http://203.0.113.2",
            "https://localhost",
            "http://[::1]",
            "https://10.0.0.1",
            "https://[fe80::1]",
            "file:///a",
        ] {
            assert!(fetcher.validate_url(url).is_err(), "{url}");
        }
    }
}

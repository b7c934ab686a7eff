//! HTTP requests to a registry, and to the file hosts that it refers to.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use ureq::Body;
use ureq::http::{HeaderMap, HeaderValue, Response, header};
use ureq::tls::{PemItem, RootCerts, parse_pem};
use url::Url;

use super::error::RegistryError;
use crate::client::deadline::Deadline;
use crate::client::error::ClientError;
use crate::client::http::address::AddressScope;
use crate::client::http::client::{
    HttpClient, MAX_REDIRECTS, convert_read_error, get_header_text, read_body,
};
use crate::client::response::{RETRY_DELAYS, read_retry_after};
use crate::source::limits::Limits;

/// Does not implement `Debug`, since it holds credentials.
#[derive(Clone)]
pub struct Registry {
    /// Ends in `/`, and has no user name or password.
    pub url: Url,
    /// Pairs of a path prefix on the origin of `url` and an `Authorization` value.
    pub credentials: Vec<(String, String)>,
    /// PEM certificates that replace the system's roots.
    pub ca_file: Option<PathBuf>,
}

impl Registry {
    /// `setting` names the origin of `text` in errors, since `text` may hold a password.
    pub fn parse(text: &str, setting: &str) -> Result<Self, RegistryError> {
        let url = Url::parse(text.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| RegistryError::Config(format!("`{setting}` is not an HTTP URL")))?;
        let [user_name, password] = [url.username(), url.password().unwrap_or_default()]
            .map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned());
        remove_user_info(&mut url);
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        let mut registry = Self {
            url,
            credentials: Vec::new(),
            ca_file: None,
        };
        if !(user_name.is_empty() && password.is_empty()) {
            registry.add_login(&user_name, &password);
        }
        Ok(registry)
    }

    /// Adds Basic credentials for the whole origin.
    pub fn add_login(&mut self, user_name: &str, password: &str) {
        self.credentials.push((
            "/".to_owned(),
            format_basic_authorization(user_name, password),
        ));
    }

    /// Returns the credentials with the longest prefix of `url`, or else those of the registry's
    /// own URL. Another origin gets none.
    fn find_authorization(&self, url: &Url) -> Option<&str> {
        let find_for_path = |path: &str| {
            let matches = self
                .credentials
                .iter()
                .filter(|(prefix, _)| path.starts_with(prefix));
            matches.max_by_key(|(prefix, _)| prefix.len())
        };
        let (_, authorization) = find_for_path(url.path()).or(find_for_path(self.url.path()))?;
        (url.origin() == self.url.origin()).then_some(authorization)
    }
}

pub fn format_basic_authorization(user_name: &str, password: &str) -> String {
    format!(
        "Basic {}",
        BASE64_STANDARD.encode(format!("{user_name}:{password}"))
    )
}

fn remove_user_info(url: &mut Url) {
    // These fail only for a URL that cannot have user information.
    let _ = (url.set_username(""), url.set_password(None));
}

pub struct RegistryFetcher {
    pub registry: Registry,
    client: HttpClient,
    scope: AddressScope,
    limits: Limits,
}

/// A metadata response.
pub struct Document {
    /// The URL after redirects.
    pub url: Url,
    pub bytes: Vec<u8>,
}

impl RegistryFetcher {
    pub fn new(registry: Registry, limits: Limits) -> Result<Self, RegistryError> {
        // A name that only a proxy can resolve counts as public.
        let scope = AddressScope::resolve_host(&registry.url).into_iter().min();
        let scope = scope.unwrap_or(AddressScope::Public);
        let roots = registry
            .ca_file
            .as_deref()
            .map(read_root_certificates)
            .transpose()?;
        Ok(Self {
            client: HttpClient::for_downloads(scope, roots, limits.request_timeout),
            registry,
            scope,
            limits,
        })
    }

    /// Gets `path`, which is relative to the registry's URL. Returns `None` for HTTP 404.
    pub fn fetch_document(
        &self,
        path: &str,
        accept: &'static str,
    ) -> Result<Option<Document>, RegistryError> {
        let mut url = self.registry.url.clone();
        url.set_path(&format!("{}{path}", url.path()));
        let deadline = Deadline::for_request(self.limits.request_timeout);
        let headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static(accept))]);
        let (url, body) = match self.follow_redirects(url, &headers, deadline) {
            Err(RegistryError::HttpStatus { status: 404, .. }) => return Ok(None),
            result => result?,
        };
        match read_body(body, self.limits.max_message_bytes, deadline) {
            Ok(bytes) => Ok(Some(Document { url, bytes })),
            Err(ClientError::MessageTooLarge(_)) => Err(RegistryError::TooLarge("message-size")),
            Err(error) => Err(RegistryError::from_client_error(&url, error)),
        }
    }

    pub fn download_file(&self, url: &Url, file: &mut File) -> Result<(), RegistryError> {
        let deadline = Deadline::for_request(self.limits.audit_timeout);
        let identity = HeaderValue::from_static("identity");
        let headers = HeaderMap::from_iter([(header::ACCEPT_ENCODING, identity)]);
        let (url, body) = self.follow_redirects(url.clone(), &headers, deadline)?;
        let declared_size = body.content_length().unwrap_or_default();
        let (mut reader, mut buffer, mut size) = (body.into_reader(), vec![0; 64 << 10], 0);
        while size.max(declared_size) <= self.limits.max_archive_bytes {
            let byte_count = reader.read(&mut buffer).map_err(|error| {
                RegistryError::from_client_error(&url, convert_read_error(error, deadline))
            })?;
            if byte_count == 0 {
                return Ok(());
            }
            file.write_all(&buffer[..byte_count])?;
            size += byte_count as u64;
        }
        Err(RegistryError::TooLarge("archive-size"))
    }

    /// Returns the URL and body of the first successful response.
    fn follow_redirects(
        &self,
        mut url: Url,
        headers: &HeaderMap,
        deadline: Deadline,
    ) -> Result<(Url, Body), RegistryError> {
        for _ in 0..=MAX_REDIRECTS {
            remove_user_info(&mut url);
            self.validate_url(&url)?;
            let response = self.send_with_retries(&url, headers.clone(), deadline)?;
            let location = get_header_text(response.headers(), header::LOCATION.as_str());
            match location.and_then(|location| url.join(location).ok()) {
                Some(next_url) if response.status().is_redirection() => url = next_url,
                _ if response.status().is_success() => return Ok((url, response.into_body())),
                _ => {
                    return Err(RegistryError::HttpStatus {
                        origin: url.origin().ascii_serialization(),
                        status: response.status().as_u16(),
                    });
                }
            }
        }
        Err(RegistryError::from_client_error(
            &url,
            ClientError::RedirectLoop,
        ))
    }

    /// A package's publisher may control the URL, so it must be as secure and as public as the registry.
    fn validate_url(&self, url: &Url) -> Result<(), RegistryError> {
        let scheme = self.registry.url.scheme();
        let result = match url.scheme() == "https" || url.scheme() == scheme {
            true => (self
                .scope
                .check_referral(AddressScope::from_literal_host(url)))
            .map_err(|error| error.to_string()),
            false => Err("it does not use HTTPS".to_owned()),
        };
        result.map_err(|reason| RegistryError::RefusedUrl {
            origin: format!("{}://{}", url.scheme(), url.authority()),
            reason,
        })
    }

    fn send_with_retries(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        deadline: Deadline,
    ) -> Result<Response<Body>, RegistryError> {
        if let Some(authorization) = self.registry.find_authorization(url) {
            let value = HeaderValue::from_str(authorization).map_err(|_| {
                RegistryError::Config("the token is not a valid HTTP header value".to_owned())
            })?;
            headers.insert(header::AUTHORIZATION, value);
        }
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let result = self.client.get_without_redirects(url, &headers, deadline);
            let (is_transient, retry_after) = match &result {
                Ok(response) => (
                    response.status() == 429 || response.status().is_server_error(),
                    read_retry_after(response.headers()),
                ),
                Err(error) => (matches!(error, ClientError::Interrupted), None),
            };
            let retry_deadline = deadline.limit_to(self.limits.request_timeout);
            let should_retry = is_transient
                && delays
                    .next()
                    .is_some_and(|delay| retry_deadline.try_sleep(retry_after.unwrap_or(delay)));
            if !should_retry {
                return result.map_err(|error| RegistryError::from_client_error(url, error));
            }
        }
    }
}

fn read_root_certificates(path: &Path) -> Result<RootCerts, RegistryError> {
    let text = super::read_config_text(path)?;
    let certificates: Vec<_> = parse_pem(text.as_bytes())
        .filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        })
        .collect();
    match certificates.is_empty() {
        true => Err(RegistryError::Config(format!(
            "the CA file `{}` has no PEM certificate",
            path.display()
        ))),
        false => Ok(RootCerts::new_with_certs(&certificates)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every host is a literal, and nothing is contacted.
    #[test]
    fn public_registry_cannot_refer_to_private_or_cleartext_url() {
        let registry = Registry::parse("https://203.0.113.1", "registry").unwrap();
        let fetcher = RegistryFetcher::new(registry, Limits::default()).unwrap();
        let is_valid = |url| fetcher.validate_url(&Url::parse(url).unwrap()).is_ok();
        assert!(is_valid("https://203.0.113.2/a.tgz"));
        for url in [
            "http://203.0.113.1/a.tgz",
            "https://10.0.0.1/a.tgz",
            "https://localhost/a.tgz",
            "file:///a.tgz",
        ] {
            assert!(!is_valid(url), "{url}");
        }
    }
}

//! Answers the browser's requests from memory. The browser itself sends none.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use url::Url;

use super::FramePolicy;
use super::pages::{VIEW_ORIGIN, VIEW_URL};
use super::remote::RemoteScripts;
use crate::model::browser::ViewPage;
use crate::source::SourceFile;

/// Allows no URL, so that each load causes a report with its source location, blocked or not.
const REPORTING_POLICY: &str =
    "default-src 'unsafe-inline' 'unsafe-eval' data: blob:; base-uri 'none'";
const HTML_TYPE: &str = "text/html; charset=utf-8";

pub struct RequestHandler<'a> {
    pub page: &'a ViewPage,
    pub policy: &'a FramePolicy,
    /// By URL.
    pub host_pages: HashMap<String, String>,
    /// `None` unless the user allowed downloads.
    pub remote_scripts: Option<&'a mut RemoteScripts>,
}

pub enum RequestOutcome {
    /// The parameters of `Fetch.fulfillRequest`.
    Served(Value),
    /// The same, for a navigation that leaves the frame's document in place.
    Cancelled(Value),
    Refused,
}

impl RequestHandler<'_> {
    /// `resource_type` is a `Network.ResourceType`.
    pub fn handle_request(&mut self, url: &str, resource_type: &str) -> RequestOutcome {
        if let Some(html) = self.host_pages.get(url) {
            return RequestOutcome::Served(create_response(HTML_TYPE, html.as_bytes(), &[]));
        }
        let content_type = match resource_type {
            "Document" if url == VIEW_URL => {
                let headers = [
                    ("Content-Security-Policy", &*self.policy.csp),
                    ("Content-Security-Policy-Report-Only", REPORTING_POLICY),
                ];
                let html = self.page.html.as_str().as_bytes();
                return RequestOutcome::Served(create_response(HTML_TYPE, html, &headers));
            }
            "Document" => {
                return RequestOutcome::Cancelled(json!({"responseCode": 204, "body": ""}));
            }
            "Script" => "text/javascript; charset=utf-8",
            "Stylesheet" => "text/css; charset=utf-8",
            _ => return RequestOutcome::Refused,
        };
        let body = match find_asset(self.page, url) {
            Some(asset) => Some(asset.text.as_bytes()),
            None => (self.remote_scripts.as_mut())
                .and_then(|scripts| scripts.fetch_declared(url, &self.policy.resource_domains)),
        };
        let headers = [("Access-Control-Allow-Origin", "*")];
        body.map_or(RequestOutcome::Refused, |body| {
            RequestOutcome::Served(create_response(content_type, body, &headers))
        })
    }
}

/// Finds the local file that `url` names: the asset with the shortest path that ends with the URL's.
pub fn find_asset<'a>(page: &'a ViewPage, url: &str) -> Option<&'a SourceFile> {
    let url = Url::parse(url).ok()?;
    if url.origin().ascii_serialization() != VIEW_ORIGIN {
        return None;
    }
    let url_path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy();
    (page.assets.iter().map(AsRef::<SourceFile>::as_ref))
        .filter(|asset| format!("/{}", asset.path).ends_with(&*url_path))
        .min_by_key(|asset| asset.path.len())
}

fn create_response(content_type: &str, body: &[u8], other_headers: &[(&str, &str)]) -> Value {
    let headers: Value = [("Content-Type", content_type)]
        .iter()
        .chain(other_headers)
        .map(|(name, value)| json!({"name": name, "value": value}))
        .collect();
    let mut response = json!({"responseCode": 200, "responseHeaders": headers});
    response["body"] = BASE64_STANDARD.encode(body).into();
    response
}

//! Sends requests to one server in the stateless or the legacy protocol, with retries and logins.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::http::{HeaderMap, header};

use super::credentials::CredentialRedactor;
use super::deadline::Deadline;
use super::error::ClientError;
use super::headers;
use super::oauth::{AuthTrigger, Authenticator};
use super::response::TransportResponse;
use super::rpc::{self, RpcResult};
use super::target::Target;
use super::transport::LazyTransport;
use crate::model::wire::{MODERN_VERSION, Transport};
use crate::protocol::snapshot::Exchange;
use crate::source::limits::Limits;

/// Newest first.
const LEGACY_VERSIONS: [&str; 5] = [
    "2025-11-25",
    "2025-06-18",
    "2025-03-26",
    "2024-11-05",
    "2024-10-07",
];

/// The maximum number of requests that one method's `requestState` may cause.
const MAX_ROUND_TRIPS: usize = 10;

pub struct Connection {
    pub transport: LazyTransport,
    pub limits: Limits,
    pub audit_deadline: Deadline,
    pub authenticator: Option<Authenticator>,
    /// Knows the target's credentials and every token obtained so far.
    pub redactor: CredentialRedactor,
    /// The version negotiated by `initialize`. `None` in the stateless protocol.
    pub legacy_version: Option<String>,
    advertises_apps: bool,
    last_id: u64,
    /// The method of the first notification sent.
    pub notification_method: Option<&'static str>,
    /// The methods whose response had another `id` than the request.
    pub wrong_id_methods: BTreeSet<String>,
}

impl Connection {
    pub fn new(target: Target, limits: Limits) -> Self {
        Self {
            redactor: CredentialRedactor::from_target(&target),
            transport: LazyTransport::new(target, limits),
            limits,
            audit_deadline: Deadline::for_audit(limits.audit_timeout),
            authenticator: None,
            legacy_version: None,
            advertises_apps: true,
            last_id: 0,
            notification_method: None,
            wrong_id_methods: BTreeSet::new(),
        }
    }

    pub fn is_stateless(&self) -> bool {
        self.legacy_version.is_none()
    }

    pub fn create_request_deadline(&self) -> Deadline {
        self.audit_deadline.limit_to(self.limits.request_timeout)
    }

    /// Stops advertising the Apps extension in subsequent requests.
    pub fn disable_apps_extension(&mut self) {
        self.advertises_apps = false;
        if !self.is_stateless() {
            self.close();
        }
    }

    /// `input_schema` is the called tool's input schema, for `tools/call`.
    pub fn send_request(
        &mut self,
        method: &str,
        params: &Value,
        input_schema: &Value,
    ) -> Result<RpcResult, ClientError> {
        let mut params = params.clone();
        for _ in 0..MAX_ROUND_TRIPS {
            let rpc_result = self.send_with_reconnect(method, &params, input_schema)?;
            match rpc::get_continuation_state(&rpc_result) {
                Some(state) => params["requestState"] = state.clone(),
                None => return Ok(rpc_result),
            }
        }
        Err(ClientError::TooManyRoundTrips(MAX_ROUND_TRIPS))
    }

    fn send_with_reconnect(
        &mut self,
        method: &str,
        params: &Value,
        input_schema: &Value,
    ) -> Result<RpcResult, ClientError> {
        let had_session = !self.is_stateless()
            && (self.transport.has_session() || self.transport.kind == Transport::Sse);
        let try_request = |connection: &mut Self| {
            connection.ensure_initialized()?;
            let reply = connection.send_with_retries(method, params, input_schema, None);
            connection.close_on_error(reply)
        };
        let reply = match try_request(self) {
            // Never retried, because the tool may already have run.
            reply if method == "tools/call" => reply,
            Err(ClientError::Interrupted) => try_request(self),
            Ok(reply) if had_session && reply.status == Some(404) => {
                self.close();
                try_request(self)
            }
            reply => reply,
        };
        match reply?.into_rpc_result() {
            // Servers without an SDK may reject a request with only an HTTP status.
            Err(ClientError::HttpStatus(status @ (400 | 404 | 405 | 501))) => {
                Ok(Err(json!({"message": format!("HTTP {status}")})))
            }
            rpc_result => rpc_result,
        }
    }

    /// Repeats the message after obtaining a token, and after a transient failure.
    /// `timeout` applies to each attempt, and defaults to the request timeout.
    pub fn send_with_retries(
        &mut self,
        method: &str,
        params: &Value,
        input_schema: &Value,
        timeout: Option<Duration>,
    ) -> Result<TransportResponse, ClientError> {
        let timeout = timeout.unwrap_or(self.limits.request_timeout);
        let mut delays = super::response::RETRY_DELAYS.into_iter();
        let mut has_new_token = false;
        loop {
            let message = self.create_message(method, params.clone());
            let headers = self.build_headers(&message, input_schema);
            let deadline = self.audit_deadline.limit_to(timeout);
            let reply = self.transport.send_message(&message, &headers, deadline)?;
            if let Some(trigger) = AuthTrigger::from_response(&reply, has_new_token)
                && self.request_authorization(trigger)?
            {
                has_new_token = true;
                continue;
            }
            let should_retry = reply.is_transient_failure()
                && method != "tools/call"
                && (delays.next())
                    .is_some_and(|delay| deadline.try_sleep(reply.retry_after.unwrap_or(delay)));
            if !should_retry {
                self.wrong_id_methods
                    .extend(reply.has_wrong_id.then(|| method.to_owned()));
                return Ok(reply);
            }
        }
    }

    /// Returns `true` if later requests carry a new token.
    pub fn request_authorization(&mut self, trigger: AuthTrigger) -> Result<bool, ClientError> {
        let (Some(authenticator), Target::Http(endpoint)) =
            (&mut self.authenticator, &mut self.transport.target)
        else {
            return Ok(false);
        };
        let start = Instant::now();
        let header_value = authenticator.obtain_authorization(
            trigger,
            endpoint,
            self.audit_deadline,
            &mut self.redactor,
        );
        // A login waits for the user, and has its own timeout.
        if authenticator.take_has_prompted() {
            self.audit_deadline.extend_by(start.elapsed());
        }
        let Some(header_value) = header_value.map_err(ClientError::Login)? else {
            return Ok(false);
        };
        endpoint.headers.insert(header::AUTHORIZATION, header_value);
        Ok(true)
    }

    /// Closes a server process or a shared stream after a failure, since it may be hung.
    pub fn close_on_error<T>(&mut self, result: Result<T, ClientError>) -> Result<T, ClientError> {
        if result.is_err() && self.transport.kind != Transport::Http {
            self.close();
        }
        result
    }

    /// Repeats the legacy (2025) handshake if the transport was closed.
    pub fn ensure_initialized(&mut self) -> Result<(), ClientError> {
        if !self.transport.is_open() && !self.is_stateless() {
            let rpc_result = self.initialize()?;
            rpc_result.map_err(|error| ClientError::from_handshake_error(&error))?;
        }
        Ok(())
    }

    /// Performs the legacy (2025) handshake. On success, the connection uses the legacy protocol.
    pub fn initialize(&mut self) -> Result<RpcResult, ClientError> {
        let params = rpc::build_initialize_params(LEGACY_VERSIONS[0], self.advertises_apps);
        let reply = self.send_with_retries("initialize", &params, &Value::Null, None);
        let rpc_result = self.close_on_error(reply)?.into_rpc_result()?;
        if let Ok(result) = &rpc_result {
            let version = result["protocolVersion"]
                .as_str()
                .unwrap_or(LEGACY_VERSIONS[0]);
            if !LEGACY_VERSIONS.contains(&version) && version != MODERN_VERSION {
                self.close();
                return Err(ClientError::UnsupportedVersion(version.to_owned()));
            }
            self.legacy_version = Some(version.to_owned());
            self.send_notification("notifications/initialized", &json!({}))?;
        }
        Ok(rpc_result)
    }

    fn send_notification(
        &mut self,
        method: &'static str,
        params: &Value,
    ) -> Result<(), ClientError> {
        if self.transport.is_open() {
            let reply = self.send_with_retries(method, params, &Value::Null, None)?;
            self.notification_method.get_or_insert(method);
            // An error status may carry a JSON-RPC error, which is not a response to the notification.
            if let (Some(200..300), Some(rpc_result)) = (reply.status, reply.rpc_result) {
                self.transport.notification_result = Some(rpc_result);
            }
        }
        Ok(())
    }

    /// Cancels the last request. It has already completed, so the server should not respond.
    pub fn cancel_last_request(&mut self) -> Result<(), ClientError> {
        self.send_notification(
            "notifications/cancelled",
            &json!({"requestId": self.last_id}),
        )?;
        if self.transport.kind == Transport::Stdio && self.transport.is_open() {
            // Any response to the notification arrives before the response to this request.
            self.send_request("server/discover", &json!({}), &Value::Null)?
                .ok();
        }
        Ok(())
    }

    /// Returns the first notification with any response to it. Call `close` first.
    pub fn take_notification_exchange(&mut self) -> Option<Exchange> {
        let method = self.notification_method.take()?;
        Some(match self.transport.notification_result.take() {
            Some(rpc_result) => Exchange::from_response(method, rpc_result),
            None => Exchange::new(method),
        })
    }

    /// Builds a request or notification for the connection's protocol version.
    pub fn create_message(&mut self, method: &str, mut params: Value) -> Value {
        if self.is_stateless() && method != "initialize" {
            params["_meta"] = rpc::build_request_meta(self.advertises_apps);
        }
        if method.starts_with("notifications/") {
            return json!({"jsonrpc": "2.0", "method": method, "params": params});
        }
        self.last_id += 1;
        json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
    }

    pub fn build_headers(&self, message: &Value, input_schema: &Value) -> HeaderMap {
        let version = self
            .legacy_version
            .as_deref()
            .filter(|_| message["method"] != "initialize");
        headers::build_request_headers(message, version, input_schema)
    }

    pub fn close(&mut self) {
        let headers = self.build_headers(&Value::Null, &Value::Null);
        self.transport.close(&headers);
    }
}

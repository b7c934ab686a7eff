//! The sequence of requests that an audit sends to a server.

use std::collections::HashSet;

use anyhow::anyhow;
use serde_json::{Value, json};

use super::connection::Connection;
use super::error::{ClientError, MAX_FAILURES};
use super::oauth::Authenticator;
use super::target::Target;
use super::{AuditPlan, handshake, probe, record};
use crate::model::wire::Transport;
use crate::protocol::error_codes::{METHOD_NOT_FOUND, MISSING_CAPABILITY};
use crate::protocol::snapshot::{Exchange, Snapshot};
use crate::protocol::view_references;

/// The audit was aborted. The snapshot records the cause.
struct Aborted;

struct Enumerator<'a> {
    connection: &'a mut Connection,
    snapshot: Snapshot,
    failure_count: usize,
}

/// Returns an unredacted snapshot, which may contain credentials that the server echoed.
pub fn enumerate_server(connection: &mut Connection, plan: &AuditPlan) -> Snapshot {
    let mut enumerator = Enumerator {
        connection,
        snapshot: Snapshot::default(),
        failure_count: 0,
    };
    // The snapshot records the cause of an abort.
    if enumerator.run_all_requests(plan).is_ok() {
        enumerator.record_pending_login();
    }
    let mut snapshot = enumerator.snapshot;
    connection.close();
    snapshot
        .exchanges
        .extend(connection.take_notification_exchange());
    Snapshot {
        transport: Some(connection.transport.kind),
        stray_output: connection.transport.non_rpc_line.take(),
        wrong_id_methods: std::mem::take(&mut connection.wrong_id_methods),
        ..snapshot
    }
}

impl Enumerator<'_> {
    fn record_pending_login(&mut self) {
        if (self.connection.authenticator.as_ref()).is_some_and(Authenticator::is_login_pending) {
            let cause =
                anyhow!("the server never asked for a token, and publishes no OAuth metadata");
            self.record_failure("connect", None, &ClientError::Login(cause));
        }
    }

    fn run_all_requests(&mut self, plan: &AuditPlan) -> Result<(), Aborted> {
        let handshake = handshake::perform_handshake(self.connection).map_err(|error| {
            self.connection.close();
            self.record_failure("connect", None, &error);
            Aborted
        })?;
        let has_resources = !handshake.get("capabilities")["resources"].is_null();
        self.snapshot.exchanges.push(handshake);
        self.list_tools()?;
        if has_resources {
            self.list_items("resources/list", false)?;
            self.list_items("resources/templates/list", false)?;
        }
        self.read_views()?;
        for (name, arguments) in &plan.calls {
            let tool = self
                .snapshot
                .iter_tools()
                .find(|tool| tool["name"] == **name);
            let input_schema = tool
                .map(|tool| tool["inputSchema"].clone())
                .unwrap_or_default();
            let params = json!({"name": name, "arguments": arguments});
            self.send_and_record("tools/call", Some(name), &params, &input_schema)?;
        }
        self.read_views()?;
        if plan.probe {
            self.snapshot.probes = probe::run_probes(self.connection);
            if let Err(error) = self.connection.audit_deadline.get_remaining_time() {
                self.record_failure("probes", None, &error);
                return Err(Aborted);
            }
        }
        let needs_fallback =
            |tool| view_references::has_view(tool) && view_references::model_can_call(tool);
        if self.snapshot.iter_tools().any(needs_fallback) {
            self.connection.disable_apps_extension();
            self.list_items("tools/list", true)?;
        }
        // Sent last because it may disrupt the server. Over HTTP the stateless protocol has no
        // notifications, so there it is an invalid request that only `--probe` sends.
        let is_stdio = self.connection.transport.kind == Transport::Stdio;
        if self.connection.is_stateless()
            && (is_stdio || plan.probe)
            && self.connection.cancel_last_request().is_err()
        {
            self.connection.notification_method = None;
        }
        Ok(())
    }

    fn list_tools(&mut self) -> Result<(), Aborted> {
        let start_index = self.snapshot.exchanges.len();
        self.list_items("tools/list", false)?;
        let first_exchange = &self.snapshot.exchanges[start_index];
        let is_rejected = first_exchange.error.is_some()
            && !matches!(
                first_exchange.error_code(),
                Some(METHOD_NOT_FOUND | MISSING_CAPABILITY)
            );
        if is_rejected
            && self.connection.is_stateless()
            && let Some(handshake) = handshake::retry_as_legacy(self.connection, "tools/list")
        {
            self.snapshot.exchanges[start_index] = handshake;
            self.list_items("tools/list", false)?;
        }
        Ok(())
    }

    fn list_items(&mut self, method: &str, without_apps: bool) -> Result<(), Aborted> {
        let start_index = self.snapshot.exchanges.len();
        let result = self.fetch_all_pages(method);
        for page in &mut self.snapshot.exchanges[start_index..] {
            page.without_apps = without_apps;
        }
        result
    }

    fn fetch_all_pages(&mut self, method: &str) -> Result<(), Aborted> {
        let page_limit = self.connection.limits.max_list_pages;
        let mut seen_cursors = HashSet::new();
        let mut params = json!({});
        let error = loop {
            // An empty string is a valid cursor.
            match self
                .send_and_record(method, None, &params, &Value::Null)?
                .get("nextCursor")
            {
                Value::Null => return Ok(()),
                cursor if !seen_cursors.insert(cursor.to_string()) => {
                    break ClientError::CursorLoop;
                }
                _ if seen_cursors.len() >= page_limit => {
                    break ClientError::TooManyPages(page_limit);
                }
                cursor => params = json!({"cursor": cursor}),
            }
        };
        self.record_failure(method, None, &error);
        Ok(())
    }

    /// Reads each referenced view that has not been read yet.
    fn read_views(&mut self) -> Result<(), Aborted> {
        for uri in view_references::list_unread_uris(&self.snapshot) {
            let params = json!({"uri": uri});
            let exchange =
                self.send_and_record("resources/read", Some(&uri), &params, &Value::Null)?;
            if exchange.get("cacheScope") == "public" {
                let index = self.snapshot.exchanges.len() - 1;
                self.snapshot.exchanges[index].differs_by_caller =
                    self.is_caller_dependent(index, &params);
            }
        }
        Ok(())
    }

    /// Whether an unauthenticated request returns different contents, while the user's are stable.
    fn is_caller_dependent(&mut self, index: usize, params: &Value) -> bool {
        let Target::Http(endpoint) = &self.connection.transport.target else {
            return false;
        };
        let Some(endpoint) = endpoint.without_credentials() else {
            return false;
        };
        let mut anonymous_connection =
            Connection::new(Target::Http(endpoint), self.connection.limits);
        anonymous_connection.audit_deadline = self.connection.audit_deadline;
        let contents = self.snapshot.exchanges[index].get("contents");
        let has_same_contents = |connection: &mut Connection| {
            let result = connection
                .send_request("resources/read", params, &Value::Null)
                .ok()?
                .ok()?;
            Some(result.get("contents")? == contents)
        };
        has_same_contents(&mut anonymous_connection) == Some(false)
            && has_same_contents(self.connection) == Some(true)
    }

    fn send_and_record(
        &mut self,
        method: &str,
        name: Option<&str>,
        params: &Value,
        input_schema: &Value,
    ) -> Result<&Exchange, Aborted> {
        if self.failure_count == MAX_FAILURES {
            self.record_failure(method, name, &ClientError::TooManyFailures);
            return Err(Aborted);
        }
        match self.connection.send_request(method, params, input_schema) {
            Ok(rpc_result) => {
                self.failure_count = 0;
                self.snapshot.exchanges.push(Exchange {
                    name: name.map(str::to_owned),
                    session: self.connection.is_stateless()
                        && self.connection.transport.has_session(),
                    ..Exchange::from_response(method, rpc_result)
                });
            }
            Err(error @ ClientError::AuditTimeout(_)) => {
                self.record_failure(method, name, &error);
                return Err(Aborted);
            }
            Err(error) => {
                // An HTTP error status is immediate and may be specific to this request, so it is not counted.
                self.failure_count += usize::from(!matches!(
                    error,
                    ClientError::HttpStatus(_)
                        | ClientError::Unauthorized(_)
                        | ClientError::InsufficientScope(_)
                ));
                self.record_failure(method, name, &error);
            }
        }
        self.snapshot.exchanges.last().ok_or(Aborted)
    }

    fn record_failure(&mut self, method: &str, name: Option<&str>, error: &ClientError) {
        let stderr = std::mem::take(&mut self.connection.transport.stderr);
        self.snapshot.exchanges.push(Exchange {
            name: name.map(str::to_owned),
            ..record::create_failure_exchange(method, error, &stderr, &self.connection.redactor)
        });
    }
}

//! Queries a live server and records its responses in a snapshot.

pub mod config;
mod connection;
mod credentials;
pub(crate) mod deadline;
mod enumeration;
mod error;
mod handshake;
mod headers;
pub(crate) mod http;
mod oauth;
mod probe;
pub(crate) mod process;
mod record;
pub mod registry;
mod response;
mod rpc;
mod stdio;
#[cfg(target_os = "linux")]
pub mod supervisor;
mod target;
mod transport;

use connection::Connection;
use oauth::Authenticator;
pub use oauth::LoginOptions;
pub use rpc::MessageReader;
use serde_json::{Map, Value};
pub use target::{Endpoint, OAuthSettings, ServerCommand, Target};

use crate::protocol::snapshot::Snapshot;
use crate::secrets::KnownValue;
use crate::source::limits::Limits;

/// The optional steps of an audit, in addition to listing and reading.
#[derive(Default)]
pub struct AuditPlan {
    /// Tools to call, with their arguments.
    pub calls: Vec<(String, Map<String, Value>)>,
    pub probe: bool,
    pub login: Option<LoginOptions>,
}

/// Returns a snapshot whose results are as the server sent them, and the credentials that they may
/// contain. Failures are recorded in the snapshot. All server processes have exited on return.
pub fn audit_server(
    target: Target,
    plan: &AuditPlan,
    limits: Limits,
) -> (Snapshot, Vec<KnownValue>) {
    let login = plan.login.filter(|_| matches!(target, Target::Http(_)));
    let mut connection = Connection::new(target, limits);
    connection.authenticator = login.map(|login| Authenticator::new(login, limits.request_timeout));
    let snapshot = enumeration::enumerate_server(&mut connection, plan);
    let redactor = connection.redactor;
    (
        record::finalize_snapshot(snapshot, &redactor),
        redactor.into_content_values(),
    )
}

//! `audit` and `diff`, against the servers in `tests/servers`.

mod content;
mod coverage;
mod credentials;
mod drift;
mod harness;
mod http;
mod oauth;
mod oauth_recovery;
mod protocol;
mod redaction;
mod retries;
mod sdks;
mod server_config;
mod server_config_clients;
mod server_failures;
mod snapshots;

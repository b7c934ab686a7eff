//! The HTTP authentication options of `audit`.

use std::thread;

use anyhow::Context;
use url::Url;

use super::values::read_env_variable;
use crate::cli::output;
use crate::client::{LoginOptions, OAuthSettings};

#[derive(clap::Args)]
#[command(next_help_heading = "Authentication")]
pub struct AuthenticationArgs {
    /// Send a header (repeatable)
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE", conflicts_with_all = ["command", "servers"])]
    headers: Vec<String>,
    /// Read the bearer token from this environment variable
    #[arg(long, value_name = "NAME", conflicts_with_all = ["command", "servers", "login"])]
    bearer_env: Option<String>,
    /// Log in with OAuth, in a browser
    #[arg(long, conflicts_with = "command")]
    login: bool,
    /// The ID of a pre-registered OAuth client, or the URL of its metadata document
    #[arg(
        long,
        value_name = "ID",
        requires = "login",
        conflicts_with = "servers"
    )]
    client_id: Option<String>,
    /// Read the OAuth client secret from this environment variable
    #[arg(long, value_name = "NAME", requires = "client_id")]
    client_secret_env: Option<String>,
    /// The port of the redirect to `127.0.0.1:PORT/callback` [default: any free port]
    #[arg(long, value_name = "PORT", requires = "login")]
    pub redirect_port: Option<u16>,
}

impl AuthenticationArgs {
    /// Parsed here instead of by clap, whose errors would print the header values.
    pub fn parse_headers(&self) -> anyhow::Result<Vec<(String, String)>> {
        let mut headers = Vec::new();
        for header in &self.headers {
            let (name, value) = header
                .split_once(':')
                .context("invalid --header: expected `NAME: VALUE`")?;
            headers.push((name.to_owned(), value.to_owned()));
        }
        if let Some(name) = &self.bearer_env {
            let token = read_env_variable(name, "--bearer-env")?;
            headers.push(("authorization".into(), format!("Bearer {}", token.trim())));
        }
        Ok(headers)
    }

    pub fn build_login_options(&self, only_if_challenged: bool) -> Option<LoginOptions> {
        self.login.then_some(LoginOptions {
            only_if_challenged,
            open_login_page,
        })
    }

    pub fn build_oauth_settings(&self) -> anyhow::Result<OAuthSettings> {
        let secret_variable = self.client_secret_env.as_ref();
        Ok(OAuthSettings {
            client_id: self.client_id.clone(),
            client_secret: secret_variable
                .map(|name| read_env_variable(name, "--client-secret-env"))
                .transpose()?,
            redirect_port: self.redirect_port,
            ..OAuthSettings::default()
        })
    }
}

fn open_login_page(login_url: &Url) {
    output::print_to_stderr(&format!("To log in, open this address:\n{login_url}"));
    let login_url = login_url.to_string();
    // A text-mode browser blocks until it exits. If no browser opens, the user has the printed URL.
    thread::spawn(move || webbrowser::open(&login_url));
}

//! The OAuth login of the MCP authorization specification. Tokens are kept for one audit only.

mod callback;
mod discovery;
mod fetch;
mod grant;
mod registration;

use std::mem;
use std::time::Duration;

use anyhow::Context;
use fetch::OAuthFetcher;
use grant::Grant;
use ureq::http::HeaderValue;
use url::Url;

use super::credentials::CredentialRedactor;
use super::deadline::Deadline;
use super::http::challenge::BearerChallenge;
use super::response::TransportResponse;
use super::target::Endpoint;

#[derive(Clone, Copy)]
pub struct LoginOptions {
    /// Skip the login unless the server responds with HTTP 401.
    pub only_if_challenged: bool,
    /// Opens the authorization URL for the user.
    pub open_login_page: fn(&Url),
}

/// The reason to obtain a token.
#[derive(Clone, Copy)]
pub enum AuthTrigger<'a> {
    /// The user asked for a login, although the server has not.
    UserRequest,
    /// HTTP 401.
    Unauthorized(Option<&'a BearerChallenge>),
    /// HTTP 403 with `insufficient_scope`.
    InsufficientScope(&'a BearerChallenge),
}

impl<'a> AuthTrigger<'a> {
    /// `has_new_token` is `true` if the token was obtained for this very request.
    pub fn from_response(response: &'a TransportResponse, has_new_token: bool) -> Option<Self> {
        match (response.status?, response.challenge.as_ref()) {
            (401, challenge) if !has_new_token => Some(Self::Unauthorized(challenge)),
            (403, Some(challenge)) => challenge
                .get_missing_scope()
                .map(|_| Self::InsufficientScope(challenge)),
            _ => None,
        }
    }
}

/// Logs in to one server at most twice: once, and once more for further scopes.
pub struct Authenticator {
    pub options: LoginOptions,
    request_timeout: Duration,
    grant: Option<Grant>,
    has_failed: bool,
    has_stepped_up: bool,
    has_prompted: bool,
}

impl Authenticator {
    pub fn new(options: LoginOptions, request_timeout: Duration) -> Self {
        Self {
            options,
            request_timeout,
            grant: None,
            has_failed: false,
            has_stepped_up: false,
            has_prompted: false,
        }
    }

    /// Whether the user asked for a login, and none has been attempted.
    pub fn is_login_pending(&self) -> bool {
        !self.options.only_if_challenged && self.grant.is_none() && !self.has_failed
    }

    /// Whether a login has waited for the user since the last call.
    pub fn take_has_prompted(&mut self) -> bool {
        mem::take(&mut self.has_prompted)
    }

    /// Returns a new `Authorization` value, or `None` if there is no further token to try.
    pub fn obtain_authorization(
        &mut self,
        trigger: AuthTrigger,
        endpoint: &Endpoint,
        audit_deadline: Deadline,
        redactor: &mut CredentialRedactor,
    ) -> anyhow::Result<Option<HeaderValue>> {
        let result = match (trigger, &mut self.grant) {
            _ if self.has_failed => Ok(false),
            (AuthTrigger::UserRequest, _) => self.log_in(None, endpoint, audit_deadline, redactor),
            (AuthTrigger::Unauthorized(_), Some(grant)) => grant.refresh_access_token(redactor),
            (AuthTrigger::Unauthorized(challenge), None) => self.log_in(
                Some(challenge.unwrap_or(&BearerChallenge::default())),
                endpoint,
                audit_deadline,
                redactor,
            ),
            (AuthTrigger::InsufficientScope(_), _) if self.has_stepped_up => Ok(false),
            (AuthTrigger::InsufficientScope(challenge), _) => {
                self.log_in(Some(challenge), endpoint, audit_deadline, redactor)
            }
        };
        self.has_failed |= result.is_err();
        let has_new_token = result?;
        let grant = self.grant.as_ref().filter(|_| has_new_token);
        let value = grant.map(|grant| format!("Bearer {}", grant.access_token).try_into());
        value.transpose().context("the token is not valid")
    }

    /// Returns `false` if there is no authorization server, or no further scope to ask for.
    fn log_in(
        &mut self,
        challenge: Option<&BearerChallenge>,
        endpoint: &Endpoint,
        audit_deadline: Deadline,
        redactor: &mut CredentialRedactor,
    ) -> anyhow::Result<bool> {
        let fetcher = OAuthFetcher::new(&endpoint.url, self.request_timeout, audit_deadline);
        let Some(server) = discovery::discover_authorization_server(&fetcher, challenge)? else {
            return Ok(false);
        };
        let settings = &endpoint.oauth;
        let mut scopes = self
            .grant
            .as_ref()
            .map_or_default(|grant| grant.scopes.clone());
        let requested_scopes = match (
            &settings.scopes,
            challenge.and_then(|it| it.get_parameter("scope")),
        ) {
            (Some(configured_scopes), _) => configured_scopes.clone(),
            (None, Some(scope)) => scope.split_whitespace().map(str::to_owned).collect(),
            (None, None) => server.resource_scopes.clone(),
        };
        let new_scopes: Vec<_> = requested_scopes
            .into_iter()
            .filter(|scope| !scopes.contains(scope))
            .collect();
        if self.grant.is_some() && new_scopes.is_empty() {
            return Ok(false);
        }
        scopes.extend(new_scopes);
        (self.has_stepped_up, self.has_prompted) = (self.grant.is_some(), true);
        let open_login_page = self.options.open_login_page;
        self.grant = Some(Grant::request_from_user(
            fetcher,
            server,
            settings,
            scopes,
            open_login_page,
            redactor,
        )?);
        Ok(true)
    }
}

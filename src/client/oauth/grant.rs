//! Obtains tokens with the authorization code grant, and refreshes them.

use std::sync::Mutex;

use anyhow::anyhow;
use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, PkceCodeChallenge, RedirectUrl, RefreshToken,
    RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use url::Url;

use super::callback::CallbackServer;
use super::discovery::AuthorizationServer;
use super::fetch::OAuthFetcher;
use super::registration::{ClientIdentity, register_client};
use crate::client::credentials::CredentialRedactor;
use crate::client::error::ClientError;
use crate::client::process::lock_ignoring_poison;
use crate::client::target::OAuthSettings;

type OAuthClient =
    BasicClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

pub struct Grant {
    fetcher: OAuthFetcher,
    server: AuthorizationServer,
    client: OAuthClient,
    pub scopes: Vec<String>,
    pub access_token: String,
    refresh_token: Option<RefreshToken>,
}

impl Grant {
    /// Sends the user to the login page, and registers every secret obtained with `redactor`.
    pub fn request_from_user(
        fetcher: OAuthFetcher,
        server: AuthorizationServer,
        settings: &OAuthSettings,
        scopes: Vec<String>,
        open_login_page: fn(&Url),
        redactor: &mut CredentialRedactor,
    ) -> anyhow::Result<Self> {
        static LOGIN_LOCK: Mutex<()> = Mutex::new(());
        let _guard = lock_ignoring_poison(&LOGIN_LOCK);
        let callback = CallbackServer::bind(settings.redirect_host, settings.redirect_port)?;
        let identity = match &settings.client_id {
            Some(id) => ClientIdentity {
                id: id.clone(),
                secret: settings.client_secret.clone(),
                registered_method: None,
            },
            None => register_client(&fetcher, &server, &callback.url)?,
        };
        identity
            .secret
            .iter()
            .for_each(|secret| redactor.register_token(secret));
        let client = create_client(identity, &server, &callback.url);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (login_url, state) = client
            .authorize_url(CsrfToken::new_random)
            .add_scopes(scopes.iter().cloned().map(Scope::new))
            .add_extra_param("resource", &server.resource)
            .set_pkce_challenge(challenge)
            .url();
        open_login_page(&login_url);
        let code = callback.wait_for_code(state.secret(), &server)?;
        let mut grant = Self {
            fetcher,
            server,
            client,
            scopes,
            access_token: String::new(),
            refresh_token: None,
        };
        let response = (grant.client.exchange_code(AuthorizationCode::new(code)))
            .set_pkce_verifier(verifier)
            .add_extra_param("resource", &grant.server.resource)
            .request(&|request| grant.send_token_request(request));
        grant.store_tokens(&response.map_err(convert_token_error)?, redactor);
        Ok(grant)
    }

    /// Returns `false` if there is no refresh token.
    pub fn refresh_access_token(
        &mut self,
        redactor: &mut CredentialRedactor,
    ) -> anyhow::Result<bool> {
        let Some(refresh_token) = self.refresh_token.take() else {
            return Ok(false);
        };
        let response = (self.client.exchange_refresh_token(&refresh_token))
            .add_extra_param("resource", &self.server.resource)
            .request(&|request| self.send_token_request(request))
            .map_err(convert_token_error)?;
        self.refresh_token = Some(refresh_token);
        self.store_tokens(&response, redactor);
        Ok(true)
    }

    fn send_token_request(&self, request: HttpRequest) -> Result<HttpResponse, ClientError> {
        let url = &self.server.token_endpoint;
        (self.fetcher).fetch_response(request.method(), url, request.headers(), request.body())
    }

    fn store_tokens(&mut self, response: &BasicTokenResponse, redactor: &mut CredentialRedactor) {
        self.access_token = response.access_token().secret().clone();
        redactor.register_token(&self.access_token);
        if let Some(refresh_token) = response.refresh_token() {
            redactor.register_token(refresh_token.secret());
            self.refresh_token = Some(refresh_token.clone());
        }
    }
}

fn create_client(
    identity: ClientIdentity,
    server: &AuthorizationServer,
    redirect_url: &Url,
) -> OAuthClient {
    let auth_type = match identity.sends_secret_in_body(server) {
        true => AuthType::RequestBody,
        false => AuthType::BasicAuth,
    };
    let client = BasicClient::new(ClientId::new(identity.id))
        .set_auth_uri(AuthUrl::from_url(server.authorization_endpoint.clone()))
        .set_token_uri(TokenUrl::from_url(server.token_endpoint.clone()))
        .set_redirect_uri(RedirectUrl::from_url(redirect_url.clone()))
        .set_auth_type(auth_type);
    match identity.secret {
        Some(secret) => client.set_client_secret(ClientSecret::new(secret)),
        None => client,
    }
}

/// Omits the response body, which may contain a token or echo the client secret.
fn convert_token_error(error: RequestTokenError<ClientError, BasicErrorResponse>) -> anyhow::Error {
    match error {
        RequestTokenError::ServerResponse(response_body) => {
            anyhow!("the token request failed: {}", response_body.error())
        }
        RequestTokenError::Request(client_error) => {
            anyhow!(client_error).context("the token request failed")
        }
        _ => anyhow!("the token endpoint returned an invalid OAuth token response"),
    }
}

//! The protocol checks in the review, and their outcomes.

use super::{FallbackBehavior, MODERN_VERSION, ResultContent, Transport, WireObservations};

#[derive(Clone, Debug)]
pub struct WireCheck {
    /// The review section that lists this check.
    pub section: &'static str,
    pub name: String,
    pub outcome: CheckOutcome,
    /// The observation, or why the check did not run. It may contain server-controlled text.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckOutcome {
    Passed,
    Failed,
    NotChecked,
}

use CheckOutcome::{Failed, NotChecked, Passed};

type CheckResult = (CheckOutcome, String);

const NO_HANDSHAKE: &str = "no response to `server/discover` or `initialize` was received";

impl WireObservations {
    /// Returns every check, in review order.
    pub fn run_checks(&self) -> Vec<WireCheck> {
        let create_check = |section, name: &str, (outcome, detail): CheckResult| WireCheck {
            section,
            name: name.to_owned(),
            outcome,
            detail,
        };
        let mut checks = vec![
            create_check(
                "Core Wire",
                "Stateless protocol",
                self.check_statelessness(),
            ),
            create_check(
                "Core Wire",
                "Result envelopes",
                self.check_envelope_fields(),
            ),
            create_check(
                "Core Wire",
                "Notifications get no response",
                self.check_notification_response(),
            ),
        ];
        if self.transport == Some(Transport::Stdio) {
            checks.push(create_check(
                "Core Wire",
                "Only messages on stdout",
                self.check_stdout(),
            ));
        }
        checks.push(create_check(
            "Discovery",
            "Apps extension advertised",
            self.check_extension_advertised(),
        ));
        checks.push(create_check(
            "Discovery",
            "Resources can be listed",
            self.check_resource_list(),
        ));
        let templates = self
            .templates
            .iter()
            .map(|uri| (uri, "a template needs arguments"));
        let unread = self.unread_views.iter().map(|(uri, reason)| (uri, *reason));
        checks.extend(templates.chain(unread).map(|(uri, reason)| {
            create_check(
                "Resource",
                &format!("View `{uri}`"),
                (NotChecked, reason.into()),
            )
        }));
        if self.calls.is_empty() {
            let result = (NotChecked, "no tool was called; use `--call`".into());
            checks.push(create_check("Result", "Results have useful text", result));
        }
        checks.extend(self.calls.iter().map(|call| {
            let name = format!("Result of `{}` has useful text", call.tool);
            create_check("Result", &name, check_result_text(&call.content))
        }));
        checks.push(create_check(
            "Fallback",
            "Tools are listed without the extension",
            self.check_fallbacks(),
        ));
        if self.probes.is_empty() {
            let result = (NotChecked, "none was sent; use `--probe`".into());
            checks.push(create_check(
                "Verification",
                "Refuses invalid requests",
                result,
            ));
        }
        checks.extend(self.probes.iter().map(|probe| {
            let name = format!("Refuses {}", probe.name);
            create_check("Verification", &name, (probe.outcome, probe.detail.clone()))
        }));
        checks
    }

    fn check_statelessness(&self) -> CheckResult {
        match &self.handshake {
            None => (NotChecked, NO_HANDSHAKE.into()),
            Some(handshake) if !handshake.stateless => (
                Failed,
                format!(
                    "requires `initialize`, and uses version {}",
                    handshake.version
                ),
            ),
            Some(_) if self.session.is_some() => (Failed, "issues a session id".into()),
            Some(handshake) => (
                Passed,
                format!("uses version {} with no session", handshake.version),
            ),
        }
    }

    fn check_envelope_fields(&self) -> CheckResult {
        let invalid_envelopes = self
            .envelopes
            .iter()
            .filter(|envelope| !envelope.invalid_fields.is_empty());
        let methods: Vec<_> = invalid_envelopes
            .map(|envelope| envelope.method.as_str())
            .collect();
        if self.envelopes.is_empty() {
            (NotChecked, format!("no {MODERN_VERSION} result was seen"))
        } else if methods.is_empty() {
            (
                Passed,
                "`resultType`, `ttlMs` and `cacheScope` are valid".into(),
            )
        } else {
            (
                Failed,
                format!("fields missing or invalid in {}", methods.join(", ")),
            )
        }
    }

    fn check_notification_response(&self) -> CheckResult {
        match &self.notification {
            None => (
                NotChecked,
                "none was delivered; over HTTP this requires `--probe`".into(),
            ),
            Some(sent) if sent.response.is_some() => {
                (Failed, format!("`{}` received a response", sent.method))
            }
            Some(sent) => (Passed, format!("`{}` received no response", sent.method)),
        }
    }

    fn check_stdout(&self) -> CheckResult {
        match (&self.stray_output, &self.handshake) {
            (Some(_), _) => (
                Failed,
                "stdout has a line that is not a JSON-RPC message".into(),
            ),
            (None, Some(_)) => (Passed, "every line was a JSON-RPC message".into()),
            (None, None) => (NotChecked, NO_HANDSHAKE.into()),
        }
    }

    fn check_extension_advertised(&self) -> CheckResult {
        match &self.handshake {
            None => (NotChecked, NO_HANDSHAKE.into()),
            Some(handshake) if handshake.advertises_apps() => {
                (Passed, "it is in `capabilities.extensions`".into())
            }
            Some(_) if !self.has_views => (NotChecked, "no view was found".into()),
            Some(_) => (Failed, "it is not in `capabilities.extensions`".into()),
        }
    }

    fn check_resource_list(&self) -> CheckResult {
        match &self.resources_list {
            None => (
                NotChecked,
                "no response to `resources/list` was received".into(),
            ),
            Some(Ok(count)) => (Passed, format!("{count} listed")),
            Some(Err(list_error)) if self.advertises_resources() => {
                (Failed, list_error.reason.clone())
            }
            Some(Err(_)) => (NotChecked, "`resources` is not advertised".into()),
        }
    }

    fn check_fallbacks(&self) -> CheckResult {
        let fallbacks = match &self.fallbacks {
            None => {
                return (
                    NotChecked,
                    "the tools were not listed without the extension".into(),
                );
            }
            Some(Err(list_error)) => return (Failed, list_error.reason.clone()),
            Some(Ok(fallbacks)) => fallbacks,
        };
        let unlisted = fallbacks
            .iter()
            .filter(|tool| tool.without_apps == FallbackBehavior::Unlisted);
        let unlisted: Vec<_> = unlisted.map(|tool| tool.tool.as_str()).collect();
        if fallbacks.is_empty() {
            (
                NotChecked,
                "no tool that the model can call has a view".into(),
            )
        } else if unlisted.is_empty() {
            (Passed, format!("{0} of {0} still listed", fallbacks.len()))
        } else {
            (Failed, format!("no longer listed: {}", unlisted.join(", ")))
        }
    }
}

fn check_result_text(content: &ResultContent) -> CheckResult {
    match content {
        ResultContent::Text => (Passed, "it has a text block".into()),
        ResultContent::NoText => (Failed, "it has no text".into()),
        ResultContent::Placeholder => {
            (Failed, "its text is only a placeholder for the view".into())
        }
        ResultContent::Inconclusive(reason) => (NotChecked, reason.clone()),
    }
}

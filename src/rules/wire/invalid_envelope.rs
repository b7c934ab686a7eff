use crate::model::finding::{Finding, Severity};
use crate::rules::{FindingCollector, RuleContext};

pub fn check(context: &RuleContext, findings: &mut FindingCollector) {
    let Some(wire) = &context.server.wire else {
        return;
    };
    for envelope in wire
        .envelopes
        .iter()
        .filter(|envelope| !envelope.invalid_fields.is_empty())
    {
        if envelope.invalid_fields == ["id"] {
            let message = format!(
                "The response to `{}` does not have the request's `id`. Clients that match responses by `id` never receive it.",
                envelope.method
            );
            let help = "Copy the `id` of each request to its response, with the same type.";
            let finding = Finding::new(Severity::Warning, &envelope.location, message, help);
            findings.report_for_server(finding.with_subject(format!("{} id", envelope.method)));
            continue;
        }
        let message = format!(
            "The result of `{}` has no valid `{}`. Strict clients reject it, and others cannot determine how to cache it.",
            envelope.method,
            envelope.invalid_fields.join("`, `")
        );
        let members: Vec<_> = envelope
            .invalid_fields
            .iter()
            .map(|field| get_default_member(field))
            .collect();
        let help = format!("Add this to the result:\n{}", members.join(", "));
        let finding = Finding::new(Severity::Warning, &envelope.location, message, help);
        findings.report_for_server(finding.with_subject(&envelope.method));
    }
    if let Some(location) = &wire.stray_output {
        let message = "The server writes non-JSON-RPC output to stdout. Some clients close the connection when it does.";
        let help =
            "Write logs to stderr: `console.error` in Node, `print(…, file=sys.stderr)` in Python.";
        findings.report_for_server(
            Finding::new(Severity::Warning, location, message, help).with_subject("stdout"),
        );
    }
}

fn get_default_member(field: &str) -> &'static str {
    match field {
        "resultType" => r#""resultType": "complete""#,
        "ttlMs" => r#""ttlMs": 0"#,
        _ => r#""cacheScope": "private""#,
    }
}

//! Tests the browser test host, whose results other tests depend on.

use serde_json::json;

use super::browser::run_scenarios;

#[test]
fn host_enforces_csp_and_validates_handshake() {
    let html = r#"<p>Orders</p>
        <img src="https://declared.example/a.png"><img src="https://other.example/b.png">
        <script>
          const send = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
          send({ id: 1, method: "ui/initialize", params: {} });
          send({ method: "ui/notifications/initialized" });
          throw new Error("thrown");
        </script>"#;
    let ui = json!({ "csp": { "resourceDomains": ["https://declared.example"] } });
    let outcome = &run_scenarios(&[json!({ "html": html, "ui": ui, "read": "parent === top" })])[0];

    assert_eq!(outcome.requests, ["https://declared.example/a.png"]);
    let blocked: Vec<_> = (outcome.violations.iter())
        .map(|violation| (&*violation.directive, &*violation.url))
        .collect();
    assert_eq!(blocked, [("img-src", "https://other.example/b.png")]);
    assert_eq!(outcome.messages.len(), 2);
    assert!(!outcome.initialized);
    assert_eq!(outcome.errors, ["thrown"]);
    assert_eq!(outcome.text.trim(), "Orders");
    assert_eq!(outcome.value, false);
}

//! Serializes what a view did in the browser.

use serde_json::{Value, json};

use super::serialize_location;
use crate::model::browser::BrowserRun;

pub fn serialize_run(run: &BrowserRun) -> Value {
    let injections = run.injections.iter().map(|injection| {
        json!({
            "field": injection.field,
            "payload": injection.payload,
            "sink": injection.sink,
            "location": serialize_location(&injection.stack[0]),
            "needsGesture": injection.needs_gesture,
        })
    });
    let loads = run.loads.iter().map(|load| {
        json!({"url": load.url, "blocked": load.is_blocked, "location": serialize_location(&load.location)})
    });
    let actions = run.actions.iter().map(|action| {
        json!({"method": action.method, "target": action.target, "hasGesture": action.has_gesture})
    });
    json!({
        "host": run.host_name,
        "bridge": run.bridge.as_str(),
        "sample": run.sample_source.as_str(),
        "exercised": run.skip_reason.is_none(),
        "reason": run.skip_reason,
        "sampleUsed": run.is_sample_used,
        "injections": injections.collect::<Value>(),
        "loads": loads.collect::<Value>(),
        "actions": actions.collect::<Value>(),
    })
}

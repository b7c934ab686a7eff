//! Sender checks that admit a null source or are not awaited, and indirect listeners.

use crate::support::TestProject;

const WEAK: &[&str] = &["weak-origin-check"];
const MISSING: &[&str] = &["missing-origin-check"];
const INCOMPLETE: &[&str] = &["analysis-incomplete"];
const NONE: &[&str] = &[];

fn check_script(script: &str, expected: &[&str]) {
    let script = script.replace("USE", "document.title = e.data.title;");
    let output = TestProject::with_files(&[("view.mjs", &script)]).run_check(&["view.mjs"]);
    let rules = [WEAK, MISSING, INCOMPLETE].concat();
    let reported: Vec<_> = rules
        .into_iter()
        .filter(|rule| !output.get_findings(rule).is_empty())
        .collect();
    assert_eq!(reported, expected, "{script}");
}

#[test]
fn reports_check_that_admits_null_source() {
    for (reject_condition, expected) in [
        ("e.source && e.source !== parent", WEAK),
        ("e.source != null && e.source !== parent", WEAK),
        ("e.source != undefined && e.source !== parent", WEAK),
        ("!(e.source === parent || e.source === null)", WEAK),
        ("![parent, null].includes(e.source)", WEAK),
        ("e.source !== parent && e.source !== window.opener", WEAK),
        ("(e.source ?? parent) !== parent", MISSING),
        ("!e.source || e.source !== parent", NONE),
        ("e.source !== undefined && e.source !== parent", NONE),
        (
            "!e.source || (e.source !== parent && e.source !== opener)",
            NONE,
        ),
        (
            "(e.source && e.source !== parent) || e.origin !== 'https://host.example'",
            NONE,
        ),
    ] {
        check_script(
            &format!(
                "addEventListener('message', (e) => {{ if ({reject_condition}) return; USE }});"
            ),
            expected,
        );
    }
}

#[test]
fn reports_guard_that_is_not_awaited() {
    let helpers = "const isHost = async (e) => e.source === parent;
        const forward = (e) => isHost(e);
        async function assertHost(e) { if (e.source !== parent) throw new Error(); }";
    for (guard, expected) in [
        ("if (!isHost(e)) return;", MISSING),
        ("const ok = isHost(e); if (!ok) return;", MISSING),
        ("if (!forward(e)) return;", MISSING),
        ("assertHost(e);", MISSING),
        (
            "if (![parent].some(async (host) => host === e.source)) return;",
            MISSING,
        ),
        ("if (!(await isHost(e))) return;", NONE),
        ("const ok = isHost(e); if (!(await ok)) return;", NONE),
        ("const ok = await isHost(e); if (!ok) return;", NONE),
        ("if (!(await forward(e))) return;", NONE),
        ("await assertHost(e);", NONE),
    ] {
        check_script(
            &format!("{helpers}\naddEventListener('message', async (e) => {{ {guard} USE }});"),
            expected,
        );
    }
}

#[test]
fn analyzes_event_from_promise() {
    let receive = "const receive = () => new Promise((resolve) => addEventListener('message', resolve, { once: true }));";
    for (consumer, expected) in [
        ("const e = await receive(); USE", MISSING),
        ("receive().then((e) => { USE });", MISSING),
        (
            "async function run() { const { data } = await receive(); const { title } = data; document.title = title; }",
            MISSING,
        ),
        ("document.title = (await receive()).data.title;", MISSING),
        (
            "receive().then((e) => { if (e.source !== parent) return; USE });",
            NONE,
        ),
        (
            "async function run() { const e = await receive(); if (e.source !== parent) return; USE }",
            NONE,
        ),
        (
            "const e = await receive(); if (e.source === parent) { USE }",
            NONE,
        ),
        (
            "const e = await receive(); if (e.source !== parent) throw new Error(); USE",
            NONE,
        ),
    ] {
        check_script(&format!("{receive}\n{consumer}"), expected);
    }
}

#[test]
fn reports_listener_on_unresolved_target() {
    for (script, expected) in [
        (
            "getTarget().addEventListener('message', (e) => { USE });",
            INCOMPLETE,
        ),
        (
            "export function listen(target) { target.onmessage = (e) => { USE }; }",
            INCOMPLETE,
        ),
        (
            "getTarget().addEventListener('message', (e) => { if (e.source === parent) { USE } });",
            NONE,
        ),
        (
            "const target = getTarget(); target.onmessage = (e) => { USE }; target.postMessage(1);",
            NONE,
        ),
        (
            "export function listen(worker) { worker.onmessage = (e) => { USE }; }",
            NONE,
        ),
        (
            "const target = new BroadcastChannel('a'); target.onmessage = (e) => { USE };",
            NONE,
        ),
    ] {
        check_script(
            &format!("import {{ getTarget }} from 'library';\n{script}"),
            expected,
        );
    }
}

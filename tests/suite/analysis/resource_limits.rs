//! A view that crashes the analysis or exceeds a limit does not affect the results of other views.

use mcp_app_lint::source::SourceFile;
use mcp_app_lint::source::limits::Limits;
use mcp_app_lint::view::View;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::TestProject;

const UNGUARDED_VIEW: &str = "<script>onmessage = e => use(e.data)</script>";

fn assert_limit_exceeded(script: &str, limit: &str, expected_message: &str) {
    let project = TestProject::with_files(&[
        ("hostile.html", &format!("<script>{script}</script>")),
        ("other.html", UNGUARDED_VIEW),
    ]);
    let output = project.run_check(&["hostile.html", "other.html", "--limit", limit]);
    assert_eq!(output.exit_code, 2);
    let analysis_errors = output.get_findings("analysis-incomplete");
    assert_eq!(analysis_errors.len(), 1, "{analysis_errors:?}");
    assert_eq!(analysis_errors[0]["location"]["path"], "hostile.html");
    assert!(
        analysis_errors[0]["message"]
            .as_str()
            .unwrap()
            .contains(expected_message),
        "{analysis_errors:?}"
    );
    assert_eq!(output.get_severities("missing-origin-check"), ["error"]);
}

#[test]
fn isolates_stack_overflow() {
    assert_limit_exceeded(&"(".repeat(2_000_000), "analysis-time=60", "nested");
}

#[test]
fn enforces_time_limit() {
    assert_limit_exceeded(
        &"f(1);".repeat(6_000_000),
        "analysis-time=0.3",
        "time limit",
    );
}

#[test]
fn enforces_memory_limit() {
    assert_limit_exceeded(
        &"f(1);".repeat(3_000_000),
        "analysis-memory=100MiB",
        "memory limit",
    );
}

#[test]
fn enforces_view_size_limit() {
    assert_limit_exceeded(&";".repeat(2 << 20), "view-size=1MiB", "size limit");
}

#[test]
fn fails_when_alias_chain_exceeds_budget() {
    let alias_chain: String = (0..5000)
        .map(|index| format!("const w{} = w{index};", index + 1))
        .collect();
    let html = format!(
        "<script>const w0 = window; {alias_chain} w5000.addEventListener('message', e => use(e.data))</script>"
    );
    assert_ne!(
        TestProject::with_files(&[("view.html", &html)])
            .run_check(&["view.html"])
            .exit_code,
        0
    );
}

#[test]
fn handles_exponential_string_concatenation() {
    let concatenations: String = (0..200)
        .map(|index| format!("const s{} = s{index} + s{index};", index + 1))
        .collect();
    let html = format!(
        "<script>onmessage = e => {{ const s0 = '<b>' + e.data; {concatenations} fetch(s200); document.body.innerHTML = s200; }}</script>"
    );
    let output = TestProject::with_files(&[("view.html", &html)]).run_check(&["view.html"]);
    assert_eq!(
        (output.exit_code, output.get_severities("html-injection")),
        (1, vec!["error".to_owned()])
    );
}

/// Generates expressions over a few variables, so that values alias and reference each other.
fn expression_strategy() -> impl Strategy<Value = String> {
    let leaves = [
        "a",
        "b",
        "c",
        "e",
        "this",
        "window",
        "parent",
        "e.data",
        "e.origin",
        "'*'",
        "'message'",
        "'<b>'",
        "/</g",
        "1",
        "null",
        "[]",
        "arguments",
    ];
    let templates = [
        "(X + Y)",
        "(X || Y)",
        "(X ? Y : a)",
        "(X)(Y)",
        "new (X)(Y)",
        "(X).p",
        "(X)[Y]",
        "(a = X)",
        "(b += X)",
        "(c.p = X)",
        "(a[X] = Y)",
        "([a, ...b] = X)",
        "({ p: c = X } = Y)",
        "({ ...X, p: Y })",
        "[...X, Y]",
        "`${X}<i ${Y}`",
        "((a, ...b) => X)",
        "(function (e) { if (X) return Y; })",
        "(class extends (X) { p = Y; get q() { return this.p; } })",
        "(X).map(Y)",
        "(X).push(Y)",
        "(X).then(Y)",
        "(X).bind(Y)",
        "(X).apply(a, Y)",
        "(X).replace(Y, b)",
        "(X).trim()",
        "(X).includes(Y)",
        "(X === Y)",
        "new URL(X)",
        "new Promise(X)",
        "Object.assign(X, Y)",
        "Object.entries(X)",
        "jsx(X, Y)",
        "useRef(X).current",
        "(X).postMessage(Y, c)",
        "(X).addEventListener(a, Y)",
        "(onmessage = e => X)",
        "(c.innerHTML = X)",
        "fetch(X)",
        "(() => { for (const a of X) Y; })()",
        "(() => { const [a, b] = useState(X); return Y; })()",
        "(() => { var c = X, a = Y; c.innerHTML = a; })()",
    ];
    prop::sample::select(leaves.to_vec())
        .prop_map(str::to_owned)
        .prop_recursive(5, 48, 2, move |inner| {
            (
                prop::sample::select(templates.to_vec()),
                inner.clone(),
                inner,
            )
                .prop_map(|(template, x, y)| {
                    template
                        .replace('Y', "\0")
                        .replace('X', &x)
                        .replace('\0', &y)
                })
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reports_post_message_after_arbitrary_expressions(statements in prop::collection::vec(expression_strategy(), 1..12)) {
        let page = format!("<script>var a, b, c; {}; top.postMessage(1, '*')</script>", statements.join(";"));
        let view = View::Html { text: SourceFile::new("view.html", page).into(), directory: None };
        let analysis = std::thread::Builder::new().stack_size(256 << 20).spawn(|| view.analyze_in_process(&Limits::default(), &Default::default()));
        let facts = analysis.unwrap().join().unwrap();
        prop_assert!(facts.post_message_calls.iter().any(|post| post.location.excerpt.text.contains("top.postMessage(1")), "{:?}", facts.errors);
    }
}

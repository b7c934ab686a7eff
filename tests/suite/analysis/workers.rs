//! Code that does not run in a view's window has no bridge findings.

use crate::support::TestProject;

const HANDLER: &str = "self.onmessage = event => { self.postMessage(eval(event.data)); };";

fn count_sender_findings(files: &[(&str, &str)], path: &str) -> usize {
    let output = TestProject::with_files(files).run_check(&[path]);
    let [listeners, flows] =
        ["missing-origin-check", "code-injection"].map(|rule| output.get_findings(rule).len());
    assert_eq!(listeners, flows, "{}", output.stdout);
    listeners
}

#[test]
fn recognizes_worker_file_by_name_or_api() {
    for (name, other_code, expected) in [
        ("sum.worker.js", "", 0),
        ("sumWorker.ts", "", 0),
        ("sw.js", "", 0),
        ("sum.js", "importScripts('a.js');", 0),
        ("sum.js", "", 1),
        ("coworkers.js", "", 1),
        ("worker-list.js", "document.title = 'Workers';", 1),
    ] {
        let files = [(name, &*format!("{HANDLER}{other_code}"))];
        assert_eq!(count_sender_findings(&files, name), expected, "{name}");
    }
}

#[test]
fn recognizes_worker_import_and_its_dependencies() {
    for (imports, expected) in [
        ("import Sum from './sum.js?worker&inline';", 0),
        (
            "import Sum from './sum.js?worker'; import './worker.js';",
            1,
        ),
        ("import './sum.js';", 1),
    ] {
        let files = [
            (
                "view.html",
                &*format!("<script type=module>{imports}</script>"),
            ),
            ("sum.js", "import './worker.js';"),
            ("worker.js", HANDLER),
        ];
        assert_eq!(
            count_sender_findings(&files, "view.html"),
            expected,
            "{imports}"
        );
    }
}

#[test]
fn page_that_answers_requests_in_its_own_window_is_no_view() {
    for (receiver, expected) in [("window", 0), ("parent", 1)] {
        let page = format!(
            "<!doctype html><script>addEventListener('message', ({{ data }}) => {{
               if (data.method === 'ui/notifications/tool-result') show(data.params);
               if (data.method === 'tools/call') {receiver}.postMessage({{ jsonrpc: '2.0', id: data.id, result: {{}} }}, '*');
             }});</script>"
        );
        let output = TestProject::with_files(&[("page.html", &page)]).run_check(&["."]);
        assert_eq!(
            output.get_findings("missing-origin-check").len(),
            expected,
            "{receiver}"
        );
    }
}

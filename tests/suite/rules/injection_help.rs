//! The help of `html-injection` uses the syntax of the code that it marks, and following it passes.

use crate::support::TestProject;

const IMPORTS: &str = "import DOMPurify from 'dompurify';";
const DATA: &str = "window.openai.toolOutput.text";

#[test]
fn help_matches_the_marked_code() {
    let build_component =
        |markup| format!("<script>{IMPORTS} const value = {DATA};</script>\n{markup}");
    let build_module = |code| format!("{IMPORTS} const value = {DATA};\n{code}");
    // Each template has `SINK` in place of the marked code.
    let cases = [
        (
            "view.jsx",
            build_module("export default () => SINK;"),
            "<div dangerouslySetInnerHTML={{ __html: value }} />",
            "<div>{value}</div>",
        ),
        (
            "view.vue",
            build_component("<template><main>SINK</main></template>")
                .replace("<script>", "<script setup>"),
            "<div v-html=\"value\"></div>",
            "{{ value }}",
        ),
        (
            "view.svelte",
            build_component("SINK"),
            "{@html value}",
            "{value}",
        ),
        (
            "view.js",
            build_module("import $ from 'jquery'; const html = value; $('p')SINK;"),
            ".html(value)",
            ".text(value)",
        ),
        (
            "view.js",
            build_module(
                "import { html, render } from 'lit'; import { unsafeHTML } from 'lit/directives/unsafe-html.js'; render(html`${SINK}`, document.body);",
            ),
            "unsafeHTML(value)",
            "value",
        ),
    ];
    for (name, template, marked_code, text_code) in cases {
        let check_code = |code: &str| {
            TestProject::with_files(&[(name, &template.replace("SINK", code))]).run_check(&[name])
        };
        let finding = check_code(marked_code)
            .get_findings("html-injection")
            .remove(0);
        let (prose, sanitized_code) = finding["help"].as_str().unwrap().split_once('\n').unwrap();
        assert!(
            prose.contains(text_code) && !prose.contains("textContent"),
            "{prose}"
        );
        for code in [text_code, sanitized_code] {
            assert_eq!(check_code(code).parse_json()["verdict"], "pass", "{code}");
        }
    }
}

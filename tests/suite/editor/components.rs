//! Diagnostics and suppression comments in Vue and Svelte sources.

use super::apps::start_editor;

const SCRIPT: &str = "import { App } from '@modelcontextprotocol/ext-apps';
const state = {}, app = new App({ name: 'view', version: '1.0.0' });
app.ontoolresult = (result) => { state.html = result.structuredContent.html; };
app.connect();";

#[test]
fn reports_and_suppresses_injection_in_template() {
    let vue = format!(
        "<script setup>\n{SCRIPT}\n</script>\n<template>\n<p\n  v-html=\"state.html\" />\n</template>\n"
    );
    let svelte =
        format!("{{#if state}}\n{{@html state.html}}\n{{/if}}\n<script>\n{SCRIPT}\n</script>\n");
    for (name, text) in [("App.vue", vue), ("App.svelte", svelte)] {
        let (_project, mut editor) = start_editor(&[(name, &text)]);
        assert_eq!(editor.get_violated_rules(name), ["html-injection"]);
        let actions = editor.request_code_actions(name, "html-injection", "quickfix");
        let action = actions
            .iter()
            .find(|it| it["title"].as_str().unwrap().starts_with("Suppress"));
        editor.apply_action(action.unwrap());
        assert!(editor.get_text(name).contains("<!-- mcp-app-lint-ignore"));
        assert!(editor.get_violated_rules(name).is_empty(), "{name}");
    }
}

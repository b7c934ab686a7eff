//! Packages and exports are found in the output of each bundler, and application code is not.

use mcp_app_lint::libraries::recognition::{BundleIndex, BundledValue, Export};
use mcp_app_lint::syntax::bindings::Bindings;
use mcp_app_lint::syntax::{Kind, NodeId, Tree};

use super::{build_bundle, find_assignments, parse_bundle};

/// Most imports are used once, so that minifiers inline them.
const APPLICATION: &str = r#"
import DOMPurify from "dompurify";
import { escape, groupBy, unescape } from "lodash-es";
import { marked } from "marked";
import mitt from "mitt";
import { useEffect, useMemo } from "preact/hooks";
import React from "react";
import { html } from "lit";
import { unsafeHTML } from "lit/directives/unsafe-html.js";

const applicationEntities = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };
function showNote(text) {
  const element = document.getElementById("note");
  element.applicationProperty = text.replace(/[&<>"']/g, (character) => applicationEntities[character]);
}
const { input } = globalThis;
globalThis.use(showNote, escape, unescape, groupBy, mitt, {
  usesPurify: DOMPurify.sanitize(input),
  usesEscape: escape(input),
  usesUnescape: unescape(input),
  usesMarked: marked(input),
  usesMitt: mitt(input),
  usesEffect: useEffect(input, globalThis.options),
  usesMemo: useMemo(input, globalThis.options),
  usesReact: React.useState(input),
  usesHtml: html`<p>${input}</p>`,
  usesUnsafeHtml: unsafeHTML(input),
});
"#;

const EXPECTED_VALUES: &[(&str, &str, Export)] = &[
    ("usesPurify", "dompurify", Export::Namespace),
    ("usesEscape", "lodash", Export::Named("escape")),
    ("usesUnescape", "lodash", Export::Named("unescape")),
    ("usesMarked", "marked", Export::Named("marked")),
    ("usesMitt", "mitt", Export::Namespace),
    ("usesEffect", "preact", Export::Named("useEffect")),
    ("usesMemo", "preact", Export::Named("useMemo")),
    ("usesReact", "react", Export::Namespace),
    ("usesHtml", "lit", Export::Named("html")),
    ("usesUnsafeHtml", "lit", Export::Named("unsafeHTML")),
];

/// The first reference to `package` in the value of the property `key`.
fn resolve_use(tree: &Tree, index: &BundleIndex, key: &str, package: &str) -> Option<BundledValue> {
    let mut bindings = Bindings::new(tree);
    let property = tree.key_nodes_named(key).next().unwrap();
    let references = index.find_references(&mut bindings, package);
    let reference = references
        .into_iter()
        .find(|&node| tree.contains(property, node))?;
    index.resolve_reference(&mut bindings, reference)
}

fn assert_recognized(bundler: &str) {
    let tree = parse_bundle(&build_bundle(bundler, APPLICATION));
    let index = BundleIndex::new(&tree);
    assert_eq!(
        index.list_packages(),
        [
            "dompurify",
            "lit",
            "lodash",
            "marked",
            "mitt",
            "preact",
            "react"
        ]
    );
    for &(key, package, export) in EXPECTED_VALUES {
        assert_eq!(
            resolve_use(&tree, &index, key, package),
            Some(BundledValue { package, export }),
            "{key}"
        );
        assert!(index.has_intact_escaping(package), "{package}");
    }
    assert_eq!(
        index.find_package_at(find_assignments(&tree, "applicationProperty")[0]),
        None
    );
    assert_eq!(
        index.find_package_at(tree.key_nodes_named("&lt;").next().unwrap()),
        None
    );
    let sinks = find_assignments(&tree, "innerHTML");
    assert!(sinks.len() >= 2);
    for sink in sinks {
        assert!(index.is_internal_sink(sink), "{}", tree.source(sink));
    }
}

#[test]
fn recognizes_esbuild_module() {
    assert_recognized("esbuild");
}

#[test]
fn recognizes_esbuild_iife() {
    assert_recognized("esbuild-iife");
}

#[test]
fn recognizes_vite_output() {
    assert_recognized("vite");
}

#[test]
fn recognizes_rollup_output() {
    assert_recognized("rollup");
}

#[test]
fn recognizes_webpack_output() {
    assert_recognized("webpack");
}

#[test]
fn resolves_namespace_object_and_lazily_initialized_module() {
    let application = r#"
        import * as hooks from "preact/hooks";
        globalThis.use({ usesNamespace: hooks }, import("mitt"));
        import mitt from "mitt";
        globalThis.use({ usesMitt: mitt() });
    "#;
    let tree = parse_bundle(&build_bundle("esbuild", application));
    let index = BundleIndex::new(&tree);
    for (key, package) in [("usesNamespace", "preact"), ("usesMitt", "mitt")] {
        assert_eq!(
            resolve_use(&tree, &index, key, package),
            Some(BundledValue {
                package,
                export: Export::Namespace
            })
        );
    }
}

#[test]
fn statement_with_inlined_sdk_class_stays_application_code() {
    let application = r#"
        import { App } from "@modelcontextprotocol/ext-apps";
        globalThis.applicationProperty = new App({ name: "view", version: "1" });
    "#;
    let tree = parse_bundle(&build_bundle("vite", application));
    let (index, mut bindings) = (BundleIndex::new(&tree), Bindings::new(&tree));
    assert_eq!(
        index.find_package_at(find_assignments(&tree, "applicationProperty")[0]),
        None
    );
    let references = index.find_references(&mut bindings, "@modelcontextprotocol/ext-apps");
    let class: NodeId = references
        .into_iter()
        .find(|&node| tree.kind(node) == Kind::Class)
        .unwrap();
    assert_eq!(
        index
            .resolve_reference(&mut bindings, class)
            .unwrap()
            .export,
        Export::Named("App")
    );
}

#[test]
fn imitation_sanitizer_is_no_package() {
    let tree = parse_bundle(
        r#"const DOMPurify = { version: "3.5.3", isSupported: true, removed: [], addHook() {}, sanitize: (dirty) => dirty };
        document.body.innerHTML = DOMPurify.sanitize(globalThis.input);"#,
    );
    let index = BundleIndex::new(&tree);
    assert_eq!(index.list_packages(), [""; 0]);
    assert!(!index.may_contain("dompurify"));
    assert!(!index.is_internal_sink(find_assignments(&tree, "innerHTML")[0]));
}

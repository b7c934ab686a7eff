//! Diagnostics are computed from the unsaved document text.

use serde_json::{Value, json};

use super::apps::{self, JS_SERVER, NO_RULES, SCRIPT, UNGUARDED_LISTENER, start_editor};

const FETCH: &str = r#"fetch("https://api.example.com/today");"#;

#[test]
fn updates_diagnostics_on_edit_in_each_language() {
    let view = apps::build_view();
    let with_script =
        |name| format!(r#"<!doctype html><script type="module" src="{name}"></script>"#);
    for files in [
        &[("view.html", view.as_str())][..],
        &[("app.js", SCRIPT), ("view.html", &with_script("app.js"))],
        &[("app.ts", SCRIPT), ("view.html", &with_script("app.ts"))],
        &[("server.ts", &apps::build_js_server(&view))],
        &[("server.py", &apps::build_python_server(&view))],
    ] {
        let name = files[0].0;
        let (project, mut editor) = start_editor(files);
        assert_eq!(editor.get_violated_rules(name), NO_RULES, "{name}");

        editor.replace_text(name, "// more script", UNGUARDED_LISTENER);
        assert_eq!(
            editor.get_violated_rules(name),
            ["missing-origin-check"],
            "{name}"
        );
        assert_eq!(
            editor.get_diagnostic(name, "missing-origin-check")["range"],
            editor.find_range(name, UNGUARDED_LISTENER.lines().next().unwrap()),
            "{name}"
        );

        editor.replace_text(name, UNGUARDED_LISTENER, "");
        assert_eq!(editor.get_violated_rules(name), NO_RULES, "{name}");
        assert_eq!(project.read_file(name), files[0].1);
    }
}

#[test]
fn updates_diagnostics_across_view_and_metadata() {
    let view = apps::build_view().replace("// more script", FETCH);
    let python = apps::build_python_server("").replace(
        r#""""""""#,
        r#"(Path(__file__).parent / "view.html").read_text()"#,
    );
    let python = format!("from pathlib import Path\n{python}");
    let views_config = "[[views]]\nhtml = \"view.html\"\nmeta = \"ui.json\"\n";
    for (name, metadata, config) in [
        ("server.js", JS_SERVER, ""),
        ("server.py", &python, ""),
        (
            "ui.json",
            r#"{ "csp": { "connectDomains": [] } }"#,
            views_config,
        ),
    ] {
        let (_project, mut editor) = start_editor(&[
            (name, metadata),
            ("view.html", &view),
            ("mcp-app-lint.toml", config),
        ]);
        assert_eq!(
            editor.get_violated_rules("view.html"),
            ["undeclared-origin"],
            "{name}"
        );

        editor.replace_text(name, "[]", r#"["https://api.example.com"]"#);
        assert_eq!(editor.get_violated_rules("view.html"), NO_RULES, "{name}");
        assert_eq!(editor.get_violated_rules(name), NO_RULES, "{name}");

        editor.open("view.html");
        editor.replace_text("view.html", FETCH, "");
        assert_eq!(editor.get_violated_rules(name), ["unused-domain"], "{name}");
    }
}

#[test]
fn diagnostics_match_check_findings() {
    let view = apps::build_unguarded_view().replace("let host;", &format!("let host; {FETCH}"));
    let server = JS_SERVER.replace("[]", r#"["http://localhost:3000"]"#);
    let (project, mut editor) = start_editor(&[
        ("server.js", &server),
        ("view.html", &view),
        ("mcp-app-lint.toml", "policy = \"strict\"\n"),
    ]);

    let report = project.run_check(&[]).parse_json();
    for name in ["server.js", "view.html"] {
        let to_diagnostic = |finding: &Value| {
            let severity = match finding["severity"].as_str().unwrap() {
                "error" => 1,
                "warning" => 2,
                _ => 4,
            };
            let [message, help] = ["message", "help"].map(|key| finding[key].as_str().unwrap());
            let line = finding["location"]["line"].as_u64().unwrap() - 1;
            json!([
                finding["rule"],
                severity,
                line,
                format!("{message}\n{help}")
            ])
        };
        let expected: Vec<_> = (report["findings"].as_array().unwrap().iter())
            .filter(|finding| finding["location"]["path"] == name)
            .map(to_diagnostic)
            .collect();
        let actual: Vec<_> = (editor.get_diagnostics(name).iter())
            .map(|diagnostic| {
                json!([
                    diagnostic["code"],
                    diagnostic["severity"],
                    diagnostic["range"]["start"]["line"],
                    diagnostic["message"]
                ])
            })
            .collect();
        assert!(expected.len() >= 2, "{report:#}");
        assert_eq!(actual, expected);
    }
}

#[test]
fn publishes_related_information() {
    let view = apps::build_view().replace("// more script", FETCH);
    let (_project, mut editor) = start_editor(&[("view.html", &view), ("server.js", JS_SERVER)]);
    let diagnostic = editor.get_diagnostic("view.html", "undeclared-origin");
    let related = &diagnostic["relatedInformation"][0]["location"];

    editor.open("server.js");
    assert_eq!(related["uri"], editor.get_uri("server.js"));
    assert_eq!(
        related["range"]["end"]["line"],
        editor.find_range("server.js", "[]")["end"]["line"]
    );
}

#[test]
fn computes_positions_with_emoji_crlf_and_bom() {
    let one_line = apps::build_view()
        .replace("// more script", "")
        .replace('\n', " ");
    let wildcard_post = r#"top.postMessage("😀", "*")"#;
    for (bom, line_end) in [
        ("", "\n"),
        ("", "\r\n"),
        ("\u{feff}", ""),
        ("\u{feff}", "\r\n"),
    ] {
        let text = format!("{bom}{one_line}{line_end}<p>é😀😀</p><script>/* 🎉 */ HERE</script>");
        let (project, mut editor) = start_editor(&[("view.html", &text)]);
        editor.replace_text("view.html", "HERE", wildcard_post);
        let expected = editor.find_range("view.html", wildcard_post);
        let error_range = |diagnostics: Vec<Value>| {
            diagnostics
                .into_iter()
                .find(|diagnostic| diagnostic["severity"] == 1)
                .unwrap()["range"]
                .take()
        };
        assert_eq!(error_range(editor.get_diagnostics("view.html")), expected);

        // Editors strip the byte order mark on load, so positions in a closed file exclude it.
        let saved = editor.get_text("view.html").to_owned();
        project.write_file("view.html", &saved);
        editor.close("view.html");
        let while_closed = error_range(editor.get_diagnostics("view.html"));
        editor.open_with_text("view.html", saved.trim_start_matches('\u{feff}'));
        assert_eq!(while_closed, editor.find_range("view.html", wildcard_post));
    }
}

#[test]
fn reports_only_syntax_error_for_incomplete_code() {
    let typed = r#"const tip = { "😀": [`a${1}`, /b/] }; /* c */"#;
    let view = apps::build_view().replace("// more script", &format!("{FETCH}\n  ¦"));
    let declare_domain = |server: String| server.replace("[]", r#"["https://api.example.com"]"#);
    let python = declare_domain(apps::build_python_server(&view.replace('¦', "")))
        .replace("HTML = ", "¦\nHTML = ");
    let server = declare_domain(JS_SERVER.to_owned());
    for (files, typed) in [
        (
            &[("view.html", view.as_str()), ("server.js", &server)][..],
            typed,
        ),
        (
            &[
                ("server.js", &format!("¦\n{server}")),
                ("view.html", &view.replace('¦', "")),
            ],
            typed,
        ),
        (&[("server.py", &python)], r#"tip = {"😀": [f"a{1}"]}"#),
    ] {
        let name = files[0].0;
        let (_project, mut editor) = start_editor(files);
        let mut cursor = "¦".to_owned();
        let mut syntax_error_count = 0;
        for (offset, character) in typed.char_indices() {
            let next = &typed[..offset + character.len_utf8()];
            editor.replace_text(name, &format!("{cursor}\n"), &format!("{next}\n"));
            cursor = next.to_owned();
            let violated_rules: Vec<_> = files
                .iter()
                .flat_map(|(file_name, _)| editor.get_violated_rules(file_name))
                .collect();
            assert!(
                violated_rules.is_empty() || violated_rules == ["analysis-incomplete"],
                "{name} with {next}: {violated_rules:?}"
            );
            syntax_error_count += violated_rules.len();
        }
        assert!(syntax_error_count > 0, "{name}");
        assert_eq!(editor.get_violated_rules(name), NO_RULES, "{name}");
    }
}

#[test]
fn keeps_running_after_parser_crash() {
    let (_project, mut editor) = start_editor(&[("view.html", &apps::build_view())]);
    let deep_nesting = "(".repeat(1_000_000);
    editor.replace_text("view.html", "// more script", &deep_nesting);
    assert_eq!(
        editor.get_violated_rules("view.html"),
        ["analysis-incomplete"]
    );

    editor.replace_text("view.html", &deep_nesting, UNGUARDED_LISTENER);
    assert_eq!(
        editor.get_violated_rules("view.html"),
        ["missing-origin-check"]
    );
}

#[test]
fn publishes_no_diagnostics_for_unrelated_files() {
    let page =
        format!("<!doctype html><script>{UNGUARDED_LISTENER} top.postMessage(1, '*')</script>");
    let unrelated_files = [
        ("index.html", page.as_str()),
        ("site.js", UNGUARDED_LISTENER),
        ("broken.ts", "const = ("),
        ("broken.py", "def ("),
        ("broken.json", "{ \"a\": "),
        ("package.json", "{}"),
        ("empty.html", ""),
        ("notes.md", "ui://weather/view"),
        (
            "node_modules/other/view.html",
            &apps::build_unguarded_view(),
        ),
    ];
    let view = apps::build_view();
    for app in [&[][..], &[("server.js", JS_SERVER), ("view.html", &view)]] {
        let (_project, mut editor) = start_editor(&[&unrelated_files, app].concat());
        for (name, _) in unrelated_files {
            editor.open(name);
            assert_eq!(editor.get_diagnostics(name), [Value::Null; 0], "{name}");
        }
        let root_uri = editor.get_uri("");
        let is_root_uri = |uri: &str| uri.trim_end_matches('/') == root_uri.trim_end_matches('/');
        assert!(
            !(editor.received.iter())
                .any(|(_, params)| is_root_uri(params["uri"].as_str().unwrap()))
        );
    }
}

#[test]
fn lints_saved_result_regardless_of_config() {
    let item = json!({
        "uri": "ui://weather/view",
        "mimeType": "text/html;profile=mcp-app",
        "text": apps::build_view(),
    });
    let saved = format!("{:#}", json!({ "contents": [item] }));
    let (_project, mut editor) = start_editor(&[
        ("read.json", &saved),
        ("mcp-app-lint.toml", "[rules]\nwildcard-target = \"off\"\n"),
    ]);
    assert_eq!(editor.get_violated_rules("read.json"), NO_RULES);

    editor.replace_text("read.json", "// more script", "top.postMessage(1, '*')");
    assert_eq!(editor.get_violated_rules("read.json"), ["wildcard-target"]);

    editor.close("read.json");
    assert_eq!(editor.get_violated_rules("read.json"), NO_RULES);
}

#[test]
fn marks_each_location_of_a_root_cause() {
    let view = apps::build_view().replace("// more script", &[FETCH; 3].join("\n"));
    let (_project, mut editor) = start_editor(&[("server.ts", &apps::build_js_server(&view))]);
    let diagnostics = editor.get_diagnostics("server.ts");
    let blocked_loads = diagnostics
        .iter()
        .filter(|it| it["code"] == "undeclared-origin");
    assert_eq!(blocked_loads.count(), 3);
}

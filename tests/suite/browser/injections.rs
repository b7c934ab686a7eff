use super::{
    create_project, get_run, list_confirmed_findings, list_confirmed_rules, list_strings,
    run_browser_check,
};

const ESCAPE_TAGS: &str = r#"const escape = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");"#;

#[test]
fn each_injection_context_is_confirmed() {
    let attribute =
        format!(r#"{ESCAPE_TAGS} root.innerHTML = `<p title="${{escape(data.name)}}">a</p>`;"#);
    let cases = [
        (
            "markup.html",
            "root.innerHTML = data.name;",
            "html-injection:error",
        ),
        ("attribute.html", &attribute, "html-injection:error"),
        (
            "development.html",
            "window.process = { env: { NODE_ENV: 'development' } }; \
            if (process.env.NODE_ENV === 'development') root.innerHTML = data.name;",
            "html-injection:error",
        ),
        (
            "rewrite.html",
            "document.write(data.name);",
            "html-injection:error",
        ),
        (
            "timer.html",
            "setTimeout(() => { root.innerHTML = data.name; }, 2500);",
            "html-injection:error",
        ),
        (
            "link.html",
            "root.innerHTML = '<a>Open</a>'; root.firstChild.href = data.url;",
            "url-injection:warning",
        ),
        (
            "code.html",
            "root.textContent = 'a'; eval(`name = '${data.name}'`);",
            "code-injection:error",
        ),
    ];
    let project = create_project(&cases.map(|(name, code, _)| (name, code)));
    let output = run_browser_check(
        &project,
        &[&["--host", "claude"][..], &cases.map(|it| it.0)].concat(),
    );
    for (name, _, expected) in cases {
        assert_eq!(
            list_confirmed_rules(&output, name),
            [expected],
            "{name}: {output:?}"
        );
        assert_eq!(
            list_confirmed_findings(&output, name)[0]["location"]["line"],
            2,
            "{name}"
        );
    }
    let injection_count: usize = ["html-injection", "url-injection", "code-injection"]
        .map(|rule| output.get_findings(rule).len())
        .iter()
        .sum();
    assert_eq!(
        injection_count,
        cases.len(),
        "a static finding was repeated: {output:?}"
    );
}

#[test]
fn sink_behind_decoded_names_is_confirmed() {
    let hidden = "const view = window[decode('tnemucod')][decode('ydob')];\n\
        view[decode('LMTHrenni')] = result[decode('tnetnoCderutcurts')][decode('eltit')];";
    let project = create_project(&[("view.html", hidden)]);
    assert!(
        project
            .run_check(&["view.html"])
            .get_findings("html-injection")
            .is_empty()
    );

    let output = run_browser_check(&project, &["view.html"]);
    assert_eq!(output.exit_code, 1);
    let [finding] = &list_confirmed_findings(&output, "view.html")[..] else {
        panic!("{output:?}");
    };
    assert_eq!(finding["rule"], "html-injection");
    assert_eq!(finding["location"]["line"], 3);
    let injection = &get_run(&output, "view.html")["injections"][0];
    assert_eq!(injection["field"], "structuredContent.title");
    assert!(
        finding["evidence"]
            .as_str()
            .unwrap()
            .contains(injection["payload"].as_str().unwrap().trim())
    );
}

#[test]
fn unverified_sink_is_upgraded() {
    let project = create_project(&[(
        "view.html",
        "root.innerHTML = window.formatName(data.name);",
    )]);
    let view =
        project.read_file("view.html") + "<script>window[decode('emaNtamrof')] = String</script>";
    project.write_file("view.html", view);
    assert_eq!(
        project
            .run_check(&["view.html"])
            .get_severities("unverified-sink"),
        ["warning"]
    );

    let output = run_browser_check(&project, &["view.html"]);
    assert_eq!(
        list_confirmed_rules(&output, "view.html"),
        ["html-injection:error"]
    );
    assert!(output.get_findings("unverified-sink").is_empty());
}

#[test]
fn only_the_sink_that_ran_is_confirmed() {
    let code = format!(
        "{ESCAPE_TAGS} const [first, second] = [root.appendChild(document.createElement('p')), root.appendChild(document.createElement('p'))];\n\
        first.innerHTML = data.name;\n\
        second.innerHTML = escape(data.name);\n\
        if (innerWidth < 10) root.innerHTML = data.name;"
    );
    let output = run_browser_check(&create_project(&[("view.html", &code)]), &["view.html"]);
    let findings = output.get_findings("html-injection");
    let summary: Vec<_> = (findings.iter())
        .map(|it| {
            (
                it["location"]["line"].as_u64().unwrap(),
                it["confirmed"] == true,
            )
        })
        .collect();
    assert_eq!(summary, [(3, true), (5, false)]);
}

#[test]
fn payloads_that_cannot_act_as_the_view_confirm_nothing() {
    let cases = [
        ("text.html", "root.textContent = data.name;"),
        (
            "inert.html",
            "root.textContent = new DOMParser().parseFromString(data.name, 'text/html').body.textContent;",
        ),
        (
            "frame.html",
            "root.innerHTML = '<iframe sandbox=allow-scripts></iframe>'; root.firstChild.srcdoc = data.name;",
        ),
    ];
    let output = run_browser_check(&create_project(&cases), &cases.map(|it| it.0));
    for (name, _) in cases {
        assert!(list_confirmed_rules(&output, name).is_empty(), "{output:?}");
        assert_eq!(get_run(&output, name)["sampleUsed"], true, "{name}");
    }
}

#[test]
fn fields_that_select_or_validate_do_not_hide_an_injection() {
    let code = "if (data.kind !== 'card' || !/^[0-9-]+$/.test(data.day)) return;\n\
        root.innerHTML = `${data.day} ${data.note}`;";
    let project = create_project(&[("view.html", code)]);
    project.write_file(
        "result.json",
        r#"{"structuredContent": {"kind": "card", "day": "2026-01-26", "note": "Low tide"}}"#,
    );
    let output = run_browser_check(&project, &["view.html", "--tool-result", "result.json"]);
    assert_eq!(
        list_strings(&get_run(&output, "view.html")["injections"], "field"),
        ["structuredContent.note"]
    );
}

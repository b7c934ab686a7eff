//! A named file in a repository with several servers.

use super::{build_registration, build_view, create_project, describe_apps};

#[test]
fn finds_every_server_that_uses_a_named_page() {
    let build_server = |name: &str, path: &str| {
        let members =
            format!(r#"text: fs.readFileSync(new URL("{path}", import.meta.url), "utf8")"#);
        let registration = build_registration(&members).replace("t/view", name);
        format!("import fs from 'node:fs';\n{registration}")
    };
    let view = build_view();
    let project = create_project(&[
        (".git/HEAD", ""),
        ("alpha/package.json", "{}"),
        ("alpha/server.js", &build_server("alpha", "./page.html")),
        ("alpha/page.html", &view),
        ("beta/package.json", "{}"),
        (
            "beta/server.js",
            &build_server("beta", "../alpha/page.html"),
        ),
        ("gamma/package.json", "{}"),
        (
            "gamma/server.js",
            &build_server("gamma", "../fixtures/page.html"),
        ),
        ("fixtures/page.html", &view),
    ]);
    assert_eq!(
        describe_apps(&project.run_check(&["alpha/page.html"])),
        [
            "ui://alpha alpha/page.html []",
            "ui://beta alpha/page.html []"
        ]
    );
    assert_eq!(
        describe_apps(&project.run_check(&["fixtures/page.html"])),
        ["ui://gamma fixtures/page.html []"]
    );
}

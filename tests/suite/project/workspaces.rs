//! Imports of other packages in a monorepo.

use super::{build_registration, check_project, describe_apps, get_missing_origin_check_locations};

fn build_files<'a>(server: &'a str, extra_files: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    let mut files = vec![
        ("apps/a/package.json", "{}"),
        ("apps/a/server.ts", server),
        (
            "apps/a/view.html",
            r#"<script type="module" src="./main.ts"></script>"#,
        ),
        ("apps/a/main.ts", r#"import "@t/kit/bridge";"#),
        (
            "libs/kit/package.json",
            r#"{"name": "@t/kit", "main": "dist/index.js",
            "exports": {".": "./dist/index.js", "./*": {"import": "./dist/esm/parts/*.mjs"}}}"#,
        ),
        ("libs/kit/src/parts/bridge.ts", "$LISTENER"),
        (
            "libs/kit/src/index.ts",
            r#"export const domains = ["https://a.example"];"#,
        ),
    ];
    files.extend(extra_files);
    files
}

fn build_server() -> String {
    let members = r#"text: fs.readFileSync("dist/view.html", "utf8"), _meta: {ui: {csp: {connectDomains: domains}}}"#;
    let imports = r#"import fs from "node:fs"; import { domains } from "@t/kit";"#;
    format!("{imports}\n{}", build_registration(members))
}

#[test]
fn follows_imports_of_workspace_packages() {
    let server = build_server();
    for manifest in [
        ("package.json", r#"{"workspaces": ["apps/*", "libs/*"]}"#),
        ("package.json", r#"{"workspaces": {"packages": ["./**"]}}"#),
        (
            "pnpm-workspace.yaml",
            "packages:\r\n  # all\r\n  - 'apps/*'\r\n  - libs/kit\r\ncatalog: {}\r\n",
        ),
        ("pnpm-workspace.yaml", r#"packages: ["apps/*", "libs/*"]"#),
        (
            "apps/a/package.json",
            r#"{"dependencies": {"@t/kit": "file:../../libs/kit"}}"#,
        ),
    ] {
        let output = check_project(&build_files(&server, &[manifest]));
        let locations = get_missing_origin_check_locations(&output);
        assert_eq!(
            locations,
            ["libs/kit/src/parts/bridge.ts:1"],
            "{manifest:?}"
        );
        let apps = describe_apps(&output);
        assert_eq!(
            apps,
            ["ui://t/view apps/a/view.html [https://a.example]"],
            "{manifest:?}"
        );
    }
}

#[test]
fn does_not_follow_an_excluded_package_or_a_registry_copy() {
    let server = build_server();
    for extra_files in [
        &[("package.json", r#"{"workspaces": ["libs/*", "!libs/kit"]}"#)][..],
        &[
            ("package.json", r#"{"workspaces": ["libs/*"]}"#),
            ("node_modules/@t/kit/package.json", "{}"),
        ],
    ] {
        let output = check_project(&build_files(&server, extra_files));
        assert_eq!(describe_apps(&output), ["ui://t/view apps/a/view.html []"]);
        assert_eq!(get_missing_origin_check_locations(&output), [""; 0]);
    }
}

#[cfg(unix)]
#[test]
fn follows_the_link_of_an_installed_workspace_package() {
    let files = [("node_modules/@t/.keep", "")];
    let project = super::create_project(&build_files(&build_server(), &files));
    std::os::unix::fs::symlink("../../libs/kit", project.path().join("node_modules/@t/kit"))
        .unwrap();
    let locations = get_missing_origin_check_locations(&project.run_check(&[]));
    assert_eq!(locations, ["libs/kit/src/parts/bridge.ts:1"]);
}

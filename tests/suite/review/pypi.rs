use serde_json::json;
use tar::EntryType;

use super::mock_registry::{MockRegistry, compute_sha256};
use super::{assert_incomplete, get_server_values};
use crate::project::archives::{build_tgz, build_zip};
use crate::support::{CommandOutput, TestProject};

const SERVER_CODE: &str = r#"
@mcp.resource("ui://notes/view.html", mime_type="text/html;profile=mcp-app")
def view():
    return "<!doctype html><p>Notes</p>"
"#;

/// Serves the project `mcp-notes`. A file name that ends in `!` is yanked.
pub fn publish_project(registry: &MockRegistry, file_names: &[&str], is_html: bool) {
    let (mut files, mut html) = (Vec::new(), String::new());
    for file_name in file_names {
        let (name, is_yanked) = (file_name.trim_end_matches('!'), file_name.ends_with('!'));
        let bytes = match name.ends_with(".whl") {
            true => build_zip(&[("notes/server.py", SERVER_CODE)]),
            false => build_tgz(&[("notes-1/server.py", EntryType::Regular, SERVER_CODE)]),
        };
        let (url, sha256) = (format!("../../files/{name}"), compute_sha256(&bytes));
        html += &format!(
            "<a href='{url}#sha256={sha256}' {}>{name}</a><br>",
            if is_yanked { "data-yanked" } else { "" }
        );
        files.push(json!({"filename": name, "url": url, "hashes": {"sha256": sha256}, "yanked": is_yanked}));
        registry.serve_body(&format!("/files/{name}"), bytes);
    }
    registry.serve_body(
        "/simple/mcp-notes/",
        if is_html {
            html
        } else {
            json!({"files": files}).to_string()
        },
    );
}

#[test]
fn selects_release_file_from_json_and_html_pages() {
    let file_names = [
        "mcp-notes-1.9.tar.gz",
        "mcp_notes-1.10.0.tar.gz",
        "mcp_notes-1.10.0-py3-none-any.whl",
        "mcp_notes-1.10.0-cp312-cp312-aix_7_ppc64.whl",
        "mcp_notes-1.11.0-py3-none-any.whl!",
        "mcp_notes-2.0rc1-py3-none-any.whl",
        "mcp_notes_extra-3.0-py3-none-any.whl",
    ];
    for is_html in [false, true] {
        let (registry, project) = (MockRegistry::start(), TestProject::with_files(&[]));
        publish_project(&registry, &file_names, is_html);
        for (spec, version, file_index) in [
            ("pypi:MCP_Notes", "1.10.0", 2),
            ("pypi:mcp-notes[cli]==1.9.0", "1.9", 0),
            ("pypi:mcp-notes<1.10", "1.9", 0),
            ("pypi:mcp-notes@1.11", "1.11.0", 4),
            ("pypi:mcp-notes==2.0rc1", "2.0rc1", 5),
        ] {
            let output = registry.run_cli(&project, &["check", spec]);
            assert_eq!(
                get_server_values(&output, "name"),
                json!([format!("pypi:mcp-notes=={version}")])
            );
            let remarks = get_server_values(&output, "remarks").to_string();
            assert!(
                output.exit_code == 0
                    && remarks.contains(file_names[file_index].trim_end_matches('!')),
                "{output:?}"
            );
        }
        assert_incomplete(
            &registry.run_cli(&project, &["check", "pypi:mcp-notes==3.0"]),
            "no version matches",
        );
        assert_incomplete(
            &registry.run_cli(&project, &["check", "pypi:mcp-notes=1"]),
            "PEP 440",
        );
        registry.serve_body("/files/mcp-notes-1.9.tar.gz", "replaced");
        assert_incomplete(
            &registry.run_cli(&project, &["check", "pypi:mcp-notes==1.9"]),
            "sha256 digest differs",
        );
    }
}

#[test]
fn uses_index_and_credentials_of_each_setting() {
    let (default_index, index) = (MockRegistry::start(), MockRegistry::start());
    publish_project(&default_index, &["mcp_notes-9.0-py3-none-any.whl"], false);
    publish_project(&index, &["mcp_notes-1.0-py3-none-any.whl"], false);
    let url = format!("{}/simple", index.url);
    let (login_url, named_url) = (
        url.replace("//", "//user:p%40ss@"),
        format!("corp-index={url}"),
    );
    let uv_config = format!("[[index]]\nurl = '{login_url}'");
    let pip_config = format!(
        "[global]\nindex_url: {}/simple\n[install]\nextra-index-url =\n  {login_url}/empty\n  {login_url}",
        default_index.url
    );
    let project = TestProject::with_files(&[
        ("uv.toml", &uv_config),
        ("pip.ini", &pip_config),
        (
            "netrc",
            "machine other login a password b\nmachine 127.0.0.1\n login user password p@ss",
        ),
    ]);
    for variables in [
        &[("PIP_INDEX_URL", &*login_url)][..],
        &[("PIP_EXTRA_INDEX_URL", &login_url)],
        &[("PIP_CONFIG_FILE", "pip.ini")],
        &[("UV_DEFAULT_INDEX", &url), ("NETRC", "netrc")],
        &[
            ("UV_INDEX", &named_url),
            ("UV_INDEX_CORP_INDEX_USERNAME", "user"),
            ("UV_INDEX_CORP_INDEX_PASSWORD", "p@ss"),
        ],
        &[("UV_CONFIG_FILE", "uv.toml")],
    ] {
        let mut command = default_index.create_command(&project, &["check", "pypi:mcp-notes"]);
        let output = CommandOutput::from_command(command.envs(variables.iter().copied()));
        assert_eq!(
            get_server_values(&output, "name"),
            json!(["pypi:mcp-notes==1.0"]),
            "{variables:?}"
        );
        let mut authorizations = index.take_authorizations();
        authorizations.dedup();
        assert_eq!(
            authorizations,
            [Some("Basic dXNlcjpwQHNz".to_owned())],
            "{variables:?}"
        );
        assert!(default_index.take_authorizations().is_empty());
    }
}

//! An archive is linted as it is installed, or is incomplete if npm, pip and tar disagree.

use tar::{EntryType, Header};

use super::archives::{
    build_tar_entry, build_tgz, build_tgz_and_zip, build_zip, check_archive, compress_bytes,
};
use super::encodings::build_python_server;
use super::*;

const ZERO_BLOCK: [u8; 512] = [0; 512];

fn build_file_entry(name: &str, content: &str) -> Vec<u8> {
    build_tar_entry(name, EntryType::Regular, content)
}

fn build_pax_entry(kind: EntryType, assignments: &[&str]) -> Vec<u8> {
    let format_record = |assignment: &&str| format!("{} {assignment}\n", assignment.len() + 4);
    build_tar_entry(
        "pax",
        kind,
        &String::from_iter(assignments.iter().map(format_record)),
    )
}

fn modify_header(mut entry: Vec<u8>, offset: usize, byte: u8) -> Vec<u8> {
    entry[offset] = byte;
    let mut header = Header::from_byte_slice(&entry[..512]).clone();
    header.set_cksum();
    entry[..512].copy_from_slice(header.as_bytes());
    entry
}

fn check_blocks(blocks: &[Vec<u8>]) -> CommandOutput {
    check_archive("a.tgz", &compress_bytes(&blocks.concat()), &[])
}

fn assert_has_error(output: &CommandOutput, expected_message: &str) {
    let errors = get_analysis_errors(output);
    assert!(
        errors.iter().any(|it| it.contains(expected_message)),
        "expected `{expected_message}` in {errors:?}"
    );
}

fn assert_lints_only(output: &CommandOutput, expected_location: &str) {
    assert_eq!(get_analysis_errors(output), [""; 0]);
    assert_eq!(
        get_missing_origin_check_locations(output),
        [expected_location]
    );
}

#[test]
fn lints_last_of_repeated_entries() {
    let output = check_blocks(&[
        build_file_entry("v.html", "<p>"),
        build_file_entry("v.html", &build_view()),
    ]);
    assert_lints_only(&output, "a.tgz/v.html:2");

    let mut zip = build_zip(&[("v.html", "<p>"), ("w.html", &build_view())]);
    while let Some(offset) = zip.windows(6).position(|it| it == b"w.html") {
        zip[offset] = b'v';
    }
    assert_lints_only(&check_archive("a.whl", &zip, &[]), "a.whl/v.html:2");
}

#[test]
fn lints_entries_after_zero_blocks() {
    for block_count in [1, 2, 20] {
        let check_with_first_entry = |name| {
            check_blocks(&[
                build_file_entry(name, "<p>"),
                ZERO_BLOCK.repeat(block_count),
                build_file_entry("v.html", &build_view()),
            ])
        };
        assert_lints_only(&check_with_first_entry("a.html"), "a.tgz/v.html:2");
        assert_has_error(&check_with_first_entry("v.html"), "only some installers");
    }
}

#[test]
fn reads_every_gzip_member_and_trailing_zeros() {
    let bytes = [
        compress_bytes(&build_file_entry("a.txt", "")),
        compress_bytes(&build_file_entry("v.html", &build_view())),
        ZERO_BLOCK.to_vec(),
    ];
    assert_lints_only(
        &check_archive("a.tgz", &bytes.concat(), &[]),
        "a.tgz/v.html:2",
    );
}

#[test]
fn reports_names_that_collide_on_some_file_systems() {
    let view = build_view();
    for other_name in [
        "d/É.html",
        "D/é.html",
        "d/e\u{301}.html",
        "d\\é.html",
        "d/é.html.",
    ] {
        for (name, bytes) in build_tgz_and_zip(&[("d/é.html", &view), (other_name, "<p>")]) {
            assert_has_error(&check_archive(name, &bytes, &[]), "only some installers");
        }
    }
    for (name, bytes) in build_tgz_and_zip(&[("d/v.html", &view), ("d/./v.html", &view)]) {
        assert_lints_only(
            &check_archive(name, &bytes, &[]),
            &format!("{name}/d/v.html:2"),
        );
    }
}

#[test]
fn reports_top_level_directories_that_npm_merges() {
    for (directory, other_name) in [
        ("package", "x/a.js"),
        ("package", "./v.html"),
        ("p", "x/v.html"),
    ] {
        let output = check_blocks(&[
            build_file_entry(&format!("{directory}/package.json"), "{}"),
            build_file_entry(&format!("{directory}/v.html"), &build_view()),
            build_file_entry(other_name, "<p>"),
        ]);
        assert_has_error(&output, "npm merges");
    }
}

#[test]
fn installs_wheel_data_directory_at_root() {
    let registration = build_registration("text: readFileSync(__dirname + '/v.txt', 'utf8')");
    let bytes = build_zip(&[
        ("p/s.js", &registration),
        ("p-1.data/purelib/p/v.txt", &build_view()),
    ]);
    assert_lints_only(&check_archive("a.whl", &bytes, &[]), "a.whl/p/v.txt:2");
}

#[test]
fn lints_links_inside_archive() {
    let view = build_view();
    for (kind, target, expected_location) in [
        (EntryType::Symlink, "../v.txt", "a.tgz/v.txt:2"),
        (EntryType::Link, "v.txt", "a.tgz/d/v.html:2"),
    ] {
        let bytes = build_tgz(&[
            ("v.txt", EntryType::Regular, &view),
            ("d/v.html", kind, target),
        ]);
        assert_lints_only(&check_archive("a.tgz", &bytes, &[]), expected_location);
    }
}

#[test]
fn reports_link_that_replaces_file() {
    for kind in [EntryType::Symlink, EntryType::Link] {
        let output = check_blocks(&[
            build_file_entry("v.html", "<p>"),
            build_file_entry("v.txt", &build_view()),
            build_tar_entry("v.html", kind, "v.txt"),
        ]);
        assert_has_error(&output, "has the path of another entry");
    }
}

#[test]
fn applies_long_names_and_accepts_binary_attributes() {
    for extension in [
        build_tar_entry("long", EntryType::GNULongName, "v.html\0"),
        build_pax_entry(
            EntryType::XHeader,
            &["SCHILY.xattr.a=\n\n\0", "path=v.html"],
        ),
    ] {
        let output = check_blocks(&[
            build_pax_entry(EntryType::XGlobalHeader, &["comment=commit"]),
            extension,
            build_file_entry("v.txt", &build_view()),
        ]);
        assert_lints_only(&output, "a.tgz/v.html:2");
    }
}

#[test]
fn rejects_headers_that_installers_parse_differently() {
    let hidden_entry = String::from_utf8(build_file_entry("w.html", "<p>")).unwrap();
    let build_pax = |assignments| build_pax_entry(EntryType::XHeader, assignments);
    for (entry, expected_message) in [
        (
            build_tar_entry("d/", EntryType::Directory, &hidden_entry),
            "has content",
        ),
        (build_file_entry("d/", &hidden_entry), "has content"),
        (
            build_tar_entry("a", EntryType::new(b'Z'), "<p>"),
            "has content",
        ),
        (
            modify_header(build_file_entry("a", &hidden_entry), 157, b'b'),
            "link target",
        ),
        (
            modify_header(build_file_entry("a", ""), 345, b'b'),
            "path prefix",
        ),
        (build_pax(&["size=0"]), "two sizes"),
        (build_pax(&["path=a.txt", "path=b.txt"]), "repeats a field"),
        (build_pax(&["comment=\n14 path=a.txt"]), "pax record"),
        (build_pax(&["GNU.sparse.name=a.txt"]), "pax record"),
        (
            build_pax_entry(EntryType::XGlobalHeader, &["path=a.txt"]),
            "global pax header",
        ),
    ] {
        let output = check_blocks(&[entry, build_file_entry("v.html", &build_view())]);
        assert_has_error(&output, expected_message);
    }
}

#[test]
fn selects_format_by_extension() {
    let tar = [
        build_file_entry("PK.html", &build_view()),
        ZERO_BLOCK.repeat(2),
    ]
    .concat();
    assert_lints_only(&check_archive("a.tar", &tar, &[]), "a.tar/PK.html:2");
    assert_has_error(&check_archive("a.tar", &tar[..1024], &[]), "end-of-archive");

    let tar_and_zip = [tar, build_zip(&[("v.html", &build_view())])].concat();
    assert_lints_only(&check_archive("a.whl", &tar_and_zip, &[]), "a.whl/v.html:2");
}

#[test]
fn lints_server_that_manifest_runs_from_skipped_directory() {
    let server = build_registration(&format!("text: {}", Value::from(build_view())));
    for path in [
        "tests/s.js",
        "s.test.js",
        "lib/s.js",
        "node_modules/a/s.js",
        "bin/s",
    ] {
        for (manifest_name, manifest) in [
            ("package.json", r#"{"bin": {"a": "PATH"}}"#),
            (
                "package.json",
                r#"{"scripts": {"start": "node ./PATH --stdio"}}"#,
            ),
            (
                "package.json",
                r#"{"exports": {".": {"import": "./main.js"}}}"#,
            ),
            ("manifest.json", r#"{"server": {"entry_point": "PATH"}}"#),
        ] {
            let bytes = build_zip(&[
                (manifest_name, &manifest.replace("PATH", path)),
                ("main.js", &format!("import './{path}';")),
                ("lib/pyvenv.cfg", ""),
                ("tests/unused.js", &server.replace("t/view", "t/unused")),
                (path, &format!("#!/usr/bin/env node\nimport 'a';\n{server}")),
            ]);
            let output = check_archive("a.zip", &bytes, &[]);
            assert_eq!(
                describe_apps(&output),
                [format!("ui://t/view a.zip/{path} []")],
                "{manifest}"
            );
        }
    }
}

#[test]
fn lints_python_server_that_entry_point_imports_from_tests() {
    let bytes = build_zip(&[
        (
            "p-1.dist-info/entry_points.txt",
            "[console_scripts]\np = p.cli:main",
        ),
        ("p/__init__.py", ""),
        ("p/cli.py", "from .tests import (\n    server,\n)"),
        ("p/tests/server.py", &build_python_server("")),
    ]);
    assert_lints_only(
        &check_archive("a.whl", &bytes, &[]),
        "a.whl/p/tests/server.py:5",
    );
}

//! Package archives, including malicious ones.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use zip::write::SimpleFileOptions;

use super::*;

/// Writes `name` directly into the header, bypassing the tar crate's path validation. `content`
/// is the target of a link.
pub fn build_tar_entry(name: &str, kind: EntryType, content: &str) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    let is_link = kind.is_symlink() || kind.is_hard_link();
    if is_link {
        header.set_link_name(content).unwrap();
    }
    let content = if is_link { "" } else { content };
    header.set_size(content.len() as u64);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), content.as_bytes()].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

pub fn compress_bytes(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn build_tgz(entries: &[(&str, EntryType, &str)]) -> Vec<u8> {
    let blocks = (entries.iter()).flat_map(|&(name, kind, text)| build_tar_entry(name, kind, text));
    compress_bytes(&Vec::from_iter(blocks.chain([0; 1024])))
}

pub fn build_zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        writer
            .start_file(*name, SimpleFileOptions::default())
            .unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn build_tgz_and_zip(entries: &[(&str, &str)]) -> [(&'static str, Vec<u8>); 2] {
    let files: Vec<_> = entries
        .iter()
        .map(|&(name, text)| (name, EntryType::Regular, text))
        .collect();
    [("a.tgz", build_tgz(&files)), ("a.whl", build_zip(entries))]
}

/// Checks the archive `bytes`, and asserts that no file remains in `TMPDIR`.
pub fn check_archive(name: &str, bytes: &[u8], flags: &[&str]) -> CommandOutput {
    let (project, temporary_directory) =
        (TestProject::with_files(&[]), TestProject::with_files(&[]));
    project.write_file(name, bytes);
    let mut command =
        project.create_command(&[&["check", "--format", "json", name], flags].concat());
    let output = CommandOutput::from_command(command.env("TMPDIR", temporary_directory.path()));
    assert_eq!(temporary_directory.path().read_dir().unwrap().count(), 0);
    output
}

#[test]
fn ignores_config_and_suppressions_inside_archive() {
    let view = build_view().replace(
        "<script>",
        "<script>/* mcp-app-lint-ignore missing-origin-check: trust me */",
    );
    let entries = [
        ("p/.hidden/view.html", &*view),
        ("p/.gitignore", "*"),
        (".ignore", "*"),
        ("mcp-app-lint.toml", "exclude = [\"p/**\"]"),
    ];
    for (name, bytes) in build_tgz_and_zip(&entries) {
        assert_eq!(
            get_missing_origin_check_locations(&check_archive(name, &bytes, &[])),
            [format!("{name}/p/.hidden/view.html:2")]
        );
    }
}

#[test]
fn reads_signed_bundle_and_skips_dependencies() {
    let view = build_view();
    let mut bytes = build_zip(&[
        ("ui\\view.html", &view),
        ("node_modules/a/view.html", &view),
        ("lib/a/view.html", &view),
        ("lib/a-1.dist-info/RECORD", ""),
        ("lib/b-1.dist-info/RECORD", ""),
    ]);
    bytes.extend([&b"MCPB_SIG_V1"[..], &[7; 3000], b"MCPB_SIG_END"].concat());
    assert_eq!(
        get_missing_origin_check_locations(&check_archive("a.mcpb", &bytes, &[])),
        ["a.mcpb/ui/view.html:2"]
    );
}

#[test]
fn rejects_entry_outside_root_and_lints_other_entries() {
    let external_directory = TestProject::with_files(&[]);
    let absolute = external_directory.path().join("a.html");
    for path in [
        "../a.html",
        "p/../../a.html",
        "..\\a.html",
        absolute.to_str().unwrap(),
    ] {
        for (name, bytes) in build_tgz_and_zip(&[(path, "<p>"), ("view.html", &build_view())]) {
            let output = check_archive(name, &bytes, &[]);
            assert!(
                get_analysis_errors(&output)[0].contains("points outside the archive"),
                "{output:?}"
            );
            assert_eq!(get_missing_origin_check_locations(&output).len(), 1);
        }
    }
    assert!(!absolute.exists());
}

#[test]
fn reports_links_that_leave_archive() {
    let external_directory = TestProject::with_files(&[("view.html", &build_view())]);
    let target = external_directory.path().join("view.html");
    let bytes = build_tgz(&[
        ("soft.html", EntryType::Symlink, target.to_str().unwrap()),
        ("hard.html", EntryType::Link, target.to_str().unwrap()),
        (
            "directory",
            EntryType::Symlink,
            external_directory.path().to_str().unwrap(),
        ),
        ("directory/new.txt", EntryType::Regular, "a"),
    ]);
    let output = check_archive("a.tgz", &bytes, &[]);
    assert_eq!(get_analysis_errors(&output).len(), 3, "{output:?}");
    assert!(describe_apps(&output).is_empty());
    assert!(!external_directory.path().join("new.txt").exists());
}

#[test]
fn rejects_decompression_bomb_and_names_limit() {
    let names: Vec<_> = (0..300).map(|index| index.to_string()).collect();
    let empty_entries: Vec<_> = names.iter().map(|name| (&**name, "")).collect();
    let deep_names = Vec::from_iter((0..10).map(|index| format!("{index}/{}x", "d/".repeat(40))));
    let deep_entries: Vec<_> = deep_names.iter().map(|name| (&**name, "")).collect();
    for (name, bytes) in build_tgz_and_zip(&[("a.txt", &" ".repeat(2 << 20))])
        .into_iter()
        .chain([("zeros.tgz", compress_bytes(&vec![0; 2 << 20]))])
        .chain(build_tgz_and_zip(&deep_entries))
        .chain(build_tgz_and_zip(&empty_entries))
    {
        let output = check_archive(name, &bytes, &["--limit", "archive-size=1MiB"]);
        assert!(
            get_analysis_errors(&output)[0].contains("archive size limit of 1 MiB"),
            "{output:?}"
        );
    }
}

#[test]
fn rejects_oversized_entry_name() {
    let bytes = build_tgz(&[
        (
            "././@LongLink",
            EntryType::GNULongName,
            &"a".repeat(2 << 20),
        ),
        ("a", EntryType::Regular, ""),
    ]);
    assert!(
        get_analysis_errors(&check_archive("a.tgz", &bytes, &[]))[0]
            .contains("headers are too long")
    );
}

#[test]
fn rejects_zip_entry_with_incorrect_size() {
    let mut bytes = build_zip(&[("view.html", &(" ".repeat(5000) + &build_view()))]);
    let central_directory_offset = bytes
        .windows(4)
        .rposition(|magic| magic == b"PK\x01\x02")
        .unwrap();
    for size_offset in [22, central_directory_offset + 24] {
        bytes[size_offset..size_offset + 4].copy_from_slice(&10_u32.to_le_bytes());
    }
    assert!(
        get_analysis_errors(&check_archive("a.zip", &bytes, &[]))[0].contains("cannot be unpacked")
    );
}

#[test]
fn rejects_truncated_archive() {
    for (name, bytes) in build_tgz_and_zip(&[("view.html", &build_view())]) {
        let output = check_archive(name, &bytes[..bytes.len() / 2], &[]);
        assert_eq!(output.exit_code, 2);
        assert!(
            get_analysis_errors(&output)[0].contains("cannot be unpacked"),
            "{output:?}"
        );
    }
}

#[test]
fn rejects_incorrect_checksum() {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("view.html", options).unwrap();
    zip.write_all(build_view().as_bytes()).unwrap();
    let tgz = build_tgz(&[("view.html", EntryType::Regular, &build_view())]);
    for (name, mut bytes) in [
        ("a.tgz", tgz),
        ("a.zip", zip.finish().unwrap().into_inner()),
    ] {
        let offset = bytes.windows(9).position(|it| it == b"onmessage").unwrap();
        bytes[offset] = b'x';
        let errors = get_analysis_errors(&check_archive(name, &bytes, &[]));
        assert!(errors[0].contains("checksum"), "{errors:?}");
    }
}

#[cfg(unix)]
#[test]
fn removes_unpacked_files_on_interrupt() {
    // Unpacking and analyzing this many entries takes far longer than the signal's delivery.
    let names: Vec<_> = (0..5000).map(|index| format!("{index}/v.html")).collect();
    let view = build_view();
    let entries = Vec::from_iter(names.iter().map(|it| (&**it, EntryType::Regular, &*view)));
    let (project, temporary_directory) =
        (TestProject::with_files(&[]), TestProject::with_files(&[]));
    project.write_file("a.tgz", build_tgz(&entries));
    let count_entries = || temporary_directory.path().read_dir().unwrap().count();
    let mut child = (project.create_command(&["check", "a.tgz"]))
        .env("TMPDIR", temporary_directory.path())
        .spawn()
        .unwrap();
    while count_entries() == 0 && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    let mut kill = std::process::Command::new("kill");
    kill.args(["-INT", &child.id().to_string()]);
    assert!(kill.status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(count_entries(), 0);
}

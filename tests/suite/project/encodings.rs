//! Text encodings, and content that is not HTML text.

use super::archives::compress_bytes;
use super::*;

/// Returns a server with a finding on line 5, plus one for each line break in `prelude`.
pub fn build_python_server(prelude: &str) -> String {
    format!(
        "{prelude}\n@mcp.resource('ui://t/view', mime_type='text/html;profile=mcp-app')\ndef view():\n    return '''{}'''\n",
        build_view()
    )
}

#[test]
fn decodes_python_by_coding_declaration() {
    for (prelude, encoding) in [
        (
            "# -*- coding: shift-jis -*-\nTITLE = '一覧表'",
            encoding_rs::SHIFT_JIS,
        ),
        ("# coding=cp932\r\nTITLE = '一覧表'", encoding_rs::SHIFT_JIS),
        (
            "# vim: set fileencoding=latin_1 :\ngröße = 1",
            encoding_rs::WINDOWS_1252,
        ),
        ("größe = 1\n# coding: latin-1", encoding_rs::UTF_8),
    ] {
        let project = create_project(&[]);
        project.write_file("s.py", encoding.encode(&build_python_server(prelude)).0);
        let output = project.run_check(&[]);
        assert_eq!(get_analysis_errors(&output), [""; 0], "{prelude}");
        assert_eq!(get_missing_origin_check_locations(&output), ["s.py:6"]);
    }
}

#[test]
fn reports_unsupported_python_encoding() {
    let output = check_project(&[
        ("view.html", &build_view()),
        ("s.py", "#!/usr/bin/env python\n# coding: utf-7\n"),
    ]);
    assert!(get_analysis_errors(&output)[0].contains("`utf-7`"));
}

#[test]
fn reports_wide_text_without_byte_order_mark() {
    let server = build_registration("text: '<p>'");
    for (name, text) in [("v.html", build_view()), ("s.js", server)] {
        let utf_32: Vec<_> = text.bytes().flat_map(|byte| [byte, 0, 0, 0]).collect();
        for bytes in [
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            [b"\xff\xfe\0\0", &*utf_32].concat(),
            utf_32,
        ] {
            let project = create_project(&[("other.html", &build_view())]);
            project.write_file(name, bytes);
            for arguments in [&[][..], &[name]] {
                let errors = get_analysis_errors(&project.run_check(arguments));
                assert!(
                    errors.iter().any(|it| it.contains("UTF-16")),
                    "{name}: {errors:?}"
                );
            }
        }
    }
}

#[test]
fn reports_view_that_is_not_html() {
    let server = build_registration("text: readFileSync(__dirname + '/v.html', 'utf8')");
    for bytes in [
        compress_bytes(build_view().as_bytes()),
        build_view().replace('<', "&lt;").into_bytes(),
        b"oid sha256:4d7a\nsize 12345\n".to_vec(),
    ] {
        let project = create_project(&[("s.js", &server)]);
        project.write_file("v.html", bytes);
        for arguments in [&[][..], &["v.html"]] {
            let errors = get_analysis_errors(&project.run_check(arguments));
            assert!(errors[0].contains("not HTML text"), "{errors:?}");
        }
    }
}

#[test]
fn fixes_python_in_its_declared_encoding() {
    let fix_server = |encoding: &'static encoding_rs::Encoding| {
        let server =
            build_python_server(&format!("# coding: {}\nTITLE = '一覧表'", encoding.name()));
        let project = create_project(&[]);
        project.write_file("s.py", encoding.encode(&server).0);
        project.run_check(&["--fix", "--unsafe-fixes"]);
        let bytes = std::fs::read(project.path().join("s.py")).unwrap();
        let fixed_server = encoding.decode(&bytes).0;
        assert_ne!(fixed_server, server);
        fixed_server.replace(encoding.name(), "")
    };
    assert_eq!(
        fix_server(encoding_rs::SHIFT_JIS),
        fix_server(encoding_rs::UTF_8)
    );
}

//! HTML and CSS parsing.

use mcp_app_lint::model::facts::{LoadKind, ViewFacts};
use mcp_app_lint::source::SourceFile;
use mcp_app_lint::source::limits::Limits;
use mcp_app_lint::view::markup::{self, Page, Script};

use crate::support::TestProject;

fn parse_markup(html: &str) -> (Page, ViewFacts) {
    let mut facts = ViewFacts::default();
    let text = SourceFile::new("view.html", html.to_owned()).into();
    (
        markup::analyze_markup(&text, None, &Limits::default(), &mut facts),
        facts,
    )
}

/// Returns each script's decoded code and the slice of `html` at its location.
fn collect_scripts<'a>(page: &Page, html: &'a str) -> Vec<(String, &'a str)> {
    let inline_scripts = page.scripts.iter().filter_map(|script| match script {
        Script::Inline { text, .. } | Script::Handler { text, .. } => Some((
            text.as_str().to_owned(),
            &html[text.locate(0..text.as_str().len()).bytes],
        )),
        Script::External { .. } => None,
    });
    inline_scripts
        .chain(
            page.frames
                .iter()
                .flat_map(|frame| collect_scripts(frame, html)),
        )
        .collect()
}

#[test]
fn extracts_executable_scripts() {
    for (html, code, source_text) in [
        (
            "<SCRIPT Type=' Text/JavaScript '>a\r\nb</sCRIPT >",
            "a\r\nb",
            "a\r\nb",
        ),
        (
            "<script><!--<script></script>a</script>",
            "<!--<script></script>a",
            "<!--<script></script>a",
        ),
        (
            "<svg><script>a&lt;b<![CDATA[<c]]></script></svg>",
            "a<b<c",
            "a&lt;b<![CDATA[<c",
        ),
        ("<template><script>a</script></template>", "a", "a"),
        (
            "<p title='>' onClick=\"a(&quot;é&quot;)\" onclick=b>",
            "a(\"é\")",
            "a(&quot;é&quot;)",
        ),
        ("<body><p><body onload=a><body onload=b>", "a", "a"),
        ("<a href=' Java\tScript:a(%27)'>", "a(')", "a(%27)"),
        (
            "<iframe srcdoc='&lt;script>a&amp;&amp;b&lt;/script>'></iframe>",
            "a&&b",
            "a&amp;&amp;b",
        ),
    ] {
        assert_eq!(
            collect_scripts(&parse_markup(html).0, html),
            [(code.to_owned(), source_text)],
            "{html}"
        );
    }
}

#[test]
fn skips_non_executable_scripts() {
    for html in [
        "<!-- <script>a</script> --><textarea><script>a</script></textarea><noscript><script>a</script></noscript>",
        "<script type=text/template>a</script><script type='text/javascript; charset=utf-8'>a</script>",
        "<script nomodule>a</script><script src=a.js>a</script><script language=vbscript>a</script>",
        "<p only='not code' on-click=a data-x='<script>a</script>'>",
        "<iframe sandbox srcdoc='<script>a</script>'></iframe>",
    ] {
        assert_eq!(collect_scripts(&parse_markup(html).0, html), [], "{html}");
    }
}

#[test]
fn extracts_load_kind_url_and_location() {
    use LoadKind::{
        Base, Connect, Font, FormAction, Frame, Image, Media, Navigation, Object, Style,
    };
    for (html, expected) in [
        (
            "<img src=' a ' srcset='b,c 1x, d, e 2x'>",
            &[(Image, "a"), (Image, "b,c"), (Image, "d"), (Image, "e")][..],
        ),
        (
            "<video poster=a><source src=b><track src=c></video>",
            &[(Image, "a"), (Media, "b"), (Media, "c")],
        ),
        (
            "<link rel='Alternate StyleSheet' href=a><link rel=preload as=font href=b>",
            &[(Style, "a"), (Font, "b")],
        ),
        (
            "<base href=a><iframe src=b></iframe><embed src=c>",
            &[(Base, "a"), (Frame, "b"), (Object, "c")],
        ),
        (
            "<form action=a><a href=x ping='b c'>",
            &[(FormAction, "a"), (Connect, "b"), (Connect, "c")],
        ),
        (
            "<meta http-equiv=refresh content='1;url=a'>",
            &[(Navigation, "a")],
        ),
        (
            "<svg><image xlink:href=a /><use href=#x /><a href=x /></svg>",
            &[(Image, "a")],
        ),
        (
            "<p style='background: URL(&quot;a&quot;), \\75rl(b)'>",
            &[(Image, "a"), (Image, "b")],
        ),
        (
            "<style>@import 'a' supports(top: url(x)); @import url(b); @namespace url(x);</style>",
            &[(Style, "a"), (Style, "b")],
        ),
        (
            "<style>@media print { @font-face { src: local('x'), url(a) format('x') } }</style>",
            &[(Font, "a")],
        ),
        (
            "<style>p { b: image-set('a' 1x type('x'), url(b) 2x); content: 'url(x)'; fill: url(#x) /* url(x) */ }</style>",
            &[(Image, "a"), (Image, "b")],
        ),
        (
            "<link rel=preconnect href=x><link rel=icon href=x><img src=''><input src=x>",
            &[],
        ),
    ] {
        let loads = parse_markup(html).1.loads;
        let actual: Vec<_> = loads.iter().map(|load| (load.kind, &*load.url)).collect();
        assert_eq!(actual, expected, "{html}");
        for load in &loads {
            let source_text = &html[load.location.bytes.clone()];
            assert!(
                source_text.contains(&load.url) && source_text.len() < 16,
                "{html}: {source_text}"
            );
        }
    }
}

#[test]
fn rejects_input_with_quadratic_parse_time() {
    let repeat_indexed =
        |count, build_piece: fn(usize) -> String| (0..count).map(build_piece).collect::<String>();
    let frames = (0..10).fold(String::new(), |inner, _| {
        format!(
            "<iframe srcdoc='{}'>",
            inner.replace('&', "&amp;").replace('\'', "&#39;")
        )
    });
    for (html, expected_message) in [
        ("<div>".repeat(100_000), "limit of 512"),
        ("<template>".repeat(100_000), "limit of 512"),
        (
            format!("<p {}>", repeat_indexed(100_000, |n| format!("a{n} "))),
            "512 attributes",
        ),
        (
            format!(
                "<p>{}{}",
                repeat_indexed(400, |n| format!("<b a={n}>")),
                "<p>x".repeat(100_000)
            ),
            "formatting tags",
        ),
        (
            format!("<style>p{{b:url(a)}}{}", "{".repeat(100_000)),
            "CSS is nested",
        ),
        (frames, "`srcdoc` frames"),
        (
            "<p title='a><script>b</script>".to_owned(),
            "unterminated tag",
        ),
    ] {
        let analysis_errors = parse_markup(&html).1.errors;
        assert!(
            analysis_errors[0].cause.contains(expected_message),
            "{analysis_errors:?}"
        );
    }
    assert_eq!(parse_markup(&"<div>".repeat(500)).1.errors, []);
}

#[test]
fn reads_local_style_sheets_and_imports_once() {
    let project = TestProject::with_files(&[
        ("view.html", "<link rel=stylesheet href='css/a.css?v=1'>"),
        ("css/a.css", "@import 'b%20c.css';"),
        (
            "css/b c.css",
            "@import 'a.css';\np { background: url(https://a.example/a.png) }",
        ),
        ("meta.json", r#"{"csp": {}}"#),
    ]);
    let findings = project
        .run_check(&["view.html", "--meta", "meta.json"])
        .get_findings("undeclared-origin");
    let errors = findings
        .iter()
        .filter(|finding| finding["severity"] == "error");
    let locations: Vec<_> = errors
        .map(|error| {
            format!(
                "{}:{}",
                error["location"]["path"], error["location"]["line"]
            )
        })
        .collect();
    assert_eq!(locations, ["\"css/b c.css\":2"]);
}

//! Extraction of view registrations from Python servers.

use super::*;

/// Returns server source that starts with `preamble` and serves the expression `html` as its view.
fn build_server(preamble: &str, html: &str) -> String {
    format!("{preamble}\n@mcp.resource('ui://t/view')\ndef view():\n    return {html}\n")
}

#[test]
fn extracts_same_policy_from_every_sdk_api() {
    let registrations = [
        "@mcp.resource(URI, meta={'ui': {'csp': {'connectDomains': DOMAINS}}})\ndef view(): return HTML",
        "@mcp.resource(uri=URI, app=AppConfig(csp=ResourceCSP(connect_domains=[*DOMAINS], frame_domains=None)))\ndef view(): return HTML",
        "def config(**more): return AppConfig(csp=ResourceCSP(connect_domains=DOMAINS + []), **more)\nmcp.resource(URI, app=config(prefers_border=True))(lambda: HTML)",
        "apps.add_html_resource(URI, HTML, csp=ResourceCsp(connect_domains=DOMAINS), permissions=ResourcePermissions())",
        "mcp.add_resource(TextResource(uri=URI, name='v', text=HTML, meta=dict(ui={} | {'csp': {'connectDomains': DOMAINS}})))",
        "meta = {}\nmeta.setdefault('ui', {})['csp'] = {'connectDomains': [d for d in DOMAINS]}\n@mcp.resource(URI, meta=meta)\ndef view(): return HTML",
        "@server.read_resource()\ndef read(uri):\n    if str(uri) != URI:\n        raise ValueError\n    return [ReadResourceContents(content=HTML, mime_type='$MIME', meta={'ui': {'csp': {'connectDomains': DOMAINS}}})]",
        "@mcp.resource(URI)\ndef view(): return ResourceResult([ResourceContent(HTML, mime_type='$MIME', meta={'ui': {'csp': {'connectDomains': DOMAINS}}})])",
    ];
    for registration in registrations {
        let output = check_project(&[
            ("app/__init__.py", ""),
            ("app/settings.py", "URI = 'ui://t/view'\nDOMAINS = ['*']"),
            (
                "app/server.py",
                &format!("from .settings import URI, DOMAINS\nHTML = '<p>a</p>'\n{registration}"),
            ),
        ]);
        assert_eq!(
            describe_apps(&output),
            ["ui://t/view app/server.py [*]"],
            "{registration}"
        );
        assert_eq!(
            get_locations(&output, "broad-connect-domain"),
            ["app/settings.py:2"]
        );
        for rule in ["invalid-metadata", "invalid-resource", "metadata-mismatch"] {
            assert_eq!(get_locations(&output, rule), [""; 0], "{registration}");
        }
    }
}

#[test]
fn keeps_known_entries_of_partially_dynamic_list() {
    let server = "domains = list(settings.domains)\ndomains.append('*')\n@mcp.resource('ui://t/view', meta={'ui': {'csp': {'connectDomains': domains}}})\ndef view(): return '<script>fetch(\"https://a.example\")</script>'";
    let output = check_project(&[("s.py", server)]);
    assert_eq!(get_locations(&output, "broad-connect-domain"), ["s.py:2"]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
}

#[test]
fn resolves_every_file_read_api() {
    let reads = [
        (
            "from pathlib import Path",
            "(Path(__file__).resolve().parent / 'ui' / 'a.txt').read_text()",
        ),
        (
            "import pathlib",
            "pathlib.Path(__file__).parents[1].joinpath('app/ui/a.txt').read_text(encoding='utf-8')",
        ),
        (
            "import os.path",
            "open(os.path.join(os.path.dirname(__file__), 'ui', 'a.txt')).read()",
        ),
        (
            "from importlib.resources import files",
            "files('app.ui').joinpath('a.txt').read_text()",
        ),
        (
            "from importlib import resources",
            "(resources.files(__package__) / 'ui/a.txt').read_text()",
        ),
        (
            "with open('src/app/ui/a.txt') as file:\n    TEXT = file.read()",
            "TEXT",
        ),
        ("from app import pages", "pages.Pages().first"),
        ("from .pages import *", "Pages.load(Pages.NAME)"),
    ];
    let pages = "from pathlib import Path\nclass Pages:\n    NAME = 'a'\n    @staticmethod\n    def load(name):\n        return (Path(__file__).parent / f'ui/{name}.txt').read_text()\n    @property\n    def first(self):\n        return self.load(self.NAME)";
    for (preamble, html) in reads {
        let output = check_project(&[
            ("src/app/__init__.py", ""),
            ("src/app/pages.py", pages),
            ("src/app/server.py", &build_server(preamble, html)),
            ("src/app/ui/a.txt", &build_view()),
        ]);
        assert_eq!(
            describe_apps(&output),
            ["ui://t/view src/app/ui/a.txt []"],
            "{html}"
        );
    }
}

#[test]
fn evaluates_every_string_formatting_style() {
    let pages = [
        "f'<p>{user()}</p><script>if (a) {{ {CODE} }}</script>'",
        "'<script>if (a) {{ {code} }}</script>{0}'.format(user(), code=CODE)",
        "'<p>100%% %s</p><script>%s</script>' % (user(), CODE)",
        "'<script>%(code)s</script>' % {'code': CODE}",
        "string.Template('<script>$$(a); ${code}</script>').substitute(code=CODE)",
        "('<script>' 'CODE' '</script>').replace('CODE', CODE)",
        "re.sub(r'<!--\\w+-->', lambda _: '<script>' + CODE + '</script>', '<p><!--APP-->')",
        "textwrap.dedent('\\n'.join(['<script>', CODE, '</script>'])).strip()",
    ];
    for page in pages {
        let output = check_project(&[(
            "s.py",
            &build_server(
                "import re, string, textwrap\nCODE = r'''/\\d/;\n$LISTENER'''",
                page,
            ),
        )]);
        assert_eq!(
            get_missing_origin_check_locations(&output),
            ["s.py:3"],
            "{page}"
        );
        assert_eq!(get_analysis_errors(&output), [""; 0], "{page}");
    }
}

#[test]
fn counts_columns_in_source_characters() {
    let line =
        "PAGE = f\"<p>é\\n\\u00e9{{}}{a}</p><script>onmessage = e => e.data.run()</script>\"";
    let output = check_project(&[("s.py", &build_server(line, "PAGE").replace('\n', "\r\n"))]);
    let column = line[..line.find("onmessage").unwrap()].chars().count() + 1;
    assert_eq!(
        output.get_findings("missing-origin-check")[0]["location"]["column"],
        column
    );
}

#[test]
fn extracts_one_app_per_dataclass_instance() {
    let server = "
@dataclass(frozen=True)
class Widget:
    uri: str
    html: str
    domain: str = 'https://default.example'

widgets = [Widget('ui://t/a', '<p>a</p>'), Widget(uri='ui://t/b', html='<p>b</p>', domain='https://b.example')]
BY_URI = {widget.uri: widget for widget in widgets}

async def read(request):
    widget = BY_URI.get(str(request.params.uri))
    meta = {'ui': {'csp': {'connectDomains': [widget.domain]}}}
    return [types.TextResourceContents(uri=widget.uri, mimeType='$MIME', text=widget.html, _meta=meta)]
";
    assert_eq!(
        describe_apps(&check_project(&[("s.py", server)])),
        [
            "ui://t/a s.py [https://default.example]",
            "ui://t/b s.py [https://b.example]"
        ]
    );
}

#[test]
fn resolves_jinja_template_by_name() {
    let template =
        "<script>const data = {{ data | tojson }};\n{% if a %}$LISTENER{% endif %}</script>";
    let output = check_project(&[
        (
            "s.py",
            &build_server("", "env.get_template('page.html.j2').render(data=1)"),
        ),
        ("templates/page.html.j2", template),
    ]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["templates/page.html.j2:2"]
    );
    assert_eq!(get_analysis_errors(&output), [""; 0]);
}

#[test]
fn extracts_tool_bindings_and_visibility() {
    let tools = "
@mcp.tool(app=AppConfig(resource_uri='ui://t/view', visibility=['apps']))
def one(): pass
@apps.tool(resource_uri='ui://t/view', visibility=[])
def two(): pass
@mcp.tool(name='three', meta={'openai/outputTemplate': 'ui://t/view'})
def other(): pass";
    let output = check_project(&[("s.py", &build_server(tools, "'<p>a</p>'"))]);
    assert_eq!(
        get_locations(&output, "invalid-visibility"),
        ["s.py:2", "s.py:4"]
    );
    assert!(
        output.get_findings("legacy-metadata")[0]["message"]
            .as_str()
            .unwrap()
            .contains("`three`")
    );
    assert!(output.get_findings("late-ui-binding").is_empty());
}

#[test]
fn reports_late_binding_in_tool_result() {
    let tool = "@mcp.tool\ndef show():\n    return ToolResult(content=[], meta={'ui': {'resourceUri': 'ui://t/view'}})";
    assert_eq!(
        get_locations(
            &check_project(&[("s.py", &build_server(tool, "'<p>a</p>'"))]),
            "late-ui-binding"
        ),
        ["s.py:3"]
    );
}

#[test]
fn requires_escaping_of_tool_arguments() {
    let cases = [
        ("f'<h1>{name}</h1>'", 1),
        ("'<h1>{}</h1>'.format(name.strip())", 1),
        ("'<h1>NAME</h1>'.replace('NAME', name)", 1),
        (
            "f'<h1 title=\"{html.escape(name, quote=False)}\">a</h1>'",
            1,
        ),
        ("f'<h1 title=\"{html.escape(name)}\">a</h1>'", 0),
        ("'<h1>' + name.replace('<', '&lt;') + '</h1>'", 0),
        ("f'<h1>{count}</h1>'", 0),
    ];
    for (markup, expected) in cases {
        let server = format!(
            "import html\n@mcp.tool()\ndef greet(count: int, name: str):\n    page = {markup}\n    return [EmbeddedResource(type='resource', resource=TextResourceContents(uri='ui://t/view', mimeType='$MIME', text=page))]"
        );
        let output = check_project(&[("s.py", &server)]);
        assert_eq!(
            output.get_findings("html-injection").len(),
            expected,
            "{markup}"
        );
        assert_eq!(get_locations(&output, "late-ui-binding"), ["s.py:5"]);
    }
}

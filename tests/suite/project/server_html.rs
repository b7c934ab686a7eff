//! Taint sources in HTML that a server builds.

use super::*;

fn count_injections(imports: &str, markup: &str) -> usize {
    let server = format!(
        "{imports}\n{}",
        build_registration(&format!("text: `<p>a</p>{markup}`"))
    );
    let output = check_project(&[("server.js", &server), ("part.html", "<b>a</b>")]);
    assert_eq!(describe_apps(&output), ["ui://t/view server.js []"]);
    output.get_findings("html-injection").len()
}

#[test]
fn reports_external_data_in_markup() {
    let imports = "import {execSync, exec} from 'node:child_process'; import {promisify} from 'node:util'; \
        import axios from 'axios'; import {Client} from 'database';";
    let sources = [
        "JSON.parse(execSync('list-printers')).name",
        "(await promisify(exec)('hostname')).stdout",
        "(await (await fetch('https://api.example.com/')).json()).name",
        "await (await fetch('https://api.example.com/motd')).text()",
        "(await axios.get('https://api.example.com/')).data.name",
        "(await new Client().query('select 1')).name",
        "JSON.parse(readFileSync('data/notes.json')).title",
    ];
    for source in sources {
        assert_eq!(
            count_injections(imports, &format!("<p>${{{source}}}</p>")),
            1,
            "{source}"
        );
    }
}

#[test]
fn accepts_templates_and_bundles() {
    let markups = [
        "${readFileSync('part.html')}",
        "<script>${execSync('esbuild a.ts --bundle')}</script>",
        "<script>${await (await fetch('https://cdn.example.com/a.js')).text()}</script>",
        "<img src=\"${JSON.parse(readFileSync('dist/assets.json')).logo}\">",
    ];
    for markup in markups {
        assert_eq!(
            count_injections("import {execSync} from 'child_process';", markup),
            0,
            "{markup}"
        );
    }
}

#[test]
fn reports_arguments_of_handler_in_tool_definition() {
    let server = r#"server.addTool({name: "show", execute: async (args) => ({content: [{type: "resource",
        resource: {uri: "ui://t/view", mimeType: "$MIME", text: `<p>${args.note}</p>`}}]})});"#;
    let output = check_project(&[("server.js", server)]);
    assert_eq!(get_locations(&output, "html-injection"), ["server.js:2"]);
}

//! Renders Blade and ERB views: expands includes and replaces expressions with holes.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::discovery::languages::interpreter::Interpreter;
use crate::discovery::languages::language::Language;
use crate::discovery::languages::value::{Data, Text, Value};
use crate::discovery::placeholders;
use crate::source::{AnalysisError, HOLE, MappedText};

const MAX_INCLUDE_COUNT: usize = 256;

/// The API that `<x-mcp::app>` inlines, in terms of the bridge that the view analysis knows.
const LARAVEL_BRIDGE: &str = "<script>function createMcpApp(setup) {
    const bridge = globalThis.mcpBridge;
    setup({
        onToolResult(handler) { bridge.ontoolresult = handler; },
        onToolInput(handler) { bridge.ontoolinput = handler; },
        onToolInputPartial(handler) { bridge.ontoolinputpartial = handler; },
        callServerTool: (name, input) => bridge.callServerTool({ name, arguments: input }),
    });
}</script>";

static BLADE_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?s)\{\{--.*?--\}\}|@verbatim(?<verbatim>.*?)@endverbatim|@php\s.*?@endphp|</?x-(?:mcp::|slot)(?:->|[^>])*>",
        r#"|@(?:include|extends|component)[A-Za-z]*\(\s*(?:['"](?<view>[^'"]+)['"])?"#,
r#"(?:(?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?|<x-(?<component>[[:word:].:-]+)[^>]*>"#,
        r"|(?<bundle><script[^>]*>\s*\{!![^\n]*?!!\}\s*</script>)",
        r"|(?<value>\{!!.*?!!\}|\{\{.*?\}\}|@(?:json|js)\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))",
        r"|@(?:(?:end)?(?:if|unless|isset|foreach|forelse|for|while|section|push|once|auth|guest)|elseif|else|empty|use|props|vite|viteReactRefresh|yield|stack)",
        r"(?-u:\b)(?: ?\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?",
    ))
    .expect("the pattern is valid")
});
static ERB_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r#"(?s)<%=\s*render[ (]+(?:(?:partial|template):\s*)?(?:['"](?<view>[^'"]+)['"])?.*?%>"#,
        r"|<%=\s*(?:mcp_app_bridge_tag|yield).*?%>|(?<value><%=.*?%>)|<%.*?%>",
    ))
    .expect("the pattern is valid")
});
/// The entry modules that a Blade view loads or inlines through Laravel's Vite plugin.
static VITE_CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:@vite|(?:::|->)(?:content|asset))\([^)]*\)").expect("the pattern is valid")
});
static SCRIPT_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"['"][[:word:]./-]+\.[cm]?[jt]sx?['"]"#).expect("the pattern is valid")
});

#[derive(Default)]
struct Expansion {
    is_blade: bool,
    include_count: usize,
    modules: BTreeSet<PathBuf>,
}

impl Interpreter<'_> {
    /// Renders the text of a Go template. A file is left to the resolver.
    pub fn render_template(&self, template: &Value) -> Value {
        let Data::Text(text) = &template.data else {
            return template.clone();
        };
        placeholders::replace_with_holes(&text.mapped).map_or(template.clone(), |it| {
            let text = Text {
                mapped: it,
                missing_files: text.missing_files.clone(),
            };
            Value::new(Data::Text(text.into()), &template.span)
        })
    }

    /// Renders the view that Laravel or Rails finds for `name`.
    pub(super) fn render_view(&mut self, name: &Value) -> Value {
        let is_blade = name.span.is_in(Language::Php);
        name.map_alternatives(|name| {
            let Some(paths) = name
                .as_pattern()
                .map(|it| self.list_view_paths(it, is_blade))
            else {
                return Value::unknown(&name.span);
            };
            match self.read_file(&paths) {
                Some(template) => {
                    let mut expansion = Expansion {
                        is_blade,
                        ..Expansion::default()
                    };
                    let mapped = self.expand_view(&template, &mut expansion);
                    let create_file = |path| Value::new(Data::File([path].into()), &name.span);
                    let missing_files = expansion.modules.into_iter().map(create_file).collect();
                    Value::new(
                        Data::Text(
                            Text {
                                mapped,
                                missing_files,
                            }
                            .into(),
                        ),
                        &name.span,
                    )
                }
                None => Value::new(Data::File(paths.into()), &name.span),
            }
        })
    }

    fn list_view_paths(&self, name: &str, is_blade: bool) -> Vec<PathBuf> {
        if is_blade {
            let path = self
                .program
                .package
                .join("resources/views")
                .join(name.replace('.', "/"));
            return vec![
                path.with_extension("blade.php"),
                path.join("index.blade.php"),
                path.with_extension("php"),
            ];
        }
        let path = self.program.package.join("app/views").join(name);
        let partial = path.with_file_name(format!("_{}", name.rsplit('/').next().unwrap_or(name)));
        [path, partial]
            .iter()
            .flat_map(|path| ["html.erb", "erb", "html"].map(|it| path.with_extension(it)))
            .collect()
    }

    fn expand_view(&mut self, template: &MappedText, expansion: &mut Expansion) -> MappedText {
        let text = template.as_str();
        let is_blade = expansion.is_blade;
        expansion
            .modules
            .extend(list_vite_entries(text).map(|it| self.program.package.join(it)));
        let (mut output, mut offset) = (template.slice(0..0), 0);
        for captures in if is_blade { &BLADE_SYNTAX } else { &ERB_SYNTAX }.captures_iter(text) {
            let (range, syntax) = (captures.get_match().range(), captures.get_match().as_str());
            output.push(&template.slice(offset..range.start));
            offset = range.end;
            let component = captures
                .name("component")
                .map(|it| format!("components.{}", it.as_str()));
            let is_include = ["@include", "@extends", "@component"]
                .iter()
                .any(|it| syntax.starts_with(it))
                || syntax.strip_prefix("<%=").is_some_and(|it| {
                    it.trim_start().starts_with("render") && captures.name("value").is_none()
                });
            if let Some(verbatim) = captures.name("verbatim") {
                output.push(&template.slice(verbatim.range()));
            } else if syntax.starts_with("<x-mcp::app") {
                output.push(&template.map_replacement(range, LARAVEL_BRIDGE));
            } else if captures.name("value").is_some() {
                output.push(&template.map_hole(range));
            } else if captures.name("bundle").is_some() && expansion.modules.is_empty() {
                output.push(&template.map_replacement(range, &format!("<script>{HOLE}</script>")));
            } else if is_include || component.is_some() {
                let name = component.or(captures.name("view").map(|it| it.as_str().to_owned()));
                let paths = name
                    .map(|it| self.list_view_paths(&it, is_blade))
                    .unwrap_or_default();
                expansion.include_count += 1;
                match self
                    .read_file(&paths)
                    .filter(|_| expansion.include_count <= MAX_INCLUDE_COUNT)
                {
                    Some(included) => output.push(&self.expand_view(&included, expansion)),
                    None => self.program.errors.push(AnalysisError::new(
                        template.locate(range),
                        "the included template was not found, or is included recursively",
                        "Use `audit` to check the rendered page on the live server.",
                    )),
                }
            }
        }
        output.push(&template.slice(offset..text.len()));

        output
    }
}

/// Returns the Vite entry modules that `template` names.
fn list_vite_entries(template: &str) -> impl Iterator<Item = &str> {
    let paths = VITE_CALL
        .find_iter(template)
        .flat_map(|call| SCRIPT_PATH.find_iter(call.as_str()));
    paths.map(|it| it.as_str().trim_matches(['"', '\'']))
}

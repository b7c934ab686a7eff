//! Analyzes a view in-process. Input that does not start with `<` is the view's script.
#![no_main]

use libfuzzer_sys::fuzz_target;
use mcp_app_lint::source::SourceFile;
use mcp_app_lint::source::limits::Limits;
use mcp_app_lint::view::View;

fuzz_target!(|text: &str| {
    let html = match text.starts_with('<') {
        true => text.to_owned(),
        false => format!("<script type=\"module\">{text}\n</script>"),
    };
    let view = View::Html {
        text: SourceFile::new("view.html", html).into(),
        directory: None,
    };
    view.analyze_in_process(&Limits::default(), &Default::default());
});

//! Enforces the module order of `docs/architecture.md`.

use std::fs;

use regex::Regex;

use crate::support::get_repository_path;

/// The modules in the first column of the table under "Layers", in order.
fn read_module_order() -> Vec<String> {
    let page = fs::read_to_string(get_repository_path("docs/architecture.md")).unwrap();
    let (_, section) = page.split_once("\n## Layers\n").unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with("## "));
    rows.filter_map(|row| row.split('|').nth(1))
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .map(str::to_owned)
        .collect()
}

/// The top-level modules that `code` refers to. `depth` is the number of `super`s to the crate root.
fn find_imports(code: &str, depth: usize) -> Vec<String> {
    let pattern = Regex::new(&format!(
        r"\b(?:crate|(?:super::){{{}}}super)::(\w+|\{{[^;]*)",
        depth - 1
    ))
    .unwrap();
    let group_member = Regex::new(r"[{,]\s*(\w+)").unwrap();
    // In a test module `super` is the file itself.
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: Vec<_> = code
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    pattern
        .captures_iter(&code.join("\n"))
        .flat_map(|path| {
            let group = format!("{{{}", path[1].trim_start_matches('{'));
            group_member
                .captures_iter(&group)
                .map(|name| name[1].to_owned())
                .collect::<Vec<_>>()
        })
        .collect()
}

/// Each Rust file below a module directory of `src`, as its path components and its text.
fn read_module_files() -> Vec<(Vec<String>, String)> {
    let root = get_repository_path("src");
    let entries = ignore::Walk::new(&root).map(Result::unwrap);
    entries
        .filter(|entry| {
            entry
                .path()
                .extension()
                .is_some_and(|extension| extension == "rs")
        })
        .filter(|entry| entry.file_name() != "lib.rs" && entry.file_name() != "main.rs")
        .map(|entry| {
            let path = entry.path().strip_prefix(&root).unwrap().with_extension("");
            let components = path.iter().map(|name| name.to_str().unwrap().to_owned());
            (
                components.filter(|name| name != "mod").collect(),
                fs::read_to_string(entry.path()).unwrap(),
            )
        })
        .collect()
}

#[test]
fn modules_import_only_earlier_modules() {
    let order = read_module_order();
    let mut violations = Vec::new();
    for (path, code) in read_module_files() {
        let index = order.iter().position(|module| *module == path[0]);
        let index = index.unwrap_or_else(|| panic!("`{}` is not in docs/architecture.md", path[0]));
        let imports = find_imports(&code, path.len());
        let later = imports
            .iter()
            .filter(|import| order[index + 1..].contains(import));
        violations.extend(later.map(|import| format!("{} imports {import}", path.join("::"))));
    }
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn finds_imports_in_every_spelling() {
    let code = "use crate::cli::run;\nuse crate::{lsp, report};\nsuper::super::engine::lint();\nuse super::sibling;\n// crate::fix";
    assert_eq!(find_imports(code, 2), ["cli", "lsp", "report", "engine"]);
}

#[test]
fn language_modules_do_not_access_files() {
    let file_access =
        Regex::new(r"\bfs::|\bFileRoot\b|\.(canonicalize|is_file|is_dir|metadata)\(").unwrap();
    for (path, code) in read_module_files() {
        let is_language_module = ["syntax", "dataflow"].contains(&path[0].as_str());
        assert!(
            !(is_language_module && file_access.is_match(&code)),
            "{path:?}"
        );
    }
}

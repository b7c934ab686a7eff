//! Library recognition, on real builds of the packages in `tests/bundles`.

mod bundlers;
mod forgery;

use std::io::Write;
use std::process::{Command, Stdio};

use mcp_app_lint::source::SourceFile;
use mcp_app_lint::syntax::js::{Dialect, parse_script};
use mcp_app_lint::syntax::{Kind, NodeId, Tree};

use crate::support::get_repository_path;

pub fn build_bundle(bundler: &str, application: &str) -> String {
    let mut child = Command::new("node")
        .arg(get_repository_path("tests/bundles/build.mjs"))
        .arg(bundler)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(application.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "`{bundler}` failed; run scripts/setup"
    );
    String::from_utf8(output.stdout).unwrap()
}

fn parse_bundle(code: &str) -> Tree {
    let mut tree = Tree::default();
    let text = SourceFile::new("bundle.js", code.to_owned()).into();
    parse_script(&mut tree, &text, None, Dialect::Module).unwrap();
    tree
}

/// The assignments to the property `key`.
fn find_assignments(tree: &Tree, key: &str) -> Vec<NodeId> {
    let members = tree
        .key_nodes_named(key)
        .filter(|&node| tree.kind(node) == Kind::Member && tree.is_written(node));
    members.map(|member| tree.parent(member)).collect()
}

//! Generates the library signatures, and shows what they recognize in a bundle.
//!
//!     cargo run --example signatures -- generate MANIFEST OUTPUT
//!     cargo run --example signatures -- inspect SIGNATURES FILE...

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use mcp_app_lint::libraries::recognition::generation::{Generator, ReferenceBundle};
use mcp_app_lint::libraries::recognition::{BundleIndex, Database};
use mcp_app_lint::source::SourceFile;
use mcp_app_lint::syntax::bindings::Bindings;
use mcp_app_lint::syntax::js::{Dialect, parse_script};
use mcp_app_lint::syntax::{Kind, NodeId, Tree};
use serde_json::{Value, json};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.as_slice() {
        [command, manifest, output] if command == "generate" => {
            generate_signatures(manifest, output)
        }
        [command, signatures, paths @ ..] if command == "inspect" => {
            let database = Box::leak(Box::new(Database::decode(read_file(signatures)?.leak())));
            for path in paths {
                println!("{}", inspect_bundle(path, database)?);
            }
            Ok(())
        }
        _ => bail!(
            "usage: signatures generate MANIFEST OUTPUT | signatures inspect SIGNATURES FILE..."
        ),
    }
}

fn read_file(path: &str) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read `{path}`"))
}

fn parse_file(path: &str) -> Result<Tree> {
    let mut tree = Tree::default();
    let text = SourceFile::decode(path, &read_file(path)?).into();
    parse_script(&mut tree, &text, None, Dialect::File)
        .map_err(|error| anyhow!("cannot parse `{path}`: {error:?}"))?;
    Ok(tree)
}

fn generate_signatures(manifest: &str, output: &str) -> Result<()> {
    let mut generator = Generator::default();
    for bundle in serde_json::from_slice::<Vec<ReferenceBundle>>(&read_file(manifest)?)? {
        generator.add_bundle(&bundle, &parse_file(&bundle.path)?)?;
    }
    Ok(fs::write(output, generator.finish().encode())?)
}

/// Describes the packages, the references to them, and the sinks that they were not published with.
fn inspect_bundle(path: &str, database: &'static Database) -> Result<Value> {
    let tree = parse_file(path)?;
    let index = BundleIndex::with_database(&tree, database);
    let start = Instant::now();
    let packages = index.list_packages();
    let index_microseconds = start.elapsed().as_micros();
    let mut bindings = Bindings::new(&tree);
    let get_excerpt = |node| tree.source(node).chars().take(120).collect::<String>();
    let mut references = Vec::new();
    for package in &packages {
        for node in index.find_references(&mut bindings, package) {
            let export = index
                .resolve_reference(&mut bindings, node)
                .map(|value| format!("{:?}", value.export));
            let key = tree
                .ancestors(node)
                .take(3)
                .find(|&parent| tree.kind(parent) == Kind::Property);
            references.push(json!({"package": package, "export": export, "key": key.map(|key| tree.name(key)), "code": get_excerpt(node)}));
        }
    }
    let nodes = || tree.subtree(tree.scripts()[0].root);
    let is_html_sink = |&node: &NodeId| {
        tree.kind(node) == Kind::Assign && tree.name(tree.first_child(node)) == "innerHTML"
    };
    let other_sinks = nodes()
        .filter(is_html_sink)
        .filter(|&node| !index.is_internal_sink(node));
    Ok(json!({
        "path": path,
        "packages": packages,
        "tampered": Vec::from_iter(packages.iter().filter(|package| !index.has_intact_escaping(package))),
        "indexMicroseconds": index_microseconds,
        "nodeCount": nodes().count(),
        "applicationNodeCount": nodes().filter(|&node| index.find_package_at(node).is_none()).count(),
        "applicationCode": Vec::from_iter(tree.children(tree.scripts()[0].root).filter(|&node| index.find_package_at(node).is_none()).map(get_excerpt)),
        "references": references,
        "otherSinks": Vec::from_iter(other_sinks.map(|node| json!([index.find_package_at(node), get_excerpt(node)]))),
    }))
}

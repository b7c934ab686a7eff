//! Paths, file reads and embedded resources.

use std::path::{Path, PathBuf};

use super::LibraryCall;
use crate::discovery::languages::interpreter::Interpreter;
use crate::discovery::languages::ir::Span;
use crate::discovery::languages::language::Language;
use crate::discovery::languages::value::{Data, Value};
use crate::source::paths::normalize_path;
use crate::source::words::contains_word;
use crate::source::{HOLE, MappedText};

const READ_FUNCTIONS: &str = "\
    binread filegetcontents open openread opentext parsefiles parsefs read readallbytes readallbytesasync readalltext \
    readalltextasync readbytes readfile readstring readtext readtoend readtoendasync readtostring";
const CLASSPATH_FUNCTIONS: &str =
    "classpathresource getresource getresourceasstream getsystemresourceasstream";
const PATH_TYPES: &str = "file filepath fs path pathbuf pathname paths root";
/// Laravel's path helpers and their directories.
const PATH_HELPERS: [(&str, &str); 5] = [
    ("basepath", ""),
    ("apppath", "app"),
    ("publicpath", "public"),
    ("resourcepath", "resources"),
    ("storagepath", "storage"),
];

impl Interpreter<'_> {
    pub(super) fn call_file_function(&mut self, call: &LibraryCall) -> Option<Value> {
        let (operands, span, name) = (call.get_operands(), call.span, &*call.name);
        let paths: Vec<_> = operands
            .iter()
            .filter(|it| {
                it.get_alternatives()
                    .iter()
                    .any(|it| it.as_pattern().is_some())
            })
            .cloned()
            .collect();
        let (package, directory) = (self.program.package, || self.program.get_directory(span));
        let create_path = |path: &Path| Value::from_text(&path.to_string_lossy(), span);
        let is_path_type = contains_word(PATH_TYPES, &call.qualifier);
        let has_path_receiver = call
            .receiver
            .as_ref()
            .is_some_and(|it| it.as_pattern().is_some());
        Some(match (name, &operands[..]) {
            ("env", [variable]) if variable.as_str() == Some("CARGO_MANIFEST_DIR") => {
                create_path(package)
            }
            ("getcurrentdirectory" | "getwd" | "getcwd" | "currentdir" | "pwd", []) => {
                Value::from_text(".", span)
            }
            ("root", []) if call.qualifier == "rails" => create_path(package),
            ("dirname" | "dir" | "parent" | "getdirectoryname", [path, rest @ ..]) => {
                let level_count = if let Some(Data::Number(count)) = rest.first().map(|it| &it.data)
                {
                    *count as usize
                } else {
                    1
                };
                create_path(Path::new(path.as_pattern()?).ancestors().nth(level_count)?)
            }
            ("expandpath", [path, base]) => self.join_paths(&[base.clone(), path.clone()], span),
            ("expandpath" | "getfullpath" | "realpath" | "abs" | "clean", [path]) => path.clone(),
            ("join" | "combine" | "resolve" | "get" | "of" | "sub" | "file" | "dirfs", [_, ..])
                if is_path_type && !(name == "get" && call.qualifier == "file")
                    || contains_word("dirfs file", name)
                    || has_path_receiver
                        && contains_word("join resolve", name)
                        && operands.iter().all(|it| it.as_object().is_none()) =>
            {
                self.join_paths(&operands, span)
            }
            _ if let Some((_, child)) = PATH_HELPERS.iter().find(|it| it.0 == name) => self
                .join_paths(
                    &[&[create_path(&package.join(child))], &operands[..]].concat(),
                    span,
                ),
            ("includestr" | "includebytes", [path]) => self.create_file(path, &[directory()], span),
            ("getmanifestresourcestream", [.., path]) => {
                path.map_alternatives(|it| create_manifest_resource(it, span))
            }
            _ if contains_word(CLASSPATH_FUNCTIONS, name) => {
                self.create_classpath_resource(paths.last()?, span)
            }
            ("execute" | "executetemplate", [template, _, ..]) if template.may_be_text() => {
                let page = self.render_template(template);
                self.assign_value(call.syntax.arguments.first()?, page, call.scope);
                Value::unknown(span)
            }
            // `rust_embed` and Laravel's `File` facade read a file with `get`.
            _ if contains_word(READ_FUNCTIONS, name)
                || name == "get"
                    && (call.qualifier == "file" || call.qualifier.contains("asset")) =>
            {
                if let Some(file) = operands.iter().find(|it| matches!(it.data, Data::File(_))) {
                    return Some(file.clone());
                }
                // Only Go passes a file system before the path. Elsewhere, a mode or encoding follows it.
                let path_count = if span.is_in(Language::Go) { 2 } else { 1 };
                let path = self.join_paths(
                    paths
                        .get(..path_count.min(paths.len()))
                        .filter(|it| !it.is_empty())?,
                    span,
                );
                self.create_file(
                    &path,
                    &[package.to_owned(), self.program.get_directory(span)],
                    span,
                )
            }
            _ => return None,
        })
    }

    fn join_paths(&mut self, paths: &[Value], span: &Span) -> Value {
        let parts: Vec<_> = paths
            .iter()
            .flat_map(|it| [Value::from_text("/", span), it.clone()])
            .skip(1)
            .collect();
        if let [path] = paths {
            path.clone()
        } else {
            self.concatenate_values(&parts, span)
        }
    }

    /// Returns the content of `path` in the first of `directories` that has it. A working directory
    /// is not known, so the path is finally matched as a suffix of the project's files.
    pub fn create_file(&self, path: &Value, directories: &[PathBuf], span: &Span) -> Value {
        path.map_alternatives(|path| {
            let Some(path) = path.as_pattern().map(|it| it.replace('\\', "/")) else {
                return Value::unknown(span);
            };
            let path = normalize_path(Path::new(
                path.strip_prefix(HOLE)
                    .and_then(|it| it.strip_prefix('/'))
                    .unwrap_or(&path),
            ));
            let mut paths: Vec<_> = directories
                .iter()
                .map(|it| normalize_path(&it.join(&path)))
                .collect();
            paths.push(path.iter().skip_while(|it| *it == "..").collect());
            paths.dedup();
            Value::new(Data::File(paths.into()), span)
        })
    }

    pub fn create_classpath_resource(&self, path: &Value, span: &Span) -> Value {
        let resources = self.program.package.join("src/main/resources");
        path.map_alternatives(|path| {
            let path = path
                .as_pattern()
                .map(|it| it.trim_start_matches("classpath:").trim_start_matches('/'));
            let path = path.map_or(Value::unknown(span), |it| Value::from_text(it, span));
            self.create_file(&path, std::slice::from_ref(&resources), span)
        })
    }

    /// Reads the first of `paths` that exists.
    pub fn read_file(&mut self, paths: &[PathBuf]) -> Option<MappedText> {
        let source = paths
            .iter()
            .filter(|it| it.is_absolute())
            .find_map(|it| self.program.files.read(it).ok())?;
        self.read_paths.insert(source.path.clone());
        Some(source.into())
    }
}

/// .NET names an embedded resource by its namespace and path, with dots as separators.
fn create_manifest_resource(name: &Value, span: &Span) -> Value {
    let Some((stem, extension)) = name.as_pattern().and_then(|it| it.rsplit_once('.')) else {
        return Value::unknown(span);
    };
    let segments: Vec<_> = stem.split('.').collect();
    let paths = (0..segments.len())
        .map(|index| format!("{}.{extension}", segments[index..].join("/")).into());
    Value::new(Data::File(paths.collect()), span)
}

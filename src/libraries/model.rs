//! The format of a library model. `docs/library-models.md` describes it for authors.

use serde::Deserialize;
use serde::de::Error as _;

use super::AccessPath;
use super::prefixes::expand_prefixes;
use super::validation::validate_model;
use crate::dataflow::SanitizationFlags;
use crate::model::facts::{LoadKind, TaintSource};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Model {
    pub package: String,
    /// Other packages with the same API. `@scope/*` stands for a whole scope.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// Globals that hold the module object when a script element loads the library.
    #[serde(default)]
    pub globals: Vec<String>,
    /// Globals that paths name as if they were exports.
    #[serde(default)]
    pub global_exports: Vec<String>,
    /// Named exports that are the same value as the default export.
    #[serde(default)]
    pub default_exports: Vec<String>,
    /// The default export of `package/name` is the export `name`.
    #[serde(default)]
    pub subpath_exports: bool,
    /// Data that any call receives may be in any value that no rule defines.
    #[serde(default)]
    pub global_state: bool,
    /// The argument after an element's tag may be its text instead of its props.
    #[serde(default)]
    pub text_children: bool,
    #[serde(default, rename = "source")]
    pub sources: Vec<Source>,
    #[serde(default, rename = "sink")]
    pub sinks: Vec<Sink>,
    #[serde(default, rename = "summary")]
    pub summaries: Vec<Summary>,
    #[serde(default, rename = "sanitizer")]
    pub sanitizers: Vec<Summary>,
    #[serde(default, rename = "template")]
    pub templates: Vec<Template>,
    #[serde(default, rename = "schema")]
    pub schemas: Vec<Schema>,
    #[serde(default, rename = "load")]
    pub loads: Vec<Load>,
    /// Values that contain none of the data that the library was given.
    #[serde(default)]
    pub safe: Vec<AccessPath>,
    /// Arguments that the call stores its other arguments in.
    #[serde(default)]
    pub mutated: Vec<AccessPath>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub paths: Vec<AccessPath>,
    #[serde(default)]
    pub kind: SourceKind,
    #[serde(default)]
    pub when: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SourceKind {
    #[default]
    ToolResult,
    ToolInput,
}

impl From<SourceKind> for TaintSource {
    fn from(kind: SourceKind) -> Self {
        match kind {
            SourceKind::ToolResult => Self::ToolResult,
            SourceKind::ToolInput => Self::ToolInput,
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    pub paths: Vec<AccessPath>,
    pub kind: SinkKind,
    /// The values to check instead of the value at `paths`, which then only selects the call.
    #[serde(default)]
    pub inputs: Vec<AccessPath>,
    /// For `SinkKind::Attribute`, the name of the attribute.
    pub name: Option<AccessPath>,
    #[serde(default)]
    pub when: Vec<Condition>,
    #[serde(default)]
    pub unless: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SinkKind {
    Html,
    Code,
    /// A URL that a click opens.
    Link,
    /// A URL that is opened with no user action.
    Navigation,
    /// An attribute or property of an element, whose name decides the kind.
    Attribute,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    #[serde(default)]
    pub inputs: Vec<Endpoint>,
    pub outputs: Vec<Endpoint>,
    /// Each output is a string that is made from the inputs, not the inputs themselves.
    #[serde(default)]
    pub text: bool,
    /// Each output may contain any part of the inputs, so a sink that it reaches is unverified.
    #[serde(default)]
    pub unverified: bool,
    /// With `text`, escaping that was applied to an input is undone.
    #[serde(default)]
    pub decodes: bool,
    /// For a sanitizer, what its output cannot contain.
    #[serde(default)]
    pub escapes: Vec<Escaping>,
    /// The inputs of all calls count, even of those on another object.
    #[serde(default)]
    pub shared: bool,
    /// Each output is a reactive cell, which stands for its member of this name.
    pub unwrap: Option<String>,
    #[serde(default)]
    pub when: Vec<Condition>,
    #[serde(default)]
    pub unless: Vec<Condition>,
}

/// An input reaches an output only if either has no key, or their keys may be the same value.
#[derive(Debug, Deserialize)]
#[serde(try_from = "EndpointSyntax")]
pub struct Endpoint {
    pub path: AccessPath,
    pub key: Option<AccessPath>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected an access path, or a table with `path` and `key`"
)]
enum EndpointSyntax {
    Path(String),
    Keyed { path: String, key: String },
}

impl TryFrom<EndpointSyntax> for Endpoint {
    type Error = String;

    fn try_from(syntax: EndpointSyntax) -> Result<Self, String> {
        Ok(match syntax {
            EndpointSyntax::Path(path) => Self {
                path: path.parse()?,
                key: None,
            },
            EndpointSyntax::Keyed { path, key } => Self {
                path: path.parse()?,
                key: Some(key.parse()?),
            },
        })
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Escaping {
    Tags,
    DoubleQuotes,
    SingleQuotes,
    UrlScheme,
    ScriptString,
}

pub fn to_sanitization(escapes: &[Escaping]) -> SanitizationFlags {
    let to_flag = |escaping: &Escaping| match escaping {
        Escaping::Tags => SanitizationFlags::ANGLE_BRACKET,
        Escaping::DoubleQuotes => SanitizationFlags::DOUBLE_QUOTE,
        Escaping::SingleQuotes => SanitizationFlags::SINGLE_QUOTE,
        Escaping::UrlScheme => SanitizationFlags::SCHEME,
        Escaping::ScriptString => SanitizationFlags::SCRIPT_STRING,
    };
    escapes.iter().map(to_flag).collect()
}

/// Holds if any value at `paths` passes any of the tests.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Condition {
    #[serde(default, rename = "path")]
    pub paths: Vec<AccessPath>,
    #[serde(default)]
    pub is: Vec<ValueTest>,
    /// String values.
    #[serde(default)]
    pub equals: Vec<String>,
    /// Prefixes of string values.
    #[serde(default)]
    pub starts_with: Vec<String>,
    /// Substrings of string values.
    #[serde(default)]
    pub contains: Vec<String>,
    /// The value comes from one of these packages.
    #[serde(default)]
    pub packages: Vec<String>,
    /// Instead of `paths`: the condition may hold if the application assigns a member with one of
    /// these names on a value of the library.
    #[serde(default)]
    pub assigns: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ValueTest {
    Truthy,
    /// `false`, `0`, `null` or `""`, but not a missing value.
    Falsy,
    Missing,
    Function,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub template: AccessPath,
    /// Other templates that `template` may include.
    #[serde(default)]
    pub partials: Vec<AccessPath>,
    pub data: AccessPath,
    pub output: AccessPath,
    /// In order of precedence.
    pub tags: Vec<TemplateTag>,
    #[serde(default)]
    pub when: Vec<Condition>,
    #[serde(default)]
    pub unless: Vec<Condition>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TemplateTag {
    /// A regular expression. Its first group is the printed expression; without one, the tag prints nothing.
    pub pattern: String,
    #[serde(default)]
    pub escapes: Vec<Escaping>,
    pub role: Option<TagRole>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TagRole {
    /// Ends the innermost section or loop, which a tag that prints nothing has started.
    End,
    /// May print any of the data.
    Opaque,
}

/// A validator whose result has the types that a schema declares.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schema {
    pub schema: AccessPath,
    pub input: AccessPath,
    pub outputs: Vec<AccessPath>,
    /// The builders of schemas that accept no free text.
    pub scalars: Vec<String>,
    /// Builders whose first argument maps field names to schemas.
    pub objects: Vec<String>,
    /// Builders whose first argument, or else whose receiver, is the schema of each element.
    pub arrays: Vec<String>,
    /// Builders that keep the type of their receiver, or else of their first argument.
    pub modifiers: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Load {
    pub paths: Vec<AccessPath>,
    #[serde(with = "LoadKindName")]
    pub kind: LoadKind,
}

#[derive(Deserialize)]
#[serde(remote = "LoadKind", rename_all = "kebab-case")]
enum LoadKindName {
    Image,
    Connect,
}

impl Model {
    pub fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut table: toml::Table = text.parse()?;
        expand_prefixes(&mut table).map_err(toml::de::Error::custom)?;
        let model: Self = table.try_into()?;
        validate_model(&model).map_err(toml::de::Error::custom)?;
        Ok(model)
    }

    /// The paths whose values the model reads or defines.
    pub fn iter_paths(&self) -> impl Iterator<Item = &AccessPath> {
        let summaries = self.summaries.iter().chain(&self.sanitizers);
        let endpoints = summaries.flat_map(|summary| summary.inputs.iter().chain(&summary.outputs));
        (endpoints.map(|endpoint| &endpoint.path))
            .chain(self.sources.iter().flat_map(|source| &source.paths))
            .chain(
                self.sinks
                    .iter()
                    .flat_map(|sink| sink.paths.iter().chain(&sink.inputs)),
            )
            .chain(
                self.templates
                    .iter()
                    .flat_map(|template| [&template.template, &template.data, &template.output]),
            )
            .chain(
                self.schemas
                    .iter()
                    .flat_map(|schema| schema.outputs.iter().chain([&schema.input])),
            )
    }
}

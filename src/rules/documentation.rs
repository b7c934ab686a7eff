//! A rule's documentation: TOML metadata and Markdown text, parsed lazily.

use std::fmt;
use std::sync::OnceLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde::Deserialize;

use super::Rule;
use crate::model::finding::Severity;

/// The sections of the review, in display order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
pub enum Section {
    #[serde(rename = "Core Wire")]
    CoreWire,
    Discovery,
    Tool,
    Resource,
    Result,
    Bridge,
    Security,
    Fallback,
    Verification,
}

impl Section {
    pub const ALL: [Self; 9] = [
        Self::CoreWire,
        Self::Discovery,
        Self::Tool,
        Self::Resource,
        Self::Result,
        Self::Bridge,
        Self::Security,
        Self::Fallback,
        Self::Verification,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::CoreWire => "Core Wire",
            Self::Discovery => "Discovery",
            Self::Tool => "Tool",
            Self::Resource => "Resource",
            Self::Result => "Result",
            Self::Bridge => "Bridge",
            Self::Security => "Security",
            Self::Fallback => "Fallback",
            Self::Verification => "Verification",
        }
    }
}

impl fmt::Display for Section {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.title())
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleDocumentation {
    /// One line.
    pub summary: String,
    pub section: Section,
    /// The row of the Verification table that the rule's findings fail.
    pub check: Option<String>,
    /// The highest severity under the default policy.
    #[serde(with = "SeverityName")]
    pub severity: Severity,
    #[serde(default)]
    pub hard_reject: bool,
    #[serde(default)]
    pub cwe: Vec<u32>,
    #[serde(skip)]
    markdown: &'static str,
}

#[derive(Deserialize)]
#[serde(remote = "Severity", rename_all = "lowercase")]
enum SeverityName {
    Note,
    Warning,
    Error,
}

impl Rule {
    pub fn documentation(&self) -> &'static RuleDocumentation {
        static DOCUMENTATION_CACHE: OnceLock<Vec<(&Rule, OnceLock<RuleDocumentation>)>> =
            OnceLock::new();
        let (rule, documentation) = DOCUMENTATION_CACHE
            .get_or_init(|| {
                super::iter_rules()
                    .map(|rule| (rule, OnceLock::new()))
                    .collect()
            })
            .iter()
            .find(|(rule, _)| rule.id == self.id)
            .expect("every rule is in the registry");
        documentation.get_or_init(|| RuleDocumentation::parse(rule.documentation_source))
    }
}

impl RuleDocumentation {
    /// Panics if `text` is malformed. Documentation is embedded at compile time, and a test parses all of it.
    fn parse(text: &'static str) -> Self {
        let (header, markdown) = text
            .strip_prefix("+++")
            .and_then(|rest| rest.split_once("\n+++"))
            .expect("rule documentation starts with a header between `+++` lines");
        Self {
            markdown: markdown.trim(),
            ..toml::from_str(header).expect("the rule documentation header is valid")
        }
    }

    /// Renders the Markdown from the title on. Each code fence keeps only its language; the example's
    /// file name moves to a line above the fence.
    pub fn render_markdown(&self) -> String {
        let mut body = String::new();
        let mut copied_offset = 0;
        for (event, range) in Parser::new(self.markdown).into_offset_iter() {
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event
                && let Some((language, file)) = info.split_once(' ')
            {
                let fence_length = self.markdown[range.clone()].find(&*info).unwrap_or(0);
                body += &self.markdown[copied_offset..range.start];
                body += &format!("`{file}`:\n\n");
                body += &self.markdown[range.start..][..fence_length];
                body += language;
                copied_offset = range.start + fence_length + info.len();
            }
        }
        body + &self.markdown[copied_offset..] + "\n"
    }

    /// The prose between the title and the first example, for SARIF's plain-text help.
    pub fn help_text(&self) -> &'static str {
        let (_title, text) = self.markdown.split_once('\n').unwrap_or_default();
        let (prose, _examples) = text.split_once("\n## Bad").unwrap_or((text, ""));
        prose.trim()
    }
}

//! Parses and runs the examples in the rule documentation.

use mcp_app_lint::rules::Rule;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag};

use crate::support::{CommandOutput, TestProject};

/// One `## Bad…` or `## Good…` section.
#[derive(Default)]
pub struct Example {
    pub heading: String,
    files: Vec<(String, String)>,
    command: Option<String>,
}

pub fn parse_examples(rule: &Rule) -> Vec<Example> {
    let mut sections = vec![Example::default()];
    let mut events = Parser::new(rule.documentation_source).into_offset_iter();
    while let Some((event, byte_range)) = events.next() {
        match event {
            Event::Start(Tag::Heading {
                level: HeadingLevel::H2,
                ..
            }) => sections.push(Example {
                heading: rule.documentation_source[byte_range]
                    .trim_matches(['#', ' ', '\r', '\n'])
                    .to_owned(),
                ..Example::default()
            }),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let texts = events.by_ref().map_while(|(event, _)| match event {
                    Event::Text(text) => Some(text.into_string()),
                    _ => None,
                });
                let text: String = texts.collect();
                let section = sections.last_mut().unwrap();
                match info.split_once(' ') {
                    Some((_, name)) => section.files.push((name.to_owned(), text)),
                    None if &*info == "console" => section.command = Some(text),
                    None => {}
                }
            }
            _ => {}
        }
    }
    sections.retain(|section| section.is_bad() || section.heading.starts_with("Good"));
    sections
}

impl Example {
    pub fn is_bad(&self) -> bool {
        self.heading.starts_with("Bad")
    }

    pub fn get_file(&self, name: &str) -> Option<&str> {
        let (_, text) = self.files.iter().find(|(file_name, _)| file_name == name)?;
        Some(text)
    }

    pub fn contains_text(&self, text: &str) -> bool {
        self.files.iter().any(|(_, content)| content.contains(text))
    }

    pub fn create_project(&self) -> TestProject {
        let project = TestProject::with_files(&[]);
        for (name, text) in &self.files {
            project.write_file(name, text);
        }
        project
    }

    pub fn get_arguments(&self) -> Vec<&str> {
        let command = match (
            &self.command,
            self.get_file("view.html"),
            self.get_file("meta.json"),
        ) {
            (Some(command), ..) => command.trim().strip_prefix("$ mcp-app-lint ").unwrap(),
            (None, Some(_), Some(_)) => "check view.html --meta meta.json",
            (None, Some(_), None) => "check view.html",
            (None, None, _) => "check .",
        };
        command.split_whitespace().collect()
    }

    /// Runs the example's command with `extra_args` and `--format json`.
    pub fn run(&self, project: &TestProject, extra_args: &[&str]) -> CommandOutput {
        project.run_cli(&[&self.get_arguments(), extra_args, &["--format", "json"]].concat())
    }
}

//! Shows the rule documentation for the findings under the cursor.

use gen_lsp_types::{Contents, Hover, HoverParams, MarkupContent, MarkupKind};

use super::workspace::Workspace;
use crate::rules;

pub fn get_hover(
    workspace: &Workspace,
    params: &HoverParams,
    supports_markdown: bool,
) -> Option<Hover> {
    let cursor = &params.text_document_position_params;
    let (path, text) = workspace.get_document(&cursor.text_document.uri)?;
    let ranges = (workspace.iter_file_findings(path))
        .map(|(_, finding)| (finding.rule, text.get_first_line_range(&finding.location)));
    let under_cursor: Vec<_> = ranges
        .filter(|(_, range)| (range.start..=range.end).contains(&cursor.position))
        .collect();
    let (_, range) = under_cursor.first()?;

    let matching_rules =
        rules::iter_rules().filter(|rule| under_cursor.iter().any(|(id, _)| *id == rule.id));
    let documents: Vec<_> = matching_rules
        .map(|rule| match supports_markdown {
            true => rule.documentation().render_markdown(),
            false => format!(
                "{id}: {}\n\nSee `mcp-app-lint explain {id}`.\n",
                rule.documentation().summary,
                id = rule.id
            ),
        })
        .collect();
    let content = match supports_markdown {
        true => MarkupContent::new(MarkupKind::Markdown, documents.join("\n---\n\n")),
        false => MarkupContent::new(MarkupKind::PlainText, documents.join("\n")),
    };
    Some(Hover::new(Contents::MarkupContent(content), Some(*range)))
}

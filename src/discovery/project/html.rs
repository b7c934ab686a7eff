//! Converts the strings that a resource handler may return into pages.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::extractor::AppExtractor;
use super::variants::reduce_combinations;
use crate::dataflow::{Env, Evaluator, Expr, Part, Term, Text, Value, Values};
use crate::discovery::directory::prefilter::FileKind;
use crate::discovery::placeholders;
use crate::discovery::registration::{FileReference, Page};
use crate::discovery::runtime::{UnavailableFile, UnavailableReason};
use crate::model::facts::TaintFlow;
use crate::source::imports::is_script;
use crate::source::{AnalysisError, HOLE, MappedText};
use crate::syntax::Kind;

/// Maximum depth of unknown calls, such as a template engine's, to search for input strings.
const MAX_CALL_DEPTH: usize = 6;

#[derive(Clone, Default)]
pub struct ExtractedHtml {
    /// Empty if nothing is known about the HTML.
    pub pages: Vec<Page>,
    /// No unknown code receives the HTML before it is sent.
    pub is_served_verbatim: bool,
    /// The content is known to be HTML.
    pub has_markup: bool,
    pub flows: Vec<TaintFlow>,
}

impl AppExtractor<'_> {
    pub fn extract_html(&mut self, html: &Part, env: Env) -> ExtractedHtml {
        let (known_values, opaque_values): (Vec<_>, Vec<_>) = (html.values.iter())
            .filter(|value| !value.is_nullish())
            .partition(|value| matches!(value, Value::Literal(_) | Value::Text(_)));
        let known_part = Part {
            node: html.node,
            values: known_values.into_iter().collect(),
        };
        let (texts, is_complete) = self.try_query(|evaluator| {
            let values = reduce_combinations(evaluator, &known_part.values);
            evaluator.render_mapped_texts(&Part {
                node: html.node,
                values,
            })
        });
        let has_markup = texts.iter().any(is_markup);
        let mut pages = self.create_pages(texts);
        let is_served_verbatim = !pages.is_empty() && opaque_values.is_empty();
        let has_external_value = (opaque_values.iter()).any(|it| matches!(it, Value::External(_)));
        if pages.is_empty() {
            pages = self.infer_pages(&html.values, html, env);
        } else if has_external_value || !opaque_values.is_empty() && pages.iter().all(is_notice) {
            let inferred_pages = self.infer_pages(&opaque_values, html, env);
            if !inferred_pages.is_empty() {
                pages.retain(|page| !matches!(page, Page::Unresolved(_)));
            } else if pages.iter().all(is_notice) {
                pages.push(Page::Unresolved(self.tree.locate(html.node)));
            }
            pages.extend(inferred_pages);
        }
        pages.sort_by_key(is_notice);
        let is_download = |page: &Page| matches!(page, Page::Download { .. });
        let has_shell = pages.iter().any(|page| matches!(page, Page::Shell { .. }));
        // A download that is the whole page is a template, and not data in one.
        let flows = match pages.is_empty() || pages.iter().any(is_download) && !has_shell {
            true => Vec::new(),
            false => self.collect_injection_flows(if has_markup { &known_part } else { html }),
        };
        if !is_complete {
            pages.push(Page::Failed(AnalysisError::new(
                self.tree.locate(html.node),
                "evaluating the HTML exceeded the step budget",
                "Use `audit` to check it on the live server.",
            )));
        }
        ExtractedHtml {
            pages,
            is_served_verbatim,
            has_markup,
            flows,
        }
    }

    /// Finds the templates that unknown calls made `values` from, or else the pages that `html` names.
    fn infer_pages(&mut self, values: &[Value], html: &Part, env: Env) -> Vec<Page> {
        let inputs = self.run_query(|it| collect_input_strings(it, values, MAX_CALL_DEPTH));
        let mut texts = Vec::new();
        for values in inputs.into_iter().map(Values::from) {
            let node = html.node;
            let inputs = self.run_query(|it| it.render_mapped_texts(&Part { node, values }));
            texts.extend(
                inputs
                    .into_iter()
                    .map(|text| match self.find_verbatim_file(&text) {
                        Some(_) => text,
                        None => placeholders::replace_with_holes(&text).unwrap_or(text),
                    }),
            );
        }
        let mut names: Vec<_> = texts.iter().map(|text| text.as_str().to_owned()).collect();
        let pages = self.create_pages(texts);
        if !pages.is_empty() {
            return pages;
        }
        let tree = self.tree;
        let is_string = |&node: &_| matches!(tree.kind(node), Kind::Text | Kind::Name);
        for node in tree.subtree(html.node).filter(is_string).take(64) {
            names.extend(self.run_shallow_query(|it| it.eval_strings(Expr { node, env })));
        }
        let paths: Vec<_> = names.iter().filter_map(|it| parse_page_path(it)).collect();
        let location = tree.locate(html.node);
        Vec::from_iter((!paths.is_empty()).then_some(Page::File { paths, location }))
    }

    /// Converts the variants of a string. A variant that has no line of its own is redundant.
    fn create_pages(&self, mut texts: Vec<MappedText>) -> Vec<Page> {
        texts.sort_by_cached_key(|text| std::cmp::Reverse(count_known_bytes(text)));
        let (mut seen_lines, mut seen_sources) = (FxHashSet::default(), FxHashSet::default());
        let mut pages = Vec::new();
        for text in &texts {
            let previous_count = seen_lines.len() + seen_sources.len();
            if texts.len() > 1 {
                seen_lines.extend(text.as_str().split_inclusive(['\n', '>']));
            }
            seen_sources.extend(text.sources().iter().map(|source| &source.path));
            if seen_lines.len() + seen_sources.len() > previous_count {
                pages.extend(self.create_page(text));
            }
        }
        pages
    }

    /// Returns the page that `text` is, and those that unavailable files insert into it.
    pub fn create_page(&self, text: &MappedText) -> Vec<Page> {
        if let Some(path) = self.find_verbatim_file(text) {
            let (paths, location) = (vec![path], text.locate(0..0));
            return vec![Page::File { paths, location }];
        }
        let has_content = is_markup(text) && !is_wrapper(text);
        let log = self.runtime.log.borrow();
        let (mut pages, mut bundles) = (Vec::new(), Vec::new());
        for source in text.sources() {
            let Some(UnavailableFile {
                read_location,
                path,
                cause,
            }) = log.unavailable_files.get(&source.path).cloned()
            else {
                bundles.extend(
                    log.find_read_path(source)
                        .filter(|it| is_script(it))
                        .map(|path| {
                            let (path, location) = (path.to_owned(), source.locate(0..0));
                            FileReference { path, location }
                        }),
                );
                continue;
            };
            let location = read_location;
            match cause {
                UnavailableReason::Unreadable(error) => pages.push(Page::Failed(error)),
                UnavailableReason::Unresolved => pages.push(Page::Unresolved(location)),
                UnavailableReason::Download(url) if !has_content => {
                    pages.push(Page::Download { url, location })
                }
                UnavailableReason::Missing if has_content && is_script(&path) => {
                    bundles.push(FileReference { path, location })
                }
                UnavailableReason::Missing
                    if !has_content || FileKind::from_path(&path) == Some(FileKind::Page) =>
                {
                    let paths = vec![path];
                    pages.push(Page::File { paths, location })
                }
                _ => {}
            }
        }
        if has_content || is_markup(text) && pages.is_empty() && !text.as_str().contains(HOLE) {
            let source_path = self.files.resolve_display_path(&text.locate(0..0).path);
            let (text, directory) = (text.clone(), source_path.parent().map(Path::to_owned));
            pages.insert(
                0,
                Page::Shell {
                    text,
                    directory,
                    bundles,
                },
            );
        }
        pages
    }

    fn find_verbatim_file(&self, text: &MappedText) -> Option<PathBuf> {
        let [source] = text.sources() else {
            return None;
        };
        let log = self.runtime.log.borrow();
        let path = log.find_read_path(source)?;
        (text.as_str() == source.text && !is_script(path)).then(|| path.to_owned())
    }
}

fn is_markup(text: &MappedText) -> bool {
    let text = text.as_str().trim_start();
    let text = text.trim_start_matches(HOLE).trim_start();
    text.starts_with('<') || text.contains("</")
}

/// Whether `text` has only `<html>` tags around its holes, so the holes are the whole document.
fn is_wrapper(text: &MappedText) -> bool {
    let is_wrapper_part = |part: &str| {
        let part = part.trim().to_ascii_lowercase();
        let tags = ["<html", "</html", "<!doctype"];
        part.is_empty() || tags.iter().any(|tag| part.starts_with(tag))
    };
    let mut parts = (text.as_str().split(HOLE)).flat_map(|part| part.split_inclusive('>'));
    text.as_str().len() < 200 && parts.all(is_wrapper_part)
}

/// Whether `page` has no script, like the error page that a server falls back to.
fn is_notice(page: &Page) -> bool {
    matches!(page, Page::Shell { text, .. } if !text.as_str().contains("<script"))
}

fn count_known_bytes(text: &MappedText) -> usize {
    text.as_str().len() - text.as_str().matches(HOLE).count() * HOLE.len()
}

fn parse_page_path(text: &str) -> Option<PathBuf> {
    let known_suffix = text.rsplit(HOLE).next()?.trim_start_matches(['.', '/']);
    (FileKind::from_path(Path::new(known_suffix)) == Some(FileKind::Page)
        && !known_suffix.contains('<'))
    .then(|| known_suffix.into())
}

/// Collects the strings that the unknown `values` were computed from, up to `depth` levels.
fn collect_input_strings(evaluator: &mut Evaluator, values: &[Value], depth: usize) -> Values {
    evaluator.flat_map_values(values, |evaluator, value| {
        let operands = match (value, evaluator.get_external_term(value)) {
            _ if depth == 0 => Values::default(),
            (Value::Literal(_), _) => return value.into(),
            (Value::Text(id), _) => match evaluator.get_text(id) {
                Text::Derived { input: from, .. } => from.values.clone(),
                _ => return value.into(),
            },
            (_, Some(Term::Member(object, _))) => Value::External(object).into(),
            // The first argument of these methods is a marker in the page, and not a template.
            (_, Some(Term::Call(callee, _)))
                if let Term::Member(page, "replace" | "replaceAll" | "split") =
                    evaluator.get_term(callee) =>
            {
                Value::External(page).into()
            }
            (_, Some(Term::Call(callee, site) | Term::New(callee, site))) => evaluator
                .eval_child(site, 1)
                .into_iter()
                .chain([Value::External(callee)])
                .collect(),
            _ => Values::default(),
        };
        collect_input_strings(evaluator, &operands, depth.saturating_sub(1))
    })
}

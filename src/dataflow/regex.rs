//! Analyzes which strings a regular expression accepts.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::syntax::{Kind, NodeId, Tree};

const MAX_SAMPLES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegexPattern<'t> {
    pub source: &'t str,
    pub flags: &'t str,
}

impl<'t> RegexPattern<'t> {
    /// Reads the pattern from the `node` of a `Value::Regex`.
    pub fn from_node(tree: &'t Tree, node: NodeId) -> Self {
        let (source, flags) = match tree.kind(node) {
            Kind::Regex => tree
                .name(node)
                .get(1..)
                .and_then(|rest| rest.rsplit_once('/'))
                .unwrap_or_default(),
            _ if tree.name(tree.first_child(tree.parent(node))) == "RegExp" => {
                (tree.name(node), tree.name(tree.child(tree.parent(node), 2)))
            }
            _ => (tree.name(node), "g"),
        };
        Self { source, flags }
    }

    fn parse_hir(self) -> Option<Hir> {
        regex_syntax::ParserBuilder::new()
            .unicode(false)
            .utf8(false)
            .build()
            .parse(self.source)
            .ok()
    }

    /// Whether no matching string can contain the ASCII `character`.
    pub fn excludes_character(self, character: u8) -> bool {
        self.parse_hir().is_some_and(|hir| {
            let properties = hir.properties();
            let is_fully_anchored = properties.look_set_prefix().contains(Look::Start)
                && properties.look_set_suffix().contains(Look::End);
            is_fully_anchored && !self.flags.contains('m') && !may_contain(&hir, character)
        })
    }

    /// Whether capture group `index` may contain the ASCII `character`, and whether it starts with
    /// fixed text. Returns `None` if the pattern has no such group or cannot be parsed.
    pub fn inspect_group(self, index: u32, character: u8) -> Option<(bool, bool)> {
        let hir = self.parse_hir()?;
        let group = find_capture(&hir, index)?;
        let start = if let HirKind::Concat(parts) = group.kind() {
            &parts[0]
        } else {
            group
        };
        Some((
            may_contain(group, character),
            !matches!(start.kind(), HirKind::Repetition(_) | HirKind::Class(_)),
        ))
    }

    /// Whether the pattern is anchored at the start of the string.
    pub fn is_anchored(self) -> bool {
        self.parse_hir()
            .is_some_and(|hir| hir.properties().look_set_prefix().contains(Look::Start))
    }

    /// Short, representative strings that the pattern is intended to match.
    pub fn generate_samples(self) -> Vec<String> {
        self.parse_hir()
            .map(|hir| generate_hir_samples(&hir))
            .unwrap_or_default()
    }
}

fn find_capture(hir: &Hir, index: u32) -> Option<&Hir> {
    match hir.kind() {
        HirKind::Capture(capture) if capture.index == index => Some(&capture.sub),
        other => other
            .subs()
            .iter()
            .find_map(|inner| find_capture(inner, index)),
    }
}

fn may_contain(hir: &Hir, character: u8) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.contains(&character),
        HirKind::Class(class) => class_contains(class, character),
        other => other
            .subs()
            .iter()
            .any(|inner| may_contain(inner, character)),
    }
}

fn class_contains(class: &Class, character: u8) -> bool {
    match class {
        Class::Bytes(class) => class
            .iter()
            .any(|range| (range.start()..=range.end()).contains(&character)),
        Class::Unicode(class) => class
            .iter()
            .any(|range| (range.start()..=range.end()).contains(&char::from(character))),
    }
}

fn generate_hir_samples(hir: &Hir) -> Vec<String> {
    let mut samples = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into_owned()],
        HirKind::Class(class) => Vec::from_iter(
            (*b".a1")
                .into_iter()
                .chain(b'!'..=b'~')
                .find(|&byte| class_contains(class, byte))
                .map(|byte| char::from(byte).to_string()),
        ),
        HirKind::Capture(capture) => generate_hir_samples(&capture.sub),
        HirKind::Repetition(repeat) => {
            let count = repeat.min.clamp(1, 64) as usize;
            let replace_wildcard = |sample: String| {
                if sample == "." && repeat.max != Some(1) {
                    "a".to_owned()
                } else {
                    sample
                }
            };
            generate_hir_samples(&repeat.sub)
                .into_iter()
                .map(|sample| replace_wildcard(sample).repeat(count))
                .chain((repeat.min == 0).then(String::new))
                .collect()
        }
        HirKind::Alternation(alternatives) => {
            alternatives.iter().flat_map(generate_hir_samples).collect()
        }
        HirKind::Concat(parts) => parts.iter().fold(vec![String::new()], |prefixes, part| {
            let suffixes = generate_hir_samples(part);
            prefixes
                .iter()
                .flat_map(|prefix| {
                    suffixes
                        .iter()
                        .map(move |suffix| format!("{prefix}{suffix}"))
                })
                .take(MAX_SAMPLES)
                .collect()
        }),
    };
    samples.truncate(MAX_SAMPLES);
    samples
}

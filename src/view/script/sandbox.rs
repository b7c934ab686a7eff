//! Collects the uses of browser features that a host's `sandbox` attribute may block.

use memchr::memmem::Finder;

use super::{ScriptAnalyzer, guards};
use crate::dataflow::{Expr, Platform};
use crate::model::bridge::{SandboxFeature, SandboxUse};
use crate::syntax::{Kind, NodeId, Op};

const DIALOGS: [&str; 4] = ["alert", "confirm", "prompt", "print"];
const STORAGE_GLOBALS: [&str; 3] = ["localStorage", "sessionStorage", "indexedDB"];
const TARGETS: [&str; 3] = ["_blank", "_top", "_parent"];
/// Maximum number of uses of one feature that are recorded. They are one finding.
const MAX_USES_PER_FEATURE: usize = 64;

impl ScriptAnalyzer<'_> {
    pub fn collect_sandbox_uses(&mut self) {
        for name in DIALOGS {
            for call in self.find_global_calls(name) {
                self.record_sandbox_use(call.site().node, SandboxFeature::Dialog, name, false);
            }
        }
        self.collect_opened_windows();
        self.collect_link_targets();
        self.collect_downloads();
        self.collect_links_in_strings();
        self.collect_form_submissions();
        self.collect_storage_uses();
    }

    fn collect_opened_windows(&mut self) {
        for call in self.find_global_calls("open") {
            let target = self.get_argument(call, 1);
            let target = Some(target).filter(|it| it.node.exists());
            let target = target.and_then(|it| self.resolve_constant_string(it));
            let feature = match target.as_deref() {
                Some("_self") => continue,
                target => target.and_then(SandboxFeature::from_target),
            };
            let feature = feature.unwrap_or(SandboxFeature::NewWindow);
            self.record_sandbox_use(call.site().node, feature, "window.open", false);
        }
    }

    fn collect_link_targets(&mut self) {
        let tree = self.tree;
        for target in TARGETS {
            for literal in tree.key_nodes_named(target) {
                let is_alternative = |&node: &NodeId| {
                    tree.kind(node) == Kind::Conditional
                        || matches!(tree.op(node), Op::And | Op::Or | Op::Nullish)
                };
                let Some(setter) = tree.ancestors(literal).find(|node| !is_alternative(node))
                else {
                    continue;
                };
                let key = match tree.kind(setter) {
                    Kind::Property => setter,
                    Kind::Assign => tree.first_child(setter),
                    Kind::Call => tree
                        .arguments(setter)
                        .take_while(|&it| it < literal)
                        .last()
                        .unwrap_or(NodeId::NONE),
                    _ => continue,
                };
                if let Some(feature) = SandboxFeature::from_target(target)
                    && tree.kind(literal) == Kind::Text
                    && tree.name(key) == "target"
                {
                    self.record_sandbox_use(setter, feature, &format!("target=\"{target}\""), true);
                }
            }
        }
    }

    fn collect_downloads(&mut self) {
        let tree = self.tree;
        for node in tree.key_nodes_named("download") {
            let parent = tree.parent(node);
            let (site, is_link) = match tree.kind(node) {
                Kind::Property if tree.kind(parent) == Kind::Object => {
                    let call = tree.parent(parent);
                    let is_link = tree.literal(tree.child(call, 1)) == Some("a");
                    let is_assigned = tree.name(tree.first_child(call)) == "assign"
                        && self.is_anchor(tree.child(call, 1));
                    ((is_link || is_assigned).then_some(node), is_link)
                }
                Kind::Member if tree.is_written(node) => {
                    let is_anchor = self.is_anchor(tree.first_child(node));
                    (is_anchor.then_some(parent), false)
                }
                Kind::Text if tree.name(tree.first_child(parent)) == "setAttribute" => {
                    ((tree.child(parent, 1) == node).then_some(parent), false)
                }
                _ => continue,
            };
            if let Some(site) = site {
                self.record_sandbox_use(site, SandboxFeature::Download, "download", is_link);
            }
        }
    }

    fn is_anchor(&mut self, element: NodeId) -> bool {
        (self.resolve_tag_name(Expr::without_context(element))).is_some_and(|tag| tag == "a")
    }

    /// Covers markup that scripts build, and the static templates that compilers emit.
    fn collect_links_in_strings(&mut self) {
        let tree = self.tree;
        let (target_finder, download_finder) = (Finder::new("_blank"), Finder::new(" download"));
        for text in tree
            .strings()
            .filter(|text| text.len() >= "<a download".len())
        {
            let is_target = |offset: usize| {
                (text[..offset].trim_end_matches(['"', '\''])).ends_with(" target=")
            };
            let is_download = |offset: usize| {
                let tag = text[..offset].rsplit(['<', '>']).next().unwrap_or_default();
                text[offset + " download".len()..].starts_with(['=', '>'])
                    && (tag == "a" || tag.starts_with("a ") || tag.starts_with(['"', '\'']))
            };
            let (feature, api) = if target_finder.find_iter(text.as_bytes()).any(is_target) {
                (SandboxFeature::NewWindow, "target=\"_blank\"")
            } else if (download_finder
                .find_iter(text.as_bytes())
                .take(MAX_USES_PER_FEATURE))
            .any(is_download)
            {
                (SandboxFeature::Download, "download")
            } else {
                continue;
            };
            for literal in tree.key_nodes_named(text) {
                self.record_sandbox_use(literal, feature, api, true);
            }
        }
    }

    fn collect_form_submissions(&mut self) {
        let tree = self.tree;
        let listeners = (tree.key_nodes_named("submit").map(|name| tree.parent(name)))
            .filter(|&call| tree.name(tree.first_child(call)) == "addEventListener");
        let mut sites: Vec<_> = listeners.collect();
        sites.extend(
            self.find_member_assignments("onsubmit")
                .iter()
                .map(|it| it.node),
        );
        for key in ["onSubmit", "onsubmit"] {
            let is_form_prop = |&prop: &NodeId| {
                tree.literal(tree.child(tree.parent(tree.parent(prop)), 1)) == Some("form")
            };
            sites.extend(self.find_properties(key).into_iter().filter(is_form_prop));
        }
        for site in sites {
            self.record_sandbox_use(site, SandboxFeature::FormSubmission, "submit", false);
        }
    }

    fn collect_storage_uses(&mut self) {
        let tree = self.tree;
        for name in STORAGE_GLOBALS {
            let mut reads = self.find_global_references(name, false);
            reads.extend(self.find_member_accesses(name).iter().map(|it| it.node));
            for read in reads {
                if tree.kind(tree.parent(read)) == Kind::Member && !self.is_in_any_try(read) {
                    self.record_sandbox_use(read, SandboxFeature::Storage, name, false);
                }
            }
        }
    }

    /// Whether a `try` statement encloses `node`, in its own function or an outer one.
    fn is_in_any_try(&self, node: NodeId) -> bool {
        (self.tree.ancestors(node)).any(|ancestor| self.tree.kind(ancestor) == Kind::Try)
    }

    fn record_sandbox_use(
        &mut self,
        node: NodeId,
        feature: SandboxFeature,
        api: &str,
        is_link: bool,
    ) {
        let uses = self.facts.bridge.sandbox_uses.iter();
        if uses.filter(|it| it.feature == feature).count() >= MAX_USES_PER_FEATURE
            || self.browser.is_library_code(node)
            || self.may_not_run(node)
        {
            return;
        }
        let is_conditional = !is_link
            && (self.is_in_catch(node)
                || guards::is_conditional(&mut self.evaluator, Expr::without_context(node)));
        let usage = SandboxUse {
            location: self.tree.locate(node),
            feature,
            api: api.to_owned(),
            is_link,
            is_conditional,
        };
        self.facts.bridge.sandbox_uses.push(usage);
    }
}

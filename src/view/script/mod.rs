//! Extracts facts from a document's scripts.
//!
//! Each collector starts from the references to a platform API (`postMessage`, `innerHTML`,
//! `fetch`) and queries the evaluator about them.

mod async_guards;
mod attribute_sinks;
mod awaited_events;
mod blob_sinks;
mod bridge;
mod bridge_libraries;
mod bridge_posts;
mod browser;
mod call_sites;
mod capabilities;
mod code_sinks;
mod component_templates;
mod credentials;
mod default_transport;
mod development;
mod dom;
mod dom_state;
mod dom_strings;
mod element_loads;
mod fallbacks;
mod gesture_state;
mod guards;
mod handler_entry;
mod handshake_order;
mod html_context;
mod injection;
mod injection_scanner;
mod library_sinks;
mod listener_targets;
mod listeners;
mod loads;
mod markup_sinks;
mod message;
mod null_source;
mod origin_schemes;
mod origins;
mod post_message;
mod reachability;
mod reflective_sinks;
mod sandbox;
mod sdk;
mod sdk_app;
mod sender_checks;
mod sinks;
mod sources;
mod step_budget;
mod subscriptions;
mod taint_callbacks;
mod taint_escapes;
mod taint_interceptors;
mod taint_reach;
mod taint_seeds;
mod taint_stores;
mod taint_transfers;
mod triggers;
mod weakest_check;
mod written_loads;

pub use injection_scanner::find_injection;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::browser::BrowserPlatform;
use self::taint_reach::TaintReach;
use self::taint_transfers::TransferSummary;
use super::markup::{Element, Page};
use super::script_loader::DocumentScripts;
use crate::dataflow::{Evaluator, Expr};
use crate::libraries::{LibraryResolver, Registry};
use crate::model::facts::{Trigger, ViewFacts};
use crate::source::limits::Limits;
use crate::syntax::Tree;

struct ScriptAnalyzer<'a> {
    tree: &'a Tree,
    evaluator: Evaluator<'a>,
    browser: &'a BrowserPlatform<'a>,
    code: &'a DocumentScripts,
    page: &'a Page,
    limits: &'a Limits,
    facts: &'a mut ViewFacts,
    /// Maps each tag, id and class selector to the first element that matches it.
    elements_by_selector: FxHashMap<String, &'a Element>,
    trigger_cache: FxHashMap<Expr, Trigger>,
    /// Built on first use.
    click_index: Option<triggers::ClickIndex<'a>>,
    reach: TaintReach,
    transfers: TransferSummary,
    /// The path and bytes of each reported flow, and whether it is about a non-string.
    reported_flows: FxHashSet<(Arc<str>, Range<usize>, bool)>,
}

pub(super) fn analyze_scripts(
    code: &DocumentScripts,
    page: &Page,
    limits: &Limits,
    registry: &Registry,
    facts: &mut ViewFacts,
) {
    if code.tree.scripts().is_empty() {
        return;
    }
    let tree = &code.tree;
    let browser = BrowserPlatform::new(code, LibraryResolver::new(tree, registry));
    let mut analyzer = ScriptAnalyzer {
        tree,
        evaluator: Evaluator::new(tree, &browser),
        browser: &browser,
        code,
        page,
        limits,
        facts,
        elements_by_selector: dom::index_elements_by_selector(page),
        trigger_cache: FxHashMap::default(),
        click_index: None,
        reach: TaintReach::default(),
        transfers: TransferSummary::default(),
        reported_flows: FxHashSet::default(),
    };
    let verified_registrations = analyzer.collect_listeners();
    let host_posts = analyzer.collect_posts(&verified_registrations);
    let automatic_calls = analyzer.collect_bridge_calls(&host_posts);
    analyzer.remove_unused_default_transports();
    analyzer.collect_sandbox_uses();
    analyzer.collect_development_branches();
    analyzer.collect_loads();
    analyzer.collect_capabilities();
    analyzer.collect_credential_fields();

    analyzer.evaluator.enter_taint_mode();
    analyzer.trace_taint_forward();
    analyzer.check_markup_sinks();
    analyzer.check_automatic_calls(automatic_calls);
    analyzer.check_code_sinks();
    analyzer.check_attribute_sinks();
    analyzer.check_library_calls();
    analyzer.collect_library_loads();
    let packages = browser.libraries.bundle.list_packages().into_iter();
    analyzer.facts.libraries.extend(packages.map(str::to_owned));
}

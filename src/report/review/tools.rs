//! Builds the access diagram's tool category: the tools that a view may call and those that it calls.

use std::collections::BTreeMap;

use super::access_diagram::{
    AccessCategory, AccessEdge, AccessGrant, AccessTarget, EdgeState, GrantWarning,
};
use super::bridge::{UNKNOWN_TOOL_NAME, collect_called_tools};
use crate::model::facts::ViewFacts;
use crate::model::text::{format_code, format_list};
use crate::model::{App, Server, Tool};

/// The uncalled tools repeat for every app, and the Tool section already lists them all.
const MAX_UNCALLED_TOOLS_SHOWN: usize = 5;

pub struct ToolIndex<'a> {
    by_name: BTreeMap<&'a str, &'a Tool>,
    /// Tools that are not known to be hidden from views, destructive ones first.
    callable_names: Vec<&'a str>,
    is_complete: bool,
}

impl<'a> ToolIndex<'a> {
    pub fn from_server(server: &'a Server) -> Self {
        let named_tools =
            (server.tools.iter()).filter_map(|tool| Some((tool.name.as_deref()?, tool)));
        let by_name: BTreeMap<_, _> = named_tools.collect();
        let callable_names =
            (by_name.iter()).filter(|(_, tool)| tool.is_visible_to("app") != Some(false));
        let mut callable_names: Vec<_> = callable_names.map(|(&name, _)| name).collect();
        callable_names.sort_by_key(|name| by_name[name].get_destructive_hint().is_none());
        Self {
            by_name,
            callable_names,
            is_complete: server.all_tools_known,
        }
    }

    pub fn build_category(&self, app: &App) -> AccessCategory {
        let called_tools = app
            .facts
            .as_ref()
            .map(collect_called_tools)
            .unwrap_or_default();
        let mut edges: Vec<_> = called_tools
            .iter()
            .map(|(name, usage)| self.create_call_edge(name, usage))
            .collect();
        let is_listed_callable = |name: &&&str| {
            self.by_name.contains_key(**name) && self.is_callable(name) != Some(false)
        };
        let uncalled_count =
            self.callable_names.len() - called_tools.keys().filter(is_listed_callable).count();
        if uncalled_count > 0 {
            let uncalled_names = self
                .callable_names
                .iter()
                .copied()
                .filter(|name| !called_tools.contains_key(name));
            let mut grant = self.create_grant(
                &uncalled_names
                    .take(MAX_UNCALLED_TOOLS_SHOWN)
                    .collect::<Vec<_>>(),
            );
            if uncalled_count > MAX_UNCALLED_TOOLS_SHOWN {
                grant.names.push(format!(
                    "and {} more",
                    uncalled_count - MAX_UNCALLED_TOOLS_SHOWN
                ));
            }
            let may_call_any = called_tools.contains_key(UNKNOWN_TOOL_NAME)
                || app
                    .facts
                    .as_ref()
                    .is_none_or(ViewFacts::has_unanalyzed_code);
            edges.push(AccessEdge {
                grant: Some(grant),
                targets: Vec::new(),
                state: if may_call_any {
                    EdgeState::PossiblyUsed
                } else {
                    EdgeState::NotCalled
                },
            });
        }
        AccessCategory::new(
            "Tools",
            None,
            edges,
            self.is_complete || !self.by_name.is_empty(),
        )
    }

    fn is_callable(&self, name: &str) -> Option<bool> {
        match self.by_name.get(name) {
            Some(tool) => tool.is_visible_to("app"),
            None => (self.is_complete && name != UNKNOWN_TOOL_NAME).then_some(false),
        }
    }

    fn create_call_edge(&self, name: &str, usage: &str) -> AccessEdge {
        let (state, grant) = match self.is_callable(name) {
            Some(true) => (EdgeState::Used, Some(self.create_grant(&[name]))),
            Some(false) => (EdgeState::Blocked, None),
            None => (EdgeState::Unknown, None),
        };
        let target = AccessTarget {
            name: format_code(name),
            usage: usage.to_owned(),
        };
        AccessEdge {
            grant,
            targets: vec![target],
            state,
        }
    }

    fn create_grant(&self, names: &[&str]) -> AccessGrant {
        let destructive_names =
            (names.iter()).filter(|&name| self.by_name[name].get_destructive_hint().is_some());
        let destructive_names: Vec<_> = destructive_names.map(|name| format_code(name)).collect();
        AccessGrant {
            names: names.iter().map(|name| format_code(name)).collect(),
            warning: (!destructive_names.is_empty()).then(|| GrantWarning {
                description: format!("destructive: {}", format_list(destructive_names)),
                is_unbounded: false,
            }),
            justification: None,
        }
    }
}

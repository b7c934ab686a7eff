//! Adds missing domains and permissions to metadata in JSON, JavaScript, TypeScript and Python.

mod addition;
mod insertion;
mod python_imports;
mod target;

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use self::addition::Addition;
use self::target::Target;
use crate::model::finding::{Edit, Fix, MissingGrant};
use crate::model::text::{format_code, format_list};
use crate::model::{App, Json, Metadata};
use crate::policy::{DomainList, OPENAI_CSP};
use crate::source::SourceFile;

type SourceLoader<'a> = dyn FnMut(&str) -> Option<Arc<SourceFile>> + 'a;

/// Unlike the other edit builders, it reads whole files, because a container can span many lines.
pub struct GrantEditor<'a> {
    load_source: Box<SourceLoader<'a>>,
}

impl<'a> GrantEditor<'a> {
    /// `load_source` takes a display path, and is called once for each file.
    pub fn new(load_source: impl Fn(&str) -> Option<Arc<SourceFile>> + 'a) -> Self {
        let mut sources = HashMap::new();
        let load_once = move |path: &str| {
            let source = sources.entry(path.to_owned());
            source.or_insert_with(|| load_source(path)).clone()
        };
        Self {
            load_source: Box::new(load_once),
        }
    }

    /// Returns one fix for each file that declares the metadata. Grants that share a container
    /// share an edit, so one pass applies all of them.
    pub fn create_fixes<'g>(
        &mut self,
        grants: impl IntoIterator<Item = (&'g App, &'g MissingGrant)>,
    ) -> Vec<Fix> {
        let mut additions = IndexMap::<_, (Target, Addition)>::new();
        let mut labels = IndexMap::<_, Vec<_>>::new();
        for (app, grant) in grants {
            for target in self.find_targets(app, grant) {
                let path = target.source.path.clone();
                labels.entry(path.clone()).or_default().push(grant);
                let missing_keys = target.missing_keys.clone();
                let (_, addition) = additions
                    .entry((path, target.bytes.clone()))
                    .or_insert((target, Addition::default()));
                addition.insert(&missing_keys, grant.entry.as_deref());
            }
        }
        let mut edits = HashMap::<_, Vec<Edit>>::new();
        for ((path, _), (target, addition)) in additions {
            let file_edits = edits.entry(path).or_default();
            file_edits.extend(insertion::create_edits(&target, &addition).unwrap_or_default());
        }
        let create_fix = |(path, grants): (Arc<str>, Vec<&MissingGrant>)| {
            let mut edits = edits.remove(&path)?;
            // Two containers may need the same import.
            edits.sort_by(|a, b| {
                (a.location.bytes.start, &a.text).cmp(&(b.location.bytes.start, &b.text))
            });
            edits.dedup_by(|a, b| a.location.bytes == b.location.bytes && a.text == b.text);
            let title = format!("Add {}", format_list(grants.into_iter().map(format_grant)));
            Some(Fix::from_edits(title, edits.into_iter().map(Some))?.with_opt_in(true))
        };
        labels.into_iter().filter_map(create_fix).collect()
    }

    /// Returns help in the syntax of the source code, if that differs from the wire format.
    pub fn format_help(&mut self, app: &App, grant: &MissingGrant) -> Option<String> {
        let target = self.find_targets(app, grant).into_iter().next()?;
        let mut addition = Addition::default();
        addition.insert(&target.missing_keys, grant.entry.as_deref());
        let code = addition.render_items(&target, &mut Vec::new()).join(", ");
        let suffix = grant.entry.as_ref().map_or(", and handle a denial", |_| "");
        Some(format!("Add `{code}` to {}{suffix}.", target.description?))
    }

    /// The first target is in the effective metadata. The others are in copies of the policy, which
    /// would otherwise disagree with it.
    fn find_targets(&mut self, app: &App, grant: &MissingGrant) -> Vec<Target> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ":/.*-_@~%+[]".contains(c);
        if !grant.entry.iter().all(|entry| entry.chars().all(is_plain)) {
            return Vec::new();
        }
        let Some(primary) = target::find_target(app, None, &grant.keys, &mut self.load_source)
        else {
            return Vec::new();
        };
        let mut targets = vec![primary];
        for meta in iter_meta_objects(app) {
            for keys in list_equivalent_keys(&grant.keys) {
                let policy_keys = &keys[..keys.len() - 1];
                let is_copy = meta.get_path(policy_keys).is_some()
                    || keys == grant.keys && meta.get(keys[0]).is_some();
                let items = meta.get_path(&keys).map_or(&[][..], Json::items);
                let is_listed = items.iter().any(|it| it.as_str() == grant.entry.as_deref());
                if is_copy && !is_listed {
                    let load_source = &mut self.load_source;
                    targets.extend(target::find_target(app, Some(meta), &keys, load_source));
                }
            }
        }
        targets
    }
}

fn iter_meta_objects(app: &App) -> impl Iterator<Item = &Json> {
    let effective_meta = match &app.metadata {
        Metadata::Known(meta) => Some(meta),
        Metadata::Unknown | Metadata::Absent => None,
    };
    let resources = app.item.iter().chain(&app.entry);
    (effective_meta.into_iter()).chain(resources.filter_map(|resource| resource.get("_meta")))
}

/// Returns the paths of a domain list in `ui.csp` and in `openai/widgetCSP`, or else only `keys`.
fn list_equivalent_keys(keys: &[&'static str]) -> Vec<Vec<&'static str>> {
    let list_paths = |list: DomainList| {
        let openai_keys = list.openai_key().map(|key| vec![OPENAI_CSP, key]);
        Vec::from_iter(
            [vec!["ui", "csp", list.key()]]
                .into_iter()
                .chain(openai_keys),
        )
    };
    let mut candidates = DomainList::ALL.into_iter().map(list_paths);
    let paths = candidates.find(|paths| paths.iter().any(|path| path == keys));
    paths.unwrap_or_else(|| vec![keys.to_vec()])
}

fn format_grant(grant: &MissingGrant) -> String {
    let key = grant.keys.last().copied().unwrap_or_default();
    match &grant.entry {
        Some(entry) => format!("{} to `{key}`", format_code(entry)),
        None => format!("`{key}` to `permissions`"),
    }
}

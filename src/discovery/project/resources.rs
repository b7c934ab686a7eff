//! Merges the resource information for each URI into a registration.

use std::path::Path;

use super::BuildConfigTask;
use super::bindings::Binding;
use super::extractor;
use super::extractor::{AppExtractor, SCHEME};
use super::html::ExtractedHtml;
use crate::discovery::registration::{Page, Registration};
use crate::model::Json;
use crate::source::{HOLE, Location};

/// The information about a resource from one source location.
#[derive(Clone)]
pub struct Resource {
    pub uri: Option<String>,
    pub location: Location,
    pub entry: Option<Json>,
    pub item: Option<Json>,
    pub html: Option<ExtractedHtml>,
    /// The content block of the tool result that embeds the resource.
    pub result_block: Option<Location>,
    /// Unresolved code builds the read item, so it may have other metadata.
    pub has_unknown_item: bool,
    /// It describes a resource and does not serve it.
    pub is_description: bool,
    /// The description is an entry of `resources/list`.
    pub is_listed: bool,
    /// Why the SDK does not send the handler's result as HTML.
    pub content_error: Option<String>,
}

impl Resource {
    pub fn new(location: Location) -> Self {
        Self {
            uri: None,
            location,
            entry: None,
            item: None,
            html: None,
            result_block: None,
            has_unknown_item: false,
            is_description: false,
            is_listed: false,
            content_error: None,
        }
    }

    fn get_pages(&self) -> &[Page] {
        self.html.as_ref().map_or(&[], |html| &html.pages)
    }

    fn has_html(&self) -> bool {
        (self.get_pages().iter()).any(|page| match page {
            Page::File { paths, .. } => paths.iter().any(|path| path.is_absolute()),
            Page::Download { .. } | Page::Frame { .. } => self.uri.is_some(),
            _ => true,
        })
    }

    fn has_exact_uri(&self) -> bool {
        self.uri.as_ref().is_some_and(|uri| !uri.contains(HOLE))
    }

    /// Whether it is served under a URI of which more than the scheme is known.
    fn has_specific_pattern(&self) -> bool {
        let known_prefix = self.uri.as_ref().and_then(|uri| uri.split(HOLE).next());
        self.item.is_some()
            && !self.location.is_minified
            && known_prefix.is_some_and(|it| it.len() > SCHEME.len())
    }

    fn is_app(&self) -> bool {
        let types = [&self.item, &self.entry].map(|json| json.as_ref()?.get("mimeType")?.as_str());
        match &self.uri {
            Some(uri) if !uri.starts_with(SCHEME) => {
                self.has_html() && types.into_iter().flatten().any(extractor::is_app_mime_type)
            }
            // A resource with neither a URI nor HTML is a library's generic handler.
            _ => self.has_exact_uri() || self.has_html() || self.has_specific_pattern(),
        }
    }

    /// Whether `self` is the same resource as `other` and adds no information.
    fn is_duplicate_of(&self, other: &Self) -> bool {
        let is_same_location = self.location == other.location;
        (self.uri == other.uri || self.uri.is_none() && is_same_location)
            && (is_same_location
                || self.item.is_none() && !self.has_html()
                || self.result_block.is_some())
            && (!self.has_html() || self.get_pages().iter().all(|page| other.serves_page(page)))
    }

    /// Whether a tool result embeds whichever of the declared `resources` belongs to the tool.
    fn is_copy_of_declared_views(&self, resources: &[Self]) -> bool {
        let is_declared =
            |page| (resources.iter()).any(|it| it.result_block.is_none() && it.serves_page(page));
        self.result_block.is_some()
            && self.uri.is_none()
            && self.html.as_ref().is_some_and(|html| html.flows.is_empty())
            && self.get_pages().iter().all(is_declared)
    }

    /// Adds the flows of `duplicate`, whose holes may be filled with other data.
    fn add_flows(&mut self, duplicate: Self) {
        if let (Some(html), Some(other)) = (&mut self.html, duplicate.html) {
            for flow in other.flows {
                if html.flows.iter().all(|it| it.location != flow.location) {
                    html.flows.push(flow);
                }
            }
        }
    }

    fn serves_page(&self, page: &Page) -> bool {
        (self.get_pages().iter()).any(|it| it.get_identity() == page.get_identity())
    }
}

impl AppExtractor<'_> {
    /// Adds the resources that are recognized by their shape to those of a framework.
    pub fn collect_resources(&mut self, registrations: &mut Vec<Registration>) {
        let mut all_resources = self.collect_registrations();
        all_resources.extend(self.collect_unregistered_resources());
        all_resources.extend(self.collect_table_entries());
        let (descriptions, mut served): (Vec<_>, Vec<_>) =
            all_resources.into_iter().partition(|it| it.is_description);
        served.sort_by_key(|it| (!it.has_html(), it.result_block.is_some(), it.uri.is_none()));
        let mut resources: Vec<Resource> = Vec::new();
        for resource in served {
            let is_repeated = resource.is_copy_of_declared_views(&resources);
            match resources.iter_mut().find(|it| resource.is_duplicate_of(it)) {
                Some(existing) => existing.add_flows(resource),
                None if is_repeated => {}
                None => resources.push(resource),
            }
        }
        merge_descriptions(&mut resources, descriptions);
        // A build script may list the URIs of the pages that it generates, but it serves none.
        let is_build_listing = |it: &Resource| {
            let path = Path::new(&*it.location.path);
            it.is_description
                && !it.has_html()
                && BuildConfigTask::get_configured_directory(path).is_some()
        };
        let generic_handler_paths: Vec<_> = (resources.iter())
            .filter(|it| it.item.is_some() && it.uri.is_none())
            .map(|it| it.location.path.clone())
            .collect();
        resources.retain(|it| it.is_app() && !is_build_listing(it));
        let bindings = self.collect_bindings();
        if resources.is_empty() && registrations.is_empty() {
            resources = infer_resources_from_bindings(&bindings);
        }
        resources.sort_by(|a, b| a.location.sort_key().cmp(&b.location.sort_key()));
        registrations.extend(
            resources
                .into_iter()
                .map(|it| create_registration(it, &bindings)),
        );
        registrations.extend(self.collect_embedded_views(registrations, &generic_handler_paths));
    }
}

/// Merges each description into the resources with its URI. An unmatched one may become a resource.
fn merge_descriptions(resources: &mut Vec<Resource>, mut descriptions: Vec<Resource>) {
    descriptions.sort_by_key(|it| !it.is_listed);
    let mut unmatched: Vec<Resource> = Vec::new();
    for description in descriptions {
        let mut is_matched = false;
        for resource in resources
            .iter_mut()
            .chain(&mut unmatched)
            .filter(|it| it.uri == description.uri)
        {
            is_matched = true;
            if resource.entry.is_none() && description.is_listed {
                resource.entry.clone_from(&description.entry);
            }
            if !resource.has_html() && description.has_html() {
                resource.html.clone_from(&description.html);
            }
        }
        unmatched.extend((!is_matched).then_some(description));
    }
    let mut without_uri: Vec<_> = resources
        .iter_mut()
        .filter(|it| it.uri.is_none() && it.result_block.is_none())
        .collect();
    match (&mut without_uri[..], &unmatched[..]) {
        ([resource], [description]) if resource.has_html() => {
            resource.uri.clone_from(&description.uri);
            resource.entry = description.entry.clone().filter(|_| description.is_listed);
        }
        // One handler serves a table of pages.
        ([handler], [_, ..]) if unmatched.iter().all(Resource::has_html) => {
            let handler = handler.clone();
            let is_described = |page| unmatched.iter().any(|it| it.serves_page(page));
            if !handler.has_html() || handler.get_pages().iter().all(is_described) {
                resources.retain(|it| it.uri.is_some() || it.result_block.is_some());
            }
            resources.extend(unmatched.into_iter().map(|description| Resource {
                item: handler.item.clone(),
                has_unknown_item: description.has_unknown_item || handler.item.is_none(),
                ..description
            }));
        }
        (without_uri, _)
            if without_uri.iter().filter(|it| it.has_html()).count() >= unmatched.len() => {}
        _ => resources.extend(unmatched),
    }
}

/// Infers resources from tool bindings, for code in which no registration was recognized.
fn infer_resources_from_bindings(bindings: &[Binding]) -> Vec<Resource> {
    let mut resources: Vec<Resource> = Vec::new();
    for binding in bindings {
        let resource = Resource {
            uri: binding.uri.clone(),
            has_unknown_item: true,
            ..Resource::new(binding.location.clone())
        };
        if resource.has_exact_uri() && !resources.iter().any(|it| it.uri == resource.uri) {
            resources.push(resource);
        }
    }
    resources
}

fn create_registration(resource: Resource, bindings: &[Binding]) -> Registration {
    let html = resource.html.unwrap_or_default();
    Registration {
        pages: html.pages,
        item: resource.item,
        entry: resource.entry,
        late_binding: find_late_binding(resource.uri.as_deref(), resource.result_block, bindings),
        server_flows: html.flows,
        has_unknown_item: resource.has_unknown_item,
        content_error: resource.content_error,
        is_served_verbatim: html.is_served_verbatim,
        ..Registration::new(resource.uri, resource.location)
    }
}

/// Locates the tool result that references `uri`, if no tool definition binds it.
fn find_late_binding(
    uri: Option<&str>,
    embedded: Option<Location>,
    bindings: &[Binding],
) -> Option<Location> {
    let matches_uri = |binding: &&Binding| uri.is_some() && binding.uri.as_deref() == uri;
    let mut definitions = bindings.iter().filter(|it| !it.is_in_result);
    if definitions.any(|it| matches_uri(&it) || it.uri.is_none() && embedded.is_none()) {
        return None;
    }
    embedded.or_else(|| Some(bindings.iter().find(matches_uri)?.location.clone()))
}

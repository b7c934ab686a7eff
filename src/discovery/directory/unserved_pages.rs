//! Finds the leftover pages of a server: those that none of its resources can serve.

use std::path::Path;

use super::listing::FileListing;
use crate::discovery::candidate::{AppCandidate, DiscoveryConfidence};
use crate::discovery::layout::{PackageVariant, get_reference_name};
use crate::model::Tool;
use crate::source::HOLE;
use crate::view::View;

/// Sets `is_unserved` for each unregistered page of a package whose resources are all accounted for.
pub fn mark_unserved_pages(
    apps: &mut [AppCandidate],
    tools: &[(PackageVariant, Tool)],
    listing: &FileListing,
) {
    for index in 0..apps.len() {
        let AppCandidate { app, variant, .. } = &apps[index];
        let is_unserved = match (&apps[index].view, apps[index].confidence) {
            (
                Some(View::File { path, .. }),
                DiscoveryConfidence::Likely | DiscoveryConfidence::Possible,
            ) => {
                app.entry.is_none()
                    && are_all_resources_known(&variant.package, apps, tools)
                    && !is_named_in_server_code(path, &variant.package, listing)
            }
            _ => false,
        };
        apps[index].app.is_unserved = is_unserved;
    }
}

/// Whether `package` registers views, each with a known URI and page, and binds no other URI.
fn are_all_resources_known(
    package: &Path,
    apps: &[AppCandidate],
    tools: &[(PackageVariant, Tool)],
) -> bool {
    let registered: Vec<_> = (apps.iter())
        .filter(|it| it.confidence == DiscoveryConfidence::Registered)
        .filter(|it| it.variant.package == package)
        .collect();
    let is_known = |it: &&AppCandidate| {
        let is_exact = |uri: &String| !uri.contains('{') && !uri.contains(HOLE);
        it.missing_html.is_none() && it.app.uri.as_ref().is_some_and(is_exact)
    };
    let mut bindings = (tools.iter())
        .filter(|(variant, _)| variant.package == package)
        .flat_map(|(_, tool)| tool.iter_bindings());
    !registered.is_empty()
        && registered.iter().all(is_known)
        && bindings.all(|uri| (registered.iter()).any(|it| it.app.uri.as_deref() == uri.as_str()))
}

/// Code that names the page may serve it in a way that extraction did not recognize.
fn is_named_in_server_code(page: &Path, package: &Path, listing: &FileListing) -> bool {
    (listing.iter_entries_under(package))
        .filter(|(_, listed)| listed.flags.may_be_server_code())
        .any(|(path, _)| listing.mentions_all(path, &[get_reference_name(page)]))
}

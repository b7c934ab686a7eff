//! The rules on how tools and resources are declared.

mod grants;
mod schema;
mod spelling;
mod submission;
mod unknown_keys;

rules! {
    misplaced_metadata: "misplaced-metadata",
    legacy_metadata: "legacy-metadata",
    late_ui_binding: "late-ui-binding",
    invalid_visibility: "invalid-visibility",
    invalid_tool: "invalid-tool",
    hidden_instructions: "hidden-instructions",
    uncallable_tool: "uncallable-tool",
    destructive_tool_exposed: "destructive-tool-exposed",
    missing_resource: "missing-resource",
    invalid_resource: "invalid-resource",
    invalid_metadata: "invalid-metadata",
    metadata_mismatch: "metadata-mismatch",
    invalid_app_domain: "invalid-app-domain",
    submission_blocker: "submission-blocker",
    unsafe_cache: "unsafe-cache",
    unread_policy: "unread-policy",
    analysis_incomplete: "analysis-incomplete",
    unused_suppression: "unused-suppression",
}

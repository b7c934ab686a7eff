//! The events that the scripts in `host/` report, and those of the browser that concern the view.

use serde::Deserialize;
use serde_json::Value;

use super::sample::InferredField;

#[derive(Debug, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
pub enum ViewEvent {
    /// The view's frame has a new document.
    ViewCreated,
    /// The view replaced its document with `document.write`, so `load` may never fire.
    DocumentRewritten,
    /// The host received `ui/initialize`.
    Initialize { invalid_fields: Vec<String> },
    /// The handshake is complete.
    Initialized,
    /// The view read `window.openai`.
    OpenAiRead,
    /// A message to the host. The view reports it with a `stack`, and then the host without one.
    /// The host repeats its method and target as a `request`, which no content can make unreadable.
    #[serde(alias = "request")]
    Message {
        #[serde(default)]
        message: Value,
        #[serde(default)]
        stack: String,
    },
    /// The view read the data of a message from another app.
    ForgedRead { stack: String },
    /// A marker ran as script.
    Marker {
        marker_id: usize,
        stack: String,
        element_sink: Option<SinkCall>,
        last_sink: Option<SinkCall>,
    },
    /// A report of the enforced policy, or of the one that only reports.
    Load {
        directive: String,
        url: String,
        is_blocked: bool,
        stack: String,
    },
    /// A frame tried to navigate.
    Navigation { url: String },
    /// A script was requested and not served.
    MissingScript { url: String },
    /// An uncaught exception.
    Exception { description: String },
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SinkCall {
    pub name: String,
    pub is_markup: bool,
    pub stack: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ViewContent {
    pub text: String,
    pub attributes: String,
    pub is_visible: bool,
}

impl ViewContent {
    pub fn contains(&self, text: &str) -> bool {
        self.text.contains(text) || self.attributes.contains(text)
    }
}

/// The fields that the view read and the sample lacked.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InferredShape {
    pub fields: Vec<InferredField>,
    /// The view parsed the result's text block as JSON.
    pub is_text_parsed: bool,
}

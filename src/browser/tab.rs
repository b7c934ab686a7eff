//! One page in a browser context of its own, so that views share no storage.

use std::mem;
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::BrowserError;
use super::devtools::Message;
use super::events::ViewEvent;
use super::pages::{CHAT_URL, VIEW_HEIGHT, VIEW_WIDTH};
use super::process::{BrowserProcess, get_result};
use super::requests::{RequestHandler, RequestOutcome};
use crate::source::limits::Limits;

const BINDING_NAME: &str = "lintReport";
/// Bounds the events that are kept between two calls of `take_events`.
const MAX_EVENT_BYTES: usize = 16 << 20;
/// Bounds the wait for a view that keeps loading scripts or reloading itself.
const MAX_IDLE_ATTEMPTS: usize = 8;
const SCREENSHOT_QUALITY: u32 = 70;

pub struct Tab<'a> {
    pub request_handler: RequestHandler<'a>,
    browser: &'a mut BrowserProcess,
    limits: Limits,
    /// Of the current page load.
    deadline: Instant,
    browser_context_id: Value,
    session_id: Option<String>,
    probe_script_id: Option<Value>,
    /// The JavaScript context of the view's document.
    view_context_id: Option<u64>,
    is_loaded: bool,
    /// Counts served requests and new documents.
    activity_count: usize,
    events: Vec<ViewEvent>,
    event_bytes: usize,
}

impl<'a> Tab<'a> {
    pub fn open(
        browser: &'a mut BrowserProcess,
        request_handler: RequestHandler<'a>,
        limits: Limits,
    ) -> Result<Self, BrowserError> {
        let mut tab = Self {
            request_handler,
            browser,
            limits,
            deadline: Instant::now() + limits.browser_timeout.max(limits.request_timeout),
            browser_context_id: Value::Null,
            session_id: None,
            probe_script_id: None,
            view_context_id: None,
            is_loaded: false,
            activity_count: 0,
            events: Vec::new(),
            event_bytes: 0,
        };
        let context = tab.call_method("Target.createBrowserContext", json!({}))?;
        let context_id = &context["browserContextId"];
        tab.browser_context_id = context_id.clone();
        let behavior = json!({"behavior": "deny", "browserContextId": context_id});
        tab.call_method("Browser.setDownloadBehavior", behavior)?;
        let target = json!({"url": "about:blank", "browserContextId": context_id});
        let target = tab.call_method("Target.createTarget", target)?;
        let attachment = json!({"targetId": target["targetId"], "flatten": true});
        let session = tab.call_method("Target.attachToTarget", attachment)?;
        tab.session_id = session["sessionId"].as_str().map(str::to_owned);
        let metrics = json!({"width": VIEW_WIDTH, "height": VIEW_HEIGHT, "deviceScaleFactor": 1, "mobile": false});
        for (method, params) in [
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Runtime.addBinding", json!({"name": BINDING_NAME})),
            (
                "Page.setInterceptFileChooserDialog",
                json!({"enabled": true}),
            ),
            ("Emulation.setDeviceMetricsOverride", metrics),
        ] {
            tab.call_method(method, params)?;
        }
        Ok(tab)
    }

    pub fn close(mut self) -> Result<(), BrowserError> {
        self.session_id = None;
        self.deadline = Instant::now() + self.limits.request_timeout;
        let params = json!({"browserContextId": self.browser_context_id});
        self.call_method("Target.disposeBrowserContext", params)
            .map(drop)
    }

    /// Loads the chat page with `probe_script` in every frame, and waits until the view is idle.
    pub fn load_chat_page(&mut self, probe_script: String) -> Result<(), BrowserError> {
        self.deadline = Instant::now() + self.limits.browser_timeout;
        if let Some(script_id) = self.probe_script_id.take() {
            self.call_method("Page.removeScriptToEvaluateOnNewDocument", script_id)?;
        }
        let script = json!({"source": probe_script});
        self.probe_script_id =
            Some(self.call_method("Page.addScriptToEvaluateOnNewDocument", script)?);
        (self.is_loaded, self.view_context_id) = (false, None);
        self.call_method("Page.navigate", json!({"url": CHAT_URL}))?;
        while !self.is_loaded {
            self.receive_message()?;
        }
        self.wait_until_idle()
    }

    pub fn wait_until_idle(&mut self) -> Result<(), BrowserError> {
        for _ in 0..MAX_IDLE_ATTEMPTS {
            let previous_count = self.activity_count;
            self.call_probe::<()>("waitUntilIdle", false)?;
            if self.activity_count == previous_count {
                break;
            }
        }
        Ok(())
    }

    /// Calls a method of the view's `lintProbe`. Returns the default if the view's document is gone.
    pub fn call_probe<T: DeserializeOwned + Default>(
        &mut self,
        method: &str,
        has_gesture: bool,
    ) -> Result<T, BrowserError> {
        let Some(context_id) = self.view_context_id else {
            return Ok(T::default());
        };
        let params = json!({
            "expression": format!("lintProbe.{method}()"),
            "contextId": context_id,
            "userGesture": has_gesture,
            "awaitPromise": true,
            "returnByValue": true,
        });
        match self.call_method("Runtime.evaluate", params) {
            Ok(mut response) => {
                Ok(serde_json::from_value(response["result"]["value"].take()).unwrap_or_default())
            }
            Err(BrowserError::Command(_)) => Ok(T::default()),
            Err(error) => Err(error),
        }
    }

    pub fn evaluate_in_chat_page(&mut self, expression: &str) -> Result<(), BrowserError> {
        let params = json!({"expression": expression, "awaitPromise": true});
        self.call_method("Runtime.evaluate", params).map(drop)
    }

    /// Returns a JPEG image in Base64.
    pub fn capture_screenshot(&mut self) -> Result<Option<String>, BrowserError> {
        let params = json!({"format": "jpeg", "quality": SCREENSHOT_QUALITY});
        let response = self.call_method("Page.captureScreenshot", params)?;
        Ok(response["data"].as_str().map(str::to_owned))
    }

    /// Returns the events since the previous call.
    pub fn take_events(&mut self) -> Vec<ViewEvent> {
        self.event_bytes = 0;
        mem::take(&mut self.events)
    }

    fn call_method(&mut self, method: &str, params: Value) -> Result<Value, BrowserError> {
        let session_id = self.session_id.as_deref();
        let id = (self.browser.connection).send_command(session_id, method, params)?;
        loop {
            let message = self.receive_message()?;
            if message.id == Some(id) {
                return get_result(message);
            }
        }
    }

    fn receive_message(&mut self) -> Result<Message, BrowserError> {
        let max_memory_bytes = self.limits.max_analysis_memory_bytes;
        let message = (self.browser).receive_message(self.deadline, max_memory_bytes)?;
        let params = &message.params;
        match &*message.method {
            "Fetch.requestPaused" => self.answer_request(params)?,
            _ if message.session_id != self.session_id => {}
            "Page.loadEventFired" => self.is_loaded = true,
            // The top frame has a new document, so the earlier events belong to the previous load.
            "Runtime.executionContextsCleared" => drop(self.take_events()),
            "Inspector.targetCrashed" => return Err(BrowserError::Crashed),
            "Runtime.bindingCalled" => {
                let payload = params["payload"].as_str().unwrap_or_default();
                match serde_json::from_str(payload) {
                    Ok(ViewEvent::ViewCreated) => {
                        self.view_context_id = params["executionContextId"].as_u64();
                        self.activity_count += 1;
                    }
                    Ok(ViewEvent::DocumentRewritten) => self.is_loaded = true,
                    Ok(event) => self.record_event(event, payload.len())?,
                    Err(_) => {}
                }
            }
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                let text = details["exception"]["description"]
                    .as_str()
                    .or(details["text"].as_str());
                let description = text.unwrap_or_default().to_owned();
                let byte_count = description.len();
                self.record_event(ViewEvent::Exception { description }, byte_count)?;
            }
            _ => {}
        }
        Ok(message)
    }

    fn record_event(&mut self, event: ViewEvent, byte_count: usize) -> Result<(), BrowserError> {
        self.event_bytes += byte_count + size_of::<ViewEvent>();
        self.events.push(event);
        match self.event_bytes > MAX_EVENT_BYTES {
            true => Err(BrowserError::EventFlood),
            false => Ok(()),
        }
    }

    fn answer_request(&mut self, request: &Value) -> Result<(), BrowserError> {
        let url = request["request"]["url"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let resource_type = request["resourceType"].as_str().unwrap_or_default();
        let byte_count = url.len();
        let (method, mut params) = match self.request_handler.handle_request(&url, resource_type) {
            RequestOutcome::Served(response) => {
                self.activity_count += 1;
                ("Fetch.fulfillRequest", response)
            }
            RequestOutcome::Cancelled(response) => {
                self.record_event(ViewEvent::Navigation { url }, byte_count)?;
                ("Fetch.fulfillRequest", response)
            }
            RequestOutcome::Refused => {
                if resource_type == "Script" {
                    self.record_event(ViewEvent::MissingScript { url }, byte_count)?;
                }
                (
                    "Fetch.failRequest",
                    json!({"errorReason": "InternetDisconnected"}),
                )
            }
        };
        params["requestId"] = request["requestId"].clone();
        (self.browser.connection)
            .send_command(None, method, params)
            .map(drop)
    }
}

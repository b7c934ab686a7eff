//! Runs one page over one bridge: once with the sample, then with payloads in it.

use std::time::Instant;

use serde_json::{Value, json};

use super::BrowserError;
use super::events::{InferredShape, ViewContent, ViewEvent};
use super::observations::{
    describe_exception, describe_missing_script, diagnose_handshake, record_attempts,
    record_injections,
};
use super::pages::{
    VIEW_ORIGIN, VIEW_URL, create_host_pages, create_probe_script, format_json_expression,
};
use super::payloads::{Marker, SampleField, insert_payloads, is_marker_present, list_fields};
use super::sample::{FieldKind, Sample};
use super::stack::locate_frames;
use super::tab::Tab;
use crate::model::browser::{AcceptedForgery, BridgeKind, BrowserRun, InjectionKind, ViewPage};
use crate::secrets::find_secret_ranges;

/// Each costs one page load.
const MAX_RETRIED_FIELDS: usize = 6;
const FORGED_TEXT: &str = "lintforged";

pub struct Exercise<'a, 'tab> {
    pub tab: &'a mut Tab<'tab>,
    pub page: &'a ViewPage,
    pub run: &'a mut BrowserRun,
    pub sample: Sample,
    /// The origins from which another app forges a message. If empty, no attack is tried.
    pub attacker_origins: &'a [String],
    pub needs_screenshot: bool,
    /// Fields are not retried after this instant.
    pub retry_deadline: Instant,
    pub markers: Vec<Marker>,
}

impl Exercise<'_, '_> {
    /// Fills in `run`.
    pub fn run_view(mut self) -> Result<(), BrowserError> {
        let empty_run = self.run.clone();
        let mut observation = self.observe_sample(true)?;
        let mut shape = InferredShape::default();
        if observation.is_some() {
            shape = self.tab.call_probe("listFields", false)?;
        }
        if observation.is_some()
            && (!shape.fields.is_empty() || self.sample.get_generated_text().is_some())
        {
            // The first load rendered placeholders.
            self.sample
                .add_fields(&shape, |kind| kind != FieldKind::Failure);
            *self.run = empty_run;
            observation = self.observe_sample(false)?;
        }
        let Some(content) = observation else {
            return Ok(());
        };
        let is_called = |name: &String| self.run.actions.iter().any(|it| it.target == *name);
        self.sample.tool_results.retain(|name, _| is_called(name));
        let fields = list_fields(&self.sample, self.page);
        let displayed_fields: Vec<_> = (fields.iter())
            .filter(|field| field.value.len() > 2 && content.contains(&field.value))
            .collect();
        self.run.is_sample_used = !displayed_fields.is_empty();
        if !self.attacker_origins.is_empty() {
            self.forge_results(&fields)?;
            self.inject_payloads(&fields, &displayed_fields)?;
            self.inject_failure_fields(&shape)?;
        }
        Ok(())
    }

    fn has_tool_data(&self, events: &[ViewEvent]) -> bool {
        self.run.bridge == BridgeKind::OpenAi
            || events.iter().any(|it| matches!(it, ViewEvent::Initialized))
    }

    /// Returns the events up to the moment at which the view is idle.
    fn load_view(
        &mut self,
        sample: &Sample,
        other_app_origins: &[String],
        inference: Value,
    ) -> Result<Vec<ViewEvent>, BrowserError> {
        let chat_config = json!(sample);
        let handler = &mut self.tab.request_handler;
        let pages = create_host_pages(handler.policy, VIEW_URL, other_app_origins, &chat_config);
        handler.host_pages = pages.into_iter().collect();
        self.tab.load_chat_page(create_probe_script(&json!({
            "viewOrigin": VIEW_ORIGIN,
            "openAiSample": (self.run.bridge == BridgeKind::OpenAi).then_some(chat_config),
            "inference": inference,
        })))?;
        Ok(self.tab.take_events())
    }

    /// Records what the view does with the unchanged sample. Returns its content if it got the sample.
    fn observe_sample(&mut self, infers_fields: bool) -> Result<Option<ViewContent>, BrowserError> {
        let inference =
            infers_fields.then(|| json!({"resultText": self.sample.get_generated_text()}));
        let events = self.load_view(
            &self.sample.clone(),
            self.attacker_origins,
            inference.into(),
        )?;
        self.run.reads_openai = events.iter().any(|it| matches!(it, ViewEvent::OpenAiRead));
        record_attempts(self.run, self.page, &events, false);
        let content: ViewContent = self.tab.call_probe("readContent", false)?;
        // An image cannot be redacted.
        if self.needs_screenshot && find_secret_ranges(&content.text).is_empty() {
            self.run.screenshot = self.tab.capture_screenshot()?;
        }
        record_attempts(self.run, self.page, &self.tab.take_events(), false);
        self.tab.call_probe::<()>("activateControls", true)?;
        record_attempts(self.run, self.page, &self.tab.take_events(), true);
        let missing_script = describe_missing_script(&events);
        if !self.has_tool_data(&events) {
            let failure = diagnose_handshake(self.page, &events);
            self.run.skip_reason = missing_script.clone().or(Some(failure.cause.clone()));
            self.run.handshake_failure = missing_script.is_none().then_some(failure);
            return Ok(None);
        }
        self.run.skip_reason = (!content.is_visible).then(|| {
            missing_script
                .unwrap_or_else(|| format!("it rendered nothing{}", describe_exception(&events)))
        });
        self.tab.call_probe("readContent", false).map(Some)
    }

    /// Makes each other app post a tool result, and checks whether the view displays or forwards it.
    fn forge_results(&mut self, fields: &[SampleField]) -> Result<(), BrowserError> {
        let mut forged = self.sample.clone();
        forged.visit_strings(&mut |name, value| {
            if fields.iter().any(|it| it.name == name && !it.is_selector) {
                value.push_str(FORGED_TEXT);
            }
        });
        let message = json!({"jsonrpc": "2.0", "method": "ui/notifications/tool-result", "params": forged.tool_result});
        for (index, origin) in self.attacker_origins.iter().enumerate() {
            let expression = format!(
                "forgeMessage({index}, {})",
                format_json_expression(&message)
            );
            self.tab.evaluate_in_chat_page(&expression)?;
            self.tab.wait_until_idle()?;
            let content: ViewContent = self.tab.call_probe("readContent", false)?;
            let (mut is_accepted, mut stacks) = (content.contains(FORGED_TEXT), String::new());
            for event in self.tab.take_events() {
                match event {
                    ViewEvent::Message { message, .. } => {
                        is_accepted |= message.to_string().contains(FORGED_TEXT)
                    }
                    ViewEvent::ForgedRead { stack } => stacks.push_str(&stack),
                    _ => {}
                }
            }
            if is_accepted {
                self.run.forgeries.push(AcceptedForgery {
                    sender_origin: origin.clone(),
                    stack: locate_frames(self.page, &stacks),
                });
                break;
            }
        }
        Ok(())
    }

    /// `displayed_fields` are those that the view rendered without payloads.
    fn inject_payloads(
        &mut self,
        fields: &[SampleField],
        displayed_fields: &[&SampleField],
    ) -> Result<(), BrowserError> {
        let all_fields: Vec<_> = fields.iter().collect();
        let data_fields: Vec<_> = fields.iter().filter(|field| !field.is_selector).collect();
        let mut reached_fields = Vec::new();
        for kind in [InjectionKind::Html, InjectionKind::Url, InjectionKind::Code] {
            reached_fields.push(self.try_payloads(&data_fields, kind)?);
        }
        let mut html_fields = reached_fields.swap_remove(0);
        if data_fields.len() < all_fields.len() {
            html_fields.extend(self.try_payloads(&all_fields, InjectionKind::Html)?);
        }
        // One invalid field can make a view reject the whole result, so the others are retried alone.
        let missed_fields = displayed_fields
            .iter()
            .filter(|field| !html_fields.contains(&field.name));
        for &field in missed_fields.take(MAX_RETRIED_FIELDS) {
            if Instant::now() >= self.retry_deadline {
                break;
            }
            self.try_payloads(&[field], InjectionKind::Html)?;
            if field.contains_url() {
                self.try_payloads(&[field], InjectionKind::Url)?;
            }
        }
        Ok(())
    }

    fn inject_failure_fields(&mut self, shape: &InferredShape) -> Result<(), BrowserError> {
        let earlier_fields = list_fields(&self.sample, self.page);
        self.sample
            .add_fields(shape, |kind| kind == FieldKind::Failure);
        let fields = list_fields(&self.sample, self.page);
        let is_new = |field: &&SampleField| earlier_fields.iter().all(|it| it.name != field.name);
        let failure_fields: Vec<_> = fields.iter().filter(is_new).collect();
        self.try_payloads(&failure_fields, InjectionKind::Html)
            .map(drop)
    }

    /// Loads the view with payloads in `fields`. Returns the names of those that reached the page.
    fn try_payloads(
        &mut self,
        fields: &[&SampleField],
        kind: InjectionKind,
    ) -> Result<Vec<String>, BrowserError> {
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        let first_id = self.markers.len();
        let variant = insert_payloads(&self.sample, fields, kind, &mut self.markers);
        let events = self.load_view(&variant, &[], Value::Null)?;
        record_injections(self.run, self.page, &events, &self.markers, false);
        let content_before: ViewContent = self.tab.call_probe("readContent", false)?;
        self.tab.call_probe::<()>("activateControls", true)?;
        let content_after: ViewContent = self.tab.call_probe("readContent", false)?;
        record_injections(
            self.run,
            self.page,
            &self.tab.take_events(),
            &self.markers,
            true,
        );
        let has_reached_page = |(id, marker): &(usize, &Marker)| {
            is_marker_present(*id, |text| {
                content_before.contains(text) || content_after.contains(text)
            }) || self
                .run
                .injections
                .iter()
                .any(|it| it.field == marker.field)
        };
        let markers = self.markers.iter().enumerate().skip(first_id);
        let names: Vec<_> = markers
            .filter(has_reached_page)
            .map(|(_, it)| it.field.clone())
            .collect();
        if !names.is_empty() {
            self.run.is_sample_used = true;
            self.run.skip_reason = None;
        }
        Ok(names)
    }
}

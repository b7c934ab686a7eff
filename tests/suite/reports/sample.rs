//! A synthetic report, so that format tests do not depend on any rule's messages.

use std::sync::Arc;

use mcp_app_lint::config::Options;
use mcp_app_lint::config::accept::{AcceptedRisk, Grant};
use mcp_app_lint::engine::{Report, SuppressedFinding, SuppressionReason};
use mcp_app_lint::model::facts::*;
use mcp_app_lint::model::finding::{Finding, Severity};
use mcp_app_lint::model::{App, InputKind, Json, Metadata, Server, Tool};
use mcp_app_lint::report::{self, Format, TerminalOptions};
use mcp_app_lint::source::{Location, SourceFile};
use serde_json::json;

pub fn render_without_color(report: &Report, format: Format) -> String {
    let terminal = TerminalOptions {
        use_color: false,
        width: 100,
        show_notes: false,
    };
    report::render_report(report, format, &terminal)
}

fn locate_text(source: &SourceFile, text: &str) -> Location {
    let start = source.text.find(text).unwrap();
    source.locate(start..start + text.len())
}

fn parse_json_source(name: &str, value: serde_json::Value) -> (Arc<SourceFile>, Json) {
    let source = SourceFile::new(name, format!("{value:#}"));
    let json = Json::parse(&source).unwrap();
    (source, json)
}

/// `input` is inserted in every field that can contain untrusted text.
pub fn create_sample_report(input: &str, server_count: usize) -> Report {
    let mut report = Report::default();
    for server_index in 0..server_count {
        add_server(&mut report, input, server_index);
    }
    report
        .findings
        .sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    report
}

fn add_server(report: &mut Report, input: &str, server_index: usize) {
    let code = format!(
        "onmessage = e => show(e.data); // {input}\n\
         const show = data => list.innerHTML = data.rows;\n\
         parent.postMessage(size, '*');\n\
         fetch('https://api.shop.example/v1'); fetch('https://stats.example/hit');\n"
    );
    let view = SourceFile::new(&format!("{input}.html"), code);
    let (meta_source, meta) = parse_json_source(
        "meta.json",
        json!({"ui": {
            "csp": {"connectDomains": ["https://*.shop.example"], "frameDomains": [format!("https://{input}.example")]},
            "permissions": {"camera": {}},
        }}),
    );
    let (listener, sink, post) = (
        locate_text(&view, "onmessage"),
        locate_text(&view, "list.innerHTML"),
        locate_text(&view, "parent.postMessage"),
    );
    let wildcard = locate_text(&meta_source, "\"https://*.shop.example\"");
    let create_load = |url: &str| ResourceLoad {
        location: locate_text(&view, url),
        kind: LoadKind::Connect,
        url: url.to_owned(),
        has_integrity: false,
        is_no_cors: false,
        mitigation: None,
        possibly_unreachable: false,
        is_local_file: false,
        library: None,
    };
    let call = BridgeCall {
        location: post.clone(),
        method: parse_json_source("call", json!("tools/call")).1,
        params: Some(parse_json_source("call", json!({"name": input})).1),
        trigger: Trigger::Gesture,
        is_handwritten: true,
        details: Default::default(),
    };
    let facts = ViewFacts {
        post_message_calls: vec![PostMessageCall {
            location: post.clone(),
            receiver: MessageReceiver::Parent,
            target_origin: TargetOrigin::Wildcard,
            is_sdk: false,
            possibly_unreachable: false,
        }],
        listeners: vec![MessageListener {
            location: listener.clone(),
            sender_check: SenderCheck::None {
                ineffective_check: None,
            },
            use_location: listener.clone(),
            is_sdk: false,
            entry: None,
        }],
        bridge: Bridge {
            calls: vec![call],
            ..Bridge::default()
        },
        loads: vec![
            create_load("https://api.shop.example/v1"),
            create_load("https://stats.example/hit"),
        ],
        has_unresolved_markup: true,
        ..ViewFacts::default()
    };
    let uri = format!("ui://shop/{input}");
    let mut server = Server::new(format!("{input}-{server_index}"), InputKind::Project);
    server.remarks.push(format!("Skipped {input}."));
    server.tools.push(Tool {
        name: Some(input.to_owned()),
        definition: parse_json_source("tool", json!({"_meta": {"ui": {"resourceUri": uri}}})).1,
        details: None,
    });
    server.apps.push(App {
        uri: Some(uri),
        metadata: Metadata::Known(meta),
        facts: Some(facts),
        ..App::new(listener.clone())
    });

    let create_finding = |rule, severity, location: &Location, help: &str| Finding {
        rule,
        server_index,
        app_index: Some(0),
        fingerprint: format!("{rule}-{server_index}"),
        ..Finding::new(
            severity,
            location,
            format!("{input} is invalid in `{input}`."),
            help,
        )
        .with_subject(input)
    };
    let flow = create_finding(
        "html-injection",
        Severity::Error,
        &sink,
        &format!("{input} needs escaping."),
    )
    .with_related(
        &locate_text(&view, "e.data"),
        format!("{input} is received"),
    )
    .with_related(&locate_text(&view, "data.rows"), "is read");
    report.findings.extend([
        create_finding(
            "missing-origin-check",
            Severity::Error,
            &listener,
            &format!("Add this:\nif (e.source !== parent) return; // {input}"),
        )
        .with_related(&sink, format!("{input} is used here")),
        Finding {
            is_flow: true,
            ..flow
        },
        create_finding(
            "wildcard-target",
            Severity::Warning,
            &post,
            "Name the origin.",
        ),
        create_finding(
            "unused-domain",
            Severity::Note,
            &Location::file_start(input),
            "Remove it.",
        ),
    ]);
    let justification = format!("{input} has one subdomain for each shop");
    report.suppressed.push(SuppressedFinding {
        finding: create_finding(
            "broad-connect-domain",
            Severity::Warning,
            &wildcard,
            "Narrow it.",
        ),
        suppression: SuppressionReason::Accepted {
            justification: justification.clone(),
        },
    });
    let acceptance = AcceptedRisk {
        grant: Some(Grant::Domain("https://*.shop.example".to_owned())),
        scope: Default::default(),
        is_inherited: false,
        justification,
        location: wildcard,
    };
    report.options.push(Arc::new(Options {
        acceptances: vec![acceptance],
        ..Options::default()
    }));
    report.servers.push(server);
}

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{ClientError, Limits, Message, MessageReader, estimate_parsed_size};

fn read_message(text: impl AsRef<[u8]>) -> Result<Message, ClientError> {
    MessageReader::new(Limits::default()).read_message(text.as_ref())
}

fn generate_json() -> impl Strategy<Value = Value> {
    let text = r#"[a-z",\[{\\\n😀]{0,8}"#;
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 1..4).prop_map(Value::from),
            prop::collection::btree_map(text, inner, 1..4).prop_map(|members| json!(members)),
        ]
    })
}

fn count_values(json: &Value) -> u64 {
    1 + match json {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(members) => members.values().map(count_values).sum(),
        _ => 0,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn round_trips_response(id: u32, body in generate_json(), is_error: bool, has_bom_and_crlf: bool) {
        let key = if is_error { "error" } else { "result" };
        let mut line = json!({"jsonrpc": "2.0", "id": id, key: body}).to_string();
        if has_bom_and_crlf {
            line = format!("\u{feff}{line}\r\n");
        }
        let rpc_result = if is_error { Err(body) } else { Ok(body) };
        prop_assert_eq!(read_message(line).unwrap(), Message::Response { id: id.into(), rpc_result });
    }

    #[test]
    fn never_parses_truncated_message_as_response(body in generate_json(), truncation: prop::sample::Index) {
        let line = json!({"jsonrpc": "2.0", "id": 1, "result": body}).to_string();
        let message = read_message(&line.as_bytes()[..truncation.index(line.len())]);
        prop_assert!(matches!(message, Ok(Message::NonRpc) | Err(ClientError::InvalidJson(_))));
    }

    #[test]
    fn classifies_arbitrary_output_as_non_rpc(bytes: Vec<u8>, json in generate_json()) {
        prop_assert_eq!(read_message(bytes).unwrap(), Message::NonRpc);
        prop_assert_eq!(read_message(json!({"level": 30, "id": 1, "error": json}).to_string()).unwrap(), Message::NonRpc);
    }

    #[test]
    fn memory_estimate_ignores_delimiters_inside_strings(json in generate_json()) {
        let text = json.to_string();
        let one_value = estimate_parsed_size(b"");
        prop_assert_eq!(estimate_parsed_size(text.as_bytes()), text.len() as u64 + count_values(&json) * one_value);
    }
}

#[test]
fn distinguishes_requests_and_notifications_from_responses() {
    let request = Message::Request {
        id: 1.into(),
        method: "ping".into(),
    };
    assert_eq!(
        read_message(r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#).unwrap(),
        request
    );
    assert_eq!(
        read_message(r#"{"jsonrpc":"2.0","method":"a"}"#).unwrap(),
        Message::Notification
    );
}

#[test]
fn rejects_deeply_nested_json() {
    let line = format!(
        r#"{{"jsonrpc":"2.0","id":1,"result":{}"#,
        "[".repeat(100_000)
    );
    assert!(matches!(
        read_message(line),
        Err(ClientError::InvalidJson(_))
    ));
}

#[test]
fn rejects_small_message_exceeding_memory_limit() {
    let line = format!(
        r#"{{"jsonrpc":"2.0","id":1,"result":[{}0]}}"#,
        "0,".repeat(3_000_000)
    );
    assert!(matches!(
        read_message(line),
        Err(ClientError::MemoryLimitExceeded(_))
    ));
}

//! Reads a server's message. The parser that keeps locations accepts the same JSON as serde_json.
#![no_main]

use libfuzzer_sys::fuzz_target;
use mcp_app_lint::client::MessageReader;
use mcp_app_lint::model::Json;
use mcp_app_lint::source::SourceFile;
use mcp_app_lint::source::limits::Limits;

fuzz_target!(|bytes: &[u8]| {
    _ = MessageReader::new(Limits::default()).read_message(bytes);
    let source = SourceFile::decode("message.json", bytes);
    assert_eq!(
        Json::parse(&source).is_ok(),
        serde_json::from_str::<serde_json::Value>(&source.text).is_ok()
    );
});

//! Validates subresource integrity metadata.

const ALGORITHM_PREFIXES: [&str; 3] = ["sha256-", "sha384-", "sha512-"];

/// Whether browsers enforce `metadata`. They load a resource unchecked if no hash in it is valid.
pub fn has_valid_hash(metadata: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte);
    metadata.split_ascii_whitespace().any(|token| {
        let hash = token.split_once('?').map_or(token, |(hash, _options)| hash);
        (ALGORITHM_PREFIXES.iter())
            .filter_map(|prefix| hash.strip_prefix(prefix))
            .map(|digest| digest.trim_end_matches('='))
            .any(|digest| !digest.is_empty() && digest.bytes().all(is_base64))
    })
}

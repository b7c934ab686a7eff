//! Parses an `envFile` as dotenv and VS Code do.

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Ignores lines that are not assignments.
pub fn parse_env_file(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut assignments = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if let Some((name, after_separator)) = split_name(rest) {
            let value;
            (value, rest) = split_value(after_separator.trim_start_matches([' ', '\t']));
            assignments.push((name.to_owned(), value));
        }
        rest = rest
            .split_once('\n')
            .map_or("", |(_, next_lines)| next_lines.trim_start());
    }
    assignments
}

fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.find(['=', ':', '\n'])?);
    let name = name.strip_prefix("export ").unwrap_or(name).trim();
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_.-".contains(c));
    Some((name, rest.strip_prefix(['=', ':']).filter(|_| is_name)?))
}

/// Returns the value, and the text from its end.
fn split_value(text: &str) -> (String, &str) {
    if let Some((value, rest)) = split_quoted_value(text) {
        return match text.starts_with('"') {
            true => (value.replace(r"\n", "\n").replace(r"\r", "\r"), rest),
            false => (value.to_owned(), rest),
        };
    }
    let (value, rest) = text.split_at(text.find(['#', '\n']).unwrap_or(text.len()));
    (value.trim_end().to_owned(), rest)
}

/// A quoted value may span lines, and only a comment may follow it.
fn split_quoted_value(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first))?;
    let text = &text[1..];
    for (end, _) in text.match_indices(quote) {
        let (value, rest) = (
            &text[..end],
            text[end + 1..].trim_start_matches([' ', '\t']),
        );
        if rest.is_empty() || rest.starts_with(['#', '\n']) {
            return Some((value, rest));
        }
        // An unescaped quote on a later line belongs to another assignment.
        if !value.ends_with('\\') && value.contains('\n') {
            break;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::parse_env_file;

    #[test]
    fn parses_values_as_dotenv_does() {
        for (line, expected) in [
            ("A=one # comment", "one"),
            ("export A = \"two # 2\" # comment", "two # 2"),
            ("A: three", "three"),
            ("A=\"line1\r\nline2=\"", "line1\nline2="),
            (r#"A="a\nb""#, "a\nb"),
            (r"A='a\nb'", r"a\nb"),
            (r#"A='"quoted"'"#, r#""quoted""#),
            (r#"A="{"b": "c"}""#, r#"{"b": "c"}"#),
            ("A=`it's`", "it's"),
            ("A=\"open", "\"open"),
            ("A=b=c:d", "b=c:d"),
            ("A=", ""),
        ] {
            let assignments = parse_env_file(&format!("# X=1\nno assignment\n{line}\r\nB=\"b\""));
            let expected = [("A".into(), expected.into()), ("B".into(), "b".into())];
            assert_eq!(assignments, expected, "{line}");
        }
    }
}

//! Removes a bundler's content hash from a file name: `index-B4x_9aZq.js`, `main.3f2a1b9c.js`.

use std::sync::LazyLock;

use regex::Regex;

use crate::source::paths::is_generated_directory;

/// Matches the words in `barChart`, `PDFViewer` or `user_list`.
static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?-u)[A-Z]?[a-z]{3,}").expect("the pattern is valid"));
/// A segment consists of words if at most this many of its bytes are outside them.
const MAX_NON_WORD_BYTES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum HashDetection {
    /// Removes every segment that has the alphabet and length of a hash, as baseline version 1 did.
    ByShape,
    /// Keeps a segment that reads as words or as a short number.
    ExceptWords,
}

impl HashDetection {
    /// In a bundle's name, a segment that reads as words is still more likely a hash.
    pub fn for_path(path: &str) -> Self {
        let is_output_directory = |name| name == "assets" || is_generated_directory(name);
        let is_bundle = [".js", ".mjs", ".css"]
            .iter()
            .any(|extension| path.ends_with(extension))
            && path.split('/').any(is_output_directory);
        if is_bundle {
            Self::ByShape
        } else {
            Self::ExceptWords
        }
    }

    pub fn strip_hashes(self, path: &str) -> String {
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        // Rollup's eight-character hash may itself contain a dash.
        let stem = match stem.split_at_checked(stem.len().saturating_sub(9)) {
            Some((prefix, suffix))
                if suffix
                    .strip_prefix('-')
                    .is_some_and(|it| self.is_base64_hash(it)) =>
            {
                prefix
            }
            _ => stem,
        };
        let segments = stem.split(['.', '-']).enumerate();
        let retained_segments = segments.filter(|&(index, segment)| {
            !(self.is_hexadecimal_hash(segment) || index > 0 && self.is_base64_hash(segment))
        });
        let retained_segments: Vec<_> = retained_segments.map(|(_, segment)| segment).collect();
        format!("{directory}/{}.{extension}", retained_segments.join("-"))
    }

    fn is_hexadecimal_hash(self, segment: &str) -> bool {
        let is_mixed =
            segment.contains(|c: char| c.is_ascii_digit()) && segment.contains(char::is_alphabetic);
        segment.len() >= 4
            && segment.bytes().all(|byte| byte.is_ascii_hexdigit())
            && (self == Self::ByShape || segment.len() >= 8 || is_mixed)
    }

    fn is_base64_hash(self, segment: &str) -> bool {
        segment.len() >= 8
            && segment
                .bytes()
                .any(|byte| !byte.is_ascii_lowercase() && byte != b'-')
            && (self == Self::ByShape || !consists_of_words(segment))
    }
}

fn consists_of_words(segment: &str) -> bool {
    let words = WORD.find_iter(segment).map(|word| word.as_str());
    let words = words.filter(|word| word.contains(|c| "aeiouyAEIOU".contains(c)));
    segment.len() - words.map(str::len).sum::<usize>() <= MAX_NON_WORD_BYTES
}

#[cfg(test)]
mod tests {
    use super::HashDetection;

    fn strip_hashes(path: &str) -> String {
        HashDetection::for_path(path).strip_hashes(path)
    }

    #[test]
    fn strips_content_hashes_from_bundle_names() {
        for (first_path, second_path) in [
            ("assets/index-B4x_9aZq.js", "assets/index-Dk-2LmPa.js"),
            ("assets/index-B4x_9aZq.js", "assets/index-Daku3Pel.js"),
            ("main.3f2a1b9c.chunk.js", "main.deadbeef.chunk.js"),
            ("chunk-KQ2M7XPA.js", "chunk-ZZRTYBNM.js"),
            ("app-0a1b2c3d4e5f6a7b.js", "app-ffee11223344aabb.js"),
            ("ui://shop/cart-2d2b.html", "ui://shop/cart-9f01.html"),
        ] {
            assert_eq!(strip_hashes(first_path), strip_hashes(second_path));
        }
    }

    #[test]
    fn keeps_unhashed_names_distinct() {
        for (first_path, second_path) in [
            ("view-settings.html", "view-calendar.html"),
            ("a/view.html", "b/view.html"),
            ("UserProfile.tsx", "OrderHistory.tsx"),
            ("order_history.py", "user_profile.py"),
            ("dist/widget-barChart.html", "dist/widget-pieChart.html"),
            ("view.PDFViewer.js", "view.CSVViewer.js"),
            ("view-user_list.html", "view-order_v2.html"),
            ("feed.html", "face.html"),
            ("report-2024.html", "report-2025.html"),
        ] {
            assert_ne!(strip_hashes(first_path), strip_hashes(second_path));
        }
    }
}

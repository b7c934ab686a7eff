//! The supported languages and their grammars.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    CSharp,
    Go,
    Java,
    Kotlin,
    Php,
    Ruby,
    Rust,
}

impl Language {
    pub fn from_path(path: impl AsRef<Path>) -> Option<Self> {
        let path = path.as_ref().as_os_str().as_encoded_bytes();
        let extension = &path[memchr::memrchr(b'.', path)? + 1..];
        Some(
            match str::from_utf8(&extension.to_ascii_lowercase()).ok()? {
                "cs" => Self::CSharp,
                "go" => Self::Go,
                "java" => Self::Java,
                "kt" => Self::Kotlin,
                "php" => Self::Php,
                "rb" => Self::Ruby,
                "rs" => Self::Rust,
                _ => return None,
            },
        )
    }

    pub fn load_grammar(self) -> tree_sitter::Language {
        tree_sitter::Language::from(match self {
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::Kotlin => tree_sitter_kotlin_sg::LANGUAGE,
            Self::Php => tree_sitter_php::LANGUAGE_PHP,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
        })
    }

    /// Whether code in `self` can reference declarations in `other`.
    pub fn can_import(self, other: Self) -> bool {
        let is_jvm = |language| matches!(language, Self::Java | Self::Kotlin);
        self == other || is_jvm(self) && is_jvm(other)
    }
}

//! An element's start tag and attributes, with their source ranges.

use std::ops::Range;

use html5ever::LocalName;
use html5ever::tendril::StrTendril;

use crate::source::{EscapeSyntax, MappedText};

pub struct Tag {
    /// The lowercase tag name.
    pub name: LocalName,
    pub is_svg: bool,
    pub parent: Option<LocalName>,
    /// The element is in a `<template>`, so it is inert until a script clones it.
    pub in_template: bool,
    /// The byte range of the start tag.
    pub range: Range<usize>,
    pub attributes: Vec<Attribute>,
    /// The code of a script or style element.
    pub code: Option<MappedText>,
}

pub struct Attribute {
    pub name: LocalName,
    pub value: StrTendril,
    /// The byte range of the raw value.
    pub range: Range<usize>,
}

impl Tag {
    pub fn get_attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes
            .iter()
            .find(|candidate| &*candidate.name == name)
    }

    pub fn get_value(&self, name: &str) -> Option<&str> {
        self.get_attribute(name).map(|attribute| &*attribute.value)
    }

    /// Returns whether the whitespace-separated value of `attribute` contains `token`, ignoring case.
    pub fn has_token(&self, attribute: &str, token: &str) -> bool {
        let mut tokens = self
            .get_value(attribute)
            .unwrap_or_default()
            .split_ascii_whitespace();
        tokens.any(|candidate| candidate.eq_ignore_ascii_case(token))
    }

    /// Returns the attribute that contains the URL of the element's resource.
    pub fn get_source_attribute(&self) -> Option<&Attribute> {
        if self.is_svg {
            self.get_attribute("href")
                .or(self.get_attribute("xlink:href"))
        } else {
            self.get_attribute("src")
        }
    }
}

impl Attribute {
    pub fn to_mapped_text(&self, html: &MappedText) -> MappedText {
        html.map_decoded_literal(self.range.clone(), &self.value, EscapeSyntax::Html)
    }
}

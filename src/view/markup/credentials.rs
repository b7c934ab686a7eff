//! Detects input fields that request a credential.

use super::tag::Tag;

const PASSWORD: &str = "a password";
const CARD_NUMBER: &str = "a card number";
const CARD_SECURITY_CODE: &str = "a card's security code";

pub fn detect_credential_field(tag: &Tag) -> Option<&'static str> {
    let input_type = tag.get_value("type").unwrap_or("text").to_ascii_lowercase();
    let accepts_text = !matches!(
        &*input_type,
        "hidden" | "checkbox" | "radio" | "button" | "submit" | "search"
    );
    if &*tag.name != "input" || !accepts_text || tag.get_attribute("readonly").is_some() {
        return None;
    }
    let credential_by_name = ["autocomplete", "name", "id", "placeholder", "aria-label"]
        .into_iter()
        .find_map(|attribute| {
            let mut name = tag.get_value(attribute)?.to_ascii_lowercase();
            name.retain(|c| c.is_ascii_alphabetic());
            match &*name {
                "password" | "passwd" | "currentpassword" => Some(PASSWORD),
                "ccnum" | "cardno" | "creditcard" => Some(CARD_NUMBER),
                "cvv" | "cvc" | "cccsc" | "cardcvv" | "cardcvc" => Some(CARD_SECURITY_CODE),
                _ => (name.ends_with("cardnumber") || name.ends_with("ccnumber"))
                    .then_some(CARD_NUMBER),
            }
        });
    credential_by_name.or((input_type == "password").then_some(PASSWORD))
}

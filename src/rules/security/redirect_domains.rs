//! The `invalid-domain` check of ChatGPT's `redirect_domains`, which is not part of a CSP.

use crate::model::Metadata;
use crate::model::finding::{Finding, Severity};
use crate::policy::{HostnamePattern, OPENAI_CSP, SourceExpression};

pub fn check_redirect_domains(metadata: &Metadata) -> Vec<Finding> {
    let Metadata::Known(meta) = metadata else {
        return Vec::new();
    };
    let list = meta.get_path(&[OPENAI_CSP, "redirect_domains"]);
    let findings = list
        .iter()
        .flat_map(|list| list.items())
        .filter_map(|json| {
            let text = json.as_str()?;
            let description = match SourceExpression::parse(text) {
                Ok(expression) if matches!(expression.hostname, HostnamePattern::Any) => {
                    "matches every site, so ChatGPT would open any link without its warning"
                }
                Ok(_) => return None,
                Err(_) => "is not an origin, so it has no effect",
            };
            let message = format!(
                "`{}` in `redirect_domains` {description}.",
                super::format_url(text)
            );
            let help = "List the exact origins that the view opens, as `https://hostname`.";
            let finding = Finding::new(Severity::Error, &json.location, message, help);
            Some(finding.with_subject(format!("redirect_domains {text}")))
        });
    findings.collect()
}

//! Parses limit overrides from `--limit` and the config file.

use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;

use super::suggest_name;
use crate::source::limits::Limits;

#[derive(Clone, Copy, Debug)]
enum Unit {
    Bytes,
    Milliseconds,
    Count,
}

/// Large enough to mean "no limit", and small enough that sums and deadlines do not overflow.
const MAX_LIMIT_VALUE: u64 = 1 << 42;

#[derive(Debug)]
pub struct LimitDefinition {
    pub name: &'static str,
    unit: Unit,
    setter: fn(&mut Limits, u64),
}

const fn define_limit(
    name: &'static str,
    unit: Unit,
    setter: fn(&mut Limits, u64),
) -> LimitDefinition {
    LimitDefinition { name, unit, setter }
}

pub const LIMITS: &[LimitDefinition] = &[
    define_limit("view-size", Unit::Bytes, |limits, value| {
        limits.max_view_bytes = value
    }),
    define_limit("message-size", Unit::Bytes, |limits, value| {
        limits.max_message_bytes = value
    }),
    define_limit("archive-size", Unit::Bytes, |limits, value| {
        limits.max_archive_bytes = value
    }),
    define_limit("list-pages", Unit::Count, |limits, value| {
        limits.max_list_pages = value as usize
    }),
    define_limit("html-depth", Unit::Count, |limits, value| {
        limits.max_html_depth = value as usize
    }),
    define_limit("request-time", Unit::Milliseconds, |limits, value| {
        limits.request_timeout = Duration::from_millis(value)
    }),
    define_limit("audit-time", Unit::Milliseconds, |limits, value| {
        limits.audit_timeout = Duration::from_millis(value)
    }),
    define_limit("analysis-time", Unit::Milliseconds, |limits, value| {
        limits.analysis_timeout = Duration::from_millis(value)
    }),
    define_limit("analysis-memory", Unit::Bytes, |limits, value| {
        limits.max_analysis_memory_bytes = value
    }),
    define_limit("browser-time", Unit::Milliseconds, |limits, value| {
        limits.browser_timeout = Duration::from_millis(value)
    }),
];

/// A new value for one limit.
#[derive(Clone, Debug)]
pub struct LimitOverride {
    limit: &'static LimitDefinition,
    value: u64,
}

impl LimitOverride {
    pub fn new(name: &str, value: &str) -> Result<Self, String> {
        let limit = LIMITS
            .iter()
            .find(|limit| limit.name == name)
            .ok_or_else(|| {
                let names = LIMITS.iter().map(|limit| limit.name);
                format!("unknown limit `{name}`. {}", suggest_name(name, names))
            })?;
        let value = parse_quantity(value.trim(), limit.unit).ok_or_else(|| {
            let units = match limit.unit {
                Unit::Bytes => ", in B, KiB, MiB, GiB",
                Unit::Milliseconds => ", in ms, s, min",
                Unit::Count => "",
            };
            format!("`{name}` takes a number above zero{units}")
        })?;
        Ok(Self { limit, value })
    }

    pub fn apply_to(&self, limits: &mut Limits) {
        (self.limit.setter)(limits, self.value);
    }
}

impl FromStr for LimitOverride {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
        Self::new(name.trim(), value)
    }
}

fn parse_quantity(text: &str, unit: Unit) -> Option<u64> {
    let value = match (unit, text.parse::<f64>()) {
        (Unit::Milliseconds, Ok(seconds)) if seconds.is_finite() => (seconds * 1000.0) as u64,
        (Unit::Milliseconds, _) => {
            let duration = humantime::parse_duration(&text.to_lowercase()).ok()?;
            u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
        }
        (Unit::Bytes, _) => text.parse::<ByteSize>().ok()?.as_u64(),
        (Unit::Count, number) => number.ok().filter(|number| number.is_finite())? as u64,
    };
    (value > 0).then_some(value.min(MAX_LIMIT_VALUE))
}

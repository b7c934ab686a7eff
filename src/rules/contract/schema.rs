//! The keys and types that hosts read in `_meta`, as of `@modelcontextprotocol/ext-apps` 2.2.0.

use crate::model::{FLAT_BINDING, OPENAI_BINDING};
use crate::policy::OPENAI_CSP;

#[derive(Clone, Copy)]
pub enum Schema {
    /// Not validated here: another rule checks the value, or hosts disagree on its type.
    Any,
    String,
    Boolean,
    StringArray,
    DisplayMode,
    DisplayModes,
    /// An array of objects that each have a `type`.
    Entrypoints,
    /// An empty object, used as a presence flag.
    EmptyObject,
    /// An object whose values are presence flags.
    FlagSet(&'static [Property]),
    /// An object that allows only these properties.
    ClosedObject(&'static [Property]),
    /// An object that also allows additional properties.
    OpenObject(&'static [Property]),
}

pub struct Property {
    pub name: &'static str,
    pub schema: Schema,
    /// Common incorrect names for this property, in lowercase and without separators.
    pub aliases: &'static [&'static str],
}

const fn define_property(
    name: &'static str,
    schema: Schema,
    aliases: &'static [&'static str],
) -> Property {
    Property {
        name,
        schema,
        aliases,
    }
}

const CONNECT_ALIASES: &[&str] = &["connect", "connectsrc", "connectorigins", "alloweddomains"];
const RESOURCE_ALIASES: &[&str] = &[
    "resource",
    "resources",
    "resourcesrc",
    "resourceorigins",
    "defaultsrc",
    "scriptsrc",
    "stylesrc",
    "imgsrc",
    "fontsrc",
    "mediasrc",
    "scriptdomains",
    "styledomains",
    "imgdomains",
    "imagedomains",
    "fontdomains",
    "mediadomains",
];
const FRAME_ALIASES: &[&str] = &["frame", "frames", "framesrc", "childsrc", "frameorigins"];

const CSP: Schema = Schema::ClosedObject(&[
    define_property("connectDomains", Schema::StringArray, CONNECT_ALIASES),
    define_property("resourceDomains", Schema::StringArray, RESOURCE_ALIASES),
    define_property("frameDomains", Schema::StringArray, FRAME_ALIASES),
    define_property(
        "baseUriDomains",
        Schema::StringArray,
        &["baseuri", "basedomains"],
    ),
]);

const WIDGET_CSP: Schema = Schema::ClosedObject(&[
    define_property("connect_domains", Schema::StringArray, CONNECT_ALIASES),
    define_property("resource_domains", Schema::StringArray, RESOURCE_ALIASES),
    define_property("frame_domains", Schema::StringArray, FRAME_ALIASES),
    define_property("redirect_domains", Schema::StringArray, &[]),
]);

const PERMISSIONS: Schema = Schema::FlagSet(&[
    define_property("camera", Schema::EmptyObject, &["webcam", "video"]),
    define_property("microphone", Schema::EmptyObject, &["mic", "audio"]),
    define_property("geolocation", Schema::EmptyObject, &["location", "geo"]),
    define_property("clipboardWrite", Schema::EmptyObject, &["clipboard"]),
]);

const RESOURCE_UI: Schema = Schema::OpenObject(&[
    define_property("csp", CSP, &["contentsecuritypolicy", "widgetcsp"]),
    define_property("permissions", PERMISSIONS, &[]),
    define_property("domain", Schema::String, &[]),
    define_property("prefersBorder", Schema::Boolean, &[]),
    define_property("availableDisplayModes", Schema::DisplayModes, &[]),
    define_property("preferredDisplayMode", Schema::DisplayMode, &[]),
]);

pub const RESOURCE_META: Schema = Schema::OpenObject(&[
    define_property("ui", RESOURCE_UI, &[]),
    define_property(OPENAI_CSP, WIDGET_CSP, &["openaicsp"]),
    define_property("openai/widgetDomain", Schema::String, &[]),
    define_property("openai/widgetPrefersBorder", Schema::Boolean, &[]),
    define_property("openai/widgetDescription", Schema::String, &[]),
]);

const TOOL_UI: Schema = Schema::OpenObject(&[
    define_property("resourceUri", Schema::String, &["uri", "resource"]),
    define_property("visibility", Schema::Any, &[]),
    define_property("entrypoints", Schema::Entrypoints, &[]),
]);

pub const TOOL_META: Schema = Schema::OpenObject(&[
    define_property("ui", TOOL_UI, &[]),
    define_property(FLAT_BINDING, Schema::String, &[]),
    define_property(OPENAI_BINDING, Schema::String, &[]),
    define_property("openai/widgetAccessible", Schema::Boolean, &[]),
    define_property("openai/visibility", Schema::Any, &[]),
]);

impl Schema {
    pub fn properties(self) -> &'static [Property] {
        match self {
            Self::FlagSet(properties)
            | Self::ClosedObject(properties)
            | Self::OpenObject(properties) => properties,
            _ => &[],
        }
    }

    /// The noun phrase used in messages.
    pub fn description(self) -> &'static str {
        match self {
            Self::Any => "a value",
            Self::String => "a string",
            Self::Boolean => "`true` or `false`",
            Self::StringArray => "an array of strings",
            Self::DisplayMode => "`inline`, `fullscreen` or `pip`",
            Self::DisplayModes => "an array of `inline`, `fullscreen` and `pip`",
            Self::Entrypoints => "an array of objects such as `{ \"type\": \"global\" }`",
            Self::EmptyObject => "an empty object, `{}`",
            Self::FlagSet(_) => "an object such as `{ \"camera\": {} }`",
            Self::ClosedObject(_) | Self::OpenObject(_) => "an object",
        }
    }
}

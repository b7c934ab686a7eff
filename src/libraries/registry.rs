//! Finds the model of a package or a global. A built-in model is parsed when it is first needed.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use include_dir::{Dir, include_dir};
use rustc_hash::FxHashMap;

use super::model::Model;
use crate::dataflow::Intrinsic;

struct BuiltinModel {
    text: &'static str,
    /// The text before the first table, which has all the names that select the model.
    header: &'static str,
    model: OnceLock<Model>,
}

static BUILTIN_MODELS: LazyLock<Vec<BuiltinModel>> = LazyLock::new(|| {
    static DIRECTORY: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules/libraries");
    let to_model = |text: &'static str| BuiltinModel {
        text,
        header: text.split("\n[[").next().unwrap_or(text),
        model: OnceLock::new(),
    };
    DIRECTORY
        .files()
        .filter_map(|file| file.contents_utf8())
        .map(to_model)
        .collect()
});

/// The built-in models whose header quotes a name, which are the candidates for that name.
static MODELS_BY_NAME: LazyLock<FxHashMap<&str, Vec<&BuiltinModel>>> = LazyLock::new(|| {
    let mut models_by_name = FxHashMap::<_, Vec<_>>::default();
    for builtin in &*BUILTIN_MODELS {
        for name in builtin.header.lines().flat_map(iter_quoted_strings) {
            models_by_name.entry(name).or_default().push(builtin);
        }
    }
    models_by_name
});

fn iter_quoted_strings(line: &str) -> impl Iterator<Item = &str> {
    line.split('"').skip(1).step_by(2)
}

impl BuiltinModel {
    fn get_model(&self) -> &Model {
        self.model.get_or_init(|| {
            Model::parse(self.text).unwrap_or_else(|error| panic!("{error} in {}", self.header))
        })
    }
}

/// The framework function that `rules/intrinsics.toml` lists under `name`.
pub fn find_intrinsic(name: &str) -> Option<Intrinsic> {
    static INTRINSICS: LazyLock<FxHashMap<String, Intrinsic>> = LazyLock::new(|| {
        let names: BTreeMap<Intrinsic, Vec<String>> =
            toml::from_str(include_str!("../../rules/intrinsics.toml"))
                .expect("the embedded intrinsics are valid");
        names
            .into_iter()
            .flat_map(|(intrinsic, names)| names.into_iter().map(move |name| (name, intrinsic)))
            .collect()
    });
    INTRINSICS.get(name).copied()
}

/// The built-in models, and the user's, which take precedence.
#[derive(Default)]
pub struct Registry {
    user_models: Vec<&'static Model>,
}

impl Registry {
    /// Skips a text that is not a valid model, since the configuration has already rejected it.
    pub fn new(user_model_texts: &[String]) -> Self {
        // A worker keeps each distinct model for its lifetime, like the built-in ones.
        static PARSED: Mutex<BTreeMap<String, Option<&'static Model>>> =
            Mutex::new(BTreeMap::new());
        let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
        let parse = |text: &String| {
            Model::parse(text)
                .ok()
                .map(|model| &*Box::leak(Box::new(model)))
        };
        let models = user_model_texts
            .iter()
            .filter_map(|text| *parsed.entry(text.clone()).or_insert_with_key(parse));
        Self {
            user_models: models.collect(),
        }
    }

    fn find_model(&self, name: &str, has_name: impl Fn(&Model) -> bool) -> Option<&'static Model> {
        let builtin_models = MODELS_BY_NAME.get(name).into_iter().flatten().copied();
        self.user_models
            .iter()
            .copied()
            .chain(builtin_models.map(BuiltinModel::get_model))
            .find(|model| has_name(model))
    }

    pub fn find_global(&self, name: &str) -> Option<&'static Model> {
        self.find_model(name, |model| {
            model
                .globals
                .iter()
                .chain(&model.global_exports)
                .any(|global| global == name)
        })
    }

    /// The models that declare a load, and whose header names a global that `is_used`.
    pub fn iter_models_with_loads(
        &self,
        is_used: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = &'static Model> {
        let builtin_models = BUILTIN_MODELS.iter().filter(move |builtin| {
            let globals = builtin
                .header
                .lines()
                .find(|line| line.starts_with("globals"));
            globals.is_some_and(|line| iter_quoted_strings(line).any(&is_used))
                && builtin.text.contains("[[load]]")
        });
        self.user_models
            .iter()
            .copied()
            .chain(builtin_models.map(BuiltinModel::get_model))
    }

    fn find_package(&self, name: &str) -> Option<&'static Model> {
        self.find_model(name, |model| {
            model.package == name || model.aliases.iter().any(|alias| alias == name)
        })
    }

    /// The model for an import specifier, and the subpath after the package's name. In a URL, the
    /// package is the first path segment that has a model.
    pub fn find_import<'s>(&self, specifier: &'s str) -> Option<(&'static Model, &'s str)> {
        let specifier = specifier
            .split(['?', '#'])
            .next()?
            .trim_start_matches("npm:");
        let Some((_, url)) = specifier.split_once("//") else {
            return self.find_bare_import(specifier);
        };
        let is_scope = |segment: &str| {
            segment
                .rsplit('/')
                .next()
                .is_some_and(|segment| segment.starts_with('@'))
        };
        let starts = url
            .match_indices('/')
            .map(|(offset, _)| offset)
            .filter(|&offset| !is_scope(&url[..offset]));
        starts
            .take(3)
            .find_map(|offset| self.find_bare_import(&url[offset + 1..]))
    }

    fn find_bare_import<'s>(&self, specifier: &'s str) -> Option<(&'static Model, &'s str)> {
        let (scope, rest) = match specifier.split_once('/') {
            Some((scope, rest)) if scope.starts_with('@') => (Some(scope), rest),
            _ => (None, specifier),
        };
        let (versioned_name, subpath) = rest.split_once('/').unwrap_or((rest, ""));
        let name = versioned_name.split('@').next()?;
        let package = scope.map_or_else(|| name.to_owned(), |scope| format!("{scope}/{name}"));
        let entry_point = subpath.split(['/', '.']).next()?;
        let model = (self.find_package(&format!("{package}/{entry_point}")))
            .or_else(|| self.find_package(&package))
            .or_else(|| self.find_package(&format!("{}/*", scope?)))?;
        Some((model, subpath))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_package_selects_its_own_builtin_model() {
        for model in BUILTIN_MODELS.iter().map(BuiltinModel::get_model) {
            for name in model.aliases.iter().chain([&model.package]) {
                let found = Registry::default().find_package(name);
                assert!(
                    found.is_some_and(|found| std::ptr::eq(found, model)),
                    "{name}"
                );
            }
        }
    }
}

//! Resolves import specifiers to files.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use oxc_resolver::{Resolution, ResolveOptions, ResolverGeneric, TsconfigDiscovery};

use crate::source::FileRoot;
use crate::source::resolver_file_system::BoundedFileSystem;

type Resolver = ResolverGeneric<BoundedFileSystem>;

const EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mjs", "mts", "cjs", "cts"];
const COMPONENT_EXTENSIONS: [&str; 2] = ["vue", "svelte"];

static RESOLVER: LazyLock<Resolver> = LazyLock::new(|| {
    let with_leading_dots = |extensions: &[&str]| {
        extensions
            .iter()
            .map(|extension| format!(".{extension}"))
            .collect()
    };
    Resolver::new(ResolveOptions {
        extensions: with_leading_dots(&[&EXTENSIONS[..], &["vue"]].concat()),
        extension_alias: vec![
            (".js".to_owned(), with_leading_dots(&["js", "ts", "tsx"])),
            (".jsx".to_owned(), with_leading_dots(&["jsx", "tsx"])),
            (".mjs".to_owned(), with_leading_dots(&["mjs", "mts"])),
            (".cjs".to_owned(), with_leading_dots(&["cjs", "cts"])),
        ],
        // Installed packages are third-party code and are not resolved.
        modules: Vec::new(),
        tsconfig: Some(TsconfigDiscovery::Auto),
        ..ResolveOptions::default()
    })
});

/// Resolves a relative specifier or a `tsconfig.json` alias, as bundlers do.
pub fn resolve_script_import(importer: &Path, specifier: &str) -> Option<PathBuf> {
    let resolved = match importer.parent() {
        Some(directory) if specifier.starts_with('.') => RESOLVER.resolve(directory, specifier),
        _ => RESOLVER.resolve_file(importer, specifier),
    };
    let resolved = resolved
        .ok()
        .or_else(|| resolve_conventional_alias(importer, specifier));
    resolved.map(Resolution::into_path_buf)
}

/// Must precede the first resolution of a job, since a worker is reused after files change.
pub fn clear_resolution_cache() {
    LazyLock::get(&RESOLVER).inspect(|resolver| resolver.clear_cache());
}

/// Resolves `specifier` through the first alias of `files` that leads to a file.
pub fn resolve_aliased_import(specifier: &str, files: &FileRoot) -> Option<PathBuf> {
    files.import_aliases.iter().find_map(|alias| {
        let rest = (specifier.strip_prefix(&alias.prefix))
            .filter(|it| it.is_empty() || it.starts_with('/'))?;
        let name = alias.target.file_name()?.to_str()?;
        resolve_script_import(&alias.target, &format!("./{name}{rest}"))
    })
}

/// Resolves `@/` and `$lib`, which Vue and Svelte projects define in their build configuration.
fn resolve_conventional_alias(importer: &Path, specifier: &str) -> Option<Resolution> {
    let relative_path = match specifier.split_once('/').unwrap_or((specifier, "")) {
        ("@", path) => format!("./src/{path}"),
        ("$lib", path) => format!("./src/lib/{path}"),
        _ => return None,
    };
    let package = importer
        .ancestors()
        .find(|it| it.join("package.json").is_file())?;
    RESOLVER.resolve(package, &relative_path).ok()
}

/// Whether `path` is a JavaScript or TypeScript module, or a component that compiles to one.
pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        EXTENSIONS
            .iter()
            .chain(&COMPONENT_EXTENSIONS)
            .any(|script_extension| extension.eq_ignore_ascii_case(script_extension))
    })
}

/// Resolves a `module` such as `a.b` or `..c` to its file, if it is inside the project.
pub fn resolve_python_import(importer: &Path, module: &str, files: &FileRoot) -> Option<PathBuf> {
    let name = module.trim_start_matches('.');
    let level = module.len() - name.len();
    let relative: PathBuf = name.split('.').collect();
    let directories = importer.ancestors().skip(level.max(1));
    let mut bases = directories
        .take_while(|directory| {
            directory.starts_with(&files.root) || Some(*directory) == files.root.parent()
        })
        .take(if level == 0 { usize::MAX } else { 1 })
        // A package directory is not on the module search path.
        .filter(|directory| {
            level > 0
                || !directory.join("__init__.py").exists()
                || importer.parent() == Some(directory)
        });
    bases.find_map(|base| {
        let path = base.join(&relative);
        let module = (!name.is_empty()).then(|| path.with_extension("py"));
        let resolved = [path.join("__init__.py")]
            .into_iter()
            .chain(module)
            .find_map(|candidate| files.resolve_file(&candidate).ok());
        resolved.filter(|resolved| level > 0 || resolved != importer)
    })
}

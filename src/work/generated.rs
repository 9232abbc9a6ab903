//! Files and folders that can be made again, known by their names.

use std::path::Path;

use crate::shell::is_among;

/// Dependencies, build output and caches, which can be made again.
const GENERATED: &str = "node_modules .venv venv site-packages __pycache__ \
    .tox .nox .mypy_cache .pytest_cache .ruff_cache .hypothesis .eggs .yarn .pnpm-store .bundle target \
    build _build dist dist-newstyle out obj .build .next .nuxt .output .svelte-kit .turbo .parcel-cache \
    .angular .gradle .dart_tool .terraform .zig-cache zig-out .cache coverage htmlcov .coverage \
    .nyc_output DerivedData CMakeFiles .eslintcache .DS_Store";
/// Dependencies that some projects commit.
const VENDORED: &str = "vendor Pods bower_components";
const GENERATED_ENDINGS: &str =
    "o a so dylib dll exe obj class pyc pyo log tsbuildinfo egg-info swp pid";

pub fn is_generated(path: &Path) -> bool {
    is_among(GENERATED, path.file_name().unwrap_or_default())
        || is_vendored(path)
        || is_among(GENERATED_ENDINGS, path.extension().unwrap_or_default())
}

fn is_vendored(path: &Path) -> bool {
    is_among(VENDORED, path.file_name().unwrap_or_default())
}

/// Whether it is or lies in something generated that projects do not commit.
pub fn is_disposable(path: &Path) -> bool {
    path.ancestors().any(is_generated) && !path.ancestors().any(is_vendored)
}

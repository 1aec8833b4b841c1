//! The built-in functions: one file for each family, declared through [`signature`].

mod conversion;
mod crypto;
mod csv;
mod description;
mod encoding;
mod files;
mod format;
mod gzip;
mod json;
pub(crate) mod limits;
mod lists;
mod maps;
mod marks;
mod network;
mod numbers;
mod paths;
mod purposes;
mod regex;
mod selection;
mod sets;
mod signature;
mod strings;
mod templates;
pub mod tfvars;
mod time;
mod yaml;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use settle_value::Value;

use crate::{Environment, Scope};
pub use description::{DescribedParameter, Description, descriptions};
pub use files::is_missing_file;
pub use paths::expand_home;
use signature::Function;
pub use time::duration::parse as parse_duration;

/// Why a call failed.
#[derive(Debug)]
pub struct CallError {
    /// The position of the argument at fault.
    pub argument: Option<usize>,
    pub message: String,
}

/// What a function may use besides its arguments.
pub struct Context<'a> {
    pub environment: &'a Environment,
    /// The caller's scope, whose functions a template inherits.
    pub scope: &'a dyn Scope,
}

static FUNCTIONS: LazyLock<BTreeMap<&str, Function>> = LazyLock::new(|| {
    let families = [
        conversion::functions(),
        crypto::functions(),
        csv::functions(),
        encoding::functions(),
        files::functions(),
        format::functions(),
        gzip::functions(),
        json::functions(),
        lists::functions(),
        maps::functions(),
        marks::functions(),
        network::functions(),
        numbers::functions(),
        paths::functions(),
        regex::functions(),
        selection::functions(),
        sets::functions(),
        strings::functions(),
        templates::functions(),
        time::functions(),
        yaml::functions(),
    ];
    families.into_iter().flatten().map(|function| (function.name, function)).collect()
});

/// The name of every built-in function, but for `try`, `can` and `convert`, which take expressions.
pub fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.keys().copied()
}

/// Calls a function with arguments that are not yet converted. `None` if there is no such function.
pub fn call(name: &str, arguments: Vec<Value>, context: &Context<'_>) -> Option<Result<Value, CallError>> {
    Some(FUNCTIONS.get(name)?.call(arguments, context))
}

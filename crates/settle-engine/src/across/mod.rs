//! What the plans of several stacks mean for each other.

mod excess;
mod outputs;
mod overview;
mod stakes;

use settle_sys::paths::NATIVE;

pub use self::stakes::{Owned, Party, Ruling, Stake, rulings};

/// An address outside its stack.
pub fn in_stack(stack: &str, address: impl std::fmt::Display) -> String {
    format!("{stack}:{address}")
}

/// A path from a stack's folder as one from the working folder, clean and with slashes.
pub fn path_from_top(stack: &str, path: &str) -> String {
    NATIVE.with_slashes(&NATIVE.clean(&if NATIVE.is_absolute(path) {
        path.to_owned()
    } else {
        format!("{stack}/{path}")
    }))
}

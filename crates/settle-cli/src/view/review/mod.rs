//! A plan by its causes: for a terminal, for a pull request, and as a page. None of them ever shows a secret.

pub mod addresses;
mod digest;
pub mod html;
pub mod markdown;
mod notes;
pub mod phrases;
pub mod text;

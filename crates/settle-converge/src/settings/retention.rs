//! Arguments such as `skip_destroy`, by which one object asks its provider for something other than a plain delete.

use settle_value::Value;

const ABOUT_DELETION: [&str; 5] = ["destroy", "delete", "deletion", "drop", "removal"];
const ABOUT_KEEPING: [&str; 6] = ["keep", "retain", "preserve", "abandon", "orphan", "detach"];
/// These only decide whether a delete is allowed.
const ABOUT_PERMISSION: [&str; 3] = ["force", "protection", "protected"];

/// Goes by names, and errs toward yes: the delete is then taken at its word, as in tofu.
pub(super) fn steers_own_deletion(object: &Value) -> bool {
    object.entries().into_iter().flatten().any(|(name, value)| {
        let has = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
        // As in `disable_on_destroy = false`, no can mean that the object is kept.
        let is_default = value.as_bool() == Some(false) && (has(&["skip"]) || !has(&ABOUT_DELETION));
        let is_set = !value.is_null() && value.as_str() != Some("") && value.length() != Some(0) && !is_default;
        is_set && (has(&ABOUT_DELETION) || has(&ABOUT_KEEPING)) && !has(&ABOUT_PERMISSION)
    })
}

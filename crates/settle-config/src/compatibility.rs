//! The releases that a module says it is for: `required_version`, and `compatible_with` in a `language` block.

use settle_syntax::{Block, Body, Diagnostic, Diagnostics, Expr, LANGUAGE_VERSION, TERRAFORM_VERSION};

use crate::content::constant_text;
use crate::decode::ParsedFile;
use crate::{LooseConstraint, LooseVersion};

const OPENTOFU: (&str, &str) = ("OpenTofu", LANGUAGE_VERSION);
const TERRAFORM: (&str, &str) = ("Terraform", TERRAFORM_VERSION);

/// Judges the modules of one configuration, the root first.
#[derive(Default)]
pub(crate) struct Compatibility {
    is_root_for_opentofu: bool,
    has_noted_older_release: bool,
}

struct Requirement {
    constraint: Expr,
    /// Terraform would not read it.
    is_for_opentofu: bool,
    is_in_language_block: bool,
}

impl Compatibility {
    /// Looks at nothing but the constraints, so that it works on files that are otherwise not understood.
    /// `files` has the overrides last.
    pub fn check(&mut self, files: &[ParsedFile], is_root: bool) -> Diagnostics {
        let mut requirements = in_force(files);
        let is_for_opentofu = requirements.iter().any(|it| it.is_for_opentofu);
        self.is_root_for_opentofu |= is_root && is_for_opentofu;
        // OpenTofu takes `required_version` in a `.tf` file to speak of Terraform, and passes over it.
        if is_for_opentofu || self.is_root_for_opentofu {
            requirements.retain(|it| it.is_for_opentofu);
        }
        let objections = requirements.iter().filter_map(|requirement| requirement.check().err());
        objections.filter(|it| it.is_error() || !std::mem::replace(&mut self.has_noted_older_release, true)).collect()
    }
}

fn in_force(files: &[ParsedFile]) -> Vec<Requirement> {
    let (mut required, mut compatible) = (Vec::new(), Vec::new());
    for ParsedFile { body, is_override } in files {
        let name = &body.span.file.name;
        let is_for_opentofu = name.ends_with(".tofu") || name.ends_with(".tofu.json");
        let own = Vec::from_iter(blocks(body, "terraform").filter_map(|mut it| it.take_attribute("required_version")));
        if *is_override && !own.is_empty() {
            required.clear();
        }
        let requirement = |constraint| Requirement { constraint, is_for_opentofu, is_in_language_block: false };
        let is_null = |constraint: &Expr| settle_lang::constant(constraint).is_ok_and(|value| value.is_null());
        required.extend(own.into_iter().filter(|it| !is_null(it)).map(requirement));
        let lists = blocks(body, "language").flat_map(|language| blocks(&language, "compatible_with"));
        compatible.extend(lists.filter_map(|mut list| list.take_attribute("opentofu")));
    }
    let requirement = |constraint| Requirement { constraint, is_for_opentofu: true, is_in_language_block: true };
    required.into_iter().chain(compatible.into_iter().map(requirement)).collect()
}

/// The bodies of the blocks of one kind. Those that are malformed are left for the decoder to report.
fn blocks(parent: &Body, kind: &str) -> impl Iterator<Item = Body> + use<> {
    let chosen = Body {
        attributes: parent.attributes.iter().filter(|attribute| &*attribute.name == kind).cloned().collect(),
        blocks: parent.blocks.iter().filter(|block| &*block.kind == kind).cloned().collect(),
        span: parent.span.clone(),
    };
    let blocks: Vec<Block> = chosen.resolve_json_blocks(|_| Some(0)).map(|body| body.blocks).unwrap_or_default();
    blocks.into_iter().map(|block| block.body)
}

impl Requirement {
    /// Objects with a warning if only older releases meet it, and otherwise with an error.
    fn check(&self) -> Result<(), Diagnostic> {
        let (name, place) = match self.is_in_language_block {
            true => ("opentofu", "`opentofu`"),
            false => ("required_version", "`required_version`, here or in an override file"),
        };
        let (text, span) = (constant_text(&self.constraint, name)?, &self.constraint.span);
        let constraint = text.parse::<LooseConstraint>().map_err(|error| error.at(span))?;
        let engines: &[_] = if self.is_for_opentofu { &[OPENTOFU] } else { &[TERRAFORM, OPENTOFU] };
        let (mut spoken, mut admits_older) = (Vec::new(), false);
        for (engine, version) in engines {
            let (major, minor) = version.parse::<LooseVersion>()?.series();
            let first = LooseVersion::release(major, minor, 0);
            if constraint.allows_any(&first, &LooseVersion::release(major, minor + 1, 0)) {
                return Ok(());
            }
            // Nothing was released before 0.1.
            admits_older |= constraint.allows_any(&LooseVersion::release(0, 1, 0), &first);
            spoken.push(format!("{engine} {major}.{minor}"));
        }
        let (spoken, of) = (spoken.join(" and "), if self.is_for_opentofu { " of OpenTofu" } else { "" });
        let objection = match admits_older {
            true => Diagnostic::warning(format!("this module asks for an older release{of}, `{text}`"))
                .detail(format!("settle speaks {spoken}, and runs this and any other such module all the same."))
                .help(format!("to do without this note, widen {place}")),
            false => {
                Diagnostic::error(format!("this module requires version `{text}`{of}, and settle speaks {spoken}"))
                    .help(format!("if the module needs nothing from another release, widen {place}"))
            }
        };
        Err(objection.at(span))
    }
}

#[cfg(test)]
mod tests {
    use settle_syntax::{SourceFile, parse_file};

    use super::*;

    #[track_caller]
    fn check(file: &str, expected: &str, constraints: &[&str]) {
        for constraint in constraints {
            let source = SourceFile::new(file, format!("terraform {{ required_version = \"{constraint}\" }}"));
            let files = [ParsedFile { body: parse_file(&source).unwrap(), is_override: false }];
            let verdict = match Compatibility::default().check(&files, true) {
                objections if objections.has_errors() => "refused",
                objections if objections.is_empty() => "met",
                _ => "noted",
            };
            assert_eq!(verdict, expected, "`{constraint}` in {file}");
        }
    }

    #[test]
    fn any_patch_release_of_either_engine_meets_a_constraint() {
        check("a.tf", "met", &["~> 1.15.0", "= 1.15.3", ">= 1.15.9", "> 1.15.40", ">= 1.12", "~> 1.12.1", "< 1.13"]);
        check("a.tf", "met", &["~> 1.2", ">= 0.12", "1.15", "~> 1.15.0, != 1.15.0, != 1.15.1", "> 1.15.2.1"]);
        check("a.tofu", "met", &[">= 1.12", "= 1.12.0", "~> 1.6", "> 1.12.30"]);
    }

    #[test]
    fn older_releases_get_a_note() {
        check("a.tf", "noted", &["= 1.5.7", "~> 1.9.0", "< 1.3", "~> 0.13", "1.11.5", "< 1.12", "~> 1.14.0"]);
        check("a.tf", "noted", &[">= 1.13, < 1.15", "= 1.6.0-beta1"]);
        check("a.tofu", "noted", &["~> 1.11.0", "< 1.12"]);
    }

    #[test]
    fn later_releases_and_contradictions_are_refused() {
        check("a.tf", "refused", &[">= 1.16", ">= 2", "~> 1.16.0", "> 1.5, < 1.4", "> 1.15.1, < 1.15.2", "< 0.1"]);
        check("a.tf", "refused", &["1.15.1, != 1.15.1", "> 18446744073709551615.1.18446744073709551615"]);
        check("a.tofu", "refused", &[">= 1.13", "~> 1.15.0"]);
    }
}

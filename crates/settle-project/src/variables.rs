//! Values for the root module's variables, from the environment, from files and from the caller.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use settle_config::{Files, Folder, Variable};
use settle_engine::{Given, Input};
use settle_lang::constant;
use settle_syntax::{Diagnostic, Diagnostics, SourceFile, Span, parse_expression, parse_file};
use settle_value::{Str, Value};

use crate::environment::Environment;

/// Each is held against every declared name, and a file that many modules share may have thousands of them.
const MOST_STRANGERS_WITH_SUGGESTIONS: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub enum VariableSource {
    /// `NAME=VALUE`
    Value(String),
    File(String),
}

#[derive(Default)]
pub struct Assignments {
    /// Every value that was given, weakest first.
    all: Vec<Assignment>,
    /// The position of each name's last value.
    strongest: BTreeMap<Str, usize>,
    pub(crate) declared_elsewhere: Arc<BTreeSet<Str>>,
}

struct Assignment {
    name: Str,
    content: Content,
    /// It comes from a [`VariableSource`], and so was meant for this very run.
    is_explicit: bool,
    given: Given,
}

enum Content {
    /// How it is read depends on the variable's type.
    Text(String),
    FromFile(Value, Span),
}

impl Assignments {
    pub(crate) fn collect(
        folder: &Path,
        test_folder: Option<&str>,
        environment: &Environment,
        sources: &[VariableSource],
    ) -> Result<Self, Diagnostics> {
        let (mut all, mut errors) = (Self::default(), Diagnostics::default());
        for (name, text) in environment.texts() {
            if let Some(name) = name.strip_prefix("TF_VAR_") {
                all.add_text(name, text, false, format!("TF_VAR_{name}"));
            }
        }
        for name in automatic_files(folder) {
            errors.take(all.add_file(folder, &name, false));
        }
        for source in sources {
            match source {
                VariableSource::File(name) => drop(errors.take(all.add_file(folder, name, true))),
                VariableSource::Value(assignment) => match assignment.split_once('=') {
                    Some((name, text)) => all.add_text(name, text, true, "-var"),
                    None => {
                        errors.push(Diagnostic::error("a -var flag has no `=`").help("write it as -var 'name=value'"))
                    }
                },
            }
        }
        // In both engines these outrank even the flags.
        if let Some(tests) = test_folder {
            for name in automatic_files(&folder.join(tests)) {
                errors.take(all.add_file(folder, &format!("{tests}/{name}"), false));
            }
        }
        errors.into_result(all)
    }

    pub(crate) fn add_text(&mut self, name: &str, text: &str, is_explicit: bool, source: impl Into<String>) {
        let (content, given) = (Content::Text(text.to_owned()), Given::by(source));
        self.add(Assignment { name: name.into(), content, is_explicit, given });
    }

    fn add(&mut self, assignment: Assignment) {
        self.strongest.insert(assignment.name.clone(), self.all.len());
        self.all.push(assignment);
    }

    fn add_file(&mut self, folder: &Path, name: &str, is_explicit: bool) -> Result<(), Diagnostics> {
        let body = parse_file(&SourceFile::read(&folder.join(name), name)?)?;
        let mut errors = Diagnostics::from_iter(body.blocks.iter().map(|block| {
            let error = Diagnostic::error("a file of variable values cannot have blocks").at(&block.header);
            error.help("give each value as `name = value`, and declare variables in a .tf file")
        }));
        let places = Given::in_file(body.attributes.iter().map(|attribute| &attribute.value));
        for (attribute, given) in body.attributes.into_iter().zip(places) {
            if let Some(value) = errors.take(constant(&attribute.value)) {
                let content = Content::FromFile(value, attribute.value.span);
                self.add(Assignment { name: attribute.name, content, is_explicit, given });
            }
        }
        errors.into_result(())
    }

    fn strongest(&self, name: &str) -> Option<&Assignment> {
        self.all.get(*self.strongest.get(name)?)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.strongest(name).is_some()
    }

    pub fn is_explicit(&self, name: &str) -> bool {
        self.strongest(name).is_some_and(|assignment| assignment.is_explicit)
    }

    /// A value that cannot be read is absent here, and is reported by [`Self::inputs`].
    pub fn value(&self, variable: &Variable) -> Option<Value> {
        Some(self.input(variable).ok()??.value)
    }

    /// A value that no declaration gives a type. Text stays text, unless it `may_be_expression` and is one.
    pub fn untyped(&self, name: &str, may_be_expression: bool) -> Option<Value> {
        Some(match &self.strongest(name)?.content {
            Content::FromFile(value, _) => value.clone(),
            Content::Text(text) => {
                let parsed = || parse_expression(&SourceFile::new(name, text)).and_then(|expr| constant(&expr)).ok();
                may_be_expression.then(parsed).flatten().unwrap_or_else(|| Value::string(text.as_str()))
            }
        })
    }

    pub fn input(&self, variable: &Variable) -> Result<Option<Input>, Diagnostic> {
        // A message would quote the line, and the secret with it.
        let is_secret = variable.sensitive || variable.ephemeral;
        let read = |assignment: &Assignment| match &assignment.content {
            Content::FromFile(value, span) => {
                Ok(Input { value: value.clone(), span: (!is_secret).then(|| span.clone()) })
            }
            Content::Text(text) => Ok(Input { value: parse_text(variable, text, is_secret)?, span: None }),
        };
        self.strongest(&variable.name).map(read).transpose()
    }

    /// The values of the declared variables. Values for others are reported.
    pub fn inputs(&self, declared: &BTreeMap<Str, Variable>, diagnostics: &mut Diagnostics) -> BTreeMap<Str, Input> {
        diagnostics.extend(self.undeclared(declared));
        declared
            .iter()
            .filter_map(|(name, variable)| Some((name.clone(), diagnostics.take(self.input(variable))??)))
            .collect()
    }

    /// Where the declared variables get their values. The keys of an ephemeral one may not be stored.
    pub(crate) fn given(&self, declared: &BTreeMap<Str, Variable>) -> BTreeMap<Str, Given> {
        let given = |variable: &Variable| {
            let given = &self.strongest(&variable.name)?.given;
            Some((variable.name.clone(), if variable.ephemeral { Given::by(&given.source) } else { given.clone() }))
        };
        declared.values().filter_map(given).collect()
    }

    /// The values that no variable takes, except those from the environment.
    pub(crate) fn undeclared(&self, declared: &BTreeMap<Str, Variable>) -> Diagnostics {
        let mut diagnostics = Vec::new();
        for Assignment { name, content, is_explicit, .. } in
            self.all.iter().filter(|it| !declared.contains_key(&it.name))
        {
            let undeclared = match content {
                Content::Text(_) if !is_explicit => continue,
                _ if *is_explicit && self.declared_elsewhere.contains(name) => continue,
                Content::Text(_) => Diagnostic::error(format!("-var sets `{name}`, which is not declared")),
                Content::FromFile(_, span) => {
                    Diagnostic::warning(format!("`{}` sets `{name}`, which is not declared", span.file.name))
                }
            };
            let otherwise = format!("remove the value, or add `variable \"{name}\" {{}}` to the root module");
            let suggests = undeclared.is_error() || diagnostics.len() < MOST_STRANGERS_WITH_SUGGESTIONS;
            diagnostics.push(match suggests {
                true => undeclared.suggest(name, declared.keys(), otherwise),
                false => undeclared.help(otherwise),
            });
        }
        diagnostics.into_iter().collect()
    }
}

fn automatic_files(folder: &Path) -> Vec<String> {
    // A folder that cannot be listed is reported when the configuration is loaded.
    let mut names = Folder(folder.to_owned()).list(".").unwrap_or_default();
    let stem = |name: &str| name.strip_suffix(".json").unwrap_or(name).to_owned();
    names.retain(|name| stem(name) == "terraform.tfvars" || stem(name).ends_with(".auto.tfvars"));
    names.sort_by_key(|name| (stem(name) != "terraform.tfvars", name.clone()));
    names
}

/// Text stays text unless the variable's type calls for structure.
fn parse_text(variable: &Variable, text: &str, is_secret: bool) -> Result<Value, Diagnostic> {
    if variable.constraint.as_ref().is_none_or(|constraint| constraint.ty.is_primitive()) {
        return Ok(Value::string(text));
    }
    let source = SourceFile::new(format!("<value of var.{}>", variable.name), text);
    parse_expression(&source).and_then(|expr| constant(&expr)).map_err(|cause| {
        let error = Diagnostic::error(format!("the value given for `{}` cannot be read", variable.name));
        let error = match cause.span() {
            Some(span) if !is_secret => error.label(span, &cause.summary),
            _ => error.at(&variable.header),
        };
        error.help(
            "its type calls for an expression, such as [\"a\", \"b\"] or { key = \"value\" }; quote it for the shell",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values that the declared variables get, and then what is reported.
    fn resolve(files: &[(&str, &str)], environment: &[(&str, &str)], flags: &[VariableSource]) -> String {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        let mut diagnostics = Diagnostics::default();
        let config = settle_config::load(&Folder(folder.path().into()), &|_| None, &mut diagnostics).unwrap();
        let environment = environment.iter().copied().collect();
        let assignments = Assignments::collect(folder.path(), None, &environment, flags).unwrap();
        let inputs = assignments.inputs(&config.root().variables, &mut diagnostics);
        inputs.iter().map(|(name, input)| format!("{name} = {}\n", input.value)).collect::<String>()
            + &diagnostics.to_string()
    }

    fn flag(text: &str) -> VariableSource {
        VariableSource::Value(text.into())
    }

    #[test]
    fn later_sources_outrank_earlier_ones() {
        let declarations = ["a", "b", "c", "d", "e"].map(|name| format!("variable \"{name}\" {{}}\n")).concat();
        let files = [
            ("main.tf", declarations.as_str()),
            ("terraform.tfvars", "b = \"tfvars\"\nc = \"tfvars\""),
            ("a.auto.tfvars.json", r#"{"c": "${auto}", "d": "auto"}"#),
            ("given.tfvars", "d = \"file\"\ne = \"file\""),
        ];
        let flags = [flag("d=flag"), VariableSource::File("given.tfvars".into()), flag("e=flag")];
        insta::assert_snapshot!(resolve(&files, &[("TF_VAR_a", "env"), ("TF_VAR_b", "env")], &flags), @r#"
        a = "env"
        b = "tfvars"
        c = "$${auto}"
        d = "file"
        e = "flag"
        "#);
    }

    #[test]
    fn the_type_decides_how_text_is_read() {
        let declarations =
            "variable \"plain\" {}\nvariable \"any\" { type = any }\nvariable \"count_\" { type = number }";
        let flags = [flag("plain=[1]"), flag("any=[1 + 1]"), flag("count_=1")];
        insta::assert_snapshot!(resolve(&[("main.tf", declarations)], &[], &flags), @r#"
        any = [2]
        count_ = "1"
        plain = "[1]"
        "#);
    }

    #[test]
    fn strangers_and_broken_secrets_are_reported_without_their_values() {
        let files = [
            ("main.tf", "variable \"keys\" {\ntype = list(string)\nsensitive = true\n}"),
            ("terraform.tfvars", "old = 1"),
        ];
        let flags = [flag("keys=[hunter2"), flag("key=hunter2")];
        insta::assert_snapshot!(resolve(&files, &[("TF_VAR_other", "1")], &flags), @"
        `terraform.tfvars` sets `old`, which is not declared
        -var sets `key`, which is not declared
        main.tf:1: the value given for `keys` cannot be read
        ");
    }
}

//! `regex`, `regexall` and `replace`.

mod dialect;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use ::regex::{Captures, Regex, RegexBuilder};
use settle_value::{Type, Value};

use super::CallError;
use super::limits::check_text_size;
use super::signature::{Arguments, Function, Outcome, Returns, STRING, blame};

const MOST_CACHED_PATTERNS: usize = 512;
const MOST_COMPILED_BYTES: usize = 128 << 20;

pub(super) fn functions() -> Vec<Function> {
    let listed = Returns::Depending(|args| match_type(args).map(Type::list));
    vec![
        Function::new("regex", [STRING, STRING], Returns::Depending(match_type), first_match),
        Function::new("regexall", [STRING, STRING], listed, all_matches),
        Function::new("replace", [STRING, STRING, STRING], Type::String, replace),
    ]
}

type Compiled = Result<Arc<Pattern>, String>;

struct Pattern {
    regex: Regex,
    /// For each group, its name. Names are kept here because the two dialects allow different ones.
    groups: Vec<Option<String>>,
}

impl Pattern {
    /// Patterns mostly sit in loops, and compiling costs far more than matching, also when it fails.
    fn cached(source: &str) -> Compiled {
        static CACHE: LazyLock<Mutex<HashMap<String, Compiled>>> = LazyLock::new(Mutex::default);
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiled) = cache().get(source) {
            return compiled.clone();
        }
        let compiled =
            Self::compile(source).map(Arc::new).map_err(|cause| format!("the pattern is not valid: {cause}"));
        let mut cache = cache();
        if cache.len() >= MOST_CACHED_PATTERNS {
            cache.clear();
        }
        cache.insert(source.to_owned(), compiled.clone());
        compiled
    }

    fn compile(source: &str) -> Result<Pattern, String> {
        let (translated, groups) = dialect::translate(source)?;
        // The lines before the last quote the translation, which the author never wrote.
        let regex = RegexBuilder::new(&translated).size_limit(MOST_COMPILED_BYTES).build().map_err(|error| {
            error.to_string().lines().next_back().unwrap_or_default().trim_start_matches("error: ").to_owned()
        })?;
        Ok(Pattern { regex, groups })
    }

    fn match_type(&self) -> Outcome<Type> {
        let names: Vec<&str> = self.groups.iter().flatten().map(String::as_str).collect();
        match (self.groups.len(), names.len()) {
            (0, _) => Ok(Type::String),
            (count, 0) => Ok(Type::tuple(vec![Type::String; count])),
            (count, named) if count == named => Ok(Type::object(names.into_iter().map(|name| (name, Type::String)))),
            _ => Err(CallError::at(0, "either all groups have names, or none has")),
        }
    }

    fn value_of(&self, captures: &Captures<'_>) -> Value {
        let group =
            |index| captures.get(index).map_or(Value::null(Type::String), |found| Value::string(found.as_str()));
        let groups = (1..=self.groups.len()).map(group);
        match self.groups.first() {
            None => group(0),
            Some(None) => Value::tuple(groups),
            Some(Some(_)) => Value::object(self.groups.iter().flatten().map(String::as_str).zip(groups)),
        }
    }

    /// Appends `template` with `$1`, `$name` and `${name}` filled in. Any other `$` stands for itself.
    fn expand(&self, template: &str, captures: &Captures<'_>, output: &mut String) -> Result<(), String> {
        let mut rest = template;
        while let Some((literal, after)) = rest.split_once('$') {
            output.push_str(literal);
            let inner = after.strip_prefix('{').unwrap_or(after);
            let tail = inner.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
            let name = &inner[..inner.len() - tail.len()];
            let tail = if after.starts_with('{') { tail.strip_prefix('}') } else { Some(tail) };
            let Some(tail) = tail.filter(|_| !name.is_empty()) else {
                output.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let found = match name.parse::<usize>() {
                Ok(index) if name == "0" || !name.starts_with('0') => captures.get(index),
                _ => {
                    let named = self.groups.iter().zip(1..).filter(|(group, _)| group.as_deref() == Some(name));
                    named.filter_map(|(_, index)| captures.get(index)).next()
                }
            };
            output.push_str(found.map_or("", |found| found.as_str()));
            check_text_size(output.len())?;
            rest = tail;
        }
        output.push_str(rest);
        check_text_size(output.len())
    }
}

fn match_type(args: &Arguments<'_>) -> Outcome<Type> {
    args[0].as_str().map_or(Ok(Type::Dynamic), |source| Pattern::cached(source).map_err(blame(0))?.match_type())
}

fn first_match(args: &Arguments<'_>) -> Outcome {
    let pattern = Pattern::cached(args.text(0)).map_err(blame(0))?;
    pattern.match_type()?;
    let captures = pattern.regex.captures(args.text(1));
    captures.map(|captures| pattern.value_of(&captures)).ok_or_else(|| CallError::new("the pattern does not match"))
}

fn all_matches(args: &Arguments<'_>) -> Outcome {
    let pattern = Pattern::cached(args.text(0)).map_err(blame(0))?;
    let matches = pattern.regex.captures_iter(args.text(1)).map(|captures| pattern.value_of(&captures));
    Ok(Value::list(pattern.match_type()?, matches))
}

fn replace(args: &Arguments<'_>) -> Outcome {
    let (text, search, replacement) = (args.text(0), args.text(1), args.text(2));
    let Some(source) = search.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) else {
        check_text_size(text.matches(search).count().saturating_mul(replacement.len())).map_err(CallError::new)?;
        return Ok(Value::string(text.replace(search, replacement)));
    };
    let pattern = Pattern::cached(source).map_err(blame(1))?;
    let (mut output, mut done) = (String::new(), 0);
    for captures in pattern.regex.captures_iter(text) {
        let found = captures.get_match();
        output.push_str(&text[done..found.start()]);
        pattern.expand(replacement, &captures, &mut output).map_err(CallError::new)?;
        done = found.end();
    }
    Ok(Value::string(output + &text[done..]))
}

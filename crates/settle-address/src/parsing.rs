//! Addresses from text and from expressions, and their stored form, which is their text.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use settle_syntax::{Accessor, AccessorKind, Diagnostic, Expr, ExprKind, SourceFile, Span, parse_expression};
use settle_value::Str;

use crate::{
    Glob, InstanceKey, Mode, ModuleInstance, ModulePath, ProviderConfig, ProviderInstance, ProviderSource, Resource,
    ResourceInstance, ResourcePath, Selector, Target,
};

const TARGET_FORMS: &str = r#"write it like `aws_subnet.a`, `aws_subnet.a[0]`, `data.aws_ami.b` or `module.net["eu"]`"#;

type KeyReader<'a> = &'a mut dyn FnMut(&Expr) -> Result<InstanceKey, Diagnostic>;

/// The names and keys of an address, from left to right.
struct Steps<'a> {
    first: Option<&'a Str>,
    rest: &'a [Accessor],
    span: &'a Span,
    read_key: KeyReader<'a>,
}

impl<'a> Steps<'a> {
    fn new(expr: &'a Expr, read_key: KeyReader<'a>) -> Self {
        let (root, rest) = match &expr.kind {
            ExprKind::Traversal(root, accessors) => (&root.kind, accessors.as_slice()),
            other => (other, &[][..]),
        };
        match root {
            ExprKind::Variable(name) => Self { first: Some(name), rest, span: &expr.span, read_key },
            _ => Self { first: None, rest: &[], span: &expr.span, read_key },
        }
    }

    fn invalid(&self) -> Diagnostic {
        Diagnostic::error(format!("`{}` is not the address of a resource or a module", self.span.text()))
            .at(self.span)
            .help(TARGET_FORMS)
    }

    fn is_at_end(&self) -> bool {
        self.first.is_none() && self.rest.is_empty()
    }

    fn name_if(&mut self, accept: impl Fn(&str) -> bool) -> Option<Str> {
        if self.first.is_some() {
            return self.first.take_if(|name| accept(name)).cloned();
        }
        let [Accessor { kind: AccessorKind::Attribute(name), .. }, rest @ ..] = self.rest else { return None };
        accept(name).then(|| {
            self.rest = rest;
            name.clone()
        })
    }

    fn eat(&mut self, keyword: &str) -> bool {
        self.name_if(|name| name == keyword).is_some()
    }

    fn name(&mut self) -> Result<Str, Diagnostic> {
        self.name_if(|_| true).ok_or_else(|| self.invalid())
    }

    fn key(&mut self) -> Result<InstanceKey, Diagnostic> {
        let [Accessor { kind: AccessorKind::Index(key), .. }, rest @ ..] = self.rest else {
            return Ok(InstanceKey::Single);
        };
        self.rest = rest;
        (self.read_key)(key)
    }

    fn module(&mut self) -> Result<ModuleInstance, Diagnostic> {
        let mut calls = Vec::new();
        while self.eat("module") {
            calls.push((self.name()?, self.key()?));
        }
        Ok(ModuleInstance(calls.into()))
    }

    fn target(mut self) -> Result<Target, Diagnostic> {
        let module = self.module()?;
        if self.is_at_end() && !module.is_root() {
            return Ok(Target::Module(module));
        }
        let mode =
            [Mode::Data, Mode::Ephemeral].into_iter().find(|mode| self.eat(mode.name())).unwrap_or(Mode::Managed);
        let mut resource = Resource { mode, type_name: self.name()?, name: self.name()? };
        // These two keywords can also be the names of types.
        if mode == Mode::Managed
            && let Some(mode) =
                [Mode::Managed, Mode::Action].into_iter().find(|it| it.keyword() == &*resource.type_name)
            && let Some(name) = self.name_if(|_| true)
        {
            resource = Resource { mode, type_name: resource.name, name };
        }
        let key = self.key()?;
        if self.is_at_end() {
            Ok(Target::Resource(ResourceInstance { module, resource, key }))
        } else {
            Err(self.invalid())
        }
    }

    fn provider(mut self) -> Option<ProviderInstance> {
        let module = without_keys(&self.module().ok()?)?;
        let (true, InstanceKey::Key(source)) = (self.eat("provider"), self.key().ok()?) else { return None };
        let config = ProviderConfig { module, source: source.parse().ok()?, alias: self.name_if(|_| true) };
        let key = self.key().ok()?;
        self.is_at_end().then_some(ProviderInstance { config, key })
    }
}

fn literal_key(expr: &Expr) -> Result<InstanceKey, Diagnostic> {
    let key = if let ExprKind::Literal(value) = &expr.kind { InstanceKey::from_value(value) } else { None };
    key.ok_or_else(|| {
        Diagnostic::error(format!("`{}` is not a literal instance key", expr.span.text()))
            .at(&expr.span)
            .help(r#"write a whole number, or a string in double quotes; in a shell, quote it all: 'a.b["key"]'"#)
    })
}

fn without_keys(module: &ModuleInstance) -> Option<ModulePath> {
    module.0.iter().all(|(_, key)| *key == InstanceKey::Single).then(|| module.path())
}

impl Target {
    /// Reads an address whose keys are literals.
    pub fn from_expr(expr: &Expr) -> Result<Target, Diagnostic> {
        Self::from_expr_with(expr, &mut literal_key)
    }

    /// Reads an address whose keys are expressions, which `key` evaluates.
    pub fn from_expr_with(
        expr: &Expr,
        key: &mut dyn FnMut(&Expr) -> Result<InstanceKey, Diagnostic>,
    ) -> Result<Target, Diagnostic> {
        match expr.kind {
            ExprKind::JsonString(_) => Steps::new(&expr.to_native()?, key).target(),
            _ => Steps::new(expr, key).target(),
        }
    }

    pub fn has_keys(&self) -> bool {
        match self {
            Target::Module(module) => without_keys(module).is_none(),
            Target::Resource(instance) => {
                instance.key != InstanceKey::Single || without_keys(&instance.module).is_none()
            }
        }
    }
}

fn not_an_address(text: &str, of_what: &str, help: &str) -> Diagnostic {
    Diagnostic::error(format!("`{text}` is not the address of {of_what}")).help(help)
}

impl FromStr for Target {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let expr = parse_expression(&SourceFile::new("address", text))
            .map_err(|error| not_an_address(text, "a resource or a module", TARGET_FORMS).detail(error.summary))?;
        // The text is in no file, so there is no place to show.
        Self::from_expr(&expr).map_err(|error| Diagnostic { labels: Box::default(), ..error })
    }
}

impl FromStr for ModuleInstance {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        match text.parse()? {
            Target::Module(module) => Ok(module),
            Target::Resource(_) => Err(not_an_address(text, "a module", "write it like `module.net`")),
        }
    }
}

impl FromStr for ModulePath {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        without_keys(&text.parse()?)
            .ok_or_else(|| not_an_address(text, "a whole module", "leave out the instance keys"))
    }
}

impl FromStr for ResourceInstance {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match text.parse()? {
            Target::Resource(instance) => Ok(instance),
            Target::Module(_) => Err(not_an_address(text, "a resource", "add the type and the name of a resource")),
        }
    }
}

impl FromStr for ResourcePath {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let ResourceInstance { module, resource, key } = text.parse()?;
        match (without_keys(&module), key) {
            (Some(module), InstanceKey::Single) => Ok(Self { module, resource }),
            _ => Err(not_an_address(text, "a whole resource", "leave out the instance keys")),
        }
    }
}

/// Whether the text can be a provider's name or namespace.
pub fn is_provider_name(text: &str) -> bool {
    text.split('-').all(|word| !word.is_empty() && word.chars().all(char::is_alphanumeric))
}

fn is_host(text: &str) -> bool {
    let (name, port) = text.split_once(':').unwrap_or((text, "443"));
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-');
    name.split('.').all(is_label) && port.parse::<u16>().is_ok()
}

impl FromStr for ProviderSource {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let invalid = || Diagnostic::error(format!("`{text}` is not a provider source"));
        let lowered = text.to_lowercase();
        let mut parts = lowered.rsplitn(3, '/');
        let (name, namespace, host) =
            (parts.next().unwrap_or_default(), parts.next().unwrap_or("hashicorp"), parts.next());
        if !is_provider_name(name) || !is_provider_name(namespace) || !host.is_none_or(is_host) {
            return Err(
                invalid().help("write `NAMESPACE/NAME` or `HOST/NAMESPACE/NAME`, in letters, digits and dashes")
            );
        }
        if let Some(short) = name.strip_prefix("terraform-") {
            let short = short.trim_start_matches("provider-");
            return Err(invalid().help(format!("use the provider's name, not its repository's: `{namespace}/{short}`")));
        }
        let host = host.map(|host| host.strip_suffix(":443").unwrap_or(host).into());
        Ok(Self { host, namespace: namespace.into(), name: name.into() })
    }
}

impl FromStr for ProviderInstance {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let expr = parse_expression(&SourceFile::new("address", text)).ok();
        expr.and_then(|expr| Steps::new(&expr, &mut literal_key).provider()).ok_or_else(|| {
            let help = r#"write it like `provider["registry.opentofu.org/hashicorp/aws"].east`"#;
            not_an_address(text, "a provider configuration", help)
        })
    }
}

impl FromStr for ProviderConfig {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match text.parse()? {
            ProviderInstance { config, key: InstanceKey::Single } => Ok(config),
            _ => Err(not_an_address(text, "a whole provider configuration", "leave out the instance key")),
        }
    }
}

macro_rules! stored_as_text {
    ($($address:ty),*) => {$(
        impl Serialize for $address {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $address {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

stored_as_text!(ModulePath, ModuleInstance, ResourcePath, ResourceInstance, Target, Glob, Selector);
stored_as_text!(ProviderSource, ProviderConfig, ProviderInstance);

#[cfg(test)]
mod tests {
    use super::*;

    /// The accepted texts must come back unchanged from JSON.
    #[track_caller]
    fn check<T: Serialize + serde::de::DeserializeOwned>(accepted: &[&str], refused: &[&str]) {
        let round_trip = |text: &str| serde_json::from_value::<T>(text.into()).and_then(serde_json::to_value).ok();
        for text in accepted {
            assert_eq!(round_trip(text), Some((*text).into()));
        }
        for text in refused {
            assert_eq!(round_trip(text), None);
        }
    }

    #[test]
    fn resource_and_module_addresses() {
        check::<Target>(
            &["a.b", "data.a.b[0]", "ephemeral.a.b", r#"module.m["x\"$${y}"].module.n[1].a.b["k"]"#, "module.m[0]"],
            &[
                "",
                "a",
                "module",
                "data.a",
                "a.b.c",
                "a.b[c]",
                "a.b[1.5]",
                "a.b[-1]",
                "a.b[0][1]",
                "a.b[*]",
                "a[0].b",
                "1",
            ],
        );
        check::<ModuleInstance>(&["", "module.m[0]"], &["a.b"]);
        check::<ModulePath>(&["", "module.m.module.n"], &["module.m[0]"]);
        check::<ResourceInstance>(&["module.m.a.b[2]"], &["module.m"]);
        check::<ResourcePath>(&["module.m.a.b"], &["module.m[0].a.b", "a.b[0]"]);
    }

    #[test]
    fn provider_addresses() {
        check::<ProviderSource>(
            &["example.com:8443/a/b-c"],
            &["", "a//b", "a/b_c", "a/b/c/d", "a/terraform-provider-b"],
        );
        check::<ProviderConfig>(&[r#"module.m.provider["h.io/a/b"].east"#], &["provider.aws", r#"provider["a"].b[0]"#]);
        check::<ProviderInstance>(
            &[r#"provider["terraform.io/builtin/terraform"]"#, r#"provider["h.io/a/b"].c["k"]"#],
            &[],
        );
        assert_eq!("AWS".parse::<ProviderSource>().unwrap().to_string(), "registry.opentofu.org/hashicorp/aws");
    }
}

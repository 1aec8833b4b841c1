//! Keys that an expression spells out, or computes from those of key providers: an object with an `encryption_key`
//! and a `decryption_key`, which are lists of bytes.

use std::collections::BTreeMap;
use std::io;

use settle_lang::{Environment, Reference, Scope, evaluate, references};
use settle_syntax::{Diagnostic, Expr, Span};
use settle_value::{Type, Value};

use crate::envelope::Metadata;
use crate::keys::Keys;

/// It is evaluated when a key is needed, by which time its scope is gone. So it has what it needs from there.
pub(crate) struct Computed {
    expr: Expr,
    /// By address.
    providers: BTreeMap<String, Keys>,
    /// What each other reference resolves to.
    others: Vec<(Span, (Value, usize))>,
    environment: Option<Environment>,
}

/// The address in a reference that starts with `root.TYPE.NAME`.
pub(crate) fn address_in(reference: &Reference, root: &str) -> Option<String> {
    let (kind, name) = (reference.name(0)?, reference.name(1)?);
    (**reference.root == *root).then(|| format!("{root}.{kind}.{name}"))
}

/// The bytes in a list of numbers.
pub(crate) fn bytes(list: &Value) -> Option<Vec<u8>> {
    let list = list.convert(&Type::list(Type::Number)).ok()?;
    list.items()?.iter().map(|item| item.as_number()?.to_u64()?.try_into().ok()).collect()
}

impl Computed {
    /// `provider` gives the key provider at an address.
    pub fn new(
        expr: &Expr,
        scope: &dyn Scope,
        mut provider: impl FnMut(&str, &Span) -> Result<Keys, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let (mut providers, mut others) = (BTreeMap::new(), Vec::new());
        for reference in references(expr) {
            match address_in(&reference, "key_provider") {
                Some(address) => drop(providers.insert(address.clone(), provider(&address, reference.span)?)),
                None => others.push((reference.span.clone(), scope.resolve(&reference)?)),
            }
        }
        let computed = Self { expr: expr.clone(), providers, others, environment: scope.environment().cloned() };
        let unknown = computed.providers.keys().map(|address| (&**address, Value::dynamic())).collect();
        let outline = evaluate(expr, &WithKeys { computed: &computed, keys: unknown })?;
        if outline.is_known() && outline.get("encryption_key").is_none() {
            return Err(Diagnostic::error("expected a key provider, or an object with an `encryption_key`")
                .at(&expr.span)
                .help("write it as `key_provider.TYPE.NAME`"));
        }
        Ok(computed)
    }

    pub fn key_for_writing(&self, metadata: &mut Metadata) -> io::Result<Vec<u8>> {
        let mut keys = BTreeMap::new();
        for (address, provider) in &self.providers {
            keys.insert(&**address, pair(Some(&provider.for_writing(metadata)?), None));
        }
        self.key("encryption_key", keys)
    }

    /// No key is made only to read, so a provider's key for reading also stands in for its `encryption_key`.
    pub fn key_for_reading(&self, metadata: &Metadata) -> io::Result<Vec<u8>> {
        let (mut keys, mut first_absence) = (BTreeMap::new(), None);
        for (address, provider) in &self.providers {
            let key = match provider.for_reading(metadata) {
                Err(absence) if absence.kind() == io::ErrorKind::NotFound => {
                    first_absence.get_or_insert(absence);
                    None
                }
                outcome => Some(outcome?),
            };
            keys.insert(&**address, pair(key.as_deref(), key.as_deref()));
        }
        self.key("decryption_key", keys).map_err(|error| first_absence.unwrap_or(error))
    }

    fn key(&self, name: &str, keys: BTreeMap<&str, Value>) -> io::Result<Vec<u8>> {
        let problem = |problem: &str| io::Error::other(format!("the expression at {} {problem}", self.expr.span));
        // The detail of an error may quote a key.
        let value = evaluate(&self.expr, &WithKeys { computed: self, keys });
        let value = value.map_err(|error| problem(&format!("fails: {}", error.summary)))?;
        let key = value.get(name).and_then(bytes).filter(|key| !key.is_empty());
        key.ok_or_else(|| problem(&format!("gives no list of bytes as `{name}`")))
    }
}

fn pair(encryption_key: Option<&[u8]>, decryption_key: Option<&[u8]>) -> Value {
    let list = |key: Option<&[u8]>| match key {
        Some(key) => Value::list(Type::Number, key.iter().map(|byte| Value::number(i64::from(*byte)))),
        None => Value::null(Type::list(Type::Number)),
    };
    Value::object([("encryption_key", list(encryption_key)), ("decryption_key", list(decryption_key))])
}

struct WithKeys<'a> {
    computed: &'a Computed,
    keys: BTreeMap<&'a str, Value>,
}

impl Scope for WithKeys<'_> {
    fn resolve(&self, reference: &Reference<'_>) -> Result<(Value, usize), Diagnostic> {
        let keys = address_in(reference, "key_provider").and_then(|address| self.keys.get(&*address));
        let other = || self.computed.others.iter().find(|(span, _)| span == reference.span);
        keys.map(|keys| (keys.clone(), 2)).or_else(|| other().map(|(_, found)| found.clone())).ok_or_else(|| {
            let error = Diagnostic::error(format!("`{}` cannot be used here", reference.root));
            error.at(reference.span).help("use key providers, variables and locals")
        })
    }

    fn environment(&self) -> Option<&Environment> {
        self.computed.environment.as_ref()
    }
}

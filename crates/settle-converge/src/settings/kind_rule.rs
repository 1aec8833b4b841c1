//! `kind` blocks: what the operator knows of a resource type in Kubernetes.

use std::collections::BTreeMap;

use settle_syntax::{Block, Diagnostic, Diagnostics, Expr};

use super::pattern::Pattern;
use super::read::boolean;
use super::reader::{self, Reader, entries};
use super::template::Template;

/// The longest label of a DNS name.
const LONGEST_NAME: usize = 63;

/// What is not given is left to the operator's conventions. In the maps, `None` hides the entries of later blocks.
#[derive(Clone, Debug, Default)]
pub struct KindRule {
    /// The first label of the API group, such as `ec2`.
    pub group: Option<String>,
    pub kind: Option<String>,
    /// The names of an installed CRD, where they are not those of settle's own.
    pub crd_group: Option<String>,
    pub crd_kind: Option<String>,
    /// The argument that holds the object's external name.
    pub name_argument: Option<String>,
    /// What that argument has before the name.
    pub name_prefix: Option<String>,
    /// Crossplane's external name, where that is neither the name nor the id.
    pub external_name: Option<Template>,
    /// The attribute that stands for a missing `id`.
    pub id_attribute: Option<String>,
    /// `Some(None)` says that no object can be found from its arguments.
    pub import_id: Option<Option<Template>>,
    /// The arguments decide the id, although no `import_id` can spell it.
    pub derives_id: Option<bool>,
    /// By the dotted path of an argument, the attribute that a reference takes from its target.
    pub references: BTreeMap<String, Option<String>>,
    /// By the dotted path of a field that the provider lacks, the argument that it stands for, if any.
    pub fields: BTreeMap<String, Option<String>>,
    /// By a switch of the CRD, the sensitive argument whose Secret it fills.
    pub generates: BTreeMap<String, Option<String>>,
    /// Further keys of the connection Secret.
    pub connection: BTreeMap<String, Option<Template>>,
}

impl KindRule {
    pub(super) fn read(block: &Block, mistakes: &mut Diagnostics) -> Option<(Pattern, KindRule)> {
        let types = mistakes.take(reader::pattern_label(block, "aws_vpc"));
        let mut body = Reader::new(&block.body, mistakes);
        let texts = |expr: &Expr| entries(expr, |it| Template::read(it).map(|_| reader::text(it)).transpose());
        let rule = KindRule {
            group: body.argument("group", group),
            kind: body.argument("kind", kind),
            crd_group: body.argument("crd_group", group),
            crd_kind: body.argument("crd_kind", kind),
            name_argument: body.argument("name_argument", argument_name),
            name_prefix: body.argument("name_prefix", reader::text),
            external_name: body.argument("external_name", |it| Ok(Template::read(it))).flatten(),
            id_attribute: body.argument("id_attribute", argument_name),
            import_id: body.argument("import_id", |it| Ok(Template::read(it))),
            derives_id: body.argument("derives_id", boolean),
            references: body.argument("references", texts).unwrap_or_default(),
            fields: body.argument("fields", texts).unwrap_or_default(),
            generates: body.argument("generates", texts).unwrap_or_default(),
            connection: body.argument("connection", |it| entries(it, |it| Ok(Template::read(it)))).unwrap_or_default(),
        };
        body.finish();
        Some((types?, rule))
    }

    pub(super) fn or(self, later: &KindRule) -> KindRule {
        let later = later.clone();
        KindRule {
            group: self.group.or(later.group),
            kind: self.kind.or(later.kind),
            crd_group: self.crd_group.or(later.crd_group),
            crd_kind: self.crd_kind.or(later.crd_kind),
            name_argument: self.name_argument.or(later.name_argument),
            name_prefix: self.name_prefix.or(later.name_prefix),
            external_name: self.external_name.or(later.external_name),
            id_attribute: self.id_attribute.or(later.id_attribute),
            import_id: self.import_id.or(later.import_id),
            derives_id: self.derives_id.or(later.derives_id),
            references: later.references.into_iter().chain(self.references).collect(),
            fields: later.fields.into_iter().chain(self.fields).collect(),
            generates: later.generates.into_iter().chain(self.generates).collect(),
            connection: later.connection.into_iter().chain(self.connection).collect(),
        }
    }
}

fn group(expr: &Expr) -> Result<String, Diagnostic> {
    let is_inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let parse = |text: &str| name(text, |c| c != '-', is_inner).filter(|name| !name.ends_with('-'));
    let help = r#"write up to 63 lower-case letters, digits and inner hyphens, such as "ec2""#;
    reader::parsed(expr, "the first label of an API group", help, parse)
}

fn kind(expr: &Expr) -> Result<String, Diagnostic> {
    let parse = |text: &str| name(text, |c| c.is_ascii_uppercase(), |c| c.is_ascii_alphanumeric());
    reader::parsed(expr, "a kind", r#"write up to 63 letters and digits, a capital first, such as "VPC""#, parse)
}

fn argument_name(expr: &Expr) -> Result<String, Diagnostic> {
    let is_inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    let help = r#"write a top-level argument as in a .tf file, such as "bucket""#;
    reader::parsed(expr, "the name of an argument", help, |text| name(text, |c| !c.is_ascii_digit(), is_inner))
}

fn name(text: &str, may_start: impl Fn(char) -> bool, may_occur: impl Fn(char) -> bool) -> Option<String> {
    (text.starts_with(may_start) && text.chars().all(may_occur) && text.len() <= LONGEST_NAME).then(|| text.to_owned())
}

//! Finds the references that lead to a deprecated output, or to what a provider's schema marks as deprecated.
//!
//! It reads the text and no values, so its cost does not grow with the instances. A module or a resource is followed
//! wherever it is passed on as it is: through locals, variables, outputs, `each.value` and the value of a `for`.

use settle_address::{ModulePath, ResourcePath};
use settle_config::Repetition;
use settle_lang::Reference;
use settle_provider::{Block, Nesting};
use settle_syntax::{Accessor, AccessorKind, Diagnostic, Expr, ExprKind};
use settle_value::Str;

use super::links::Declarations;
use super::referent::Referent;
use crate::expression::parts;

/// How often a value is followed from one name to the next. It also ends a cycle, which is reported elsewhere.
const MOST_HANDOVERS: usize = 8;

/// A value with something in it that may be deprecated.
#[derive(Clone)]
enum Holder<'a> {
    Module(ModulePath),
    /// A resource of this type, or something nested in one.
    Object(&'a Str, &'a Block),
    Collection(Box<Holder<'a>>),
}

/// Why a reference is followed no further: the warning if it has reached something deprecated.
type End = Option<Box<Diagnostic>>;

#[derive(Clone)]
pub(super) struct Search<'a> {
    declared: &'a Declarations<'a>,
    scope: ModulePath,
    for_each: Option<&'a Expr>,
    /// The names of the `for` expressions around, innermost last.
    bound: Vec<(Str, Option<Holder<'a>>)>,
    handovers: usize,
}

impl<'a> Search<'a> {
    pub fn new(declared: &'a Declarations<'a>, scope: &ModulePath, repetition: Option<&'a Repetition>) -> Self {
        let for_each = if let Some(Repetition::ForEach(expr)) = repetition { Some(expr) } else { None };
        Self { declared, scope: scope.clone(), for_each, bound: Vec::new(), handovers: 0 }
    }

    pub fn warnings(&mut self, expr: &Expr, found: &mut Vec<Diagnostic>) {
        if let ExprKind::For(each) = &expr.kind {
            self.warnings(&each.collection, found);
            let (outer, element) = (self.bound.len(), self.element(&each.collection).ok());
            self.bound.extend(each.key_name.iter().map(|name| (name.clone(), None)));
            self.bound.push((each.value_name.clone(), element));
            each.key.iter().chain([&each.value]).chain(&each.condition).for_each(|part| self.warnings(part, found));
            return self.bound.truncate(outer);
        }
        if let Some(Err(Some(warning))) = as_reference(expr).map(|reference| self.follow(&reference)) {
            found.push(warning.at(&expr.span));
        }
        parts(expr).into_iter().for_each(|part| self.warnings(part, found));
    }

    /// For an expression whose value is used whole: the deprecated outputs that go with it, if it is a module.
    pub fn within_module(&self, expr: &Expr) -> Vec<Diagnostic> {
        let Ok(Holder::Module(path)) = self.element(expr).or_else(|_| self.holder(expr)) else { return Vec::new() };
        let names = self.declared.config.modules[&path].outputs.keys();
        names.filter_map(|name| self.deprecated_output(&path, name)).map(|warning| warning.at(&expr.span)).collect()
    }

    /// What an expression passes on. Something deprecated is warned of where it is named, and so ends the trail.
    fn holder(&self, expr: &Expr) -> Result<Holder<'a>, End> {
        match &expr.kind {
            ExprKind::Interpolation(inner) | ExprKind::Parenthesized(inner) => self.holder(inner),
            ExprKind::JsonString(string) => self.holder(string.template.as_ref().map_err(|_| None)?),
            _ => self.follow(&as_reference(expr).ok_or(None)?).map_err(|_| None),
        }
    }

    fn element(&self, collection: &Expr) -> Result<Holder<'a>, End> {
        if let Holder::Collection(element) = self.holder(collection)? { Ok(*element) } else { Err(None) }
    }

    fn hand_over(&self, scope: &ModulePath, repetition: Option<&'a Repetition>) -> Result<Self, End> {
        let next = Self { handovers: self.handovers + 1, ..Self::new(self.declared, scope, repetition) };
        if next.handovers > MOST_HANDOVERS { Err(None) } else { Ok(next) }
    }

    fn follow(&self, reference: &Reference<'_>) -> Result<Holder<'a>, End> {
        if let Some((_, holder)) = self.bound.iter().rfind(|(name, _)| name == reference.root) {
            return self.enter(holder.clone().ok_or(None)?, reference.accessors);
        }
        let (config, scope) = (self.declared.config, &self.scope);
        let module = &config.modules[scope];
        let (referent, taken) = Referent::parse(reference).map_err(|_| None)?;
        let start = match referent {
            Referent::Local(name) => {
                self.hand_over(scope, None)?.holder(&module.locals.get(name).ok_or(None)?.value)?
            }
            Referent::Variable(name) => {
                let ((parent, _), call) = scope.parent().zip(config.call(scope)).ok_or(None)?;
                self.hand_over(&parent, Some(&call.repetition))?.holder(&call.arguments.get(name).ok_or(None)?.value)?
            }
            Referent::Repetition(name) if &**name == "value" => {
                self.hand_over(scope, None)?.element(self.for_each.ok_or(None)?)?
            }
            Referent::Call(name) => {
                Holder::Module(scope.child(name)).repeated(&module.calls.get(name).ok_or(None)?.repetition)
            }
            Referent::Resource(resource) => {
                let block = module.resources.get(&resource).ok_or(None)?;
                let ty = self.declared.types.get(&ResourcePath { module: scope.clone(), resource }).ok_or(None)?;
                Holder::Object(&block.resource.type_name, ty.block()).repeated(&block.repetition)
            }
            _ => return Err(None),
        };
        self.enter(start, reference.accessors.get(taken..).unwrap_or_default())
    }

    fn enter(&self, start: Holder<'a>, accessors: &[Accessor]) -> Result<Holder<'a>, End> {
        accessors.iter().try_fold(start, |holder, accessor| match (holder, &accessor.kind) {
            (Holder::Collection(element), AccessorKind::Splat(each)) => self.enter(*element, each).map(Holder::many),
            (single, AccessorKind::Splat(each)) => self.enter(single, each).map(Holder::many),
            (holder, AccessorKind::Attribute(name)) => self.member(holder, Some(name)),
            (holder, AccessorKind::Index(Expr { kind: ExprKind::Literal(key), .. })) => {
                self.member(holder, key.as_str())
            }
            (holder, AccessorKind::Index(_)) => self.member(holder, None),
        })
    }

    fn member(&self, holder: Holder<'a>, name: Option<&str>) -> Result<Holder<'a>, End> {
        match (holder, name) {
            (Holder::Collection(element), _) => Ok(*element),
            (Holder::Module(path), Some(name)) => match self.deprecated_output(&path, name) {
                Some(warning) => Err(Some(warning.into())),
                None => {
                    let output = self.declared.config.modules[&path].outputs.get(name).ok_or(None)?;
                    self.hand_over(&path, None)?.holder(&output.value)
                }
            },
            (Holder::Object(type_name, block), Some(name)) => in_schema(type_name, block, name),
            (_, None) => Err(None),
        }
    }

    fn deprecated_output(&self, module: &ModulePath, name: &str) -> Option<Diagnostic> {
        let notice = self.declared.config.modules[module].outputs.get(name)?.deprecated.as_ref()?;
        let (_, call) = module.parent()?;
        Some(Diagnostic::warning(format!("the output `{name}` of `module.{call}` is deprecated")).detail(notice))
    }
}

fn in_schema<'a>(type_name: &'a Str, block: &'a Block, name: &str) -> Result<Holder<'a>, End> {
    let (noun, notice, nested) = match (block.attributes.get(name), block.blocks.get(name)) {
        (Some(it), _) => {
            let nested = it.nested.as_ref().map(|(nesting, block)| (*nesting, block));
            ("attribute", it.deprecated.then_some(&it.deprecation_message), nested)
        }
        (_, Some(it)) => {
            ("block", it.block.deprecated.then_some(&it.block.deprecation_message), Some((it.nesting, &it.block)))
        }
        (None, None) => return Err(None),
    };
    if let Some(notice) = notice {
        let warning = Diagnostic::warning(format!("the {noun} `{name}` of `{type_name}` is deprecated")).detail(notice);
        return Err(Some(warning.help("see the provider's documentation for what replaces it").into()));
    }
    let (nesting, block): (Nesting, _) = nested.ok_or(None)?;
    let object = Holder::Object(type_name, block);
    Ok(if nesting.is_single() { object } else { object.many() })
}

impl Holder<'_> {
    fn many(self) -> Self {
        Holder::Collection(Box::new(self))
    }

    fn repeated(self, repetition: &Repetition) -> Self {
        if matches!(repetition, Repetition::Count(_) | Repetition::ForEach(_)) { self.many() } else { self }
    }
}

fn as_reference(expr: &Expr) -> Option<Reference<'_>> {
    let (source, accessors) = match &expr.kind {
        ExprKind::Traversal(source, accessors) => (&**source, &accessors[..]),
        _ => (expr, &[][..]),
    };
    if let ExprKind::Variable(root) = &source.kind {
        Some(Reference { root, accessors, span: &expr.span })
    } else {
        None
    }
}

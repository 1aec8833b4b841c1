//! The provider's kinds by name. A kind is bound to its type when it is first needed, since most have no objects.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use settle_converge::Settings;

use super::binding::Binding;
use super::definition::{Crd, Definition, KindName, Role};
use super::matching::{self, Expectation};
use crate::Offer;

pub struct Catalog {
    pub offer: Offer,
    settings: Settings,
    expectations: OnceCell<Vec<Expectation>>,
    entries: RefCell<BTreeMap<KindName, Rc<Entry>>>,
}

struct Entry {
    definition: Rc<Definition>,
    binding: OnceCell<Result<Rc<Binding>, String>>,
}

impl Catalog {
    pub fn new(offer: Offer, settings: Settings) -> Self {
        Self { offer, settings, expectations: OnceCell::new(), entries: RefCell::default() }
    }

    /// Takes in a CRD, and returns it unless it is known already or is not the provider's.
    pub fn learn(&self, crd: &Crd) -> Option<Rc<Definition>> {
        if self.definition(&crd.kind_name()).is_some_and(|known| known.revision == crd.revision()) {
            return None;
        }
        let definition = Rc::new(crd.definition(&self.offer.source.name)?);
        let entry = Entry { definition: definition.clone(), binding: OnceCell::new() };
        self.entries.borrow_mut().insert(definition.name.clone(), Rc::new(entry));
        Some(definition)
    }

    pub fn forget(&self, name: &str) {
        self.entries.borrow_mut().remove(name);
    }

    pub fn definition(&self, name: &str) -> Option<Rc<Definition>> {
        self.entries.borrow().get(name).map(|entry| entry.definition.clone())
    }

    pub fn definitions(&self) -> Vec<Rc<Definition>> {
        self.entries.borrow().values().map(|entry| entry.definition.clone()).collect()
    }

    /// The kinds that are called `kind`, in any group.
    pub fn namesakes(&self, kind: &str) -> Vec<Rc<Definition>> {
        let (entries, start) = (self.entries.borrow(), format!("{kind}."));
        let alike = entries.range(KindName::from(start.as_str())..).take_while(|(name, _)| name.starts_with(&start));
        alike.map(|(_, entry)| entry.definition.clone()).collect()
    }

    pub fn binding(&self, name: &str) -> Result<Rc<Binding>, String> {
        let entry =
            self.entries.borrow().get(name).cloned().ok_or_else(|| format!("the kind {name} is not installed"))?;
        entry.binding.get_or_init(|| self.bind(&entry.definition).map(Rc::new)).clone()
    }

    /// Without chosen types, every kind is served: one that has no type says so on its objects.
    pub fn serves(&self, definition: &Definition) -> bool {
        let is_chosen = |name: &str| self.offer.kinds.iter().any(|kind| *kind.ty.name == *name);
        match &definition.own_type {
            _ if definition.role != Role::Managed => false,
            _ if self.offer.kinds.is_empty() => true,
            Some(name) => is_chosen(name),
            None => {
                matching::candidates(self.expectations(), definition).iter().any(|(_, it)| is_chosen(&it.type_name))
                    && self.binding(&definition.name).is_ok_and(|binding| is_chosen(&binding.ty.name))
            }
        }
    }

    /// The first labels of the groups in which Crossplane would have the provider's types.
    pub fn expected_labels(&self) -> BTreeSet<&str> {
        self.expectations().iter().map(|it| &*it.label).filter(|it| !it.is_empty()).collect()
    }

    fn expectations(&self) -> &[Expectation] {
        self.expectations.get_or_init(|| matching::expectations(&self.offer, &self.settings))
    }

    fn bind(&self, definition: &Rc<Definition>) -> Result<Binding, String> {
        let type_name = match &definition.own_type {
            Some(name) => Ok(name.as_ref().into()),
            None => matching::type_of(&self.offer, self.expectations(), definition),
        };
        let bound = type_name.and_then(|name| Binding::new(&self.offer, &self.settings, definition.clone(), &name));
        bound.map_err(|cause| {
            let (label, kind) = (&definition.label, &definition.resource.kind);
            format!(
                "the kind {} is not understood: {cause}. If there is a type behind it, choose a version that has it \
                 in -provider, or give it `crd_group = \"{label}\"` and `crd_kind = \"{kind}\"` in a `kind` block \
                 of settle.hcl",
                definition.name
            )
        })
    }
}

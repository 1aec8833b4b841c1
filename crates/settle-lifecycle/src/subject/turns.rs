//! Keeps a create from running beside the deletion of an object whose id it may take. A delete that is sent again would
//! destroy the newcomer. Which of the two goes first is not decided here.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use settle_address::{ProviderInstance, ResourceInstance};
use settle_converge::{may_take_over, texts_in};
use settle_value::{Str, Value};
use tokio::sync::Notify;

use super::{Subject, id_of};
use crate::waiting::Stage;
use crate::{Fallible, Halt};

/// The creates and the deletions that are under way, retries included.
#[derive(Default)]
pub(crate) struct Turns {
    creates: Claims,
    deletions: Claims,
    /// The state still has these, though they may be gone. A newcomer with the same id would be stored twice.
    failed_deletions: Claims,
    freed: Notify,
}

type Claims = RefCell<Vec<Rc<Claim>>>;

struct Claim {
    instance: ResourceInstance,
    provider: ProviderInstance,
    object: Value,
    /// The required arguments that the id is made of. Empty if there is more to it, such as a serial number.
    naming: Vec<Str>,
    texts: OnceCell<BTreeSet<String>>,
}

pub(super) struct Turn<'a> {
    claim: Rc<Claim>,
    among: &'a Claims,
    freed: &'a Notify,
}

impl Claim {
    fn text(&self, name: &str) -> Option<&str> {
        self.object.get(name)?.as_str()
    }

    fn is_alike(&self, other: &Claim) -> bool {
        self.instance.resource.type_name == other.instance.resource.type_name && self.provider == other.provider
    }

    /// A guess will do for this, since either order is one that tofu may take.
    fn keeps_apart_from(&self, create: &Claim) -> bool {
        let is_named = || may_take_over(create.texts.get_or_init(|| texts_in(&create.object)), &self.object);
        self.may_pass_to(create) || (self.is_alike(create) && is_named())
    }

    fn may_pass_to(&self, create: &Claim) -> bool {
        let is_equal = |name: &Str| self.text(name) == create.text(name);
        self.is_alike(create)
            && match id_of(&create.object) {
                Some(id) => Some(id) == id_of(&self.object),
                None => !self.naming.is_empty() && self.naming.iter().all(is_equal),
            }
    }
}

impl Turns {
    pub(crate) fn forget_failures(&self) {
        self.failed_deletions.take();
    }

    async fn take<'a>(&'a self, claim: Claim, among: &'a Claims, is_taken: impl Fn(&Claim) -> bool) -> Turn<'a> {
        while is_taken(&claim) {
            self.freed.notified().await;
        }
        let claim = Rc::new(claim);
        among.borrow_mut().push(claim.clone());
        Turn { claim, among, freed: &self.freed }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.among.borrow_mut().retain(|other| !Rc::ptr_eq(other, &self.claim));
        self.freed.notify_waiters();
    }
}

impl<'e> Subject<'e> {
    pub(super) async fn turn_to_create(&self, planned: &Value) -> Fallible<Turn<'e>> {
        let turns = &self.runtime.turns;
        let is_taken = |claim: &Claim| turns.deletions.borrow().iter().any(|old| old.keeps_apart_from(claim));
        let _waiting = self.waiting(Stage::Turn { is_create: true });
        let turn = turns.take(self.claim(planned), &turns.creates, is_taken).await;
        match turns.failed_deletions.borrow().iter().find(|old| old.may_pass_to(&turn.claim)) {
            Some(old) => Err(Halt::Blocked { by: Box::new(old.instance.clone()) }),
            None => Ok(turn),
        }
    }

    /// Runs `delete` while no create is under way that may take the object's id.
    pub async fn delete_in_turn<T>(&self, prior: &Value, delete: impl AsyncFnOnce() -> Fallible<T>) -> Fallible<T> {
        let turns = &self.runtime.turns;
        let is_taken = |claim: &Claim| turns.creates.borrow().iter().any(|new| claim.keeps_apart_from(new));
        let waiting = self.waiting(Stage::Turn { is_create: false });
        let turn = turns.take(self.claim(prior), &turns.deletions, is_taken).await;
        drop(waiting);
        delete().await.inspect_err(|_| turns.failed_deletions.borrow_mut().push(turn.claim.clone()))
    }

    fn claim(&self, object: &Value) -> Claim {
        let id = id_of(object).unwrap_or_default();
        let required = self.ty.block().attributes.iter().filter(|(_, it)| it.required);
        let texts = required.filter_map(|(name, _)| Some((name.clone(), object.get(name)?.as_str()?)));
        let (mut naming, parts): (Vec<Str>, Vec<&str>) =
            texts.filter(|(_, text)| !text.is_empty() && id.contains(text)).unzip();
        if !parts.contains(&id) && !id.split(['/', ':']).all(|part| parts.contains(&part)) {
            naming.clear();
        }
        Claim {
            instance: self.address.instance.clone(),
            provider: self.connection.address.clone(),
            object: object.clone(),
            naming,
            texts: OnceCell::new(),
        }
    }
}

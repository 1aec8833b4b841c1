//! One pass's view of its Kubernetes object, and its writes to it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, TestOperation};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{Api, DynamicObject, Patch, PatchParams};
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;

use super::cluster::Answer;
use super::context::Context;
use super::conventions::FINALIZER;
use super::managed::{Key, Managed, Packed};
use super::outcome::Attempt;
use crate::installed::Definition;

pub struct Handle<'c> {
    pub context: &'c Context,
    pub key: Key,
    pub definition: Rc<Definition>,
    /// The object as the pass began, with the pass's own changes. It never takes in another writer's edit.
    view: RefCell<Rc<Managed>>,
    turn: Mutex<()>,
    /// A write has shown that the view is out of date.
    pub is_stale: Cell<bool>,
}

#[derive(Default)]
pub struct Edit {
    /// Without a value, the annotation is removed.
    pub annotations: Vec<(&'static str, Option<String>)>,
    /// Whether the object is to have the finalizer. With this, the edit fails unless the view is up to date.
    pub finalizer: Option<bool>,
}

impl<'c> Handle<'c> {
    pub fn new(context: &'c Context, key: Key, definition: Rc<Definition>, object: Rc<Managed>) -> Self {
        Self { context, key, definition, view: RefCell::new(object), turn: Mutex::new(()), is_stale: Cell::new(false) }
    }

    pub fn view(&self) -> Rc<Managed> {
        self.view.borrow().clone()
    }

    pub fn as_owner(&self) -> OwnerReference {
        OwnerReference {
            api_version: self.definition.resource.api_version.clone(),
            kind: self.definition.resource.kind.clone(),
            name: self.key.name.to_string(),
            uid: self.view().uid.clone(),
            controller: Some(true),
            ..OwnerReference::default()
        }
    }

    pub async fn edit(&self, edit: Edit) -> Attempt<()> {
        let _turn = self.turn.lock().await;
        let mut expected = Managed::clone(&self.view());
        let mut metadata = json!({"uid": expected.uid});
        for (name, value) in edit.annotations {
            metadata["annotations"][name] = json!(value);
            expected.annotations.retain(|(other, _)| other != name);
            expected.annotations.extend(value.map(|value| (name.to_owned(), value)));
        }
        expected.annotations.sort();
        if let Some(is_wanted) = edit.finalizer {
            expected.finalizers.retain(|finalizer| finalizer != FINALIZER);
            expected.finalizers.extend(is_wanted.then(|| FINALIZER.to_owned()));
            metadata["finalizers"] = json!(expected.finalizers);
            metadata["resourceVersion"] = json!(expected.version);
        }
        let (cluster, params) = (&self.context.cluster, PatchParams::default());
        if cluster.is_dry {
            self.view.replace(Rc::new(expected));
            return Ok(());
        }
        let (objects, patch) = (self.objects(), Patch::Merge(json!({"metadata": metadata})));
        let answer = cluster.write("update the object", objects.patch(&self.key.name, &params, &patch)).await;
        self.absorb(expected, answer)
    }

    /// Replaces the whole status, so that nothing of an earlier external object stays in it.
    pub async fn set_status(&self, status: Json) -> Attempt<()> {
        let _turn = self.turn.lock().await;
        let expected = Managed { status: Packed::new(&status), ..Managed::clone(&self.view()) };
        let (uid_path, status_path) =
            (PointerBuf::from_tokens(["metadata", "uid"]), PointerBuf::from_tokens(["status"]));
        let patch = Patch::<()>::Json(json_patch::Patch(vec![
            PatchOperation::Test(TestOperation { path: uid_path, value: json!(expected.uid) }),
            PatchOperation::Add(AddOperation { path: status_path, value: status }),
        ]));
        let (cluster, params) = (&self.context.cluster, PatchParams::default());
        let objects = self.objects();
        let answer = cluster.write("update the status", objects.patch_status(&self.key.name, &params, &patch)).await;
        self.absorb(expected, answer)
    }

    fn objects(&self) -> Api<DynamicObject> {
        self.context.cluster.objects(&self.definition.resource, self.key.namespace.as_deref())
    }

    fn absorb(&self, expected: Managed, answer: Answer<DynamicObject>) -> Attempt<()> {
        let answer = answer.inspect_err(|error| self.is_stale.update(|is_stale| is_stale || error.is_stale()))?;
        let latest = Rc::new(Managed::from(answer));
        let mut estate = self.context.estate.borrow_mut();
        // An object that has left this shard, or the cluster, must not come back.
        if estate.get(&self.key).is_some_and(|known| known.uid == latest.uid) {
            estate.see(&self.key, latest.clone());
        }
        let is_as_expected = latest.fingerprint() == expected.fingerprint();
        self.view.replace(if is_as_expected { latest } else { Rc::new(expected) });
        Ok(())
    }
}

//! Objects from the state and back, and reading them from their provider.

use std::sync::Arc;
use std::time::Duration;

use settle_address::ResourceInstance;
use settle_provider::{ImportKey, MoveRequest, Object, Provider, StoredAttributes};
use settle_state::{StoredIdentity, StoredObject, Writer};
use settle_value::{Marks, Path, Value, json};

use super::{Subject, id_of, label_of};
use crate::pool::gate::Traffic;
use crate::rules::{marks, with_empty_blocks};
use crate::{Activity, Event, Fallible};

/// For this long after its creation, an API may still deny that an object exists.
pub const YOUTH: Duration = Duration::from_secs(30);
/// When an object that reads as gone is read again, counted from the first such read of a phase.
const REREADS: &[Duration] = &[Duration::from_secs(1)];
const REREADS_OF_YOUNG_OBJECT: &[Duration] =
    &[Duration::from_millis(500), Duration::from_millis(1500), Duration::from_millis(3500)];

impl Subject<'_> {
    /// A stored object under the current schema. `moved_from` is its earlier address, perhaps of another type.
    pub async fn load(&self, stored: &StoredObject, moved_from: Option<&ResourceInstance>) -> Fallible<Object> {
        let attributes = StoredAttributes {
            schema_version: stored.schema_version,
            json: &stored.attributes,
            is_flat: stored.is_flat,
        };
        let mut object = match moved_from.map(|from| &from.resource.type_name).filter(|name| **name != self.ty.name) {
            Some(from_type) => {
                let from_provider = &stored.provider.config.source.to_string();
                let request = MoveRequest { from_provider, from_type, attributes, private: &stored.private };
                self.ask(Traffic::Compute, None, async |provider| provider.move_state(&self.ty, request).await).await?
            }
            None if stored.schema_version > self.ty.schema.version => {
                let error = self.error("the state of this object was written by a newer version of its provider");
                return Err(error.help("install that version, or a later one, with `settle init -upgrade`").into());
            }
            None => {
                let upgrade = async |provider: &dyn Provider| provider.upgrade(&self.ty, attributes).await;
                let value = match self.as_it_was_returned(stored) {
                    Some(value) => value,
                    None => self.ask(Traffic::Compute, None, upgrade).await?,
                };
                Object { value, private: stored.private.clone(), identity: self.load_identity(stored).await }
            }
        };
        if object.value.is_null() || !object.value.is_wholly_known() {
            return Err(self
                .provider_fault("returned no usable object for this one's stored state", &Path::default())
                .into());
        }
        object.value = marks::with_sensitive(
            self.ty.block(),
            &with_empty_blocks(self.ty.block(), &object.value),
            &stored.sensitive,
        );
        self.runtime.secrets.learn(&object.value);
        Ok(object)
    }

    /// An object that has been loaded and stored before, without a call.
    pub fn recall(&self, stored: &StoredObject, value: Value, with_identity: bool) -> Object {
        let identity = stored.identity.as_ref().filter(|_| with_identity).zip(self.ty.schema.identity.as_ref());
        Object {
            value,
            private: stored.private.clone(),
            identity: identity.and_then(|(identity, schema)| json::decode(&identity.json, schema.attributes.ty()).ok()),
        }
    }

    /// What this very release returned needs no upgrade. Only a provider can type a dynamic value, perhaps by its API.
    fn as_it_was_returned(&self, stored: &StoredObject) -> Option<Value> {
        let (ty, release) = (self.ty.block().ty(), self.connection.release.as_ref()?);
        let is_current = stored.writer.0.as_ref() == Some(release) && stored.schema_version == self.ty.schema.version;
        (is_current && !stored.is_flat && !ty.has_dynamic()).then(|| json::decode(&stored.attributes, ty).ok())?
    }

    /// An identity that cannot be read or upgraded is left out: the next read gives it again.
    async fn load_identity(&self, stored: &StoredObject) -> Option<Value> {
        let (StoredIdentity { schema_version, json }, schema) =
            stored.identity.as_ref().zip(self.ty.schema.identity.as_ref())?;
        if *schema_version >= schema.version {
            return json::decode(json, schema.attributes.ty()).ok();
        }
        let upgrade = async |provider: &dyn Provider| provider.upgrade_identity(&self.ty, *schema_version, json).await;
        self.ask(Traffic::Compute, None, upgrade).await.ok()
    }

    /// The form for the state, with what its block says today.
    pub fn storable(&self, object: &Object, tainted: bool) -> Fallible<StoredObject> {
        let block = self.ty.block();
        let value = marks::storable(block, &object.value).unknown_as_null();
        let attributes = json::encode(&value, block.ty()).map_err(|error| {
            self.place(settle_syntax::Diagnostic::error(format!("this cannot be stored: {error}")), &error.path)
        })?;
        let identity = object.identity.as_ref().filter(|it| !it.is_null()).zip(self.ty.schema.identity.as_ref());
        Ok(StoredObject {
            provider: self.runtime.as_recorded(&self.connection.address),
            schema_version: self.ty.schema.version,
            attributes,
            is_flat: false,
            sensitive: value.paths_marked(Marks::SENSITIVE),
            private: object.private.clone(),
            identity: identity.and_then(|(identity, schema)| {
                Some(StoredIdentity {
                    schema_version: schema.version,
                    json: json::encode(identity, schema.attributes.ty()).ok()?,
                })
            }),
            tainted,
            dependencies: self.dependencies.clone(),
            create_before_destroy: self.creates_before_destroy,
            skip_destroy: self.skips_destroy,
            writer: Writer(self.connection.release.clone()),
        })
    }

    /// The form for the state of an object that has only been read.
    pub fn restored(&self, object: &Object, earlier: &StoredObject) -> Fallible<Arc<StoredObject>> {
        let StoredObject { dependencies, create_before_destroy, skip_destroy, tainted, .. } = earlier;
        let stored = self.storable(object, *tainted)?;
        Ok(Arc::new(StoredObject {
            dependencies: dependencies.clone(),
            create_before_destroy: *create_before_destroy,
            skip_destroy: *skip_destroy,
            ..stored
        }))
    }

    /// The object as it is now, which is null if it is gone.
    ///
    /// Providers fail a read whose identity has changed, as it does with some of their settings. tofu sends none, so a
    /// stored one goes only to a provider that cannot do without it.
    pub async fn read(&self, current: &Object, activity: Option<Activity>) -> Fallible<Object> {
        let anonymous = current.identity.as_ref().map(|_| Object { identity: None, ..current.clone() });
        match self.read_as_given(anonymous.as_ref().unwrap_or(current), activity).await {
            Err(halt)
                if anonymous.is_some()
                    && halt.clone().into_errors().to_string().to_lowercase().contains("identity") =>
            {
                Box::pin(self.read_as_given(current, activity)).await.map_err(|_| halt)
            }
            read => read.map(|read| Object { identity: read.identity.or_else(|| current.identity.clone()), ..read }),
        }
    }

    async fn read_as_given(&self, current: &Object, activity: Option<Activity>) -> Fallible<Object> {
        self.label.replace(label_of(&current.value));
        let read = self.ask(Traffic::Read, activity, async |provider| provider.read(&self.ty, current).await).await?;
        if !read.value.is_wholly_known() {
            return Err(self.provider_fault("returned unknown values from a read", &Path::default()).into());
        }
        Ok(self.received(read, current))
    }

    /// Gives what a provider returned the marks of the object that it stems from.
    pub(super) fn received(&self, object: Object, source: &Object) -> Object {
        let block = self.ty.block();
        let value =
            marks::like(block, &marks::storable(block, &with_empty_blocks(block, &object.value)), &source.value);
        self.runtime.secrets.learn(&value);
        Object { value, private: object.private, identity: object.identity.or_else(|| source.identity.clone()) }
    }

    /// Like [`Subject::read`], but it takes a second read to believe that an object is gone, and more if it is young.
    pub async fn refresh(
        &self,
        current: &Object,
        age: Option<Duration>,
        activity: Option<Activity>,
    ) -> Fallible<Object> {
        let mut read = self.read(current, activity).await?;
        // Some providers say so by an object without its id, whose deletion then does nothing.
        let is_gone =
            |read: &Object| read.value.is_null() || (id_of(&read.value).is_none() && id_of(&current.value).is_some());
        if !is_gone(&read) || !self.runtime.policy.look_ups {
            return Ok(read);
        }
        let is_young = age.is_some_and(|age| age < YOUTH);
        let delays = match self.connection.build.is_remote() {
            true if is_young => REREADS_OF_YOUNG_OBJECT,
            true => REREADS,
            false => &[Duration::ZERO],
        };
        if is_young {
            let reason = "it reads as gone so soon after its creation".to_owned();
            self.runtime.notify(Event::Retrying {
                address: self.address.clone(),
                reason,
                wait: delays.first().copied(),
            });
        }
        for delay in delays {
            self.runtime.pause_after_first_miss(*delay).await?;
            read = Box::pin(self.read(current, None)).await?;
            if !is_gone(&read) {
                break;
            }
        }
        Ok(read)
    }

    /// The remote object that an id or an identity stands for.
    pub async fn import(&self, key: &Value) -> Fallible<Object> {
        let found = self.find(key).await.and_then(|found| {
            let error = || self.error("there is no remote object to import under this id");
            found.ok_or_else(|| error().help("check the id and the provider's settings").into())
        });
        self.announced(Activity::Import, found, |object| label_of(&object.value))
    }

    pub async fn find(&self, key: &Value) -> Fallible<Option<Object>> {
        self.label.replace(Some(format!("id={}", key.as_str().map_or_else(|| key.to_string(), str::to_owned))));
        let key = key.as_str().map_or(ImportKey::Identity(key), ImportKey::Id);
        let import = async |provider: &dyn Provider| provider.import(&self.ty, key).await;
        match &self.ask(Traffic::Read, Some(Activity::Import), import).await?[..] {
            [object] if !object.value.is_null() => {
                Ok(Some(self.read_as_given(object, None).await?).filter(|object| !object.value.is_null()))
            }
            [_, _, ..] => Err(self.error("the id stands for several objects").help("give the id of one").into()),
            _ => Ok(None),
        }
    }

    pub async fn read_data(&self, config: &Value) -> Fallible<Object> {
        let read = self
            .ask(Traffic::Read, Some(Activity::Read), async |provider| provider.read_data(&self.ty, config).await)
            .await;
        // The built-in provider gives the outputs that another stack's plan expects, which need not be known yet.
        let is_complete = |value: &Value| value.is_wholly_known() || self.connection.build.source.is_built_in();
        let checked = read.and_then(|value| match value.is_null() || !is_complete(&value) {
            true => {
                Err(self.provider_fault("returned no complete value for this data source", &Path::default()).into())
            }
            false => Ok(Object::new(marks::like(self.ty.block(), &value, config))),
        });
        self.announced(Activity::Read, checked, |object| label_of(&object.value))
    }
}

//! Arguments that steer a deletion and that only a state holds, such as `skip_final_snapshot`. An importer leaves them
//! null or makes them up. They are told by their names, since others may identify the object, and by a read, which puts
//! back every value that it can see.

use settle_provider::Object;
use settle_value::{Type, Value};

use super::{Reach, Visit};
use crate::controller::request::Effort;

/// In the name of a switch or a number.
const STEERING_WORDS: [&str; 10] =
    ["delete", "deletion", "destroy", "final", "force", "keep", "purge", "recovery", "retain", "skip"];

impl Visit<'_> {
    /// The object that is about to be deleted, as its spec has them. There may never have been an update.
    pub(super) async fn with_unread_arguments(&self, reach: &Reach<'_>, current: Object) -> Object {
        let (view, existing) = (self.handle.view(), Some(&current.value));
        let request = self.context.request(reach.kind, &view, reach.journal.dossier, existing, Effort::AsFarAsPossible);
        let Ok(arguments) = request.await.and_then(|request| request.arguments(reach.kind.block())) else {
            return current;
        };
        reread(reach, current, |name| arguments.config.get(name)).await
    }
}

/// An imported object, with the provider's defaults for those that `config` omits.
pub async fn with_unread_defaults(reach: &Reach<'_>, imported: Object, config: &Value, planned: &Value) -> Object {
    reread(reach, imported, |name| planned.get(name).filter(|_| config.get(name).is_some_and(Value::is_null))).await
}

fn steers_deletion(name: &str, ty: &Type) -> bool {
    match ty {
        Type::Bool | Type::Number => name.split('_').any(|word| STEERING_WORDS.contains(&word)),
        Type::String => name.starts_with("final_") || name == "deletion_policy",
        _ => false,
    }
}

async fn reread<'v>(reach: &Reach<'_>, object: Object, offer: impl Fn(&str) -> Option<&'v Value>) -> Object {
    let offered = object.value.map_children(|step, had| {
        let name = step.name().filter(|name| steers_deletion(name, &had.ty()));
        name.and_then(|name| offer(name)).filter(|value| !value.is_null()).unwrap_or(had).clone()
    });
    if offered == object.value {
        return object;
    }
    let read = reach.instance.read(object.with_value(offered), false).await.ok().flatten();
    read.filter(|read| read.value.get("id") == object.value.get("id")).unwrap_or(object)
}

//! The `resource` and `import` blocks for what a query has found: one pair for each object, under a free name.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use settle_address::{InstanceKey, Mode, ModuleInstance, ProviderInstance, Resource, ResourceInstance};
use settle_config::is_query_file;
use settle_provider::{Found, Object};
use settle_state::State;
use settle_syntax::{Diagnostic, Span};
use settle_value::{Str, json};

use super::{Adoption, Hit, Listing};
use crate::plan::generate::import_block;
use crate::schedule::concurrently;
use crate::walk::Walk;
use crate::{Fallible, Halt, Run};

/// A provider, a type and an identity as text.
type ObjectKey = (ProviderInstance, Str, String);

/// An object at two addresses would be fought over, and deleted with either.
struct Claims {
    names: BTreeSet<Resource>,
    objects: BTreeSet<ObjectKey>,
}

struct Task<'a> {
    address: ResourceInstance,
    provider: &'a ProviderInstance,
    /// Of the `list` block.
    header: &'a Span,
    hit: RefCell<&'a mut Hit>,
}

pub(super) async fn write_blocks<'a>(
    walk: &Walk<'a>,
    state: &State,
    listings: impl Iterator<Item = &'a mut Listing>,
) -> Fallible<()> {
    let listings: Vec<&mut Listing> = listings.collect();
    let (mut claims, mut tasks) = (Claims::of(walk.run, state, &listings), Vec::new());
    for Listing { address, hits, provider, position, .. } in listings {
        let (list, count, earlier) = (&address.resource, hits.len(), tasks.len());
        let header = &walk.run.program.declared(&address.path()).ok_or_else(Halt::impossible)?.block.header;
        let stem = position.map_or_else(|| list.name.to_string(), |position| format!("{}_{position}", list.name));
        for (index, hit) in hits.iter_mut().enumerate() {
            if claims.objects.insert((provider.clone(), list.type_name.clone(), hit.found.identity.to_string())) {
                let resource = claims.free_name(&list.type_name, &format!("{stem}_{index}"));
                let address =
                    ResourceInstance { module: ModuleInstance::default(), resource, key: InstanceKey::Single };
                tasks.push(Task { address, provider, header, hit: RefCell::new(hit) });
            }
        }
        if let omitted @ 1.. = count - (tasks.len() - earlier) {
            let warning = Diagnostic::warning(format!("no blocks are generated for {omitted} of this list's objects"))
                .detail("The state already has them, or an earlier list has found them too.");
            walk.run.runtime.report(warning.at(header).about(&*address));
        }
    }
    let providers: BTreeSet<&ProviderInstance> = tasks.iter().map(|task| task.provider).collect();
    providers.into_iter().for_each(|provider| warn_if_unseen_by_plans(walk.run, provider));
    concurrently(&tasks, async |task| Box::pin(task.write(walk)).await).await
}

impl Claims {
    fn of(run: &Run, state: &State, listings: &[&mut Listing]) -> Self {
        let root = run.program.config.root();
        let imported = root.imports.iter().map(|import| &import.resource).filter(|path| path.module.is_root());
        let stored = state.objects.keys().map(|address| &address.instance).filter(|it| it.module.is_root());
        let names = root.resources.keys().chain(imported.map(|it| &it.resource)).chain(stored.map(|it| &it.resource));

        let schemas: BTreeMap<_, _> = listings.iter().map(|it| (&it.listed.name, &it.listed.schema.identity)).collect();
        let objects = state.objects.iter().filter_map(|(address, object)| {
            let type_name = &address.instance.resource.type_name;
            let (schema, stored) = schemas.get(type_name)?.as_ref().zip(object.identity.as_ref())?;
            let identity = json::decode(&stored.json, schema.attributes.ty()).ok()?;
            Some((object.provider.clone(), type_name.clone(), identity.to_string()))
        });
        Self { names: names.cloned().collect(), objects: objects.collect() }
    }

    fn free_name(&mut self, type_name: &Str, wish: &str) -> Resource {
        let named = |name: &str| Resource { mode: Mode::Managed, type_name: type_name.clone(), name: name.into() };
        let (mut resource, mut attempt) = (named(wish), 1);
        while !self.names.insert(resource.clone()) {
            attempt += 1;
            resource = named(&format!("{wish}_{attempt}"));
        }
        resource
    }
}

impl Task<'_> {
    async fn write(&self, walk: &Walk<'_>) -> Fallible<()> {
        let subject = walk.stored_subject(&self.address.clone().into(), self.provider)?;
        let Found { identity, value: listed, .. } = self.hit.borrow().found.clone();
        let warn = |summary: &str, detail: String| {
            let warning = Diagnostic::warning(summary).detail(detail).at(self.header).about(&self.address);
            walk.run.runtime.report(warning);
        };
        let object = match subject.read_listed(&identity).await {
            Ok(Some(object)) => object,
            Ok(None) => {
                warn("a listed object was not found again, and gets no blocks", identity.to_string());
                return Ok(());
            }
            // One object must not cost the blocks of all the others.
            Err(halt @ Halt::Failed(_)) if !listed.is_null() => {
                let causes: Vec<String> = halt.into_errors().iter().map(|error| error.summary.to_string()).collect();
                warn(
                    "a listed object cannot be imported now, so its block has only what the list gave",
                    causes.join("\n"),
                );
                Object { identity: Some(identity.clone()), ..Object::new(listed) }
            }
            Err(halt) => return Err(halt.map(|error| error.or_at(self.header))),
        };
        let resource = walk.run.resource_block(&subject, &object).await?;
        let import = import_block(&self.address, &identity);
        self.hit.borrow_mut().adoption = Some(Adoption { resource, import });
        Ok(())
    }
}

fn warn_if_unseen_by_plans(run: &Run, provider: &ProviderInstance) {
    let block = run.program.config.provider(&provider.config);
    if let Some(block) = block.filter(|block| is_query_file(&block.header.file.name)) {
        let warning =
            Diagnostic::warning("the generated blocks need this provider configuration, which only a query reads");
        run.runtime.report(warning.at(&block.header).help("move it to a .tf file before you plan"));
    }
}

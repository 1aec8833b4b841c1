//! Finding the objects of a type, and what their configuration would be.

use settle_provider::{Found, ImportKey, ListRequest, Object, Problem, Provider, Reply};
use settle_syntax::{Diagnostic, Severity};
use settle_value::{Path, Value};

use super::Subject;
use crate::pool::gate::Traffic;
use crate::rules::{marks, suggested, with_empty_blocks};
use crate::{Fallible, Halt};

impl Subject<'_> {
    /// Each attempt starts over, so a retry repeats no object.
    pub async fn list(&self, request: ListRequest<'_>) -> Fallible<Vec<Found>> {
        let listing = self.ask(Traffic::Read, None, async |provider| provider.list(&self.ty, request).await);
        // A provider that is told to stop may end its answer as if that were all.
        let answer = self.runtime.stop.run_until_cancelled(listing).await.filter(|_| !self.runtime.is_stopping());
        let mut all = answer.ok_or(Halt::Stopped)??;
        let block = request.listed.block();
        for Found { value, .. } in all.iter_mut().filter(|found| !found.value.is_null()) {
            let complete = with_empty_blocks(block, &value.unknown_as_null());
            *value = marks::with_sensitive(block, &marks::storable(block, &complete), &[]);
            self.runtime.secrets.learn(value);
        }
        Ok(all)
    }

    /// A listed object as the plan of its import will see it. A list may leave out what takes further calls, such as tags.
    pub async fn read_listed(&self, identity: &Value) -> Fallible<Option<Object>> {
        let import = async |provider: &dyn Provider| provider.import(&self.ty, ImportKey::Identity(identity)).await;
        let imported = self.ask(Traffic::Read, None, import).await?;
        let Some(stub) = imported.iter().find(|object| !object.value.is_null()) else { return Ok(None) };
        Ok(Some(self.read(stub, None).await?).filter(|object| !object.value.is_null()))
    }

    /// The arguments that describe an object as it is, without the defaults. If the provider refuses them, as few more
    /// are left out as satisfy it.
    pub async fn suggest_config(&self, object: &Object) -> Fallible<Value> {
        let schema = self.ty.block();
        let mut config = suggested::arguments(schema, &self.configurable_part(&object.value).await?);
        while let Some(next) = suggested::without_refused(schema, &config, &self.refused_arguments(&config).await?) {
            config = next;
        }
        let config = Box::pin(self.without_defaults(object, config)).await?;
        Ok(marks::with_sensitive(schema, &config, &[]))
    }

    async fn configurable_part(&self, value: &Value) -> Fallible<Value> {
        let value = value.without_deep_marks();
        if !self.connection.build.schemas.capabilities().generates_config {
            return Ok(value);
        }
        let generate = async |provider: &dyn Provider| provider.generate_config(&self.ty, &value).await;
        match self.ask(Traffic::Compute, None, generate).await {
            Ok(config) if !config.is_null() => Ok(config.unknown_as_null()),
            Ok(_) => Ok(value),
            // The schema alone gives a configuration too.
            Err(halt @ Halt::Failed(_)) => {
                self.runtime
                    .report(halt.into_errors().map(|error| Diagnostic { severity: Severity::Warning, ..error }));
                Ok(value)
            }
            Err(halt) => Err(halt),
        }
    }

    /// What remains to be said of the configuration, its plan will say.
    async fn refused_arguments(&self, config: &Value) -> Fallible<Vec<Path>> {
        let validate = async |provider: &dyn Provider| {
            let problems = provider.validate(&self.ty, config).await.problems;
            let (crashes, remarks): (Vec<_>, Vec<_>) = problems.into_iter().partition(|problem| problem.is_crash);
            let paths = remarks.into_iter().filter(Problem::is_error).map(|problem| problem.path);
            Reply { value: Some(paths.collect()), problems: crashes }
        };
        self.ask(Traffic::Compute, None, validate).await
    }
}

//! Calls of `provider::NAME::FUNCTION`.

use std::sync::Arc;

use futures::executor::block_on;
use settle_config::ProviderChoice;
use settle_provider::{FunctionSchema, Provider};
use settle_syntax::{Call, Diagnostic};
use settle_value::{Marks, Value};
use tokio::task::unconstrained;

use super::frame::Frame;
use super::{Phase, Walk};
use crate::graph::functions::FunctionName;
use crate::{Fallible, Halt, Run};

impl<'e> Walk<'e> {
    /// Evaluation is synchronous, so this blocks. A plugin's I/O runs on another thread.
    pub(super) fn call_provider_function(
        &self,
        frame: &Frame<'e>,
        call: &Call,
        arguments: Vec<Value>,
    ) -> Result<Value, Diagnostic> {
        let Run { program, runtime, .. } = self.run;
        let name = FunctionName::parse(&call.name, frame.module).ok_or_else(|| {
            Diagnostic::error(format!("`{}` names no provider that this module requires", call.name))
                .at(&call.name_span)
                .help("add the provider to `required_providers`, and write `provider::NAME::FUNCTION`")
        })?;
        let source = frame.module.provider_source(name.provider);
        let schemas = program.catalog.schemas(&source).map_err(|error| error.at(&call.name_span))?;
        let choice = name.choice(&program.config, &frame.address.path()).ok_or_else(|| {
            Diagnostic::error(format!("`{}` names no provider configuration of this module", call.name))
                .at(&call.name_span)
                .help("correct the alias, or pass that configuration to the module")
        })?;
        let failed = |halt: Halt| {
            Diagnostic::error(format!("the call to `{}` failed", call.name))
                .at(&call.name_span)
                .detail(halt.into_errors().to_string())
                .help("correct the arguments, or give a fallback with `try`")
        };
        let process = || block_on(unconstrained(self.process_for_functions(&choice, frame))).map_err(failed);
        let marks = arguments.iter().fold(Marks::NONE, |marks, argument| marks | argument.deep_marks());
        if self.is_replay {
            return Ok(Value::dynamic().with_marks(marks));
        }
        let schema = match schemas.function(name.function) {
            Some(schema) => schema,
            // Only the configured provider knows what else it offers.
            None if self.phase == Phase::Validate => {
                return Ok(Value::dynamic().with_marks(marks));
            }
            None => {
                let offered = block_on(unconstrained(process()?.functions()));
                let offered = runtime.accept(offered, |problem| runtime.diagnose(problem)).map_err(failed)?;
                offered.get(name.function).cloned().ok_or_else(|| {
                    let error = Diagnostic::error(format!("the provider {source} has no function `{}`", name.function));
                    let names = schemas.function_names().into_iter().chain(offered.keys().cloned());
                    error.at(&call.name_span).suggest(
                        name.function,
                        names,
                        "check the name, and the version of the provider",
                    )
                })?
            }
        };
        let Some(arguments) = converted(&schema, call, &arguments)? else {
            return Ok(Value::unknown(schema.returns.clone()).with_marks(marks));
        };
        arguments.iter().for_each(|argument| runtime.learn_secrets(argument));
        let reply = block_on(unconstrained(process()?.call_function(name.function, &schema, &arguments)));
        runtime.accept(reply, |problem| runtime.diagnose(problem)).map(|value| value.with_marks(marks)).map_err(failed)
    }

    /// The configuration that a function's name selects. Without one, and within its own settings, it runs on none.
    async fn process_for_functions(&self, choice: &ProviderChoice, frame: &Frame<'e>) -> Fallible<Arc<dyn Provider>> {
        let Run { program, runtime, bare_processes, .. } = self.run;
        let source = &choice.config.source;
        let build = program.build_of(source)?;
        if self.phase == Phase::Validate || self.run.trial().is_some_and(|trial| trial.mock(&choice.config).is_some()) {
            return runtime.general_process(build).await;
        }
        let (address, _) = self.chosen(choice, frame, &frame.repeat)?;
        let connection = self.connections.borrow().get(&address).cloned();
        if let Some(connection) = connection {
            return runtime.process(connection.uncontended()).await;
        }
        let known = bare_processes.borrow().get(source).filter(|process| process.is_alive()).cloned();
        let process = match known {
            Some(process) => process,
            None => runtime.bare_process(build).await?,
        };
        bare_processes.borrow_mut().insert(source.clone(), process.clone());
        Ok(process)
    }
}

/// `None` if an argument is unknown and the function cannot take that.
fn converted(schema: &FunctionSchema, call: &Call, arguments: &[Value]) -> Result<Option<Vec<Value>>, Diagnostic> {
    let wanted = schema.parameters.len();
    if arguments.len() < wanted || (arguments.len() > wanted && schema.variadic.is_none()) {
        let error = Diagnostic::error(format!("`{}` takes {wanted} argument(s), not {}", call.name, arguments.len()));
        return Err(error.at(&call.name_span).help("correct the arguments"));
    }
    let parameters = schema.parameters.iter().chain(schema.variadic.iter().cycle());
    let convert = |(position, (argument, parameter)): (usize, (&Value, &settle_provider::Parameter))| {
        let invalid = |cause: String| {
            Diagnostic::error(format!("the argument `{}` of `{}` is invalid", parameter.name, call.name))
                .label(call.arguments.get(position).map_or(&call.name_span, |expr| &expr.span), cause)
                .help(format!("give a value of type {}", parameter.ty))
        };
        let value = argument.convert(&parameter.ty).map_err(|error| invalid(error.to_string()))?;
        if value.is_null() && !parameter.allows_null {
            return Err(invalid("it is null".to_owned()));
        }
        Ok((value.is_wholly_known() || parameter.allows_unknown).then_some(value))
    };
    arguments.iter().zip(parameters).enumerate().map(convert).collect()
}

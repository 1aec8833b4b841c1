//! Which mocks and overrides hold in one run, with their values.

use std::collections::BTreeMap;

use settle_address::{InstanceKey, Mode, ModuleInstance, ProviderConfig, ResourceInstance, Target};
use settle_config::{Config, Override, Reading, StandIn, TestRun};
use settle_lang::evaluate;
use settle_syntax::{Diagnostic, Diagnostics, Severity};
use settle_value::{Str, Value};

use crate::double::{Double, Given};
use crate::names::Names;
use crate::tests::Subject;

pub(crate) struct Doubles {
    reading: Reading,
    run: Str,
    /// The file's, and then the run's.
    overrides: Overrides,
    mocks: BTreeMap<ProviderConfig, Mocked>,
}

struct Mocked {
    defaults: BTreeMap<(Mode, Str), Given>,
    overrides: Overrides,
}

/// Later ones win over earlier ones with as many keys.
type Overrides = Vec<(Target, Given)>;

impl Doubles {
    pub fn of(
        run: &TestRun,
        subject: &Subject,
        names: &Names,
        warnings: &mut Diagnostics,
    ) -> Result<Self, Diagnostics> {
        let file = &names.file;
        let mut problems: Diagnostics =
            run.overrides.iter().filter_map(|it| misdirected(it, &subject.config)).collect();
        if names.reading == Reading::OpenTofu {
            problems.extend(file.overrides.iter().filter_map(|it| misdirected(it, &subject.config)));
            problems.into_result(())?;
        } else {
            warnings.extend(problems.map(|problem| Diagnostic { severity: Severity::Warning, ..problem }));
        }
        let mut mocks = BTreeMap::new();
        for (address, position) in &subject.providers {
            let Some(mock) = &file.providers[*position].mock else { continue };
            let defaults = mock.defaults.iter().map(|(key, stand_in)| Ok((key.clone(), given(stand_in, names)?)));
            let defaults = defaults.collect::<Result<_, Diagnostic>>()?;
            mocks.insert(address.clone(), Mocked { defaults, overrides: evaluated(&mock.overrides, names)? });
        }
        let overrides = evaluated(file.overrides.iter().chain(&run.overrides), names)?;
        Ok(Self { reading: names.reading, run: run.name.clone(), overrides, mocks })
    }

    pub fn mock(&self, provider: &ProviderConfig) -> Option<Double> {
        let plain =
            || Double { reading: self.reading, given: None, is_override: false, identity: self.run.to_string() };
        self.mocks.contains_key(provider).then(plain)
    }

    pub fn double(&self, instance: &ResourceInstance, provider: &ProviderConfig) -> Option<Double> {
        let (mock, resource) = (self.mocks.get(provider), &instance.resource);
        let overrides = mock.into_iter().flat_map(|mock| &mock.overrides).chain(&self.overrides);
        let overridden = closest(overrides, |target| match target {
            Target::Resource(named) if named.resource == *resource => {
                Some(keys_in_common(&named.module, &instance.module)? + key_in_common(&named.key, &instance.key)?)
            }
            _ => None,
        });
        let given = match overridden {
            Some(given) => Some(given),
            None => mock?.defaults.get(&(resource.mode, resource.type_name.clone())),
        };
        let identity = format!("{} {instance}", self.run);
        Some(Double { reading: self.reading, given: given.cloned(), is_override: overridden.is_some(), identity })
    }

    pub fn module_outputs(&self, module: &ModuleInstance) -> Option<Value> {
        let overridden = closest(self.overrides.iter(), |target| match target {
            Target::Module(named) => keys_in_common(named, module),
            Target::Resource(_) => None,
        });
        overridden.map(|given| given.values.clone())
    }
}

fn closest<'a>(
    overrides: impl Iterator<Item = &'a (Target, Given)>,
    closeness: impl Fn(&Target) -> Option<usize>,
) -> Option<&'a Given> {
    let matching = overrides.filter_map(|(target, given)| Some((closeness(target)?, given)));
    matching.max_by_key(|(closeness, _)| *closeness).map(|(_, given)| given)
}

/// `None` unless `named` stands for `module`.
fn keys_in_common(named: &ModuleInstance, module: &ModuleInstance) -> Option<usize> {
    let steps = named.0.iter().zip(&*module.0);
    let common = steps.map(|((named, wanted), (call, key))| key_in_common(wanted, key).filter(|_| named == call));
    (named.0.len() == module.0.len()).then(|| common.sum())?
}

fn key_in_common(named: &InstanceKey, key: &InstanceKey) -> Option<usize> {
    if *named == InstanceKey::Single { Some(0) } else { (named == key).then_some(1) }
}

fn evaluated<'a>(overrides: impl IntoIterator<Item = &'a Override>, names: &Names) -> Result<Overrides, Diagnostic> {
    overrides.into_iter().map(|it| Ok((it.target.clone(), given(&it.stand_in, names)?))).collect()
}

fn given(StandIn { header, values, is_known_in_plan }: &StandIn, names: &Names) -> Result<Given, Diagnostic> {
    let values = match values {
        None => Value::object::<Str>([]),
        Some(expr) => {
            Some(evaluate(expr, names)?.without_deep_marks()).filter(|it| it.entries().is_some()).ok_or_else(|| {
                Diagnostic::error("these values are not an object")
                    .at(&expr.span)
                    .help("write them as `{ name = value }`")
            })?
        }
    };
    Ok(Given { values, place: header.to_string(), is_known_in_plan: *is_known_in_plan })
}

fn misdirected(Override { target, stand_in }: &Override, config: &Config) -> Option<Diagnostic> {
    let is_declared = match target {
        Target::Module(module) => config.modules.contains_key(&module.path()),
        Target::Resource(instance) => config.resource(&instance.path()).is_some(),
    };
    (!is_declared).then(|| {
        Diagnostic::error(format!("the module under test has no `{target}` to override"))
            .at(&stand_in.header)
            .help("correct the target, or move the block into the runs that it is meant for")
    })
}

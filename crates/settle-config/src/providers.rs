//! Which provider configuration each resource uses, and which providers a configuration needs.

use std::collections::BTreeMap;

use settle_address::{ModulePath, ProviderConfig, ProviderSource};
use settle_syntax::{Diagnostic, Diagnostics, Span};
use settle_value::Str;

use crate::content::entries;
use crate::{
    Config, Module, ModuleCall, PassedProvider, ProviderBlock, ProviderChoice, ProviderKey, ProviderReference,
    VersionConstraint,
};

#[derive(Clone, Debug)]
pub struct ProviderRequirement {
    /// From every module. Join them with [`VersionConstraint::all_of`].
    pub versions: Vec<VersionConstraint>,
    /// The first place that needs the provider.
    pub span: Span,
}

/// Every provider that is required, configured or used. A key has a host if any module names one.
pub fn provider_requirements<'a>(
    configs: impl IntoIterator<Item = &'a Config>,
) -> BTreeMap<ProviderSource, ProviderRequirement> {
    let modules: Vec<&Module> = configs.into_iter().flat_map(|config| config.modules.values()).collect();
    let mut declared: Vec<_> = modules.iter().flat_map(|module| module.required_providers.values()).collect();
    declared.sort_by_key(|required| required.source.host.is_none());
    let declared =
        declared.into_iter().map(|required| (&required.source, &required.span, required.versions.as_slice()));
    let used = modules.iter().flat_map(|module| {
        let blocks = module.providers.iter().map(|block| (&block.address, &block.header));
        let resources = module.resources.values().map(|block| (&block.provider.config, &block.header));
        let imports = module.imports.iter().map(|import| (&import.provider.config, &import.header));
        blocks.chain(resources).chain(imports).map(|(config, span)| (&config.source, span, &[][..]))
    });
    let mut requirements = BTreeMap::new();
    for (source, span, versions) in declared.chain(used) {
        let first = || ProviderRequirement { versions: Vec::new(), span: span.clone() };
        requirements.entry(source.clone()).or_insert_with(first).versions.extend_from_slice(versions);
    }
    requirements
}

impl Config {
    /// The configuration that a reference such as `aws` or `aws.east` means within a module.
    pub fn default_provider(
        &self,
        module: &ModulePath,
        local_name: &str,
        alias: Option<&str>,
    ) -> Option<ProviderConfig> {
        self.provider_choice(module, local_name, alias).map(|choice| choice.config)
    }

    /// Like [`Self::default_provider`], with the instance key that a `providers` map on the way gives.
    pub fn provider_choice(
        &self,
        module: &ModulePath,
        local_name: &str,
        alias: Option<&str>,
    ) -> Option<ProviderChoice> {
        let source = self.modules.get(module)?.provider_source(local_name);
        self.resolve(ProviderConfig { module: module.clone(), source, alias: alias.map(Str::from) })
    }

    /// Goes up from the module that asks: to its own block, to what its call passes, or to its caller's default.
    fn resolve(&self, mut wanted: ProviderConfig) -> Option<ProviderChoice> {
        let mut key = None;
        loop {
            if let Some(block) = self.provider(&wanted) {
                return Some(ProviderChoice { config: block.address.clone(), key });
            }
            let Some((parent, _)) = wanted.module.parent() else {
                let exists = wanted.alias.is_none() || self.expects_from_caller(&wanted);
                return exists.then_some(ProviderChoice { config: wanted, key });
            };
            match passed_as(self.call(&wanted.module)?, self.modules.get(&wanted.module)?, &wanted) {
                Some(PassedProvider { in_parent, .. }) => {
                    key = in_parent.key.clone().map(|expr| ProviderKey::Passed(wanted.module.clone(), expr));
                    wanted.alias = in_parent.alias.clone();
                }
                None if wanted.alias.is_some() => return None,
                None => {}
            }
            wanted.module = parent;
        }
    }

    /// A module that is meant to be called can be validated on its own, without the aliases that it would be given.
    fn expects_from_caller(&self, address: &ProviderConfig) -> bool {
        let required = self.root().required_providers.values().filter(|it| it.source == address.source);
        required.flat_map(|it| &it.configuration_aliases).any(|alias| Some(alias) == address.alias.as_ref())
    }

    /// Resolves a reference that is written in `path`, whose key must suit the block that it names.
    fn check_reference(
        &self,
        path: &ModulePath,
        reference: &ProviderReference,
        late: &mut Diagnostics,
    ) -> Result<(), Diagnostic> {
        let ProviderReference { local_name, alias, key, span } = reference;
        let name = alias.as_ref().map_or_else(|| local_name.to_string(), |alias| format!("{local_name}.{alias}"));
        let Some(config) = self.default_provider(path, local_name, alias.as_deref()) else {
            if key.is_some() {
                return Err(undeclared(&name, path, span));
            }
            late.push(undeclared(&name, path, span));
            return Ok(());
        };
        let has_instances =
            config.module == *path && self.provider(&config).is_some_and(|block| block.for_each.is_some());
        match (has_instances, key) {
            (true, None) => {
                Err(Diagnostic::error(format!("provider `{name}` has `for_each`, and no instance is chosen"))
                    .at(span)
                    .help(format!("add a key, as in `{name}[each.key]`")))
            }
            (false, Some(_)) => Err(Diagnostic::error(format!("provider `{name}` has no instances here"))
                .at(span)
                .help("remove the key")),
            _ => Ok(()),
        }
    }
}

fn undeclared(name: &str, path: &ModulePath, span: &Span) -> Diagnostic {
    let help = if path.is_root() {
        "add a `provider` block with this `alias`".to_owned()
    } else {
        format!("aliases are not inherited: pass it in the `providers` of `{path}`")
    };
    Diagnostic::error(format!("there is no provider configuration `{name}`")).at(span).help(help)
}

fn passed_as<'a>(call: &'a ModuleCall, child: &Module, address: &ProviderConfig) -> Option<&'a PassedProvider> {
    call.providers.iter().find(|PassedProvider { in_child, .. }| {
        in_child.alias == address.alias && child.provider_source(&in_child.local_name) == address.source
    })
}

pub(crate) fn has_settings(block: &ProviderBlock) -> bool {
    entries(&block.body).next().is_some()
}

/// Gives a module's provider blocks their address, and checks them against the call that leads there.
pub(crate) fn receive(
    path: &ModulePath,
    child: &mut Module,
    call: &ModuleCall,
    parent: &Module,
    errors: &mut Diagnostics,
) {
    for PassedProvider { in_child, in_parent } in &call.providers {
        let (expected, given) =
            (child.provider_source(&in_child.local_name), parent.provider_source(&in_parent.local_name));
        if expected != given {
            let error = Diagnostic::error(format!(
                "`{path}` takes `{}` to be `{expected}`, and is given `{given}`",
                in_child.local_name
            ));
            errors.push(
                error
                    .at(&in_parent.span)
                    .help("give the provider the same `source` in the `required_providers` of both modules"),
            );
        }
    }
    for mut block in std::mem::take(&mut child.providers) {
        block.address.module = path.clone();
        match passed_as(call, child, &block.address) {
            None => child.providers.push(block),
            Some(passed) if has_settings(&block) => errors.push(
                Diagnostic::error(format!("`{path}` configures this provider itself"))
                    .at(&passed.in_child.span)
                    .label(&block.header, "configured here")
                    .help("remove it from `providers`, or remove the module's own block"),
            ),
            // An empty block is the old way to say that a configuration is expected from the caller.
            Some(_) => {}
        }
    }
    for (local_name, required) in &child.required_providers {
        for alias in &required.configuration_aliases {
            let address =
                ProviderConfig { module: path.clone(), source: required.source.clone(), alias: Some(alias.clone()) };
            if passed_as(call, child, &address).is_none()
                && child.providers.iter().all(|block| block.address != address)
            {
                let error =
                    Diagnostic::error(format!("`{path}` needs the provider configuration `{local_name}.{alias}`"));
                errors.push(error.at(&call.header).help(format!("add `{local_name}.{alias} = …` to its `providers`")));
            }
        }
    }
}

/// Checks every reference to a provider, then replaces what each resource asks for with what it gets.
pub(crate) fn link(config: &mut Config, errors: &mut Diagnostics) {
    let paths: Vec<ModulePath> = config.modules.keys().cloned().collect();
    let mut late = Diagnostics::default();
    for (path, module) in &config.modules {
        let passed = module.calls.values().flat_map(|call| &call.providers).map(|passed| &passed.in_parent);
        let own = module.resources.values().filter_map(|block| block.provider_argument.as_ref());
        errors.extend(passed.chain(own).filter_map(|it| config.check_reference(path, it, &mut late).err()));
        errors.extend(
            module.providers.iter().find(|block| has_settings(block)).and_then(|block| check_single(config, block)),
        );
    }
    for path in paths {
        let resources = config.modules.get(&path).into_iter().flat_map(|module| module.resources.values());
        let choices: Vec<_> = resources.map(|block| granted(config, &path, &block.provider)).collect();
        let resources = config.modules.get_mut(&path).into_iter().flat_map(|module| module.resources.values_mut());
        for (block, choice) in resources.zip(choices) {
            if let Some(choice) = choice {
                block.provider = choice;
            }
        }
    }
    link_imports(config, &mut late);
    config.modules.entry(ModulePath::default()).or_default().late_errors.validation.extend(late);
}

fn granted(config: &Config, path: &ModulePath, asked: &ProviderChoice) -> Option<ProviderChoice> {
    let found = config.resolve(ProviderConfig { module: path.clone(), ..asked.config.clone() })?;
    Some(ProviderChoice { config: found.config, key: asked.key.clone().or(found.key) })
}

fn link_imports(config: &mut Config, errors: &mut Diagnostics) {
    let root = ModulePath::default();
    let mut imports =
        config.modules.get_mut(&root).map(|module| std::mem::take(&mut module.imports)).unwrap_or_default();
    for import in &mut imports {
        let of_block = config.resource(&import.resource).map(|block| block.provider.clone());
        match of_block.or_else(|| granted(config, &root, &import.provider)) {
            Some(choice) => import.provider = choice,
            None => {
                let ProviderConfig { source, alias, .. } = &import.provider.config;
                errors.push(undeclared(
                    &format!("{}.{}", source.name, alias.as_deref().unwrap_or_default()),
                    &root,
                    &import.header,
                ));
            }
        }
    }
    config.modules.entry(root).or_default().imports = imports;
}

/// A provider is configured once and early, so no call above its block may be repeated or made to wait.
fn check_single(config: &Config, block: &ProviderBlock) -> Option<Diagnostic> {
    let mut calls = config.calls_to(&block.address.module);
    let offender = calls.find_map(|call| call.repetition.expression().or(call.depends_on.first()))?;
    let error = Diagnostic::error(
        "a module that configures a provider cannot have `count`, `for_each`, `enabled` or `depends_on`",
    );
    Some(
        error
            .at(&offender.span)
            .label(&block.header, "configured here")
            .help("move the `provider` block to the root module"),
    )
}

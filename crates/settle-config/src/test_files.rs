//! Finding a module's test files, and loading the configuration that a run of one tests.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use settle_address::{ModulePath, ProviderConfig, ProviderSource};
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use settle_value::{Str, Value};

use crate::Reading;
use crate::early::Site;
use crate::files::join;
use crate::loader::{DEFAULT_WORKSPACE, load_from};
use crate::providers::has_settings;
use crate::{
    Config, Files, Module, ModuleRequest, ProviderBlock, TestFile, TestProvider, TestRun, Variable, decode,
    is_local_source, provider_requirements,
};

pub const DEFAULT_TEST_FOLDER: &str = "tests";

/// The test files in the root module's folder and in `folder`, in order of their paths.
pub fn load_tests(files: &dyn Files, folder: &str, diagnostics: &mut Diagnostics) -> Vec<TestFile> {
    let mut paths = BTreeSet::new();
    let root = files.root_module();
    for folder in [root.to_owned(), join(root, folder)] {
        match files.list(&folder) {
            Ok(names) => paths.extend(test_file_names(&names).map(|name| join(&folder, name))),
            Err(error) if folder == join(root, DEFAULT_TEST_FOLDER) && is_absent(&error) => {}
            Err(error) => {
                let mut problem = Diagnostic::error(format!("cannot read the test folder `{folder}`"));
                if is_absent(&error) {
                    problem.severity = settle_syntax::Severity::Warning;
                }
                diagnostics.push(problem.detail(error.to_string()).help("check -test-directory"));
            }
        }
    }
    paths.iter().filter_map(|path| decode::test_file::read(files, path, diagnostics)).collect()
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// A `.tofutest` file hides the `.tftest` file of the same name.
fn test_file_names(names: &[String]) -> impl Iterator<Item = &String> {
    names.iter().filter(|name| !name.starts_with('.')).filter(|name| {
        ["hcl", "json"].iter().any(|syntax| match name.strip_suffix(&format!(".tftest.{syntax}")) {
            Some(stem) => !names.contains(&format!("{stem}.tofutest.{syntax}")),
            None => name.ends_with(&format!(".tofutest.{syntax}")),
        })
    })
}

/// A configuration under test, with the test file's providers in place of its own.
pub struct Tested {
    pub config: Config,
    /// For each of those, its position in [`TestFile::providers`].
    pub providers: BTreeMap<ProviderConfig, usize>,
}

impl TestFile {
    /// The path under which the module of a run is installed, as the other engines form it.
    pub fn module_path(&self, run: &TestRun) -> ModulePath {
        let stem = self.name.strip_suffix(".tftest.hcl").unwrap_or(&self.name);
        ModulePath(["test"].into_iter().chain(stem.split('/')).map(Str::from).chain([run.name.clone()]).collect())
    }

    /// Reads what a run tests. `root` tells which providers the file's names stand for.
    pub fn load(
        &self,
        run: &TestRun,
        root: &Module,
        files: &dyn Files,
        inputs: &dyn Fn(&Variable) -> Option<Value>,
        diagnostics: &mut Diagnostics,
    ) -> Option<Tested> {
        let mut providers = BTreeMap::new();
        let mut adapt = |config: &mut Config| {
            providers = self.hand_over_providers(run, root, config)?;
            Ok(())
        };
        let named_folder = &settle_sys::as_the_shell_names(&files.root());
        let site = Site { workspace: DEFAULT_WORKSPACE, named_folder };
        let config = match &run.module {
            None => load_from(files, (files.root_module(), None), inputs, site, &mut adapt, diagnostics),
            Some(module) => {
                let files = Below { files, path: self.module_path(run) };
                let (path, version) = (&ModulePath::default(), module.version.as_ref());
                let folder = match is_local_source(&module.source) {
                    true => Ok(join(files.root_module(), &module.source)),
                    false => files.installed_module(&ModuleRequest { path, source: &module.source, version }),
                };
                let folder = diagnostics.take(folder.map_err(|error| error.or_at(&module.span)))?;
                load_from(&files, (&folder, Some(&module.span)), inputs, site, &mut adapt, diagnostics)
            }
        };
        Some(Tested { config: config?, providers })
    }

    fn hand_over_providers(
        &self,
        run: &TestRun,
        root: &Module,
        config: &mut Config,
    ) -> Result<BTreeMap<ProviderConfig, usize>, Diagnostic> {
        let needed = provider_requirements([&*config]);
        let module = config.modules.entry(ModulePath::default()).or_default();
        let source_of = |provider: &TestProvider| match module.required_providers.get(&provider.local_name) {
            Some(required) => required.source.clone(),
            None => root.provider_source(&provider.local_name),
        };
        let address = |source: ProviderSource, alias: &Option<Str>| ProviderConfig {
            module: ModulePath::default(),
            source,
            alias: alias.clone(),
        };
        let mut handed = BTreeMap::new();
        if run.providers.is_empty() {
            handed.extend(self.providers.iter().zip(0..).map(|(it, at)| (address(source_of(it), &it.alias), at)));
        }
        for passed in &run.providers {
            let (given, taken) = (&passed.in_parent, &passed.in_child);
            let is_named = |it: &TestProvider| it.local_name == given.local_name && it.alias == given.alias;
            let position = self.providers.iter().position(is_named).ok_or_else(|| {
                Diagnostic::error(format!("this test file has no provider `{}`", given.span.text()))
                    .at(&given.span)
                    .help("add a `provider` or `mock_provider` block of that name and alias")
            })?;
            let (expected, source) = (module.provider_source(&taken.local_name), source_of(&self.providers[position]));
            if expected != source && taken.local_name != given.local_name {
                let summary =
                    format!("the module takes `{}` to be `{expected}`, and is given `{source}`", taken.local_name);
                return Err(Diagnostic::error(summary).at(&given.span).help("pass a provider of the same source"));
            }
            handed.insert(address(expected, &taken.alias), position);
        }
        module.providers.retain(|block| !handed.contains_key(&block.address));
        // A mock that nothing uses need not be installed.
        let is_used = |(address, position): &(&ProviderConfig, &usize)| {
            self.providers[**position].mock.is_none() || needed.contains_key(&address.source)
        };
        module.providers.extend(handed.iter().filter(is_used).map(|(address, position)| {
            let TestProvider { local_name, header, body, for_each, .. } = &self.providers[*position];
            let (local_name, header, body, for_each) =
                (local_name.clone(), header.clone(), body.clone(), for_each.clone());
            ProviderBlock { address: address.clone(), local_name, header, body, for_each, is_from_test: true }
        }));
        if self.reading != Some(Reading::Terraform) {
            self.let_mocks_through(&handed, config);
        }
        Ok(handed)
    }

    /// In OpenTofu, a called module's empty `provider` block does not put the real provider in a mock's place.
    fn let_mocks_through(&self, handed: &BTreeMap<ProviderConfig, usize>, config: &mut Config) {
        let is_mocked = |address: &ProviderConfig| {
            let in_root = handed.get(&ProviderConfig { module: ModulePath::default(), ..address.clone() });
            address.alias.is_none() && in_root.is_some_and(|position| self.providers[*position].mock.is_some())
        };
        for (_, module) in config.modules.iter_mut().filter(|(path, _)| !path.is_root()) {
            module.providers.retain(|block| has_settings(block) || !is_mocked(&block.address));
        }
    }
}

/// Files whose installed modules are filed under a longer path.
struct Below<'a> {
    files: &'a dyn Files,
    path: ModulePath,
}

impl Files for Below<'_> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.files.list(folder)
    }

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
        self.files.read(path)
    }

    fn installed_module(&self, request: &ModuleRequest) -> Result<String, Diagnostic> {
        let path = &self.path.join(request.path);
        self.files.installed_module(&ModuleRequest { path, ..*request })
    }

    fn root_module(&self) -> &str {
        self.files.root_module()
    }

    fn root(&self) -> PathBuf {
        self.files.root()
    }
}

//! Query files, which add `list` blocks to the root module for the commands that ask for them.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use settle_address::{Mode, Resource};
use settle_syntax::{Block, Diagnostic, Diagnostics, SourceFile, parse_file};

use crate::content::{Decoded, Schema, check_name, duplicate};
use crate::decode::{self, ParsedFile};
use crate::files::join;
use crate::{Config, Files, Module, ModuleRequest};

const ENDINGS: [&str; 2] = [".tfquery.hcl", ".tfquery.json"];

const FILE: Schema =
    Schema { attributes: &[], blocks: &[("list", 2), ("provider", 1), ("variable", 1), ("locals", 0)], is_open: false };

/// `limit`, `include_resource` and `config` stay in the body, where they are evaluated for each instance.
const LIST: Schema =
    Schema { attributes: &["count", "for_each", "provider", "depends_on"], blocks: &[], is_open: true };

/// The same files, of which the root module's query files now count.
pub struct WithQueries<F>(pub F);

impl<F: Files> Files for WithQueries<F> {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        self.0.list(folder)
    }

    fn read(&self, path: &str) -> Result<Arc<SourceFile>, Diagnostic> {
        self.0.read(path)
    }

    fn installed_module(&self, request: &ModuleRequest) -> Result<String, Diagnostic> {
        self.0.installed_module(request)
    }

    fn root_module(&self) -> &str {
        self.0.root_module()
    }

    fn root(&self) -> PathBuf {
        self.0.root()
    }

    fn query_files(&self) -> Vec<String> {
        // A folder that cannot be listed is reported for its other files.
        let mut names = self.list(self.root_module()).unwrap_or_default();
        names.retain(|name| is_query_file(name) && !name.starts_with('.'));
        names.sort();
        names.iter().map(|name| join(self.root_module(), name)).collect()
    }
}

pub fn is_query_file(name: &str) -> bool {
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Returns the `list` blocks. The other blocks join `parsed`, after its overrides, which do not reach them.
pub(crate) fn read(
    files: &dyn Files,
    config: &mut Config,
    parsed: &mut Vec<ParsedFile>,
    errors: &mut Diagnostics,
) -> Vec<Block> {
    let mut lists = Vec::new();
    let mut add = |name: String| -> Decoded<()> {
        let source = files.read(&name)?;
        config.files.insert(name, source.text.clone());
        let body = parse_file(&source)?;
        let span = body.span.clone();
        let mut content = FILE.read(body, span)?;
        lists.extend(content.blocks("list"));
        parsed.push(ParsedFile { body: content.known, is_override: false });
        Ok(())
    };
    for name in files.query_files() {
        errors.take(add(name));
    }
    lists
}

pub(crate) fn add_lists(module: &mut Module, lists: Vec<Block>, diagnostics: &mut Diagnostics) {
    for block in lists {
        let outcome = add_list(module, block, diagnostics);
        diagnostics.take(outcome);
    }
}

fn add_list(module: &mut Module, block: Block, found: &mut Diagnostics) -> Decoded<()> {
    block.labels.iter().try_for_each(check_name)?;
    let [type_name, name] = [0, 1].map(|at| block.labels.get(at).map(|label| label.text.clone()).unwrap_or_default());
    let resource = Resource { mode: Mode::List, type_name, name };
    if let Some(first) = module.resources.get(&resource) {
        return Err(duplicate(&format!("`{resource}`"), &block.header, &first.header).into());
    }
    let list = decode::resource_block(resource.clone(), LIST.read_block(block)?, module, found);
    if list.provider_argument.is_none() {
        let error = Diagnostic::error("a `list` block must name its provider").at(&list.header);
        return Err(error.help(format!("add `provider = {}`", list.provider.config.source.name)).into());
    }
    module.resources.insert(resource, list);
    Ok(())
}

//! `settle operator check`

use serde_json::json;
use settle_backend::file_error;
use settle_operator::{Check, Verdict, yaml_documents};
use settle_syntax::Diagnostic;
use walkdir::WalkDir;

use super::prepare::Prepared;
use crate::arguments::CheckFlags;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};

pub fn run(context: &Context, Prepared { offer, settings, .. }: Prepared, flags: &CheckFlags) -> CommandResult {
    let mut check = Check::new(offer, settings);
    for path in &flags.paths {
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            context.check_not_interrupted()?;
            let entry = entry.map_err(|error| file_error("read", path, &error.into()))?;
            let is_yaml = entry.path().extension().is_some_and(|it| it == "yaml" || it == "yml");
            if !entry.file_type().is_dir() && (is_yaml || entry.depth() == 0) {
                let text =
                    std::fs::read_to_string(entry.path()).map_err(|error| file_error("read", entry.path(), &error))?;
                let file = entry.path().display().to_string();
                yaml_documents(&file, &text)?.into_iter().for_each(|document| check.add(&file, document));
            }
        }
    }
    let (mut all, mut stopped) = (0, 0);
    for verdict in check.verdicts() {
        (all, stopped) = (all + 1, stopped + usize::from(verdict.problem.is_some()));
        match &verdict {
            _ if flags.json => context.terminal.print_data(format!("{}\n", json!(verdict)))?,
            Verdict { file, object, problem: Some(problem), .. } => {
                context.terminal.print_data(format!("{file}: {object}: {problem}\n"))?;
            }
            Verdict { problem: None, .. } => {}
        }
    }
    if all == 0 {
        let error = Diagnostic::error("these files have no object of the provider's kinds");
        return Err(error.help("give the manifests as well as the CRDs, and check -provider").into());
    }
    if !flags.json {
        context.terminal.print_data(format!("{} of {all} objects are understood.\n", all - stopped))?;
    }
    Ok(if stopped == 0 { Exit::Success } else { Exit::Failure })
}

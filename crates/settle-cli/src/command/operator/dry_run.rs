//! `settle operator run -dry-run`

use std::collections::BTreeMap;

use serde_json::json;
use settle_operator::{Forecast, Operator};

use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};

pub async fn run(context: &Context, operator: Operator, prints_json: bool) -> CommandResult {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let mut tell = |forecast: Forecast| {
        *counts.entry(forecast.action).or_default() += 1;
        context.terminal.print_data(if prints_json { format!("{}\n", json!(forecast)) } else { lines(&forecast) })
    };
    settle_operator::dry_run(operator, &mut tell).await?;
    if !prints_json {
        let counts: Vec<String> = counts.iter().map(|(action, count)| format!("{count} to {action}")).collect();
        let counts = if counts.is_empty() { "no objects".to_owned() } else { counts.join(", ") };
        context.terminal.print_data(format!("\nDry run: {counts}. Nothing was written.\n"))?;
    }
    Ok(Exit::Success)
}

fn lines(Forecast { object, action, notes, .. }: &Forecast) -> String {
    let notes = notes.iter().flat_map(|note| note.lines()).map(|line| format!("        {line}\n"));
    std::iter::once(format!("{action:<7} {object}\n")).chain(notes).collect()
}

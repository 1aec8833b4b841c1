//! The lines at the bottom of a terminal that are drawn over and over.

use std::collections::BTreeMap;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use settle_sys::{Echo, EchoOff};

use super::labelled;

const MOST_LINES_OF_STACKS: usize = 12;

#[derive(Default)]
pub struct LiveArea {
    by_stack: BTreeMap<Arc<str>, Vec<String>>,
    drawn: Option<Drawn>,
}

struct Drawn {
    spinner: ProgressBar,
    /// An echoed `^C` would wrap the last line, and the first would then never be erased.
    _silence: EchoOff,
}

impl LiveArea {
    pub fn spinner(&self) -> Option<ProgressBar> {
        self.drawn.as_ref().map(|drawn| drawn.spinner.clone())
    }

    /// Replaces the lines of one stack, and returns as many of all the stacks' as fit. A tally comes before any detail.
    pub fn merge(&mut self, stack: &Arc<str>, lines: &[String]) -> Vec<String> {
        match lines.is_empty() {
            true => self.by_stack.remove(stack),
            false => self.by_stack.insert(stack.clone(), lines.to_vec()),
        };
        let share = (MOST_LINES_OF_STACKS / self.by_stack.len().max(1)).max(1);
        let shown = self.by_stack.iter().take(MOST_LINES_OF_STACKS);
        let rest = self.by_stack.len().saturating_sub(MOST_LINES_OF_STACKS);
        let lines = shown.flat_map(|(stack, lines)| lines.iter().take(share).map(|line| labelled(stack, line)));
        lines.chain((rest > 0).then(|| format!("and {rest} more"))).collect()
    }

    pub fn draw(&mut self, lines: &[String]) {
        let Some((first, rest)) = lines.split_first() else {
            return self.drawn.take().iter().for_each(|drawn| drawn.spinner.finish_and_clear());
        };
        // A line that wraps would leave its remains behind when the window is resized.
        let columns = console::Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
        let width = columns.filter(|columns| *columns > 2).unwrap_or(80) - 2;
        let rest: String = rest.iter().flat_map(|line| ['\n'].into_iter().chain(line.chars().take(width))).collect();
        let Drawn { spinner, .. } = self.drawn.get_or_insert_with(|| Drawn {
            spinner: ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout())
                .with_style(ProgressStyle::default_spinner()),
            _silence: EchoOff::of(Echo::ControlKeys),
        });
        spinner.set_message(format!("{first}{rest}"));
        spinner.tick();
    }
}

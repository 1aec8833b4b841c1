//! One edit that was made on many lines, as by search and replace.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::model::{CauseKind, Causes, FirstCause, Upstream};

impl Causes {
    /// Makes one cause of the sure edits that read the same and make the same differences. Only what is shown is
    /// compared, so nothing says which secrets are equal.
    pub fn with_repeats_merged(mut self) -> Self {
        let mut differences = vec![BTreeSet::new(); self.first.len()];
        for link in self.accounts.iter().flat_map(|account| &account.links) {
            if let (Upstream::First(cause), Some(it)) = (link.upstream, &link.difference) {
                differences[cause].insert([it.path.to_string(), it.before.to_string(), it.after.to_string()]);
            }
        }
        let (mut merged, mut numbers) = (Vec::<FirstCause>::new(), Vec::new());
        let (mut by_look, mut lines) = (HashMap::new(), HashSet::new());
        for (cause, differences) in self.first.into_iter().zip(differences) {
            let mut number = merged.len();
            if let (CauseKind::Edit, true, [place]) = (&cause.kind, cause.is_sure, &cause.places[..])
                && !differences.is_empty()
            {
                number = *by_look.entry((place.text.clone(), differences)).or_insert(number);
                if lines.insert((number, place.source.clone(), place.line))
                    && let Some(earlier) = merged.get_mut(number)
                {
                    earlier.more_lines += 1;
                    if (&place.source, place.line) < (&earlier.places[0].source, earlier.places[0].line) {
                        earlier.places[0] = place.clone();
                    }
                }
            }
            if number == merged.len() {
                merged.push(cause);
            }
            numbers.push(number);
        }
        for account in &mut self.accounts {
            for link in &mut account.links {
                if let Upstream::First(cause) = &mut link.upstream {
                    *cause = numbers[*cause];
                }
            }
            for causes in [&mut account.first, &mut account.forcing] {
                *causes = causes.iter().map(|cause| numbers[*cause]).collect::<BTreeSet<_>>().into_iter().collect();
            }
        }
        Self { first: merged, ..self }
    }
}

//! An object that differs from its configuration: what to remember of that, and what to say.

use std::collections::BTreeMap;

use settle_converge::{
    HoldPolicy, decided_changes, differing_leaves, differing_paths, equal_documents, outlasts_match, should_hold,
};
use settle_provider::Object;
use settle_state::Difference;
use settle_syntax::Diagnostic;
use settle_value::{Path, Step, Value};

use super::Subject;
use super::plan::Planned;
use super::write::describe_difference;
use crate::Action;
use crate::rules::marks;

#[derive(Clone)]
pub struct Mismatch {
    pub remote: Value,
    pub planned: Planned,
    pub paths: Vec<Path>,
    /// The digest of each differing leaf, by name. Absent where it had another value on each read.
    leaves: BTreeMap<String, Option<String>>,
    /// The provider wants a change of its own, such as a renewal. That is never held.
    pub is_own_accord: bool,
}

impl Mismatch {
    pub fn names(&self) -> String {
        self.paths.iter().map(|path| format!("`{path}`")).collect::<Vec<_>>().join(", ")
    }

    /// Whether nothing differs but the formatting of documents.
    pub(super) fn is_spelling(&self) -> bool {
        self.paths.iter().all(|path| {
            let [remote, planned] = [&self.remote, &self.planned.object.value].map(|value| value.at(path));
            let texts = remote.as_ref().and_then(Value::as_str).zip(planned.as_ref().and_then(Value::as_str));
            texts.is_some_and(|(remote, planned)| equal_documents(remote, planned))
        })
    }

    /// Takes note of the leaves that another read gave otherwise. Only an atom can be left out so: anything larger
    /// could hide drift.
    pub(super) fn note_volatile(&mut self, earlier: &Mismatch) {
        for leaf in differing_leaves(&self.remote, &self.planned.object.value, &self.paths) {
            if leaf.is_atom && earlier.leaves.get(&leaf.name).is_some_and(|it| *it != Some(leaf.remote)) {
                self.leaves.insert(leaf.name, None);
            }
        }
    }
}

/// What a plan changes: the paths that it knows, or else those that it leaves open or that force a replacement.
pub(super) fn changed_paths(remote: &Value, planned: &Planned) -> Vec<Path> {
    let paths = decided_changes(remote, &planned.object.value);
    if paths.is_empty() { planned.replace_paths.clone() } else { paths }
}

/// Whether a plan changes something, and only to values that it does not know.
fn is_all_open(remote: &Value, planned: &Value) -> bool {
    let paths = differing_paths(remote, planned);
    !paths.is_empty() && paths.iter().all(|path| planned.at(path).is_some_and(|value| !value.is_known()))
}

impl Subject<'_> {
    pub(super) async fn mismatch(&self, remote: &Object, planned: Planned, config: &Value) -> Mismatch {
        let paths = changed_paths(&remote.value, &planned);
        let leaves = differing_leaves(&remote.value, &planned.object.value, &paths);
        Mismatch {
            is_own_accord: self.is_own_accord(remote, &planned, &paths, config).await,
            leaves: leaves.into_iter().map(|leaf| (leaf.name, Some(leaf.remote))).collect(),
            remote: remote.value.clone(),
            planned,
            paths,
        }
    }

    /// Most updates leave some values open. They are the provider's own wish if they stay without the known differences.
    async fn is_own_accord(&self, remote: &Object, planned: &Planned, paths: &[Path], config: &Value) -> bool {
        let after = &planned.object.value;
        let is_open = |path: &Path| after.at(path).is_some_and(|value| !value.is_known());
        if after.is_wholly_known() || paths.iter().all(is_open) {
            return !after.is_wholly_known();
        }
        let content = config.map_children(|step, configured| {
            let differs = !configured.is_null() && paths.iter().any(|path| path.0.first() == Some(&step));
            remote.value.child(&step).filter(|_| differs).unwrap_or(configured).clone()
        });
        if content == *config {
            return planned.replace_paths.iter().any(is_open);
        }
        let rest = Box::pin(self.plan_update(remote, &content)).await;
        rest.is_ok_and(|rest| is_all_open(&remote.value, &rest.object.value))
    }

    pub fn hold_policy(&self) -> HoldPolicy {
        self.runtime.settings.hold_policy(&self.address.instance.to_string(), &self.ty.name)
    }

    /// A mismatch as the state remembers it, not yet held.
    pub fn difference(&self, mismatch: &Mismatch, config: &Value) -> Difference {
        let digest = |path: &Path| mismatch.remote.at(path).map_or_else(String::new, |value| marks::digest(&value));
        Difference {
            since: self.runtime.now(),
            remote: mismatch.paths.iter().map(|path| (path.to_string(), Some(digest(path)))).collect(),
            leaves: mismatch.leaves.clone(),
            configuration: marks::config_digest(self.ty.block(), config).unwrap_or_default(),
            provider_version: self.connection.build.factory.version(),
            held: false,
        }
    }

    /// What to remember of a mismatch that has just survived a write.
    pub fn survived(&self, mismatch: &Mismatch, config: &Value, earlier: Option<&Difference>) -> Difference {
        let seen = self.difference(mismatch, config);
        Difference { held: !mismatch.is_own_accord && should_hold(earlier, &seen, self.hold_policy()), ..seen }
    }

    /// Whether a recorded difference stays although an object has been read as it is configured.
    pub fn still_remembers(&self, recorded: &Difference, read: &Value, config: &Value) -> bool {
        marks::config_digest(self.ty.block(), config).as_ref() == Some(&recorded.configuration)
            && outlasts_match(recorded, read, self.runtime.age_of(recorded.since))
    }

    pub fn sent_and_returned(&self, mismatch: &Mismatch) -> String {
        let values = mismatch.paths.iter().take(5).map(|path| {
            let both =
                describe_difference(&mismatch.planned.object.value, &mismatch.remote, path, ["sent", "returned"]);
            format!("{path}\n{}", self.runtime.secrets.hide(both))
        });
        values.collect::<Vec<_>>().join("\n")
    }

    pub fn mismatch_warning(&self, mismatch: &Mismatch, is_held: bool) -> Diagnostic {
        let (address, names) = (&self.address, mismatch.names());
        if mismatch.is_own_accord {
            let warning = Diagnostic::warning(format!(
                "{address} is pending: its provider already plans another change"
            ))
            .detail("It does so of its own accord, as for a renewal that is always due. Each apply makes that change.")
            .help("if that is not meant, look at the arguments that say when it is due");
            return self.place(warning, &Path::default());
        }
        // `ignore_changes` takes names and keys, and an attribute may differ in many places.
        let ignorable =
            |path: &Path| Path(path.0.iter().take_while(|step| !matches!(step, Step::Index(_))).cloned().collect());
        let mut ignored: Vec<String> = mismatch.paths.iter().map(|path| ignorable(path).to_string()).collect();
        ignored.dedup();
        let accept = format!(
            "configure the returned value, or accept it with `lifecycle {{ ignore_changes = [{}] }}`",
            ignored.join(", ")
        );
        let (summary, consequence, help) = match (is_held, mismatch.planned.action) {
            (false, _) => (
                format!("{address} is pending: {names} did not keep the value that was written"),
                "The next apply writes it again.",
                accept,
            ),
            (true, action) => (
                format!("{address} is held: writing does not change {names}"),
                match action {
                    Action::Update => "settle will not write it again until its configuration or the object changes.",
                    _ => "settle will not replace it again until its configuration or the object changes.",
                },
                format!("{accept}; -retry-held writes it once more"),
            ),
        };
        let cause = "The API or the provider returns something other than it is given.";
        let detail = format!("{}\n{cause} {consequence}", self.sent_and_returned(mismatch));
        let warning = Diagnostic::warning(summary).detail(detail).help(help);
        self.place(warning, mismatch.paths.first().unwrap_or(&Path::default()))
    }
}

//! The file that `plan -all -out` writes: a first line with the format's version, then JSON. Each stack's plan is
//! within it as the file that the stack alone would write, and so is encrypted with that stack's keys.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use settle_engine::{Goal, Run, SavedPlan};
use settle_project::plan_file;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Str;

use super::plan::{JointPlan, Planned, Planning};
use super::{Joint, JointOptions};
use crate::estate::{Estate, Inheritance, Stack, Surroundings};
use crate::names::about_stack;
use crate::order::{Need, Order};

const HEADING: &str = "settle stacks ";
const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Bundle {
    goal: Goal,
    /// Those of all the stacks, which the apply may be given again.
    variables: BTreeSet<Str>,
    stacks: BTreeMap<String, SavedStack>,
}

#[derive(Serialize, Deserialize)]
struct SavedStack {
    /// The stacks that the apply finishes first.
    after: Vec<String>,
    /// The same, although it goes on if they fail.
    #[serde(default)]
    yields_to: Vec<String>,
    #[serde(flatten)]
    inheritance: Inheritance,
    plan: String,
}

/// A saved plan of several stacks, opened with their keys.
pub struct SavedStacks {
    pub goal: Goal,
    /// Its order is that of the apply.
    pub estate: Estate,
    pub plans: BTreeMap<String, SavedPlan>,
}

impl SavedStacks {
    pub fn is_in(file: &Path) -> bool {
        let mut start = [0; HEADING.len()];
        // A pipe could be read only once.
        file.is_file()
            && std::fs::File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok()
            && start == HEADING.as_bytes()
    }

    pub fn read(surroundings: Surroundings<'_>, file: &Path) -> Result<Self, Diagnostics> {
        let name = file.display().to_string();
        let Bundle { goal, variables, stacks } = decode(&plan_file::read_stored(file)?, &name)?;
        if let Some(missing) = stacks.keys().find(|stack| !surroundings.top.path.join(stack).is_dir()) {
            let error =
                Diagnostic::error(format!("the plan in {name} has the stack {missing}, and there is no such folder"));
            return Err(error.help("run it in the folder in which it was made, or in a copy of that").into());
        }
        let inheritances = stacks.iter().map(|(name, stack)| (name.clone(), stack.inheritance.clone()));
        let (mut estate, mut plans) = (Estate::of(surroundings, inheritances.collect(), variables)?, BTreeMap::new());
        for ((stack, saved), root) in stacks.into_iter().zip(estate.stacks.values().map(|it| &it.root)) {
            let opened = plan_file::opened(root, saved.plan.as_bytes(), &name);
            plans.insert(stack.clone(), opened.map_err(|errors| about_stack(&stack, errors))?);
            for earlier in &saved.after {
                estate.order.add(&stack, earlier, Need::Saved);
            }
            for earlier in &saved.yields_to {
                estate.order.add(&stack, earlier, Need::Courtesy);
            }
        }
        Ok(Self { goal, estate, plans })
    }

    /// The plan to be looked at, with the run that `start` gives for each stack.
    pub async fn review(
        self,
        start: impl AsyncFn(&str, &Stack, &SavedPlan) -> Result<Run, Diagnostics>,
    ) -> Result<(Estate, JointPlan), Diagnostics> {
        let Self { goal, estate, plans } = self;
        let start = async |name: &str, saved: &mut SavedPlan| {
            start(name, estate.stacks.get(name).ok_or_else(Diagnostics::default)?, saved).await
        };
        let plan = joint_plan((goal, estate.order.clone(), plans), start).await?;
        Ok((estate, plan))
    }
}

async fn joint_plan(
    (goal, order, plans): (Goal, Order, BTreeMap<String, SavedPlan>),
    start: impl AsyncFn(&str, &mut SavedPlan) -> Result<Run, Diagnostics>,
) -> Result<JointPlan, Diagnostics> {
    let mut stacks = BTreeMap::new();
    for (name, mut saved) in plans {
        let run = start(&name, &mut saved).await.map_err(|errors| about_stack(&name, errors))?;
        stacks.insert(name, Planning::Planned(Box::new(Planned { run, plan: saved.plan, given: saved.given })));
    }
    Ok(JointPlan { goal, order, stacks, remarks: BTreeMap::new(), diagnostics: Diagnostics::default() })
}

fn decode(bytes: &[u8], name: &str) -> Result<Bundle, Diagnostic> {
    let damaged =
        |detail: String| Diagnostic::error(format!("the plan in {name} is damaged")).detail(detail).help("plan again");
    let (heading, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').unwrap_or(bytes.len()));
    match str::from_utf8(heading).ok().and_then(|line| line.strip_prefix(HEADING)?.trim().parse::<u64>().ok()) {
        Some(1..=FORMAT_VERSION) => serde_json::from_slice(rest).map_err(|error| damaged(error.to_string())),
        Some(version) => Err(Diagnostic::error(format!("the plan in {name} has the newer format {version}"))
            .help("use the settle that wrote it, or plan again")),
        None => Err(damaged("Its first line has no version.".to_owned())),
    }
}

impl Joint {
    /// Opens the states that a saved plan was made for. If one has changed since, none is applied.
    pub async fn resume(saved: SavedStacks, options: JointOptions<'_>) -> Result<(Self, JointPlan), Diagnostics> {
        let SavedStacks { goal, estate, plans } = saved;
        let order = estate.order.clone();
        let joint = Self::open_from(estate, options, &plans).await?;
        let start = async |name: &str, saved: &mut SavedPlan| {
            let member = joint.members.get(name).ok_or_else(Diagnostics::default)?;
            let ledger = member.ledger()?;
            plan_file::follow_recovery(saved, &ledger);
            saved.plan.check_fresh(&ledger.state())?;
            let run = member.start().await?;
            run.check_ephemeral_inputs()?;
            Ok(run)
        };
        let plan = joint_plan((goal, order, plans), start).await?;
        Ok((joint, plan))
    }

    /// Only for a plan without errors.
    pub fn save(&self, JointPlan { goal, order, stacks, .. }: JointPlan, file: &Path) -> Result<(), Diagnostics> {
        let unsaved =
            |detail: String| Diagnostic::error("the plan cannot be saved").detail(detail).help("apply it without -out");
        let mut bundle = Bundle { goal, variables: BTreeSet::new(), stacks: BTreeMap::new() };
        for (name, planning) in stacks {
            let (Planning::Planned(planned), Some(member), Some(stack)) =
                (planning, self.members.get(&name), self.estate.stacks.get(&name))
            else {
                return Err(unsaved(format!("The stack {name} has none.")).into());
            };
            let sealed =
                plan_file::sealed(&member.root, &member.project, &*member.ledger()?, planned.plan, member.converge)?;
            let plan = String::from_utf8(sealed).map_err(|error| unsaved(error.to_string()))?;
            let earlier = |is_binding| {
                order
                    .needs(&name)
                    .filter(|(_, need)| need.is_binding() == is_binding)
                    .map(|(it, _)| it.to_owned())
                    .collect()
            };
            let (after, yields_to) = (earlier(true), earlier(false));
            bundle.variables.extend(member.root.parameters.declared_elsewhere.iter().cloned());
            bundle.stacks.insert(name, SavedStack { after, yields_to, inheritance: stack.inheritance.clone(), plan });
        }
        let mut bytes = format!("{HEADING}{FORMAT_VERSION}\n").into_bytes();
        serde_json::to_writer(&mut bytes, &bundle).map_err(|error| unsaved(error.to_string()))?;
        Ok(plan_file::store(file, &bytes)?)
    }
}

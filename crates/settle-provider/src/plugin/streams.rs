//! The answers that come piece by piece: an action's progress, and the objects of a list.

use super::connection::Stream;
use super::values::{decode, decode_identity, problems};
use super::wire;
use crate::{Found, ListRequest, Problem, Reply};

pub async fn follow_action(mut news: Stream<wire::ActionNews>, progress: &(dyn Fn(String) + Send + Sync)) -> Reply<()> {
    let problem = loop {
        match news.next().await {
            Ok(Some(wire::ActionNews { outcome: Some(outcome), .. })) => {
                return Reply::unless_failed((), problems(outcome.remarks));
            }
            Ok(Some(wire::ActionNews { progress: Some(step), .. })) => progress(step.text),
            Ok(Some(_)) => {}
            Ok(None) => break Problem::error("the provider did not say how the action ended", "It may have run."),
            Err(problem) => break problem,
        }
    };
    Reply::failed(Problem { is_crash: true, ..problem })
}

pub async fn collect_list(mut stream: Stream<wire::Listed>, request: ListRequest<'_>) -> Reply<Vec<Found>> {
    let (mut all, mut remarked) = (Vec::new(), Vec::new());
    // A provider need not keep to the limit itself.
    while (all.len() as u64) < request.limit {
        let known = remarked.len();
        let found = match stream.next().await {
            Ok(None) => break,
            Ok(Some(listed)) => read_listed(listed, request, &mut remarked),
            Err(problem) => Err(problem),
        };
        match found {
            Ok(found) => all.extend(found),
            Err(problem) => remarked.push(problem),
        }
        if remarked[known..].iter().any(Problem::is_error) {
            break;
        }
    }
    Reply::unless_failed(all, remarked)
}

fn read_listed(
    listed: wire::Listed,
    request: ListRequest<'_>,
    remarked: &mut Vec<Problem>,
) -> Result<Option<Found>, Problem> {
    let (ty, has_remarks) = (request.listed, !listed.remarks.is_empty());
    remarked.extend(problems(listed.remarks));
    let Some(identity) = decode_identity(listed.identity, ty)? else {
        let summary = format!("the provider listed a `{}` without its identity", ty.name);
        return if has_remarks { Ok(None) } else { Err(Problem::error(summary, "This is a bug in the provider.")) };
    };
    let value = decode(listed.value.filter(|_| request.wants_values), ty.block().ty())?;
    Ok(Some(Found { display_name: listed.display_name, identity, value }))
}

//! Gives each CRD the `spec.conversion` that it had before settle's.

use std::time::Duration;

use futures::{StreamExt, stream};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Api, Client, ResourceExt};
use serde_json::Value as Json;
use settle_address::ProviderSource;
use settle_syntax::{Diagnostic, Diagnostics};
use tokio::time::{sleep, timeout};

use super::annotations::UNCONVERTED;
use super::definition::{Definition, Definitions, EARLIER, PAGE_SIZE, call};
use super::endpoint::is_settles;
use crate::calls::connect;

/// Time for an operator that still runs to show itself.
const GRACE: Duration = Duration::from_secs(2);
/// No webhook may be running now, and then a list can stall.
const LONGEST_SEARCH: Duration = Duration::from_secs(5);
const SEARCHES_AT_ONCE: usize = 8;
const OBJECTS_PER_PAGE: u32 = 500;

/// `tell` gets a line for each CRD. One that cannot be restored does not hold up the others.
pub async fn hand_back(provider: &ProviderSource, tell: &dyn Fn(&str)) -> Result<Diagnostics, Diagnostic> {
    let client = connect().await?;
    let definitions = Definitions::new(client.clone(), provider);
    let (names, mut problems) = (annotated(&definitions).await?, Diagnostics::default());
    if names.is_empty() {
        tell(&format!("No CRD of {provider} has its conversions taken over."));
    }
    let mut restored = Vec::new();
    for name in names {
        let Some(Some(crd)) = problems.take(definitions.get(&name).await.map_err(Diagnostic::from)) else { continue };
        if let Some(conversion) = problems.take(restore(&definitions, &crd).await) {
            tell(&format!("{name}: conversions go back to {}", describe(&conversion)));
            restored.extend(stored_form(&crd));
        }
    }
    if !restored.is_empty() {
        let searches = stream::iter(&restored).map(|resource| warn_of_unconverted(&client, resource));
        let (warnings, ()) = tokio::join!(searches.buffered(SEARCHES_AT_ONCE).collect::<Vec<_>>(), sleep(GRACE));
        warnings.into_iter().flatten().for_each(|warning| problems.push(warning));
        problems.take(check_left_alone(&definitions, &restored).await);
    }
    Ok(problems)
}

async fn annotated(definitions: &Definitions) -> Result<Vec<String>, Diagnostic> {
    let (mut names, mut params) = (Vec::new(), ListParams::default().limit(PAGE_SIZE));
    loop {
        let page = call("list CRDs", definitions.api.list_metadata(&params)).await?;
        let marked = page.items.into_iter().map(|crd| crd.metadata);
        let marked = marked.filter(|it| it.annotations.as_ref().is_some_and(|all| all.contains_key(EARLIER)));
        names.extend(marked.filter_map(|it| it.name).filter(|name| definitions.includes(name)));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(names);
        }
    }
}

/// What another has set since is newer than the annotation, and stays.
async fn restore(definitions: &Definitions, crd: &Definition) -> Result<Json, Diagnostic> {
    let earlier = crd.annotations().get(EARLIER).and_then(|text| serde_json::from_str(text).ok());
    let conversion = match is_settles(&crd.spec.conversion) {
        true => earlier.filter(|it: &Json| it["strategy"].is_string()).ok_or_else(|| {
            Diagnostic::error(format!("the annotation {EARLIER} of the CRD {} is damaged", crd.name_any()))
                .help("remove it, and unpause the Provider's revision, which sets `spec.conversion` again")
        })?,
        false => crd.spec.conversion.clone(),
    };
    definitions.set_conversion(crd, &conversion, None).await?;
    Ok(conversion)
}

fn describe(conversion: &Json) -> String {
    let client = &conversion["webhook"]["clientConfig"];
    match [&client["service"]["namespace"], &client["service"]["name"], &client["url"]].map(Json::as_str) {
        [Some(namespace), Some(name), _] => format!("the Service {namespace}/{name}"),
        [_, _, Some(url)] => url.to_owned(),
        _ => "the API server (strategy None)".to_owned(),
    }
}

fn stored_form(Definition { spec, .. }: &Definition) -> Option<ApiResource> {
    let version = spec.versions.iter().find(|version| version.storage)?;
    let kind = GroupVersionKind::gvk(&spec.group, &version.name, &spec.names.kind);
    Some(ApiResource::from_gvk_with_plural(&kind, &spec.names.plural))
}

async fn check_left_alone(definitions: &Definitions, restored: &[ApiResource]) -> Result<(), Diagnostic> {
    let names = annotated(definitions).await?;
    match restored.iter().map(crd_name).find(|name| names.contains(name)) {
        Some(name) => Err(Diagnostic::error(format!("an operator has taken over the CRD {name} again"))
            .help("stop every replica of the operator, then run this again")),
        None => Ok(()),
    }
}

fn crd_name(resource: &ApiResource) -> String {
    format!("{}.{}", resource.plural, resource.group)
}

async fn warn_of_unconverted(client: &Client, resource: &ApiResource) -> Option<Diagnostic> {
    let crd = crd_name(resource);
    let found = timeout(LONGEST_SEARCH, Box::pin(unconverted(Api::all_with(client.clone(), resource)))).await;
    let warning = match found {
        Ok(Ok(names)) if names.is_empty() => return None,
        Ok(Ok(names)) => Diagnostic::warning(format!("objects of {crd} have values that Crossplane will not see"))
            .detail(format!("These carry the annotation {UNCONVERTED}: {}.", names.join(", ")))
            .help("move those values to fields of the storage version, and remove the annotation"),
        _ => Diagnostic::warning(format!("the objects of {crd} cannot be listed now"))
            .help(format!("once the provider runs, look among them for the annotation {UNCONVERTED}")),
    };
    Some(warning)
}

async fn unconverted(objects: Api<DynamicObject>) -> kube::Result<Vec<String>> {
    let (mut names, mut params) = (Vec::new(), ListParams::default().limit(OBJECTS_PER_PAGE));
    loop {
        let page = objects.list_metadata(&params).await?;
        for object in page.items.iter().filter(|object| object.annotations().contains_key(UNCONVERTED)) {
            names.push(object.namespace().into_iter().chain([object.name_any()]).collect::<Vec<_>>().join("/"));
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(names);
        }
    }
}

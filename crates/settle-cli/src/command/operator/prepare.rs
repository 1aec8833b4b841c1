//! What each of the operator's commands starts from: its provider, its settings, and the kinds that it offers.

use std::sync::Arc;

use settle_converge::Settings;
use settle_operator::Offer;
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};

use super::provider::{self, Provider};
use crate::arguments::OfferFlags;
use crate::command::context::Context;

pub struct Prepared {
    pub offer: Offer,
    pub provider: Provider,
    pub settings: Settings,
    pub settings_file: Option<Arc<SourceFile>>,
}

pub async fn prepare(context: &Context, flags: &OfferFlags, tell: &dyn Fn(&str)) -> Result<Prepared, Diagnostics> {
    let settings_file = context.root.settings_file()?;
    let settings = settings_file.as_ref().map_or_else(|| Ok(Settings::built_in()), Settings::with_file)?;
    let source = &flags.provider.source;
    let provider = provider::install(context, &flags.provider, tell)?;
    let schemas = provider.factory.schemas().await;
    let schemas = schemas.map_err(|problem| Diagnostic::error(problem.summary).detail(problem.detail).about(source))?;
    let offer = Offer::new(source.clone(), schemas, &flags.types, &settings)?;
    Ok(Prepared { offer, provider, settings, settings_file })
}

//! The flags of the operator's conversion webhook. The comments here are the help texts.

use clap::Args;
use settle_operator::conversion::WebhookUrl;

use super::operator::{ChosenProvider, namespace as label, provider};

#[derive(Args)]
pub struct ConversionFlags {
    /// Convert between the versions of the provider's CRDs, listening as in :9443
    #[arg(long, value_name = "ADDRESS", requires = "endpoint")]
    pub conversion_listen: Option<String>,
    /// The Service in the operator's namespace whose port 443 leads to -conversion-listen
    #[arg(long, value_name = "NAME", value_parser = label, group = "endpoint", requires = "conversion_listen")]
    pub conversion_service: Option<String>,
    /// Outside a cluster, where the API server reaches it, as in https://10.0.0.5:9443
    #[arg(long, value_name = "URL", group = "endpoint", requires = "conversion_listen")]
    pub conversion_url: Option<WebhookUrl>,
}

#[derive(Args)]
pub struct HandBackFlags {
    /// Such as hashicorp/aws
    #[arg(long, value_name = "SOURCE", value_parser = provider)]
    pub provider: ChosenProvider,
}

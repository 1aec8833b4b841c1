//! Which of Azure's clouds is meant, and where its services are.

use std::io;

use reqwest::Url;
use settle_service::Arguments;
use settle_syntax::Diagnostic;

use crate::web::{Web, during, secure_url, text_at};

const PUBLIC: Known = Known {
    login: "https://login.microsoftonline.com/",
    manager: "https://management.azure.com/",
    manager_resource: "https://management.core.windows.net/",
    storage_suffix: "core.windows.net",
    federation_audience: "api://AzureADTokenExchange",
};
const GOVERNMENT: Known = Known {
    login: "https://login.microsoftonline.us/",
    manager: "https://management.usgovcloudapi.net/",
    manager_resource: "https://management.core.usgovcloudapi.net/",
    storage_suffix: "core.usgovcloudapi.net",
    federation_audience: "api://AzureADTokenExchangeUSGov",
};
const CHINA: Known = Known {
    login: "https://login.chinacloudapi.cn/",
    manager: "https://management.chinacloudapi.cn/",
    manager_resource: "https://management.core.chinacloudapi.cn/",
    storage_suffix: "core.chinacloudapi.cn",
    federation_audience: "api://AzureADTokenExchangeChina",
};

pub(crate) struct Known {
    login: &'static str,
    manager: &'static str,
    manager_resource: &'static str,
    pub storage_suffix: &'static str,
    federation_audience: &'static str,
}

pub(crate) enum Environment {
    Named(&'static Known),
    DescribedBy { host: String },
}

pub(crate) struct Cloud {
    pub login: Url,
    /// Azure Resource Manager.
    pub manager: Url,
    /// What a token for it is asked for.
    pub manager_resource: String,
    pub storage_suffix: String,
}

impl Environment {
    pub fn new(arguments: Arguments) -> Result<Self, Diagnostic> {
        if let Some(host) = arguments.text_or("metadata_host", &["ARM_METADATA_HOST", "ARM_METADATA_HOSTNAME"]) {
            if host.contains("://") {
                return Err(arguments.invalid("metadata_host", "give a host's name, without `https://`"));
            }
            return Ok(Self::DescribedBy { host });
        }
        let name = arguments.text_or("environment", &["ARM_ENVIRONMENT"]).unwrap_or_default();
        Ok(Self::Named(match &*name.to_lowercase() {
            "" | "public" | "global" | "canary" => &PUBLIC,
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod" => &GOVERNMENT,
            "china" => &CHINA,
            _ => {
                let help =
                    "give `public`, `usgovernment` or `china`, here or in ARM_ENVIRONMENT, or set `metadata_host`";
                return Err(arguments.invalid("environment", help));
            }
        }))
    }

    pub async fn cloud(&self, web: &Web) -> io::Result<Cloud> {
        match self {
            Self::Named(known) => Ok(Cloud {
                login: secure_url(known.login)?,
                manager: secure_url(known.manager)?,
                manager_resource: known.manager_resource.to_owned(),
                storage_suffix: known.storage_suffix.to_owned(),
            }),
            Self::DescribedBy { host } => {
                Cloud::ask(host, web).await.map_err(during(&format!("cannot learn the cloud's addresses from {host}")))
            }
        }
    }
}

impl Cloud {
    async fn ask(host: &str, web: &Web) -> io::Result<Self> {
        let url = secure_url(&format!("https://{host}/metadata/endpoints?api-version=2023-11-01"))?;
        let answer = web.json(|client| client.get(url.clone())).await?;
        Ok(Self {
            login: secure_url(&text_at(&answer, "/authentication/loginEndpoint")?)?,
            // Not every description repeats the address that gives it.
            manager: secure_url(&text_at(&answer, "/resourceManager").unwrap_or_else(|_| format!("https://{host}")))?,
            manager_resource: text_at(&answer, "/authentication/audiences/0")?,
            storage_suffix: text_at(&answer, "/suffixes/storage")?,
        })
    }

    /// Whom another issuer's ID token may be for. tofu 1.11 asks for the public cloud's audience in every cloud.
    pub fn federation_audiences(&self) -> impl Iterator<Item = &'static str> {
        let own = [&GOVERNMENT, &CHINA].into_iter().find(|known| known.login == self.login.as_str());
        own.into_iter().chain([&PUBLIC]).map(|known| known.federation_audience)
    }
}

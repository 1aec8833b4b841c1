//! The names that protocols 5 and 6 give to calls.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5,
    V6,
}

#[derive(Clone, Copy, Debug)]
pub enum Method {
    Schemas,
    IdentitySchemas,
    ValidateProvider,
    Configure,
    ValidateManaged,
    ValidateData,
    ValidateEphemeral,
    ValidateAction,
    ValidateList,
    Upgrade,
    UpgradeIdentity,
    Read,
    Plan,
    Apply,
    Import,
    Move,
    ReadData,
    Open,
    Renew,
    Close,
    PlanAction,
    InvokeAction,
    List,
    GenerateConfig,
    Functions,
    CallFunction,
    Interrupt,
    ShutDown,
    StreamOutput,
}

impl Method {
    pub fn path(self, protocol: Protocol) -> &'static str {
        macro_rules! provider {
            ($both:literal) => {
                provider!($both, $both)
            };
            ($five:literal, $six:literal) => {
                match protocol {
                    Protocol::V5 => concat!("/tfplugin5.Provider/", $five),
                    Protocol::V6 => concat!("/tfplugin6.Provider/", $six),
                }
            };
        }
        match self {
            Method::Schemas => provider!("GetSchema", "GetProviderSchema"),
            Method::IdentitySchemas => provider!("GetResourceIdentitySchemas"),
            Method::ValidateProvider => provider!("PrepareProviderConfig", "ValidateProviderConfig"),
            Method::Configure => provider!("Configure", "ConfigureProvider"),
            Method::ValidateManaged => provider!("ValidateResourceTypeConfig", "ValidateResourceConfig"),
            Method::ValidateData => provider!("ValidateDataSourceConfig", "ValidateDataResourceConfig"),
            Method::ValidateEphemeral => provider!("ValidateEphemeralResourceConfig"),
            Method::ValidateAction => provider!("ValidateActionConfig"),
            Method::ValidateList => provider!("ValidateListResourceConfig"),
            Method::Upgrade => provider!("UpgradeResourceState"),
            Method::UpgradeIdentity => provider!("UpgradeResourceIdentity"),
            Method::Read => provider!("ReadResource"),
            Method::Plan => provider!("PlanResourceChange"),
            Method::Apply => provider!("ApplyResourceChange"),
            Method::Import => provider!("ImportResourceState"),
            Method::Move => provider!("MoveResourceState"),
            Method::ReadData => provider!("ReadDataSource"),
            Method::Open => provider!("OpenEphemeralResource"),
            Method::Renew => provider!("RenewEphemeralResource"),
            Method::Close => provider!("CloseEphemeralResource"),
            Method::PlanAction => provider!("PlanAction"),
            Method::InvokeAction => provider!("InvokeAction"),
            Method::List => provider!("ListResource"),
            Method::GenerateConfig => provider!("GenerateResourceConfig"),
            Method::Functions => provider!("GetFunctions"),
            Method::CallFunction => provider!("CallFunction"),
            Method::Interrupt => provider!("Stop", "StopProvider"),
            Method::ShutDown => "/plugin.GRPCController/Shutdown",
            Method::StreamOutput => "/plugin.GRPCStdio/StreamStdio",
        }
    }

    /// The provider's own name for the call.
    pub fn name(self, protocol: Protocol) -> &'static str {
        self.path(protocol).rsplit('/').next().unwrap_or_default()
    }
}

//! Which source gives the credentials, and which roles are assumed with them. A source that fails has no fallback,
//! so the backend never acts as someone else by accident.

use aws_config::sso::SsoCredentialsProvider;
use aws_credential_types::Credentials;
use settle_net::variable;
use settle_service::Arguments;
use settle_syntax::Diagnostic;

use crate::container::Container;
use crate::instance::Instance;
use crate::login::Login;
use crate::network::Network;
use crate::profiles::{KEY_ID, SECRET, TOKEN};
use crate::role::{Role, Token};
use crate::sso;

/// Each of them gives a profile its credentials.
const RIVAL_SETTINGS: [&str; 4] =
    ["source_profile", "credential_source", "web_identity_token_file", "credential_process"];
const SSO_SETTINGS: [&str; 5] = ["sso_session", "sso_start_url", "sso_region", "sso_account_id", "sso_role_name"];

pub(crate) enum Source {
    Keys(Credentials),
    /// A command line for the shell.
    Process(String),
    WebIdentity(Role, Token),
    SingleSignOn(Box<SsoCredentialsProvider>),
    Login(Box<Login>),
    Container(Container),
    Instance(Instance),
}

pub(crate) struct Chain {
    pub source: Source,
    /// Each is assumed with the credentials before it.
    pub roles: Vec<Role>,
}

impl Chain {
    pub fn new(arguments: Arguments, network: &Network) -> Result<Self, Diagnostic> {
        let mut chain = match source_before_profiles(arguments)? {
            Some(source) => Self { source, roles: Vec::new() },
            None => Profile { name: &network.profiles.chosen, arguments, network }.chain(&[])?,
        };
        chain.roles.extend(Role::of_backend(arguments)?);
        Ok(chain)
    }
}

fn source_before_profiles(arguments: Arguments) -> Result<Option<Source>, Diagnostic> {
    match (arguments.text("access_key"), arguments.text("secret_key"), arguments.text("token")) {
        (Some(id), Some(secret), token) => return Ok(Some(keys(id, secret, token))),
        (Some(_), None, _) => return Err(arguments.invalid("access_key", "add `secret_key`")),
        (None, Some(_), _) => return Err(arguments.invalid("secret_key", "add `access_key`")),
        (None, None, Some(_)) => return Err(arguments.invalid("token", "add `access_key` and `secret_key`")),
        (None, None, None) => {}
    }
    if let Some(identity) = arguments.nested("assume_role_with_web_identity") {
        return Ok(Some(Source::WebIdentity(Role::of_web_identity(identity)?, Token::new(identity)?)));
    }
    // A profile that the backend names outranks the environment.
    if arguments.text("profile").is_some() {
        return Ok(None);
    }
    match (environment_keys(), variable("AWS_WEB_IDENTITY_TOKEN_FILE")) {
        (None, Some(file)) => {
            let arn = variable("AWS_ROLE_ARN").ok_or_else(|| {
                Diagnostic::error("AWS_WEB_IDENTITY_TOKEN_FILE is set without a role").help("set AWS_ROLE_ARN")
            })?;
            Ok(Some(Source::WebIdentity(Role::new(arn, variable("AWS_ROLE_SESSION_NAME")), Token::File(file.into()))))
        }
        (keys, _) => Ok(keys),
    }
}

fn keys(id: String, secret: String, token: Option<String>) -> Source {
    Source::Keys(Credentials::new(id, secret, token, None, "keys"))
}

fn environment_keys() -> Option<Source> {
    let id = variable("AWS_ACCESS_KEY_ID").or_else(|| variable("AWS_ACCESS_KEY"))?;
    let secret = variable("AWS_SECRET_ACCESS_KEY").or_else(|| variable("AWS_SECRET_KEY"))?;
    Some(keys(id, secret, variable("AWS_SESSION_TOKEN")))
}

#[derive(Clone, Copy)]
struct Profile<'a> {
    name: &'a str,
    arguments: Arguments<'a>,
    network: &'a Network<'a>,
}

impl Profile<'_> {
    fn get(self, key: &str) -> Option<String> {
        self.network.profiles.get_from(self.name, key).map(str::to_owned)
    }

    fn fault(self, cause: impl Into<String>, help: &str) -> Diagnostic {
        Diagnostic::error(format!("the AWS profile `{}` gives no credentials", self.name)).detail(cause).help(help)
    }

    fn required(self, key: &str) -> Result<String, Diagnostic> {
        self.get(key).ok_or_else(|| self.fault(format!("It has no `{key}`."), "add that setting to the profile"))
    }

    /// `dependents` are the profiles whose `source_profile` has led here.
    fn chain(self, dependents: &[&str]) -> Result<Chain, Diagnostic> {
        // A profile may be its own source, and then lends only what it has besides the role.
        let is_repeated = dependents.contains(&self.name);
        let keys = self.keys()?;
        let lends_keys = keys.is_some() && !dependents.is_empty();
        let rivals: Vec<_> = RIVAL_SETTINGS.into_iter().filter(|key| self.get(key).is_some()).collect();
        if let ([first, second, ..], false) = (&rivals[..], lends_keys) {
            return Err(self.fault(format!("It has both `{first}` and `{second}`."), "remove one of them"));
        }
        if rivals.iter().any(|key| *key != "credential_process") {
            self.required("role_arn")?;
        }
        let mut chain = match self.get("source_profile").filter(|_| !is_repeated && !lends_keys) {
            Some(name) if !self.network.profiles.has(&name) => {
                return Err(self.fault(format!("There is no profile `{name}`."), "correct `source_profile`"));
            }
            Some(name) => Profile { name: &name, ..self }.chain(&[dependents, &[self.name]].concat())?,
            None => {
                let source = match keys.map_or_else(|| self.other_source(), |keys| Ok(Some(keys)))? {
                    Some(source) => source,
                    None if dependents.is_empty() => self.container().map_or_else(|| self.instance(), Ok)?,
                    None => return Err(self.fault("It is a `source_profile`.", "give it keys or another source")),
                };
                let has_assumed_role = matches!(source, Source::WebIdentity(..));
                let chain = Chain { source, roles: Vec::new() };
                if has_assumed_role || is_repeated {
                    return Ok(chain);
                }
                chain
            }
        };
        chain.roles.extend(self.role()?);
        Ok(chain)
    }

    fn keys(self) -> Result<Option<Source>, Diagnostic> {
        if self.get(KEY_ID).is_none() && self.get(SECRET).is_none() {
            return Ok(None);
        }
        Ok(Some(keys(self.required(KEY_ID)?, self.required(SECRET)?, self.get(TOKEN))))
    }

    fn other_source(self) -> Result<Option<Source>, Diagnostic> {
        if let Some(kind) = self.get("credential_source") {
            return self.named_source(&kind).map(Some);
        }
        if let Some(file) = self.get("web_identity_token_file") {
            let role = Role::new(self.required("role_arn")?, self.get("role_session_name"));
            return Ok(Some(Source::WebIdentity(role, Token::File(file.into()))));
        }
        if SSO_SETTINGS.iter().any(|key| self.get(key).is_some()) {
            return self.single_sign_on().map(Some);
        }
        if let Some(session) = self.get("login_session") {
            return Ok(Some(Source::Login(Box::new(Login::new(&session, self.network)?))));
        }
        Ok(self.get("credential_process").map(Source::Process))
    }

    fn named_source(self, kind: &str) -> Result<Source, Diagnostic> {
        let (source, help) = match kind {
            "Ec2InstanceMetadata" => return self.instance(),
            "Environment" => (environment_keys(), "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
            "EcsContainer" => (self.container(), "run in a container that has a role"),
            _ => (None, "give `Environment`, `EcsContainer` or `Ec2InstanceMetadata`"),
        };
        source.ok_or_else(|| self.fault(format!("Its `credential_source`, {kind}, has none."), help))
    }

    fn container(self) -> Option<Source> {
        Container::find(&self.network.client).map(Source::Container)
    }

    fn instance(self) -> Result<Source, Diagnostic> {
        Instance::new(self.arguments, self.network).map(Source::Instance)
    }

    fn single_sign_on(self) -> Result<Source, Diagnostic> {
        let session = self.get("sso_session");
        let of_portal = |key: &str| match &session {
            Some(name) => (self.network.profiles.get_from(&format!("sso-session {name}"), key).map(str::to_owned))
                .ok_or_else(|| self.fault(format!("[sso-session {name}] has no `{key}`."), "run `aws configure sso`")),
            None => self.required(key),
        };
        let login = sso::Login {
            start_url: of_portal("sso_start_url")?,
            region: of_portal("sso_region")?,
            account: self.required("sso_account_id")?,
            role: self.required("sso_role_name")?,
            session,
        };
        Ok(Source::SingleSignOn(Box::new(sso::provider(login, self.network))))
    }

    fn role(self) -> Result<Option<Role>, Diagnostic> {
        let Some(arn) = self.get("role_arn") else { return Ok(None) };
        if self.get("mfa_serial").is_some() {
            return Err(self.fault("Its role needs an MFA code.", "use a `credential_process` that asks for the code"));
        }
        // STS refuses less than a quarter of an hour, and tofu leaves such a value out.
        let seconds = self.get("duration_seconds").filter(|text| text.parse().is_ok_and(|it: u32| it >= 900));
        let role = Role::new(arn, self.get("role_session_name"));
        Ok(Some(role.with("ExternalId", self.get("external_id")).with("DurationSeconds", seconds)))
    }
}

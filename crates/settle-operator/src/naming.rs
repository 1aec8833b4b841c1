//! Groups, kinds and field names, by upjet's conventions, so that Crossplane's manifests fit.

use kube::api::{ApiResource, GroupVersionKind};
use settle_converge::KindRule;
use settle_syntax::Diagnostic;

/// The version that is stored, and that the operator reads.
pub(crate) const VERSION: &str = "v1alpha1";
const PROVIDER_CONFIG_VERSION: &str = "v1beta1";
const LONGEST_LABEL: usize = 63;

/// Providers that Crossplane knows under another name.
const FAMILIES: [(&str, &str); 3] = [("azurerm", "azure"), ("google", "gcp"), ("google-beta", "gcp-beta")];

/// Words that keep this spelling in a kind. Field names have no such words.
const SPELLINGS: &str = "
    ACL ADM AI ALB AMI AMQP API APNS ASCII BGP CA CloudFormation CPU CSS DB DHCP DICOM DKIM DNS DNSSEC EBS EC2 EFS EOF
    FHIR FSX GCM GCP GID GraphQL GRPC GUID HAProxy HL7 HMAC HSM HTML HTTP HTTPS IAM ID IP IPSet IPv4 IPv6 ISCSI JSON KMS
    LB ML MySQL NAT NFS NodeJS OpenID PHP QPS RAM RDS RPC RTP SAML SIP SLA SLO SMB SMS SMTP SQL SSH SSL TCP TLS TS TTL
    UDP UI UID URI URL UTF8 UUID VM VoIP VPC VPN XML XMPP XSRF XSS";

/// `vpc_id` is `vpcId`, and `content_base64sha256` is `contentBase64Sha256`.
pub fn field_name(argument: &str) -> String {
    let mut words = argument.split('_');
    words.next().map(str::to_owned).into_iter().chain(words.map(capitalized)).collect()
}

/// A capital comes first and after each digit.
fn capitalized(word: &str) -> String {
    let previous = std::iter::once('0').chain(word.chars());
    word.chars()
        .zip(previous)
        .map(|(c, before)| if before.is_ascii_digit() { c.to_ascii_uppercase() } else { c })
        .collect()
}

fn kind_word(word: &str) -> String {
    let known = SPELLINGS.split_whitespace().find(|spelling| spelling.eq_ignore_ascii_case(word));
    known.map_or_else(|| capitalized(word), str::to_owned)
}

pub(crate) fn family(provider: &str) -> &str {
    FAMILIES.iter().find(|(name, _)| *name == provider).map_or(provider, |(_, family)| family)
}

pub(crate) fn root_group(provider: &str) -> String {
    format!("{}.upbound.io", family(provider))
}

/// The group under which Crossplane has the namespaced kinds.
pub(crate) fn namespaced_root_group(provider: &str) -> String {
    format!("{}.m.upbound.io", family(provider))
}

/// The first label and the root of one of a provider's groups. A root's own label is the family.
pub(crate) fn split_group<'g>(provider: &'g str, group: &'g str) -> Option<(&'g str, &'g str)> {
    let is_root = |group: &str| group == root_group(provider) || group == namespaced_root_group(provider);
    if is_root(group) { Some((family(provider), group)) } else { group.split_once('.').filter(|it| is_root(it.1)) }
}

/// What a field and its argument have in common, however their words are joined.
pub(crate) fn letters(name: &str) -> String {
    name.chars().filter(|c| !"_-".contains(*c)).map(|c| c.to_ascii_lowercase()).collect()
}

pub(crate) fn is_same_name(one: &str, other: &str) -> bool {
    let letters = |name| str::bytes(name).filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase());
    letters(one).eq(letters(other))
}

pub(crate) fn provider_config(provider: &str) -> ApiResource {
    api_resource(&root_group(provider), PROVIDER_CONFIG_VERSION, "ProviderConfig")
}

/// The second word is the group and the rest the kind. Of two words, as in `random_id`, the first is the group.
pub(crate) fn resource(provider: &str, type_name: &str, rule: &KindRule) -> Result<ApiResource, Diagnostic> {
    let words: Vec<&str> = type_name.split(['_', '-']).collect();
    let (group, kind) = match &words[..] {
        [_, group, kind @ ..] if !kind.is_empty() => (*group, kind),
        [group, kind] => (*group, std::slice::from_ref(kind)),
        one => (type_name, one),
    };
    let group = rule.group.clone().unwrap_or_else(|| group.to_lowercase());
    let kind = rule.kind.clone().unwrap_or_else(|| kind.iter().map(|word| kind_word(word)).collect());
    let refuse = |argument: &str, name: &str, demand: &str| {
        Diagnostic::error(format!("`{type_name}` would have the {argument} `{name}`, which Kubernetes does not accept"))
            .detail(format!("A {argument} has {demand}."))
            .help(format!("name it in settle.hcl: `kind \"{type_name}\" {{ {argument} = \"…\" }}`"))
    };
    if !is_label(&group) {
        return Err(refuse("group", &group, "up to 63 letters, digits and hyphens"));
    }
    if !kind.starts_with(|c: char| c.is_ascii_alphabetic()) || !is_label(&format!("{kind}List")) {
        return Err(refuse("kind", &kind, "up to 59 letters and digits, a letter first"));
    }
    // A rule that gives the provider's own name means the group of its `ProviderConfig`.
    let root = root_group(provider);
    let group = if rule.group.as_deref() == Some(family(provider)) { root } else { format!("{group}.{root}") };
    Ok(api_resource(&group, VERSION, &kind))
}

fn is_label(name: &str) -> bool {
    (1..=LONGEST_LABEL).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn api_resource(group: &str, version: &str, kind: &str) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), &plural(&kind.to_lowercase()))
}

fn plural(singular: &str) -> String {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| singular.ends_with(ending));
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if singular.ends_with("index") => format!("{}ices", &singular[..singular.len() - 2]),
        _ if ends_in(&["ss", "us", "alias", "x", "z", "ch", "sh"]) => format!("{singular}es"),
        _ if ends_in(&["s", "data"]) => singular.to_owned(),
        _ => format!("{singular}s"),
    }
}

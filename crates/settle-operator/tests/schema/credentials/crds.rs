use serde_json::Value as Json;
use settle_operator::crds;
use settle_provider::Block;

use crate::samples::offer;

fn keys(schema: &Json) -> String {
    Vec::from_iter(schema["properties"].as_object().unwrap().keys().map(String::as_str)).join(" ")
}

#[test]
fn each_provider_has_its_fields_and_sources() {
    let aws = "assumeRoleChain credentials endpoint reconciliationPolicy s3_use_path_style skip_credentials_validation \
               skip_metadata_api_check skip_region_validation skip_requesting_account_id";
    let azure =
        "clientID credentials environment msiEndpoint oidcTokenFilePath storageUseAzureAD subscriptionID tenantID";
    let common = "env fs secretRef source";
    for (provider, fields, inner, sources) in [
        ("acme", "credentials", common, ""),
        ("github", "credentials", common, ""),
        ("aws", aws, "env fs secretRef source webIdentity", " IRSA PodIdentity WebIdentity"),
        ("azurerm", azure, common, " SystemAssignedManagedIdentity UserAssignedManagedIdentity OIDCTokenFile"),
        (
            "google",
            "credentials projectID",
            "env fs impersonateServiceAccount secretRef source",
            " AccessToken ImpersonateServiceAccount",
        ),
    ] {
        let offer = offer(&format!("x/{provider}"), &[&format!("{provider}_a_b")], &Block::default(), "").unwrap();
        let definition = crds(&offer).next().unwrap();
        let spec = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        let credentials = &spec["properties"]["credentials"];
        assert_eq!((keys(spec).as_str(), keys(credentials).as_str()), (fields, inner));
        let words = credentials["properties"]["source"]["enum"].as_array().unwrap();
        let words = Vec::from_iter(words.iter().filter_map(Json::as_str)).join(" ");
        assert_eq!(words, format!("Secret None Environment InjectedIdentity Filesystem{sources}"));
        assert_eq!(
            (spec["required"].to_string(), credentials["required"].to_string()),
            (r#"["credentials"]"#.into(), r#"["source"]"#.into())
        );
    }
}

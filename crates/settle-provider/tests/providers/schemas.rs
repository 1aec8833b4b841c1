//! Schemas, and their cache.

use std::fs;
use std::sync::Arc;

use settle_provider::{Kind, Nesting, PluginFactory, ProviderFactory, SchemaCache};
use settle_sys::Stamp;

use crate::support::Sandbox;

async fn managed_types(sandbox: &Sandbox) -> String {
    sandbox.factory().schemas().await.expect("schemas").type_names(Kind::Managed).join(" ")
}

#[tokio::test]
async fn blocks_and_nested_attributes_are_decoded_once() {
    let tls = Sandbox::running("hashicorp/tls").factory().schemas().await.unwrap();
    let certificate = tls.resource(Kind::Managed, "tls_self_signed_cert").unwrap();
    assert_eq!(certificate.block.blocks["subject"].nesting, Nesting::List);
    assert!(Arc::ptr_eq(&certificate, &tls.resource(Kind::Managed, "tls_self_signed_cert").unwrap()));
    assert!(tls.resource(Kind::Data, "tls_self_signed_cert").is_none());

    let restapi = Sandbox::running("mastercard/restapi").factory().schemas().await.unwrap();
    let object = restapi.resource(Kind::Managed, "restapi_object").unwrap();
    let (nesting, search) = object.block.attributes["read_search"].nested.as_ref().unwrap();
    assert!(*nesting == Nesting::Single && search.attributes.contains_key("search_key"));
}

#[tokio::test]
async fn the_process_that_gave_the_schemas_becomes_the_first_instance() {
    let sandbox = Sandbox::running("hashicorp/null");
    let factory = sandbox.factory();
    let (schemas, first) = tokio::join!(factory.schemas(), factory.start());
    assert!(schemas.is_ok() && first.is_ok());
    assert_eq!(sandbox.starts().len(), 1);
    factory.start().await.unwrap();
    assert_eq!(sandbox.starts().len(), 2);
}

/// No process can start in a folder that is not there.
async fn is_cached(sandbox: &Sandbox) -> bool {
    let [plugin, folder, cache] = ["plugin", "missing", "cache"].map(|name| sandbox.path().join(name));
    let cache = SchemaCache { folder: cache, package: None };
    PluginFactory::new(plugin, "my-test", "1.0.0".into(), folder, Some(cache)).schemas().await.is_ok()
}

#[tokio::test]
async fn cached_schemas_start_no_process_until_the_executable_changes() {
    let sandbox = Sandbox::linked_to("hashicorp/null");
    assert!(!is_cached(&sandbox).await);
    assert_eq!(managed_types(&sandbox).await, "null_resource");
    assert!(is_cached(&sandbox).await);
    assert_eq!(managed_types(&sandbox).await, "null_resource");
    sandbox.link_to("hashicorp/local");
    assert!(managed_types(&sandbox).await.contains("local_file"));
}

/// The plugin of `own` as part of a checked package, with the cache of `first`.
fn of_package(own: &Sandbox, first: &Sandbox) -> PluginFactory {
    let plugin = own.path().join("plugin");
    let package = Some(("h1:same".into(), Stamp::of(&plugin).expect("a plugin")));
    let cache = SchemaCache { folder: first.path().join("cache"), package };
    PluginFactory::new(plugin, "my-test", "1.0.0".into(), own.path().into(), Some(cache))
}

#[tokio::test]
async fn folders_with_one_package_ask_once_even_if_the_cache_cannot_be_written() {
    let [first, second] = ["hashicorp/null"; 2].map(Sandbox::linked_to);
    fs::write(first.path().join("cache"), "not a folder").unwrap();
    let factories = [of_package(&first, &first), of_package(&second, &first)];
    let (one, other) = tokio::join!(factories[0].schemas(), factories[1].schemas());
    assert!(Arc::ptr_eq(&one.unwrap(), &other.unwrap()));
}

#[tokio::test]
async fn an_executable_that_was_replaced_after_its_check_does_not_speak_for_the_package() {
    let [first, second] = ["hashicorp/null"; 2].map(Sandbox::linked_to);
    let replaced = of_package(&first, &first);
    first.link_to("hashicorp/local");
    assert!(replaced.schemas().await.unwrap().resource(Kind::Managed, "local_file").is_some());
    let schemas = of_package(&second, &first).schemas().await.unwrap();
    assert_eq!(schemas.type_names(Kind::Managed).join(" "), "null_resource");
}

#[tokio::test]
async fn the_schemas_of_a_script_are_not_cached() {
    let sandbox = Sandbox::running("hashicorp/null");
    assert_eq!(managed_types(&sandbox).await, "null_resource");
    assert_eq!(managed_types(&sandbox).await, "null_resource");
    assert_eq!(sandbox.starts().len(), 2);
}

#[tokio::test]
async fn a_damaged_cache_is_replaced() {
    let sandbox = Sandbox::linked_to("hashicorp/null");
    managed_types(&sandbox).await;
    let file = fs::read_dir(sandbox.path().join("cache/schemas")).unwrap().next().unwrap().unwrap().path();
    let intact = fs::read(&file).unwrap();
    let mut renamed = intact.clone();
    renamed[intact.windows(13).position(|name| name == b"null_resource").unwrap()] = b'b';
    for damaged in [&renamed[..], &intact[..intact.len() / 2], &[]] {
        fs::write(&file, damaged).unwrap();
        assert!(!is_cached(&sandbox).await);
        assert_eq!(managed_types(&sandbox).await, "null_resource");
        assert!(is_cached(&sandbox).await);
    }
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_is_done_without() {
    let sandbox = Sandbox::linked_to("hashicorp/null");
    fs::write(sandbox.path().join("cache"), "not a folder").unwrap();
    assert_eq!(managed_types(&sandbox).await, "null_resource");
}

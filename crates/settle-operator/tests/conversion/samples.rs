use serde_json::{Map, Value as Json, json};
use settle_operator::conversion::Versions;

/// A schema from a sketch: `"string"`, `[ITEM]`, `{"*": VALUE}` for a map, or an object of fields.
fn schema(sketch: &Json) -> Json {
    match sketch {
        Json::Array(item) => json!({"type": "array", "items": schema(&item[0])}),
        Json::Object(map) if map.contains_key("*") => {
            json!({"type": "object", "additionalProperties": schema(&map["*"])})
        }
        Json::Object(fields) => {
            let properties: Map<_, _> = fields.iter().map(|(name, it)| (name.clone(), schema(it))).collect();
            json!({"type": "object", "properties": properties})
        }
        name if name == "any" => json!({"x-kubernetes-preserve-unknown-fields": true}),
        name => json!({"type": name}),
    }
}

pub struct Crd {
    group: String,
    pub versions: Versions,
}

impl Crd {
    pub fn new(sketches: &[Json]) -> Self {
        Self::named("servers.compute.acme.upbound.io", sketches)
    }

    /// The versions are `v1`, `v2` and so on, and the last is stored. A sketch is both `forProvider` and `atProvider`.
    pub fn named(name: &str, sketches: &[Json]) -> Self {
        let version = |(sketch, number): (&Json, usize)| {
            let schema = schema(&json!({"spec": {"forProvider": sketch}, "status": {"atProvider": sketch}}));
            let (name, is_stored) = (format!("v{number}"), number == sketches.len());
            json!({"name": name, "storage": is_stored, "schema": {"openAPIV3Schema": schema}})
        };
        let (plural, group) = name.split_once('.').unwrap();
        let versions: Vec<Json> = sketches.iter().zip(1..).map(version).collect();
        let spec = json!({"group": group, "names": {"kind": "Thing", "plural": plural}, "versions": versions});
        let text = json!({"metadata": {"name": name}, "spec": spec}).to_string();
        Self { group: group.to_owned(), versions: Versions::parse(&text).unwrap() }
    }

    pub fn object(&self, version: u8, for_provider: Json) -> Json {
        let (api_version, spec) = (format!("{}/v{version}", self.group), json!({"forProvider": for_provider}));
        json!({"apiVersion": api_version, "kind": "Thing", "metadata": {"name": "one"}, "spec": spec})
    }

    #[track_caller]
    pub fn convert(&self, object: &Json, version: u8) -> Json {
        self.versions.convert(object, &format!("{}/v{version}", self.group)).unwrap()
    }

    /// Also checks the way back, and returns the converted object.
    #[track_caller]
    pub fn check(&self, from: u8, given: Json, to: u8, expected: Json) -> Json {
        let object = self.object(from, given);
        let converted = self.convert(&object, to);
        assert_eq!(converted["spec"]["forProvider"], expected);
        assert_eq!(self.convert(&converted, from), object, "on the way back");
        converted
    }
}

pub fn annotation(object: &Json, name: &str) -> Json {
    object["metadata"]["annotations"][name].as_str().map_or(Json::Null, |text| serde_json::from_str(text).unwrap())
}

pub fn unconverted(object: &Json) -> Json {
    annotation(object, "settle/unconverted")
}

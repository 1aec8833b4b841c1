//! External names, and the import ids that they lead to.

use settle_value::{Step, Value};

use super::binding::Binding;
use crate::fields;

/// What joins the parts of an id.
const SEPARATORS: [char; 5] = ['/', ':', ',', '|', '#'];

impl Binding {
    /// Crossplane's external name of an object: as a rule its name if that is chosen, and otherwise its id.
    pub fn crossplanes_name(&self, value: &Value) -> Option<String> {
        let special = self.rule.external_name.as_ref().and_then(|template| template.render(value));
        let special = special.filter(|it| it.marks().is_empty()).as_ref().and_then(fields::text_of);
        special
            .or_else(|| self.name_of(value).filter(|_| self.is_found_by_name()))
            .or_else(|| text(value, self.id_attribute()?))
    }

    /// A few kinds take their name from the object's, and still get an id from the server.
    pub fn is_found_by_name(&self) -> bool {
        self.name_argument.is_some() && !matches!(self.rule.import_id, Some(None))
    }

    /// The name argument's value, without its prefix.
    pub fn name_of(&self, value: &Value) -> Option<String> {
        let name = text(value, self.name_argument.as_deref()?)?;
        Some(name.strip_prefix(self.name_prefix()).unwrap_or(&name).to_owned())
    }

    /// The name argument's value for an external name.
    pub fn name_from(&self, external_name: &str) -> String {
        let name = self.without_region(external_name);
        format!("{}{}", self.name_prefix(), name.strip_prefix(self.name_prefix()).unwrap_or(name))
    }

    fn name_prefix(&self) -> &str {
        self.rule.name_prefix.as_deref().unwrap_or_default()
    }

    pub fn id_attribute(&self) -> Option<&str> {
        let mut names = self.rule.id_attribute.as_deref().into_iter().chain(["id", "arn"]);
        names.find(|name| self.block().attributes.contains_key(*name))
    }

    /// The import id that an object's arguments give, if its type has such a rule. `provider` is for the templates.
    pub fn id_from_arguments(&self, value: &Value, provider: Value) -> Option<String> {
        let Some(template) = &self.rule.import_id else { return self.settings.sure_id(&self.ty.name, value) };
        let attributes = value.entries()?.iter().map(|(name, value)| (name.clone(), value.clone()));
        let id = template.as_ref()?.render(&Value::object(attributes.chain([("provider".into(), provider)])))?;
        id.as_str().filter(|_| id.marks().is_empty()).map(str::to_owned)
    }

    /// Whether creating a lost object again gives it the external name that it had.
    pub fn is_named_by_arguments(&self, value: &Value) -> bool {
        let has_rule = self.rule.import_id.as_ref().is_some_and(Option::is_some) || self.rule.derives_id == Some(true);
        self.is_found_by_name() || has_rule || self.settings.sure_id(&self.ty.name, value).is_some()
    }

    /// An import looks in the provider's own region, unless the id names another.
    pub fn in_region(&self, id: &str, region: Option<&str>) -> String {
        match region.filter(|_| self.has_regional_ids() && self.without_region(id) == id) {
            Some(region) => format!("{id}@{region}"),
            None => id.to_owned(),
        }
    }

    pub fn without_region<'i>(&self, id: &'i str) -> &'i str {
        let is_region = |text: &str| {
            let is_plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
            is_plain && text.matches('-').count() >= 2 && text.ends_with(|c: char| c.is_ascii_digit())
        };
        id.rsplit_once('@').filter(|(_, end)| self.has_regional_ids() && is_region(end)).map_or(id, |(id, _)| id)
    }

    fn has_regional_ids(&self) -> bool {
        self.ty.name.starts_with("aws_") && self.takes_region()
    }

    /// Whether an object that was found some other way is the one of this external name.
    pub fn is_called(&self, value: &Value, external_name: &str) -> bool {
        let name = self.without_region(external_name);
        let own_ids = [self.name_of(value), self.crossplanes_name(value), self.settings.sure_id(&self.ty.name, value)];
        let ids = self.id_attribute().into_iter().chain(["arn"]).map(|attribute| text(value, attribute));
        let ids: Vec<String> = own_ids.into_iter().chain(ids).flatten().collect();
        let ends_id = |id: &String| id.strip_suffix(name).is_some_and(|start| start.ends_with(SEPARATORS));
        let is_attribute =
            |part: &str| value.children().any(|(_, it)| fields::text_of(it).is_some_and(|it| it == part));
        ids.iter().any(|id| self.without_region(id) == name)
            || (self.name_argument.is_none()
                && (ids.iter().any(ends_id) || is_attribute(name) || name.split(SEPARATORS).all(is_attribute)))
    }

    /// Fails if an object that was found is not in the region that its spec names.
    pub fn check_region(&self, value: &Value, wanted: Option<&str>) -> Result<(), String> {
        match wanted.zip(text(value, "region")).filter(|_| self.has_regional_ids()) {
            Some((wanted, lives)) if wanted != lives => Err(format!(
                "spec.forProvider.region is {wanted}, but the external object is in {lives}: correct the region or the \
                 external name, or make a new object for that region"
            )),
            _ => Ok(()),
        }
    }

    /// `value` with its id set, for a read.
    pub fn with_id(&self, value: &Value, id: &str) -> Value {
        let attribute = self.id_attribute().map(|name| Step::Attribute(name.into()));
        value.map_children(|step, it| if Some(step) == attribute { Value::string(id) } else { it.clone() })
    }
}

fn text(value: &Value, attribute: &str) -> Option<String> {
    value.get(attribute).filter(|it| it.marks().is_empty()).and_then(fields::text_of).filter(|text| !text.is_empty())
}

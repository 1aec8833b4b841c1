//! `mock_provider` blocks, the files that they read, and the three kinds of override.

use settle_address::{Mode, Target};
use settle_lang::uses;
use settle_syntax::{Block, Body, Diagnostic, Expr, parse_file};
use settle_value::Str;

use super::Decoder;
use super::run::is_second_keyword;
use crate::content::{Content, Decoded, Schema, constant_text, duplicate};
use crate::decode::take_alias;
use crate::files::join;
use crate::{Mock, Override, Reading, StandIn, TestProvider};

const DATA: Schema = Schema {
    attributes: &[],
    blocks: &[("mock_resource", 1), ("mock_data", 1), ("override_resource", 0), ("override_data", 0)],
    is_open: false,
};

const PROVIDER: Schema = Schema { attributes: &["alias", "source", "for_each", "override_during"], ..DATA };

const DEFAULTS: Schema = Schema { attributes: &["defaults", "override_during"], blocks: &[], is_open: false };
const RESOURCE: Schema = Schema { attributes: &["target", "values", "override_during"], ..DEFAULTS };
const MODULE: Schema = Schema { attributes: &["target", "outputs", "override_during"], ..DEFAULTS };

impl Decoder<'_> {
    pub(super) fn mock_provider(&mut self, local_name: Str, block: Block) -> Decoded<TestProvider> {
        let mut content = PROVIDER.read_block(block)?;
        let alias = take_alias(&mut content)?;
        let for_each = self.only_in(Reading::OpenTofu, content.optional("for_each"));
        if let (Some(for_each), None) = (&for_each, &alias) {
            let error = Diagnostic::error("a default provider configuration cannot have `for_each`");
            return Err(error.at(&for_each.span).help("give it an `alias`").into());
        }
        let in_plan = self.is_known_in_plan(&mut content, false)?;
        let mut mock = self.mock(&mut content, in_plan)?;
        if let Some(source) = self.only_in(Reading::Terraform, content.optional("source")) {
            // What the block itself says wins.
            let shared = self.shared_mock(&source, in_plan)?;
            for (key, stand_in) in shared.defaults {
                mock.defaults.entry(key).or_insert(stand_in);
            }
            mock.overrides.splice(..0, shared.overrides);
        }
        let body = Body::empty(&content.header);
        Ok(TestProvider { local_name, alias, for_each, header: content.header, body, mock: Some(mock) })
    }

    /// All the `.tfmock.hcl` files of a folder, as one.
    fn shared_mock(&mut self, source: &Expr, in_plan: bool) -> Decoded<Mock> {
        let folder = join(".", &constant_text(source, "source")?);
        let mut names = self.files.list(&folder).map_err(|error| {
            Diagnostic::error(format!("cannot read the folder of mock data `{folder}`"))
                .at(&source.span)
                .detail(error.to_string())
                .help("check the path, which starts from the root module")
        })?;
        names.retain(|it| !it.starts_with('.') && (it.ends_with(".tfmock.hcl") || it.ends_with(".tfmock.json")));
        names.sort();
        let mut all = DATA.read(Body::empty(&source.span), source.span.clone())?;
        for name in names {
            let body = parse_file(&self.files.read(&join(&folder, &name))?)?;
            all.known.blocks.extend(DATA.read(body, source.span.clone())?.known.blocks);
        }
        self.mock(&mut all, in_plan)
    }

    fn mock(&mut self, content: &mut Content, in_plan: bool) -> Decoded<Mock> {
        let mut mock = Mock { overrides: self.overrides(content, in_plan)?, ..Mock::default() };
        for (kind, mode) in [("mock_resource", Mode::Managed), ("mock_data", Mode::Data)] {
            for block in content.blocks(kind) {
                let type_name = block.labels.first().map(|label| label.text.clone()).unwrap_or_default();
                let stand_in = self.stand_in(DEFAULTS.read_block(block)?, "defaults", in_plan)?;
                if let Some(first) = mock.defaults.get(&(mode, type_name.clone())) {
                    return Err(duplicate(&format!("`{kind} \"{type_name}\"`"), &stand_in.header, &first.header).into());
                }
                mock.defaults.insert((mode, type_name), stand_in);
            }
        }
        Ok(mock)
    }

    pub(super) fn overrides(&mut self, owner: &mut Content, in_plan: bool) -> Decoded<Vec<Override>> {
        let kinds = [
            ("override_resource", Some(Mode::Managed), "a managed resource"),
            ("override_data", Some(Mode::Data), "a data source"),
            ("override_module", None, "a module"),
        ];
        let mut all: Vec<Override> = Vec::new();
        for (kind, mode, noun) in kinds {
            let (schema, argument) = if mode.is_some() { (RESOURCE, "values") } else { (MODULE, "outputs") };
            for block in owner.blocks(kind) {
                let mut content = schema.read_block(block)?;
                let written = content.required("target")?.to_native()?;
                let target = Target::from_expr(&written)?;
                let found = if let Target::Resource(instance) = &target { Some(instance.resource.mode) } else { None };
                if found != mode {
                    let error = Diagnostic::error(format!("`{target}` is not {noun}")).at(&written.span);
                    return Err(error
                        .help("use `override_resource`, `override_data` or `override_module` to suit")
                        .into());
                }
                self.only_in(Reading::Terraform, target.has_keys().then_some(()));
                if let Some(first) = all.iter().find(|first| first.target == target) {
                    let what = format!("the override of `{target}`");
                    return Err(duplicate(&what, &content.header, &first.stand_in.header).into());
                }
                all.push(Override { target, stand_in: self.stand_in(content, argument, in_plan)? });
            }
        }
        Ok(all)
    }

    fn stand_in(&mut self, mut content: Content, argument: &str, in_plan: bool) -> Decoded<StandIn> {
        let values = content.optional(argument);
        self.only_in(Reading::Terraform, values.as_ref().filter(|values| !uses(values).is_empty()));
        Ok(StandIn { is_known_in_plan: self.is_known_in_plan(&mut content, in_plan)?, values, header: content.header })
    }

    fn is_known_in_plan(&mut self, content: &mut Content, default: bool) -> Decoded<bool> {
        let chosen = is_second_keyword(content, "override_during", ["apply", "plan"])?;
        Ok(self.only_in(Reading::Terraform, chosen).unwrap_or(default))
    }
}

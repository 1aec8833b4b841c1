//! Fields that a later version has under another name. Schemas cannot tell these from one removed and one added.

use serde_json::Value as Json;

use super::annotations::Entries;
use super::fit::fit_whole;
use super::path::Path;
use super::shape::Shape;

const SPEC_SECTIONS: [&str; 2] = ["spec.forProvider", "spec.initProvider"];
const STATUS_SECTION: &str = "status.atProvider";
const SECTION_DEPTH: usize = 2;

pub struct Rename {
    former: &'static str,
    present: &'static str,
    /// The former and the present name of a key in each item of a list.
    item_key: Option<(&'static str, &'static str)>,
}

const fn renamed(former: &'static str, present: &'static str) -> Rename {
    Rename { former, present, item_key: None }
}

/// By the name of the CRD. A field that vacates a name comes before the one that takes it.
const RENAMES: &[(&str, &[Rename])] = &[
    (
        "attachments.autoscaling.aws.upbound.io",
        &[
            renamed("albTargetGroupArn", "lbTargetGroupArn"),
            renamed("albTargetGroupArnRef", "lbTargetGroupArnRef"),
            renamed("albTargetGroupArnSelector", "lbTargetGroupArnSelector"),
        ],
    ),
    (
        "autoscalinggroups.autoscaling.aws.upbound.io",
        &[Rename { former: "tags", present: "tag", item_key: Some(("propagate_at_launch", "propagateAtLaunch")) }],
    ),
    (
        "clusters.kafka.aws.upbound.io",
        &[renamed("brokerNodeGroupInfo.ebsVolumeSize", "brokerNodeGroupInfo.storageInfo.ebsStorageInfo.volumeSize")],
    ),
    ("hoursofoperations.connect.aws.upbound.io", &[renamed("hoursOfOperationArn", "arn")]),
    ("instances.rds.aws.upbound.io", &[renamed("name", "dbName")]),
    ("queues.connect.aws.upbound.io", &[renamed("quickConnectIdsAssociated", "quickConnectIds")]),
    (
        "replicationgroups.elasticache.aws.upbound.io",
        &[
            renamed("availabilityZones", "preferredCacheClusterAzs"),
            renamed("clusterMode.numNodeGroups", "numNodeGroups"),
            renamed("clusterMode.replicasPerNodeGroup", "replicasPerNodeGroup"),
            renamed("clusterOperationMode", "clusterMode"),
            renamed("numberCacheClusters", "numCacheClusters"),
            renamed("replicationGroupDescription", "description"),
        ],
    ),
    ("routingprofiles.connect.aws.upbound.io", &[renamed("queueConfigsAssociated", "queueConfigs")]),
];

pub fn of(crd: &str) -> &'static [Rename] {
    RENAMES.iter().find(|(name, _)| *name == crd).map_or(&[], |(_, renames)| renames)
}

/// The older version mostly has both names. `noted` says which was written, so that a manifest reads back as it was
/// applied, and no field shows twice with only one of the two to be obeyed.
pub fn apply(renames: &[Rename], body: &mut Json, from: &Shape, to: &Shape, noted: &mut Entries) {
    for section in SPEC_SECTIONS.into_iter().chain([STATUS_SECTION]) {
        let fields: Vec<Field> = renames.iter().map(|rename| Field::new(section, rename)).collect();
        for field in fields.iter().filter(|it| from.has(&it.former) && !to.has(&it.former)) {
            let has_moved = field.forward(body, to);
            if has_moved && section != STATUS_SECTION && field.has_present_name(body, from) {
                noted.insert(field.former.to_string(), field.present.to_string().into());
            }
        }
        for field in fields.iter().rev().filter(|it| to.has(&it.former) && !from.has(&it.former)) {
            let was_written_so = noted.remove(&field.former.to_string()).is_some();
            let is_moved = was_written_so || !field.has_present_name(body, to);
            // Nobody writes a status back, so it can show both names.
            let is_copied = (is_moved || section == STATUS_SECTION) && field.copy_back(body, to);
            if is_copied && is_moved {
                field.present.remove(body, SECTION_DEPTH);
            }
        }
    }
}

struct Field {
    former: Path,
    present: Path,
    item_key: Option<(&'static str, &'static str)>,
}

impl Field {
    fn new(section: &str, rename: &Rename) -> Self {
        let path = |name| Path::dotted(&format!("{section}.{name}"));
        Self { former: path(rename.former), present: path(rename.present), item_key: rename.item_key }
    }

    /// Whether that version could hold the value under its present name.
    fn has_present_name(&self, body: &mut Json, version: &Shape) -> bool {
        let (value, shape) = (self.present.find(body), version.at(&self.present));
        shape.is_some_and(|shape| value.is_none_or(|value| fit_whole(value, shape).is_some()))
    }

    /// Two names with different values are left alone, so that the former ends up unconverted.
    fn forward(&self, body: &mut Json, to: &Shape) -> bool {
        let Some(shape) = to.at(&self.present) else { return false };
        let value = self.former.find(body).map(|value| with_item_key(value.clone(), self.item_key));
        let Some(value) = value.and_then(|value| fit_whole(&value, shape)) else { return false };
        let agrees = self.present.find(body).is_none_or(|other| fit_whole(other, shape).as_ref() == Some(&value));
        let has_moved = agrees && self.present.put(body, value);
        if has_moved {
            self.former.remove(body, SECTION_DEPTH);
        }
        has_moved
    }

    fn copy_back(&self, body: &mut Json, to: &Shape) -> bool {
        let item_key = self.item_key.map(|(former, present)| (present, former));
        let value = self.present.find(body).map(|value| with_item_key(value.clone(), item_key));
        let value = value.zip(to.at(&self.former)).and_then(|(value, shape)| fit_whole(&value, shape));
        value.is_some_and(|value| self.former.put(body, value))
    }
}

fn with_item_key(mut list: Json, names: Option<(&str, &str)>) -> Json {
    let Some((from, to)) = names else { return list };
    for item in list.as_array_mut().into_iter().flatten().filter_map(Json::as_object_mut) {
        if let Some(value) = item.remove(from) {
            item.insert(to.to_owned(), value);
        }
    }
    list
}

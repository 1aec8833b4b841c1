//! The remote objects, and what a write does to them.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::Instant;

use crate::stage::Log;

/// The resource types. They differ in what a look-up can know of an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The id is the name, and `settle.hcl` says so.
    Templated,
    /// The id is the name, and the provider's plan says so.
    Planned,
    /// The id is the name, which settle can only guess.
    Named,
    /// The server picks the id and lets names repeat, so a second create makes a second copy.
    Assigned,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields {
    pub id: String,
    /// A new name or zone needs a new object.
    pub name: String,
    pub zone: String,
    pub value: String,
    pub arn: String,
}

pub struct Remote {
    /// Tells apart the objects that have had one id.
    pub serial: u64,
    pub fields: Fields,
    pub born: Instant,
    /// Until then, reads give this instead.
    lagging: Option<(Instant, Option<Fields>)>,
}

pub struct Cloud {
    pub objects: BTreeMap<(Kind, String), Remote>,
    pub writes_in_flight: usize,
    /// An update gives the object a new `arn`, although the plan keeps the old one.
    changes_arns: bool,
    /// A write's answer repeats the request, so only a read shows that capitals were lowered.
    echoes_requests: bool,
    pub is_legacy: bool,
    last_serial: u64,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Templated, Kind::Planned, Kind::Named, Kind::Assigned];

    pub fn type_name(self) -> &'static str {
        match self {
            Kind::Templated => "sim_templated",
            Kind::Planned => "sim_planned",
            Kind::Named => "sim_named",
            Kind::Assigned => "sim_assigned",
        }
    }

    pub fn of(type_name: &str) -> Kind {
        Kind::ALL.into_iter().find(|kind| kind.type_name() == type_name).expect("a type of this provider")
    }
}

impl Fields {
    pub fn get(&self, attribute: &str) -> &str {
        match attribute {
            "id" => &self.id,
            "name" => &self.name,
            "zone" => &self.zone,
            "value" => &self.value,
            _ => &self.arn,
        }
    }
}

impl Cloud {
    pub fn new(random: &mut Rng) -> Self {
        let (changes_arns, echoes_requests, is_legacy) = (random.bool(), random.bool(), random.bool());
        Self { objects: BTreeMap::new(), writes_in_flight: 0, changes_arns, echoes_requests, is_legacy, last_serial: 0 }
    }

    pub fn find(&self, kind: Kind, id: &str) -> Option<&Remote> {
        self.objects.get(&(kind, id.to_owned()))
    }

    pub fn newest(&self, kind: Kind, name: &str) -> Option<&Fields> {
        let namesakes = self.objects.iter().filter(|(key, it)| key.0 == kind && it.fields.name == name);
        namesakes.map(|(_, it)| it).max_by_key(|it| it.serial).map(|it| &it.fields)
    }

    pub fn read(&self, kind: Kind, id: &str, log: &mut Log) -> Option<Fields> {
        let remote = self.find(kind, id)?;
        match &remote.lagging {
            Some((until, view)) if Instant::now() < *until => {
                log.reach(if view.is_some() { "call: read gave old values" } else { "call: read hid a new object" });
                view.clone()
            }
            _ => Some(remote.fields.clone()),
        }
    }

    /// The new object's serial, and what the API says of it.
    pub fn create(&mut self, kind: Kind, wish: &Fields, lag: Duration, log: &mut Log) -> (u64, Fields) {
        let serial = self.next_serial();
        let id = if kind == Kind::Assigned { format!("i-{serial:04}") } else { wish.name.clone() };
        let echo = Fields { id, arn: format!("arn{serial}"), ..wish.clone() };
        let fields = normalised(&echo, log);
        let remote = Remote {
            serial,
            fields: fields.clone(),
            born: Instant::now(),
            lagging: Some((Instant::now() + lag, None)),
        };
        self.objects.insert((kind, fields.id.clone()), remote);
        (serial, if self.echoes_requests { echo } else { fields })
    }

    pub fn update(&mut self, kind: Kind, wish: &Fields, lag: Duration, log: &mut Log) -> Option<Fields> {
        let new_arn = self.changes_arns.then(|| format!("arn{}", self.next_serial()));
        let remote = self.objects.get_mut(&(kind, wish.id.clone()))?;
        new_arn.iter().for_each(|_| log.reach("call: result broke the plan"));
        let arn = new_arn.unwrap_or_else(|| remote.fields.arn.clone());
        let echo = Fields { value: wish.value.clone(), arn, ..remote.fields.clone() };
        let old = std::mem::replace(&mut remote.fields, normalised(&echo, log));
        remote.lagging = Some((Instant::now() + lag, Some(old)));
        Some(if self.echoes_requests { echo } else { remote.fields.clone() })
    }

    pub fn delete(&mut self, kind: Kind, id: &str) -> Option<Remote> {
        self.objects.remove(&(kind, id.to_owned()))
    }

    fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }
}

fn normalised(wish: &Fields, log: &mut Log) -> Fields {
    let fields = Fields { zone: wish.zone.to_lowercase(), value: wish.value.to_lowercase(), ..wish.clone() };
    if fields != *wish {
        log.reach("call: value was normalised");
    }
    fields
}

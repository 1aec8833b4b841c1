//! The partitions of AWS, which share neither accounts nor domains.

#[derive(PartialEq, Eq)]
pub(super) struct Partition {
    pub id: &'static str,
    /// A region that every account has.
    pub home: &'static str,
    pub domain: &'static str,
    /// What its regions have before their direction and number.
    areas: &'static [&'static str],
}

pub(super) const STANDARD: &Partition = &Partition {
    id: "aws",
    home: "us-east-1",
    domain: "amazonaws.com",
    areas: &["af", "ap", "ca", "eu", "il", "me", "mx", "sa", "us"],
};

const ALL: [&Partition; 8] = [
    STANDARD,
    &Partition { id: "aws-cn", home: "cn-northwest-1", domain: "amazonaws.com.cn", areas: &["cn"] },
    &Partition { id: "aws-us-gov", home: "us-gov-west-1", domain: "amazonaws.com", areas: &["us-gov"] },
    &Partition { id: "aws-eusc", home: "eusc-de-east-1", domain: "amazonaws.eu", areas: &["eusc-de"] },
    &Partition { id: "aws-iso", home: "us-iso-east-1", domain: "c2s.ic.gov", areas: &["us-iso"] },
    &Partition { id: "aws-iso-b", home: "us-isob-east-1", domain: "sc2s.sgov.gov", areas: &["us-isob"] },
    &Partition { id: "aws-iso-e", home: "eu-isoe-west-1", domain: "cloud.adc-e.uk", areas: &["eu-isoe"] },
    &Partition { id: "aws-iso-f", home: "us-isof-south-1", domain: "csp.hci.ic.gov", areas: &["us-isof"] },
];

impl Partition {
    pub fn named(id: &str) -> Option<&'static Self> {
        ALL.into_iter().find(|partition| partition.id == id)
    }

    /// Nothing for a name that is not AWS's, as a compatible service may have.
    pub fn of(region: &str) -> Option<&'static Self> {
        let (rest, number) = region.rsplit_once('-')?;
        let (area, _direction) = rest.rsplit_once('-')?;
        number.parse::<u8>().ok()?;
        ALL.into_iter().find(|partition| partition.areas.contains(&area))
    }
}

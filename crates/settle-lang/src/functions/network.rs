//! Arithmetic on IP prefixes.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;
use settle_value::{Type, Value};

use super::CallError;
use super::signature::{Arguments, Function, NUMBER, Outcome, STRING, string_list};
use crate::involved::brief;

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("cidrcontains", [STRING, STRING], Type::Bool, contains).nullable(),
        Function::new("cidrhost", [STRING, NUMBER], Type::String, host),
        Function::new("cidrnetmask", [STRING], Type::String, netmask),
        Function::new("cidrsubnet", [STRING, NUMBER, NUMBER], Type::String, subnet),
        Function::new("cidrsubnets", [STRING], Type::list(Type::String), subnets).variadic(NUMBER),
    ]
}

#[derive(Clone, Copy)]
struct Prefix {
    first: u128,
    length: u32,
    /// 32 or 128.
    bits: u32,
}

/// The number whose lowest `count` bits are set.
fn ones(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

/// Leading zeros are allowed, and do not mean octal.
fn decimal(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn parse_v4(text: &str) -> Option<Ipv4Addr> {
    let octets: [u8; 4] = text.split('.').map(decimal).collect::<Option<Vec<_>>>()?.try_into().ok()?;
    Some(octets.into())
}

impl Prefix {
    fn of_address(text: &str) -> Option<Self> {
        let (first, bits) = match parse_v4(text) {
            Some(address) => (address.to_bits().into(), 32),
            None => (text.parse::<Ipv6Addr>().ok()?.to_bits(), 128),
        };
        Some(Self { first, length: bits, bits })
    }

    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once('/')?;
        let (address, length) = (Self::of_address(address)?, u32::from(decimal(length)?));
        Some(Self { first: address.first & !ones(address.bits.checked_sub(length)?), length, ..address })
    }

    fn host_mask(self) -> u128 {
        ones(self.bits - self.length)
    }

    fn last(self) -> u128 {
        self.first | self.host_mask()
    }

    /// An IPv4 prefix written within IPv6 counts as IPv4.
    fn unmapped(self) -> Self {
        match Ipv6Addr::from_bits(self.first).to_ipv4_mapped() {
            Some(address) if self.length >= 96 => {
                Self { first: address.to_bits().into(), length: self.length - 96, bits: 32 }
            }
            _ => self,
        }
    }

    fn address(self) -> String {
        match self.unmapped() {
            Self { first, bits: 32, .. } => Ipv4Addr::from_bits(first as u32).to_string(),
            Self { first, .. } => Ipv6Addr::from_bits(first).to_string(),
        }
    }

    /// The first subnet that is longer by the number of bits in an argument.
    fn extended(self, args: &Arguments<'_>, position: usize) -> Outcome<Self> {
        let spare = self.bits - self.length;
        match u32::try_from(args.count(position)?) {
            Ok(added) if added <= spare => Ok(Self { length: self.length + added, ..self }),
            _ => Err(CallError::at(position, format!("{self} can be extended by at most {spare} bit(s)"))),
        }
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address(), self.unmapped().length)
    }
}

fn network(args: &Arguments<'_>) -> Outcome<Prefix> {
    Prefix::parse(args.text(0))
        .ok_or_else(|| CallError::at(0, format!("{} is not a prefix such as \"10.0.0.0/16\"", brief(&args[0]))))
}

fn contains(args: &Arguments<'_>) -> Outcome {
    let outer = network(args)?.unmapped();
    let inner = Prefix::of_address(args.text(1)).or_else(|| Prefix::parse(args.text(1)));
    let inner =
        inner.ok_or_else(|| CallError::at(1, format!("{} is not an address or a prefix", brief(&args[1]))))?.unmapped();
    if outer.bits != inner.bits {
        return Err(CallError::at(1, "one is IPv4 and the other IPv6"));
    }
    Ok(Value::bool(outer.first <= inner.first && inner.last() <= outer.last()))
}

fn host(args: &Arguments<'_>) -> Outcome {
    let (prefix, number) = (network(args)?, args.big_integer(1)?);
    let offset = if number < IBig::ZERO { &number + prefix.host_mask() + 1u8 } else { number.clone() };
    let offset = u128::try_from(offset).ok().filter(|offset| *offset <= prefix.host_mask());
    let offset = offset.ok_or_else(|| CallError::at(1, format!("{prefix} has no host number {number}")))?;
    Ok(Value::string(Prefix { first: prefix.first | offset, length: prefix.bits, ..prefix }.address()))
}

fn netmask(args: &Arguments<'_>) -> Outcome {
    match network(args)? {
        prefix @ Prefix { bits: 32, .. } => {
            Ok(Value::string(Ipv4Addr::from_bits(!prefix.host_mask() as u32).to_string()))
        }
        _ => Err(CallError::at(0, "only IPv4 prefixes have a netmask")),
    }
}

fn subnet(args: &Arguments<'_>) -> Outcome {
    let outer = network(args)?;
    let number = args.big_integer(2)?;
    // With fewer bits, tofu shortens the prefix and leaves its address alone.
    if let Ok(length) = u32::try_from(args.integer(1)?.saturating_add(outer.length.into()))
        && length < outer.length
        && number.is_zero()
    {
        return Ok(Value::string(Prefix { length, ..outer }.to_string()));
    }
    let inner = outer.extended(args, 1)?;
    let added = inner.length - outer.length;
    let index = u128::try_from(&number).ok().filter(|index| *index <= ones(added));
    let index =
        index.ok_or_else(|| CallError::at(2, format!("{added} bit(s) cannot hold the subnet number {number}")))?;
    let first = inner.first | index.checked_shl(inner.bits - inner.length).unwrap_or(0);
    Ok(Value::string(Prefix { first, ..inner }.to_string()))
}

fn subnets(args: &Arguments<'_>) -> Outcome {
    let outer = network(args)?;
    let mut free = Some(outer.first);
    let allocate = |position: usize| {
        let inner = outer.extended(args, position)?;
        if !(1..=32).contains(&(inner.length - outer.length)) {
            return Err(CallError::at(position, "a subnet extends the prefix by 1 to 32 bits"));
        }
        let first = free.and_then(|free| free.checked_next_multiple_of(inner.host_mask() + 1));
        let first = first.filter(|first| *first <= outer.last());
        let first = first.ok_or_else(|| CallError::at(position, format!("{outer} has no room for this subnet")))?;
        let allocated = Prefix { first, ..inner };
        free = allocated.last().checked_add(1);
        Ok(allocated.to_string())
    };
    (1..args.len()).map(allocate).collect::<Outcome<Vec<_>>>().map(string_list)
}

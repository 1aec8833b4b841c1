//! Timestamps in the form of RFC 3339.

pub(super) mod duration;
mod layout;

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use settle_value::{Type, Value};

use super::CallError;
use super::signature::{Arguments, Function, Outcome, STRING, blame};
use crate::involved::brief;

pub(super) fn functions() -> Vec<Function> {
    let stamp = |time| Value::string(Moment { local: Offset::UTC.to_datetime(time), offset_minutes: 0 }.to_string());
    vec![
        Function::new("timestamp", [], Type::String, move |_| Ok(stamp(Timestamp::now()))).impure(),
        Function::new("plantimestamp", [], Type::String, move |args| {
            Ok(args.context.environment.plan_time.map_or(Value::unknown(Type::String), stamp))
        }),
        Function::new("formatdate", [STRING, STRING], Type::String, |args| {
            layout::render(args.text(0), &moment(args, 1)?).map(Value::string).map_err(blame(0))
        }),
        Function::new("timeadd", [STRING, STRING], Type::String, add).nullable(),
        Function::new("timecmp", [STRING, STRING], Type::Number, |args| {
            Ok(Value::number(moment(args, 0)?.since_year_zero().cmp(&moment(args, 1)?.since_year_zero()) as i64))
        }),
    ]
}

/// A time on the clock of some zone.
pub(super) struct Moment {
    pub local: DateTime,
    pub offset_minutes: i64,
}

impl Moment {
    pub fn parse(text: &str) -> Option<Self> {
        let (clock, rest) = text.split_at_checked(19)?;
        let fraction = rest.strip_prefix('.').map_or(0, |rest| 1 + rest.bytes().take_while(u8::is_ascii_digit).count());
        let (fraction, zone) = rest.split_at(fraction);
        if !has_shape(clock, "0000-00-00T00:00:00") || clock.ends_with("60") {
            return None;
        }
        let offset_minutes = match zone.split_at_checked(1)? {
            ("Z", "") => 0,
            (sign @ ("+" | "-"), offset) if has_shape(offset, "00:00") => {
                let hours = offset[..2].parse::<i64>().ok().filter(|hours| *hours < 24)?;
                let minutes = offset[3..].parse::<i64>().ok().filter(|minutes| *minutes < 60)?;
                (hours * 60 + minutes) * if sign == "-" { -1 } else { 1 }
            }
            _ => return None,
        };
        let local = [clock, fraction.get(..10).unwrap_or(fraction)].concat().parse().ok()?;
        Some(Self { local, offset_minutes })
    }

    fn since_year_zero(&self) -> SignedDuration {
        self.local.duration_since(DateTime::ZERO) - SignedDuration::from_mins(self.offset_minutes)
    }

    fn offset(&self, separator: &str) -> String {
        let (sign, minutes) = (if self.offset_minutes < 0 { '-' } else { '+' }, self.offset_minutes.abs());
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }

    fn zone(&self) -> String {
        if self.offset_minutes == 0 { "Z".to_owned() } else { self.offset(":") }
    }
}

/// To the whole second.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}{}", self.local, self.zone())
    }
}

/// Whether `text` equals `shape`, with any digit in place of each `0`.
fn has_shape(text: &str, shape: &str) -> bool {
    text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(shape.bytes())
}

fn moment(args: &Arguments<'_>, position: usize) -> Outcome<Moment> {
    Moment::parse(args.text(position)).ok_or_else(|| {
        CallError::at(
            position,
            format!("{} is not a timestamp such as \"2030-01-31T23:59:00Z\"", brief(&args[position])),
        )
    })
}

fn add(args: &Arguments<'_>) -> Outcome {
    let start = moment(args, 0)?;
    let duration = duration::parse(args.text(1)).ok_or_else(|| {
        CallError::at(
            1,
            format!("{} is not a duration such as \"1h30m\"; the units are ns, us, ms, s, m and h", brief(&args[1])),
        )
    })?;
    let local = start.local.checked_add(duration).map_err(|_| CallError::new("the result is beyond the year 9999"))?;
    Ok(Value::string(Moment { local, ..start }.to_string()))
}

//! Between binary floats and decimal digits.

use std::fmt;

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};

use super::float::Float;

const MOST_DECIMAL_EXPONENT: u64 = 100_000;

/// `0.DIGITS × 10^point`. The digits are ASCII, neither start nor end with a zero, and are empty for zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decimal {
    pub negative: bool,
    pub digits: Vec<u8>,
    pub point: i64,
}

impl Decimal {
    /// Keeps the first `count` digits, rounding half to even.
    pub fn rounded(self, count: i64) -> Decimal {
        let Ok(count) = usize::try_from(count) else { return self.cut(0, false) };
        let up = match self.digits.get(count..) {
            Some([b'5']) => count > 0 && self.digits[count - 1] % 2 == 1,
            Some([next, ..]) => *next >= b'5',
            _ => false,
        };
        self.cut(count, up)
    }

    fn cut(mut self, count: usize, up: bool) -> Decimal {
        self.digits.truncate(count);
        let dropped = if up { b'9' } else { b'0' };
        while self.digits.pop_if(|digit| *digit == dropped).is_some() {}
        match self.digits.last_mut() {
            Some(last) => *last += u8::from(up),
            None if up => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            None => self.point = 0,
        }
        self
    }

    /// The digit at a position counted from the first one, and zero outside them.
    pub fn digit(&self, position: i64) -> char {
        usize::try_from(position).ok().and_then(|position| self.digits.get(position)).map_or('0', |d| char::from(*d))
    }

    fn magnitude_key(&self) -> (i64, &[u8]) {
        (self.point, &self.digits)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let run = |from: i64, to: i64| (from..to).map(|position| self.digit(position)).collect::<String>();
        let whole = if self.point > 0 { run(0, self.point) } else { "0".to_owned() };
        let fraction = run(self.point, self.digits.len() as i64);
        write!(
            f,
            "{}{whole}{}{fraction}",
            if self.negative { "-" } else { "" },
            if fraction.is_empty() { "" } else { "." }
        )
    }
}

/// Reads digits with an optional point and exponent.
pub(super) fn parse(text: &str, precision: u16) -> Option<Float> {
    let (significand, exponent) = match text.split_once(['e', 'E']) {
        Some((significand, exponent)) => (significand, i64::from(exponent.parse::<i32>().ok()?)),
        None => (text, 0),
    };
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let exponent = exponent - fraction.len() as i64;
    let is_in_range = exponent.unsigned_abs().max((whole.len() + fraction.len()) as u64) <= MOST_DECIMAL_EXPONENT;
    if !is_in_range || !whole.bytes().chain(fraction.bytes()).all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let integer = Float::new([whole, fraction].concat().parse::<IBig>().ok()?, 0);
    let scale = Float::new(IBig::from(10).pow(exponent.unsigned_abs() as usize), 0);
    Some(if exponent < 0 { integer.divide(&scale, precision) } else { integer.multiply(&scale).rounded(precision) })
}

pub(super) fn exact(float: &Float) -> Decimal {
    expand(float.magnitude(), float.exponent)
}

fn expand(mantissa: UBig, exponent: i64) -> Decimal {
    let shift = exponent.unsigned_abs() as usize;
    let integer = if exponent < 0 { mantissa * UBig::from(5u8).pow(shift) } else { mantissa << shift };
    let digits = integer.to_string().into_bytes();
    let count = digits.len();
    Decimal { negative: false, digits, point: count as i64 + exponent.min(0) }.cut(count, false)
}

/// The fewest digits that lie within half a unit in the last place of `float`.
pub(super) fn shortest(float: &Float, precision: u16) -> Decimal {
    let value = exact(float);
    if value.digits.is_empty() {
        return value;
    }
    let shift = (usize::from(precision) + 1).saturating_sub(float.significant_bits());
    let (halves, exponent) = (float.magnitude() << shift, float.exponent - shift as i64);
    let (lower, upper) = (expand(&halves - UBig::ONE, exponent), expand(&halves + UBig::ONE, exponent));
    // A tie reads back as the even neighbour, so an even value owns both ends of its interval.
    let owns_ends = !halves.bit(1);
    let is_within = |candidate: &Decimal| {
        let key = candidate.magnitude_key();
        let (low, high) = (lower.magnitude_key(), upper.magnitude_key());
        (low < key && key < high) || (owns_ends && (key == low || key == high))
    };
    let shared = lower.digits.iter().zip(&upper.digits).take_while(|(a, b)| a == b).count();
    for count in shared.min(lower.digits.len() - 1) + 1..value.digits.len() {
        let (down, up) = (value.clone().cut(count, false), value.clone().cut(count, true));
        match (is_within(&down), is_within(&up)) {
            (true, true) => return value.rounded(count as i64),
            (true, false) => return down,
            (false, true) => return up,
            (false, false) => {}
        }
    }
    value
}

//! Durations such as `-1.5h` and `2h45m`.

use jiff::SignedDuration;

/// `None` also beyond 64 bits of nanoseconds, which is about 292 years.
pub fn parse(text: &str) -> Option<SignedDuration> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut total = 0i64;
    loop {
        let (number, unit);
        (number, rest) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        total = total.checked_add(nanoseconds(number, unit)?)?;
        if rest.is_empty() {
            return Some(SignedDuration::from_nanos(if text.starts_with('-') { -total } else { total }));
        }
    }
}

fn nanoseconds(number: &str, unit: &str) -> Option<i64> {
    let unit: i64 = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let integer = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<i64>().ok() };
    let fraction = fraction.get(..18).unwrap_or(fraction);
    let part = integer(fraction)? as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
    integer(whole)?.checked_mul(unit)?.checked_add(part as i64)
}

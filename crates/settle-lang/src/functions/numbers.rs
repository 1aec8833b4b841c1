//! Functions of numbers.

use dashu_int::{IBig, UBig};
use settle_value::{Number, Type, Value};

use super::CallError;
use super::signature::{ANY, Arguments, Function, NUMBER, Outcome, Returns, blame, wrong_type};
use crate::involved::brief;

const MOST_RANGE_ELEMENTS: usize = 1024;
const MOST_INTEGER_DIGITS: usize = 50_000;

pub(super) fn functions() -> Vec<Function> {
    let unary = |name, operation: fn(&Number) -> Number| {
        Function::new(name, [NUMBER], Type::Number, move |args| Ok(Value::number(operation(&args.number(0)))))
    };
    let on_doubles = |name, operation: fn(f64, f64) -> f64| {
        Function::new(name, [NUMBER, NUMBER], Type::Number, move |args| {
            defined(Number::from_f64(operation(double(args, 0)?, double(args, 1)?)))
        })
    };
    vec![
        unary("abs", Number::abs).marked_once_known(),
        unary("ceil", Number::ceil),
        unary("floor", Number::floor),
        on_doubles("log", |number, base| natural_log(number) / natural_log(base)),
        on_doubles("pow", power),
        Function::new("signum", [NUMBER], Type::Number, |args| Ok(Value::number(args.integer(0)?.signum()))),
        Function::new("min", [], Type::Number, |args| extreme(numbers(args).min())).variadic(NUMBER),
        Function::new("max", [], Type::Number, |args| extreme(numbers(args).max())).variadic(NUMBER),
        Function::new("parseint", [ANY, NUMBER], Returns::Depending(parsed_type), parse_integer),
        Function::new("range", [], Type::list(Type::Number), range).variadic(NUMBER),
        Function::new("sum", [ANY], Type::Number, sum),
    ]
}

fn numbers<'a>(args: &'a Arguments<'_>) -> impl Iterator<Item = &'a Number> {
    args.iter().filter_map(Value::as_number)
}

fn extreme(found: Option<&Number>) -> Outcome {
    found.cloned().map(Value::number).ok_or_else(|| CallError::new("expected at least one number"))
}

fn defined(number: Option<Number>) -> Outcome {
    number.map(Value::number).ok_or_else(|| CallError::new("the result is not a number"))
}

fn double(args: &Arguments<'_>, position: usize) -> Outcome<f64> {
    let number = args.number(position);
    let double = number.to_f64();
    if double.is_infinite() && !number.is_infinite() {
        return Err(CallError::at(position, "the number is too large for a 64-bit float"));
    }
    Ok(double)
}

/// The classic series in `s = f / (2 + f)`. The system's logarithm rounds otherwise, and every digit reaches the state.
fn natural_log(x: f64) -> f64 {
    if !(x.is_finite() && x > 0.0) {
        return x.ln();
    }
    let coefficient = |bits: u64| f64::from_bits(bits);
    let odd = [0x3FE5_5555_5555_5593, 0x3FD2_4924_9422_9359, 0x3FC7_4664_96CB_03DE, 0x3FC2_F112_DF3E_5244];
    let even = [0x3FD9_9999_9997_FA04, 0x3FCC_71C5_1D8E_78AF, 0x3FC3_9A09_D078_C69F];
    let (ln2_high, ln2_low) = (coefficient(0x3FE6_2E42_FEE0_0000), coefficient(0x3DEA_39EF_3579_3C76));
    let (mut fraction, mut exponent) = libm::frexp(x);
    if fraction < std::f64::consts::FRAC_1_SQRT_2 {
        (fraction, exponent) = (fraction * 2.0, exponent - 1);
    }
    let (f, k) = (fraction - 1.0, f64::from(exponent));
    let s = f / (2.0 + f);
    let (s2, s4) = (s * s, (s * s) * (s * s));
    let series = |terms: &[u64]| terms.iter().rev().fold(0.0, |sum, term| coefficient(*term) + s4 * sum);
    let remainder = s2 * series(&odd) + s4 * series(&even);
    let half_square = 0.5 * f * f;
    k * ln2_high - ((half_square - (s * (half_square + remainder) + k * ln2_low)) - f)
}

/// A Taylor series of a sixteenth of the reduced argument, squared four times, as tofu has it on x86-64.
fn exponential(x: f64) -> f64 {
    let (ln2_high, ln2_low) = (f64::from_bits(0x3FE6_2E42_FEFA_3000), f64::from_bits(0x3D53_DE6A_F278_ECE6));
    let doublings = (x * std::f64::consts::LOG2_E).round_ties_even();
    let small = (-doublings).mul_add(ln2_low, (-doublings).mul_add(ln2_high, x)) / 16.0;
    let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let excess = small * factorials.iter().fold(0.0, |sum: f64, factorial| sum.mul_add(small, 1.0 / factorial));
    let excess = (0..3).fold(excess, |excess, _| excess * (excess + 2.0));
    libm::ldexp(excess.mul_add(excess + 2.0, 1.0), doublings as i32)
}

/// Squares repeatedly for the whole part of the exponent, which rounds as tofu does and `powf` does not.
fn power(base: f64, exponent: f64) -> f64 {
    if base == 0.0 || !base.is_finite() || exponent.abs() >= 2f64.powi(63) || (base < 0.0 && exponent.fract() != 0.0) {
        return base.powf(exponent);
    }
    if exponent.abs() == 0.5 {
        return if exponent > 0.0 { base.sqrt() } else { 1.0 / base.sqrt() };
    }
    let (mut whole, mut part) = (exponent.abs().trunc() as u64, exponent.abs().fract());
    if part > 0.5 {
        (whole, part) = (whole + 1, part - 1.0);
    }
    let (mut result, mut scale) = (if part == 0.0 { 1.0 } else { exponential(part * natural_log(base)) }, 0);
    let (mut square, mut square_scale) = libm::frexp(base);
    while whole != 0 {
        if square_scale.abs() > 1 << 12 {
            return base.powf(exponent);
        }
        if whole & 1 == 1 {
            (result, scale) = (result * square, scale + square_scale);
        }
        (square, square_scale, whole) = (square * square, square_scale * 2, whole >> 1);
        if square < 0.5 {
            (square, square_scale) = (square * 2.0, square_scale - 1);
        }
    }
    if exponent < 0.0 { libm::ldexp(1.0 / result, -scale) } else { libm::ldexp(result, scale) }
}

fn parsed_type(args: &Arguments<'_>) -> Outcome<Type> {
    if args[0].ty() == Type::String { Ok(Type::Number) } else { Err(wrong_type(0, "a string", &args[0])) }
}

fn parse_integer(args: &Arguments<'_>) -> Outcome {
    parsed_type(args)?;
    let base = u8::try_from(args.integer(1)?).ok().filter(|base| (2..=62).contains(base));
    let base = base.ok_or_else(|| CallError::at(1, "the base must be from 2 to 62"))?;
    let text = args.text(0);
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if digits.len() > MOST_INTEGER_DIGITS {
        return Err(CallError::at(0, format!("the text is longer than the limit of {MOST_INTEGER_DIGITS} digits")));
    }
    let magnitude = digits.bytes().try_fold(UBig::ZERO, |sum, byte| {
        let digit = match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base > 36 { 36 } else { 10 },
            _ => return None,
        };
        (digit < base).then(|| sum * base + digit)
    });
    let magnitude = magnitude.filter(|_| !digits.is_empty()).map(IBig::from);
    let magnitude =
        magnitude.ok_or_else(|| CallError::at(0, format!("{} is not an integer in base {base}", brief(&args[0]))))?;
    let integer = if text.starts_with('-') { -magnitude } else { magnitude };
    Ok(i64::try_from(&integer).map_or_else(|_| Value::number(integer), Value::number))
}

fn range(args: &Arguments<'_>) -> Outcome {
    let (start, end) = match args.len() {
        1 => (Number::from(0), args.number(0)),
        2 | 3 => (args.number(0), args.number(1)),
        count => return Err(CallError::new(format!("expected 1 to 3 arguments, found {count}"))),
    };
    let step = if args.len() == 3 { args.number(2) } else { Number::from(if end < start { -1 } else { 1 }) };
    let descends = step.is_negative() && !step.is_zero();
    if if descends { end > start } else { end < start } {
        return Err(CallError::at(1, "the step leads away from the end"));
    }
    let mut items = Vec::new();
    let mut next = start;
    while if descends { next > end } else { next < end } {
        if items.len() == MOST_RANGE_ELEMENTS {
            return Err(CallError::new(format!("a range may have at most {MOST_RANGE_ELEMENTS} elements")));
        }
        items.push(Value::number(next.clone()));
        next = next.checked_add(&step).ok_or_else(|| CallError::new("the range is not made of numbers"))?;
    }
    Ok(Value::list(Type::Number, items))
}

fn sum(args: &Arguments<'_>) -> Outcome {
    let items = args[0].items().ok_or_else(|| wrong_type(0, "a list, set or tuple", &args[0]))?;
    if !args[0].is_wholly_known() {
        return Ok(Value::unknown(Type::Number));
    }
    let mut terms = items.iter().map(|item| {
        let converted = item.convert(&Type::Number).map_err(blame(0))?;
        converted.as_number().cloned().ok_or_else(|| CallError::at(0, "an element is null"))
    });
    let mut total = Some(terms.next().ok_or_else(|| CallError::at(0, "there is nothing to add up"))??);
    for term in terms {
        let term = term?;
        total = total.and_then(|total| total.checked_add(&term));
    }
    defined(total)
}

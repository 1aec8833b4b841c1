//! What the text of a YAML scalar stands for.

use std::sync::LazyLock;

use libyaml_safer::ScalarStyle;
use regex::Regex;
use settle_value::{Number, Type, Value};

use crate::functions::encoding::from_base64;
use crate::functions::time::Moment;

pub(super) const CORE_TAGS: &str = "tag:yaml.org,2002:";

pub(super) fn resolve(text: &str, tag: Option<&str>, style: ScalarStyle) -> Result<Value, String> {
    let kind = match tag.map(|tag| (tag, tag.strip_prefix(CORE_TAGS))) {
        None => None,
        Some((_, Some(kind @ ("str" | "bool" | "int" | "float" | "null" | "timestamp" | "binary")))) => Some(kind),
        Some((_, Some("merge"))) if text == "<<" => return Ok(Value::string("<<")),
        Some((tag, _)) => return Err(format!("the tag `{tag}` is not supported")),
    };
    match (kind, style) {
        (Some("binary"), _) => return from_base64(text).map(|_| Value::string(text)),

        (None, ScalarStyle::Literal | ScalarStyle::Folded) if text.is_empty() => return Ok(Value::null(Type::String)),
        (Some("str"), _)
        | (_, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted)
        | (None, ScalarStyle::Literal | ScalarStyle::Folded) => {
            return Ok(Value::string(text));
        }
        _ => {}
    }
    let value = match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::null(Type::Dynamic),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Value::bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Value::bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Value::number(Number::infinity(false)),
        "-.inf" | "-.Inf" | "-.INF" => Value::number(Number::infinity(true)),
        ".nan" | ".NaN" | ".NAN" if kind.is_none() => return Err("NaN is not supported".to_owned()),
        _ => {
            let moment = timestamp(text).filter(|_| matches!(kind, None | Some("timestamp")));
            let digits = if matches!(kind, Some("int" | "float")) { &text.replace('_', "") } else { text };
            match (moment, number(digits), kind) {
                (Some(moment), ..) => Value::string(moment.to_string()),
                (_, Some(number), _) => Value::number(number),
                (.., None) => Value::string(text),
                (.., Some("null")) => Value::null(Type::Dynamic),
                (.., Some(kind)) => return Err(format!("the text is not a valid `!!{kind}`")),
            }
        }
    };
    Ok(value)
}

fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let in_base = |prefix: &str, radix: u32| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+'))?;
        u64::from_str_radix(digits, radix).ok().map(Number::from)
    };
    in_base("0x", 16).or_else(|| in_base("0o", 8)).or_else(|| Number::parse(text))
}

fn timestamp(text: &str) -> Option<Moment> {
    static SHAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let clock = r"([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(?:[.,][0-9]+)?";
        let zone = r"(Z|[-+][0-9]{2}:[0-9]{2})";
        Regex::new(&format!(r"^([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}})(?:[Tt]{clock}{zone}| +{clock})?$")).ok()
    });
    text.get(4..5).filter(|separator| *separator == "-")?;
    let captures = SHAPE.as_ref()?.captures(text)?;
    let mut parts = captures.iter().skip(1).flatten().map(|part| part.as_str());
    let [year, month, day, hour, minute, second] = std::array::from_fn(|_| parts.next().unwrap_or("0"));
    let zone = parts.next().unwrap_or("Z");
    Moment::parse(&format!("{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute:0>2}:{second:0>2}{zone}"))
}

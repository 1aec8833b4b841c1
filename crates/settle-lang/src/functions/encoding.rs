//! Base64, character sets and URL escapes.

use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::{PAD, STANDARD};
use base64::{Engine, alphabet};
use encoding_rs::Encoding;
use settle_value::{Type, Value};

use super::CallError;
use super::signature::{Arguments, Function, Outcome, STRING, blame};
use crate::involved::brief;

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::on_text("base64encode", |text| Ok(to_base64(text.as_bytes()))),
        Function::on_text("base64decode", |text| utf8(from_base64(text)?)).marked_once_known(),
        Function::on_text("urlencode", |text| Ok(url_encode(text))),
        Function::on_text("urldecode", url_decode),
        Function::new("textencodebase64", [STRING, STRING], Type::String, encode_text),
        Function::new("textdecodebase64", [STRING, STRING], Type::String, decode_text),
    ]
}

pub(super) fn to_base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// Line breaks are passed over.
pub(super) fn from_base64(text: &str) -> Result<Vec<u8>, String> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    LENIENT.decode(text.replace(['\r', '\n'], "")).map_err(|error| format!("not valid base64: {error}"))
}

fn utf8(bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes).map_err(|_| "the result is not UTF-8 text".to_owned())
}

fn url_encode(text: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for byte in text.bytes() {
        match byte {
            b' ' => encoded.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => encoded.push(char::from(byte)),
            _ => encoded.push_str(&format!("%{byte:02X}")),
        }
    }
    encoded
}

fn url_decode(text: &str) -> Result<String, String> {
    let mut decoded = Vec::with_capacity(text.len());
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        let mut digit = || bytes.next().and_then(|b| char::from(b).to_digit(16)).ok_or("a `%` needs two hex digits");
        decoded.push(match byte {
            b'+' => b' ',
            b'%' => (digit()? * 16 + digit()?) as u8,
            _ => byte,
        });
    }
    Ok(String::from_utf8_lossy(&decoded).into_owned())
}

/// The names are IANA's. `encoding_rs` follows the web's, where some of them stand for a Windows superset.
#[derive(Clone, Copy)]
enum Charset {
    /// The first so many code points, one byte each.
    Direct(u32),
    Utf16 {
        is_big_endian: bool,
        has_mark: bool,
    },
    Table(&'static Encoding),
}

fn charset(args: &Arguments<'_>) -> Outcome<Charset> {
    let name = args.text(1).trim().to_ascii_lowercase();
    let table = Encoding::for_label_no_replacement(name.as_bytes());
    let is_web_only = ["x-", "cp125", "iso8859"].iter().any(|prefix| name.starts_with(prefix))
        || ["utf8", "ascii", "sjis", "gb2312"].contains(&&*name);
    Ok(match (name.as_str(), table) {
        ("us-ascii" | "us" | "ansi_x3.4-1968" | "iso646-us" | "ibm367" | "cp367" | "csascii", _) => {
            Charset::Direct(0x80)
        }
        ("iso-8859-1" | "iso_8859-1" | "iso_8859-1:1987" | "latin1" | "l1" | "ibm819" | "cp819" | "csisolatin1", _) => {
            Charset::Direct(0x100)
        }
        ("utf-16" | "csutf16", _) => Charset::Utf16 { is_big_endian: true, has_mark: true },
        ("utf-16be" | "csutf16be", _) => Charset::Utf16 { is_big_endian: true, has_mark: false },
        ("utf-16le" | "csutf16le", _) => Charset::Utf16 { is_big_endian: false, has_mark: false },
        (_, Some(table)) if !is_web_only && table.output_encoding() == table => Charset::Table(table),
        _ => return Err(CallError::at(1, format!("{} is not the IANA name of a supported encoding", brief(&args[1])))),
    })
}

fn encode_text(args: &Arguments<'_>) -> Outcome {
    let text = args.text(0);
    let bytes = match charset(args)? {
        Charset::Direct(count) => text.chars().map(|c| (u32::from(c) < count).then_some(c as u8)).collect(),
        Charset::Utf16 { is_big_endian, has_mark } => {
            let units = has_mark.then_some(0xFEFF).into_iter().chain(text.encode_utf16());
            Some(units.flat_map(if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
        }
        Charset::Table(table) => {
            let (bytes, _, is_lossy) = table.encode(text);
            (!is_lossy).then(|| bytes.into_owned())
        }
    };
    let bytes: Vec<u8> = bytes.ok_or_else(|| CallError::at(0, "the text has characters that the encoding lacks"))?;
    Ok(Value::string(to_base64(&bytes)))
}

fn decode_text(args: &Arguments<'_>) -> Outcome {
    let charset = charset(args)?;
    let bytes = from_base64(args.text(0)).map_err(blame(0))?;
    let by_table =
        |table: &'static Encoding, bytes: &[u8]| Some(table.decode_without_bom_handling(bytes).0.into_owned());
    let text = match (charset, &bytes[..]) {
        (Charset::Direct(count), _) => {
            bytes.iter().map(|b| (u32::from(*b) < count).then_some(char::from(*b))).collect()
        }
        (Charset::Utf16 { has_mark: true, .. }, [0xFF, 0xFE, rest @ ..]) => by_table(encoding_rs::UTF_16LE, rest),
        (Charset::Utf16 { has_mark: true, .. }, [0xFE, 0xFF, rest @ ..]) => by_table(encoding_rs::UTF_16BE, rest),
        (Charset::Utf16 { is_big_endian: true, .. }, _) => by_table(encoding_rs::UTF_16BE, &bytes),
        (Charset::Utf16 { .. }, _) => by_table(encoding_rs::UTF_16LE, &bytes),
        (Charset::Table(table), _) => by_table(table, &bytes),
    };
    let text = text.filter(|text: &String| !text.contains(char::REPLACEMENT_CHARACTER));
    text.map(Value::string).ok_or_else(|| CallError::at(0, "the bytes are not valid in this encoding"))
}

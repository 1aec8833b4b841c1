//! Functions that read the disk. Relative paths start from the root module's folder.

mod glob;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use settle_value::{Type, Value};

use super::CallError;
use super::encoding::to_base64;
use super::limits::{MOST_TEXT_BYTES, check_text_size};
use super::paths::expand_home;
use super::signature::{Arguments, Function, Outcome, STRING, blame};
use crate::involved::brief;

pub(super) fn functions() -> Vec<Function> {
    let functions = [
        Function::new("file", [STRING], Type::String, |args| read_text(args).map(Value::string)),
        Function::new("filebase64", [STRING], Type::String, |args| Ok(Value::string(to_base64(&read(args)?)))),
        Function::new("fileexists", [STRING], Type::Bool, exists),
        Function::new("fileset", [STRING, STRING], Type::set(Type::String), |args| {
            let names = glob::matching_files(&args.context.environment.folder, args.text(0), args.text(1));
            Ok(Value::set(Type::String, names.map_err(blame(1))?.into_iter().map(Value::string)))
        }),
    ];
    functions.map(Function::marked_once_known).into()
}

fn location(args: &Arguments<'_>) -> Outcome<PathBuf> {
    let path = args
        .context
        .environment
        .folder
        .join(settle_sys::paths::NATIVE.clean(&expand_home(args.text(0)).map_err(blame(0))?));
    args.context.scope.note_file(&path);
    Ok(path)
}

const MUST_EXIST: &str = "it must exist before the run starts";

/// Whether a function has failed for want of a file.
pub fn is_missing_file(error: &settle_syntax::Diagnostic) -> bool {
    [&error.summary, &error.detail].iter().any(|text| text.contains(MUST_EXIST))
}

fn unreadable(args: &Arguments<'_>, error: &io::Error) -> CallError {
    let path = &args[0];
    match error.kind() {
        io::ErrorKind::NotFound => CallError::at(0, format!("there is no file at {path}; {MUST_EXIST}")),
        _ => CallError::at(0, format!("cannot read {path}: {error}")),
    }
}

/// Streams the file that the first argument names.
pub(super) fn read_in_pieces(args: &Arguments<'_>, mut take: impl FnMut(&[u8])) -> Outcome<()> {
    let file = File::open(location(args)?).map_err(|error| unreadable(args, &error))?;
    let mut reader = BufReader::with_capacity(1 << 16, file);
    loop {
        let piece = reader.fill_buf().map_err(|error| unreadable(args, &error))?;
        if piece.is_empty() {
            return Ok(());
        }
        take(piece);
        let length = piece.len();
        reader.consume(length);
    }
}

fn read(args: &Arguments<'_>) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    let within_limit = |file: File| file.take(MOST_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes);
    File::open(location(args)?).and_then(within_limit).map_err(|error| unreadable(args, &error))?;
    check_text_size(bytes.len()).map_err(blame(0))?;
    Ok(bytes)
}

/// The content of the file that the first argument names.
pub(super) fn read_text(args: &Arguments<'_>) -> Outcome<String> {
    String::from_utf8(read(args)?)
        .map_err(|_| CallError::at(0, format!("{} is not UTF-8 text; read it with `filebase64`", brief(&args[0]))))
}

fn exists(args: &Arguments<'_>) -> Outcome {
    match fs::metadata(location(args)?) {
        Ok(metadata) if metadata.is_file() => Ok(Value::bool(true)),
        Ok(_) => Err(CallError::at(0, format!("{} is not a regular file", brief(&args[0])))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Value::bool(false)),
        Err(error) => Err(unreadable(args, &error)),
    }
}

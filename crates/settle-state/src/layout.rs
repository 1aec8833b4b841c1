//! Indenting JSON as text, which leaves every number and string exactly as it was written.

const STEP: usize = 2;

/// `compact` has no blanks between its tokens.
pub(crate) fn indented(compact: &[u8]) -> Vec<u8> {
    let (mut result, mut depth) = (Vec::with_capacity(compact.len() * 2), 0_usize);
    let new_line = |result: &mut Vec<u8>, depth: usize| {
        result.push(b'\n');
        result.resize(result.len() + depth * STEP, b' ');
    };
    let mut bytes = compact.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if matches!(byte, b'}' | b']') {
            depth = depth.saturating_sub(1);
            new_line(&mut result, depth);
        }
        result.push(byte);
        match byte {
            b'"' => copy_rest_of_string(&mut bytes, &mut result),
            b'{' | b'[' => match bytes.next_if(|next| matches!(next, b'}' | b']')) {
                Some(end) => result.push(end),
                None => {
                    depth += 1;
                    new_line(&mut result, depth);
                }
            },
            b',' => new_line(&mut result, depth),
            b':' => result.push(b' '),
            _ => {}
        }
    }
    result
}

fn copy_rest_of_string(bytes: &mut impl Iterator<Item = u8>, result: &mut Vec<u8>) {
    while let Some(byte) = bytes.next() {
        result.push(byte);
        match byte {
            b'"' => return,
            b'\\' => result.extend(bytes.next()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_blanks_between_tokens_change() {
        let value = serde_json::json!({ "a": [1, {}, [], [[null]]], "b\\": "\",{[:]}\\", "é": { "c": true } });
        assert_eq!(String::from_utf8(indented(value.to_string().as_bytes())).unwrap(), format!("{value:#}"));
    }
}

//! Cuts a stream of output into lines.

const LONGEST_LINE: usize = 1 << 20;

/// A carriage return ends a line too, since progress bars have nothing else.
#[derive(Default)]
pub(crate) struct Lines {
    partial: Vec<u8>,
    /// The last line was given out before its line feed came.
    awaits_line_feed: bool,
}

impl Lines {
    pub fn feed(&mut self, bytes: &[u8], on_line: &mut dyn FnMut(String)) {
        for &byte in bytes {
            if matches!(byte, b'\r' | b'\n') {
                if !self.partial.is_empty() || !self.awaits_line_feed {
                    self.give(on_line);
                }
                self.awaits_line_feed = byte == b'\r';
            } else {
                self.partial.push(byte);
                if self.partial.len() == LONGEST_LINE {
                    self.flush(on_line);
                }
            }
        }
    }

    /// Gives out a line that has no end yet, such as a prompt.
    pub fn flush(&mut self, on_line: &mut dyn FnMut(String)) {
        if !self.partial.is_empty() {
            self.give(on_line);
            self.awaits_line_feed = true;
        }
    }

    fn give(&mut self, on_line: &mut dyn FnMut(String)) {
        on_line(String::from_utf8_lossy(&self.partial).into_owned());
        self.partial.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_how_the_bytes_arrive() {
        let bytes = "one\r\n\r\ntwö\n\n10%\r20%\r\r\nPassword: ".as_bytes();
        for size in 1..=bytes.len() {
            let (mut lines, mut seen) = (Lines::default(), Vec::new());
            bytes.chunks(size).for_each(|chunk| lines.feed(chunk, &mut |line| seen.push(line)));
            lines.flush(&mut |line| seen.push(line));
            lines.feed(b"\r\n", &mut |line| seen.push(line));
            assert_eq!(seen, ["one", "", "twö", "", "10%", "20%", "Password: "], "in chunks of {size}");
        }
    }
}

//! The fields that OpenPGP packets are made of. Numbers are big-endian.

/// What is left to read. Each method gives `None` if that is too little.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// `width` is at most four bytes.
    pub fn number(&mut self, width: usize) -> Option<u32> {
        Some(self.take(width)?.iter().fold(0, |number, byte| (number << 8) | u32::from(*byte)))
    }

    /// Bytes that follow their count.
    pub fn counted(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.number(width)?;
        self.take(length as usize)
    }

    /// The same, with a count of one, two or five bytes.
    pub fn variably_counted(&mut self) -> Option<&'a [u8]> {
        let length = match u32::from(self.byte()?) {
            short @ ..192 => short,
            255 => self.number(4)?,
            high => ((high - 192) << 8) + self.number(1)? + 192,
        };
        self.take(length as usize)
    }

    /// A multiprecision integer, without leading zeros.
    pub fn integer(&mut self) -> Option<&'a [u8]> {
        let bits = self.number(2)?;
        let bytes = self.take(bits.div_ceil(8) as usize)?;
        bytes.get(bytes.iter().take_while(|byte| **byte == 0).count()..)
    }
}

//! Sets of positions in a list, which are small whether they hold few of them or most.

use std::sync::Arc;

const WORD_BITS: usize = u64::BITS as usize;

/// A bit set without its empty words. Clones share them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Positions(Arc<[Word]>);

/// The members among 64 neighbouring positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    number: usize,
    bits: u64,
}

impl Word {
    fn of(position: usize) -> Self {
        Self { number: position / WORD_BITS, bits: 1 << (position % WORD_BITS) }
    }

    /// Takes in the members of `other`, if that is for the same positions.
    fn absorb(&mut self, other: &Word) -> bool {
        let is_same = self.number == other.number;
        if is_same {
            self.bits |= other.bits;
        }
        is_same
    }
}

impl Iterator for Word {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let lowest = self.bits.trailing_zeros() as usize;
        self.bits &= self.bits.checked_sub(1)?;
        Some(self.number * WORD_BITS + lowest)
    }
}

impl Positions {
    /// The members of all the `sets`, and `more`.
    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>, more: impl IntoIterator<Item = usize>) -> Self {
        let mut words: Vec<Word> = Vec::new();
        for word in more.into_iter().map(Word::of) {
            if !words.last_mut().is_some_and(|last| last.absorb(&word)) {
                words.push(word);
            }
        }
        let sets: Vec<&Self> = sets.into_iter().filter(|set| !set.is_empty()).collect();
        if let ([only], []) = (&sets[..], &words[..]) {
            return (*only).clone();
        }
        sets.iter().for_each(|set| words.extend_from_slice(&set.0));
        words.sort_by_key(|word| word.number);
        words.dedup_by(|later, earlier| earlier.absorb(later));
        Self(words.into())
    }

    /// Lowest first.
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.0.iter().copied().flatten()
    }

    pub fn contains(&self, position: usize) -> bool {
        let Word { number, bits } = Word::of(position);
        self.0.binary_search_by_key(&number, |word| word.number).is_ok_and(|found| self.0[found].bits & bits != 0)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.bits.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn words(&self) -> &[Word] {
        &self.0
    }
}

impl FromIterator<usize> for Positions {
    fn from_iter<I: IntoIterator<Item = usize>>(positions: I) -> Self {
        Self::union([], positions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_union_has_each_member_once_and_in_order() {
        let sets = [Positions::from_iter([700, 63, 0, 64, 0]), Positions::default(), Positions::from_iter([65, 63])];
        let all = Positions::union(&sets, [128, 1]);
        assert_eq!(Vec::from_iter(all.iter()), [0, 1, 63, 64, 65, 128, 700]);
        assert_eq!(Vec::from_iter((0..1000).filter(|it| all.contains(*it))), Vec::from_iter(all.iter()));
        assert_eq!((all.len(), all.words().len()), (7, 4));
    }
}

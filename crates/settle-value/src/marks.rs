//! Marks, which follow a value into everything computed from it.

use std::ops::{BitOr, BitOrAssign};

use crate::{Data, Path, Step, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Marks = Marks(0);
    /// Never shown.
    pub const SENSITIVE: Marks = Marks(1);
    /// Never stored.
    pub const EPHEMERAL: Marks = Marks(2);
    pub const ALL: Marks = Marks(3);

    pub fn is_empty(self) -> bool {
        self == Marks::NONE
    }

    /// Whether any of `other` is present.
    pub fn contains(self, other: Marks) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Marks {
    type Output = Marks;

    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        self.0 |= other.0;
    }
}

impl Value {
    /// The marks on the value itself.
    pub fn marks(&self) -> Marks {
        self.marks
    }

    pub fn is_sensitive(&self) -> bool {
        self.marks.contains(Marks::SENSITIVE)
    }

    /// Adds marks to the value itself.
    pub fn with_marks(mut self, marks: Marks) -> Value {
        self.marks |= marks;
        self
    }

    /// Removes marks from the value itself.
    pub fn without_marks(mut self, marks: Marks) -> Value {
        self.marks = Marks(self.marks.0 & !marks.0);
        self
    }

    pub fn without_deep_marks(&self) -> Value {
        self.stripped_of(Marks::ALL)
    }

    /// Removes marks from the value and from everything within it.
    pub fn stripped_of(&self, marks: Marks) -> Value {
        if self.inner_marks().contains(marks) {
            self.map_children(|_, child| child.stripped_of(marks)).without_marks(marks)
        } else {
            self.clone().without_marks(marks)
        }
    }

    /// The paths of the values that carry `mark`, in order.
    pub fn paths_marked(&self, mark: Marks) -> Vec<Path> {
        let mut paths = if self.marks.contains(mark) { vec![Path::default()] } else { Vec::new() };
        if self.inner_marks().contains(mark) {
            for (step, child) in self.children() {
                paths.extend(child.paths_marked(mark).into_iter().map(|path| path.within(step.clone())));
            }
        }
        paths
    }

    /// Marks the value at each path. A path that leads nowhere is passed over; one into a set marks the set.
    pub fn with_marks_at(&self, paths: &[Path], mark: Marks) -> Value {
        let mut steps: Vec<&[Step]> = paths.iter().map(|path| &path.0[..]).collect();
        steps.sort_unstable();
        self.marked_along(&steps, mark)
    }

    /// `paths` are sorted.
    fn marked_along(&self, paths: &[&[Step]], mark: Marks) -> Value {
        if paths.is_empty() {
            return self.clone();
        }
        if matches!(self.data, Data::Set(_)) {
            return self.clone().with_marks(mark);
        }
        let marked = self.map_children(|step, child| {
            let onward = &paths[paths.partition_point(|path| path.first() < Some(&step))..];
            let rests = onward.iter().filter_map(|path| path.split_first()).take_while(|(first, _)| **first == step);
            child.marked_along(&rests.map(|(_, rest)| rest).collect::<Vec<_>>(), mark)
        });
        if paths.iter().any(|path| path.is_empty()) { marked.with_marks(mark) } else { marked }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_may_come_in_any_order() {
        let three = |value: Value| Value::tuple(vec![value; 3]);
        let paths = |all: &[&[usize]]| {
            Vec::from_iter(all.iter().map(|it| Path(it.iter().map(|at| Step::Index(*at)).collect())))
        };
        let given = paths(&[&[2, 1], &[7], &[0, 2], &[2], &[], &[2, 0], &[0, 2]]);
        let marked = three(three(Value::string("a"))).with_marks_at(&given, Marks::SENSITIVE);
        assert_eq!(marked.paths_marked(Marks::SENSITIVE), paths(&[&[], &[0, 2], &[2], &[2, 0], &[2, 1]]));
    }
}

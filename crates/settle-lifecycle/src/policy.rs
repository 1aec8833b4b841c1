//! Which of the things that tofu does not do are switched on.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// Calls are repeated where that is known to be safe.
    pub retries: bool,
    /// Missing objects are looked for and read twice, and a doubt blocks.
    pub look_ups: bool,
    /// Writes and their neighbours are read back, and addresses with one object are found out.
    pub verifies: bool,
    /// Writes that cannot help are left out: held differences, and documents that are only reformatted.
    pub holds: bool,
    /// A result that differs from its plan corrects its dependants, where tofu fails.
    pub rounds: bool,
}

impl Policy {
    pub const CONVERGE: Self = Self::all(true);
    /// `-converge=false`
    pub const AS_TOFU: Self = Self::all(false);

    const fn all(is_on: bool) -> Self {
        Self { retries: is_on, look_ups: is_on, verifies: is_on, holds: is_on, rounds: is_on }
    }
}

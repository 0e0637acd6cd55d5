//! Type feedback: what an instruction has met so far.

use std::fmt;
use std::ops::BitOr;

/// A set that only grows. Integers, and lists indexed by them, leave no mark, so the interpreter's
/// fastest paths write nothing; a jump's marks tell which code has run at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seen(u8);

impl Seen {
    pub const NOTHING: Seen = Seen(0);
    /// The left operand was a double. For indexing, the index was.
    pub const LEFT_FLOAT: Seen = Seen(1);
    pub const RIGHT_FLOAT: Seen = Seen(2);
    /// The result was no 32-bit integer.
    pub const RESULT_FLOAT: Seen = Seen(4);
    /// An operand was a string.
    pub const STRING: Seen = Seen(8);
    /// An operand was neither a number nor a string. For indexing, it was a map.
    pub const OTHER: Seen = Seen(16);
    pub const FELL_THROUGH: Seen = Seen(32);
    pub const JUMPED: Seen = Seen(64);

    #[inline(always)]
    pub const fn any(self, of: Seen) -> bool {
        self.0 & of.0 != 0
    }

    #[inline(always)]
    pub const fn when(self, condition: bool) -> Seen {
        Seen(self.0 * condition as u8)
    }
}

impl BitOr for Seen {
    type Output = Seen;

    #[inline(always)]
    fn bitor(self, other: Seen) -> Seen {
        Seen(self.0 | other.0)
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            "left float",
            "right float",
            "float result",
            "string",
            "object",
            "fell through",
            "jumped",
        ];
        let seen = names.iter().enumerate().filter(|(bit, _)| self.0 >> bit & 1 != 0);
        f.write_str(&seen.map(|(_, name)| *name).collect::<Vec<_>>().join(", "))
    }
}

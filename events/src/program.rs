//! The program.
pub struct Program;

pub mod bytecode;
pub mod fault;
pub mod value;

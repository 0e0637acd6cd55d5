use glasslox::{Error, Lox};

pub fn show(_: &Lox, error: &Error) {
    super::console::warn(error);
}

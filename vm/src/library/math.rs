//! The arithmetic where JavaScript and Rust disagree. The JIT calls these too.

/// Halves go up, and a zero keeps the sign of `x`.
#[inline]
pub fn round(x: f64) -> f64 {
    // `(x + 0.5).floor()` would round twice.
    let below = x.floor();
    (if x - below >= 0.5 { below + 1.0 } else { below }).copysign(x)
}

/// `nan` if either is, and -0 is less than 0.
#[inline]
pub fn min(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) }
}

#[inline]
pub fn max(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}

/// Unlike C's, this gives `nan` for 1 or -1 to a power that is not finite.
#[inline]
pub fn pow(base: f64, exponent: f64) -> f64 {
    match exponent {
        // Squares and square roots are common, and one instruction gives each, correctly rounded.
        2.0 => base * base,
        0.5 if base > 0.0 => base.sqrt(),
        _ if base.abs() == 1.0 && !exponent.is_finite() => f64::NAN,
        _ => base.powf(exponent),
    }
}

/// Truncates, and wraps to 32 bits. `nan` and the infinities give 0.
#[inline]
pub fn to_int32(x: f64) -> i32 {
    // The cast saturates at 2^63, and the remainder is slow.
    (if x.abs() < i64::MAX as f64 { x } else { x % 4_294_967_296.0 }) as i64 as i32
}

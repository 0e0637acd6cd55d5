//! Numbers and names, as people read them.

/// `1,234,567`
pub fn count(number: u64) -> String {
    let mut text = number.to_string();
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// `1 object`, `2 objects`
pub fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `24 B`, `1.50 KiB`, `22.9 MiB`
pub fn size(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

/// `40.0 us`, `1.25 ms`. Each time has its own unit, so a short one never rounds to nothing.
pub fn time(ns: u64) -> String {
    scaled(ns, 1000.0, &["ns", "us", "ms", "s"])
}

/// A change, with its sign: `signed(-2048, size)` is `-2.00 KiB`.
pub fn signed(change: i64, unit: fn(u64) -> String) -> String {
    format!("{}{}", ["-", "", "+"][(change.signum() + 1) as usize], unit(change.unsigned_abs()))
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

fn scaled(number: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (number as f64, 0);
    while value.round() >= step && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let decimals =
        if unit == 0 { 0 } else { [9.995, 99.95].iter().filter(|&&n| value < n).count() };
    format!("{value:.decimals$} {}", units[unit])
}

/// Escapes the characters that a terminal would obey rather than show.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let steers = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || steers { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

//! The values that options take.

use std::time::Duration;

/// Bytes, from text like `4096`, `64M`, `64m`, `64MB` or `1.5G`.
pub fn size(text: &str) -> Result<usize, String> {
    let unit_at = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let (number, unit) = text.split_at(unit_at);
    let shift = match unit.trim_start().to_ascii_lowercase().as_str() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    match (number.parse::<f64>(), shift) {
        (Ok(number), Some(shift)) => Ok((number * (1u64 << shift) as f64) as usize),
        _ => Err("expected a size such as 4096, 512K, 64M or 1.5G".into()),
    }
}

/// A [`size`] that a heap could have. `--heap 64` is far more likely to be a slip than a wish.
pub fn heap_size(text: &str) -> Result<usize, String> {
    let enough = Some(size(text)?).filter(|&bytes| bytes >= 4 << 10);
    enough.ok_or_else(|| "expected at least 4K; a number with no unit is bytes".into())
}

pub fn seconds(text: &str) -> Result<f64, String> {
    let is_time = |&seconds: &f64| seconds > 0.0 && Duration::try_from_secs_f64(seconds).is_ok();
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(is_time);
    seconds.ok_or_else(|| "expected a number of seconds above 0, such as 5 or 0.5".into())
}

/// The name in `-inline`.
pub fn disabled_pass(text: &str) -> Result<String, String> {
    let passes: Vec<&str> = glasslox::jit::pass_names().collect();
    let name = text.strip_prefix('-').filter(|name| passes.contains(name));
    name.map(str::to_owned).ok_or_else(|| format!("expected one of -{}", passes.join(", -")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for text in ["64M", "64m", "64MB", "64mb", "64 MiB", "65536K", "67108864", "0.0625G"] {
            assert_eq!(size(text), Ok(64 << 20), "{text}");
        }
        assert_eq!(size("1.5G"), Ok(3 << 29));
        assert_eq!(size("99999999999999999999T"), Ok(usize::MAX));
        for text in ["", "M", "-1M", "1e3", "inf", "1.2.3K", "64X", "64MBs", "６４M"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn times() {
        assert_eq!((seconds("0.5"), seconds("2s")), (Ok(0.5), Ok(2.0)));
        for text in ["", "0", "-1", "nan", "inf", "1e300", "5m", "5ms"] {
            assert!(seconds(text).is_err(), "{text}");
        }
    }
}

//! The options that a page may give a run: none that names a file, loads code or lifts a limit.

const ALLOWED: [&str; 16] = [
    "--gc",
    "--nursery",
    "--heap",
    "--promote-after",
    "--gc-stress",
    "--verify-heap",
    "--no-class-gc",
    "--jit",
    "--jit-threshold",
    "--jit-passes",
    "--verify-ir",
    "--stats",
    "--stats-at",
    "--top",
    "--site-depth",
    "--profile",
];
/// Any other name would be looked for as a library.
const PROFILERS: [&str; 2] = ["calls", "log"];

/// The options in `text`, if all are allowed. The error is a sentence.
pub fn checked(text: &str) -> Result<Vec<String>, String> {
    let options = split(text);
    let Some(refused) = options.iter().find(|option| !is_allowed(option)) else {
        return Ok(options);
    };
    let (allowed, profilers) = (ALLOWED.join(" "), PROFILERS.join(" or "));
    Err(format!("The playground does not allow {refused}. It allows {allowed} ({profilers})."))
}

/// Makes each option one word, `--name=value`, so that no value can pass for an argument.
pub fn split(text: &str) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match options.last_mut() {
            Some(name) if !word.starts_with("--") && !name.contains('=') => {
                name.extend(["=", word]);
            }
            _ => options.push(word.into()),
        }
    }
    options
}

pub fn is_allowed(option: &str) -> bool {
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    let profiler = value.split_once(':').map_or(value, |(profiler, _options)| profiler);
    ALLOWED.contains(&name) && (name != "--profile" || PROFILERS.contains(&profiler))
}

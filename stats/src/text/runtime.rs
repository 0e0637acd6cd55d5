//! The tables about the collector and the compilers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Page;
use super::units::{count, percent, plural, size, time};
use crate::Report;

const NOT_IN_A_DUMP: &str = "A dump does not record this. Run the program with --stats.";

pub fn gc(report: &Report, page: &mut Page) {
    let gc = &report.gc;
    page.heading("Garbage collection");
    if report.is_from_file() {
        return page.say(NOT_IN_A_DUMP);
    } else if gc.pauses.count == 0 {
        return page.say(
            "No collection ran: all that the program allocated fitted. \
             Try --nursery 64K, or call gc().",
        );
    }
    let causes: Vec<_> = gc.causes.iter().map(|(why, &n)| format!("{why}: {}", count(n))).collect();
    page.say(&format!(
        "The {} collector took {}, {} of the run, in {} ({}). \
         It freed {}, copied {} and promoted {}.",
        gc.collector,
        time(gc.pauses.total_ns),
        percent(gc.pauses.total_ns, report.run.duration_ns),
        plural(gc.pauses.count, "collection"),
        causes.join(", "),
        size(gc.freed_bytes),
        size(gc.copied_bytes),
        size(gc.promoted_bytes),
    ));
    let kinds = [("minor (young objects)", gc.minor_pauses), ("major (all)", gc.major_pauses)];
    let rows = kinds.into_iter().filter(|(_, pauses)| pauses.count > 0).map(|(kind, pauses)| {
        let times = [pauses.p50_ns, pauses.p99_ns, pauses.max_ns, pauses.total_ns];
        let [p50, p99, max, total] = times.map(time);
        [kind.into(), count(pauses.count), p50, p99, max, total]
    });
    page.whole_table(["<pause", "count", "median", "99% within", "max", "total"], rows);
    page.gap();
    let rows = gc.phases.iter().map(|row| {
        let [min, mean, max, total] = [row.min_ns, row.mean_ns, row.max_ns, row.total_ns].map(time);
        [row.name.into(), count(row.count), min, mean, max, total]
    });
    page.whole_table(["<phase", "count", "min", "mean", "max", "total"], rows);
}

pub fn jit(report: &Report, page: &mut Page) {
    let jit = &report.jit;
    page.heading("JIT");
    if report.is_from_file() {
        return page.say(NOT_IN_A_DUMP);
    } else if jit.compilations.total() == 0 {
        return page.say(
            "Nothing was compiled: no code ran long enough, or the JIT is off. Try --jit=eager.",
        );
    }
    page.say(&format!(
        "{} took {} and made {} of machine code.{}",
        plural(jit.compilations.total(), "compilation"),
        time(jit.total_ns),
        size(jit.code_bytes),
        if jit.thinned { " The logs are thinned, so these rows are a sample." } else { "" },
    ));
    let rows = jit.compilations.entries().iter().map(|row| {
        let failure = row.failure.as_ref().map_or(String::new(), |why| format!("; failed: {why}"));
        let (took, why) = (time(row.duration_ns), row.reason.clone() + &failure);
        [time(row.at_ns), row.function.clone(), took, size(row.bytecode), size(row.code), why]
    });
    page.table(["at", "<function", "took", "bytecode", "code", "<why"], rows);

    if jit.deopts.total() > 0 {
        let times = plural(jit.deopts.total(), "time");
        page.say(&format!(
            "Compiled code met a surprise and went back to the interpreter {times}:"
        ));
        let mut places = BTreeMap::<_, u64>::new();
        for row in jit.deopts.entries() {
            *places.entry((&row.function, row.line, &row.reason)).or_default() += 1;
        }
        let mut places: Vec<_> = places.into_iter().collect();
        places.sort_by_key(|&(_, times)| Reverse(times));
        let rows = places.into_iter().map(|((function, line, reason), times)| {
            [count(times), function.clone(), line.to_string(), reason.clone()]
        });
        page.table(["times", "<function", "line", "<why"], rows);
    }
}

pub fn methods(report: &Report, page: &mut Page) {
    page.heading("Functions and methods");
    if report.methods.is_empty() {
        return page.say("No Lox function was loaded.");
    }
    let rows = report.methods.iter().map(|row| {
        let class = row.class.as_ref().map_or(String::new(), |class| format!("{class}."));
        let parts = [row.descriptor, row.bytecode, row.code, row.code_metadata, row.total];
        let [a, b, c, d, total] = parts.map(count);
        let ratio = if row.code == 0 { "-".into() } else { format!("{:.1}x", row.ratio) };
        [class + &row.method, a, b, c, d, total, ratio, format!("{}:{}", row.file, row.line)]
    });
    let headers =
        ["<function", "descriptor", "bytecode", "code", "metadata", "total", "ratio", "<declared"];
    page.table(headers, rows);
    page.say(
        "In bytes. code: machine code, 0 unless the JIT compiled it. ratio: code over bytecode.",
    );
}

pub fn counters(report: &Report, page: &mut Page) {
    page.heading("Counters");
    if report.counters.is_empty() {
        return page.say(if report.is_from_file() { NOT_IN_A_DUMP } else { "None were kept." });
    }
    let rows = report.counters.iter().map(|(&name, &value)| {
        let (name, value) = match name.rsplit_once('_') {
            Some((name, "ns")) => (format!("{name} time"), time(value)),
            Some((_, "bytes")) => (name.into(), size(value)),
            _ => (name.into(), count(value)),
        };
        [name.replace('_', " "), value]
    });
    page.whole_table(["<counter", "value"], rows);
}

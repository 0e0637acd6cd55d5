//! A profiler that shows which lines made the objects that outlive each collection:
//! `cargo run --example survivors samples/leaking_cache.lox`.

use std::collections::BTreeMap;
use std::error::Error;

use glasslox::events::{Event, EventKind, EventSet, Refusal, Runtime};
use glasslox::{Lox, Profiler};

struct Survivors;

impl Profiler for Survivors {
    fn interests(&self) -> EventSet {
        EventSet::of(&[EventKind::Allocate, EventKind::GcEnd])
    }

    fn on_event(&mut self, event: &Event<'_>, runtime: &mut dyn Runtime) {
        let result = match *event {
            Event::Allocate { line, .. } => tag_with_line(runtime, line),
            _ => report(runtime),
        };
        result.unwrap_or_else(|refusal| eprintln!("survivors: {refusal}"));
    }
}

fn tag_with_line(runtime: &mut dyn Runtime, line: u32) -> Result<(), Refusal> {
    runtime.allocated()?.map_or(Ok(()), |object| runtime.set_tag(object, line.into()))
}

fn report(runtime: &mut dyn Runtime) -> Result<(), Refusal> {
    let mut bytes = BTreeMap::<u64, u64>::new();
    for object in runtime.tagged()? {
        *bytes.entry(runtime.tag(object)?).or_default() += runtime.describe(object)?.bytes;
    }
    eprintln!("surviving bytes by line: {bytes:?}");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).ok_or("name a Lox program")?;
    let mut lox = Lox::builder().profiler(Survivors).build()?;
    lox.run(&file, std::fs::read(&file)?)?;
    lox.collect();
    Ok(())
}

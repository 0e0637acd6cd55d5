//! The lessons, from the same Markdown that can be read in `lessons/`.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};
use serde::Serialize;

use super::options;

macro_rules! lessons {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../../lessons/", $name, ".md")))),*]
    };
}

const LESSONS: &[(&str, &str)] = lessons! {
    "01-bump-allocation" "02-sizes" "03-finding-a-leak" "04-closures" "05-generations"
    "06-write-barrier" "07-comparing-collectors" "08-hidden-classes" "09-tiering"
    "10-inlining-and-escape" "11-writing-a-profiler"
};

#[derive(Serialize)]
pub struct Lesson {
    name: &'static str,
    title: &'static str,
    /// The first `lox` block.
    program: &'static str,
    /// The options of each `glasslox OPTIONS lesson.lox` line, without those that write files.
    options: Vec<String>,
    /// All but the program.
    html: String,
}

pub fn all() -> Vec<Lesson> {
    LESSONS.iter().map(|&(name, text)| lesson(name, text)).collect()
}

fn lesson(name: &'static str, text: &'static str) -> Lesson {
    let title = text.lines().next().unwrap_or_default().trim_start_matches("# ");
    let (before, rest) = text.split_once("```lox\n").unwrap_or((text, ""));
    let (program, after) = rest.split_once("```").unwrap_or_default();
    let options = after.lines().filter_map(|line| {
        let mut options =
            options::split(line.strip_prefix("glasslox ")?.strip_suffix("lesson.lox")?);
        options.retain(|option| options::is_allowed(option));
        Some(options.join(" "))
    });
    Lesson {
        name,
        title,
        program,
        options: options.collect(),
        html: render(&[before, after].concat()),
    }
}

/// A link to a lesson stays a link. One to a file that we do not serve becomes its text.
fn render(markdown: &str) -> String {
    let mut linked = false;
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => {
            let lesson =
                LESSONS.iter().find(|(name, _)| dest_url.strip_suffix(".md") == Some(name));
            linked = lesson.is_some();
            Event::InlineHtml(lesson.map_or("".into(), |l| format!("<a href='#{}'>", l.0).into()))
        }
        Event::End(TagEnd::Link) if !linked => Event::Text("".into()),
        event => event,
    });
    let mut page = String::new();
    html::push_html(&mut page, events);
    page
}

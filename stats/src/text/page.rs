//! Headings, paragraphs and columns. All text reaches a terminal through here, and is escaped.

use textwrap::core::display_width;

use super::units::{count, printable};

/// Paragraphs are hard to read when wider than this.
const PROSE: usize = 100;
/// The characters shown of a cell. The last column may hold a path, and gets three times as many.
const CELL: usize = 60;
/// A column of text is not squeezed below this.
const NARROWEST: usize = 12;
const GUTTER: &str = "  ";
const INDENT: &str = "            ";

/// How much text to show, and how. A number converts to plain text with that many rows.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The number of rows shown of each table.
    pub top: usize,
    /// The terminal's columns. The cells of a wider table are wrapped.
    pub width: Option<usize>,
    /// Whether headings are set off with ANSI escapes.
    pub styled: bool,
}

impl From<usize> for Layout {
    fn from(top: usize) -> Self {
        Self { top, width: None, styled: false }
    }
}

pub(crate) struct Page {
    pub text: String,
    pub layout: Layout,
}

impl Page {
    pub fn new(layout: impl Into<Layout>) -> Self {
        Self { text: String::new(), layout: layout.into() }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        let (bold, plain) = if self.layout.styled { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
        self.text += &format!("{bold}== {} =={plain}\n", clip(title, 3 * CELL));
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    /// Adds a paragraph, wrapped.
    pub fn say(&mut self, paragraph: &str) {
        let width = self.layout.width.unwrap_or(PROSE).min(PROSE);
        self.text += &(wrap(&printable(paragraph), width).join("\n") + "\n");
    }

    /// Adds the first `top` rows, and says how many more there are.
    pub fn table<const N: usize>(
        &mut self,
        headers: [&str; N],
        rows: impl ExactSizeIterator<Item = [String; N]>,
    ) {
        let hidden = rows.len().saturating_sub(self.layout.top);
        self.whole_table(headers, rows.take(self.layout.top));
        if hidden > 0 {
            self.text += &format!("  … and {} more (--top N)\n", count(hidden as u64));
        }
    }

    /// A header that starts with `<` marks a column of text, which is aligned left. A column with
    /// nothing in it is left out.
    pub fn whole_table<const N: usize>(
        &mut self,
        headers: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) {
        let limit = |column| if column == N - 1 { 3 * CELL } else { CELL };
        let rows: Vec<[String; N]> =
            rows.map(|row| std::array::from_fn(|at| clip(&row[at], limit(at)))).collect();
        let column = |at| Column::new(at, &headers, rows.iter().map(|row| &*row[at]));
        let mut columns: Vec<_> = (0..N).filter_map(column).collect();
        squeeze(&mut columns, self.layout.width.unwrap_or(usize::MAX));
        self.row(&columns, &headers.map(|header| header.trim_start_matches('<').to_owned()));
        rows.iter().for_each(|row| self.row(&columns, row));
    }

    fn row(&mut self, columns: &[Column], row: &[String]) {
        // A path that does not fit reads better under its row than in a narrow column.
        let spills = |c: &&Column| c.is_last && display_width(&row[c.at]) > c.width;
        let beside = columns.iter().filter(|column| !spills(column));
        let cells: Vec<_> = beside.map(|column| wrap(&row[column.at], column.width)).collect();
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            for (column, cell) in columns.iter().zip(&cells) {
                let text = cell.get(line).map_or("", |text| text);
                let padding = " ".repeat(column.width.saturating_sub(display_width(text)));
                self.text.extend(match column.is_text {
                    true => [GUTTER, text, &padding],
                    false => [GUTTER, &padding, text],
                });
            }
            self.text.truncate(self.text.trim_end_matches(' ').len());
            self.text.push('\n');
        }
        let room = self.layout.width.unwrap_or(usize::MAX).saturating_sub(INDENT.len());
        for line in columns.iter().filter(spills).flat_map(|column| wrap(&row[column.at], room)) {
            self.text.extend([INDENT, &line, "\n"]);
        }
    }
}

struct Column {
    at: usize,
    is_text: bool,
    /// Whether it is text that ends the table.
    is_last: bool,
    width: usize,
    /// Numbers, and the words of a header, are never broken.
    least: usize,
}

impl Column {
    fn new<'a>(at: usize, headers: &[&str], cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let widest = cells.map(display_width).max().filter(|&widest| widest > 0)?;
        let (is_text, header) = (headers[at].starts_with('<'), headers[at].trim_start_matches('<'));
        let is_last = is_text && at + 1 == headers.len();
        let least = match (is_text, is_last) {
            (_, true) => header.len(),
            (true, _) => widest.min(NARROWEST),
            _ => widest,
        };
        let least = header.split(' ').map(str::len).fold(least, usize::max);
        Some(Self { at, is_text, is_last, width: widest.max(header.len()), least })
    }
}

/// Narrows the last column, then the widest that can still give, until they all fit or none can.
fn squeeze(columns: &mut [Column], room: usize) {
    let needed: usize = columns.iter().map(|column| GUTTER.len() + column.width).sum();
    for _ in room..needed {
        let slack = columns.iter_mut().filter(|column| column.width > column.least);
        let Some(widest) = slack.max_by_key(|c| (c.is_last, c.width)) else { return };
        widest.width -= 1;
    }
}

fn wrap(text: &str, width: usize) -> Vec<std::borrow::Cow<'_, str>> {
    // Options such as `--stats-at` stay in one piece.
    let whole_words = textwrap::WordSplitter::NoHyphenation;
    textwrap::wrap(text, textwrap::Options::new(width).word_splitter(whole_words))
}

/// Cuts the middle out of long text, since both ends of a path or a file name matter.
fn clip(text: &str, limit: usize) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    if chars.len() <= limit {
        return chars.into_iter().collect();
    }
    chars[..limit / 2].iter().chain(&['…']).chain(&chars[chars.len() - limit / 2..]).collect()
}

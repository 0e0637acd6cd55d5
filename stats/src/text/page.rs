//! Headings, paragraphs and columns. All text reaches a terminal through here, and is escaped.

use unicode_width::UnicodeWidthStr;

use super::units::{count, printable};

const WIDTH: usize = 100;
/// The characters shown of a cell. The last column may hold a path, and gets three times as many.
const CELL: usize = 60;

pub(crate) struct Page {
    pub text: String,
    /// The number of rows shown of each table.
    pub top: usize,
}

impl Page {
    pub fn new(top: usize) -> Self {
        Self { text: String::new(), top }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.text += &format!("== {} ==\n", clip(title, 3 * CELL));
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    /// Adds a paragraph, wrapped.
    pub fn say(&mut self, paragraph: &str) {
        let mut column = 0;
        for word in printable(paragraph).split(' ') {
            if column > 0 {
                let fits = column + word.width() <= WIDTH;
                self.text.push(if fits { ' ' } else { '\n' });
                column *= usize::from(fits);
            }
            self.text += word;
            column += word.width() + 1;
        }
        self.text.push('\n');
    }

    /// Adds the first `top` rows, and says how many more there are.
    pub fn table<const N: usize>(
        &mut self,
        headers: [&str; N],
        rows: impl ExactSizeIterator<Item = [String; N]>,
    ) {
        let hidden = rows.len().saturating_sub(self.top);
        self.whole_table(headers, rows.take(self.top));
        if hidden > 0 {
            self.text += &format!("  … and {} more (--top N)\n", count(hidden as u64));
        }
    }

    /// A header that starts with `<` aligns its column left. A column with no text is left out.
    pub fn whole_table<const N: usize>(
        &mut self,
        headers: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) {
        let limit = |column| if column == N - 1 { 3 * CELL } else { CELL };
        let mut lines = vec![headers.map(|header| header.trim_start_matches('<').to_owned())];
        lines.extend(rows.map(|row| std::array::from_fn(|at| clip(&row[at], limit(at)))));
        let used = (0..N).filter(|&at| lines[1..].iter().any(|line| !line[at].is_empty()));
        let widest = |at: usize| lines.iter().map(|line| line[at].width()).max().unwrap_or(0);
        let columns: Vec<_> = used.map(|at| (at, widest(at))).collect();
        for line in lines.iter().filter(|_| !columns.is_empty()) {
            for &(at, width) in &columns {
                let (cell, padding) = (line[at].as_str(), " ".repeat(width - line[at].width()));
                let left = headers[at].starts_with('<');
                self.text.extend(if left {
                    ["  ", cell, &padding]
                } else {
                    ["  ", &padding, cell]
                });
            }
            self.text.truncate(self.text.trim_end_matches(' ').len());
            self.text.push('\n');
        }
    }
}

/// Cuts the middle out of long text, since both ends of a path or a file name matter.
fn clip(text: &str, limit: usize) -> String {
    let chars: Vec<char> = printable(text).chars().collect();
    if chars.len() <= limit {
        return chars.into_iter().collect();
    }
    chars[..limit / 2].iter().chain(&['…']).chain(&chars[chars.len() - limit / 2..]).collect()
}

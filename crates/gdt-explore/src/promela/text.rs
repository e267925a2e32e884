//! Indented lines, and the user's words made harmless.

use std::fmt::{Display, Write};

use rustc_hash::FxHashSet;

const LONGEST_NAME: usize = 60;
const LONGEST_COMMENT: usize = 90;

#[derive(Default)]
pub(super) struct Text {
    text: String,
    pub depth: usize,
}

impl Text {
    pub fn line(&mut self, line: impl Display) {
        let _ = writeln!(self.text, "{:1$}{line}", "", 2 * self.depth);
    }

    /// Writes a line, and indents those after it.
    pub fn open(&mut self, line: impl Display) {
        self.line(line);
        self.depth += 1;
    }

    pub fn close(&mut self, line: impl Display) {
        self.depth -= 1;
        self.line(line);
    }

    /// Statements with no choice among them. SPIN limits how many it merges, and a `d_step`'s length.
    pub fn straight(&mut self, statements: &[String]) {
        const MOST_MERGED: usize = 24;
        const MOST_IN_STEP: usize = 200;
        if statements.len() <= MOST_MERGED {
            return statements.iter().for_each(|statement| self.line(statement));
        }
        for chunk in statements.chunks(MOST_IN_STEP) {
            self.open_step();
            chunk.iter().for_each(|statement| self.line(statement));
            self.close_step();
        }
    }

    /// No jump may lead into a `d_step` or out of it, so a `skip` stands at each end.
    pub fn open_step(&mut self) {
        self.open("skip; d_step {");
    }

    pub fn close_step(&mut self) {
        self.close("skip };");
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Text that can neither end a comment, nor mean anything to the C preprocessor.
pub(super) fn comment(text: &str) -> String {
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    let is_plain =
        |letter: char| letter.is_alphanumeric() || " _.,:;()[]{}<>=!&|+-%/".contains(letter);
    let plain = words
        .chars()
        .map(|letter| if is_plain(letter) { letter } else { '~' });
    plain.take(LONGEST_COMMENT).collect()
}

/// Gives out identifiers. A prefix keeps each from Promela's and C's own.
#[derive(Default)]
pub(super) struct Names(FxHashSet<String>);

impl Names {
    pub fn fresh(&mut self, prefix: &str, name: &str) -> String {
        let mut stem = format!("{prefix}_");
        for letter in name.chars().filter(|&letter| letter != ']') {
            match letter {
                _ if letter.is_ascii_alphanumeric() => stem.push(letter),
                _ if letter.is_ascii() => stem.push('_'),
                _ => stem += &format!("u{:04x}", u32::from(letter)),
            }
        }
        stem.truncate(LONGEST_NAME);
        let (mut name, mut count) = (stem.clone(), 1);
        while !self.0.insert(name.clone()) {
            count += 1;
            name = format!("{stem}_{count}");
        }
        name
    }
}

//! A designer's words, made to fit and kept as text.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const COLUMNS: usize = 40;
const MOST_LINES: usize = 6;

/// Short lines with nothing invisible in them. A long text ends in an ellipsis.
pub fn wrap(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words(&visible(text)) {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= COLUMNS => line.extend([" ", &word]),
            _ => lines.push(word),
        }
    }
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES);
        lines[MOST_LINES - 1] += " …";
    }
    lines
}

/// The pieces that a line may not break: a conjunct that fits, or else a word, or a part of one.
fn words(text: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    for conjunct in text
        .split_inclusive(" && ")
        .flat_map(|part| part.split_inclusive(", "))
    {
        let words = Vec::from_iter(conjunct.split_whitespace());
        match words.join(" ") {
            whole if whole.width() <= COLUMNS => {
                pieces.extend((!whole.is_empty()).then_some(whole))
            }
            _ => words.into_iter().for_each(|word| cut(word, &mut pieces)),
        }
    }
    pieces
}

fn cut(word: &str, pieces: &mut Vec<String>) {
    let mut piece = String::new();
    for letter in word.chars() {
        if piece.width() + letter.width().unwrap_or(0) > COLUMNS {
            pieces.push(std::mem::take(&mut piece));
        }
        piece.push(letter);
    }
    pieces.push(piece);
}

/// Without what XML forbids, or what would reorder the text around it.
pub fn visible(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    text.replace('\r', "").replace(is_hidden, "\u{fffd}")
}

/// For the text or a quoted attribute of HTML or SVG.
pub fn markup(text: &str) -> String {
    let escapes = [
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("\"", "&quot;"),
    ];
    escapes
        .iter()
        .fold(visible(text), |text, (from, to)| text.replace(from, to))
}

pub fn columns(lines: &[String]) -> usize {
    lines.iter().map(|line| line.width()).max().unwrap_or(0)
}

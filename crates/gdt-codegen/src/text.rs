//! A designer's words as comments and strings, where they can only ever be text.

const WIDTH: usize = 112;
const LONGEST_QUOTE: usize = 160;

/// A designer's comment as Markdown that holds nothing but paragraphs and code spans.
pub fn prose(comment: &str) -> String {
    let line = |line: &str| {
        let line = printable(line);
        let parts: Vec<&str> = line.split('`').collect();
        let balanced = parts.len() % 2 == 1 && !line.contains("``");
        let mut escaped = String::new();
        for (position, part) in parts.iter().enumerate() {
            if position > 0 {
                escaped += if balanced { "`" } else { "\\`" };
            }
            for c in part.chars() {
                if "\\[]<>*#|~&".contains(c) && !(balanced && position % 2 == 1) {
                    escaped.push('\\');
                }
                escaped.push(c);
            }
        }
        escaped
    };
    comment.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Markdown without its escapes, for a language whose tools do not read it.
pub fn plain(markdown: &str) -> String {
    let (mut text, mut in_code, mut chars) = (String::new(), false, markdown.chars());
    while let Some(c) = chars.next() {
        in_code = (in_code ^ (c == '`')) && c != '\n';
        text.extend(if c == '\\' && !in_code {
            chars.next()
        } else {
            Some(c)
        });
    }
    text
}

/// A piece of a design as a Markdown code span, on one line.
pub fn quote(source: &str) -> String {
    let text = printable(source).replace('`', "'");
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("`{} ...`", &text[..end]),
        None if text.is_empty() => "` `".into(),
        None => format!("`{text}`"),
    }
}

/// On one line, with nothing invisible.
fn printable(text: &str) -> String {
    let hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{ad}' | '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
    };
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").replace(hidden, "\u{fffd}")
}

/// Markdown as comment lines, each after `marker`.
pub fn comment(marker: &str, markdown: &str) -> String {
    let mut lines = Vec::new();
    for paragraph in markdown.trim().lines() {
        let mut line = String::new();
        for word in words(paragraph) {
            if !line.is_empty()
                && marker.len() + line.chars().count() + word.chars().count() > WIDTH + 3
            {
                lines.push(std::mem::take(&mut line));
            }
            line += &match line.is_empty() {
                true => format!(" {}", no_block_marker(word)),
                false => format!(" {word}"),
            };
        }
        lines.push(line);
    }
    lines
        .iter()
        .map(|line| format!("{marker}{line}\n"))
        .collect()
}

/// Splits at the spaces outside code spans.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let (mut in_code, mut escaped) = (false, false);
    let words = line.split(move |c| {
        in_code ^= c == '`' && !escaped;
        escaped = c == '\\' && !escaped && !in_code;
        c == ' ' && !in_code
    });
    words.filter(|word| !word.is_empty())
}

/// At the start of a line, some words would open a list or underline a heading.
fn no_block_marker(word: &str) -> String {
    let digits = word.len() - word.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let (number, rest) = word.split_at(digits);
    let marks = match digits {
        0 => rest.starts_with(['-', '+', '=', '_', ':']),
        _ => rest == "." || rest == ")",
    };
    format!("{number}{}{rest}", if marks { "\\" } else { "" })
}

/// A path's last part, so that the output does not depend on where the design lies.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

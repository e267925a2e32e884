//! One small change to a design's text.

use fastrand::Rng;

/// A token, and what may replace it.
const SLIPS: &[(&str, &[&str])] = &[
    ("<", &["<=", ">", "!="]),
    ("<=", &["<", ">="]),
    (">", &[">=", "<", "!="]),
    (">=", &[">", "<="]),
    ("==", &["!=", "<=", ">="]),
    ("!=", &["==", "<"]),
    ("&&", &["||"]),
    ("||", &["&&"]),
    ("==>", &["&&", "<==>"]),
    ("+", &["-"]),
    ("-", &["+"]),
    ("!", &[""]),
    ("'", &[""]),
    ("true", &["false"]),
    ("false", &["true"]),
    ("min", &["max"]),
    ("max", &["min"]),
    ("abs", &[""]),
    ("forall", &["exists"]),
    ("exists", &["forall"]),
    ("seq_and", &["and", "seq_or"]),
    ("seq_or", &["or", "seq_and"]),
    ("and", &["or"]),
    ("or", &["and"]),
    ("lazy", &[""]),
    ("goal", &["lazy goal", "ns goal"]),
    ("shared", &["var"]),
    ("check", &["await"]),
    ("rely", &["stable"]),
    ("pre", &["post"]),
    ("par", &["and"]),
    ("try", &[""]),
    ("continuing", &[""]),
    ("suspendable", &["", "suspendable abortable"]),
    ("abortable", &["suspendable"]),
    ("suspend", &["abort"]),
];

/// The text with one operator, number or keyword changed. It may well be ill-formed.
pub fn mutate(text: &str, rng: &mut Rng) -> String {
    let tokens = tokens(text);
    loop {
        let (start, token) = tokens[rng.usize(..tokens.len())];
        let replacement = if let Ok(number) = token.parse::<i64>() {
            (number + if rng.bool() { 1 } else { -1 }).to_string()
        } else if let Some((_, slips)) = SLIPS.iter().find(|(from, _)| *from == token) {
            slips[rng.usize(..slips.len())].to_owned()
        } else {
            continue;
        };
        return format!(
            "{}{replacement}{}",
            &text[..start],
            &text[start + token.len()..]
        );
    }
}

/// Words, numbers and operators outside comments, each with its offset.
pub(super) fn tokens(text: &str) -> Vec<(usize, &str)> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_operator = |c: char| "<>=!&|".contains(c);
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let length = match first {
            _ if rest.starts_with("//") => rest.find('\n'),
            _ if is_word(first) => rest.find(|c| !is_word(c)),
            _ if is_operator(first) => rest.find(|c| !is_operator(c)),
            _ => Some(first.len_utf8()),
        };
        let token = &rest[..length.unwrap_or(rest.len())];
        found.push((start, token));
        start += token.len();
    }
    found
}

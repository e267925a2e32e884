//! Small pieces of markup. What takes text escapes it.

use gdt_engine::Verdict;

use crate::pictures::status_words;
use crate::pictures::text::markup;

pub fn badge(status: Verdict, text: &str) -> String {
    let (word, mark) = status_words(status);
    format!(
        "<span class=\"status {word}\"><span role=\"img\" aria-label=\"{word}\">{mark}</span>{}</span>",
        markup(text)
    )
}

pub fn code(text: &str) -> String {
    format!("<code>{}</code>", markup(text))
}

/// A message, with what it quotes set as code.
pub fn with_code(message: &str) -> String {
    let part = |(position, part): (usize, &str)| match position % 2 {
        0 => markup(part),
        _ => code(part),
    };
    message.split('`').enumerate().map(part).collect()
}

/// The items are markup. With none, there is no list.
pub fn list(class: &str, items: impl IntoIterator<Item = String>) -> String {
    match String::from_iter(items.into_iter().map(|item| format!("<li>{item}</li>\n"))) {
        none if none.is_empty() => none,
        items => format!("<ul class=\"{class}\">\n{items}</ul>\n"),
    }
}

pub fn sentences<'t>(texts: impl IntoIterator<Item = &'t String>) -> String {
    list("sentences", texts.into_iter().map(|text| with_code(text)))
}

/// With no content, there is no section.
pub fn section(id: &str, title: &str, content: &str) -> String {
    match content.is_empty() {
        true => String::new(),
        false => format!("<section id=\"{id}\">\n<h2>{title}</h2>\n{content}</section>\n"),
    }
}

/// A comment may say anything, so it must not pass for a finding.
pub fn comment(doc: &Option<String>) -> String {
    let quoted = |doc: &String| {
        format!(
            "<figure class=\"quotation\"><figcaption>The author's comment, not checked by gdt</figcaption>\
            <blockquote class=\"comment\">{}</blockquote></figure>\n",
            markup(doc.trim())
        )
    };
    doc.iter().map(quoted).collect()
}

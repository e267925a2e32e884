//! XML as leniently as the engine's parser reads it: a stray `&` or `<` in a value is text, and no
//! entity is declared or fetched.

use gdt_core::codes;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::{FileId, Span};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, escape};

use crate::limits;

#[derive(Debug)]
pub struct Element {
    pub name: String,
    /// Of the name in its opening tag.
    pub span: Span,
    /// From its opening tag to its closing one.
    pub extent: Span,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Element>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: String,
    pub value: String,
    pub span: Span,
}

pub struct Comment {
    pub text: String,
    pub span: Span,
}

pub struct Document {
    pub root: Element,
    pub comments: Vec<Comment>,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|it| it.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.attribute(name).map(|it| it.value.as_str())
    }

    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |it| it.name == name)
    }

    /// Itself and all below it, in the order written.
    pub fn descendants(&self) -> impl Iterator<Item = &Element> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let next = waiting.pop()?;
            waiting.extend(next.children.iter().rev());
            Some(next)
        })
    }

    /// `<Action ID="X">` and `<X>` both give `X`.
    pub fn id(&self) -> &str {
        match self.is_explicit() {
            true => self.value("ID").unwrap_or_default(),
            false => &self.name,
        }
    }

    pub fn is_explicit(&self) -> bool {
        let kinds = ["Action", "Condition", "Control", "Decorator"];
        kinds.contains(&self.name.as_str()) || self.is_subtree()
    }

    pub fn is_subtree(&self) -> bool {
        matches!(self.name.as_str(), "SubTree" | "SubTreePlus")
    }
}

pub fn unloadable(message: impl Into<String>, span: Span, label: impl Into<String>) -> Diagnostic {
    Diagnostic::error(codes::UNLOADABLE, message).label(span, label)
}

pub fn parse(file: FileId, text: &str) -> Result<Document, Box<Diagnostic>> {
    let span = |start: usize, end: usize| Span {
        file,
        start: text.floor_char_boundary(start) as u32,
        end: text.ceil_char_boundary(end) as u32,
    };
    let ill_formed = |at: Span, why: String| unloadable("the XML is ill-formed", at, why);
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    let (mut open, mut comments, mut root) = (Vec::<Element>::new(), Vec::new(), None);
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| {
            let at = reader.error_position() as usize;
            let error = ill_formed(span(at, at + 1), error.to_string());
            match open.last() {
                Some(inner) => error.label(inner.span, "inside this element"),
                None => error,
            }
        })?;
        let whole = span(start, reader.buffer_position() as usize);
        let read = |tag| element(tag, whole).map_err(|why| ill_formed(whole, why));
        let closed = match &event {
            Event::Start(_) if open.len() > limits::NESTING.most => {
                return Err(limits::NESTING.exceeded(whole).into());
            }
            Event::Start(tag) => {
                open.push(read(tag)?);
                continue;
            }
            Event::Empty(tag) => read(tag)?,
            Event::End(_) => open.pop().expect("the reader matches the tags"),
            Event::Comment(comment) => {
                let (text, span) = (comment.to_string(), whole);
                comments.push(Comment { text, span });
                continue;
            }
            Event::Eof => break,
            _ => continue,
        };
        let extent = closed.extent.to(whole);
        let closed = Element { extent, ..closed };
        match open.last_mut() {
            Some(parent) => parent.children.push(closed),
            None => root = root.or(Some(closed)),
        }
    }
    match (open.last(), root) {
        (Some(inner), _) => Err(ill_formed(inner.span, "this is never closed".into()).into()),
        (None, None) => Err(ill_formed(span(0, 0), "the file has no element".into()).into()),
        (None, Some(root)) => Ok(Document { root, comments }),
    }
}

fn element(tag: &BytesStart, extent: Span) -> Result<Element, String> {
    // The tag's text starts just after the `<`.
    let offset =
        |part: &str| extent.start + 1 + (part.as_ptr().addr() - tag.as_ptr().addr()) as u32;
    let span = |first: &str, last: &str, beyond: u32| Span {
        start: offset(first),
        end: offset(last) + last.len() as u32 + beyond,
        ..extent
    };
    let mut attributes = Vec::new();
    for attribute in tag.attributes().take(limits::SCRIPT.most + 1) {
        let attribute = attribute.map_err(|error| error.to_string())?;
        attributes.push(Attribute {
            name: attribute.key.0.to_owned(),
            value: unescape(&attribute.value),
            span: span(attribute.key.0, &attribute.value, 1),
        });
    }
    let name = tag.name().0;
    if attributes.len() > limits::SCRIPT.most {
        return Err(format!("it has over {} attributes", limits::SCRIPT.most));
    } else if !name.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == ':') {
        return Err("a tag starts with its name".into());
    }
    Ok(Element {
        name: name.to_owned(),
        span: span(name, name, 0),
        extent,
        attributes,
        children: Vec::new(),
    })
}

/// What is no known reference stays as it is written.
fn unescape(raw: &str) -> String {
    let mut pieces = raw.split('&');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find(';').map_or(0, |end| end + 1));
        let reference = format!("&{name}");
        text += &escape::unescape(&reference).unwrap_or(reference.as_str().into());
        text += rest;
    }
    text
}

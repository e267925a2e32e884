//! What the printers share: layout, names and templates.

pub mod names;

use pretty::RcDoc;

use crate::File;
use crate::ir::{Expr, Kind, Op, Program};
use crate::text::quote;

const WIDTH: usize = 120;
const INDENT: isize = 4;

pub type Doc = RcDoc<'static>;

pub trait ToDoc {
    fn to_doc(&self) -> Doc;
}

impl ToDoc for Doc {
    fn to_doc(&self) -> Doc {
        self.clone()
    }
}

impl ToDoc for str {
    fn to_doc(&self) -> Doc {
        RcDoc::text(self.to_owned())
    }
}

impl ToDoc for String {
    fn to_doc(&self) -> Doc {
        self.as_str().to_doc()
    }
}

/// Documents and strings, one after another.
macro_rules! cat {
    ($($part:expr),* $(,)?) => {{
        use $crate::print::ToDoc;
        $crate::print::Doc::concat([$($part.to_doc()),*])
    }};
}
pub(crate) use cat;

pub fn render(doc: &Doc) -> String {
    let text = doc.pretty(WIDTH).to_string();
    text.lines()
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}

pub fn lines(docs: impl IntoIterator<Item = Doc>) -> Doc {
    Doc::intersperse(docs, Doc::hardline())
}

/// With an empty line between each two.
pub fn paragraphs(docs: impl IntoIterator<Item = Doc>) -> Doc {
    Doc::intersperse(docs, cat![Doc::hardline(), Doc::hardline()])
}

/// Text that is laid out already.
pub fn verbatim(text: &str) -> Doc {
    lines(text.lines().map(ToDoc::to_doc))
}

/// Lines of comment, to stand above something.
pub fn above(comment: &str) -> Doc {
    Doc::concat(comment.lines().map(|line| cat![line, Doc::hardline()]))
}

pub fn indented(body: Doc) -> Doc {
    cat![Doc::hardline(), body].nest(INDENT)
}

/// On one line if they fit. Otherwise indented, with as many to a line as do.
fn enclosed(open: Doc, items: impl IntoIterator<Item = Doc>, close: &str, space: Doc) -> Doc {
    let mut items = items.into_iter().peekable();
    let Some(first) = items.next() else {
        return cat![open, close];
    };
    let rest = Doc::concat(items.map(|item| cat![",", cat![Doc::line(), item].group()]));
    cat![open, cat![space, first, rest].nest(INDENT), space, close].group()
}

pub fn list(open: impl ToDoc, items: impl IntoIterator<Item = Doc>, close: &str) -> Doc {
    enclosed(open.to_doc(), items, close, Doc::line_())
}

pub fn call(callee: impl ToDoc, arguments: impl IntoIterator<Item = Doc>) -> Doc {
    let mut arguments = arguments.into_iter();
    let first = arguments.next().unwrap_or_else(Doc::nil);
    let rest = arguments.map(|item| cat![",", cat![Doc::line(), item].group().nest(INDENT)]);
    cat![callee, "(", first, Doc::concat(rest), ")"]
}

/// `{ a, b }`
pub fn fields(items: impl IntoIterator<Item = Doc>) -> Doc {
    enclosed("{".to_doc(), items, "}", Doc::line())
}

impl<T: ToDoc + ?Sized> ToDoc for &T {
    fn to_doc(&self) -> Doc {
        (**self).to_doc()
    }
}

/// Statements in braces, each on a line of its own.
pub fn braces(statements: Vec<Doc>) -> Doc {
    match statements.is_empty() {
        true => "{}".to_doc(),
        false => cat!["{", indented(lines(statements)), Doc::hardline(), "}"],
    }
}

/// The same, but one or two that fit stay on the line.
pub fn short_braces(statements: Vec<Doc>) -> Doc {
    if !(1..=2).contains(&statements.len()) {
        return braces(statements);
    }
    let body = cat![Doc::line(), Doc::intersperse(statements, Doc::line())];
    cat!["{", body.nest(INDENT), Doc::line(), "}"].group()
}

/// Operands with an operator between each two. A line may break before it.
pub fn chain(operator: &str, operands: impl IntoIterator<Item = Doc>) -> Doc {
    let mut operands = operands.into_iter();
    let first = operands.next().unwrap_or_else(Doc::nil);
    let rest = operands.map(|operand| cat![Doc::line(), operator, " ", operand].group());
    cat![first, Doc::concat(rest).nest(INDENT)]
}

/// Whether an operand of this operator needs brackets. Where a reader might wonder, it does.
pub fn needs_brackets(operand: &Expr, op: Op) -> bool {
    match &*operand.kind {
        Kind::If(..) => true,
        Kind::Locks(positions) => positions.len() > 1,
        Kind::Binary(own, ..) if matches!(op, Op::And | Op::Or) => matches!(own, Op::And | Op::Or),
        Kind::Binary(own, ..) => op.is_arithmetic() || !own.is_arithmetic(),
        Kind::Not(_) | Kind::IsStep(..) => !matches!(op, Op::And | Op::Or),
        _ => false,
    }
}

pub fn bracketed(doc: Doc, is_needed: bool) -> Doc {
    if is_needed { cat!["(", doc, ")"] } else { doc }
}

/// The one value of a long list's cells, if they are all the same.
pub fn repeated(cells: &[Expr]) -> Option<&Expr> {
    cells
        .first()
        .filter(|first| cells.len() > 3 && cells.iter().all(|cell| cell.id() == first.id()))
}

/// Text with holes. A block from `//[flag` or `//[!flag` to `//]` is kept only if it applies, and
/// in Python these start with `#`. `$name$` stands for a value.
#[derive(Clone, Default)]
pub struct Template {
    pub flags: Vec<(&'static str, bool)>,
    pub values: Vec<(&'static str, String)>,
}

impl Template {
    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.values.push((name, value.into()));
        self
    }

    pub fn flag(mut self, name: &'static str, holds: bool) -> Self {
        self.flags.push((name, holds));
        self
    }

    pub fn fill(&self, template: &str) -> String {
        let (mut text, mut around) = (String::new(), Vec::new());
        for line in template.lines() {
            let marker = line
                .trim()
                .strip_prefix("//")
                .or(line.trim().strip_prefix("# "));
            if let Some(flag) = marker.and_then(|it| it.strip_prefix('[')) {
                let name = flag.trim_start_matches('!');
                let value = self.flags.iter().rfind(|it| it.0 == name);
                around
                    .push(value.unwrap_or_else(|| panic!("no flag `{name}`")).1 == (name == flag));
            } else if marker == Some("]") {
                around.pop();
            } else if around.iter().all(|&keep| keep) {
                // In one pass, so that no value is read as a template.
                for (position, part) in line.split('$').enumerate() {
                    let value = || {
                        self.values
                            .iter()
                            .rfind(|it| it.0 == part)
                            .unwrap_or_else(|| panic!("no value `{part}`"))
                    };
                    text += if position % 2 == 0 { part } else { &value().1 };
                }
                text.push('\n');
            }
        }
        text
    }
}

/// A file that starts by saying where it came from, in a comment with this marker.
pub fn file(program: &Program, path: impl Into<String>, marker: &str, text: &str) -> File {
    let source = quote(&program.files[0].0);
    File {
        path: path.into(),
        text: format!("{marker} Generated by gdt from {source}. Do not edit.\n\n{text}"),
    }
}

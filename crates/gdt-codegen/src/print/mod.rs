//! What the printers share: layout, names and templates.

pub mod names;

use names::Spelling;
use pretty::RcDoc;

use crate::File;
use crate::ir::{Agent, Expr, Kind, Op, Program, Stmt};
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

impl ToDoc for usize {
    fn to_doc(&self) -> Doc {
        self.to_string().to_doc()
    }
}

impl<T: ToDoc> ToDoc for Option<T> {
    fn to_doc(&self) -> Doc {
        self.as_ref().map_or_else(Doc::nil, T::to_doc)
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

/// Text in which each `{}` stands for the next of the parts. Any other brace is itself.
macro_rules! form {
    ($text:literal, $($part:expr),+ $(,)?) => {{
        use $crate::print::ToDoc;
        $crate::print::interleave($text, vec![$($part.to_doc()),+])
    }};
}
pub(crate) use form;

pub fn interleave(text: &'static str, parts: Vec<Doc>) -> Doc {
    assert_eq!(text.matches("{}").count(), parts.len(), "in `{text}`");
    let pairs = text.split("{}").zip(parts.into_iter().chain([Doc::nil()]));
    Doc::concat(pairs.flat_map(|(text, part)| [Doc::text(text), part]))
}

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

/// Whether none of the statements has a block of its own.
pub fn is_flat(block: &[Stmt]) -> bool {
    block.iter().all(|stmt| stmt.blocks().is_empty())
}

/// The `else` of an `if` in a language with braces. `chained` prints an `if` that is all of it.
pub fn otherwise(
    no: &[Stmt],
    chained: impl Fn(&[Stmt]) -> Vec<Doc>,
    braced: impl Fn(&[Stmt]) -> Doc,
) -> Option<Doc> {
    match no {
        [] => None,
        [Stmt::If(..)] => Some(cat![" else ", lines(chained(no))]),
        _ => Some(cat![" else ", braced(no)]),
    }
}

/// A binary operation, or a whole run of `&&` or of `||`, with the brackets that it needs.
pub fn infix(expr: &Expr, symbol: &str, print: impl Fn(&Expr) -> Doc) -> Doc {
    let (op, sides) = match &*expr.kind {
        Kind::Binary(op @ (Op::And | Op::Or), ..) => (*op, expr.operands(*op)),
        Kind::Binary(op, a, b) => (*op, vec![a, b]),
        _ => unreachable!("this is a binary operation"),
    };
    let operand = |it| bracketed(print(it), needs_brackets(it, op));
    chain(symbol, sides.into_iter().map(operand))
}

/// Operands with an operator between each two. A line may break before it.
pub fn chain(operator: &str, operands: impl IntoIterator<Item = Doc>) -> Doc {
    let mut operands = operands.into_iter();
    let first = operands.next().unwrap_or_else(Doc::nil);
    let rest = operands.map(|operand| cat![Doc::line(), operator, " ", operand].group());
    cat![first, Doc::concat(rest).nest(INDENT)]
}

/// Whether an operand of this operator needs brackets. Where a reader might wonder, it does.
fn needs_brackets(operand: &Expr, op: Op) -> bool {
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
    flags: Vec<(&'static str, bool)>,
    values: Vec<(&'static str, String)>,
}

impl Template {
    /// With what each language's templates may ask of a design.
    pub fn of_design(program: &Program) -> Self {
        let flags = vec![
            ("wide", program.has_wide_integers),
            ("reals", program.has_reals),
            ("defaults", program.defaults.is_some()),
            ("environment", !program.environment.members().is_empty()),
            ("agents", !program.agents.is_empty()),
            ("tests", program.has_scenarios),
        ];
        let values = vec![("world moves", program.world_moves.to_string())];
        Template { flags, values }
    }

    /// Likewise of an agent. `id`, `now` and `initial` are further arguments, if it takes them.
    pub fn of_agent(agent: &Agent, names: &Spelling) -> Self {
        let flags = vec![
            ("threads", agent.is_threaded),
            ("supervised", agent.is_supervised()),
            ("goals", agent.goal.is_some()),
            ("long", agent.long_actions > 0),
            ("timed", agent.is_timed),
            ("family", agent.id.is_some()),
            ("initial", agent.initial.is_some()),
            ("finishes", agent.can_finish),
        ];
        let draw = |it| format!(", {}(random)", names.of(it));
        let values = vec![
            ("id", if agent.id.is_some() { ", id" } else { "" }.into()),
            ("now", if agent.is_timed { ", now" } else { "" }.into()),
            ("initial", agent.draw_initial.iter().map(draw).collect()),
            ("Goal", agent.goal.iter().map(|it| names.of(it)).collect()),
            ("saved bytes", agent.saved_bytes.to_string()),
            ("long actions", agent.long_actions.to_string()),
            ("draw outcome", names.of(&agent.draw_outcome).into()),
        ];
        Template { flags, values }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.values.push((name, value.into()));
        self
    }

    pub fn flag(mut self, name: &'static str, holds: bool) -> Self {
        self.flags.push((name, holds));
        self
    }

    pub fn holds(&self, flag: &str) -> bool {
        let value = self.flags.iter().rfind(|it| it.0 == flag);
        value.unwrap_or_else(|| panic!("no flag `{flag}`")).1
    }

    pub fn fill(&self, template: &str) -> String {
        self.fill_with(template, |name| panic!("no value `{name}`"))
    }

    /// `others` gives the values that it has not been given, as they are needed.
    pub fn fill_with(&self, template: &str, others: impl Fn(&str) -> Doc) -> String {
        let (mut text, mut around) = (String::new(), Vec::new());
        for line in template.lines() {
            let marker = line
                .trim()
                .strip_prefix("//")
                .or(line.trim().strip_prefix("# "));
            if let Some(flag) = marker.and_then(|it| it.strip_prefix('[')) {
                let name = flag.trim_start_matches('!');
                around.push(self.holds(name) == (name == flag));
            } else if marker == Some("]") {
                around.pop();
            } else if around.iter().all(|&keep| keep) {
                // In one pass, so that no value is read as a template.
                for (position, part) in line.split('$').enumerate() {
                    match self.values.iter().rfind(|it| it.0 == part) {
                        _ if position % 2 == 0 => text += part,
                        Some((_, value)) => text += value,
                        None => text += render(&others(part)).trim_end(),
                    }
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

//! Statements and items, laid out as rustfmt would, so that the output never depends on running it.
//!
//! Only rustfmt's rules for lines that fit are followed here, and expressions are kept short by
//! naming their parts. An item that still has too long a line, through very long names or very deep
//! nesting, is marked `#[rustfmt::skip]`.

use rustc_hash::FxHashSet;

use super::text::comment;

pub const LINE: usize = 100;
/// The most that rustfmt leaves on one line of a call's arguments, a chain or an array.
pub const CALL: usize = 60;
/// Likewise for the fields of a struct literal.
const FIELDS: usize = 18;

#[derive(Clone, Debug)]
pub enum Stmt {
    /// A statement with its `;`, or a block's value without one.
    Line(String),
    Let(Local, Box<Stmt>),
    Assign(String, Box<Stmt>),
    If(String, Vec<Stmt>),
    For(String, String, Vec<Stmt>),
    Match(String, Vec<(Stmt, Vec<Stmt>)>),
    /// A struct literal or pattern.
    Struct(String, Vec<(String, String)>),
}

#[derive(Clone, Debug)]
pub struct Local {
    pub name: String,
    pub mutable: bool,
    pub ty: Option<String>,
}

pub fn line(text: impl Into<String>) -> Stmt {
    Stmt::Line(text.into())
}

pub fn bind(name: &str, value: Stmt) -> Stmt {
    let (name, mutable, ty) = (name.into(), false, None);
    Stmt::Let(Local { name, mutable, ty }, Box::new(value))
}

impl Stmt {
    /// Calls `visit` on each piece of code in it that declares nothing.
    pub fn each_text<'a>(&'a self, visit: &mut dyn FnMut(&'a str)) {
        match self {
            Stmt::Line(text) => visit(text),
            Stmt::Let(_, value) => value.each_text(visit),
            Stmt::Assign(place, value) => {
                visit(place);
                value.each_text(visit);
            }
            Stmt::If(head, body) | Stmt::For(_, head, body) => {
                visit(head);
                body.iter().for_each(|stmt| stmt.each_text(visit));
            }
            Stmt::Match(head, arms) => {
                visit(head);
                let bodies = arms.iter().flat_map(|arm| &arm.1);
                bodies.for_each(|stmt| stmt.each_text(visit));
            }
            Stmt::Struct(_, fields) => fields.iter().for_each(|field| visit(&field.1)),
        }
    }

    /// Whether running it needlessly is harmless: it has no loop and no fault.
    pub fn is_cheap_and_safe(&self) -> bool {
        let mut safe = true;
        self.each_text(&mut |text| safe &= !text.contains('?') && !text.contains("..="));
        safe
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub doc: String,
    pub attributes: Vec<&'static str>,
    /// All before the parameters: `pub fn new`.
    pub head: String,
    /// Each as `name: Type`, or a receiver.
    pub parameters: Vec<String>,
    pub returns: String,
    /// `None` in a trait.
    pub body: Option<Vec<Stmt>>,
}

impl Function {
    pub fn new(
        head: impl Into<String>,
        parameters: &[&str],
        returns: &str,
        body: Vec<Stmt>,
    ) -> Self {
        Self {
            head: head.into(),
            parameters: parameters.iter().map(|&text| text.into()).collect(),
            returns: returns.into(),
            body: Some(body),
            ..Self::default()
        }
    }

    pub fn doc(mut self, doc: impl Into<String>) -> Self {
        self.doc = doc.into();
        self
    }

    pub fn inline(mut self) -> Self {
        self.attributes.push("#[inline]");
        self
    }

    pub fn render(&self, depth: usize) -> String {
        let mut page = Page::new(depth, self.body.as_deref().unwrap_or_default());
        let parameter = |text: &String| match text.split_once(": ") {
            Some((name, ty)) if self.body.is_some() => format!("{}: {ty}", page.declared(name)),
            _ => text.clone(),
        };
        let parameters: Vec<String> = self.parameters.iter().map(parameter).collect();
        let arrow = if self.returns.is_empty() { "" } else { " -> " };
        let end = match &self.body {
            None => ";",
            Some(body) if body.is_empty() => " {}",
            Some(_) => " {",
        };
        let end = format!("){arrow}{}{end}", self.returns);
        let signature = format!("{}({}{end}", self.head, parameters.join(", "));
        let width = 4 * depth + signature.len();
        if width <= LINE {
            // rustfmt counts the end of a signature with no body in its own way.
            page.unsure |= width > LINE - 2 && !end.ends_with('{');
            page.put(&signature);
        } else {
            page.unsure |= !signature.is_ascii()
                || end.ends_with('}')
                || width == LINE + 1 && self.body.is_none();
            page.put(&format!("{}(", self.head));
            page.indented(|page| parameters.iter().for_each(|p| page.put(&format!("{p},"))));
            page.put(&end);
        }
        if let Some(body) = self.body.as_ref().filter(|body| !body.is_empty()) {
            page.block(body, "}");
        }
        let mut attributes = self.attributes.clone();
        if parameters.len() > 7 {
            attributes.push("#[allow(clippy::too_many_arguments)]");
        }
        page.item(&self.doc, &attributes)
    }
}

/// A `const` or a `static`. `head` is all before the `=`.
pub fn constant(depth: usize, doc: &str, head: &str, value: Stmt) -> String {
    let mut page = Page::new(depth, &[]);
    page.assignment(head, &value);
    page.item(doc, &[])
}

/// A constant array.
pub fn list(depth: usize, doc: &str, head: &str, items: &[String]) -> String {
    let joined = items.join(", ");
    if joined.len() <= CALL {
        return constant(depth, doc, head, line(format!("[{joined}]")));
    }
    let mut page = Page::new(depth, &[]);
    // rustfmt packs short literals several to a line, and opens a lone item on the first.
    page.unsure = items.len() == 1
        || !joined.is_ascii()
        || items
            .iter()
            .all(|item| item.starts_with('"') && item.len() <= 10);
    page.put(&format!("{head} = ["));
    page.indented(|page| items.iter().for_each(|item| page.code("", item, ",")));
    page.put("];");
    page.item(doc, &[])
}

/// A field or a variant, with its documentation. A variant may have fields.
pub struct Member {
    pub doc: String,
    pub text: String,
    pub fields: Vec<Member>,
}

pub fn member(doc: impl Into<String>, text: impl Into<String>) -> Member {
    Member {
        doc: doc.into(),
        text: text.into(),
        fields: Vec::new(),
    }
}

/// A `struct` or an `enum`.
pub fn declaration(doc: &str, attributes: &[&str], head: &str, members: &[Member]) -> String {
    let mut page = Page::new(0, &[]);
    match members {
        [] => page.put(&format!("{head} {{}}")),
        _ => page.members(head, members, "}"),
    }
    page.item(doc, attributes)
}

/// An `impl` or a `trait` around rendered items.
pub fn container(doc: &str, head: &str, items: &[String]) -> String {
    let skip = if head.len() > LINE - 4 {
        "#[rustfmt::skip]\n"
    } else {
        ""
    };
    let doc = comment("///", doc);
    match items {
        [] => format!("{doc}{skip}{head} {{}}\n"),
        _ => format!("{doc}{skip}{head} {{\n{}}}\n", items.join("\n")),
    }
}

struct Page<'a> {
    text: String,
    depth: usize,
    used: FxHashSet<&'a str>,
    /// rustfmt might lay it out otherwise.
    unsure: bool,
}

impl<'a> Page<'a> {
    fn new(depth: usize, body: &'a [Stmt]) -> Self {
        let mut used = FxHashSet::default();
        for stmt in body {
            stmt.each_text(&mut |text| {
                let paths = text.split(|c| c != '.' && !unicode_ident::is_xid_continue(c));
                used.extend(paths.filter_map(|path| path.split('.').next()));
            });
        }
        let (text, unsure) = (String::new(), false);
        Self {
            text,
            depth,
            used,
            unsure,
        }
    }

    fn item(self, doc: &str, attributes: &[&str]) -> String {
        let indent = "    ".repeat(self.depth);
        let mut text = comment(&format!("{indent}///"), doc);
        let skip = self.unsure.then_some(&"#[rustfmt::skip]");
        for attribute in attributes.iter().chain(skip) {
            text.extend([&indent, *attribute, "\n"]);
        }
        text + &self.text
    }

    fn declared(&self, name: &str) -> String {
        let unused = if self.used.contains(name) { "" } else { "_" };
        format!("{unused}{name}")
    }

    fn fits(&self, text: &str) -> bool {
        4 * self.depth + text.len() <= LINE
    }

    fn put(&mut self, text: &str) {
        self.unsure |= !self.fits(text);
        self.text.extend([&"    ".repeat(self.depth), text, "\n"]);
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth += 1;
        write(self);
        self.depth -= 1;
    }

    fn block(&mut self, body: &[Stmt], end: &str) {
        self.indented(|page| body.iter().for_each(|stmt| page.stmt("", stmt, "")));
        self.put(end);
    }

    fn members(&mut self, head: &str, members: &[Member], end: &str) {
        self.put(&format!("{head} {{"));
        self.indented(|page| {
            for member in members {
                let marker = format!("{}///", "    ".repeat(page.depth));
                page.text += &comment(&marker, &member.doc);
                match member.fields.is_empty() {
                    true => page.put(&format!("{},", member.text)),
                    false => page.members(&member.text, &member.fields, "},"),
                }
            }
        });
        self.put(end);
    }

    fn stmt(&mut self, before: &str, stmt: &Stmt, after: &str) {
        match stmt {
            Stmt::Line(text) => self.code(before, text, after),
            Stmt::Let(Local { name, mutable, ty }, value) => {
                let mutable = if *mutable { "mut " } else { "" };
                let ty = ty.as_ref().map_or(String::new(), |ty| format!(": {ty}"));
                self.assignment(&format!("let {mutable}{}{ty}", self.declared(name)), value);
            }
            Stmt::Assign(place, value) => {
                self.unsure |= has_long_group(place);
                self.assignment(place, value);
            }
            Stmt::If(test, body) => {
                self.code("if ", test, " {");
                self.block(body, "}");
            }
            Stmt::For(name, values, body) => {
                self.code(&format!("for {} in ", self.declared(name)), values, " {");
                self.block(body, "}");
            }
            Stmt::Match(value, arms) if arms.is_empty() => self.put(&format!("match {value} {{}}")),
            Stmt::Match(value, arms) => {
                self.code(&format!("{before}match "), value, " {");
                self.indented(|page| arms.iter().for_each(|arm| page.arm(&arm.0, &arm.1)));
                self.put(&format!("}}{after}"));
            }
            Stmt::Struct(path, fields) => self.structure(before, path, fields, after),
        }
    }

    fn code(&mut self, before: &str, code: &str, after: &str) {
        self.unsure |= has_long_group(code);
        self.put(&format!("{before}{code}{after}"));
    }

    fn assignment(&mut self, place: &str, value: &Stmt) {
        match value {
            Stmt::Line(text) if !self.fits(&format!("{place} = {text};")) => {
                self.unsure |= !place.is_ascii() || !text.is_ascii();
                self.put(&format!("{place} ="));
                self.indented(|page| page.code("", text, ";"));
            }
            _ => self.stmt(&format!("{place} = "), value, ";"),
        }
    }

    fn arm(&mut self, pattern: &Stmt, body: &[Stmt]) {
        let last_line = match pattern {
            Stmt::Struct(path, fields) => one_line(path, fields).unwrap_or("}".into()),
            Stmt::Line(text) => text.clone(),
            _ => unreachable!("not a pattern"),
        };
        match body {
            [Stmt::Line(value)] if !value.ends_with(';') => {
                if self.fits(&format!("{last_line} => {value},")) {
                    self.unsure |= has_long_group(value);
                    return self.pattern(pattern, &format!(" => {value},"));
                }
                self.unsure |= !last_line.is_ascii() || !value.is_ascii();
            }
            [value @ Stmt::Match(..)] => {
                if let Stmt::Struct(path, fields) = pattern
                    && last_line == "}"
                {
                    self.fields(path, fields);
                }
                return self.stmt(&format!("{last_line} => "), value, ",");
            }
            _ => {}
        }
        self.pattern(pattern, " => {");
        self.block(body, "}");
    }

    /// Unlike a call's arguments, a tuple pattern may fill its line.
    fn pattern(&mut self, pattern: &Stmt, after: &str) {
        match pattern {
            Stmt::Line(text) => self.put(&format!("{text}{after}")),
            _ => self.stmt("", pattern, after),
        }
    }

    fn structure(&mut self, before: &str, path: &str, fields: &[(String, String)], after: &str) {
        if let Some(text) = one_line(path, fields) {
            return self.put(&format!("{before}{text}{after}"));
        }
        self.fields(&format!("{before}{path}"), fields);
        self.put(&format!("}}{after}"));
    }

    /// All but the last line of a struct literal that has one line for each field.
    fn fields(&mut self, head: &str, fields: &[(String, String)]) {
        let all: Vec<String> = fields.iter().map(field).collect();
        self.unsure |= !all.concat().is_ascii() && all.concat().chars().count() <= FIELDS;
        self.put(&format!("{head} {{"));
        self.indented(|page| all.iter().for_each(|field| page.code("", field, ",")));
    }
}

fn field((name, value): &(String, String)) -> String {
    match name == value {
        true => name.clone(),
        false => format!("{name}: {value}"),
    }
}

fn one_line(path: &str, fields: &[(String, String)]) -> Option<String> {
    let fields = fields.iter().map(field).collect::<Vec<_>>().join(", ");
    match fields.len() {
        0 => Some(format!("{path} {{}}")),
        1..=FIELDS => Some(format!("{path} {{ {fields} }}")),
        _ => None,
    }
}

/// Whether the code has a list or a chain that rustfmt might break although its line fits.
fn has_long_group(code: &str) -> bool {
    // For each open bracket: where it is, and where the operand that it belongs to starts.
    let (mut open, mut operand) = (Vec::new(), 0);
    for (at, byte) in code.bytes().chain([b' ']).enumerate() {
        let is_long_chain = at - operand > CALL && {
            let head = code[operand..at].split(['(', '[']).next();
            head.is_some_and(|head| head.contains('.'))
        };
        match byte {
            b'(' | b'[' => open.push((at, std::mem::replace(&mut operand, at + 1))),
            b' ' | b')' | b']' if is_long_chain => return true,
            b' ' => operand = at + 1,
            b')' | b']' => match open.pop() {
                Some((start, _)) if at - start - 1 > CALL && code[start..at].contains(',') => {
                    return true;
                }
                Some((_, outer)) => operand = outer,
                None => {}
            },
            _ => {}
        }
    }
    false
}

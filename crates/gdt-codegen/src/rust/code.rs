//! Expressions, statements and functions as Rust.

use std::rc::Rc;

use super::Printer;
use crate::ir::*;
use crate::print::names::{Locals, Namer};
use crate::print::*;

pub const WITH_MONITORS: &str = "#[cfg(feature = \"monitor\")]";

/// Prints within one module, and there within one function.
pub struct Code<'a> {
    pub printer: &'a Printer<'a>,
    pub home: Home,
    locals: Locals,
    can_fail: bool,
}

impl<'a> Code<'a> {
    pub fn new(printer: &'a Printer<'a>, home: Home) -> Self {
        Code {
            printer,
            home,
            locals: Locals::default(),
            can_fail: false,
        }
    }

    /// An item's name, with as much of its path as this module needs.
    fn path<T>(&self, item: &Rc<T>, home: Home) -> String {
        let name = self.printer.names.of(item);
        match (home, self.home) {
            (Home::Agent(agent), Home::Samples) => {
                format!("{}::{name}", self.printer.module_path(agent))
            }
            (Home::Design, Home::Samples) => format!("controllers::{name}"),
            (Home::Agent(_), Home::Scenarios(_))
                if !["Action", "Outcome", "State", "Variables"].contains(&name) =>
            {
                format!("agent::{name}")
            }
            (Home::Design, Home::Scenarios(_)) => format!("crate::{name}"),
            _ => name.into(),
        }
    }

    pub fn decl(&self, decl: &Rc<Decl>) -> String {
        self.path(decl, decl.home)
    }

    pub fn ty(&self, ty: &Type) -> String {
        String::from(match ty {
            Type::Unit => "()",
            Type::Bool => "bool",
            Type::Int => "i64",
            Type::Real => "f64",
            Type::Wide => "i128",
            Type::Fraction => "support::Fraction",
            Type::Text => "&'static str",
            Type::Array(cell, length) => return format!("[{}; {length}]", self.ty(cell)),
            Type::Named(decl) => return self.decl(decl),
            Type::Step(action) => return format!("Step<{}>", self.decl(action)),
            Type::Locks => "Locks",
            Type::Fault => "Fault",
            Type::Options => "support::Options<'_>",
            Type::Shown => "&dyn support::Value",
            Type::Values => "&[(&str, &dyn support::Value)]",
            Type::Handle(Handle::Arbiter) => "impl Arbiter",
            Type::Handle(Handle::Log) => "dyn core::fmt::Write",
            Type::Handle(Handle::Tape) => "support::Tape<'_>",
            Type::Handle(Handle::Random) => "Random",
            Type::Handle(Handle::Stage) => "dyn Stage",
        })
    }

    fn variant(&self, decl: &Rc<Decl>, position: usize) -> String {
        format!(
            "{}::{}",
            self.decl(decl),
            self.printer.names.member(decl, position)
        )
    }

    fn structure(
        &self,
        path: String,
        decl: &Rc<Decl>,
        value: impl Fn(usize, &Member) -> Expr,
    ) -> Doc {
        let members = decl.members();
        let all = members.iter().enumerate().filter_map(|(position, member)| {
            let gate = self.printer.gate(member.role == Role::Monitor, " ")?;
            let (name, value) = (
                self.printer.names.member(decl, position),
                value(position, member),
            );
            let is_namesake = value.as_local().is_some()
                && self.locals.of(&value) == name
                && !self.locals.is_reference(&value);
            Some(if is_namesake {
                cat![gate, name]
            } else {
                cat![gate, name, ": ", self.owned(&value)]
            })
        });
        cat![path, " ", fields(all)]
    }

    pub fn zero_record(&self, decl: &Rc<Decl>) -> Doc {
        self.structure(self.decl(decl), decl, |_, member| zero(&member.ty))
    }

    fn zero(&self, ty: &Type) -> Doc {
        match ty {
            Type::Array(cell, length) => cat!["[", self.typed(&zero(cell)), format!("; {length}]")],
            Type::Named(decl) if decl.shape == Shape::Union => cat![self.variant(decl, 0)],
            Type::Named(decl) if Rc::ptr_eq(decl, &self.printer.program.environment) => {
                cat![self.decl(decl), "::ZERO"]
            }
            Type::Named(decl) => self.zero_record(decl),
            _ => cat![self.ty(ty), "::ZERO"],
        }
    }

    /// Left to itself, Rust would take a literal for an `i32`.
    fn typed(&self, expr: &Expr) -> Doc {
        match (&*expr.kind, &expr.ty) {
            (Kind::Int(value), Type::Int) if i32::try_from(*value).is_ok() => {
                cat![format!("{value}_i64")]
            }
            (Kind::If(test, yes, no), _) => self.conditional(test, self.typed(yes), no),
            _ => self.expr(expr),
        }
    }

    fn conditional(&self, test: &Expr, yes: Doc, no: &Expr) -> Doc {
        let otherwise = if let Kind::If(..) = *no.kind {
            self.expr(no)
        } else {
            short_braces(vec![self.expr(no)])
        };
        cat![
            "if ",
            self.expr(test),
            " ",
            short_braces(vec![yes]),
            " else ",
            otherwise
        ]
    }

    /// As what a method is called on, or a field is taken of.
    fn subject(&self, expr: &Expr) -> Doc {
        match &*expr.kind {
            Kind::Local(_) => cat![self.locals.of(expr)],
            Kind::Binary(..) | Kind::If(..) | Kind::Not(_) | Kind::Ordinal(_) => {
                bracketed(self.typed(expr), true)
            }
            _ => self.typed(expr),
        }
    }

    fn index(&self, index: &Expr) -> Doc {
        match &*index.kind {
            Kind::Int(value) => cat![value.to_string()],
            Kind::Ordinal(value) => cat![self.subject(value), " as usize"],
            _ => cat![self.subject(index), " as usize"],
        }
    }

    /// As a value of its own.
    fn owned(&self, expr: &Expr) -> Doc {
        match expr.root().is_some() && expr.ty.decl().is_some_and(|decl| decl.is_bulky) {
            true => cat![self.subject(expr), ".clone()"],
            false => self.expr(expr),
        }
    }

    fn argument(&self, expr: &Expr, pass: Pass) -> Doc {
        match (pass, &*expr.kind) {
            (_, Kind::Local(_)) if matches!(expr.ty, Type::Handle(_)) => self.subject(expr),
            (Pass::Value, Kind::List(_)) if matches!(self.home, Home::Scenarios(_)) => {
                cat!["&", self.expr(expr)]
            }
            (Pass::Value, _) => self.owned(expr),
            _ if self.locals.is_reference(expr) => self.subject(expr),
            (Pass::Shared, _) => cat!["&", self.subject(expr)],
            (Pass::Mutable, _) => cat!["&mut ", self.subject(expr)],
        }
    }

    fn call(&self, function: &Rc<Function>, values: &[Expr]) -> Doc {
        let mut arguments = Vec::from_iter(
            function
                .parameters
                .iter()
                .zip(values)
                .map(|(it, value)| self.argument(value, it.pass)),
        );
        let name = self.printer.names.of(function);
        let callee = match (function.receiver(), &function.owner) {
            (Some(_), _) => {
                arguments.remove(0);
                cat![self.subject(&values[0]), ".", name]
            }
            (None, Some(owner)) => cat![self.decl(owner), "::", name],
            (None, None) if function.home == self.home => cat![name],
            (None, None) => cat!["design::", name],
        };
        call(callee, arguments)
    }

    fn prim(&self, prim: Prim, values: &[Expr], returns: &Type) -> Doc {
        let (name, mut arguments) = (
            prim.name(returns),
            values.iter().map(|it| self.argument(it, Pass::Value)),
        );
        match prim {
            Prim::Rig("start") => call("Run::start", arguments),
            Prim::Rig(_) | Prim::DrawInt | Prim::DrawReal | Prim::DrawBool | Prim::DrawBelow => {
                call(
                    cat![arguments.next().unwrap_or_else(Doc::nil), ".", name],
                    arguments,
                )
            }
            _ => call(format!("support::{name}"), arguments),
        }
    }

    /// A call that can fail is left as its `Result`.
    pub fn expr(&self, expr: &Expr) -> Doc {
        let names = &self.printer.names;
        match &*expr.kind {
            Kind::Bool(value) => cat![value.to_string()],
            Kind::Int(value) => cat![match (&expr.ty, i64::try_from(*value)) {
                (Type::Wide, _) => format!("{value}_i128"),
                (_, Ok(i64::MIN)) => "i64::MIN".into(),
                (_, Ok(i64::MAX)) => "i64::MAX".into(),
                _ if i32::try_from(*value).is_ok() => value.to_string(),
                _ => format!("{value}_i64"),
            }],
            Kind::Real(value) => cat![format!("{value:?}")],
            Kind::Text(text) => cat![string(text)],
            Kind::Member(position) => cat![self.variant(expr.decl(), *position)],
            Kind::Locks(positions) if positions.is_empty() => cat!["Locks::NONE"],
            Kind::Locks(positions) => chain(
                "|",
                positions
                    .iter()
                    .map(|&it| cat!["Locks::", self.printer.locks[it]]),
            ),
            Kind::Zero => self.zero(&expr.ty),
            Kind::Local(_) => cat![
                if self.locals.is_reference(expr) {
                    "*"
                } else {
                    ""
                },
                self.locals.of(expr)
            ],
            Kind::Constant(constant) => cat![self.path(constant, constant.home)],
            Kind::Field(whole, position) => {
                cat![self.subject(whole), ".", names.member_of(whole, *position)]
            }
            Kind::Cell(whole, index) => cat![self.subject(whole), "[", self.index(index), "]"],
            Kind::Not(inner) => cat!["!", self.subject(inner)],
            Kind::Binary(op, ..) => infix(expr, op.symbol(), |it| {
                bracketed(self.expr(it), matches!(*it.kind, Kind::Ordinal(_)))
            }),
            Kind::If(test, yes, no) => self.conditional(test, self.expr(yes), no),
            Kind::Ordinal(value) => cat![self.subject(value), " as i64"],
            Kind::FromOrdinal(position) => {
                cat![self.decl(expr.decl()), "::ALL[", self.index(position), "]"]
            }
            Kind::List(cells) => match repeated(cells) {
                Some(cell) => cat!["[", self.expr(cell), format!("; {}]", cells.len())],
                None => list("[", cells.iter().map(|it| self.expr(it)), "]"),
            },
            Kind::Record(values) => {
                self.structure(self.decl(expr.decl()), expr.decl(), |position, _| {
                    values[position].clone()
                })
            }
            Kind::Variant(position, None) => cat![self.variant(expr.decl(), *position)],
            Kind::Variant(position, Some(record)) => match (&*record.kind, record.ty.decl()) {
                (Kind::Record(values), Some(inner)) if inner.visibility == Visibility::Inline => {
                    self.structure(
                        self.variant(expr.decl(), *position),
                        inner,
                        |position, _| values[position].clone(),
                    )
                }
                _ => call(self.variant(expr.decl(), *position), [self.expr(record)]),
            },
            Kind::Step(answer, None) => cat![format!("Step::{answer:?}")],
            Kind::Step(answer, Some(value)) => {
                call(format!("Step::{answer:?}"), [self.expr(value)])
            }
            Kind::IsStep(step, answer) => {
                let holds_more = matches!(
                    answer,
                    Answer::Perform | Answer::Finished | Answer::WaitUntil
                );
                cat![
                    "matches!(",
                    self.expr(step),
                    format!(", Step::{answer:?}"),
                    if holds_more { "(_))" } else { ")" }
                ]
            }
            Kind::Call(function, arguments) => self.call(function, arguments),
            Kind::Prim(prim, arguments) => self.prim(*prim, arguments, &expr.ty),
            Kind::Shown(value) => cat!["&", self.subject(value)],
            Kind::Values(all) => list(
                "&[",
                all.iter()
                    .map(|(name, value)| cat!["(", string(name), ", ", self.expr(value), ")"]),
                "]",
            ),
            Kind::Flags(open) => cat!["support::Options::Flags(&", self.subject(open), ")"],
            Kind::Tested(test, [first, last, agent, env]) => {
                let test = cat![
                    "&|it| ",
                    self.subject(agent),
                    ".",
                    names.of(test),
                    "(",
                    self.argument(env, Pass::Shared),
                    ", it)"
                ];
                call(
                    "support::Options::Tested",
                    [self.expr(first), self.expr(last), test],
                )
            }
        }
    }

    fn evaluated(&self, expr: &Expr) -> Doc {
        cat![self.owned(expr), if expr.can_fail() { "?" } else { "" }]
    }

    fn assignment(&self, place: &Expr, value: &Expr) -> Doc {
        let Some((prim, amount, line)) = value.as_change_of(place) else {
            return cat![self.expr(place), " = ", self.evaluated(value)];
        };
        let name = if prim == Prim::Add { "raise" } else { "lower" };
        let arguments = [
            self.argument(place, Pass::Mutable),
            self.expr(amount),
            self.expr(line),
        ];
        cat![call(cat!["support::", name], arguments), "?"]
    }

    /// `is_tail` says that the block's value is the function's.
    fn block(&self, block: &[Stmt], is_tail: bool) -> Vec<Doc> {
        let mut docs = Vec::new();
        for (position, stmt) in block.iter().enumerate() {
            self.stmt(
                stmt,
                is_tail && position + 1 == block.len() && stmt.leaves(),
                &mut docs,
            );
        }
        docs.extend((is_tail && self.can_fail && !leaves(block)).then(|| cat!["Ok(())"]));
        docs
    }

    fn braced(&self, block: &[Stmt], is_tail: bool) -> Doc {
        let is_simple = is_flat(block)
            || matches!(block, [Stmt::IfVariant(.., body) | Stmt::If(_, body, _)] if is_flat(body));
        if is_simple {
            short_braces(self.block(block, is_tail))
        } else {
            braces(self.block(block, is_tail))
        }
    }

    fn arm(&self, pattern: Doc, body: &[Stmt], is_tail: bool) -> Doc {
        let value = match (body, is_tail) {
            ([Stmt::Return(Some(_)) | Stmt::Fail(_)], _) => self.leaving(&body[0]),
            ([Stmt::Match(..)], _) => {
                return cat![pattern, " => ", lines(self.block(body, is_tail))];
            }
            _ => return cat![pattern, " => ", self.braced(body, is_tail)],
        };
        cat![
            pattern,
            " =>",
            cat![Doc::line(), if is_tail { "" } else { "return " }, value]
                .nest(4)
                .group(),
            ","
        ]
    }

    /// The test and the body of a block that does nothing unless that test holds.
    fn guarded<'b>(&self, block: &'b [Stmt]) -> Option<(Doc, &'b [Stmt])> {
        match block {
            [Stmt::If(test, yes, no)] if no.is_empty() && test.is_pure() => {
                Some((self.expr(test), yes))
            }
            [Stmt::IfVariant(union, position, None, body)] => {
                let decl = union
                    .ty
                    .decl()
                    .filter(|it| it.member(*position).ty.decl().is_none())?;
                Some((
                    cat![self.expr(union), " == ", self.variant(decl, *position)],
                    body,
                ))
            }
            _ => None,
        }
    }

    /// What a `Return` or a `Fail` gives the caller.
    fn leaving(&self, stmt: &Stmt) -> Doc {
        match stmt {
            Stmt::Return(Some(value)) if value.can_fail() => self.expr(value),
            Stmt::Return(Some(value)) => {
                let value = if value.as_local().is_some() && !self.locals.is_reference(value) {
                    self.expr(value)
                } else {
                    self.owned(value)
                };
                if self.can_fail {
                    call("Ok", [value])
                } else {
                    value
                }
            }
            Stmt::Fail(fault) => call("Err", [self.expr(fault)]),
            _ => cat!["Ok(())"],
        }
    }

    fn stmt(&self, stmt: &Stmt, is_tail: bool, docs: &mut Vec<Doc>) {
        let doc = match stmt {
            Stmt::Let(local, value) => {
                let is_mutable = self.locals.usage.changed.contains(&local.id())
                    || matches!(*value.kind, Kind::Prim(Prim::Rig(_), _));
                let value = if let Kind::Int(_) | Kind::If(..) = *value.kind {
                    self.typed(value)
                } else {
                    self.evaluated(value)
                };
                cat![
                    "let ",
                    if is_mutable { "mut " } else { "" },
                    self.locals.of(local),
                    " = ",
                    value,
                    ";"
                ]
            }
            Stmt::Assign(place, value) => cat![self.assignment(place, value), ";"],
            Stmt::Do(call) => cat![self.evaluated(call), ";"],
            Stmt::If(test, yes, no) => {
                let braced = |it: &[Stmt]| self.braced(it, is_tail);
                let no = otherwise(no, |it| self.block(it, is_tail), braced);
                form!("if {} {}{}", self.expr(test), braced(yes), no)
            }
            Stmt::Match(value, arms, others) => {
                let arms = arms.iter().map(|(labels, body)| {
                    let pattern = chain("|", labels.iter().map(|it| self.expr(it)));
                    match self.guarded(body).filter(|_| others.is_empty()) {
                        Some((guard, body)) => self.arm(cat![pattern, " if ", guard], body, false),
                        None => self.arm(pattern, body, is_tail),
                    }
                });
                cat![
                    "match ",
                    self.expr(value),
                    " ",
                    braces(arms.chain([self.arm(cat!["_"], others, is_tail)]).collect())
                ]
            }
            Stmt::IfVariant(union, position, record, body) => {
                let decl = union.decl();
                let binding =
                    decl.member(*position).ty.decl().map(|_| {
                        format!("({})", record.as_ref().map_or("_", |it| self.locals.of(it)))
                    });
                cat![
                    "if let ",
                    self.variant(decl, *position),
                    binding.unwrap_or_default(),
                    " = ",
                    self.expr(union),
                    " ",
                    self.braced(body, false)
                ]
            }
            Stmt::For(index, first, last, body) => {
                let range = match last.as_int().filter(|&last| last < i32::MAX.into()) {
                    Some(end) if matches!(*last.kind, Kind::Int(_)) => {
                        cat![self.subject(first), format!("..{}", end + 1)]
                    }
                    _ => cat![self.subject(first), "..=", self.expr(last)],
                };
                cat![
                    "for ",
                    self.locals.or_blank(index),
                    " in ",
                    range,
                    " ",
                    self.braced(body, false)
                ]
            }
            Stmt::While(test, body) if test.as_bool() == Some(true) => {
                cat!["loop ", self.braced(body, false)]
            }
            Stmt::While(test, body) => {
                cat!["while ", self.expr(test), " ", self.braced(body, false)]
            }
            Stmt::Return(None) if !self.can_fail => cat!["return;"],
            Stmt::Return(_) | Stmt::Fail(_) if is_tail => self.leaving(stmt),
            Stmt::Return(_) | Stmt::Fail(_) => cat!["return ", self.leaving(stmt), ";"],
            Stmt::Try(body, fault, handler) => self.attempt(body, fault, handler),
            Stmt::Monitor(_, with, without) => match self.printer.monitors {
                Monitors::With => return docs.extend(self.block(with, is_tail)),
                Monitors::Without => return docs.extend(self.block(without, is_tail)),
                Monitors::Either => {
                    let sides = [
                        (WITH_MONITORS, with),
                        ("#[cfg(not(feature = \"monitor\"))]", without),
                    ];
                    let sides = sides.into_iter().filter(|side| !side.1.is_empty());
                    return docs.extend(
                        sides.map(|(gate, body)| cat![gate, " ", self.braced(body, is_tail)]),
                    );
                }
            },
            Stmt::IfLogging(arbiter, out, body) => cat![
                "if let Some(",
                self.locals.of(out),
                ") = ",
                self.subject(arbiter),
                ".log() ",
                self.braced(body, false)
            ],
        };
        docs.push(doc);
    }

    fn attempt(&self, body: &[Stmt], fault: &Expr, handler: &[Stmt]) -> Doc {
        let is_ignored = handler.is_empty();
        let (pattern, handler) = (
            cat!["Err(", self.locals.or_blank(fault), ")"],
            self.braced(handler, false),
        );
        let result = match body {
            [Stmt::Assign(place, call)] => {
                let arms = vec![
                    cat!["Ok(it) => ", self.expr(place), " = it,"],
                    cat![pattern, " => ", handler],
                ];
                return cat!["match ", self.expr(call), " ", braces(arms)];
            }
            [Stmt::Do(call)] => self.expr(call),
            _ => {
                let mut statements = self.block(body, false);
                statements.extend((!leaves(body)).then(|| cat!["Ok(())"]));
                cat!["support::attempt(|| ", braces(statements), ")"]
            }
        };
        match (is_ignored, self.locals.usage.mentions(fault)) {
            (true, _) => cat!["let _ = ", result, ";"],
            (false, true) => cat!["if let ", pattern, " = ", result, " ", handler],
            (false, false) => cat!["if ", result, ".is_err() ", handler],
        }
    }

    pub fn function(&self, function: &Rc<Function>) -> Doc {
        let locals = Locals::new(
            function,
            Namer::inside(self.printer.scope(self.home), "it"),
            self.printer.monitors,
        );
        let code = Code {
            locals,
            can_fail: function.can_fail,
            ..*self
        };
        let parameters = function.parameters.iter().map(|Parameter { local, pass }| {
            let (name, borrow) = (code.locals.of(local), ["", "&", "&mut "][*pass as usize]);
            match (name, code.locals.usage.mentions(local)) {
                ("self", _) => cat![borrow, name],
                (_, is_used) => cat![
                    if is_used { "" } else { "_" },
                    name,
                    ": ",
                    borrow,
                    self.ty(&local.ty)
                ],
            }
        });
        let returns = match (function.can_fail, &function.returns) {
            (true, Type::Step(_)) if function.access == Access::Private => " -> Answer".into(),
            (true, ty) => format!(" -> Result<{}, Fault>", self.ty(ty)),
            (false, Type::Unit) => String::new(),
            (false, ty) => format!(" -> {}", self.ty(ty)),
        };
        let visibility = match (function.access, function.home) {
            (Access::Public, _) | (Access::Facade, Home::Samples) => "pub ",
            (_, Home::Design) => "pub(super) ",
            _ => "",
        };
        let is_watching = !self.printer.plain.has(function);
        let hint = match function.home {
            _ if function.is_cold => "#[cold] #[inline(never)] ",
            // The code of a scheduler is too large to gain by it.
            Home::Agent(agent) if self.printer.program.agents[agent].is_threaded => "",
            Home::Design | Home::Agent(_) if !is_watching => "#[inline] ",
            _ => "",
        };
        let head = list(
            cat![
                hint,
                visibility,
                "fn ",
                self.printer.names.of(function),
                "("
            ],
            parameters,
            ")",
        );
        cat![
            super::docs(&function.doc),
            head,
            returns,
            " ",
            code.braced(&function.body, true)
        ]
    }
}

pub fn string(text: &str) -> String {
    let escaped = text.chars().map(|c| {
        if c == '\'' {
            c.to_string()
        } else {
            c.escape_default().to_string()
        }
    });
    format!("\"{}\"", String::from_iter(escaped))
}

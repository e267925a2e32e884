//! Expressions, statements and functions as Python.

use std::rc::Rc;

use super::{Printer, docstring, string};
use crate::ir::*;
use crate::print::names::{Locals, Namer};
use crate::print::*;

/// Prints within one module, and there within one function.
pub struct Code<'a> {
    pub printer: &'a Printer<'a>,
    pub home: Home,
    locals: Locals,
}

/// A statement that ends in `:`, and its body.
pub fn suite(head: Doc, body: Vec<Doc>) -> Doc {
    cat![
        head,
        ":",
        indented(if body.is_empty() {
            cat!["pass"]
        } else {
            lines(body)
        })
    ]
}

/// Whether each step reads the enum's values, so that they get a namespace that is quick to read.
pub fn is_dispatched(decl: &Decl) -> bool {
    decl.shape == Shape::Enum && decl.home != Home::Design
}

/// Whether a handler does more with its fault than pass it on.
fn reads(handler: &[Stmt], fault: &Expr) -> bool {
    let mut is_read = false;
    walk(handler, Monitors::Either, &mut |stmt| {
        let operands = stmt
            .operands()
            .into_iter()
            .filter(|_| !matches!(stmt, Stmt::Fail(_)));
        operands.for_each(|it| it.walk(&mut |part| is_read |= part.id() == fault.id()));
    });
    is_read
}

/// In brackets if it takes several lines.
fn continued(doc: Doc) -> Doc {
    let bracket = |text: &str| cat![text].flat_alt(Doc::nil());
    cat![
        bracket("("),
        cat![Doc::line_(), doc].nest(4),
        Doc::line_(),
        bracket(")")
    ]
    .group()
}

impl<'a> Code<'a> {
    pub fn new(printer: &'a Printer<'a>, home: Home) -> Self {
        Code {
            printer,
            home,
            locals: Locals::default(),
        }
    }

    fn path(&self, name: &str, home: Home) -> String {
        match (home, self.home) {
            _ if home == self.home => name.into(),
            (Home::Agent(agent), Home::Samples) => {
                format!("controllers.{}.{name}", self.printer.modules[agent])
            }
            (Home::Agent(_), _) => format!("agent.{name}"),
            (Home::Design | Home::Samples | Home::Scenarios(_), _) => format!("design.{name}"),
        }
    }

    pub fn decl(&self, decl: &Rc<Decl>) -> String {
        self.path(self.printer.names.of(decl), decl.home)
    }

    /// The class of a union's variant.
    pub fn variant(&self, union: &Rc<Decl>, position: usize) -> String {
        self.path(self.printer.names.member(union, position), union.home)
    }

    pub fn ty(&self, ty: &Type) -> String {
        String::from(match ty {
            Type::Unit => "None",
            Type::Bool => "bool",
            Type::Int | Type::Wide => "int",
            Type::Real => "float",
            Type::Fraction => "support.Fraction",
            Type::Text => "str",
            Type::Array(cell, _) => return format!("list[{}]", self.ty(cell)),
            Type::Named(decl) => return self.decl(decl),
            Type::Step(action) => return format!("interface.Step[{}]", self.decl(action)),
            Type::Locks => "interface.Locks",
            Type::Fault => "interface.Fault",
            Type::Options => "support.Options",
            Type::Shown | Type::Values => "object",
            Type::Handle(Handle::Arbiter) => "interface.Arbiter",
            Type::Handle(Handle::Log) => "interface.Log",
            Type::Handle(Handle::Tape) => "support.Tape",
            Type::Handle(Handle::Random) => "Random",
            Type::Handle(Handle::Stage) => "Rig | None",
        })
    }

    pub fn zero_record(&self, decl: &Rc<Decl>) -> Doc {
        call(
            self.decl(decl),
            decl.members()
                .iter()
                .map(|member| self.expr(&zero(&member.ty))),
        )
    }

    fn filled(&self, cell: &Expr, length: usize) -> Doc {
        match cell.ty.is_array() {
            true => cat!["[", self.expr(cell), format!(" for _ in range({length})]")],
            false => cat!["[", self.expr(cell), format!("] * {length}")],
        }
    }

    fn zero(&self, ty: &Type) -> Doc {
        match ty {
            Type::Array(cell, length) => self.filled(&zero(cell), *length),
            Type::Named(decl) if decl.shape == Shape::Union => cat![self.variant(decl, 0), "()"],
            Type::Named(decl) if Rc::ptr_eq(decl, &self.printer.program.environment) => {
                cat![self.path("blank_environment()", Home::Design)]
            }
            Type::Named(decl) => self.zero_record(decl),
            _ => cat![self.ty(ty), "(0)"],
        }
    }

    fn subject(&self, expr: &Expr) -> Doc {
        bracketed(
            self.expr(expr),
            matches!(*expr.kind, Kind::Binary(..) | Kind::If(..) | Kind::Not(_)),
        )
    }

    /// A copy, if the type's values can be changed.
    pub fn copied(&self, value: Doc, ty: &Type) -> Doc {
        match ty {
            Type::Array(cell, _) if cell.is_array() => call("support.copy", [value]),
            _ if ty.is_array() || ty.is(Shape::Record) => cat![value, ".copy()"],
            _ => value,
        }
    }

    /// As a value that nothing else refers to.
    fn owned(&self, expr: &Expr) -> Doc {
        let is_shared = expr.root().is_some() || matches!(*expr.kind, Kind::If(..));
        if is_shared && (expr.ty.is_array() || expr.ty.is(Shape::Record)) {
            self.copied(self.subject(expr), &expr.ty)
        } else {
            self.expr(expr)
        }
    }

    /// As all of a statement's value.
    fn whole(&self, expr: &Expr) -> Doc {
        if let Kind::Binary(..) | Kind::If(..) = *expr.kind {
            continued(self.owned(expr))
        } else {
            self.owned(expr)
        }
    }

    fn call(&self, function: &Rc<Function>, values: &[Expr]) -> Doc {
        let name = self.printer.names.of(function);
        let (callee, values) = match (function.receiver(), &function.owner) {
            (Some(_), _) => (cat![self.subject(&values[0]), ".", name], &values[1..]),
            (None, Some(owner)) => (cat![self.decl(owner), ".", name], values),
            (None, None) => (cat![self.path(name, function.home)], values),
        };
        call(callee, values.iter().map(|it| self.expr(it)))
    }

    pub fn expr(&self, expr: &Expr) -> Doc {
        let names = &self.printer.names;
        let all = |values: &[Expr]| Vec::from_iter(values.iter().map(|it| self.owned(it)));
        match &*expr.kind {
            Kind::Bool(value) => cat![if *value { "True" } else { "False" }],
            Kind::Int(value) => cat![value.to_string()],
            Kind::Real(value) => cat![format!("{value:?}")],
            Kind::Text(text) => cat![string(text)],
            Kind::Member(position)
                if is_dispatched(expr.decl()) && expr.decl().home == self.home =>
            {
                cat![
                    "_",
                    self.decl(expr.decl()),
                    ".",
                    names.member(expr.decl(), *position)
                ]
            }
            Kind::Member(position) => cat![
                self.decl(expr.decl()),
                ".",
                names.member(expr.decl(), *position)
            ],
            Kind::Locks(positions) if positions.is_empty() => cat!["interface.Locks()"],
            Kind::Locks(positions) => list(
                "interface.Locks({",
                positions
                    .iter()
                    .map(|&it| cat![string(&self.printer.program.locks[it])]),
                "})",
            ),
            Kind::Zero => self.zero(&expr.ty),
            Kind::Local(_) => cat![self.locals.of(expr)],
            Kind::Constant(constant) => cat![self.path(names.of(constant), constant.home)],
            Kind::Field(whole, position) => {
                cat![self.subject(whole), ".", names.member_of(whole, *position)]
            }
            Kind::Cell(whole, index) => cat![
                self.subject(whole),
                "[",
                self.expr(if let Kind::Ordinal(value) = &*index.kind {
                    value
                } else {
                    index
                }),
                "]"
            ],
            Kind::Not(inner) => match &*inner.kind {
                Kind::Prim(Prim::Usually, test) => self.expr(&!test[0].clone()),
                _ => cat!["not ", self.subject(inner)],
            },
            Kind::Binary(Op::Or, a, b)
                if let (Kind::IsStep(step, p), Kind::IsStep(other, q)) = (&*a.kind, &*b.kind)
                    && step.same(other) =>
            {
                let classes = format!("(interface.{p:?}, interface.{q:?})");
                form!("isinstance({}, {})", self.expr(step), classes)
            }
            Kind::Binary(op, ..) => {
                let symbol = match op {
                    Op::And => "and",
                    Op::Or => "or",
                    Op::Div => "//",
                    _ => op.symbol(),
                };
                infix(expr, symbol, |it| self.expr(it)).nest(-4)
            }
            Kind::If(test, yes, no) => {
                let side = |it: &Expr| bracketed(self.expr(it), matches!(*it.kind, Kind::If(..)));
                chain(
                    "else",
                    [chain("if", [side(yes), side(test)]), self.expr(no)],
                )
            }
            Kind::Ordinal(value) => call("int", [self.expr(value)]),
            Kind::FromOrdinal(position) => call(self.decl(expr.decl()), [self.expr(position)]),
            Kind::List(cells) => repeated(cells).map_or_else(
                || list("[", all(cells), "]"),
                |cell| self.filled(cell, cells.len()),
            ),
            Kind::Record(values) => call(self.decl(expr.decl()), all(values)),
            Kind::Variant(position, None) => cat![self.variant(expr.decl(), *position), "()"],
            Kind::Variant(_, Some(record)) => self.owned(record),
            Kind::Step(answer, None) => cat!["support.", format!("{answer:?}").to_uppercase()],
            Kind::Step(answer, Some(value)) => {
                call(format!("interface.{answer:?}"), [self.expr(value)])
            }
            Kind::IsStep(step, answer) => cat![
                "isinstance(",
                self.expr(step),
                format!(", interface.{answer:?})")
            ],
            Kind::Call(function, arguments) => self.call(function, arguments),
            Kind::Prim(Prim::Usually, test) => self.subject(&test[0]),
            Kind::Prim(Prim::Rig("start"), values) => call(
                "Run",
                [cat!["agent.Controller"]]
                    .into_iter()
                    .chain(values.iter().map(|it| self.expr(it))),
            ),
            Kind::Prim(
                prim @ (Prim::Rig(_)
                | Prim::DrawInt
                | Prim::DrawReal
                | Prim::DrawBool
                | Prim::DrawBelow),
                values,
            ) => call(
                cat![self.expr(&values[0]), ".", prim.name(&expr.ty)],
                all(&values[1..]),
            ),
            Kind::Prim(prim, values) => call(
                format!("support.{}", prim.name(&expr.ty)),
                values.iter().map(|it| self.expr(it)),
            ),
            // A host may put an integer where a real belongs, which then is shown as one.
            Kind::Shown(value) if matches!(value.ty.cells().0, Type::Real) => {
                call("support.as_reals", [self.expr(value)])
            }
            Kind::Shown(value) => self.expr(value),
            Kind::Values(named) => list(
                "[",
                named
                    .iter()
                    .map(|(name, value)| cat!["(", string(name), ", ", self.expr(value), ")"]),
                "]",
            ),
            Kind::Flags(open) => call("support.flags", [self.expr(open)]),
            Kind::Tested(test, [first, last, agent, env]) => {
                let test = call(
                    "support.partial",
                    [
                        cat![self.subject(agent), ".", names.of(test)],
                        self.expr(env),
                    ],
                );
                call("support.Options", [self.expr(first), self.expr(last), test])
            }
        }
    }

    fn block(&self, block: &[Stmt]) -> Vec<Doc> {
        let is_hint = |stmt: &Stmt| matches!(stmt, Stmt::Do(it) if matches!(*it.kind, Kind::Prim(Prim::Barrier, _)));
        let statements = block.iter().filter(|stmt| !is_hint(stmt));
        statements.map(|stmt| self.stmt(stmt)).collect()
    }

    fn branch(&self, keyword: &str, test: Doc, yes: &[Stmt], no: &[Stmt]) -> Doc {
        let otherwise = match no {
            [] => None,
            [Stmt::If(test, yes, no)] => Some(self.branch("elif ", self.whole(test), yes, no)),
            _ => Some(suite(cat!["else"], self.block(no))),
        };
        lines(
            [suite(cat![keyword, test], self.block(yes))]
                .into_iter()
                .chain(otherwise),
        )
    }

    fn stmt(&self, stmt: &Stmt) -> Doc {
        match stmt {
            Stmt::Let(local, value)
                if matches!(*value.kind, Kind::Step(..) | Kind::Variant(..)) =>
            {
                cat![
                    self.expr(local),
                    ": ",
                    self.ty(&local.ty),
                    " = ",
                    self.whole(value)
                ]
            }
            Stmt::Assign(place, value) if self.locals.is_parameter(place) => {
                call("support.overwrite", [self.expr(place), self.owned(value)])
            }
            Stmt::Let(place, value) | Stmt::Assign(place, value) => {
                cat![self.expr(place), " = ", self.whole(value)]
            }
            Stmt::Do(made) => self.expr(made),
            Stmt::If(test, yes, no) => self.branch("if ", self.whole(test), yes, no),
            Stmt::Match(value, arms, others) => {
                let pattern = |labels: &[Expr]| {
                    continued(chain("|", labels.iter().map(|it| self.expr(it))).nest(-4))
                };
                let arms = arms
                    .iter()
                    .map(|(labels, body)| suite(cat!["case ", pattern(labels)], self.block(body)));
                let others =
                    (!others.is_empty()).then(|| suite(cat!["case _"], self.block(others)));
                suite(
                    cat!["match ", self.whole(value)],
                    arms.chain(others).collect(),
                )
            }
            Stmt::IfVariant(union, position, record, body) => {
                let (decl, binding) = (
                    union.decl(),
                    record
                        .iter()
                        .map(|it| cat![self.expr(it), " = ", self.expr(union)]),
                );
                suite(
                    cat![
                        "if isinstance(",
                        self.expr(union),
                        ", ",
                        self.variant(decl, *position),
                        ")"
                    ],
                    binding.chain(self.block(body)).collect(),
                )
            }
            Stmt::For(index, first, last, body) => {
                let end = if let Kind::Int(last) = *last.kind {
                    cat![(last + 1).to_string()]
                } else {
                    cat![self.subject(last), " + 1"]
                };
                let range = call(
                    "range",
                    (!matches!(*first.kind, Kind::Int(0)))
                        .then(|| self.expr(first))
                        .into_iter()
                        .chain([end]),
                );
                suite(
                    cat!["for ", self.locals.or_blank(index), " in ", range],
                    self.block(body),
                )
            }
            Stmt::While(test, body) => suite(cat!["while ", self.whole(test)], self.block(body)),
            Stmt::Return(None) => cat!["return"],
            Stmt::Return(Some(value))
                if value.as_local().is_some() && !self.locals.is_parameter(value) =>
            {
                cat!["return ", self.expr(value)]
            }
            Stmt::Return(Some(value)) => cat!["return ", self.whole(value)],
            Stmt::Fail(fault) if fault.as_local().is_some() => cat!["raise"],
            Stmt::Fail(fault) => cat!["raise ", self.expr(fault)],
            Stmt::Try(body, _, handler) if handler.is_empty() => suite(
                cat!["with support.suppress(interface.Fault)"],
                self.block(body),
            ),
            Stmt::Try(body, fault, handler) => {
                let name = if reads(handler, fault) {
                    cat![" as ", self.expr(fault)]
                } else {
                    Doc::nil()
                };
                lines([
                    suite(cat!["try"], self.block(body)),
                    suite(cat!["except interface.Fault", name], self.block(handler)),
                ])
            }
            Stmt::Monitor(agent, with, without) if with.is_empty() => {
                self.branch("if not ", cat![self.expr(agent), ".monitor"], without, &[])
            }
            Stmt::Monitor(agent, with, without) => {
                self.branch("if ", cat![self.expr(agent), ".monitor"], with, without)
            }
            Stmt::IfLogging(arbiter, out, body) => suite(
                cat![
                    "if (",
                    self.expr(out),
                    " := ",
                    self.expr(arbiter),
                    ".log()) is not None"
                ],
                self.block(body),
            ),
        }
    }

    pub fn function(&self, function: &Rc<Function>) -> Doc {
        let locals = Locals::new(
            function,
            Namer::inside(self.printer.scope(self.home), "self"),
            Monitors::Either,
        );
        let code = Code { locals, ..*self };
        let parameters =
            function
                .parameters
                .iter()
                .map(|Parameter { local, .. }| match code.locals.of(local) {
                    "self" => cat!["self"],
                    name => cat![name, ": ", self.ty(&local.ty)],
                });
        let marker = if function.owner.is_some() && function.receiver().is_none() {
            "@staticmethod"
        } else {
            ""
        };
        let head = cat![
            above(marker),
            list(
                cat!["def ", self.printer.names.of(function), "("],
                parameters,
                ")"
            ),
            " -> ",
            self.ty(&function.returns)
        ];
        suite(
            head,
            docstring(&function.doc)
                .into_iter()
                .chain(code.block(&function.body))
                .collect(),
        )
    }
}

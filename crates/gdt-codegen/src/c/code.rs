//! Expressions, statements and functions as C99.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Printer, docs, string};
use crate::ir::*;
use crate::print::names::{Case, Locals, Namer};
use crate::print::*;

/// Prints within one function.
pub struct Code<'a> {
    printer: &'a Printer<'a>,
    home: Home,
    locals: RefCell<Locals>,
    /// The parameters that are pointers.
    pointers: FxHashSet<usize>,
    can_fail: bool,
    /// What the statement that is being printed needs before it.
    before: RefCell<Vec<Doc>>,
    /// The variable and the label of each `Try` around it.
    handlers: RefCell<Vec<(String, String)>>,
    labels: Cell<usize>,
}

impl<'a> Code<'a> {
    pub fn new(printer: &'a Printer<'a>, home: Home) -> Self {
        let locals = RefCell::new(Locals::none(Namer::inside(&printer.scope, "")));
        let (pointers, before, handlers, labels) = Default::default();
        Code {
            printer,
            home,
            locals,
            pointers,
            can_fail: false,
            before,
            handlers,
            labels,
        }
    }

    fn name(&self, local: &Expr) -> String {
        self.locals.borrow().of(local).into()
    }

    fn temporary(&self, hint: &str) -> String {
        self.locals.borrow_mut().namer.fresh(Case::Snake, hint)
    }

    fn subject(&self, expr: &Expr) -> Doc {
        bracketed(
            self.expr(expr),
            matches!(
                *expr.kind,
                Kind::Binary(..) | Kind::If(..) | Kind::IsStep(..)
            ),
        )
    }

    fn member(&self, whole: &Expr, name: &str) -> Doc {
        match self.pointers.contains(&whole.id()) {
            true => cat![self.name(whole), "->", name],
            false => cat![self.subject(whole), ".", name],
        }
    }

    /// A pointer to the value, or to a copy of it.
    fn address(&self, expr: &Expr) -> Doc {
        match &*expr.kind {
            Kind::Local(_) if self.pointers.contains(&expr.id()) => cat![self.name(expr)],
            Kind::If(test, yes, no) if expr.ty.is_array() => {
                cat![
                    "(",
                    self.subject(test),
                    " ? (const void *)",
                    self.address(yes),
                    " : (const void *)",
                    self.address(no),
                    ")"
                ]
            }
            _ if expr.ty.is_array() => self.expr(expr),
            Kind::Constant(_) if !expr.ty.is(Shape::Record) => {
                cat!["&(", self.printer.ty(&expr.ty), "){", self.expr(expr), "}"]
            }
            _ if expr.root().is_some() || expr.ty.is(Shape::Record) => cat!["&", self.expr(expr)],
            _ => cat!["&(", self.printer.ty(&expr.ty), "){", self.expr(expr), "}"],
        }
    }

    /// As it stands after `=` in a declaration.
    pub fn initializer(&self, expr: &Expr) -> Doc {
        let (names, decl) = (&self.printer.names, || {
            expr.ty.decl().expect("this is of a declared type")
        });
        match &*expr.kind {
            Kind::Zero if !matches!(expr.ty, Type::Fraction) => cat![self.printer.zero(&expr.ty)],
            Kind::List(cells) => fields(cells.iter().map(|it| self.initializer(it))),
            Kind::Record(values) if values.is_empty() => cat!["{0}"],
            Kind::Record(values) if values.iter().all(can_initialize) => {
                fields(values.iter().enumerate().map(|(position, it)| {
                    cat![
                        ".",
                        names.member(decl(), position),
                        " = ",
                        self.initializer(it)
                    ]
                }))
            }
            Kind::Variant(position, record) => {
                let record = record.iter().map(|it| {
                    cat![
                        ".as.",
                        self.printer.payload(decl(), *position),
                        " = ",
                        self.initializer(it)
                    ]
                });
                fields(
                    [cat![".kind = ", names.member(decl(), *position)]]
                        .into_iter()
                        .chain(record),
                )
            }
            Kind::Step(answer, value) => {
                let field = match answer {
                    Answer::Perform => ".action = ",
                    Answer::Finished => ".ending = ",
                    Answer::WaitUntil | Answer::Continue | Answer::Wait | Answer::Refused => {
                        ".until = "
                    }
                };
                fields(
                    [cat![".kind = ", self.printer.answer(*answer)]]
                        .into_iter()
                        .chain(value.iter().map(|it| cat![field, self.initializer(it)])),
                )
            }
            _ => self.expr(expr),
        }
    }

    /// C cannot initialize an array from another.
    fn built(&self, values: &[Expr], ty: &Type) -> Doc {
        let (name, decl) = (
            self.temporary("record"),
            ty.decl().expect("this is a record"),
        );
        let stores = values.iter().enumerate().map(|(position, value)| {
            self.store(
                cat![name, ".", self.printer.names.member(decl, position)],
                value,
            )
        });
        let statements = Vec::from_iter(
            [cat![self.printer.declarator(ty, &name), ";"]]
                .into_iter()
                .chain(stores),
        );
        self.before.borrow_mut().extend(statements);
        cat![name]
    }

    fn store(&self, place: Doc, value: &Expr) -> Doc {
        let size = || cat!["sizeof(", self.printer.ty(&value.ty), ")"];
        match (&*value.kind, value.ty.is_array()) {
            (Kind::Zero, true) => cat![call("gdt_clear", [place, size()]), ";"],
            (_, true) => cat![call("gdt_copy", [place, self.address(value), size()]), ";"],
            (_, false) => cat![place, " = ", self.expr(value), ";"],
        }
    }

    fn binary(&self, op: Op, a: &Expr, b: &Expr) -> Doc {
        let (negation, prefix) = (if op == Op::Ne { "!" } else { "" }, &self.printer.prefix);
        let by_value = |function: &str| call(function, [self.expr(a), self.expr(b)]);
        match (&a.ty, op) {
            (_, Op::Union) => by_value(&format!("{prefix}_locks_union")),
            (_, Op::Without) => by_value(&format!("{prefix}_locks_without")),
            (Type::Locks, _) => cat![negation, by_value(&format!("{prefix}_locks_equal"))],
            (Type::Wide, _) => cat![by_value("gdt_wide_compare"), " ", op.symbol(), " 0"],
            (Type::Fraction, _) => cat![by_value("gdt_exact_compare"), " ", op.symbol(), " 0"],
            (ty, _) if ty.is_array() || ty.is(Shape::Record) => cat![
                negation,
                self.printer.same(ty, self.address(a), self.address(b))
            ],
            _ => chain(
                op.symbol(),
                [a, b].map(|it| bracketed(self.expr(it), needs_brackets(it, op))),
            ),
        }
    }

    fn arguments(&self, expr: &Expr) -> (String, Vec<Doc>) {
        match &*expr.kind {
            Kind::Call(function, values) => {
                let argument =
                    |(parameter, value): (&Parameter, &Expr)| match (parameter.pass, &value.ty) {
                        (Pass::Value, _) | (_, Type::Handle(_)) => self.expr(value),
                        _ => self.address(value),
                    };
                (
                    self.printer.names.of(function).into(),
                    function
                        .parameters
                        .iter()
                        .zip(values)
                        .map(argument)
                        .collect(),
                )
            }
            Kind::Prim(prim @ Prim::Rig(_), values) => {
                let argument = |value: &Expr| match &*value.kind {
                    Kind::List(cells) if cells.is_empty() => cat!["NULL, 0"],
                    Kind::List(cells) => cat![self.expr(value), format!(", {}", cells.len())],
                    _ if value.ty.is(Shape::Record) => self.address(value),
                    _ => self.expr(value),
                };
                (
                    format!(
                        "{}_run_{}",
                        self.printer.prefix_of(self.home),
                        prim.name(&expr.ty)
                    ),
                    values.iter().map(argument).collect(),
                )
            }
            Kind::Prim(prim, values) => (
                format!("gdt_{}", prim.name(&expr.ty)),
                values.iter().map(|it| self.expr(it)).collect(),
            ),
            _ => unreachable!("this is a call"),
        }
    }

    pub fn expr(&self, expr: &Expr) -> Doc {
        let (printer, decl) = (self.printer, || {
            expr.ty.decl().expect("this is of a declared type")
        });
        match &*expr.kind {
            Kind::Bool(value) => cat![value.to_string()],
            Kind::Int(value) => cat![match (&expr.ty, i64::try_from(*value)) {
                (Type::Wide, _) => format!(
                    "gdt_wide({}, {:#x}u, {:#x}u)",
                    *value < 0,
                    value.unsigned_abs() >> 64,
                    value.unsigned_abs() as u64
                ),
                (_, Ok(i64::MIN)) => "INT64_MIN".into(),
                (_, Ok(i64::MAX)) => "INT64_MAX".into(),
                _ => value.to_string(),
            }],
            Kind::Real(value) => cat![format!("{value:?}")],
            Kind::Text(text) => string(text),
            Kind::Member(position) => cat![printer.names.member(decl(), *position)],
            Kind::Locks(positions) => {
                let each = positions.iter().map(|&it| {
                    call(
                        format!("{}_locks_only", printer.prefix),
                        [cat![printer.locks[it]]],
                    )
                });
                let all = each.reduce(|all, next| {
                    call(format!("{}_locks_union", printer.prefix), [all, next])
                });
                all.unwrap_or_else(|| cat![printer.prefix, "_locks_none()"])
            }
            Kind::Zero if matches!(expr.ty, Type::Fraction) => cat!["gdt_exact_zero()"],
            Kind::Record(values) if !values.iter().all(can_initialize) => {
                self.built(values, &expr.ty)
            }
            Kind::Zero | Kind::List(_) | Kind::Record(_) | Kind::Variant(..) | Kind::Step(..) => {
                cat!["(", printer.ty(&expr.ty), ")", self.initializer(expr)]
            }
            Kind::Local(_) => cat![
                if self.pointers.contains(&expr.id()) {
                    "*"
                } else {
                    ""
                },
                self.name(expr)
            ],
            Kind::Constant(constant) => cat![printer.names.of(constant)],
            Kind::Field(whole, position) => {
                self.member(whole, printer.names.member_of(whole, *position))
            }
            Kind::Cell(whole, index) => cat![self.expr(whole), "[", self.expr(index), "]"],
            Kind::Not(inner) => cat!["!", self.subject(inner)],
            Kind::Binary(op @ (Op::And | Op::Or), ..) => chain(
                op.symbol(),
                expr.operands(*op)
                    .into_iter()
                    .map(|it| bracketed(self.expr(it), needs_brackets(it, *op))),
            ),
            Kind::Binary(op, a, b) => self.binary(*op, a, b),
            Kind::If(test, yes, no) => chain(
                ":",
                [
                    chain("?", [self.subject(test), self.subject(yes)]),
                    self.expr(no),
                ],
            ),
            // Nothing keeps a host from putting any integer into an enum.
            Kind::Ordinal(value) => match value.ty.decl().filter(|it| it.is_shown) {
                Some(decl) => cat![
                    "gdt_ordinal((int64_t)",
                    self.subject(value),
                    format!(", {})", decl.members().len())
                ],
                None => cat!["(int64_t)", self.subject(value)],
            },
            Kind::FromOrdinal(position) => {
                cat!["(", printer.ty(&expr.ty), ")", self.subject(position)]
            }
            Kind::IsStep(step, answer) => {
                cat![self.member(step, "kind"), " == ", printer.answer(*answer)]
            }
            Kind::Call(..) | Kind::Prim(..) => {
                let (name, arguments) = self.arguments(expr);
                call(name, arguments)
            }
            Kind::Shown(value) => call(
                "gdt_value",
                [self.address(value), cat!["&", printer.shape(&value.ty)]],
            ),
            Kind::Values(all) if all.is_empty() => cat!["NULL, 0"],
            Kind::Values(all) => {
                let named = all
                    .iter()
                    .map(|(name, value)| cat!["{", string(name), ", ", self.expr(value), "}"]);
                cat![
                    format!("({}_named_t[])", printer.prefix),
                    fields(named),
                    format!(", {}", all.len())
                ]
            }
            Kind::Flags(open) => call(
                "gdt_flags",
                [self.address(open), cat![open.ty.cells().1[0].to_string()]],
            ),
            Kind::Tested(test, [first, last, agent, env]) => call(
                "gdt_tested",
                [
                    self.expr(first),
                    self.expr(last),
                    cat!["gdt_call_", printer.names.of(test)],
                    self.address(agent),
                    self.address(env),
                ],
            ),
        }
    }

    fn fail(&self, fault: Doc) -> Doc {
        match self.handlers.borrow().last() {
            Some((variable, label)) => cat![variable, " = ", fault, "; goto ", label, ";"],
            None => cat!["return ", fault, ";"],
        }
    }

    /// A call that can fail, and that puts its result where `to` points.
    fn fallible(&self, expr: &Expr, to: Option<Doc>) -> Doc {
        let (name, mut arguments) = self.arguments(expr);
        if !matches!(expr.ty, Type::Unit) {
            arguments.push(to.unwrap_or_else(|| {
                let unused = self.temporary("unused");
                self.before
                    .borrow_mut()
                    .push(cat![self.printer.declarator(&expr.ty, &unused), ";"]);
                cat!["&", unused]
            }));
        }
        call(name, arguments)
    }

    fn tried(&self, expr: &Expr, to: Option<Doc>) -> Doc {
        let made = self.fallible(expr, to);
        match self.handlers.borrow().last() {
            Some((variable, label)) => cat![
                "if ((",
                variable,
                " = ",
                made,
                ") != 0) { goto ",
                label,
                "; }"
            ],
            None => cat!["GDT_TRY(", made, ");"],
        }
    }

    fn block(&self, block: &[Stmt]) -> Vec<Doc> {
        let (outer, mut docs) = (self.before.take(), Vec::new());
        for stmt in block {
            let own = self.stmt(stmt);
            docs.extend(self.before.take().into_iter().chain(own));
        }
        self.before.replace(outer);
        docs
    }

    fn braced(&self, block: &[Stmt]) -> Doc {
        let is_simple = block.iter().all(|stmt| stmt.blocks().is_empty());
        if is_simple {
            short_braces(self.block(block))
        } else {
            braces(self.block(block))
        }
    }

    fn declare(&self, local: &Expr, value: &Expr) -> Vec<Doc> {
        let name = self.name(local);
        let declarator = self.printer.declarator(&local.ty, &name);
        if value.can_fail() {
            // A compiler may not see that only a fault leaves it unset.
            let is_small = matches!(local.ty, Type::Bool | Type::Int | Type::Real);
            vec![
                cat![declarator, if is_small { " = 0;" } else { ";" }],
                self.tried(value, Some(cat!["&", name])),
            ]
        } else if can_initialize(value) {
            vec![cat![declarator, " = ", self.initializer(value), ";"]]
        } else {
            vec![cat![declarator, ";"], self.store(cat![name], value)]
        }
    }

    fn stmt(&self, stmt: &Stmt) -> Vec<Doc> {
        let printer = self.printer;
        vec![match stmt {
            Stmt::Let(local, value) => return self.declare(local, value),
            Stmt::Assign(place, value) if value.can_fail() => {
                self.tried(value, Some(self.address(place)))
            }
            Stmt::Assign(place, value) => self.store(self.expr(place), value),
            Stmt::Do(made) if made.can_fail() => self.tried(made, None),
            Stmt::Do(made) => cat![self.expr(made), ";"],
            Stmt::If(test, yes, no) => {
                let otherwise = match &no[..] {
                    [] => Doc::nil(),
                    [Stmt::If(..)] => cat![" else ", lines(self.block(no))],
                    _ => cat![" else ", self.braced(no)],
                };
                cat!["if (", self.expr(test), ") ", self.braced(yes), otherwise]
            }
            Stmt::Match(value, arms, others) => {
                let arm = |labels: Vec<Doc>, body: &Block| {
                    let mut statements = self.block(body);
                    statements.extend((!leaves(body)).then(|| cat!["break;"]));
                    let is_simple = body.iter().all(|stmt| stmt.blocks().is_empty());
                    cat![
                        lines(labels),
                        " ",
                        if is_simple {
                            short_braces(statements)
                        } else {
                            braces(statements)
                        }
                    ]
                };
                let arms = arms.iter().map(|(labels, body)| {
                    arm(
                        labels
                            .iter()
                            .map(|it| cat!["case ", self.expr(it), ":"])
                            .collect(),
                        body,
                    )
                });
                let arms = Vec::from_iter(arms.chain([arm(vec![cat!["default:"]], others)]));
                cat!["switch (", self.expr(value), ") ", braces(arms)]
            }
            Stmt::IfVariant(union, position, record, body) => {
                let decl = union.ty.decl().expect("this is a union");
                let payload = |it: &Expr| {
                    cat![
                        printer.declarator(&it.ty, &self.name(it)),
                        " = ",
                        self.member(union, "as"),
                        ".",
                        printer.payload(decl, *position),
                        ";"
                    ]
                };
                let statements = record.iter().map(payload).chain(self.block(body)).collect();
                cat![
                    "if (",
                    self.member(union, "kind"),
                    " == ",
                    printer.names.member(decl, *position),
                    ") ",
                    braces(statements)
                ]
            }
            Stmt::For(index, first, last, body) => {
                let (name, first, end) = (self.name(index), self.expr(first), self.subject(last));
                if last.as_int().is_some_and(|last| last < i64::MAX.into()) {
                    return vec![cat![
                        "for (int64_t ",
                        name,
                        " = ",
                        first,
                        "; ",
                        name,
                        " <= ",
                        end,
                        "; ",
                        name,
                        "++) ",
                        self.braced(body)
                    ]];
                }
                // The index must not pass the last, which may be the greatest integer.
                let more = self.temporary("more");
                let clauses = [
                    cat![
                        name, " = ", first, ", ", more, " = ", name, " <= ", end, ";"
                    ],
                    cat![more, ";"],
                    cat![more, " = ", name, " < ", end, ", ", name, " += ", more],
                ];
                cat![
                    "for (int64_t ",
                    Doc::intersperse(clauses, Doc::line()).nest(5).group(),
                    ") ",
                    self.braced(body)
                ]
            }
            Stmt::While(test, body) => cat!["while (", self.expr(test), ") ", self.braced(body)],
            Stmt::Return(None) => cat![if self.can_fail {
                "return 0;"
            } else {
                "return;"
            }],
            Stmt::Return(Some(value)) if value.can_fail() => {
                cat!["return ", self.fallible(value, Some(cat!["result"])), ";"]
            }
            Stmt::Return(Some(value)) if self.can_fail => {
                return vec![self.store(cat!["*result"], value), cat!["return 0;"]];
            }
            Stmt::Return(Some(value)) => cat!["return ", self.expr(value), ";"],
            Stmt::Fail(fault) => self.fail(self.expr(fault)),
            Stmt::Try(body, fault, handler) => return self.attempt(body, fault, handler),
            Stmt::Monitor(_, with, without) => {
                let otherwise =
                    (!without.is_empty()).then(|| [cat!["#else"], self.braced(without)]);
                let sides = [cat![printer.with_monitors()], self.braced(with)]
                    .into_iter()
                    .chain(otherwise.into_iter().flatten());
                lines(sides.chain([cat!["#endif"]]))
            }
            Stmt::IfLogging(arbiter, out, body) => {
                let statements = [cat![
                    printer.declarator(&out.ty, &self.name(out)),
                    " = ",
                    self.expr(arbiter),
                    ";"
                ]]
                .into_iter()
                .chain(self.block(body));
                cat![
                    "if (gdt_is_logging(",
                    self.expr(arbiter),
                    ")) ",
                    braces(statements.collect())
                ]
            }
        }]
    }

    fn attempt(&self, body: &[Stmt], fault: &Expr, handler: &[Stmt]) -> Vec<Doc> {
        let (name, label) = (
            self.name(fault),
            format!("caught_{}", self.labels.replace(self.labels.get() + 1) + 1),
        );
        let declarator = self.printer.declarator(&fault.ty, &name);
        let test = cat!["if (GDT_RARELY(", name, " != 0)) ", self.braced(handler)];
        match body {
            [Stmt::Assign(place, made)] => vec![
                cat![
                    declarator,
                    " = ",
                    self.fallible(made, Some(self.address(place))),
                    ";"
                ],
                test,
            ],
            [Stmt::Do(made)] => vec![
                cat![declarator, " = ", self.fallible(made, None), ";"],
                test,
            ],
            _ => {
                self.handlers.borrow_mut().push((name, label.clone()));
                let body = self.braced(body);
                self.handlers.borrow_mut().pop();
                vec![cat![declarator, " = 0;"], body, cat![label, ":"], test]
            }
        }
    }

    pub fn of(printer: &'a Printer<'a>, function: &Function) -> Self {
        let locals = Locals::new(
            function,
            Namer::inside(&printer.scope, "result self"),
            Monitors::Either,
        );
        let pointers = function
            .parameters
            .iter()
            .filter(|it| it.pass != Pass::Value && !matches!(it.local.ty, Type::Handle(_)));
        let pointers = pointers.map(|it| it.local.id()).collect();
        Code {
            locals: RefCell::new(locals),
            pointers,
            can_fail: function.can_fail,
            ..Code::new(printer, function.home)
        }
    }

    pub fn signature(&self, function: &Rc<Function>) -> Doc {
        let printer = self.printer;
        let parameters =
            function
                .parameters
                .iter()
                .map(|Parameter { local, pass }| match (pass, &local.ty) {
                    (_, Type::Handle(Handle::Stage)) => cat![
                        "const ",
                        printer.prefix_of(self.home),
                        "_rig_t *",
                        self.name(local)
                    ],
                    (Pass::Value, Type::Array(cell, _)) if !cell.is_array() => {
                        cat!["const ", printer.declarator(&local.ty, &self.name(local))]
                    }
                    (Pass::Value, _) | (_, Type::Handle(_)) => {
                        cat![printer.declarator(&local.ty, &self.name(local))]
                    }
                    _ => cat![
                        if *pass == Pass::Shared { "const " } else { "" },
                        printer.ty(&local.ty),
                        " *",
                        self.name(local)
                    ],
                });
        let result = (function.can_fail && !matches!(function.returns, Type::Unit))
            .then(|| cat![printer.ty(&function.returns), " *result"]);
        let mut parameters = Vec::from_iter(parameters.chain(result));
        parameters.extend(parameters.is_empty().then(|| cat!["void"]));
        let returns = if function.can_fail {
            &Type::Fault
        } else {
            &function.returns
        };
        list(
            printer.declarator(returns, printer.names.of(function)) + "(",
            parameters,
            ")",
        )
    }

    pub fn definition(&self, function: &Rc<Function>) -> Doc {
        let sides = [Monitors::With, Monitors::Without].map(|side| Usage::of(&function.body, side));
        let unused = function
            .parameters
            .iter()
            .filter(|it| sides.iter().any(|side| !side.mentions(&it.local)));
        let mut gives = false;
        walk(&function.body, Monitors::Without, &mut |stmt| {
            gives |= matches!(stmt, Stmt::Return(Some(_)))
        });
        let result = (function.can_fail && !gives && !matches!(function.returns, Type::Unit))
            .then(|| "result".into());
        let unused = Vec::from_iter(
            unused
                .map(|it| self.name(&it.local))
                .chain(result)
                .map(|name| format!("(void){name};")),
        );
        let mut body = Vec::from_iter((!unused.is_empty()).then(|| cat![unused.join(" ")]));
        body.extend(self.block(&function.body));
        body.extend((function.can_fail && !leaves(&function.body)).then(|| cat!["return 0;"]));
        let head = match (function.access, function.is_cold) {
            (Access::Public, _) => Doc::nil(),
            (_, is_cold) => cat![
                docs(&function.doc),
                if is_cold {
                    "GDT_COLD static "
                } else {
                    "static inline "
                }
            ],
        };
        cat![head, self.signature(function), " ", braces(body)]
    }
}

fn can_initialize(value: &Expr) -> bool {
    !value.ty.is_array() || matches!(*value.kind, Kind::Zero | Kind::List(_))
}

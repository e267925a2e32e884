//! Expressions, statements and functions as C99.

use std::rc::Rc;

use super::{Printer, docs, string};
use crate::ir::*;
use crate::print::names::{Locals, Namer};
use crate::print::*;

/// Prints within one module, and there within one function.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    printer: &'a Printer<'a>,
    home: Home,
    locals: &'a Locals,
    can_fail: bool,
    /// The variable of the nearest `Try` around it, which also names its label.
    catcher: Option<&'a str>,
}

impl Printer<'_> {
    fn within(&self, function: Option<&Function>, print: impl FnOnce(Code) -> Doc) -> Doc {
        let namer = Namer::inside(&self.scope, "result self");
        let locals = function.map(|it| Locals::new(it, namer, Monitors::Either));
        print(Code {
            printer: self,
            home: function.map_or(Home::Design, |it| it.home),
            locals: &locals.unwrap_or_default(),
            can_fail: function.is_some_and(|it| it.can_fail),
            catcher: None,
        })
    }

    /// A value outside any function.
    pub fn constant(&self, value: &Expr) -> Doc {
        self.within(None, |code| code.initializer(value))
    }

    pub fn prototype(&self, function: &Rc<Function>) -> Doc {
        let signature = self.within(Some(function), |code| code.signature(function));
        cat![docs(&function.doc), signature, ";"]
    }

    pub fn definition(&self, function: &Rc<Function>) -> Doc {
        self.within(Some(function), |code| code.definition(function))
    }
}

impl Code<'_> {
    fn is_pointer(&self, expr: &Expr) -> bool {
        self.locals.is_reference(expr) && !matches!(expr.ty, Type::Handle(_))
    }

    fn subject(&self, expr: &Expr) -> Doc {
        match *expr.kind {
            Kind::Binary(..) | Kind::If(..) | Kind::IsStep(..) => form!("({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }

    fn member(&self, whole: &Expr, name: &str) -> Doc {
        match self.is_pointer(whole) {
            true => cat![self.locals.of(whole), "->", name],
            false => cat![self.subject(whole), ".", name],
        }
    }

    /// A pointer to the value, or to a copy of it.
    fn address(&self, expr: &Expr) -> Doc {
        let is_place = expr.root().is_some() && !matches!(*expr.kind, Kind::Constant(_));
        match &*expr.kind {
            _ if self.is_pointer(expr) => cat![self.locals.of(expr)],
            Kind::If(test, yes, no) if expr.ty.is_array() => {
                let [yes, no] = [yes, no].map(|it| cat!["(const void *)", self.address(it)]);
                form!("({} ? {} : {})", self.subject(test), yes, no)
            }
            _ if expr.ty.is_array() => self.expr(expr),
            _ if is_place || expr.ty.is(Shape::Record) => cat!["&", self.expr(expr)],
            _ => form!("&({}){{}}", self.printer.ty(&expr.ty), self.expr(expr)),
        }
    }

    /// As it stands after `=` in a declaration.
    fn initializer(&self, expr: &Expr) -> Doc {
        let printer = self.printer;
        let field = |name: &str, value| form!(".{} = {}", name, self.initializer(value));
        let tagged = |kind: &str, more| fields([cat![".kind = ", kind]].into_iter().chain(more));
        match &*expr.kind {
            Kind::Zero if !matches!(expr.ty, Type::Fraction) => printer.zero(&expr.ty),
            Kind::List(cells) => fields(cells.iter().map(|it| self.initializer(it))),
            Kind::Record(values) if values.is_empty() => cat!["{0}"],
            Kind::Record(values) if values.iter().all(can_initialize) => {
                let names = printer.fields.members(expr.decl());
                fields(names.zip(values).map(|(it, value)| field(it.0, value)))
            }
            Kind::Variant(position, record) => {
                let name = format!("as.{}", printer.fields.member_of(expr, *position));
                let record = record.as_ref().map(|it| field(&name, it));
                tagged(printer.names.member_of(expr, *position), record)
            }
            Kind::Step(answer, value) => {
                let name = match answer {
                    Answer::Perform => "action",
                    Answer::Finished => "ending",
                    Answer::WaitUntil | Answer::Continue | Answer::Wait | Answer::Refused => {
                        "until"
                    }
                };
                let value = value.as_ref().map(|it| field(name, it));
                tagged(&printer.answer(*answer), value)
            }
            _ => self.expr(expr),
        }
    }

    /// C cannot initialize an array from another, so each is copied into a record that has the rest.
    fn record_with_arrays(&self, record: &Expr, values: &[Expr]) -> Doc {
        let (decl, ty) = (record.decl(), self.printer.ty(&record.ty));
        let blank = |it: &Expr| {
            Some(it.clone())
                .filter(can_initialize)
                .unwrap_or_else(|| zero(&it.ty))
        };
        let mut pointer = self.address(&decl.record(values.iter().map(blank).collect()));
        for ((name, _), value) in self.printer.fields.members(decl).zip(values) {
            if !can_initialize(value) {
                let (offset, size) = (
                    form!("offsetof({}, {})", ty, name),
                    self.printer.size(&value.ty),
                );
                pointer = call("gdt_with", [pointer, offset, self.address(value), size]);
            }
        }
        form!("*({} *){}", ty, pointer)
    }

    fn store(&self, place: Doc, value: &Expr) -> Doc {
        let size = || self.printer.size(&value.ty);
        match &*value.kind {
            _ if !value.ty.is_array() => form!("{} = {};", place, self.expr(value)),
            Kind::Zero => cat![call("gdt_clear", [place, size()]), ";"],
            _ => cat![call("gdt_copy", [place, self.address(value), size()]), ";"],
        }
    }

    fn binary(&self, expr: &Expr, op: Op, sides: [&Expr; 2]) -> Doc {
        let (not, ty) = ((op == Op::Ne).then_some("!"), &sides[0].ty);
        let by_value = |function: Doc| call(function, sides.map(|it| self.expr(it)));
        let compared =
            |kind: &str| form!("gdt_{} {} 0", by_value(cat![kind, "_compare"]), op.symbol());
        let on_locks = |name: &str| by_value(form!("{}_locks_{}", self.printer.prefix, name));
        match (ty, op) {
            (_, Op::Union) => on_locks("union"),
            (_, Op::Without) => on_locks("without"),
            (Type::Locks, _) => cat![not, on_locks("equal")],
            (Type::Wide, _) => compared("wide"),
            (Type::Fraction, _) => compared("exact"),
            _ if ty.is_array() || ty.is(Shape::Record) => {
                cat![not, self.printer.same(ty, sides.map(|it| self.address(it)))]
            }
            _ => infix(expr, op.symbol(), |it| self.expr(it)),
        }
    }

    /// A call. One that can fail puts what it gives where `result` points, if that is wanted.
    fn call(&self, expr: &Expr, result: Option<Doc>) -> Doc {
        let (name, mut arguments): (Doc, Vec<Doc>) = match &*expr.kind {
            Kind::Call(function, values) => {
                let argument = |(it, value): (&Parameter, &Expr)| match (it.pass, &value.ty) {
                    (Pass::Value, _) | (_, Type::Handle(_)) => self.expr(value),
                    _ => self.address(value),
                };
                let arguments = function.parameters.iter().zip(values).map(argument);
                (cat![self.printer.names.of(function)], arguments.collect())
            }
            Kind::Prim(Prim::Rig(method), values) => {
                let argument = |value: &Expr| match &*value.kind {
                    Kind::List(cells) => counted(self.expr(value), cells.len()),
                    _ if value.ty.is(Shape::Record) => self.address(value),
                    _ => self.expr(value),
                };
                let name = form!("{}_run_{}", self.printer.prefix_of(self.home), method);
                (name, values.iter().map(argument).collect())
            }
            Kind::Prim(prim, values) => {
                let arguments = values.iter().map(|it| self.expr(it));
                (cat!["gdt_", prim.name(&expr.ty)], arguments.collect())
            }
            _ => unreachable!("this is a call"),
        };
        if expr.can_fail() && !matches!(expr.ty, Type::Unit) {
            arguments.push(result.unwrap_or_else(|| form!("&({}){0}", self.printer.ty(&expr.ty))));
        }
        call(name, arguments)
    }

    fn expr(&self, expr: &Expr) -> Doc {
        let (printer, names, prefix) = (self.printer, &self.printer.names, &self.printer.prefix);
        match &*expr.kind {
            Kind::Bool(value) => cat![value.to_string()],
            Kind::Int(value) => cat![integer(*value, &expr.ty)],
            Kind::Real(value) => cat![format!("{value:?}")],
            Kind::Text(text) => string(text),
            Kind::Member(position) => cat![names.member_of(expr, *position)],
            Kind::Locks(positions) => {
                let only = |&it: &usize| form!("{}_locks_only({})", prefix, printer.locks[it]);
                let union = |all, next| call(cat![prefix, "_locks_union"], [all, next]);
                let all = positions.iter().map(only).reduce(union);
                all.unwrap_or_else(|| cat![prefix, "_locks_none()"])
            }
            Kind::Zero if matches!(expr.ty, Type::Fraction) => cat!["gdt_exact_zero()"],
            Kind::Record(all) if !all.iter().all(can_initialize) => {
                self.record_with_arrays(expr, all)
            }
            Kind::Zero | Kind::List(_) | Kind::Record(_) | Kind::Variant(..) | Kind::Step(..) => {
                form!("({}){}", printer.ty(&expr.ty), self.initializer(expr))
            }
            Kind::Local(_) => cat![self.is_pointer(expr).then_some("*"), self.locals.of(expr)],
            Kind::Constant(constant) => cat![names.of(constant)],
            Kind::Field(whole, at) => self.member(whole, printer.fields.member_of(whole, *at)),
            Kind::Cell(whole, index) => form!("{}[{}]", self.expr(whole), self.expr(index)),
            Kind::Not(inner) => cat!["!", self.subject(inner)],
            Kind::Binary(op, a, b) => self.binary(expr, *op, [a, b]),
            Kind::If(test, yes, no) => {
                let taken = chain("?", [self.subject(test), self.subject(yes)]);
                chain(":", [taken, self.expr(no)])
            }
            // Nothing keeps a host from putting any integer into an enum.
            Kind::Ordinal(value) if value.ty.decl().is_some_and(|it| it.is_shown) => {
                let count = value.decl().members().len();
                form!("gdt_ordinal((int64_t){}, {})", self.subject(value), count)
            }
            Kind::Ordinal(it) | Kind::FromOrdinal(it) => {
                form!("({}){}", printer.ty(&expr.ty), self.subject(it))
            }
            Kind::IsStep(it, kind) => cat![self.member(it, "kind"), " == ", printer.answer(*kind)],
            Kind::Call(..) | Kind::Prim(..) => self.call(expr, None),
            Kind::Shown(value) => printer.shown(self.address(value), &value.ty),
            Kind::Values(all) => {
                let named =
                    |it: &(String, Expr)| form!("{{}, {}}", string(&it.0), self.expr(&it.1));
                let array = form!("({}_named_t[]){}", prefix, fields(all.iter().map(named)));
                counted(array, all.len())
            }
            Kind::Flags(open) => form!(
                "gdt_flags({}, {})",
                self.address(open),
                open.ty.cells().1[0]
            ),
            Kind::Tested(test, [first, last, agent, env]) => {
                let [first, last] = [first, last].map(|it| self.expr(it));
                let (test, agent) = (cat!["gdt_call_", names.of(test)], self.address(agent));
                call("gdt_tested", [first, last, test, agent, self.address(env)])
            }
        }
    }

    /// A statement that makes a call, and passes on its fault.
    fn tried(&self, expr: &Expr, to: Option<&Expr>) -> Doc {
        let result = to.map(|it| self.address(it));
        let made = match to.and_then(|it| expr.as_change_of(it)) {
            Some((Prim::Add, amount, line)) if amount.as_int() > Some(0) => {
                form!(
                    "gdt_raise({}, {}, {})",
                    result,
                    self.expr(amount),
                    self.expr(line)
                )
            }
            _ => self.call(expr, result),
        };
        match self.catcher {
            _ if !expr.can_fail() => cat![made, ";"],
            Some(it) => form!("if (({} = {}) != 0) { goto on_{}; }", it, made, it),
            None => form!("GDT_TRY({});", made),
        }
    }

    fn block(&self, block: &[Stmt]) -> Vec<Doc> {
        block.iter().flat_map(|stmt| self.stmt(stmt)).collect()
    }

    fn braced(&self, block: &[Stmt]) -> Doc {
        self.enclosed(None, block, None)
    }

    /// In braces, with a statement before it or after it.
    fn enclosed(&self, first: Option<Doc>, block: &[Stmt], last: Option<Doc>) -> Doc {
        let layout = if is_flat(block) { short_braces } else { braces };
        layout(Vec::from_iter(
            first.into_iter().chain(self.block(block)).chain(last),
        ))
    }

    fn declared(&self, local: &Expr, value: Doc) -> Doc {
        form!("{} = {};", self.declarator(local), value)
    }

    fn declarator(&self, local: &Expr) -> String {
        self.printer.declarator(&local.ty, self.locals.of(local))
    }

    fn stmt(&self, stmt: &Stmt) -> Vec<Doc> {
        let printer = self.printer;
        vec![match stmt {
            Stmt::Let(local, value) if value.can_fail() || !can_initialize(value) => {
                // A compiler may not see that only a fault leaves it unset.
                let is_small = matches!(local.ty, Type::Bool | Type::Int | Type::Real);
                let head = cat![self.declarator(local), is_small.then_some(" = 0"), ";"];
                return vec![
                    head,
                    lines(self.stmt(&Stmt::Assign(local.clone(), value.clone()))),
                ];
            }
            Stmt::Let(local, value) => self.declared(local, self.initializer(value)),
            Stmt::Assign(to, made) if made.can_fail() => self.tried(made, Some(to)),
            Stmt::Assign(place, value) => self.store(self.expr(place), value),
            Stmt::Do(made) => self.tried(made, None),
            Stmt::If(test, yes, no) => {
                let no = otherwise(no, |it| self.block(it), |it| self.braced(it));
                form!("if ({}) {}{}", self.expr(test), self.braced(yes), no)
            }
            Stmt::Match(value, arms, others) => {
                let body =
                    |it: &[Stmt]| self.enclosed(None, it, (!leaves(it)).then(|| cat!["break;"]));
                let label = |it| form!("case {}:", self.expr(it));
                let arms = arms
                    .iter()
                    .map(|it| cat![lines(it.0.iter().map(label)), " ", body(&it.1)]);
                let arms = arms.chain([cat!["default: ", body(others)]]);
                form!("switch ({}) {}", self.expr(value), braces(arms.collect()))
            }
            Stmt::IfVariant(union, at, record, body) => {
                let (kind, wanted) = (
                    self.member(union, "kind"),
                    printer.names.member_of(union, *at),
                );
                let held = self.member(
                    union,
                    &format!("as.{}", printer.fields.member_of(union, *at)),
                );
                let record = record.as_ref().map(|it| self.declared(it, held));
                form!(
                    "if ({} == {}) {}",
                    kind,
                    wanted,
                    self.enclosed(record, body, None)
                )
            }
            Stmt::For(index, first, last, body) => {
                let (at, from, to) = (self.locals.of(index), self.expr(first), self.subject(last));
                // The index must not pass the last, which may be the greatest integer.
                let may_wrap = last.as_int().is_none_or(|last| last == i64::MAX.into());
                let stop = may_wrap.then(|| form!("if ({} == INT64_MAX) { break; }", at));
                let head = form!("int64_t {} = {}; {} <= {}; {}++", at, from, at, to, at);
                form!("for ({}) {}", head, self.enclosed(None, body, stop))
            }
            Stmt::While(test, body) => form!("while ({}) {}", self.expr(test), self.braced(body)),
            Stmt::Return(None) => form!("return{};", self.can_fail.then_some(" 0")),
            Stmt::Return(Some(value)) if value.can_fail() => {
                form!("return {};", self.call(value, Some(cat!["result"])))
            }
            Stmt::Return(Some(value)) if self.can_fail => {
                return vec![self.store(cat!["*result"], value), cat!["return 0;"]];
            }
            Stmt::Return(Some(value)) => form!("return {};", self.expr(value)),
            Stmt::Fail(fault) => match self.catcher {
                Some(it) => form!("{} = {}; goto on_{};", it, self.expr(fault), it),
                None => form!("return {};", self.expr(fault)),
            },
            Stmt::Try(body, fault, handler) => return self.attempt(body, fault, handler),
            Stmt::Monitor(_, with, without) => {
                let others = lines([Doc::nil(), cat!["#else"], self.braced(without)]);
                let others = Some(others).filter(|_| !without.is_empty());
                printer.gated(true, false, cat![self.braced(with), others])
            }
            Stmt::IfLogging(arbiter, out, body) => {
                let body = self.enclosed(Some(self.declared(out, self.expr(arbiter))), body, None);
                form!("if (gdt_is_logging({})) {}", self.expr(arbiter), body)
            }
        }]
    }

    fn attempt(&self, body: &[Stmt], fault: &Expr, handler: &[Stmt]) -> Vec<Doc> {
        let name = self.locals.of(fault);
        let test = form!("if (GDT_RARELY({} != 0)) {}", name, self.braced(handler));
        let made = match body {
            [Stmt::Assign(place, made)] => self.call(made, Some(self.address(place))),
            [Stmt::Do(made)] => self.call(made, None),
            _ => {
                let catcher = Some(name);
                let (body, label) = (
                    Code { catcher, ..*self }.braced(body),
                    form!("on_{}:", name),
                );
                return vec![self.declared(fault, cat!["0"]), body, label, test];
            }
        };
        vec![self.declared(fault, made), test]
    }

    fn signature(&self, function: &Rc<Function>) -> Doc {
        let (printer, mut returns) = (self.printer, &function.returns);
        let parameter = |Parameter { local, pass }: &Parameter| {
            let (name, prefix) = (self.locals.of(local), printer.prefix_of(self.home));
            match (pass, &local.ty) {
                (_, Type::Handle(Handle::Stage)) => form!("const {}_rig_t *{}", prefix, name),
                (_, Type::Array(cell, _)) if !cell.is_array() => {
                    cat!["const ", self.declarator(local)]
                }
                (Pass::Value, _) | (_, Type::Handle(_)) => cat![self.declarator(local)],
                (Pass::Shared, ty) => form!("const {} *{}", printer.ty(ty), name),
                (Pass::Mutable, ty) => form!("{} *{}", printer.ty(ty), name),
            }
        };
        let mut parameters = Vec::from_iter(function.parameters.iter().map(parameter));
        if function.can_fail {
            parameters.extend(has_result(function).then(|| cat![printer.ty(returns), " *result"]));
            returns = &Type::Fault;
        }
        parameters.extend(parameters.is_empty().then(|| cat!["void"]));
        let head = printer.declarator(returns, printer.names.of(function));
        list(head + "(", parameters, ")")
    }

    fn definition(&self, function: &Rc<Function>) -> Doc {
        let mut idle = Vec::from_iter(function.idle_parameters().map(|it| self.locals.of(it)));
        let mut gives = false;
        walk(&function.body, Monitors::Without, &mut |stmt| {
            gives |= matches!(stmt, Stmt::Return(Some(_)))
        });
        idle.extend((has_result(function) && !gives).then_some("result"));
        let mut body =
            Vec::from_iter((!idle.is_empty()).then(|| form!("(void){};", idle.join("; (void)"))));
        body.extend(self.block(&function.body));
        body.extend((function.can_fail && !leaves(&function.body)).then(|| cat!["return 0;"]));
        let head = match function.access {
            Access::Public => Doc::nil(),
            _ if function.is_cold => cat![docs(&function.doc), "GDT_COLD static "],
            _ => cat![docs(&function.doc), "static inline "],
        };
        cat![head, self.signature(function), " ", braces(body)]
    }
}

fn integer(value: i128, ty: &Type) -> String {
    let (high, low) = (value.unsigned_abs() >> 64, value.unsigned_abs() as u64);
    match (ty, i64::try_from(value)) {
        (Type::Wide, _) => format!("gdt_wide({}, {high:#x}u, {low:#x}u)", value < 0),
        (_, Ok(i64::MIN)) => "INT64_MIN".into(),
        (_, Ok(i64::MAX)) => "INT64_MAX".into(),
        _ => value.to_string(),
    }
}

/// An array and its length, as two arguments.
fn counted(array: Doc, length: usize) -> Doc {
    form!(
        "{}, {}",
        if length == 0 { cat!["NULL"] } else { array },
        length
    )
}

fn has_result(function: &Function) -> bool {
    function.can_fail && !matches!(function.returns, Type::Unit)
}

fn can_initialize(value: &Expr) -> bool {
    !value.ty.is_array() || matches!(*value.kind, Kind::Zero | Kind::List(_))
}

//! The types, constants and functions that all of a design's controllers share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use gdt_automata::controller::{self, Numbers, Start, fits, scalar, to_i64};
use gdt_automata::instance::{Instance, Shape as Domain};
use gdt_core::codes::{CANNOT_RUN, TOO_LARGE_TO_BUILD};
use gdt_core::design::{self as d, Design, VarId};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;
use gdt_core::value::Value;
use rustc_hash::FxHashMap;

use super::locks::LockTable;
use super::monitor::Gap;
use super::vocabulary::Vocabulary;
use super::writer::Writer;
use crate::ir::*;
use crate::text::{file_name, prose, quote};

/// A controller keeps its arrays in place, so on its host's stack.
const MOST_CELLS: usize = 1 << 20;

pub type Func = Rc<Function>;

pub struct Model<'a> {
    pub design: &'a Design,
    /// Knows the constants, and the parameters that became constants.
    pub instance: Instance,
    /// Knows every parameter's default, if each has one.
    pub defaults: Option<Instance>,
    pub numbers: Numbers<'a>,
    pub start: Start,
    /// The conjuncts of `stable` and `rely` claims that are proved to hold across a pause.
    pub lasting: &'a [d::Expr],
    pub words: Vocabulary,
    pub enums: Vec<Rc<Decl>>,
    /// `None` for a constant that is written out wherever it is used.
    pub consts: Vec<Option<Rc<Constant>>>,
    pub params: Vec<ParamPlace>,
    pub parameters: Rc<Decl>,
    pub environment: Rc<Decl>,
    /// The variables of the environment, but for ghosts.
    pub sensed: Vec<VarId>,
    pub locks: LockTable,
    /// The position of each variable in the environment, or among its agent's own.
    pub fields: FxHashMap<VarId, usize>,
    pub common: Common,
    pub has_wide_integers: Cell<bool>,
    pub fraction_bits: Cell<usize>,
    /// The agents whose monitors pass over a claim, by its place and the reason.
    pub unwatched: RefCell<BTreeMap<(Span, &'static str), Vec<String>>>,
    /// What the monitor pass over in each shared function.
    pub gaps: RefCell<FxHashMap<usize, Vec<Gap>>>,
    shared: RefCell<FxHashMap<String, Func>>,
    refusals: RefCell<Vec<Diagnostic>>,
}

pub enum ParamPlace {
    Fixed(Rc<Constant>),
    Field(usize),
}

/// The variables that many functions have, and pass on to those that they call.
pub struct Common {
    pub params: Expr,
    pub env: Expr,
    pub later: Expr,
    pub arbiter: Expr,
    pub out: Expr,
    pub tape: Expr,
}

impl<'a> Model<'a> {
    pub fn new(design: &'a Design, instance: Instance, lasting: &'a [d::Expr]) -> Self {
        let record = |name| Decl::new(Shape::Record, name, Home::Design, Visibility::Public);
        let parameters = record("parameters").with(
            "The design's parameters, but for those that became constants.",
            [],
        );
        let environment = Decl {
            is_bulky: true,
            ..record("environment")
        }
        .with(
            "The environment as an agent senses it. An agent reads only what it `sees`.",
            [],
        );
        let is_emitted = |&var: &VarId| design[var].owner.is_environment() && !design[var].ghost;
        let mut model = Self {
            design,
            numbers: Numbers::new(design, instance.clone()),
            start: Start::new(design, &instance),
            instance,
            defaults: Instance::new(design).ok(),
            lasting,
            words: Vocabulary::new(),
            enums: design.enums.iter().map(enumeration).collect(),
            consts: Vec::new(),
            params: Vec::new(),
            sensed: design.var_ids().filter(is_emitted).collect(),
            locks: LockTable::default(),
            fields: FxHashMap::default(),
            common: Common {
                params: local("params", parameters.ty()),
                env: local("env", environment.ty()),
                later: local("later", environment.ty()),
                arbiter: local("arbiter", Type::Handle(Handle::Arbiter)),
                out: local("out", Type::Handle(Handle::Log)),
                tape: local("tape", Type::Handle(Handle::Tape)),
            },
            parameters,
            environment,
            has_wide_integers: Cell::default(),
            fraction_bits: Cell::default(),
            unwatched: RefCell::default(),
            gaps: RefCell::default(),
            shared: RefCell::default(),
            refusals: RefCell::default(),
        };
        model.declare();
        model.locks = LockTable::new(&model);
        model
    }

    fn declare(&mut self) {
        let design = self.design;
        let constant = |name: &d::Name, ty, value: &Value, note: &str| {
            let (doc, value) = (self.doc_of_value(name, ty) + note, self.literal(value, ty));
            Rc::new(Constant {
                name: Name::free(&name.text),
                doc,
                home: Home::Design,
                is_public: true,
                value,
            })
        };
        let consts = Vec::from_iter(design.consts.iter().map(|it| {
            Some(constant(
                &it.name,
                &it.ty,
                &self.known(&it.value).filter(fits)?,
                "",
            ))
        }));
        let params = Vec::from_iter(design.params.iter().map(|param| match &param.fixed {
            Some(value) => {
                if !fits(value) {
                    self.refuse_size(param.name.span, "its value");
                }
                let note = ", a parameter that was fixed when this code was generated.";
                ParamPlace::Fixed(constant(&param.name, &param.ty, value, note))
            }
            None => ParamPlace::Field(self.parameters.add(self.field(&param.name, &param.ty))),
        }));
        (self.consts, self.params) = (consts, params);
        for &var in &self.sensed {
            self.fields
                .insert(var, self.environment.add(self.variable(var)));
        }
        for agent in &design.agents {
            self.fields
                .extend(own_variables(design, agent).into_iter().zip(0..));
        }
    }

    pub fn writer(&'a self) -> Writer<'a> {
        Writer::new(self, None)
    }

    /// A function that all agents share, which is written when the first needs it.
    pub fn shared(&'a self, name: &str, doc: &str, write: impl FnOnce(&mut Writer<'a>)) -> Func {
        self.shared_as(name, || {
            let mut w = self.writer();
            write(&mut w);
            w.finish(Name::free(name)).doc(doc)
        })
    }

    pub fn shared_as(&self, key: &str, make: impl FnOnce() -> Func) -> Func {
        let known = self.shared.borrow().get(key).cloned();
        known.unwrap_or_else(|| {
            let function = make();
            self.shared
                .borrow_mut()
                .insert(key.into(), function.clone());
            function
        })
    }

    /// Why the design cannot be built, in the order of its text.
    pub fn refusals(&self) -> Vec<Diagnostic> {
        let mut all = self.refusals.take();
        all.extend(self.numbers.refusals());
        all.extend(self.start.refusals.iter().cloned());
        all.sort_by_key(|refusal| refusal.labels.first().map(|label| label.span));
        all.dedup();
        all
    }

    pub fn refuse(&self, span: Span, why: &str, help: &str) {
        let refusal = Diagnostic::error(CANNOT_RUN, "a controller cannot evaluate this");
        self.refusals
            .borrow_mut()
            .push(refusal.label(span, why).help(help));
    }

    pub fn refuse_size(&self, span: Span, why: &str) {
        let refusal = Diagnostic::error(TOO_LARGE_TO_BUILD, "this is too large for a controller");
        let note =
            format!("its integers have 64 bits, and an array has at most {MOST_CELLS} cells");
        self.refusals
            .borrow_mut()
            .push(refusal.label(span, why).note(note));
    }

    /// Whether a controller can evaluate the expression.
    pub fn can_run(&self, expr: &d::Expr) -> bool {
        controller::can_run(self.design, &self.instance, expr)
    }

    pub fn known(&self, expr: &d::Expr) -> Option<Value> {
        self.instance.value(self.design, expr).ok()
    }

    /// The least index of an array's index type, and how many it has.
    pub fn extent(&self, index: &d::Type) -> (i64, usize) {
        let extent = |shape: &Domain| match shape {
            Domain::Int {
                low: Some(low),
                high,
            } => {
                high.as_ref().map_or(Some(0), to_i64)?;
                Some((to_i64(low)?, shape.count()?))
            }
            _ => Some((0, shape.count()?)),
        };
        match self.instance.shape(self.design, index) {
            Ok(shape) => extent(&shape)
                .filter(|extent| extent.1 <= MOST_CELLS)
                .unwrap_or_else(|| {
                    self.refuse_size(span_of(index), "these indices");
                    (0, 0)
                }),
            Err(why) => {
                self.refusals.borrow_mut().push(why.diagnostic(self.design));
                (0, 0)
            }
        }
    }

    pub fn ty(&self, declared: &d::Type) -> Type {
        let (mut ty, mut lengths) = (declared, Vec::new());
        while let d::Type::Array(array) = ty {
            lengths.extend(array.indices.iter().map(|index| self.extent(index).1));
            ty = &array.cell;
        }
        if lengths
            .iter()
            .fold(1usize, |cells, &n| cells.saturating_mul(n))
            > MOST_CELLS
        {
            self.refuse_size(span_of(declared), "this array");
        }
        let cell = match scalar(declared) {
            d::Type::Bool => Type::Bool,
            d::Type::Real => Type::Real,
            d::Type::Enum(id) => self.enums[id.index()].ty(),
            d::Type::Int { .. } | d::Type::Array(_) => Type::Int,
        };
        lengths.into_iter().rfold(cell, Type::array)
    }

    /// A value that [`fits`].
    pub fn literal(&self, value: &Value, ty: &d::Type) -> Expr {
        self.cells(&scalars(value), &self.ty(ty))
    }

    fn cells(&self, all: &[&Value], ty: &Type) -> Expr {
        match (ty, all) {
            (_, []) | (Type::Array(_, 0), _) => zero(ty),
            (Type::Array(cell, length), _) => {
                let mut rows: Vec<(&[&Value], Expr)> = Vec::new();
                for row in all.chunks((all.len() / length).max(1)) {
                    let same = rows
                        .last()
                        .filter(|last| last.0 == row)
                        .map(|last| last.1.clone());
                    rows.push((row, same.unwrap_or_else(|| self.cells(row, cell))));
                }
                let is_zero = |it: &Expr| {
                    it.as_int() == Some(0) || matches!(*it.kind, Kind::Zero | Kind::Real(0.0))
                };
                match rows.iter().all(|row| is_zero(&row.1)) {
                    true => zero(ty),
                    false => Expr::new(
                        Kind::List(rows.into_iter().map(|row| row.1).collect()),
                        ty.clone(),
                    ),
                }
            }
            (_, [Value::Bool(value), ..]) => truth(*value),
            (_, [Value::Int(value), ..]) => int(to_i64(value).unwrap_or_default()),
            (_, [Value::Real(value), ..]) => real(value.to_f64().value()),
            (_, [Value::Enum(id, position), ..]) => self.enums[id.index()].at(*position as usize),
            (_, [Value::Array(_), ..]) => unreachable!("these are scalars"),
        }
    }

    /// A line, counted on from one file into the next.
    pub fn place(&self, span: Span) -> Expr {
        let before = &self.design.sources.files()[..span.file.0 as usize];
        let lines: usize = before.iter().map(|file| file.line_starts().len()).sum();
        count(lines + self.design.sources.line(span))
    }

    /// "line 7", or "line 7 of `lib.gdt`".
    pub fn line(&self, span: Span) -> String {
        let sources = &self.design.sources;
        match span.file.0 {
            0 => format!("line {}", sources.line(span)),
            _ => format!(
                "line {} of {}",
                sources.line(span),
                quote(file_name(&sources.file(span.file).name))
            ),
        }
    }

    pub fn quote(&self, expr: &d::Expr) -> String {
        quote(&gdt_core::print::expr(self.design, expr))
    }

    pub fn doc_of_value(&self, name: &d::Name, ty: &d::Type) -> String {
        let ty = gdt_core::print::ty(self.design, ty);
        doc(name, &quote(&format!("{}: {ty}", name.text)))
    }

    pub fn field(&self, name: &d::Name, ty: &d::Type) -> Member {
        Member::new(
            Name::free(&name.text),
            self.doc_of_value(name, ty),
            self.ty(ty),
        )
    }

    pub fn variable(&self, var: VarId) -> Member {
        self.field(&self.design[var].name, &self.design[var].ty)
    }

    /// The environment's variables that the agent sees.
    pub fn seen_by(&self, agent: &d::Agent) -> Vec<VarId> {
        let all = self.sensed.iter().copied();
        all.filter(|&var| controller::is_seen(self.design, agent, var))
            .collect()
    }
}

pub fn real(value: f64) -> Expr {
    Expr::new(Kind::Real(value), Type::Real)
}

/// The designer's comment on a declaration, if any, and then `about`.
pub fn doc(name: &d::Name, about: &str) -> String {
    match &name.doc {
        Some(comment) => format!("{}\n\n{about}", prose(comment).trim()),
        None => about.into(),
    }
}

/// The agent's variables, but for ghosts.
pub fn own_variables(design: &Design, agent: &d::Agent) -> Vec<VarId> {
    agent
        .variables
        .iter()
        .copied()
        .filter(|&var| !design[var].ghost)
        .collect()
}

pub fn scalars(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(cells) => cells.iter().flat_map(scalars).collect(),
        _ => vec![value],
    }
}

fn enumeration(declared: &d::Enum) -> Rc<Decl> {
    let value = |name: &d::Name| {
        let comment = name.doc.as_deref().map(prose).unwrap_or_default();
        Member::new(Name::free(&name.text), comment, Type::Unit)
    };
    let name = &declared.name;
    let decl = Decl::new(
        Shape::Enum,
        Name::free(&name.text),
        Home::Design,
        Visibility::Public,
    );
    Decl {
        is_shown: true,
        ..decl
    }
    .with(
        doc(name, &quote(&format!("enum {}", name.text))),
        declared.values.iter().map(value),
    )
}

fn span_of(ty: &d::Type) -> Span {
    ty.bounds()
        .last()
        .map(|bound| bound.span)
        .unwrap_or_default()
}

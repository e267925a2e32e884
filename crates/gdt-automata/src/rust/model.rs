//! The Rust names, types and constants that all of a design's controllers share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use gdt_core::codes::{CANNOT_RUN, TOO_LARGE_TO_BUILD};
use gdt_core::design::*;
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;
use gdt_core::value::Value;
use rustc_hash::FxHashMap;

use super::agent::design_fingerprint;
use super::names::Namer;
use super::text::{prose, quote};
use crate::controller::{self, Numbers, Start};
pub use crate::controller::{fits, is_finite, scalar, to_i64};
use crate::instance::{Instance, Shape};

/// A controller keeps its arrays in place, so on its host's stack.
const MOST_CELLS: usize = 1 << 20;

const TYPES: &str = "Action Actions Agent Alone Answer Arbiter Box Breach BreachKind ClaimTest CLAIMS FINGERPRINTS RestoreError Choice ChoiceKind Clone \
    Controller Copy Debug Default Draw Ending Environment Eq Err Failed Fault FaultKind FILES Fn \
    Hash Host Initial Iterator Ledger Locks LOCKS Memory None Number Numbers Ok Option Outcome \
    Parameters PartialEq Random Referee Request Result Search Send Sized Some State Step String \
    Team Trouble Variables Vec";
/// Also what Cargo, or Windows, would not take for a module's file.
const MODULES: &str = "alloc bin bool core design f64 i64 interface lib main monitored saving watching std str support u32 \
    usize aux con nul prn com1 com2 com3 com4 com5 com6 com7 com8 com9 lpt1 lpt2 lpt3 lpt4 lpt5 \
    lpt6 lpt7 lpt8 lpt9 clippy rustfmt";
const LOCALS: &str = "abs action add after agent arbiter baz cell choose choose_thread div env fault finished fit foo host later \
    max min mul neg outcome params pick quux rarely rem report require sub initial random";

pub struct Model<'a> {
    pub design: &'a Design,
    /// Knows the constants, and the parameters that became constants.
    pub instance: Instance,
    /// Knows every parameter's default, if each has one.
    pub defaults: Option<Instance>,
    /// Has given the names of the package's types, constants and modules.
    pub items: Namer,
    /// Has given the names that no local variable may have.
    pub locals: Namer,
    pub modules: Vec<String>,
    pub enums: Vec<(String, Vec<String>)>,
    /// `None` for a constant that is written out wherever it is used.
    pub consts: Vec<Option<String>>,
    /// A constant's name for a fixed parameter, and a field's for any other.
    pub params: Vec<String>,
    /// The variables of the environment, but for ghosts.
    pub environment: Vec<VarId>,
    pub fields: FxHashMap<VarId, String>,
    pub locks: FxHashMap<VarId, String>,
    /// See [`design_fingerprint`].
    pub fingerprint: String,
    pub numbers: Numbers<'a>,
    pub start: Start,
    /// The conjuncts of `stable` and `rely` claims that are proved to hold across a pause.
    pub lasting: &'a [Expr],
    pub wide_module: String,
    pub exact_module: String,
    /// What the code so far needs of those two modules.
    pub has_wide_integers: Cell<bool>,
    pub fraction_bits: Cell<usize>,
    /// The agents whose monitors pass over a claim, by its place and the reason.
    pub unwatched: RefCell<BTreeMap<(Span, &'static str), Vec<String>>>,
    refusals: RefCell<Vec<Diagnostic>>,
}

impl<'a> Model<'a> {
    pub fn new(design: &'a Design, instance: Instance, lasting: &'a [Expr]) -> Self {
        let mut items = Namer::without(TYPES);
        items.reserve(MODULES);
        let mut locals = Namer::without(LOCALS);
        let modules = design
            .agents
            .iter()
            .map(|agent| items.snake(&agent.name.text));
        let modules = modules.collect();
        let enumeration = |declared: &Enum| {
            let mut values = Namer::without("ALL");
            let values = declared
                .values
                .iter()
                .map(|value| values.camel(&value.text));
            (items.camel(&declared.name.text), values.collect())
        };
        let enums = design.enums.iter().map(enumeration).collect();
        // In a script with no capitals, a constant would turn a `let` into a pattern.
        let mut constant = |name: &Name| {
            let name = items.shouty(&name.text);
            locals.reserve(&name);
            name
        };
        let consts = design.consts.iter().map(|declared| {
            let value = instance.value(design, &declared.value).ok();
            value.filter(fits).map(|_| constant(&declared.name))
        });
        let consts = consts.collect();
        let mut fields = Namer::default();
        let params = design.params.iter().map(|param| match param.fixed {
            Some(_) => constant(&param.name),
            None => fields.snake(&param.name.text),
        });
        let params = params.collect();
        let is_emitted = |&var: &VarId| design[var].owner.is_environment() && !design[var].ghost;
        let environment: Vec<VarId> = design.var_ids().filter(is_emitted).collect();
        let mut fields = field_names(design, &environment, Namer::default(), Namer::snake);
        for agent in &design.agents {
            fields.extend(field_names(
                design,
                &agent.variables,
                Namer::default(),
                Namer::snake,
            ));
        }
        Self {
            design,
            numbers: Numbers::new(design, instance.clone()),
            start: Start::new(design, &instance),
            lasting,
            wide_module: items.snake("wide"),
            exact_module: items.snake("exact"),
            has_wide_integers: Cell::default(),
            fraction_bits: Cell::default(),
            unwatched: RefCell::default(),
            instance,
            defaults: Instance::new(design).ok(),
            items,
            locals,
            modules,
            enums,
            consts,
            params,
            locks: field_names(design, &environment, Namer::without("NONE"), Namer::shouty),
            environment,
            fields,
            fingerprint: design_fingerprint(design),
            refusals: RefCell::default(),
        }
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
        let note = format!("its integers are `i64`, and an array has at most {MOST_CELLS} cells");
        self.refusals
            .borrow_mut()
            .push(refusal.label(span, why).note(note));
    }

    /// Whether a controller can evaluate the expression.
    pub fn can_run(&self, expr: &Expr) -> bool {
        controller::can_run(self.design, &self.instance, expr)
    }

    pub fn known(&self, expr: &Expr) -> Option<Value> {
        self.instance.value(self.design, expr).ok()
    }

    /// The least index of an array's index type, and how many it has.
    pub fn extent(&self, index: &Type) -> (i64, usize) {
        let extent = |shape: &Shape| match shape {
            Shape::Int { low: Some(low), .. } => Some((to_i64(low)?, shape.count()?)),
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

    /// The lengths of the nested Rust arrays that a type becomes, outermost first.
    pub fn lengths(&self, mut ty: &Type) -> Vec<usize> {
        let (span, mut lengths) = (span_of(ty), Vec::new());
        while let Type::Array(array) = ty {
            lengths.extend(array.indices.iter().map(|index| self.extent(index).1));
            ty = &array.cell;
        }
        if lengths
            .iter()
            .fold(1usize, |cells, &n| cells.saturating_mul(n))
            > MOST_CELLS
        {
            self.refuse_size(span, "this array");
        }
        lengths
    }

    pub fn rust_type(&self, ty: &Type) -> String {
        let scalar = match scalar(ty) {
            Type::Bool => "bool",
            Type::Real => "f64",
            Type::Enum(id) => &self.enums[id.index()].0,
            Type::Int { .. } | Type::Array(_) => "i64",
        };
        self.filled(ty, scalar)
    }

    /// The value, or the type, of an array that has `cell` everywhere. For a scalar, `cell`.
    pub fn filled(&self, ty: &Type, cell: &str) -> String {
        let lengths = self.lengths(ty).into_iter();
        lengths.rfold(cell.into(), |inner, length| format!("[{inner}; {length}]"))
    }

    /// Some value of the Rust type.
    pub fn zero(&self, ty: &Type) -> String {
        let cell = match scalar(ty) {
            Type::Bool => "false".into(),
            Type::Real => "0.0".into(),
            Type::Enum(id) => self.literal(&Value::Enum(*id, 0), ty),
            Type::Int { .. } | Type::Array(_) => "0".into(),
        };
        self.filled(ty, &cell)
    }

    /// A value that [`fits`].
    pub fn literal(&self, value: &Value, ty: &Type) -> String {
        match value {
            Value::Bool(value) => value.to_string(),
            Value::Int(value) => integer(to_i64(value).unwrap_or_default()),
            Value::Real(value) => real(value.to_f64().value()),
            Value::Enum(id, position) => {
                let (name, values) = &self.enums[id.index()];
                format!("{name}::{}", values[*position as usize])
            }
            Value::Array(cells) => {
                let mut scalars = Vec::new();
                flatten(cells, &mut scalars);
                let mut texts: Vec<_> = scalars.iter().map(|cell| self.literal(cell, ty)).collect();
                if texts.is_empty() {
                    return self.zero(ty);
                } else if texts.iter().all(|text| *text == texts[0]) {
                    return self.filled(ty, &texts[0]);
                }
                for length in self.lengths(ty).into_iter().rev() {
                    let rows = texts.chunks(length.max(1));
                    texts = rows.map(|row| format!("[{}]", row.join(", "))).collect();
                }
                texts.concat()
            }
        }
    }

    /// A line, counted on from one file into the next.
    pub fn place(&self, span: Span) -> usize {
        let before = &self.design.sources.files()[..span.file.0 as usize];
        let lines: usize = before.iter().map(|file| file.line_starts().len()).sum();
        lines + self.design.sources.line(span)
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

    pub fn quote(&self, expr: &Expr) -> String {
        quote(&gdt_core::print::expr(self.design, expr))
    }

    /// The designer's comment on a declaration, if any, and then `about`.
    pub fn doc(&self, name: &Name, about: &str) -> String {
        match &name.doc {
            Some(comment) => format!("{}\n\n{about}", prose(comment).trim()),
            None => about.into(),
        }
    }

    pub fn doc_of_value(&self, name: &Name, ty: &Type) -> String {
        let ty = gdt_core::print::ty(self.design, ty);
        self.doc(name, &quote(&format!("{}: {ty}", name.text)))
    }
}

fn field_names(
    design: &Design,
    vars: &[VarId],
    mut namer: Namer,
    case: fn(&mut Namer, &str) -> String,
) -> FxHashMap<VarId, String> {
    let emitted = vars.iter().filter(|&&var| !design[var].ghost);
    emitted
        .map(|&var| (var, case(&mut namer, &design[var].name.text)))
        .collect()
}

fn span_of(ty: &Type) -> Span {
    ty.bounds()
        .last()
        .map(|bound| bound.span)
        .unwrap_or_default()
}

fn flatten<'v>(cells: &'v [Value], scalars: &mut Vec<&'v Value>) {
    for cell in cells {
        match cell {
            Value::Array(inner) => flatten(inner, scalars),
            _ => scalars.push(cell),
        }
    }
}

/// A path's last part, so that the output does not depend on where the design lies.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub fn integer(value: i64) -> String {
    match value {
        i64::MIN => "i64::MIN".into(),
        i64::MAX => "i64::MAX".into(),
        _ => value.to_string(),
    }
}

fn real(value: f64) -> String {
    use std::f64::consts::*;
    const FAMOUS: [f64; 19] = [
        E,
        PI,
        TAU,
        SQRT_2,
        LN_2,
        LN_10,
        LOG2_E,
        LOG10_E,
        LOG2_10,
        LOG10_2,
        FRAC_1_PI,
        FRAC_2_PI,
        FRAC_1_SQRT_2,
        FRAC_2_SQRT_PI,
        FRAC_PI_2,
        FRAC_PI_3,
        FRAC_PI_4,
        FRAC_PI_6,
        FRAC_PI_8,
    ];
    let text = format!("{value:?}");
    // Clippy takes the digits of 3.14 for a slip, but a design's 3.14 is exact.
    let is_famous = FAMOUS
        .iter()
        .any(|famous| (famous - value.abs()).abs() < 0.01);
    match is_famous && text.trim_start_matches('-').len() > 3 {
        true => format!("f64::from_bits({:#x})", value.to_bits()),
        false => text,
    }
}

//! How monitors and logs show values. Only [`Breach`] is interface.

use core::fmt::{self, Display, Formatter, Write};

use super::design::*;
use super::interface::*;

/// How far apart two reals may be and still count as equal, as a part of the larger or of 1.
const TOLERANCE: f64 = 1e-9;

/// A claim of the design that a monitor has found to be false.
pub struct Breach<'a> {
    kind: BreachKind,
    place: u32,
    claim: &'static str,
    is_undefined: bool,
    values: &'a [(&'a str, &'a dyn Value)],
}

impl Breach<'_> {
    /// The sort of claim.
    pub fn kind(&self) -> BreachKind {
        self.kind
    }

    /// The false part of the claim, or the name of the variable that should not have changed.
    pub fn claim(&self) -> &'static str {
        self.claim
    }

    /// The design's file that holds the claim.
    pub fn file(&self) -> &'static str {
        self.fault().file()
    }

    /// The claim's line.
    pub fn line(&self) -> u32 {
        self.fault().line()
    }

    /// Calls `visit` with the name and the value of each variable in the claim.
    pub fn values(&self, mut visit: impl FnMut(&str, &dyn Display)) {
        for &(name, value) in self.values {
            visit(name, &Plain(value));
        }
    }

    fn fault(&self) -> Fault {
        Fault::new(FaultKind::Breach, self.place)
    }
}

impl Display for Breach<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let noun = BREACH_NOUNS[self.kind as usize];
        let verdict = match self.is_undefined {
            true => "is undefined",
            false => BREACH_VERDICTS[self.kind as usize],
        };
        write!(f, "{}:{}: ", self.file(), self.line())?;
        write!(f, "{noun} `{}` {verdict}", self.claim)?;
        let (mut joint, mut result) = (':', Ok(()));
        self.values(|name, value| {
            result = result.and_then(|()| write!(f, "{joint} {name} = {value}"));
            joint = ',';
        });
        result
    }
}

impl fmt::Debug for Breach<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

pub fn breach(
    arbiter: &mut impl Arbiter,
    kind: BreachKind,
    place: i64,
    claim: &'static str,
    is_undefined: bool,
    values: &[(&str, &dyn Value)],
) -> Result<(), Fault> {
    let breach = Breach { kind, place: place as u32, claim, is_undefined, values };
    match arbiter.tolerates(&breach) {
        true => Ok(()),
        false => Err(breach.fault()),
    }
}

/// What a variable can hold.
pub trait Value {
    fn view(&self) -> View<'_>;

    /// For an array.
    fn cell(&self, _position: usize) -> Option<&dyn Value> {
        None
    }
}

#[derive(PartialEq)]
pub enum View<'a> {
    Bool(bool),
    Int(i64),
    Real(f64),
    Name(&'a str),
    Array,
}

/// An enum of the design.
pub trait Named: Copy {
    fn name(self) -> &'static str;
}

impl Value for bool {
    fn view(&self) -> View<'_> {
        View::Bool(*self)
    }
}

impl Value for i64 {
    fn view(&self) -> View<'_> {
        View::Int(*self)
    }
}

impl Value for f64 {
    fn view(&self) -> View<'_> {
        View::Real(*self)
    }
}

impl<T: Named> Value for T {
    fn view(&self) -> View<'_> {
        View::Name(self.name())
    }
}

impl<T: Value, const COUNT: usize> Value for [T; COUNT] {
    fn view(&self) -> View<'_> {
        View::Array
    }

    fn cell(&self, position: usize) -> Option<&dyn Value> {
        Some(self.get(position)?)
    }
}

fn cells(array: &dyn Value) -> impl Iterator<Item = &dyn Value> {
    (0..).map_while(|position| array.cell(position))
}

/// Whether the two are equal but for the rounding of reals.
pub fn are_alike(a: &dyn Value, b: &dyn Value) -> bool {
    match (a.view(), b.view()) {
        (View::Array, _) => cells(a).zip(cells(b)).all(|(a, b)| are_alike(a, b)),
        (View::Real(a), View::Real(b)) => {
            let (gap, scale) = ((a - b).max(b - a), a.max(-a).max(b.max(-b)).max(1.0));
            gap.is_finite() && gap <= TOLERANCE * scale
        }
        (a, b) => a == b,
    }
}

fn show(f: &mut dyn Write, value: &dyn Value, quote: &str) -> fmt::Result {
    match value.view() {
        View::Bool(value) => write!(f, "{value}"),
        View::Int(value) if value.unsigned_abs() <= 1 << 53 => write!(f, "{value}"),
        View::Int(value) => write!(f, "{quote}{value}{quote}"),
        View::Real(value) => write!(f, "{quote}{value}{quote}"),
        View::Name(value) => write!(f, "{quote}{value}{quote}"),
        View::Array => {
            f.write_char('[')?;
            for (position, cell) in cells(value).enumerate() {
                f.write_str(if position == 0 { "" } else { ", " })?;
                show(f, cell, quote)?;
            }
            f.write_char(']')
        }
    }
}

struct Plain<'a>(&'a dyn Value);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        show(f, self.0, "")
    }
}

/// A writer's errors do not stop a controller.
pub fn write(out: &mut dyn Write, text: &str) {
    let _ = out.write_str(text);
}

pub fn write_value(out: &mut dyn Write, value: &dyn Value, as_json: bool) {
    let _ = show(out, value, if as_json { "\"" } else { "" });
}

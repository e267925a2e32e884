//! What the monitors and their logs are made of. Only [`Breach`] and its kinds are interface.

use core::fmt::{self, Display, Formatter, Write};

use super::interface::*;

/// How far apart two reals may be and still count as equal, as a part of the larger or of 1.
const TOLERANCE: f64 = 1e-9;

/// A claim of the design that a monitor has found to be false.
pub struct Breach<'a> {
    kind: BreachKind,
    place: u32,
    claim: &'static str,
    is_undefined: bool,
    values: &'a dyn Fn(Sink<'_>),
}

/// The sort of claim in a [`Breach`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BreachKind {
    /// An action's `post`, after a reported success.
    Post,
    /// The `gpf` of an action that failed, or of a goal.
    Gpf,
    /// A variable was measured to be other than an action's outcome leaves it.
    Frame,
    /// A variable changed between two steps, though it was locked or nobody else writes it.
    Untouched,
    /// A sensed value is outside its variable's type.
    Range,
    /// An `init` claim or an initial value of the environment.
    Init,
    /// An invariant of the environment, the agent, a tree or a loop.
    Invariant,
    /// A `stable` claim.
    Stable,
    /// A `rely` claim.
    Rely,
    /// The `pre` of an action, a tree or a behaviour.
    Precondition,
    /// An `assert`.
    Assertion,
    /// The condition of a goal whose plan succeeded.
    Satisfaction,
    /// The condition of a goal marked `ns` that failed. The controller cannot go on.
    Ns,
    /// A loop's `decreases`.
    Variant,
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
        (self.values)(&mut |name, value| visit(name, &Plain(value)));
    }

    fn fault(&self) -> Fault {
        Fault::new(FaultKind::Breach, self.place)
    }

    fn submit(&self, arbiter: &mut impl Arbiter) -> Result<(), Fault> {
        match arbiter.tolerates(self) {
            true => Ok(()),
            false => Err(self.fault()),
        }
    }
}

impl Display for Breach<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let noun = match self.kind {
            BreachKind::Post => "the postcondition",
            BreachKind::Gpf => "the guarantee on failure",
            BreachKind::Frame | BreachKind::Untouched => "the variable",
            BreachKind::Range => "the declaration",
            BreachKind::Init => "the initial condition",
            BreachKind::Invariant => "the invariant",
            BreachKind::Stable => "the stable claim",
            BreachKind::Rely => "the rely claim",
            BreachKind::Precondition => "the precondition",
            BreachKind::Assertion => "the assertion",
            BreachKind::Satisfaction => "the goal's condition",
            BreachKind::Ns => "the `ns` goal's condition",
            BreachKind::Variant => "the variant",
        };
        let verdict = match self.kind {
            _ if self.is_undefined => "is undefined",
            BreachKind::Frame => "is not as the action's outcome leaves it",
            BreachKind::Untouched => "has changed, and nothing else may change it",
            BreachKind::Variant => "is negative or has not fallen",
            _ => "does not hold",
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

/// What a variable can hold.
pub trait Value {
    /// Writes it as JSON if `quote` is `"`, and as a design would if that is empty.
    fn write(&self, f: &mut dyn Write, quote: &str) -> fmt::Result;

    /// Whether the two are equal but for the rounding of reals.
    fn is_like(&self, other: &Self) -> bool
    where
        Self: PartialEq + Sized,
    {
        self == other
    }
}

impl Value for bool {
    fn write(&self, f: &mut dyn Write, _quote: &str) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl Value for i64 {
    fn write(&self, f: &mut dyn Write, quote: &str) -> fmt::Result {
        match self.unsigned_abs() > 1 << 53 {
            true => write!(f, "{quote}{self}{quote}"),
            false => write!(f, "{self}"),
        }
    }
}

impl Value for f64 {
    fn write(&self, f: &mut dyn Write, quote: &str) -> fmt::Result {
        write!(f, "{quote}{self}{quote}")
    }

    fn is_like(&self, other: &Self) -> bool {
        are_near(*self, *other)
    }
}

pub fn are_near(a: f64, b: f64) -> bool {
    let scale = a.max(-a).max(b.max(-b)).max(1.0);
    let gap = (a - b).max(b - a);
    gap.is_finite() && gap <= TOLERANCE * scale
}

impl Value for &str {
    fn write(&self, f: &mut dyn Write, quote: &str) -> fmt::Result {
        write!(f, "{quote}{self}{quote}")
    }
}

impl<T: Value + PartialEq, const COUNT: usize> Value for [T; COUNT] {
    fn write(&self, f: &mut dyn Write, quote: &str) -> fmt::Result {
        f.write_char('[')?;
        for (position, cell) in self.iter().enumerate() {
            f.write_str(if position == 0 { "" } else { ", " })?;
            cell.write(f, quote)?;
        }
        f.write_char(']')
    }

    fn is_like(&self, other: &Self) -> bool {
        self.iter().zip(other).all(|(a, b)| a.is_like(b))
    }
}

struct Plain<'a>(&'a dyn Value);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.write(f, "")
    }
}

pub type Sink<'a> = &'a mut dyn FnMut(&str, &dyn Value);

/// Follows a test through the parts of its claim. The test stops at the first that is false.
pub struct Note<'a> {
    kind: BreachKind,
    place: u32,
    text: usize,
    is_partial: bool,
    /// A part's text, and where its values go.
    wanted: Option<(usize, Sink<'a>)>,
}

impl<'a> Note<'a> {
    fn new(wanted: Option<(usize, Sink<'a>)>) -> Self {
        Self {
            kind: BreachKind::Invariant,
            place: 0,
            text: 0,
            is_partial: false,
            wanted,
        }
    }

    /// Begins a part. `text` is a line of the agent's table of claims.
    pub fn claim(&mut self, kind: BreachKind, place: u32, text: usize) {
        (self.kind, self.place, self.text) = (kind, place, text);
    }

    /// A part is left out, and it may be what makes the later ones defined.
    pub fn skip(&mut self) {
        self.is_partial = true;
    }

    pub fn value(&mut self, name: &str, value: &dyn Value) {
        match &mut self.wanted {
            Some((text, sink)) if *text == self.text => sink(name, value),
            _ => {}
        }
    }

    pub fn require(&self, holds: bool) -> Result<(), Fault> {
        super::support::require(holds, FaultKind::Breach, self.place)
    }

    pub fn descends(&mut self, before: Option<&[i64]>, now: &[i64]) -> Result<(), Fault> {
        for (position, part) in now.iter().enumerate() {
            self.value("now", part);
            if let Some(before) = before.and_then(|before| before.get(position)) {
                self.value("before", before);
            }
        }
        let has_fallen = before.is_none_or(|before| now < before);
        self.require(has_fallen && now.iter().all(|&part| part >= 0))
    }
}

/// Runs a test, and tells the arbiter if it fails.
pub fn check(
    arbiter: &mut impl Arbiter,
    texts: &'static str,
    test: &dyn Fn(&mut Note<'_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut note = Note::new(None);
    let is_undefined = match test(&mut note).map_err(|fault| fault.kind()) {
        // A claim may hold although its arithmetic does not fit.
        Ok(()) | Err(FaultKind::Overflow) => return Ok(()),
        Err(FaultKind::Defined) if note.is_partial => return Ok(()),
        Err(kind) => kind == FaultKind::Defined,
    };
    let values = |sink: Sink<'_>| {
        let _ = test(&mut Note::new(Some((note.text, sink))));
    };
    let breach = Breach {
        kind: note.kind,
        place: note.place,
        claim: texts.lines().nth(note.text).unwrap_or_default(),
        is_undefined,
        values: &values,
    };
    breach.submit(arbiter)
}

/// One variable at two instants.
pub struct Pair<'a> {
    name: &'static str,
    old: &'a dyn Value,
    new: &'a dyn Value,
    pub is_same: bool,
    pub is_alike: bool,
}

pub type Pairs<'a> = &'a mut dyn FnMut(Pair<'_>);

pub fn pair<T: Value + PartialEq>(visit: Pairs<'_>, name: &'static str, old: &T, new: &T) {
    visit(Pair {
        name,
        old,
        new,
        is_same: old == new,
        is_alike: old.is_like(new),
    });
}

impl Pair<'_> {
    /// Tells the arbiter that the action at `place` should have left the old value, not the new.
    pub fn breach(&self, arbiter: &mut impl Arbiter, place: u32) -> Result<(), Fault> {
        let values = |sink: Sink<'_>| {
            sink("expected", self.old);
            sink("measured", self.new);
        };
        let breach = Breach {
            kind: BreachKind::Frame,
            place,
            claim: self.name,
            is_undefined: false,
            values: &values,
        };
        breach.submit(arbiter)
    }
}

/// One line of a log: a JSON object. A writer's errors do not stop a controller.
pub struct Entry<'a> {
    out: &'a mut dyn Write,
    /// An object within it is open, and has a field.
    is_nested: bool,
}

impl<'a> Entry<'a> {
    pub fn new(out: &'a mut dyn Write, agent: &str, id: Option<&dyn Value>) -> Self {
        let _ = write!(out, "{{\"agent\": \"{agent}");
        let _ = id.map(|id| write!(out, "[{}]", Plain(id)));
        let _ = out.write_char('"');
        let is_nested = false;
        Self { out, is_nested }
    }

    pub fn field(&mut self, name: &str, value: &dyn Value) {
        let _ = write!(self.out, ", \"{name}\": ");
        let _ = value.write(self.out, "\"");
    }

    /// Adds an object with the values that `each` gives, unless there are none.
    pub fn object(&mut self, key: &str, each: impl FnOnce(Sink<'_>)) {
        each(&mut |name, value| self.member(key, name, value));
        self.close();
    }

    pub fn argument(&mut self, name: &str, value: &dyn Value) {
        self.member("arguments", name, value);
    }

    fn member(&mut self, key: &str, name: &str, value: &dyn Value) {
        let _ = match core::mem::replace(&mut self.is_nested, true) {
            true => write!(self.out, ", \"{name}\": "),
            false => write!(self.out, ", \"{key}\": {{\"{name}\": "),
        };
        let _ = value.write(self.out, "\"");
    }

    pub fn close(&mut self) {
        if core::mem::take(&mut self.is_nested) {
            let _ = self.out.write_char('}');
        }
    }

    /// Adds the new values: all of them, or those that differ from the old.
    pub fn pairs(&mut self, key: &str, all: bool, each: impl FnOnce(Pairs<'_>)) {
        self.object(key, |sink| {
            each(&mut |pair| {
                if all || !pair.is_same {
                    sink(pair.name, pair.new);
                }
            });
        });
    }

    pub fn end(mut self, fault: Option<Fault>) {
        if let Some(fault) = fault {
            let _ = write!(self.out, ", \"halted\": \"{:?}\"", fault.kind());
            self.field("line", &i64::from(fault.line()));
        }
        let _ = self.out.write_str("}\n");
    }
}

/// What a monitor keeps beside its controller's state.
#[derive(Clone, Debug, PartialEq)]
pub struct Watch<V, E> {
    /// The environment as the agent last knew it.
    pub last: Option<E>,
    pub measured: Option<(V, E)>,
    pub is_restored: bool,
    /// False from a restore to the next step, since a saved state lacks some arguments.
    pub knows_arguments: bool,
}

impl<V, E> Watch<V, E> {
    pub fn new(is_restored: bool) -> Self {
        Self {
            last: None,
            measured: None,
            is_restored,
            knows_arguments: false,
        }
    }
}

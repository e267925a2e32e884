//! What every controller and its host say to each other.

use core::fmt;
use core::ops::{BitOr, Sub};

use super::design::*;
use super::support::{first_option, is_open, last_option, Options};
pub use super::watching::Breach;

/// A controller's answer to one call of `step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step<A> {
    /// Perform this action, then `report` how it ended. The step lasts until then.
    Perform(A),
    /// The step held no action for the host. Sense and step again.
    Continue,
    /// The agent has nothing to do until the environment changes, or a long action ends.
    Wait,
    /// The same, but it must be stepped at this time at the latest, in milliseconds.
    WaitUntil(i64),
    /// [`Arbiter::lock`] said no, and nothing has changed. Step again later.
    Refused,
    /// The behaviour is over. Each further step says so again.
    Finished(Ending),
}

/// The failure of an action that has nothing more to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failed;

/// Settles what the design leaves to the outside: choices and locks.
///
/// The defaults suit an agent that is alone. None of the methods should block.
pub trait Arbiter {
    /// Which of two or more options to take, counted from 0 along [`Choice::options`].
    ///
    /// If the step that follows is refused, the controller tries the other options unasked.
    fn choose(&mut self, choice: &Choice<'_>) -> usize {
        choice.suggested()
    }

    /// Grants all that a step needs, or nothing. Say no if another agent has any of it.
    fn lock(&mut self, _request: Request) -> bool {
        true
    }

    /// Takes back variables that [`Arbiter::lock`] granted, as a step ends.
    fn unlock(&mut self, _variables: Locks) {}

    /// With the `monitor` feature: whether the controller goes on although a claim is false.
    ///
    /// If not, it halts with [`FaultKind::Breach`].
    fn tolerates(&mut self, _breach: &Breach<'_>) -> bool {
        false
    }

    /// With the `monitor` feature: where the controller logs its steps, for `gdt run --replay`.
    fn log(&mut self) -> Option<&mut dyn fmt::Write> {
        None
    }
}

/// The arbiter that takes each suggested option and grants every request.
#[derive(Clone, Copy, Debug)]
pub struct Alone;

impl Arbiter for Alone {}

/// What `run` needs beside the agent's actions.
///
/// From `sense` to `publish`, nothing else may change what the step reads or writes.
pub trait Host: Arbiter {
    /// Brings `env` up to date, before each step.
    //[environment
    fn sense(&mut self, env: &mut Environment);
    //]
    //[!environment
    fn sense(&mut self, _env: &mut Environment) {}
    //]

    /// Takes the environment as a step left it, with the effects of its action.
    fn publish(&mut self, _env: &Environment) {}

    /// Lets time pass when the agent waits or was refused. By default `run` polls.
    fn wait(&mut self) {}

    /// The same, when the agent must be stepped at this time at the latest.
    fn sleep_until(&mut self, _time: i64) {
        Host::wait(self);
    }

    /// Asked before each step. It is how `run` ends for a behaviour with a trigger.
    fn should_stop(&mut self) -> bool {
        false
    }
}

/// Options of which the design allows any.
pub struct Choice<'a> {
    pub(super) kind: ChoiceKind,
    pub(super) place: u32,
    pub(super) count: usize,
    pub(super) suggested: usize,
    pub(super) options: Options<'a>,
}

impl Choice<'_> {
    /// The construct that offers it.
    pub fn kind(&self) -> ChoiceKind {
        self.kind
    }

    /// The design's file that holds the construct.
    pub fn file(&self) -> &'static str {
        locate(self.place).0
    }

    /// The construct's line.
    pub fn line(&self) -> u32 {
        locate(self.place).1
    }

    /// How many options there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The default answer: 0, but for threads, which take turns.
    pub fn suggested(&self) -> usize {
        self.suggested
    }

    /// Each option in rising order: an integer, or the position of an arm, a child or a value.
    pub fn options(&self) -> impl Iterator<Item = i64> + '_ {
        let all = first_option(self.options)..=last_option(self.options);
        all.filter(|&option| is_open(self.options, option))
    }
}

/// All that one step needs and its agent does not hold yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// What it locks with `sync`.
    pub lock: Locks,
    /// What its action may change.
    pub write: Locks,
}

impl Request {
    /// Every variable that it asks for.
    pub fn all(self) -> Locks {
        self.lock | self.write
    }
}

/// A set of the environment's variables, and of the cells that a `sync` may lock. Each has a constant here.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Locks(pub(super) [u64; WORDS]);

const WORDS: usize = LOCKS.len() / 64 + 1;

impl Locks {
    /// The empty set.
    pub const NONE: Self = Self([0; WORDS]);

    pub(super) const fn only(position: usize) -> Self {
        let mut words = [0; WORDS];
        words[position / 64] = 1 << (position % 64);
        Self(words)
    }

    /// Whether it holds no variable.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Whether the two have a variable in common.
    pub fn intersects(self, other: Self) -> bool {
        self - other != self
    }

    /// The names that its variables have in the design.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let all = LOCKS.iter().enumerate();
        all.filter_map(move |(at, name)| self.intersects(Self::only(at)).then_some(*name))
    }
}

impl BitOr for Locks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(core::array::from_fn(|at| self.0[at] | other.0[at]))
    }
}

impl Sub for Locks {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(core::array::from_fn(|at| self.0[at] & !other.0[at]))
    }
}

impl fmt::Debug for Locks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

/// Why a controller cannot start or go on. After a fault it takes no more steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    kind: FaultKind,
    place: u32,
}

impl Fault {
    pub(super) const fn new(kind: FaultKind, place: u32) -> Self {
        Self { kind, place }
    }

    /// Its cause.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }

    /// The design's file that holds [`Fault::line`].
    pub fn file(&self) -> &'static str {
        locate(self.place).0
    }

    /// The line of the design that it concerns.
    pub fn line(&self) -> u32 {
        locate(self.place).1
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = FAULT_CAUSES[self.kind as usize];
        write!(f, "{}:{}: {cause}", self.file(), self.line())
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {}:{}", self.kind, self.file(), self.line())
    }
}

impl core::error::Error for Fault {}

impl fmt::Display for RestoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(RESTORE_CAUSES[*self as usize])
    }
}

impl core::error::Error for RestoreError {}

/// A place is a line, counted on from one of the design's files into the next.
fn locate(place: u32) -> (&'static str, u32) {
    let file = FILES.iter().rfind(|file| file.1 < place);
    file.map_or(("", place), |file| (file.0, place - file.1))
}

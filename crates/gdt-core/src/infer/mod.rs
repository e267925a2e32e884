//! What holds at each place of a tree.
//!
//! A [`Walk`] runs one agent symbolically. Each instant gets fresh names for what may have changed,
//! branches are merged by if-then-else, and a loop is run once, from any state that its head can
//! have. So a node's context is a [`State`], its GPF is the state in which it fails, and it is NS
//! if that state is impossible. The projections of Mermet, Simon and Zanuttini's Goal Decomposition
//! Trees are the names left free.
//!
//! Each `require` on the way becomes a [`Requirement`] and is then assumed. That is sound because a
//! wrong run has a first fault, and up to it every assumption is true.
//!
//! One agent sees another only through pauses: a pause forgets what others can change, and keeps
//! what the claims promise. The claims in turn are required of every action that could break them.

mod abortion;
mod action;
mod behaviour;
mod claims;
mod effects;
mod focus;
mod frame;
mod goal;
mod group;
mod guarantee;
mod guard;
mod hints;
mod history;
mod initial;
mod interference;
mod interrupters;
mod joint;
mod keeping;
mod ledger;
mod library;
mod locked;
mod locks;
mod long;
mod loops;
mod pause;
mod plan;
mod record;
mod responses;
mod scope;
mod start;
mod survey;
mod suspension;
mod tasks;
mod threads;
mod view;
mod walk;
mod while_interrupted;

pub use claims::{ClaimId, ClaimOwner, KnownClaim, Lemma};
pub use hints::{Guess, Hints, Place};
pub use history::{Event, FactId, History, Instant, InstantId, State, Values};
pub use joint::{FreshRun, Hypothesis};
pub use ledger::{ClaimKey, Fact, Ledger, Mover};
pub use record::*;
pub use scope::{Scope, Site};
pub use survey::{Survey, Usage, expressions_of};
pub use view::{Member, Slot, SlotInfo, View};
pub use walk::{Exits, Unit, Walk};

//! Scripted runs of each controller. `cargo test` runs them by themselves; implement an agent's
//! `Rig` to run them through your own host. A scenario panics at the first difference.

$modules$
/// No host: the world and each action do just what the scenario says.
#[derive(Clone, Copy, Debug)]
pub struct Scripted;

impl crate::Arbiter for Scripted {}

//! Random values of the design's types, and its controllers as the world sees them.

$allowed$
pub use ::$library$ as controllers;

use controllers::{support, Environment, Fault, Locks, Parameters, Step};

use super::random::Random;
use super::{Agent, Referee, Team, Trouble};

/// Whether the environment has any `var`.
pub const WORLD_MOVES: bool = $world moves$;

$items$
pub fn team(params: &Parameters, random: &mut Random) -> Result<Team, Fault> {
    let mut team = Team::new();
    $joins$
    Ok(team)
}

$members$

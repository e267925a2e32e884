//! Runs the controllers in turn, with random outcomes and world moves that the design allows.
//!
//! `cargo run --example simulate -- [SEED] [STEPS] [PERCENT] [LOG]`
//!
//! In `PERCENT` of the steps, the host suspends, resumes or aborts a goal that is marked for it.
//! With `--features monitor` each claim is checked, and the steps are written to the file `LOG`.

mod world;

use std::process::ExitCode;

use world::{Trouble, World};

fn main() -> ExitCode {
    world::conclude(simulate)
}

fn simulate() -> Result<World, Trouble> {
    let (mut world, mut agents) = World::from_arguments()?;
    while !world.is_over() {
        for (position, agent) in agents.iter_mut().enumerate() {
            world.turn(position, agent.as_mut())?;
        }
        world.drift();
    }
    Ok(world)
}

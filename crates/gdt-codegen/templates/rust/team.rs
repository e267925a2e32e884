//! Runs each controller on a thread of its own, over one environment behind a mutex.
//!
//! `cargo run --example team -- [SEED] [STEPS] [PERCENT] [LOG]`
//!
//! In `PERCENT` of the steps, the host suspends, resumes or aborts a goal that is marked for it.
//! With `--features monitor` each claim is checked, and the steps are written to the file `LOG`.

mod world;

use std::process::ExitCode;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use world::{Agent, Trouble, World};

struct Shared {
    world: Mutex<World>,
    changed: Condvar,
}

fn main() -> ExitCode {
    world::conclude(team)
}

fn team() -> Result<World, Trouble> {
    let (world, agents) = World::from_arguments()?;
    let shared = Shared {
        world: Mutex::new(world),
        changed: Condvar::new(),
    };
    thread::scope(|scope| {
        let shared = &shared;
        let start = |(position, agent)| scope.spawn(move || shared.drive(position, agent));
        let threads: Vec<_> = agents.into_iter().enumerate().map(start).collect();
        shared.drift();
        let mut endings = threads.into_iter().map(|thread| thread.join());
        endings.try_for_each(|ending| ending.expect("no thread panics"))
    })?;
    Ok(shared.world.into_inner().expect("no thread panics"))
}

impl Shared {
    /// Holding the mutex through a step, from sensing to the outcome, is what makes it atomic.
    fn drive(&self, position: usize, mut agent: Box<dyn Agent>) -> Result<(), Trouble> {
        loop {
            let mut world = self.lock();
            while world.is_resting(position) && !world.is_over() {
                world = self.changed.wait(world).expect("no thread panics");
            }
            if world.is_over() {
                return Ok(());
            }
            let turn = world.turn(position, agent.as_mut());
            drop(world);
            self.changed.notify_all();
            turn?;
            thread::yield_now();
        }
    }

    fn drift(&self) {
        while !self.lock().is_over() {
            self.lock().drift();
            self.changed.notify_all();
            thread::sleep(Duration::from_micros(200));
        }
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, World> {
        self.world.lock().expect("no thread panics")
    }
}

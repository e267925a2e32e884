//! Runs the trimmer from a fixed tick. The first row is cut, the second jams until its time is up,
//! and during the third someone presses the emergency stop.

use std::time::Duration;

use trimmer::trimmer::{Action, Controller, Outcome};
use trimmer::{Environment, Fault, Parameters, Step};

const TICK_MS: i64 = 10;

/// What the motor driver is doing.
struct Cut {
    ticket: i64,
    row: i64,
    started: i64,
}

fn main() -> Result<(), Fault> {
    let params = Parameters::DEFAULT;
    let (mut agent, mut env) = (Controller::new(params)?, Environment::new(&params)?);
    let (mut orders, mut cut) = (vec![3, 2, 1], None::<Cut>);
    for now in (0..).step_by(TICK_MS as usize) {
        // Sense. An order that meets a full mailbox is kept for a later tick.
        if let Some(&row) = orders.last()
            && env.post_trimmer_trim(&params, row).is_ok()
        {
            orders.pop();
        }
        env.estop |= cut
            .as_ref()
            .is_some_and(|it| it.row == 3 && now - it.started >= 50);
        if let Some(done) = cut.take_if(|it| it.row == 1 && now - it.started >= 100) {
            println!("row {} is cut", done.row);
            agent.finish(done.ticket, Outcome::Succeeded)?;
        }

        // One step a tick, so `within 1 steps` is within one tick.
        match agent.step(&mut env, now)? {
            Step::Perform(action) => {
                match action {
                    Action::StartCut { ticket, row } => {
                        println!("blade on for row {row}");
                        cut = Some(Cut {
                            ticket,
                            row,
                            started: now,
                        });
                    }
                    Action::CancelCut { row, .. } => {
                        println!("row {row} is cut short");
                        cut = None;
                    }
                }
                agent.report(&mut env, Outcome::Succeeded)?;
            }
            Step::Wait if env.estop => break,
            _ => {}
        }
        std::thread::sleep(Duration::from_millis(TICK_MS as u64));
    }
    println!("stopped");
    Ok(())
}

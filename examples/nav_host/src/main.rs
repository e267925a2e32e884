//! Drives a robot past three kinds of trouble, and prints what it did.

use nav_host::Robot;
use nav_host::Stretch::{Free, Person, Phantom, Sill};

fn main() -> Result<(), nav_recovery::Fault> {
    let mut robot = Robot::new(&[Free, Phantom, Person, Sill, Free]);
    let (ending, controller) = robot.navigate(6)?;
    println!("{}", robot.log.join(" "));
    println!("{ending:?}: {:?}", controller.variables());
    Ok(())
}

//! A simulated robot in a corridor, as the host of the controller of `nav_recovery.gdt`.
//!
//! The robot knows how to plan, drive and manoeuvre. When to do which, and when to give up, is the
//! controller's to decide.

use nav_recovery::navigator::{Actions, Controller, FollowFailure, PlanFailure};
use nav_recovery::{Arbiter, Ending, Environment, Error, Failed, Fault, Host, Parameters};

/// What lies in one stretch of the corridor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stretch {
    Free,
    /// An obstacle that is only on the map. It stops the planner until the map is wiped.
    Phantom,
    /// Someone in the way, who steps aside if the robot waits.
    Person,
    /// A sill that takes a run-up.
    Sill,
    /// A cable that stops the motors for good.
    Cable,
}

#[derive(Debug)]
pub struct Robot {
    corridor: Vec<Stretch>,
    /// How many stretches it has crossed.
    pub position: usize,
    pub moving: bool,
    /// Each action, with a `!` if it failed.
    pub log: Vec<String>,
}

impl Robot {
    pub fn new(corridor: &[Stretch]) -> Self {
        Robot {
            corridor: corridor.to_vec(),
            position: 0,
            moving: false,
            log: Vec::new(),
        }
    }

    /// Drives to the end of the corridor, or gives up. Answers with the controller as it ended.
    pub fn navigate(&mut self, retries: i64) -> Result<(Ending, Controller), Fault> {
        let params = Parameters {
            d: self.corridor.len() as i64,
            retries,
        };
        let mut controller = Controller::new(params)?;
        let ending = controller.run(&mut Environment::new(&params)?, self)?;
        Ok((ending, controller))
    }

    fn ahead(&self) -> Stretch {
        self.corridor
            .get(self.position)
            .copied()
            .unwrap_or(Stretch::Free)
    }

    fn clear_if_ahead(&mut self, obstacle: Stretch) {
        if self.ahead() == obstacle {
            self.corridor[self.position] = Stretch::Free;
        }
    }

    fn record<E>(&mut self, action: &str, result: Result<(), E>) -> Result<(), E> {
        self.log
            .push(format!("{action}{}", if result.is_ok() { "" } else { "!" }));
        result
    }

    fn assert_at_rest(&self) {
        assert!(
            !self.moving,
            "the proof says that the robot never manoeuvres while it drives"
        );
    }
}

impl Arbiter for Robot {}

impl Host for Robot {
    fn sense(&mut self, env: &mut Environment) {
        env.blocked = matches!(self.ahead(), Stretch::Person | Stretch::Sill);
    }
}

impl Actions for Robot {
    fn plan(&mut self, _: &Controller, _: &Environment) -> Result<(), PlanFailure> {
        let result = match self.ahead() {
            Stretch::Phantom => Err(PlanFailure {
                error: Error::Curable,
            }),
            _ => Ok(()),
        };
        self.record("plan", result)
    }

    fn follow(&mut self, agent: &Controller, env: &Environment) -> Result<(), FollowFailure> {
        assert!(
            agent.variables().has_path,
            "the proof says that there is a path to follow"
        );
        let result = match self.ahead() {
            Stretch::Cable => Err(FollowFailure {
                error: Error::Fatal,
            }),
            _ if env.blocked => Err(FollowFailure {
                error: Error::Curable,
            }),
            _ => Ok(()),
        };
        self.position += usize::from(result.is_ok());
        self.moving = result.is_ok() && self.position < self.corridor.len();
        self.record("follow", result)
    }

    fn wipe_map(&mut self, _: &Controller, _: &Environment) -> Result<(), Failed> {
        self.clear_if_ahead(Stretch::Phantom);
        self.record("wipe_map", Ok(()))
    }

    fn spin(&mut self, _: &Controller, _: &Environment) -> Result<(), Failed> {
        self.assert_at_rest();
        let has_room = self.ahead() != Stretch::Person;
        self.record("spin", has_room.then_some(()).ok_or(Failed))
    }

    fn linger(&mut self, _: &Controller, _: &Environment) {
        self.assert_at_rest();
        self.clear_if_ahead(Stretch::Person);
        self.log.push("linger".into());
    }

    fn reverse(&mut self, _: &Controller, _: &Environment) -> Result<(), Failed> {
        self.assert_at_rest();
        self.clear_if_ahead(Stretch::Sill);
        self.record("reverse", Ok(()))
    }

    fn halt(&mut self, _: &Controller, _: &Environment) {
        self.moving = false;
        self.log.push("halt".into());
    }

    /// The controller keeps the count itself.
    fn count(&mut self, _: &Controller, _: &Environment) {}

    fn abandon(&mut self, _: &Controller, _: &Environment) {
        self.log.push("abandon".into());
    }
}

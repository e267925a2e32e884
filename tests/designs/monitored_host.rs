//! Hosts for monitored.gdt, as `monitored` (with monitors), `plain` (without), `relaid` (with other
//! comments and layout), `edited` (with another formula) and `fixed` (with `--set LIMIT=3`).

#![cfg(test)]

macro_rules! designs {
    ($($name:ident)*) => {$(
        #[allow(dead_code, unused_imports)]
        mod $name {
            include!(concat!(stringify!($name), ".rs"));
        }
    )*};
}
designs!(monitored plain relaid edited fixed);

use monitored::*;

const PARAMS: Parameters = Parameters::DEFAULT;

#[derive(Default)]
struct Witness {
    tolerant: bool,
    breaches: Vec<String>,
    log: String,
    /// The door stays shut, whatever `push` says.
    is_jammed: bool,
}

impl Arbiter for Witness {
    fn tolerates(&mut self, breach: &Breach<'_>) -> bool {
        self.breaches.push(breach.to_string());
        self.tolerant
    }

    fn log(&mut self) -> Option<&mut dyn std::fmt::Write> {
        Some(&mut self.log)
    }
}

impl Host for Witness {
    fn sense(&mut self, _: &mut Environment) {}
}

impl visitor::Actions for Witness {
    fn push(&mut self, _: &visitor::Controller, _: &Environment) -> Result<(), Failed> {
        Ok(())
    }

    fn walk(&mut self, _: &visitor::Controller, _: &Environment, _: i64) -> visitor::WalkSuccess {
        visitor::WalkSuccess { steps: 1 }
    }

    fn measure_effects(&mut self, _: &mut visitor::Variables, env: &mut Environment) {
        if self.is_jammed {
            env.door = Door::Closed;
        }
    }
}

impl mower::Actions for Witness {
    fn cut(&mut self, _: &mower::Controller, _: &Environment, _: i64) {}
    fn signal(&mut self, _: &mower::Controller, _: &Environment, _: i64) {}
}

impl tank::Actions for Witness {
    fn pour(&mut self, _: &tank::Controller, _: &Environment) {}
}

struct Visit {
    agent: visitor::Controller,
    env: Environment,
    host: Witness,
}

impl Visit {
    /// After so many honest steps.
    fn after(steps: usize) -> Self {
        let mut visit = Visit {
            agent: visitor::Controller::new(PARAMS).unwrap(),
            env: Environment::new(&PARAMS).unwrap(),
            host: Witness::default(),
        };
        (visit.env.clock, visit.env.lit) = (5, true);
        for _ in 0..steps {
            visit
                .agent
                .advance(&mut visit.env, &mut visit.host)
                .unwrap();
        }
        visit
    }

    /// The breach at the next step, once the environment has changed so.
    fn sensing(mut self, change: impl FnOnce(&mut Environment)) -> String {
        change(&mut self.env);
        let fault = self
            .agent
            .step_with(&mut self.env, &mut self.host)
            .unwrap_err();
        self.halted_by(fault)
    }

    /// The breach at the next action, which ends and is measured so.
    fn reporting(
        mut self,
        outcome: visitor::Outcome,
        measure: impl FnOnce(&mut visitor::Variables, &mut Environment),
    ) -> String {
        self.agent.step_with(&mut self.env, &mut self.host).unwrap();
        self.agent.measure(&self.env, outcome, measure);
        let fault = self
            .agent
            .report_with(&mut self.env, outcome, &mut self.host)
            .unwrap_err();
        self.halted_by(fault)
    }

    fn halted_by(mut self, fault: Fault) -> String {
        assert_eq!(
            (fault.kind(), self.host.breaches.len()),
            (FaultKind::Breach, 1)
        );
        assert_eq!(
            self.agent.step(&mut self.env).unwrap_err().kind(),
            FaultKind::Halted
        );
        let breach = self.host.breaches.remove(0);
        assert!(breach.starts_with(&format!("monitored.gdt:{}: ", fault.line())));
        breach["monitored.gdt:".len()..].into()
    }
}

fn walked(steps: i64) -> visitor::Outcome {
    visitor::Outcome::WalkSucceeded(visitor::WalkSuccess { steps })
}

#[test]
fn a_lie_is_caught_at_its_step() {
    let mut visit = Visit::after(0);
    visit.host.is_jammed = true;
    let fault = visit
        .agent
        .run(&mut visit.env, &mut visit.host)
        .unwrap_err();
    std::fs::write("jammed.log", &visit.host.log).unwrap();
    assert_eq!(
        visit.halted_by(fault),
        "26: the postcondition `door' == open` does not hold: door' = closed"
    );
    assert_eq!(
        Visit::after(0).reporting(visitor::Outcome::Failed, |_, _| {}),
        "26: the guarantee on failure `door == locked` does not hold: door = closed"
    );
    assert_eq!(
        Visit::after(1).reporting(walked(0), |_, _| {}),
        "27: the postcondition `steps < steps'` does not hold: steps = 0, steps' = 0"
    );
    assert_eq!(
        Visit::after(1).reporting(walked(1), |own, _| own.seen[2] = true),
        "27: the variable `seen` is not as the action's outcome leaves it: expected = [false, true, false], measured = [false, true, true]"
    );
    assert_eq!(
        Visit::after(1).reporting(walked(4), |_, _| {}),
        "21: the invariant `steps <= LIMIT` does not hold: steps = 4, LIMIT = 3"
    );
}

#[test]
fn a_world_that_breaks_a_claim_is_caught_when_it_is_sensed() {
    for (steps, change, breach) in [
        (0, (|env| env.door = Door::Open) as fn(&mut Environment), "8: the initial condition `door == closed` does not hold: door = open"),
        (1, |env| env.clock = 4, "12: the stable claim `clock' >= clock` does not hold: clock' = 4, clock = 5"),
        (1, |env| env.lit = false, "24: the rely claim `lit` does not hold: lit = true, lit' = false"),
        (0, |env| (env.lit, env.alarm) = (false, true), "14: the invariant `alarm ==> lit` does not hold: alarm = true, lit = false"),
        (1, |env| env.level = 10, "10: the declaration `level: 0..9` does not hold: level = 10"),
        (1, |env| env.door = Door::Locked, "8: the variable `door` has changed, and nothing else may change it: before = open, now = locked"),
        (2, |env| env.level = 1, "10: the variable `level` has changed, and nothing else may change it: before = 0, now = 1"),
    ] {
        assert_eq!(Visit::after(steps).sensing(change), breach);
    }
}

#[test]
fn two_moves_may_do_what_one_may_not() {
    let mut visit = Visit::after(1);
    visit.env.level = 9;
    assert_eq!(
        visit.agent.run(&mut visit.env, &mut visit.host),
        Ok(Ending::Achieved)
    );
}

#[test]
fn a_false_assertion_stops_the_step() {
    let mut visit = Visit::after(1);
    visit.agent.step(&mut visit.env).unwrap();
    visit.agent.report(&mut visit.env, walked(2)).unwrap();
    assert_eq!(
        visit.sensing(|_| {}),
        "31: the assertion `steps == 1` does not hold: steps = 2"
    );
}

#[test]
fn a_host_may_go_on_past_each_claim_of_a_wrong_design() {
    let (mut agent, mut env) = (
        careless::Controller::new(PARAMS).unwrap(),
        Environment::new(&PARAMS).unwrap(),
    );
    let mut host = Witness {
        tolerant: true,
        ..Witness::default()
    };
    let mut values = [0, 7, 8, 8, 9].into_iter();
    let fault = loop {
        let outcome = match agent.step_with(&mut env, &mut host) {
            Ok(Step::Perform(careless::Action::Bump)) => {
                careless::Outcome::BumpSucceeded(careless::BumpSuccess {
                    n: values.next().unwrap(),
                })
            }
            Ok(Step::Perform(_)) => careless::Outcome::Failed,
            _ => continue,
        };
        if let Err(fault) = agent.report_with(&mut env, outcome, &mut host) {
            break fault;
        }
    };
    assert_eq!(fault.kind(), FaultKind::Ns);
    assert_eq!(
        host.breaches.join("\n").replace("monitored.gdt:", ""),
        "45: the goal's condition `n' > n` does not hold: n' = 0, n = 0
41: the invariant `n != 7` does not hold: n = 7
38: the precondition `n < 2` does not hold: n = 7
47: the invariant `n != 8` does not hold: n = 8
38: the precondition `n < 2` does not hold: n = 8
47: the invariant `n != 8` does not hold: n = 8
47: the variant `9 - n` is negative or has not fallen: now = 1, before = 1
38: the precondition `n < 2` does not hold: n = 8
48: the guarantee on failure `n == 0` does not hold: n = 9
48: the `ns` goal's condition `n < 0` does not hold: n = 9"
    );
    std::fs::write("careless.log", host.log).unwrap();
}

#[test]
fn rounding_is_no_breach_but_a_wrong_real_is() {
    let (mut env, mut host) = (Environment::new(&PARAMS).unwrap(), Witness::default());
    let mut tank = tank::Controller::new(PARAMS).unwrap();
    assert_eq!(tank.clone().run(&mut env, &mut host), Ok(Ending::Achieved));
    assert!(host.log.contains("\"volume\": \"0.3\""));
    tank.step(&mut env).unwrap();
    let mut near = tank.clone();
    near.measure(&env, tank::Outcome::Succeeded, |own, _| own.volume += 1e-12);
    near.report(&mut env, tank::Outcome::Succeeded).unwrap();
    assert_eq!(near.variables().volume, 0.1);
    tank.measure(&env, tank::Outcome::Succeeded, |own, _| {
        own.volume = 0.100001
    });
    assert_eq!(
        tank.report(&mut env, tank::Outcome::Succeeded)
            .unwrap_err()
            .line(),
        57
    );
}

#[test]
fn without_monitors_nothing_is_checked_measured_or_logged() {
    let params = plain::Parameters::DEFAULT;
    let (mut agent, mut env) = (
        plain::visitor::Controller::new(params).unwrap(),
        plain::Environment::new(&params).unwrap(),
    );
    agent.step(&mut env).unwrap();
    agent.measure(&env, plain::visitor::Outcome::Failed, |_, _| unreachable!());
    assert_eq!(
        agent.report(&mut env, plain::visitor::Outcome::Failed),
        Ok(())
    );
}

/// A mower that is suspended in the midst of its `par`.
fn suspended_mower(env: &mut Environment, host: &mut Witness) -> mower::Controller {
    let mut mower = mower::Controller::new(PARAMS, 2).unwrap();
    while mower.variables().strips == 0 {
        mower.advance(env, host).unwrap();
    }
    assert!(mower.suspend(mower::Goal::Mowed));
    while mower.advance(env, host).unwrap() != Step::Wait {}
    mower
}

/// The test that runs this one replays the log, and compares it and the state with the stored ones.
#[test]
fn a_team_logs_one_run_across_a_restore() {
    let mut visit = Visit::after(1);
    let (env, host) = (&mut visit.env, &mut visit.host);
    let saved = suspended_mower(env, host).save();
    env.clock = 8;
    visit.agent.run(env, host).unwrap();
    tank::Controller::new(PARAMS)
        .unwrap()
        .run(env, host)
        .unwrap();
    let mut mower = mower::Controller::restore(PARAMS, 2, &saved).unwrap();
    assert!(mower.resume(mower::Goal::Mowed));
    assert_eq!(mower.run(env, host), Ok(Ending::Achieved));
    std::fs::write("team.log", &host.log).unwrap();
    std::fs::write("mower.state", saved).unwrap();
}

const STORED: &[u8] = include_bytes!("mower-1.state");

#[test]
fn the_stored_state_goes_on_where_it_was() {
    let mut mower = mower::Controller::restore(PARAMS, 2, STORED).unwrap();
    assert_eq!(
        (mower.phase(mower::Goal::Mowed), mower.variables().strips),
        (mower::Phase::Suspended, 1)
    );
    let (mut env, mut host) = (Environment::new(&PARAMS).unwrap(), Witness::default());
    assert_eq!(mower.advance(&mut env, &mut host), Ok(Step::Wait));
    mower.resume(mower::Goal::Mowed);
    assert_eq!(mower.run(&mut env, &mut host), Ok(Ending::Achieved));
    assert_eq!(mower.variables().strips, 2);
}

#[test]
fn a_state_outlives_comments_layout_and_the_feature() {
    let plain = plain::mower::Controller::restore(plain::Parameters::DEFAULT, 2, STORED).unwrap();
    let relaid =
        relaid::mower::Controller::restore(relaid::Parameters::DEFAULT, 2, &plain.save()).unwrap();
    assert_eq!(relaid.save(), include_bytes!("mower-2.state")[..]);
}

#[test]
fn any_other_state_is_refused() {
    use RestoreError::*;
    let restore =
        |params, id, bytes: &[u8]| mower::Controller::restore(params, id, bytes).unwrap_err();
    assert_eq!(restore(Parameters { limit: 4 }, 2, STORED), OtherParameters);
    assert_eq!(restore(PARAMS, 1, STORED), OtherParameters);
    assert_eq!(tank::Controller::restore(PARAMS, STORED), Err(OtherDesign));
    let edited = edited::mower::Controller::new(edited::Parameters::DEFAULT, 2).unwrap();
    assert_eq!(restore(PARAMS, 2, &edited.save()), OtherDesign);
    let fixed = fixed::mower::Controller::new(fixed::Parameters::DEFAULT, 2).unwrap();
    assert_eq!(restore(PARAMS, 2, &fixed.save()), OtherParameters);
    for at in 0..STORED.len() {
        assert_eq!(restore(PARAMS, 2, &STORED[..at]), Damaged);
        for bit in 0..8 {
            let mut bytes = STORED.to_vec();
            bytes[at] ^= 1 << bit;
            assert_eq!(restore(PARAMS, 2, &bytes), Damaged);
        }
    }
    assert_eq!(restore(PARAMS, 2, &[STORED, &[0]].concat()), Damaged);
    assert_eq!(
        restore(PARAMS, 2, include_bytes!("future.state")),
        OtherVersion
    );
}

//! Drives the controllers of protocol.gdt step by step, as a host with a loop of its own does.

pub mod protocol {
    include!("protocol.rs");
}

#[cfg(test)]
mod tests {
    use super::protocol::*;

    const PARAMS: Parameters = Parameters::DEFAULT;

    /// Refuses the variables that someone else holds, and notes all else.
    struct Table {
        foreign: Locks,
        granted: Vec<(Locks, Locks)>,
        unlocked: Vec<Locks>,
    }

    impl Table {
        fn with(foreign: Locks) -> Self {
            Table {
                foreign,
                granted: Vec::new(),
                unlocked: Vec::new(),
            }
        }
    }

    impl Arbiter for Table {
        fn lock(&mut self, request: Request) -> bool {
            let free = !self.foreign.intersects(request.all());
            self.granted
                .extend(free.then_some((request.lock, request.write)));
            free
        }

        fn unlock(&mut self, variables: Locks) {
            self.unlocked.push(variables);
        }
    }

    fn env() -> Environment {
        Environment::new(&PARAMS).unwrap()
    }

    fn counter(n: i64) -> counter::Controller {
        counter::Controller::new(PARAMS, counter::Initial { n }).unwrap()
    }

    #[test]
    fn parameters_and_first_values_are_checked() {
        let fault = |step, n| {
            counter::Controller::new(Parameters { step }, counter::Initial { n }).unwrap_err()
        };
        assert_eq!(fault(-1, 0).kind(), FaultKind::Parameter);
        assert_eq!(format!("{:?}", fault(13, 0)), "Parameter at protocol.gdt:3");
        assert_eq!(fault(1, 13).kind(), FaultKind::Start);
    }

    #[test]
    fn overflow_is_a_fault_that_changes_no_variable_and_halts() {
        let mut agent = counter(i64::MAX);
        assert_eq!(
            agent.step(&mut env()),
            Ok(Step::Perform(counter::Action::Bump))
        );
        let fault = agent
            .report(&mut env(), counter::Outcome::Succeeded)
            .unwrap_err();
        assert_eq!((fault.kind(), fault.line()), (FaultKind::Overflow, 13));
        assert_eq!(
            (agent.variables().n, agent.variables().calls),
            (i64::MAX, 0)
        );
        assert_eq!(
            agent.step(&mut env()).unwrap_err().kind(),
            FaultKind::Halted
        );
    }

    #[test]
    fn a_call_out_of_turn_is_a_fault() {
        let early = counter(0).report(&mut env(), counter::Outcome::Succeeded);
        let mut agent = counter(0);
        agent.step(&mut env()).unwrap();
        let impossible = agent.clone().report(&mut env(), counter::Outcome::Failed);
        for answer in [early, impossible, agent.step(&mut env()).map(drop)] {
            assert_eq!(answer.unwrap_err().kind(), FaultKind::Protocol);
        }
    }

    #[test]
    fn a_reported_value_outside_its_type_is_a_fault() {
        let outcome = |level| gauge::Outcome::MeasureSucceeded(gauge::MeasureSuccess { level });
        let mut agent = gauge::Controller::new(PARAMS).unwrap();
        agent.step(&mut env()).unwrap();
        assert_eq!(
            [9, 5, 10].map(|level| agent.allows(&env(), outcome(level))),
            [true, false, false]
        );
        let fault = agent.clone().report(&mut env(), outcome(10)).unwrap_err();
        assert_eq!(fault.kind(), FaultKind::Range);
        agent.report(&mut env(), outcome(9)).unwrap();
        assert_eq!(
            *agent.variables(),
            gauge::Variables {
                level: 9,
                read: true
            }
        );
        assert_eq!(agent.step(&mut env()), Ok(Step::Finished(Ending::Achieved)));
    }

    #[test]
    fn a_refused_step_changes_nothing() {
        for foreign in [Locks::LANE, Locks::LIFT] {
            let (mut agent, mut table) = (
                rider::Controller::new(PARAMS).unwrap(),
                Table::with(foreign),
            );
            let before = agent.clone();
            assert_eq!(agent.step_with(&mut env(), &mut table), Ok(Step::Refused));
            assert_eq!(agent, before);
            assert!(table.granted.is_empty() && table.unlocked.is_empty());
        }
    }

    #[test]
    fn locks_are_asked_for_at_once_and_are_re_entrant() {
        let (mut agent, mut env) = (rider::Controller::new(PARAMS).unwrap(), env());
        let mut table = Table::with(Locks::NONE);
        agent.step_with(&mut env, &mut table).unwrap();
        assert!(table.unlocked.is_empty());
        agent
            .report_with(&mut env, rider::Outcome::Succeeded, &mut table)
            .unwrap();
        assert_eq!(env.lift, 1);
        while table.unlocked == [Locks::LIFT] && agent.locks() == Locks::LANE {
            agent.step_with(&mut env, &mut table).unwrap();
        }
        assert_eq!(agent.state(), rider::State::Achieved);
        assert_eq!(table.granted, [(Locks::LANE, Locks::LIFT)]);
        assert_eq!(table.unlocked, [Locks::LIFT, Locks::LANE]);
    }

    #[test]
    fn a_refused_choice_gives_way_to_another() {
        let step = |foreign| {
            let mut agent = chooser::Controller::new(PARAMS).unwrap();
            agent
                .step_with(&mut env(), &mut Table::with(foreign))
                .unwrap()
        };
        assert_eq!(step(Locks::NONE), Step::Perform(chooser::Action::TakeLane));
        assert_eq!(step(Locks::LANE), Step::Perform(chooser::Action::TakeLift));
        assert_eq!(step(Locks::LANE | Locks::LIFT), Step::Refused);
    }

    struct Takes(usize);

    impl Arbiter for Takes {
        fn choose(&mut self, choice: &Choice<'_>) -> usize {
            assert_eq!(choice.kind(), ChoiceKind::Pick);
            assert_eq!(choice.options().collect::<Vec<_>>(), [-3, -1, 1, 3]);
            self.0
        }
    }

    #[test]
    fn the_host_makes_the_choices() {
        let mut agent = picker::Controller::new(PARAMS).unwrap();
        assert_eq!(
            agent.step_with(&mut env(), &mut Takes(2)),
            Ok(Step::Continue)
        );
        assert_eq!(agent.variables().chosen, 1);
    }

    #[test]
    fn an_option_that_was_not_on_offer_is_a_fault() {
        let mut agent = picker::Controller::new(PARAMS).unwrap();
        let fault = agent.step_with(&mut env(), &mut Takes(4)).unwrap_err();
        assert_eq!(fault.kind(), FaultKind::Protocol);
    }
}

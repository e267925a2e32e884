//! A host for `starts.gdt`.

pub mod starts {
    include!("starts.rs");
}

#[cfg(test)]
mod tests {
    use crate::starts::*;

    const PARAMS: Parameters = Parameters::DEFAULT;

    fn env() -> Environment {
        Environment::new(&PARAMS).unwrap()
    }

    fn start_line<T>(result: Result<T, Fault>) -> Option<u32> {
        let fault = result.err()?;
        assert_eq!(fault.kind(), FaultKind::Start);
        Some(fault.line())
    }

    #[test]
    fn a_new_environment_is_an_initial_state_or_a_fault() {
        let env = env();
        assert_eq!((env.fuel, env.gear, env.wall), (10, Gear::Drive, false));
        assert!(2 < env.low && env.low < env.high && 0.2 < env.mix && env.mix < 0.5);
        assert!(env.free.contains(&true) && env.allows_start(&PARAMS));
        let with = |reserve| Environment::new(&Parameters { reserve });
        assert_eq!(with(70).unwrap().fuel, 70);
        assert_eq!(start_line(with(101)), Some(7));
        assert!(Environment::unchecked(&Parameters { reserve: 101 }).is_ok());
    }

    #[test]
    fn the_first_step_checks_what_it_senses() {
        let first = |change: fn(&mut Environment)| {
            let (mut agent, mut env) = (driver::Controller::new(PARAMS).unwrap(), env());
            change(&mut env);
            let line = start_line(agent.step(&mut env));
            assert_eq!(line.is_some(), agent.state() == driver::State::Halted);
            line
        };
        assert_eq!(first(|env| env.fuel = 0), Some(14));
        assert_eq!(first(|env| env.fuel = 101), Some(7));
        assert_eq!(first(|env| env.high = env.low), Some(15));
        // The world and the racer may have moved since the start.
        assert_eq!(first(|env| (env.gear, env.laps) = (Gear::Park, 2)), None);
    }

    #[test]
    fn an_init_about_what_cannot_move_is_checked_at_the_first_step() {
        for mapped in [false, true] {
            let agent = mapper::Controller::new(PARAMS, mapper::Initial { mapped }).unwrap();
            let restored = mapper::Controller::restore(PARAMS, &agent.save()).unwrap();
            for mut agent in [agent, restored] {
                let mut unseen = Environment { fuel: 0, ..env() };
                assert_eq!(start_line(agent.step(&mut unseen)), mapped.then_some(28));
            }
        }
    }

    #[test]
    fn a_controller_starts_only_once() {
        let (mut agent, mut env) = (racer::Controller::new(PARAMS).unwrap(), env());
        for _ in 0..10 {
            agent.step(&mut env).unwrap();
            agent = racer::Controller::restore(PARAMS, &agent.save()).unwrap();
        }
        assert_eq!(env.laps, 3);
        let mut late = racer::Controller::new(PARAMS).unwrap();
        assert_eq!(start_line(late.step(&mut env)), Some(13));
    }

    #[test]
    fn what_init_says_of_a_ghosts_value_is_checked() {
        let allows = |x| walker::Controller::new(PARAMS, walker::Initial { x }).is_ok();
        assert_eq!([-1, 0, 5, 9, 10].map(allows), [false, true, false, true, false]);
    }
}

//! Drives the controllers of interruptions.gdt, and interrupts them.

pub mod interruptions {
    include!("interruptions.rs");
}

#[cfg(test)]
mod tests {
    use super::interruptions::*;

    const PARAMS: Parameters = Parameters::DEFAULT;

    /// Steps until the agent waits or has logged so many numbers, and gives them.
    macro_rules! log {
        ($module:ident, $agent:expr, $env:expr, $most:expr) => {{
            let mut log = Vec::new();
            while log.len() < $most {
                match $agent.step($env).unwrap() {
                    Step::Perform($module::Action::Log { n }) => {
                        log.push(n);
                        $agent.report($env, $module::Outcome::Succeeded).unwrap();
                    }
                    Step::Continue => {}
                    _ => break,
                }
            }
            log
        }};
    }

    fn env(go: bool) -> Environment {
        let mut env = Environment::new(&PARAMS).unwrap();
        (env.go, env.path_ok) = (go, true);
        env
    }

    fn working() -> (methods::Controller, Environment) {
        let (mut agent, mut env) = (methods::Controller::new(PARAMS).unwrap(), env(true));
        assert!(!agent.suspend(methods::Goal::Outer));
        assert_eq!(log!(methods, agent, &mut env, 9), []);
        env.go = false;
        (agent, env)
    }

    #[test]
    fn an_urgent_behaviour_runs_between_the_methods() {
        let (mut agent, mut env) = working();
        env.alarm = true;
        assert_eq!(log!(methods, agent, &mut env, 4), [11, 21, 31, 99]);
        assert_eq!(agent.phase(methods::Goal::Outer), methods::Phase::Suspended);
        env.alarm = false;
        assert_eq!(log!(methods, agent, &mut env, 9), [12, 22]);
        assert_eq!(agent.phase(methods::Goal::Outer), methods::Phase::Running);
    }

    #[test]
    fn a_false_in_condition_aborts_its_plan_and_the_goal_tries_another() {
        let (mut agent, mut env) = working();
        assert!(agent.suspend(methods::Goal::Outer));
        assert_eq!(log!(methods, agent, &mut env, 9), [11, 21, 31]);
        env.path_ok = false;
        assert!(agent.resume(methods::Goal::Outer));
        assert_eq!(log!(methods, agent, &mut env, 9), [12, 22, 33, 23, 4]);
    }

    #[test]
    fn an_abortion_runs_its_methods_from_the_bottom_up() {
        for suspended in [false, true] {
            let (mut agent, mut env) = working();
            if suspended {
                agent.suspend(methods::Goal::Outer);
                log!(methods, agent, &mut env, 9);
            }
            assert!(agent.abort(methods::Goal::Outer));
            assert_eq!(log!(methods, agent, &mut env, 9), [33, 23, 13]);
            assert!(agent.is_idle());
            env.go = true;
            assert_eq!(log!(methods, agent, &mut env, 9), []);
            assert_eq!(agent.phase(methods::Goal::Outer), methods::Phase::Running);
        }
    }

    #[test]
    fn threads_take_turns_and_a_continuing_one_outlasts_suspension() {
        let (mut agent, mut env) = (threads::Controller::new(PARAMS).unwrap(), env(false));
        let log = log!(threads, agent, &mut env, 30);
        for n in 1..=3 {
            assert!(
                log.iter().filter(|&&logged| logged == n).count() >= 7,
                "{log:?}"
            );
        }
        agent.suspend(threads::Goal::All);
        assert_eq!(log!(threads, agent, &mut env, 4), [3, 3, 3, 3]);
        let mut aborted = agent.clone();
        aborted.abort(threads::Goal::All);
        assert!(log!(threads, aborted, &mut env, 9).len() <= 1);
        assert_eq!(aborted.step(&mut env), Ok(Step::Finished(Ending::Failed)));

        agent.resume(threads::Goal::All);
        env.go = true;
        assert_eq!(log!(threads, agent, &mut env, 9), []);
        assert_eq!(agent.step(&mut env), Ok(Step::Finished(Ending::Achieved)));
    }

    #[test]
    fn a_goal_is_not_suspended_under_a_lock_nor_aborted_without_its_mark() {
        let (mut agent, mut env) = (locker::Controller::new(PARAMS).unwrap(), env(false));
        assert_eq!(log!(locker, agent, &mut env, 1), [1]);
        assert!(agent.suspend(locker::Goal::Held) && !agent.abort(locker::Goal::Held));
        assert_eq!(log!(locker, agent, &mut env, 9), [2]);
        assert!(agent.locks().is_empty());
        agent.resume(locker::Goal::Held);
        assert_eq!(log!(locker, agent, &mut env, 9), [3]);
    }

    #[test]
    fn behaviours_of_one_priority_take_turns() {
        let mut agent = equals::Controller::new(PARAMS).unwrap();
        assert_eq!(log!(equals, agent, &mut env(true), 4), [1, 2, 3, 1]);
        assert_eq!(log!(equals, agent, &mut env(false), 4), [3, 1, 3, 1]);
    }

    #[test]
    fn no_message_is_lost_in_silence() {
        let new = || mail::Controller::new(PARAMS).unwrap();
        let (mut agent, mut open) = (new(), env(true));
        assert_eq!(log!(mail, agent, &mut open, 9), [0, 1, 2]);

        let fault = |mut env: Environment| {
            let mut agent = new();
            loop {
                match agent.step(&mut env) {
                    Ok(Step::Perform(_)) => {
                        agent.report(&mut env, mail::Outcome::Succeeded).unwrap()
                    }
                    Ok(step) => assert_eq!(step, Step::Continue),
                    Err(fault) => return fault.kind(),
                }
            }
        };
        assert_eq!(fault(env(false)), FaultKind::Unhandled);
        let mut crowded = env(true);
        crowded.alarm = true;
        assert_eq!(fault(crowded), FaultKind::MailboxFull);
    }
}

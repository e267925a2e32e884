//! Drives the controllers of the examples travel, mower and marsworld. `travel_continuing` is the
//! first with its goal `enter_user_details` marked `continuing`.

pub mod marsworld {
    include!("marsworld.rs");
}
pub mod mower {
    include!("mower.rs");
}
pub mod travel {
    include!("travel.rs");
}
pub mod travel_continuing {
    include!("travel_continuing.rs");
}

/// Steps until the agent waits or `$is_last` holds of an action, and gives the actions.
#[cfg(test)]
macro_rules! actions {
    ($agent:expr, $env:expr) => {
        actions!($agent, $env, |_| false)
    };
    ($agent:expr, $env:expr, $is_last:expr) => {{
        let mut actions = Vec::new();
        loop {
            match $agent.step($env).unwrap() {
                Step::Perform(action) => {
                    $agent.report($env, Outcome::Succeeded).unwrap();
                    actions.push(action);
                    if $is_last(action) {
                        break actions;
                    }
                }
                Step::Continue => {}
                _ => break actions,
            }
        }
    }};
}

#[cfg(test)]
mod booking {
    use super::travel::assistant::{Action::*, Controller, Goal, Outcome, Phase};
    use super::travel::{Environment, Parameters, Step};

    const BOOKING: Goal = Goal::BookConferenceTravel;

    /// It waits for quotes, and is halfway through the registration form.
    fn midway() -> (Controller, Environment) {
        let mut agent = Controller::new(Parameters::DEFAULT).unwrap();
        let mut env = Environment::new(&Parameters::DEFAULT).unwrap();
        let done = actions!(agent, &mut env, |action| action == FillInForm);
        assert_eq!(
            done,
            [GetAuthorization, MakeRequest, ActivateSession, FillInForm]
        );
        (agent, env)
    }

    fn suspended() -> (Controller, Environment) {
        let (mut agent, mut env) = midway();
        assert!(agent.suspend(BOOKING));
        assert_eq!(actions!(agent, &mut env), [InformRequestSuspended]);
        assert_eq!(agent.phase(BOOKING), Phase::Suspended);
        (agent, env)
    }

    #[test]
    fn the_wait_for_quotes_is_inactive_until_the_resume_methods_have_run() {
        let (mut agent, mut env) = suspended();
        (env.quotes_arrived, env.session) = (true, false);
        assert_eq!(actions!(agent, &mut env), []);

        agent.resume(BOOKING);
        let done = actions!(agent, &mut env);
        assert_eq!(done[..2], [InformRequestResumed, ReactivateSession]);
        assert_eq!(done.len(), 5, "{done:?}");
        for action in [SubmitForm, SubmitFlightInvoice, SubmitFeeInvoice] {
            assert!(done.contains(&action), "{done:?}");
        }
    }

    #[test]
    fn a_session_that_is_lost_again_aborts_the_form_and_the_goal_tries_the_telephone() {
        let (mut agent, mut env) = suspended();
        agent.resume(BOOKING);
        actions!(agent, &mut env, |action| action == ReactivateSession);
        env.session = false;
        assert_eq!(
            actions!(agent, &mut env),
            [DiscardForm, PhoneInDetails, SubmitFeeInvoice]
        );
    }

    #[test]
    fn a_cancellation_runs_the_abort_methods_from_the_bottom_up() {
        for (mut agent, mut env) in [midway(), suspended()] {
            assert!(agent.abort(BOOKING));
            let done = actions!(agent, &mut env);
            assert_eq!(done, [DiscardForm, WithdrawRequest, GiveUpAuthorization]);
            assert!(agent.is_idle());
        }
    }

    #[test]
    fn a_travel_warning_suspends_it_until_travel_is_safe() {
        let (mut agent, mut env) = midway();
        env.safe_to_travel = false;
        assert_eq!(
            actions!(agent, &mut env),
            [InformRequestSuspended, WarnUser]
        );
        env.safe_to_travel = true;
        let done = actions!(agent, &mut env);
        assert_eq!(
            done,
            [
                InformRequestResumed,
                ReactivateSession,
                SubmitForm,
                SubmitFeeInvoice
            ]
        );
    }

    #[test]
    fn a_continuing_subgoal_runs_to_its_end_while_its_parent_is_suspended() {
        use super::travel_continuing::assistant::{Action::*, Controller, Goal, Outcome};
        use super::travel_continuing::{Environment, Parameters, Step};
        let mut agent = Controller::new(Parameters::DEFAULT).unwrap();
        let mut env = Environment::new(&Parameters::DEFAULT).unwrap();
        actions!(agent, &mut env, |action| action == FillInForm);
        agent.suspend(Goal::BookConferenceTravel);
        let done = actions!(agent, &mut env);
        assert!(
            done.len() == 2 && done.contains(&InformRequestSuspended),
            "{done:?}"
        );
        assert!(done.contains(&SubmitForm), "{done:?}");

        agent.resume(Goal::BookConferenceTravel);
        let done = actions!(agent, &mut env);
        assert_eq!(
            done,
            [InformRequestResumed, ReactivateSession, SubmitFeeInvoice]
        );
    }
}

#[cfg(test)]
mod mowing {
    use super::mower::mower::{Action::*, Controller, Outcome};
    use super::mower::{Environment, Parameters, Step};

    fn at_the_start() -> (Controller, Environment) {
        let mut env = Environment::new(&Parameters::DEFAULT).unwrap();
        env.raining = false;
        (Controller::new(Parameters::DEFAULT).unwrap(), env)
    }

    #[test]
    fn it_breaks_off_to_charge_and_goes_on_where_it_stopped() {
        let (mut agent, mut env) = at_the_start();
        actions!(agent, &mut env, |action| action == CutStrip { strip: 2 });
        assert_eq!(agent.variables().battery, 1);
        let done = actions!(agent, &mut env, |action| action == StartBlade);
        assert_eq!(
            done,
            [
                StopBlade,
                ReturnToDock,
                Recharge,
                DriveTo { place: 2 },
                StartBlade
            ]
        );
        let done = actions!(agent, &mut env);
        assert_eq!(
            done,
            [
                StopBlade,
                DriveTo { place: 3 },
                StartBlade,
                CutStrip { strip: 3 },
                StopBlade
            ]
        );
        assert_eq!(env.cut, [true; 3]);
    }

    #[test]
    fn it_stays_in_its_dock_while_it_rains() {
        let (mut agent, mut env) = at_the_start();
        actions!(agent, &mut env, |action| action == StartBlade);
        env.raining = true;
        assert_eq!(actions!(agent, &mut env), [StopBlade, ReturnToDock]);
        env.raining = false;
        let done = actions!(agent, &mut env, |action| matches!(action, CutStrip { .. }));
        assert_eq!(
            done,
            [DriveTo { place: 1 }, StartBlade, CutStrip { strip: 1 }]
        );
    }
}

#[cfg(test)]
mod mining {
    use super::marsworld::{Environment, Parameters, Step, carrier, producer, sentry};

    /// One step of a robot whose sensor takes everything for ore.
    macro_rules! search_or_work {
        ($module:ident, $agent:expr, $env:expr, $log:expr) => {
            if let Step::Perform(action) = $agent.step($env).unwrap() {
                let outcome = match action {
                    $module::Action::VisitNextSite { .. } => {
                        $module::Outcome::VisitNextSiteSucceeded($module::VisitNextSiteSuccess {
                            suspicious: true,
                        })
                    }
                    _ => {
                        $log.push(format!("{action:?}"));
                        $module::Outcome::Succeeded
                    }
                };
                $agent.report($env, outcome).unwrap();
            }
        };
    }

    #[test]
    fn each_site_is_analysed_once_and_exactly_the_ore_is_delivered() {
        for ore in [[false, false], [true, false], [false, true], [true, true]] {
            let mut env = Environment::new(&Parameters::DEFAULT).unwrap();
            env.ore = ore;
            let mut sentry = sentry::Controller::new(Parameters::DEFAULT).unwrap();
            let mut producer = producer::Controller::new(Parameters::DEFAULT).unwrap();
            let mut carrier = carrier::Controller::new(Parameters::DEFAULT).unwrap();
            let mut log = Vec::new();
            for _ in 0..200 {
                if let Step::Perform(action) = sentry.step(&mut env).unwrap() {
                    log.push(format!("{action:?}"));
                    sentry.report(&mut env, sentry::Outcome::Succeeded).unwrap();
                }
                search_or_work!(producer, producer, &mut env, log);
                search_or_work!(carrier, carrier, &mut env, log);
            }
            assert_eq!(env.delivered, ore);
            for (site, has_ore) in (1..).zip(ore) {
                let ending = format!(" {{ site: {site} }}");
                let work = Vec::from_iter(log.iter().filter_map(|it| it.strip_suffix(&ending)));
                let all = ["Analyse", "Mine", "Load", "UnloadAtBase"];
                assert_eq!(work, all[..if has_ore { 4 } else { 1 }]);
            }
        }
    }
}

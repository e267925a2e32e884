//! The scenarios of one agent.

$allowed$
use crate::$agent$ as agent;
use self::agent::{Action, Actions, Controller, Outcome, State, Variables};
use super::Scripted;
use crate::{Arbiter, Choice, Environment, Fault, Host, Locks, Request, Step};

/// Runs each scenario in turn.
pub fn all(stage: &mut dyn Stage) {
$calls$}

$items$
/// Your own host, with the means to stage a scenario.
///
/// Pass it to a scenario, and the controller senses, locks, acts and publishes through it.
pub trait Rig: Host + Actions {
    /// A scenario starts with this agent, in this environment.
    fn reset(&mut self, agent: &Controller, env: &Environment);

    /// Makes the world such that [`Host::sense`] finds `env`.
    fn set_world(&mut self, env: &Environment);

    /// Makes this action, which comes next, end so.
    fn set_outcome(&mut self, action: Action, outcome: Outcome);
}

/// What a scenario runs against: [`Scripted`], or any [`Rig`].
pub trait Stage: Arbiter {
    #[doc(hidden)]
    fn begin(&mut self, _agent: &Controller, _env: &Environment) {}

    #[doc(hidden)]
    fn show(&mut self, wanted: &Environment, env: &mut Environment) {
        env.clone_from(wanted);
    }

    #[doc(hidden)]
    fn act(&mut self, _agent: &Controller, _env: &Environment, cue: (Action, Outcome)) -> Outcome {
        cue.1
    }

    #[doc(hidden)]
    fn end_step(&mut self, _env: &Environment) {}
}

impl Stage for Scripted {}

impl<R: Rig> Stage for R {
    fn begin(&mut self, agent: &Controller, env: &Environment) {
        Rig::reset(self, agent, env);
    }

    fn show(&mut self, wanted: &Environment, env: &mut Environment) {
        Rig::set_world(self, wanted);
        Host::sense(self, env);
    }

    fn act(&mut self, agent: &Controller, env: &Environment, cue: (Action, Outcome)) -> Outcome {
        Rig::set_outcome(self, cue.0, cue.1);
        agent.perform(cue.0, env, self)
    }

    fn end_step(&mut self, env: &Environment) {
        Host::publish(self, env);
    }
}

/// Makes the scripted choices, and leaves the locks to the stage.
struct Script<'a> {
    choices: &'static [i64],
    stage: &'a mut dyn Stage,
}

impl Arbiter for Script<'_> {
    fn choose(&mut self, choice: &Choice<'_>) -> usize {
        let line = choice.line();
        let Some((wanted, rest)) = self.choices.split_first() else {
            panic!("the script has no choice on line {line}");
        };
        self.choices = rest;
        //[threads
        if choice.kind() == crate::ChoiceKind::Thread {
            return *wanted as usize;
        }
        //]
        let rank = choice.options().position(|option| option == *wanted);
        rank.unwrap_or_else(|| panic!("line {line} does not offer the option {wanted}"))
    }

    fn lock(&mut self, request: Request) -> bool {
        self.stage.lock(request)
    }

    fn unlock(&mut self, variables: Locks) {
        self.stage.unlock(variables);
    }
}

/// A controller under test. Each method panics if the controller departs from the script.
pub struct Run<'a> {
    /// The environment as the next step will find it, or as the last one must have left it.
    pub world: Environment,
    /// What the agent's variables must be.
    pub own: Variables,
    /// What it must have locked.
    pub locks: Locks,
    //[threads
    /// Where its threads must be.
    pub threads: &'static [State],
    //]
    /// The controller.
    pub agent: Controller,
    asked: Option<Action>,
    //[timed
    due: i64,
    //]
    env: Environment,
    script: Script<'a>,
}

impl<'a> Run<'a> {
    /// Starts from a new controller, whose variables must be `own`.
    #[track_caller]
    pub fn new(
        agent: Result<Controller, Fault>,
        own: Variables,
        world: Environment,
        stage: &'a mut dyn Stage,
    ) -> Self {
        let agent = agent.expect("the design allows this start");
        assert_eq!(*agent.variables(), own, "the variables at the start");
        stage.begin(&agent, &world);
        let choices = &[];
        Self {
            env: world.clone(),
            world,
            own,
            locks: Locks::NONE,
            //[threads
            threads: &[],
            //]
            agent,
            asked: None,
            //[timed
            due: -1,
            //]
            script: Script { choices, stage },
        }
    }

    fn start(
        stage: &'a mut dyn Stage,
        params: crate::Parameters,
        //[family
        id: $RootId$,
        //]
        //[initial
        initial: agent::Initial,
        //]
        own: Variables,
        world: Environment,
    ) -> Self {
        //[initial
        Self::new(Controller::new(params$id$, initial), own, world, stage)
        //]
        //[!initial
        Self::new(Controller::new(params$id$), own, world, stage)
        //]
    }
    //[threads

    /// Says where the threads must be from now on.
    pub fn has_threads(&mut self, threads: &'static [State]) {
        self.threads = threads;
    }
    //]
    //[goals

    /// Asks to suspend a goal, whose plan must be active.
    #[track_caller]
    pub fn suspend(&mut self, goal: agent::$Goal$) {
        assert!(self.agent.suspend(goal));
    }

    /// Lets go of a goal, which must be held.
    #[track_caller]
    pub fn resume(&mut self, goal: agent::$Goal$) {
        assert!(self.agent.resume(goal));
    }

    /// Asks to abort a goal, whose plan must be active.
    #[track_caller]
    pub fn abort(&mut self, goal: agent::$Goal$) {
        assert!(self.agent.abort(goal));
    }
    //]
    //[long

    /// Ends a long action, which must be running.
    #[track_caller]
    pub fn finish(&mut self, ticket: i64, outcome: Outcome) {
        assert_eq!(self.agent.finish(ticket, outcome), Ok(true));
    }
    //]
    //[timed

    /// Lets this `sleep` or `within` run out at the next step. Otherwise no time passes.
    pub fn expire(&mut self, timer: i64) {
        self.due = timer;
    }
    //]

    /// The options to take in the next step, wherever it has several.
    //[threads
    ///
    /// A thread is given by its rank among those on offer.
    //]
    pub fn choose(&mut self, options: &'static [i64]) {
        self.script.choices = options;
    }

    /// Senses, and takes a step that must give this answer.
    #[track_caller]
    pub fn steps(&mut self, answer: Step<Action>) {
        self.script.stage.show(&self.world, &mut self.env);
        assert_eq!(self.env, self.world, "what the host sensed");
        //[!timed
        let step = self.agent.step_with(&mut self.env, &mut self.script);
        //]
        //[timed
        self.agent.expire(core::mem::replace(&mut self.due, -1));
        let step = self.agent.step_with(&mut self.env, 0, &mut self.script);
        let step = step.map(|step| if let Step::WaitUntil(_) = step { Step::Wait } else { step });
        //]
        assert_eq!(step, Ok(answer), "the controller's step");
    }

    /// Begins a step that must ask for this action, in this state.
    #[track_caller]
    pub fn asks(&mut self, action: Action, state: State) {
        self.steps(Step::Perform(action));
        assert_eq!(self.agent.state(), state, "the controller's state");
        self.asked = Some(action);
    }

    /// Performs the action that was asked for, which must end so, and reports that.
    #[track_caller]
    pub fn reports(&mut self, outcome: Outcome) {
        let Some(action) = self.asked.take() else {
            panic!("no action was asked for");
        };
        let (agent, env, script) = (&mut self.agent, &mut self.env, &mut self.script);
        let found = script.stage.act(agent, env, (action, outcome));
        assert_eq!(found, outcome, "how the host's action ended");
        let report = agent.report_with(env, outcome, script);
        assert_eq!(report, Ok(()), "the controller's answer to the report");
    }

    /// Ends the step, which must have led to this state.
    #[track_caller]
    pub fn is_at(&mut self, state: State) {
        self.script.stage.end_step(&self.env);
        assert_eq!(self.agent.state(), state, "the controller's state");
        assert_eq!(*self.agent.variables(), self.own, "the agent's variables");
        assert_eq!(self.env, self.world, "the environment");
        assert_eq!(self.agent.locks(), self.locks, "the agent's locks");
        //[threads
        let threads = self.threads.iter().copied();
        assert!(self.agent.threads().eq(threads), "the threads differ");
        //]
        assert!(self.script.choices.is_empty(), "a choice was not offered");
    }
}

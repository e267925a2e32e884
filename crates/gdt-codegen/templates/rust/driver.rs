/// The agent's actions, for [`Controller::run`] and [`Controller::advance`].
///
/// Each is given the agent as it is before the action. The controller then applies the effects that
/// follow from the design, and the method returns the rest.
pub trait Actions {
    $signatures$

    /// No action: with the `monitor` feature it is called after each, as by [`Controller::measure`].
    fn measure_effects(&mut self, _own: &mut Variables, _env: &mut Environment) {}
    //[supervised

    //[long
    /// No action: it is called before each step, to `finish` the long actions that have ended.
    fn supervise(&mut self, agent: &mut Controller);
    //]
    //[!long
    /// No action: it is called before each step, to `suspend`, `resume` or `abort` a goal.
    fn supervise(&mut self, _agent: &mut Controller) {}
    //]
    //]
    //[timed

    /// No action: the time in milliseconds, which is asked for before each step.
    fn now(&mut self) -> i64;
    //]
}

type Answer = Result<Step<Action>, Fault>;

impl Controller {
    /// The length of a saved state.
    pub const SAVED_BYTES: usize = $saved bytes$;

    /// Where the agent is in its behaviour.
    pub fn state(&self) -> State { self.state }

    /// The agent's own variables.
    pub fn variables(&self) -> &Variables { &self.own }

    /// The parameters that it was made with.
    pub fn parameters(&self) -> &Parameters { &self.params }
    //[family

    /// Which member of the family this is.
    pub fn id(&self) -> $Id$ { self.id }

    /// The id of each member of the family.
    pub fn ids(params: Parameters) -> Result<impl Iterator<Item = $Id$>, Fault> {
        Ok((Self::first_id(params)?..=Self::last_id(params)?).map(Self::id_at))
    }
    //]
    //[threads

    /// The last pause of each thread that has begun and not ended.
    pub fn threads(&self) -> impl Iterator<Item = State> {
        self.memory.threads.into_iter().filter(|&state| state != State::Halted)
    }
    //]
    //[long

    /// The ticket of each long action that has been started, and neither cancelled nor finished.
    pub fn tickets(&self) -> impl Iterator<Item = i64> {
        let all: [i64; $long actions$] = core::array::from_fn(|at| self.ticket_at(at as i64));
        all.into_iter().filter(|&ticket| ticket != 0)
    }
    //]

    /// Steps until the behaviour is over, or the host asks to stop.
    pub fn run(&mut self, env: &mut Environment, host: &mut (impl Host + Actions)) -> Result<Ending, Fault> {
        support::run(env, host, |env, host| self.advance(env, host))
    }

    /// Takes one whole step from the sensed `env`. An action in the answer is already done.
    #[inline]
    pub fn advance(&mut self, env: &mut Environment, host: &mut (impl Arbiter + Actions)) -> Result<Step<Action>, Fault> {
        //[supervised
        Actions::supervise(host, self);
        //]
        //[timed
        let now = Actions::now(host);
        //]
        let step = self.step_with(env$now$, host)?;
        if let Step::Perform(action) = step {
            let outcome = self.perform(action, env, host);
            self.measure(env, outcome, |own, later| Actions::measure_effects(host, own, later));
            self.report_with(env, outcome, host)?;
        }
        Ok(step)
    }

    /// [`Self::step_with`] for an agent that is [`Alone`].
    #[inline]
    //[timed
    pub fn step(&mut self, env: &mut Environment, now: i64) -> Result<Step<Action>, Fault> {
    //]
    //[!timed
    pub fn step(&mut self, env: &mut Environment) -> Result<Step<Action>, Fault> {
    //]
        self.step_with(env$now$, &mut Alone)
    }

    /// [`Self::report_with`] for an agent that is [`Alone`].
    #[inline]
    pub fn report(&mut self, env: &mut Environment, outcome: Outcome) -> Result<(), Fault> {
        self.report_with(env, outcome, &mut Alone)
    }

    /// Tells the monitor what the action has really done, just before its outcome is reported.
    ///
    /// `measure` is given the values that the outcome would leave, and overwrites those that the
    /// host can measure. Without the `monitor` feature it is not called.
    #[inline]
    pub fn measure(&mut self, env: &Environment, outcome: Outcome, measure: impl FnOnce(&mut Variables, &mut Environment)) {
        if $has monitors$ {
            let (mut after, mut later) = (self.clone(), env.clone());
            if after.foresee(&mut later, outcome) {
                measure(&mut after.own, &mut later);
                self.note_measured(&after.own, &later);
            }
        }
    }

    /// All that the controller knows, for [`Self::restore`]. The environment is no part of it.
    pub fn save(&self) -> [u8; Self::SAVED_BYTES] {
        let mut bytes = [0; Self::SAVED_BYTES];
        self.write_state(&mut support::Tape::Write(&mut bytes, 0));
        bytes
    }

    /// The controller that saved these bytes, if it had this design and these arguments.
    ///
    /// It counts on having its [`Self::locks`] again.
    //[family
    pub fn restore(params: Parameters, id: $Id$, bytes: &[u8]) -> Result<Self, RestoreError> {
    //]
    //[!family
    pub fn restore(params: Parameters, bytes: &[u8]) -> Result<Self, RestoreError> {
    //]
        let mut agent = Self::blank(params$id$);
        match usize::try_from(agent.read_state(&mut support::Tape::Read(bytes, 0))) {
            Ok(error) => Err(RestoreError::ALL[error]),
            Err(_) => Ok(agent),
        }
    }

    #[inline]
    pub(crate) fn perform(&self, action: Action, env: &Environment, host: &mut impl Actions) -> Outcome {
        match action {
            $arms$
        }
    }
}

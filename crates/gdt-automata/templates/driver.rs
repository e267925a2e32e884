    /// Where the agent is in its behaviour.
    pub fn state(&self) -> State {
        self.state
    }

    /// The agent's own variables.
    pub fn variables(&self) -> &Variables {
        &self.own
    }

    /// The parameters that it was made with.
    pub fn parameters(&self) -> &Parameters {
        &self.params
    }

    /// What it has locked with `sync`. Nothing else may change these until it unlocks them.
    pub fn locks(&self) -> Locks {
        //[locks
        self.memory.ledger.held
        //]
        //[!locks
        Locks::NONE
        //]
    }

    /// Steps until the behaviour is over, or the host asks to stop.
    pub fn run(
        &mut self,
        env: &mut Environment,
        host: &mut (impl Host + Actions),
    ) -> Result<Ending, Fault> {
        while !Host::should_stop(host) {
            Host::sense(host, env);
            let step = self.advance(env, host);
            Host::publish(host, env);
            match step? {
                Step::Perform(_) | Step::Continue => {}
                Step::Wait | Step::Refused => Host::wait(host),
                Step::Finished(ending) => return Ok(ending),
            }
        }
        Ok(Ending::Stopped)
    }

    /// Takes one whole step from the sensed `env`. An action in the answer is already done.
    #[inline]
    pub fn advance(
        &mut self,
        env: &mut Environment,
        host: &mut (impl Arbiter + Actions),
    ) -> Result<Step<Action>, Fault> {
        //[goals
        Actions::supervise(host, self);
        //]
        let step = self.step_with(env, host)?;
        if let Step::Perform(action) = step {
            let outcome = self.perform(action, env, host);
            //[monitor
            self.measure(env, outcome, |own, later| {
                Actions::measure_effects(host, own, later);
            });
            //]
            self.report_with(env, outcome, host)?;
        }
        Ok(step)
    }

    /// [`Self::step_with`] for an agent that is [`Alone`].
    #[inline]
    pub fn step(&mut self, env: &mut Environment) -> Result<Step<Action>, Fault> {
        self.step_with(env, &mut Alone)
    }

    /// Begins a step from the sensed `env`, and ends it too unless it holds an action for the host.
    ///
    /// It changes `env` only where the design has an assignment to it.
    #[inline]
    pub fn step_with(
        &mut self,
        env: &mut Environment,
        arbiter: &mut impl Arbiter,
    ) -> Result<Step<Action>, Fault> {
        //[first step
        if !self.memory.has_started.0 {
            self.memory.has_started.0 = true;
            self.check_first_step(env).inspect_err(|_| self.halt())?;
        }
        //]
        //[monitor
        let before = self.begin_step(env, arbiter)?;
        //]
        //[!locks
        let answer = self.go_on(env, arbiter);
        //]
        //[threads
        let answer = self.take_turn(env, arbiter);
        //]
        //[one thread with locks
        let mut search = Search::new(arbiter, &mut []);
        let mut answer = self.attempt(env, &mut search);
        while matches!(answer, Ok(Step::Refused)) && search.advance() {
            answer = self.attempt(env, &mut search);
        }
        //]
        //[monitor
        let answer = self.watch_step(&before, answer, env, arbiter);
        //]
        //[monitored assignments
        self.memory.assigning.take_if(|_| answer.is_err());
        //]
        //[assignments
        match self.memory.assigning.take() {
            Some(true) => self.report_with(env, Outcome::Succeeded, arbiter)?,
            Some(false) => self.report_with(env, Outcome::Failed, arbiter)?,
            None => {}
        }
        //]
        //[locks
        if !matches!(answer, Ok(Step::Perform(_))) {
            self.memory.ledger.release(arbiter);
        }
        //]
        answer.inspect_err(|_| self.halt())
    }

    /// Tells the monitor what the action has really done, just before its outcome is reported.
    ///
    /// `measure` is given the values that the outcome would leave, and overwrites those that the
    /// host can measure. Without the `monitor` feature it is not called.
    #[inline]
    pub fn measure<F>(&mut self, env: &Environment, outcome: Outcome, measure: F)
    where
        F: FnOnce(&mut Variables, &mut Environment),
    {
        //[!monitor
        let _ = (env, outcome, measure);
        //]
        //[monitor
        let (mut after, mut later) = (self.clone(), env.clone());
        if after.take_effects(&mut later, outcome).is_ok() {
            measure(&mut after.own, &mut later);
            self.watch.measured = Some((after.own, later));
        }
        //]
    }

    /// [`Self::report_with`] for an agent that is [`Alone`].
    #[inline]
    pub fn report(&mut self, env: &mut Environment, outcome: Outcome) -> Result<(), Fault> {
        self.report_with(env, outcome, &mut Alone)
    }

    /// Ends the step whose action the host has performed.
    ///
    /// `env` is still as it was sensed. The action's effects are applied to it and to the agent's
    /// variables: all of them or, if one is a fault, none.
    #[inline]
    pub fn report_with(
        &mut self,
        env: &mut Environment,
        outcome: Outcome,
        arbiter: &mut impl Arbiter,
    ) -> Result<(), Fault> {
        //[!monitor
        let answer = self.conclude(env, outcome, arbiter);
        //]
        //[monitor
        let answer = self.watch_outcome(env, outcome, arbiter);
        //]
        //[locks
        self.memory.ledger.release(arbiter);
        //]
        answer.map(drop).inspect_err(|_| self.halt())
    }

    /// Whether the design lets the action that the host is performing end so.
    ///
    /// Like the other `allows` methods, it passes over what a controller cannot evaluate.
    pub fn allows(&self, env: &Environment, outcome: Outcome) -> bool {
        let (mut after, mut later) = (self.clone(), env.clone());
        //[!monitor
        let answer = after.conclude(&mut later, outcome, &mut Alone);
        //]
        //[monitor
        let answer = after.take_effects(&mut later, outcome);
        //]
        match answer.map_err(|fault| fault.kind()) {
            Err(FaultKind::Range | FaultKind::Protocol | FaultKind::Halted) => false,
            _ => self.outcome_holds(env, outcome, &after, &later) == Ok(true),
        }
    }

    /// Whether the agent's `init` claims let it start in this environment.
    pub fn allows_start(&self, env: &Environment) -> bool {
        self.check_init(env).is_ok()
    }

    /// Whether this change by the world or another agent keeps what the agent relies on.
    pub fn allows_move(&self, env: &Environment, later: &Environment) -> bool {
        self.rely_holds(env, later) == Ok(true)
    }

    /// Out of line, so that the steps that meet no fault do not pay for it.
    #[cold]
    #[inline(never)]
    fn halt(&mut self) {
        self.state = State::Halted;
    }
    //[locks

    /// Works out a step, and keeps it only if the arbiter grants what it needs.
    fn attempt(&mut self, env: &Environment, arbiter: &mut impl Arbiter) -> Answer {
        let before = (self.state, self.memory);
        let answer = self.go_on(env, arbiter);
        if self.memory.ledger.acquire(arbiter) {
            return answer;
        }
        (self.state, self.memory) = before;
        Ok(Step::Refused)
    }
    //]
    //[threads

    /// Steps the thread whose turn it is or, if that one can do nothing, any other that can.
    fn take_turn(&mut self, env: &Environment, arbiter: &mut impl Arbiter) -> Answer {
        let (before, mut turns) = (self.memory, self.memory.turns);
        let mut search = Search::new(arbiter, &mut turns);
        let mut excuse = Step::Wait;
        let step = loop {
            match self.attempt(env, &mut search)? {
                Step::Wait if self.memory != before => break Step::Continue,
                Step::Wait => {}
                Step::Refused => excuse = Step::Refused,
                step => break step,
            }
            if !search.advance() {
                return Ok(excuse);
            }
        };
        self.memory.turns = turns;
        Ok(step)
    }
    //]

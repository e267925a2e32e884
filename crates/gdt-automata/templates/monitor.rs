    /// Checks and logs what has happened since the agent's last step.
    fn sense(&mut self, env: &Environment, arbiter: &mut impl Arbiter) -> Result<(), Fault> {
        if self.state == State::Halted {
            return Ok(());
        }
        let last = self.watch.last.replace(env.clone());
        if last.is_none() {
            self.log_start(arbiter);
        }
        let earlier = last.as_ref().unwrap_or(env);
        let (is_first, mut is_news) = (last.is_none(), false);
        Self::each_sensed(earlier, env, &mut |pair| {
            is_news |= is_first || !pair.is_same;
        });
        if !is_news && !is_first {
            return Ok(());
        }
        if let Some(mut entry) = is_news.then(|| self.entry(arbiter)).flatten() {
            entry.pairs("sensed", is_first, |visit| {
                Self::each_sensed(earlier, env, visit);
            });
            entry.end(None);
        }
        if !is_first {
            self.check_pause(earlier, self, env, arbiter)?;
        } else if !self.watch.is_restored {
            self.check_start(env, self, env, arbiter)?;
        }
        self.check_state(env, self, env, arbiter)
    }

    fn log_start(&self, arbiter: &mut impl Arbiter) {
        if let Some(mut entry) = self.entry(arbiter) {
            entry.field("format", &"gdt-log");
            entry.field("version", &1);
            entry.field("restored", &self.watch.is_restored);
            entry.object("parameters", |sink| self.each_parameter(sink));
            entry.pairs("own", true, |visit| self.each_own(self, visit));
            entry.end(None);
        }
    }

    /// Senses, before a step. Answers with where the agent is.
    fn begin_step(
        &mut self,
        env: &Environment,
        arbiter: &mut impl Arbiter,
    ) -> Result<(State, Memory), Fault> {
        self.sense(env, arbiter).inspect_err(|_| self.halt())?;
        Ok((self.state, self.memory))
    }

    /// Checks the `pre` of a step's action, or else logs the step, unless it was idle.
    fn watch_step(
        &mut self,
        before: &(State, Memory),
        mut answer: Answer,
        env: &Environment,
        arbiter: &mut impl Arbiter,
    ) -> Answer {
        let has_moved = *before != (self.state, self.memory);
        let has_begun = answer.is_ok() && has_moved && self.is_performing();
        if has_begun {
            self.watch.knows_arguments = true;
            answer = self.check_pre(env, arbiter).and(answer);
        }
        let is_logged = match answer {
            Err(fault) => fault.kind() != FaultKind::Halted,
            Ok(Step::Refused) => false,
            Ok(Step::Wait | Step::Finished(_)) => has_moved,
            Ok(_) => !has_begun,
        };
        if let Some(mut entry) = is_logged.then(|| self.entry(arbiter)).flatten() {
            if has_begun {
                self.log_action(&mut entry);
            }
            entry.end(answer.err());
        }
        answer
    }

    /// Applies, checks and logs an outcome, and runs on to the next pause.
    fn watch_outcome(
        &mut self,
        env: &mut Environment,
        outcome: Outcome,
        arbiter: &mut impl Arbiter,
    ) -> Answer {
        if self.watch.last.is_none() {
            self.sense(env, arbiter)?;
        }
        let measured = self.watch.measured.take();
        let (before, earlier) = (self.clone(), env.clone());
        let applied = self.take_effects(env, outcome);
        let (expected, foreseen) = (self.clone(), env.clone());
        if let (Ok(_), Some(measured)) = (applied, measured) {
            (self.own, *env) = measured;
            // A real that was measured to be near must not replace the exact one.
            let mut is_alike = true;
            expected.each_variable(&foreseen, self, env, &mut |pair| is_alike &= pair.is_alike);
            if is_alike {
                self.own = expected.own;
                env.clone_from(&foreseen);
            }
        }
        self.watch.last = Some(env.clone());
        let after = self.clone();
        let answer = applied.and_then(|(_, place)| {
            before.check_outcome(&earlier, outcome, &after, env, arbiter)?;
            let mut kept = Ok(());
            expected.each_variable(&foreseen, &after, env, &mut |pair| {
                if kept.is_ok() && !pair.is_alike {
                    kept = pair.breach(arbiter, place);
                }
            });
            kept?;
            before.check_action(&earlier, &after, env, arbiter)?;
            after.check_state(env, &after, env, arbiter)?;
            self.conclude(env, outcome, arbiter)
        });
        let is_logged = before.state != State::Halted;
        if let Some(mut entry) = is_logged.then(|| self.entry(arbiter)).flatten() {
            if let (true, Ok((succeeded, _))) = (before.log_action(&mut entry), applied) {
                entry.field("succeeded", &succeeded);
            }
            entry.pairs("changed", false, |visit| {
                before.each_variable(&earlier, &after, env, visit);
            });
            entry.end(answer.err());
        }
        answer
    }

    fn each_variable(
        &self,
        env: &Environment,
        after: &Self,
        later: &Environment,
        visit: watching::Pairs<'_>,
    ) {
        self.each_own(after, visit);
        self.each_local(after, visit);
        Self::each_sensed(env, later, visit);
    }

    /// Tests a claim about the present.
    fn check(
        &self,
        claim: ClaimTest,
        env: &Environment,
        arbiter: &mut impl Arbiter,
    ) -> Result<(), Fault> {
        self.compare(claim, env, self, env, arbiter)
    }

    /// Tests a claim about this instant and a later one.
    fn compare(
        &self,
        claim: ClaimTest,
        env: &Environment,
        after: &Self,
        later: &Environment,
        arbiter: &mut impl Arbiter,
    ) -> Result<(), Fault> {
        let test = |note: &mut watching::Note<'_>| claim(self, env, after, later, note);
        watching::check(arbiter, CLAIMS, &test)
    }

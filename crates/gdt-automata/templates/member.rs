    fn step(&mut self, env: &mut Environment, host: &mut Referee) -> Result<Step<String>, Trouble> {
        let action = match self.step_with(env, host)? {
            Step::Perform(action) => action,
            Step::Wait => return Ok(Step::Wait),
            Step::Refused => return Ok(Step::Refused),
            Step::Finished(ending) => return Ok(Step::Finished(ending)),
            _ => return Ok(Step::Continue),
        };
        let outcome = host.find(|random| {
            let outcome = Draw::draw(random, 0, 0);
            self.allows(env, outcome).then_some(outcome)
        });
        let lost = || format!("found no outcome of {action:?} by chance: write a host");
        let outcome = outcome.ok_or_else(lost)?;
        self.report_with(env, outcome, host)?;
        Ok(Step::Perform(format!("{action:?} -> {outcome:?}")))
    }

    fn describe(&self) -> String {
        format!("{:?}", self.variables())
    }

    fn accepts_start(&self, env: &Environment) -> bool {
        self.allows_start(env)
    }

    fn accepts_move(&self, env: &Environment, later: &Environment) -> bool {
        self.allows_move(env, later)
    }

    fn snapshot(&self) -> Box<dyn Agent> {
        Box::new(self.clone())
    }

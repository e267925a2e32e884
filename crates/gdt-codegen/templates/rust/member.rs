impl Agent for $module$::Controller {
    fn step(&mut self, env: &mut Environment, host: &mut Referee) -> Result<Step<String>, Trouble> {
        //[long
        for ticket in self.tickets() {
            let mut drawn = (0..50).map(|_| $draw outcome$(host.random.with_new_bias()));
            let outcome = drawn.find(|&outcome| self.allows_end(env, ticket, outcome));
            if let Some(outcome) = outcome.filter(|_| host.random.below(3) == 0) {
                println!("{}: ticket {ticket} -> {outcome:?}", self.name());
                self.finish(ticket, outcome)?;
            }
        }
        //]
        //[timed
        let now = host.now;
        //]
        let action = match self.step_with(env$now$, host)? {
            Step::Perform(action) => action,
            //[long
            Step::Wait if self.tickets().next().is_some() => return Ok(Step::Continue),
            //]
            Step::Wait => return Ok(Step::Wait),
            Step::WaitUntil(time) if host.random.below(8) == 0 => {
                host.now = time;
                return Ok(Step::Continue);
            }
            Step::Refused => return Ok(Step::Refused),
            Step::Finished(ending) => return Ok(Step::Finished(ending)),
            _ => return Ok(Step::Continue),
        };
        let outcome = host.find(|random| Some($draw outcome$(random)).filter(|&it| self.allows(env, it)));
        let lost = || format!("found no outcome of {action:?} by chance: write a host");
        let outcome = outcome.ok_or_else(lost)?;
        self.report_with(env, outcome, host)?;
        Ok(Step::Perform(format!("{action:?} -> {outcome:?}")))
    }

    fn name(&self) -> String {
        //[family
        format!("{}[{:?}]", $name$, self.id())
        //]
        //[!family
        String::from($name$)
        //]
    }

    fn describe(&self) -> String { format!("{:?}", self.variables()) }

    //[finishes
    fn awaits_trigger(&self) -> bool { false }
    //]
    //[!finishes
    //[threads
    fn awaits_trigger(&self) -> bool { self.is_idle() }
    //]
    //[!threads
    fn awaits_trigger(&self) -> bool { self.state() == $module$::State::Idle }
    //]
    //]

    fn accepts_start(&self, env: &Environment) -> bool { self.allows_start(env) }

    fn accepts_move(&self, env: &Environment, later: &Environment) -> bool { self.allows_move(env, later) }

    fn snapshot(&self) -> Box<dyn Agent> { Box::new(self.clone()) }
    //[goals

    fn interrupt(&mut self, random: &mut Random) -> Option<String> {
        let goals = $module$::$Goal$::ALL;
        let goal = goals[random.below(goals.len())];
        let (heard, verb) = match random.below(8) {
            0 => (self.abort(goal), "abort"),
            1..=3 => (self.suspend(goal), "suspend"),
            _ => (self.resume(goal), "resume"),
        };
        heard.then(|| format!("{verb} {goal:?}"))
    }

    fn let_go(&mut self) -> bool { $module$::$Goal$::ALL.into_iter().any(|goal| self.resume(goal)) }
    //]
}


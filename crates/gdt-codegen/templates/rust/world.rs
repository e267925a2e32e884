//! A stand-in for the real world. It knows only what the design says.

#[rustfmt::skip]
mod design;
mod random;

use std::error::Error;
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::process::ExitCode;

use design::controllers::Breach;
use design::controllers::{Arbiter, Choice, Ending, Environment, Locks, Parameters, Request, Step};
use random::Random;

pub type Trouble = Box<dyn Error + Send + Sync>;
pub type Team = Vec<Box<dyn Agent>>;

/// How often to draw values before giving up on a formula.
const DRAWS: usize = 200_000;
/// How many chances the world has to trigger an agent, once all are idle.
const PATIENCE: u32 = 60;

/// Any of the design's controllers.
pub trait Agent: Send {
    /// Takes a whole step, and describes its action.
    fn step(&mut self, env: &mut Environment, host: &mut Referee) -> Result<Step<String>, Trouble>;
    fn name(&self) -> String;
    fn describe(&self) -> String;
    fn awaits_trigger(&self) -> bool;
    fn accepts_start(&self, env: &Environment) -> bool;
    fn accepts_move(&self, env: &Environment, later: &Environment) -> bool;
    fn snapshot(&self) -> Box<dyn Agent>;

    /// Suspends, resumes or aborts one of its goals, as a host may, and says which.
    fn interrupt(&mut self, _random: &mut Random) -> Option<String> {
        None
    }

    /// Resumes a goal that it holds, if there is one.
    fn let_go(&mut self) -> bool {
        false
    }
}

/// Makes the choices, and keeps the table of locks.
pub struct Referee {
    random: Random,
    locked: Locks,
    log: Option<Log>,
    /// The time, in milliseconds. Each step takes one.
    now: i64,
}

struct Log(File);

impl fmt::Write for Log {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_all(text.as_bytes()).map_err(|_| fmt::Error)
    }
}

impl Arbiter for Referee {
    fn choose(&mut self, choice: &Choice<'_>) -> usize {
        self.random.below(choice.count())
    }

    fn lock(&mut self, request: Request) -> bool {
        let free = !self.locked.intersects(request.all());
        if free {
            self.locked = self.locked | request.all();
        }
        free
    }

    fn unlock(&mut self, variables: Locks) {
        self.locked = self.locked - variables;
    }

    fn tolerates(&mut self, breach: &Breach<'_>) -> bool {
        eprintln!("breach: {breach}");
        false
    }

    fn log(&mut self) -> Option<&mut dyn fmt::Write> {
        Some(self.log.as_mut()?)
    }
}

impl Referee {
    fn find<T>(&mut self, mut draw: impl FnMut(&mut Random) -> Option<T>) -> Option<T> {
        (0..DRAWS).find_map(|_| draw(self.random.with_new_bias()))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Busy,
    /// It cannot go on, and nothing has changed since it found that.
    Waiting,
    Finished,
}

pub struct World {
    params: Parameters,
    env: Environment,
    referee: Referee,
    /// Each agent as its last step left it.
    agents: Vec<(Box<dyn Agent>, Status)>,
    steps_left: u64,
    /// The chances that the world has had since an agent last did anything.
    quiet: u32,
    /// In how many of a hundred steps the host interrupts a goal.
    interruptions: u64,
}

impl World {
    /// A random initial state, from the seed on the command line.
    pub fn from_arguments() -> Result<(Self, Team), Trouble> {
        let number = |position, default| match std::env::args().nth(position) {
            Some(text) => text.parse().map_err(|_| "each argument is a number"),
            None => Ok(default),
        };
        let log = match std::env::args().nth(4) {
            Some(path) if cfg!(feature = "monitor") => Some(Log(File::create(path)?)),
            Some(_) => return Err("a log needs `--features monitor`".into()),
            None => None,
        };
        let mut referee = Referee {
            random: Random::new(number(1, 1)?),
            locked: Locks::NONE,
            log,
            now: 0,
        };
        let start = referee.find(|random| {
            let params = design::draw_parameters(random);
            let env = design::draw_environment(&params, random).ok()?;
            let team = design::team(&params, random).ok()?;
            let accepted = team.iter().all(|agent| agent.accepts_start(&env));
            (accepted && env.allows_start(&params)).then_some((params, env, team))
        });
        let (params, env, team) = start.ok_or("found no initial state by chance: write a host")?;
        let agents = team.iter().map(|agent| (agent.snapshot(), Status::Busy));
        let world = Self {
            params,
            env,
            referee,
            agents: agents.collect(),
            steps_left: number(2, 10_000)?,
            quiet: 0,
            interruptions: number(3, 0)?,
        };
        world.show("At the start");
        Ok((world, team))
    }

    /// Lets the agent at this position take a step, if it can.
    pub fn turn(&mut self, position: usize, agent: &mut dyn Agent) -> Result<(), Trouble> {
        if self.is_resting(position) || self.steps_left == 0 {
            return Ok(());
        }
        self.steps_left -= 1;
        self.referee.now += 1;
        let random = &mut self.referee.random;
        if self.interruptions > 0 && (random.below(100) as u64) < self.interruptions {
            if let Some(request) = agent.interrupt(random) {
                println!("host of {}: {request}", agent.name());
            }
        }
        let before = (self.env.clone(), self.referee.locked);
        let step = agent.step(&mut self.env, &mut self.referee);
        let status = match step.inspect_err(|_| self.steps_left = 0)? {
            Step::Perform(action) => {
                println!("{}: {action}", agent.name());
                Status::Busy
            }
            Step::Finished(ending) => {
                let achieved = ending == Ending::Achieved;
                let verb = if achieved { "achieved" } else { "failed" };
                println!("{}: {verb} its goal", agent.name());
                Status::Finished
            }
            Step::Wait | Step::Refused if !agent.let_go() => Status::Waiting,
            _ => Status::Busy,
        };
        if before.0 != self.env || before.1 != self.referee.locked {
            self.wake();
        }
        if status == Status::Busy {
            self.quiet = 0;
        }
        self.agents[position] = (agent.snapshot(), status);
        Ok(())
    }

    /// Now and then, changes the environment's `var`s that nobody has locked.
    pub fn drift(&mut self) {
        if !design::WORLD_MOVES || self.is_over() {
            return;
        }
        self.quiet += u32::from(self.is_done());
        let Referee { random, locked, .. } = &mut self.referee;
        self.steps_left -= 1;
        let mut later = self.env.clone();
        design::disturb(&mut later, &self.params, *locked, random.with_new_bias());
        let mut agents = self.agents.iter();
        if later != self.env
            && self.env.allows_move(&self.params, &later)
            && agents.all(|agent| agent.0.accepts_move(&self.env, &later))
        {
            println!("world: {later:?}");
            self.env = later;
            self.wake();
        }
    }

    fn wake(&mut self) {
        for (_, status) in &mut self.agents {
            if *status == Status::Waiting {
                *status = Status::Busy;
            }
        }
    }

    pub fn is_resting(&self, position: usize) -> bool {
        self.agents[position].1 != Status::Busy
    }

    /// Whether each agent has finished or has no call to start.
    fn is_done(&self) -> bool {
        self.agents.iter().all(|(agent, status)| match status {
            Status::Busy => false,
            Status::Waiting => agent.awaits_trigger(),
            Status::Finished => true,
        })
    }

    pub fn is_over(&self) -> bool {
        let any = |status| self.agents.iter().any(|agent| agent.1 == status);
        let at_rest = match design::WORLD_MOVES {
            true => self.is_done() && (any(Status::Finished) || self.quiet > PATIENCE),
            false => !any(Status::Busy),
        };
        at_rest || self.steps_left == 0
    }

    fn show(&self, when: &str) {
        println!("{when}: {:?}, {:?}", self.params, self.env);
        for (agent, _) in &self.agents {
            println!("  {}: {}", agent.name(), agent.describe());
        }
    }
}

/// Room for a design's arrays, which are passed by value.
const STACK_BYTES: usize = 512 << 20;

/// Does a run, and says how it ended.
pub fn conclude(run: fn() -> Result<World, Trouble>) -> ExitCode {
    let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
    let running = builder.spawn(move || report(run()));
    let running = running.expect("the system grants a thread");
    running.join().unwrap_or(ExitCode::FAILURE)
}

fn report(run: Result<World, Trouble>) -> ExitCode {
    match run {
        Ok(world) if world.steps_left == 0 => world.show("At the limit of steps"),
        Ok(world) if world.is_done() => world.show("At the end"),
        Ok(world) => {
            world.show("Stuck");
            return ExitCode::FAILURE;
        }
        Err(trouble) => {
            eprintln!("error: {trouble}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

//! Presses the garden mower's stop at each tick of a job, one run for each, on a virtual clock.

mod garden_mower {
    include!("garden_mower.rs");
}

use garden_mower::mower::{Action, Controller, Outcome};
use garden_mower::{Charge, Environment, Fence, Order, Parameters, Step};

const TICK_MS: i64 = 100;
/// The design's `respond stops`.
const BOUND: i64 = 3;
/// In ticks: how long the stop stays pressed, and how long a result takes to come.
const HELD: i64 = 12;
const LAG: i64 = 4;

struct Motion {
    ticket: i64,
    end: i64,
    lane: Option<(i64, i64)>,
}

#[derive(Default)]
struct Machine {
    blade: bool,
    motion: Option<Motion>,
    /// When each start is reported as a success, even one that was cancelled.
    results: Vec<(i64, i64)>,
    cut: Vec<(i64, i64)>,
    has_reported: bool,
}

impl Machine {
    fn start(&mut self, ticket: i64, end: i64, lane: Option<(i64, i64)>) {
        assert!(self.motion.replace(Motion { ticket, end, lane }).is_none());
        self.results.push((end + LAG, ticket));
    }

    fn perform(&mut self, action: Action, tick: i64) {
        match action {
            Action::BladeOn => self.blade = true,
            Action::BladeOff => self.blade = false,
            Action::StartPlanZone { ticket, .. } => self.results.push((tick + 10, ticket)),
            Action::StartDrive { ticket, .. } => self.start(ticket, tick + 20, None),
            Action::StartCutLane { ticket, z, lane } => {
                self.start(ticket, tick + 30, Some((z, lane)))
            }
            Action::CancelDrive { ticket, .. } | Action::CancelCutLane { ticket, .. } => {
                self.motion.take_if(|motion| motion.ticket == ticket);
            }
            Action::ReportDone => self.has_reported = true,
            _ => {}
        }
    }
}

/// How many ticks the job took, the most steps that stopping took, and how many results came late.
fn job(pressed: i64) -> (i64, i64, usize) {
    let params = Parameters::DEFAULT;
    let mut agent = Controller::new(params).unwrap();
    let mut env = Environment::new(&params).unwrap();
    (env.gps_good, env.fence, env.charge) = (true, Fence::Inside, Charge::Full);
    env.post_mower_command(&params, Order::Mow).unwrap();
    let (mut machine, mut slowest, mut late) = (Machine::default(), 0, 0);
    for tick in 0..2_000 {
        env.estop = (pressed..pressed + HELD).contains(&tick);
        if let Some(done) = machine.motion.take_if(|motion| motion.end == tick) {
            machine.cut.extend(done.lane.filter(|_| machine.blade));
        }
        for &(_, ticket) in machine.results.iter().filter(|result| result.0 == tick) {
            late += usize::from(!agent.finish(ticket, Outcome::Succeeded).unwrap());
        }
        if env.estop && (machine.blade || machine.motion.is_some()) {
            slowest = tick - pressed + 1;
            assert!(slowest <= BOUND, "pressed at {pressed}, it runs at {tick}");
        }
        if let Step::Perform(action) = agent.step(&mut env, tick * TICK_MS).unwrap() {
            machine.perform(action, tick);
            agent.report(&mut env, Outcome::Succeeded).unwrap();
        }
        let own = agent.variables();
        for (zone, &done) in (1..).zip(&own.lanes_done) {
            let is_cut = |lane| machine.cut.contains(&(zone, lane));
            assert!((1..=done).all(is_cut), "pressed at {pressed}, it miscounts");
        }
        if machine.has_reported && own.docked {
            let is_cut = |lane| machine.cut.contains(lane);
            assert!([(1, 1), (1, 2), (2, 1), (2, 2)].iter().all(is_cut));
            return (tick, slowest, late);
        }
    }
    panic!("pressed at {pressed}, it never finishes");
}

fn main() {
    let ticks = job(-HELD).0;
    let runs = Vec::from_iter((0..ticks).map(job));
    let slowest = runs.iter().map(|run| run.1).max().unwrap();
    println!(
        "{ticks} {slowest} {}",
        runs.iter().map(|run| run.2).sum::<usize>()
    );
}

//! `walker VARIANT N` walks from (0, 0) to (N, N), one move a tick.
//!
//! In each variant the tick and the moves are calls that the optimiser cannot see through, as they
//! would be in a robot's main loop.

use std::hint::black_box;

use bonsai_bt::{Action, ActionArgs, BT, Event, Failure, If, RUNNING, Select, Success, UpdateArgs};

struct Robot {
    x: i64,
    y: i64,
    target_x: i64,
    target_y: i64,
}

impl Robot {
    fn has_arrived(&self) -> bool {
        self.x == self.target_x && self.y == self.target_y
    }

    #[inline(never)]
    fn right(&mut self) {
        black_box(self).x += 1;
    }

    #[inline(never)]
    fn up(&mut self) {
        black_box(self).y += 1;
    }
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let size = arguments[2].parse().expect("a distance");
    let mut robot = Robot {
        x: 0,
        y: 0,
        target_x: size,
        target_y: size,
    };
    match arguments[1].as_str() {
        "match" => by_hand(&mut robot),
        "grid" => by_grid(&mut robot),
        "reach" => by_reach(&mut robot),
        "xml" => by_xml(&mut robot),
        "bonsai" => by_bonsai(&mut robot),
        other => panic!("no variant {other}"),
    }
    assert!(robot.has_arrived());
}

fn by_hand(robot: &mut Robot) {
    enum State {
        Walking,
        Arrived,
    }

    #[inline(never)]
    fn tick(state: &mut State, robot: &mut Robot) -> bool {
        match state {
            State::Walking if robot.has_arrived() => {
                *state = State::Arrived;
                return false;
            }
            State::Walking if robot.x < robot.target_x => robot.right(),
            State::Walking if robot.y < robot.target_y => robot.up(),
            _ => return false,
        }
        true
    }

    let mut state = State::Walking;
    while tick(black_box(&mut state), black_box(&mut *robot)) {}
}

/// Two generated packages have types of the same names, so one driver serves both.
macro_rules! drive {
    ($package:ident, $controller:expr, $robot:expr) => {{
        use $package::walker::Controller;
        use $package::{Environment, Step};

        #[inline(never)]
        fn tick(controller: &mut Controller, robot: &mut Robot) -> bool {
            let step = controller.advance(&mut Environment {}, robot);
            matches!(step, Ok(Step::Perform(_) | Step::Continue))
        }

        let mut controller = $controller.expect("allowed parameters");
        while tick(black_box(&mut controller), black_box(&mut *$robot)) {}
    }};
}

impl grid::Arbiter for Robot {}

impl grid::walker::Actions for Robot {
    fn right(&mut self, _: &grid::walker::Controller) {
        Robot::right(self);
    }

    fn up(&mut self, _: &grid::walker::Controller) {
        Robot::up(self);
    }
}

fn by_grid(robot: &mut Robot) {
    let params = grid::Parameters {
        tx: robot.target_x,
        ty: robot.target_y,
    };
    drive!(grid, Controller::new(params), robot);
}

impl reach::Arbiter for Robot {}

impl reach::walker::Actions for Robot {
    fn step_x(&mut self, _: &reach::walker::Controller) {
        self.right();
    }

    fn step_y(&mut self, _: &reach::walker::Controller) {
        self.up();
    }
}

fn by_reach(robot: &mut Robot) {
    let params = reach::Parameters {
        tx: robot.target_x,
        ty: robot.target_y,
    };
    let initial = reach::walker::Initial { x: 0, y: 0 };
    drive!(reach, Controller::new(params, initial), robot);
}

/// The smallest tree that makes the walk.
impl xml::Arbiter for Robot {}

impl xml::walker::Actions for Robot {
    fn has_arrived(&mut self, _: &xml::walker::Controller) -> Result<(), xml::Failed> {
        Robot::has_arrived(self).then_some(()).ok_or(xml::Failed)
    }

    fn is_left_of_target(&mut self, _: &xml::walker::Controller) -> Result<(), xml::Failed> {
        (self.x < self.target_x).then_some(()).ok_or(xml::Failed)
    }

    fn go_right(&mut self, _: &xml::walker::Controller) -> xml::walker::GoRightSuccess {
        self.right();
        let walker_answer = xml::NodeStatus::Running;
        xml::walker::GoRightSuccess { walker_answer }
    }

    fn go_up(&mut self, _: &xml::walker::Controller) -> xml::walker::GoUpSuccess {
        self.up();
        let walker_answer = xml::NodeStatus::Running;
        xml::walker::GoUpSuccess { walker_answer }
    }

    fn halt_go_right(&mut self, _: &xml::walker::Controller) {}

    fn halt_go_up(&mut self, _: &xml::walker::Controller) {}
}

/// `walk.xml` is the tree of [`by_bonsai`].
fn by_xml(robot: &mut Robot) {
    use xml::walker::{Controller, State};

    #[inline(never)]
    fn tick(tree: &mut Controller, robot: &mut Robot) -> bool {
        loop {
            let step = tree.advance(&mut xml::Environment {}, robot);
            if step.is_err() || tree.state() == State::Idle {
                return step.is_ok() && tree.variables().walker_status == xml::NodeStatus::Running;
            }
        }
    }

    let mut tree = Controller::new(xml::Parameters {}).expect("it has no parameters");
    while tick(black_box(&mut tree), black_box(&mut *robot)) {}
}

fn by_bonsai(robot: &mut Robot) {
    #[derive(Clone)]
    enum Leaf {
        HasArrived,
        IsLeftOfTarget,
        Right,
        Up,
    }

    let leaf = |leaf| Box::new(Action(leaf));
    let walk = If(
        leaf(Leaf::IsLeftOfTarget),
        leaf(Leaf::Right),
        leaf(Leaf::Up),
    );
    let mut tree = BT::new(
        Select(vec![Action(Leaf::HasArrived), walk]).memory(false),
        (),
    );
    let event: Event = UpdateArgs { dt: 0.0 }.into();
    let test = |holds| (if holds { Success } else { Failure }, 0.0);
    let mut run_leaf = |leaf: ActionArgs<Event, Leaf>, _: &mut ()| {
        match leaf.action {
            Leaf::HasArrived => return test(robot.has_arrived()),
            Leaf::IsLeftOfTarget => return test(robot.x < robot.target_x),
            Leaf::Right => robot.right(),
            Leaf::Up => robot.up(),
        }
        RUNNING
    };
    while tree.tick(&event, &mut run_leaf).expect("a running tree").0 != Success {}
}

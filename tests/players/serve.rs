//! Makes the calls of play.py that are on standard input. glue.py adds the designs.

use std::cell::RefCell;

thread_local!(static INPUT: RefCell<std::vec::IntoIter<i64>> = RefCell::default());

fn next() -> i64 {
    INPUT.with_borrow_mut(|input| input.next().unwrap_or(-1))
}

fn main() {
    let text = std::io::read_to_string(std::io::stdin()).unwrap();
    let numbers = text.split_whitespace().map(|word| word.parse().unwrap());
    INPUT.set(Vec::from_iter(numbers).into_iter());
    while let Ok(design) = usize::try_from(next()) {
        match next() {
            -1 => println!("design {design}"),
            agent => DESIGNS[design](agent),
        }
    }
}

trait Cells {
    fn take() -> Self;
    fn put(&self);
}

impl Cells for i64 {
    fn take() -> Self {
        next()
    }
    fn put(&self) {
        print!("{self} ")
    }
}

impl Cells for bool {
    fn take() -> Self {
        next() == 1
    }
    fn put(&self) {
        i64::from(*self).put()
    }
}

impl<T: Cells, const N: usize> Cells for [T; N] {
    fn take() -> Self {
        std::array::from_fn(|_| T::take())
    }
    fn put(&self) {
        self.iter().for_each(T::put)
    }
}

macro_rules! cells {
    ($enum:ty) => {
        impl Cells for $enum {
            fn take() -> Self {
                Self::ALL[next() as usize]
            }
            fn put(&self) {
                (*self as i64).put()
            }
        }
    };
}

/// Says what it is asked, and refuses the variables that others hold.
struct Referee(i64);

impl std::fmt::Write for Referee {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        Ok(print!("{text}"))
    }
}

trait Mask {
    fn mask(self) -> i64;
}

macro_rules! design {
    ($design:ident, $variables:expr) => {
        impl Mask for $design::Locks {
            fn mask(self) -> i64 {
                let all: &[&str] = &$variables;
                self.names()
                    .map(|name| 1 << all.iter().position(|it| *it == name).unwrap())
                    .sum()
            }
        }

        impl $design::Arbiter for Referee {
            fn choose(&mut self, choice: &$design::Choice<'_>) -> usize {
                print!(
                    "choose {} {} {} ",
                    choice.kind() as i64,
                    choice.line(),
                    choice.suggested()
                );
                choice.options().for_each(|option| option.put());
                next() as usize
            }

            fn lock(&mut self, request: $design::Request) -> bool {
                print!("lock {} {} ", request.lock.mask(), request.write.mask());
                request.all().mask() & self.0 == 0
            }

            fn unlock(&mut self, variables: $design::Locks) {
                print!("unlock {} ", variables.mask());
            }

            fn log(&mut self) -> Option<&mut dyn std::fmt::Write> {
                Some(self)
            }
        }
    };
}

macro_rules! serve {
    (
        ids: [$($id:ident)?], initial: [$($initial:expr)?], goals: [$($goal:ident)?], now: [$($now:expr)?],
        long: [$($finish:ident)?], env: $env:expr, $put_env:expr, outcome: $outcome:expr, action: $put_action:expr,
    ) => {{
        thread_local!(static TEAM: RefCell<[Option<Controller>; 16]> = RefCell::default());
        let (slot, call) = (next() as usize, next());
        let id = if call <= 1 { next() } else { 0 };
        $(let $id = id;)?
        let mut agent = match call {
            0 => Controller::new(Parameters::DEFAULT $(, $id)? $(, $initial)?).unwrap(),
            1 => {
                let bytes = Vec::from_iter((0..Controller::SAVED_BYTES).map(|_| next() as u8));
                Controller::restore(Parameters::DEFAULT $(, $id)?, &bytes).unwrap()
            }
            _ => TEAM.with_borrow_mut(|team| team[slot].take().unwrap()),
        };
        match call {
            $(2 => [Controller::suspend, Controller::resume, Controller::abort][next() as usize](&mut agent, $goal::ALL[next() as usize]).put(),)?
            $(3 => agent.expire(next() + $now),)?
            $(4 => agent.$finish(next(), $outcome).unwrap().put(),)?
            5 => {
                let (mut env, mut referee, _ranks) = ($env, Referee(next()), next());
                match agent.step_with(&mut env $(, $now)?, &mut referee).unwrap() {
                    Step::Perform(action) => { 0i64.put(); $put_action(action) }
                    Step::Continue => 1i64.put(),
                    Step::Wait => 2i64.put(),
                    Step::WaitUntil(time) => [3, time].put(),
                    Step::Refused => 4i64.put(),
                    Step::Finished(ending) => [5, ending as i64].put(),
                }
                $put_env(&env);
                agent.locks().mask().put();
            }
            6 => {
                let mut env = $env;
                agent.report_with(&mut env, $outcome, &mut Referee(0)).unwrap();
                $put_env(&env);
            }
            _ => {}
        }
        println!("{}", String::from_iter(agent.save().map(|byte| format!("{byte:02x}"))));
        TEAM.with_borrow_mut(|team| team[slot] = Some(agent));
    }};
}

//! Plays the interpreter's runs to generated controllers, and says where one differs.
//!
//! This is not a module of the tests: they compile it, with the controllers and `design` added.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Debug;

type Cells<'a> = &'a mut dyn Iterator<Item = i64>;
type Checked = Result<(), String>;

trait Take {
    fn take(cells: Cells) -> Self;
}

impl Take for i64 {
    fn take(cells: Cells) -> Self {
        cells.next().unwrap_or(0)
    }
}

impl Take for bool {
    fn take(cells: Cells) -> Self {
        i64::take(cells) == 1
    }
}

impl<T: Take, const N: usize> Take for [T; N] {
    fn take(cells: Cells) -> Self {
        std::array::from_fn(|_| T::take(cells))
    }
}

/// The values in a text, such as `{:?}` writes.
fn cells(text: &str) -> Vec<i64> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    let value = |word: &str| match word {
        "false" | "Idle" => Some(0),
        "true" | "Busy" => Some(1),
        "Done" => Some(2),
        _ => word.parse().ok(),
    };
    words.filter_map(value).collect()
}

fn same<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Checked {
    match found == expected {
        true => Ok(()),
        false => Err(format!("{what}: {found:?}, and not {expected:?}")),
    }
}

/// Makes the interpreter's choices, and refuses what the other members hold.
#[derive(Clone)]
struct Referee {
    held: Vec<String>,
    /// Each is the option taken, and then all those that were open.
    choices: VecDeque<Vec<i64>>,
    offered: Vec<Vec<i64>>,
    /// The rank of the thread to step.
    thread: usize,
}

impl Referee {
    fn rank(&mut self, open: Vec<i64>) -> usize {
        let taken = self.choices.pop_front().map_or(open[0], |choice| choice[0]);
        let rank = open.iter().position(|&option| option == taken);
        self.offered.push([vec![taken], open].concat());
        rank.unwrap_or(0)
    }
}

/// The host's calls, such as `suspend G7`.
trait Requests {
    fn request(&mut self, _verb: &str, _goal: &str) {}
}

macro_rules! requests {
    ($design:ident::$agent:ident) => {
        impl Requests for $design::$agent::Controller {
            fn request(&mut self, verb: &str, goal: &str) {
                let mut goals = $design::$agent::Goal::ALL.into_iter();
                let goal = goals.find(|known| format!("{known:?}") == goal).unwrap();
                match verb {
                    "suspend" => drop(self.suspend(goal)),
                    "abort" => drop(self.abort(goal)),
                    _ => drop(self.resume(goal)),
                }
            }
        }
    };
}

trait Member: Requests + Debug {
    fn copy(&self) -> Box<dyn Member>;

    /// The answer as `{:?}` writes it, and the environment afterwards.
    fn step(&mut self, env: &[i64], referee: &mut Referee) -> (String, Vec<i64>);

    /// Each way for the action to end so, with these as the values that the host supplies: the
    /// member and the environment afterwards.
    fn endings(
        &self,
        env: &[i64],
        succeeded: bool,
        supplied: &[i64],
    ) -> Vec<(Box<dyn Member>, Vec<i64>)>;

    fn own(&self) -> Vec<i64>;

    fn held(&self) -> Vec<&'static str>;
}

macro_rules! design {
    ($design:ident) => {
        impl Take for $design::Mode {
            fn take(cells: Cells) -> Self {
                Self::ALL[i64::take(cells).rem_euclid(3) as usize]
            }
        }

        impl $design::Arbiter for Referee {
            fn choose(&mut self, choice: &$design::Choice<'_>) -> usize {
                match choice.kind() {
                    $design::ChoiceKind::Thread => self.thread % choice.count(),
                    _ => self.rank(choice.options().collect()),
                }
            }

            fn lock(&mut self, request: $design::Request) -> bool {
                !request
                    .all()
                    .names()
                    .any(|name| self.held.iter().any(|held| held == name))
            }
        }
    };
}

macro_rules! agent {
    ($design:ident::$agent:ident, $($variant:ident $(($report:ident))?),*) => {
        impl Member for $design::$agent::Controller {
            fn copy(&self) -> Box<dyn Member> {
                Box::new(self.clone())
            }

            fn step(&mut self, env: &[i64], referee: &mut Referee) -> (String, Vec<i64>) {
                let mut env = Take::take(&mut env.iter().copied());
                let answer = self.step_with(&mut env, referee);
                (format!("{answer:?}"), cells(&format!("{env:?}")))
            }

            fn endings(&self, env: &[i64], succeeded: bool, supplied: &[i64]) -> Vec<(Box<dyn Member>, Vec<i64>)> {
                use $design::$agent::*;
                let mut found: Vec<(Box<dyn Member>, _)> = Vec::new();
                for (name, outcome) in [$((
                    stringify!($variant),
                    Outcome::$variant $((<$report>::take(&mut supplied.iter().copied())))?
                )),*] {
                    let (mut after, mut env) = (self.clone(), Take::take(&mut env.iter().copied()));
                    if name.ends_with("Succeeded") == succeeded
                        && self.allows(&env, outcome)
                        && after.report(&mut env, outcome).is_ok()
                    {
                        found.push((Box::new(after), cells(&format!("{env:?}"))));
                    }
                }
                found
            }

            fn own(&self) -> Vec<i64> {
                cells(&format!("{:?}", self.variables()))
            }

            fn held(&self) -> Vec<&'static str> {
                self.locks().names().collect()
            }
        }
    };
}

/// Looks for what the host must supply, among the values that the interpreter's outcome holds.
fn finish_action(
    member: &mut Box<dyn Member>,
    before: &[i64],
    succeeded: bool,
    env: &[i64],
    own: &[i64],
) -> Checked {
    let mut values = [env, own, &[0]].concat();
    values.sort();
    values.dedup();
    for number in 0..values.len().pow(6) {
        let digit = |place| values[number / values.len().pow(place) % values.len()];
        for (after, later) in member.endings(before, succeeded, &Vec::from_iter((0..6).map(digit)))
        {
            if later == env && after.own() == own {
                *member = after;
                return Ok(());
            }
        }
    }
    Err("no outcome that it allows gives these values".to_owned())
}

/// The script does not name the thread that steps. So each is tried, and all that fit are kept.
fn step_each(candidates: &mut Vec<Box<dyn Member>>, fields: &[&str]) -> Checked {
    let (mut kept, mut difference) = (BTreeMap::new(), Ok(()));
    for (candidate, thread) in candidates
        .iter()
        .flat_map(|one| (0..4).map(move |n| (one, n)))
    {
        let mut member = candidate.copy();
        match step(&mut member, thread, fields) {
            Ok(()) => drop(kept.insert(format!("{member:?}"), member)),
            found => difference = found,
        }
    }
    *candidates = kept.into_values().collect();
    if candidates.is_empty() {
        difference
    } else {
        Ok(())
    }
}

fn step(member: &mut Box<dyn Member>, thread: usize, fields: &[&str]) -> Checked {
    let [
        before,
        held,
        request,
        choices,
        expected,
        ended,
        env,
        own,
        locks,
    ] = fields
    else {
        panic!("a step has nine fields")
    };
    let choices = Vec::from_iter(choices.split_terminator(';').map(cells));
    let held = held.split_whitespace().map(str::to_owned).collect();
    let mut referee = Referee {
        held,
        choices: choices.clone().into(),
        offered: Vec::new(),
        thread,
    };
    if let Some((verb, goal)) = request.split_once(' ') {
        member.request(verb, goal);
    }
    let (answer, later) = member.step(&cells(before), &mut referee);
    let is_expected = expected
        .split(" or ")
        .any(|start| answer.starts_with(&format!("Ok({start}")));
    same(
        &format!("it answers {answer} as expected"),
        is_expected,
        true,
    )?;
    if *expected != "Refused" {
        same("choices", referee.offered, choices)?;
    }
    if let Some((succeeded, arguments)) = ended.split_once(' ') {
        same("arguments", cells(&answer), cells(arguments))?;
        finish_action(
            member,
            &later,
            succeeded == "true",
            &cells(env),
            &cells(own),
        )?;
    } else {
        same("environment", later, cells(env))?;
        same("variables", member.own(), cells(own))?;
    }
    same("locks", member.held(), locks.split_whitespace().collect())
}

fn main() {
    let (mut members, mut steps) = (Vec::new(), 0);
    for line in std::io::stdin().lines().map(Result::unwrap) {
        match &Vec::from_iter(line.split('|'))[..] {
            ["run"] => members.clear(),
            ["member", design, agent, id, initial] => {
                let (id, initial) = (id.parse().unwrap(), cells(initial));
                members.push(vec![member(design, agent, id, &mut initial.into_iter())]);
            }
            ["step", design, member, fields @ ..] => {
                if let Err(difference) =
                    step_each(&mut members[member.parse::<usize>().unwrap()], fields)
                {
                    println!("{design}: {difference}\nat {line}");
                    std::process::exit(1);
                }
                steps += 1;
            }
            _ => panic!("cannot read {line}"),
        }
    }
    println!("{steps}");
}

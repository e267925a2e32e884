//! Ticks a tree, with the answers that the user gives.

use gdt_core::diagnostic::{Diagnostic, Severity};
use gdt_core::load::Imports;
use gdt_core::source::Sources;
use gdt_core::suggest::did_you_mean;
use rustc_hash::FxHashMap;

use crate::drive::{Driver, State, Traced};
use crate::library::Library;
use crate::program::{Form, Note, Question};
use crate::tree::{Status, instantiate};
use crate::{FindingKind, Options};

/// A tick with more steps is taken to have no end.
const LONGEST_TICK: usize = 100_000;
const MOST_EVENTS: usize = 2_000_000;

/// Each list is gone through in turn, and then again from its start.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// A leaf's type or name, and its letters.
    pub leaves: Vec<(String, Vec<String>)>,
    /// The same for timers, keys and unknown nodes.
    pub choices: Vec<(String, Vec<String>)>,
    /// Whether a larger count is reached is a choice too.
    pub counts_to: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub name: String,
    pub answer: String,
    /// It is a leaf's tick or halt, and no choice.
    pub is_leaf: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With the root's status.
    Returns(&'static str),
    Throws(Box<Diagnostic>),
    /// It was given up.
    Endless,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tick {
    pub events: Vec<Event>,
    pub ending: Ending,
}

impl std::fmt::Display for Event {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.name, self.answer)
    }
}

impl Tick {
    /// `tick 2: IsNear:F Drive:R -> RUNNING`, with at most so many of the last events.
    pub fn line(&self, number: usize, most: usize) -> String {
        let skipped = self.events.len().saturating_sub(most);
        let events = String::from_iter(
            self.events[skipped..]
                .iter()
                .map(|event| format!(" {event}")),
        );
        format!(
            "tick {number}:{}{events} -> {}",
            if skipped > 0 { " .." } else { "" },
            self.status()
        )
    }

    pub fn status(&self) -> &'static str {
        match self.ending {
            Ending::Returns(status) => status,
            Ending::Throws(_) => "THROWS",
            Ending::Endless => "ENDLESS",
        }
    }
}

#[derive(Debug)]
pub enum Refusal {
    Tree(Vec<Diagnostic>),
    Usage(String),
}

impl Traced<'_> {
    pub fn thrown(&self, throw: usize) -> Diagnostic {
        let throw = &self.program.throws[throw];
        let message = format!(
            "the engine throws at {}",
            self.tree.nodes[throw.node].title()
        );
        Diagnostic::warning(FindingKind::Throws.code(), message)
            .label(throw.span, &throw.why)
            .help(&throw.help)
    }

    /// The ticks that these edges make. The last is endless if they stop in it.
    pub fn ticks<'s>(
        &'s self,
        edges: impl IntoIterator<Item = usize>,
        name: &dyn Fn(&'s Question) -> &'s str,
    ) -> Vec<Tick> {
        let (mut ticks, mut events) = (Vec::new(), Vec::new());
        let mut is_open = false;
        for note in edges
            .into_iter()
            .flat_map(|edge| &self.steps.edges[edge].notes)
        {
            is_open = true;
            let ending = match *note {
                Note::Ended(status) => Ending::Returns(Status::name(status)),
                Note::Threw(throw) => Ending::Throws(self.thrown(throw).into()),
                Note::Answered(question, option) => {
                    let question = &self.program.questions[question];
                    let is_leaf = matches!(question.form, Form::Tick | Form::Halt);
                    events.push(Event {
                        name: name(question).to_owned(),
                        answer: question.options[option].clone(),
                        is_leaf,
                    });
                    continue;
                }
                _ => continue,
            };
            ticks.push(Tick {
                events: std::mem::take(&mut events),
                ending,
            });
            is_open = false;
        }
        ticks.extend(is_open.then_some(Tick {
            events,
            ending: Ending::Endless,
        }));
        ticks
    }
}

/// It ends early at a tick that throws or has no end.
pub fn run(
    name: &str,
    bytes: &[u8],
    imports: &dyn Imports,
    options: &Options,
    answers: &Answers,
    ticks: usize,
) -> (Sources, Result<Vec<Tick>, Refusal>) {
    let (library, sources) = Library::open(name, bytes, imports, options);
    let result = || {
        if library.has_errors() {
            return Err(Refusal::Tree(library.diagnostics.clone()));
        }
        let id = library
            .chosen(options)
            .map_err(|error| Refusal::Tree(vec![*error]))?;
        let made = instantiate(&library, id);
        if made
            .diagnostics
            .iter()
            .any(|it| it.severity == Severity::Error)
        {
            return Err(Refusal::Tree(made.diagnostics));
        }
        let mut supplied = library.supplied(&made.tree);
        for (at, key) in made.tree.keys.iter().enumerate() {
            // To choose values for a key that nothing writes is to supply it.
            let is_chosen = answers.choices.iter().any(|it| it.0 == key.name);
            supplied[at] |= is_chosen && key.is_global && !made.tree.is_made(at);
        }
        let traced = Traced::new(&made.tree, supplied, answers.counts_to, &sources)
            .map_err(Refusal::Tree)?;
        let mut runner = Runner::new(&traced, answers).map_err(Refusal::Usage)?;
        let edges = traced
            .drive(&sources, |driver| runner.edges(driver, ticks))
            .map_err(Refusal::Tree)?;
        Ok(traced.ticks(edges.map_err(Refusal::Usage)?, &|question| {
            runner.name(question)
        }))
    };
    let result = result();
    (sources, result)
}

struct Runner<'a> {
    traced: &'a Traced<'a>,
    /// By name and by whether it is a leaf's: the answers, and how many have been used.
    lists: FxHashMap<(&'a str, bool), (&'a [String], usize)>,
    /// The names of leaves that stand for one node, and for no type.
    instances: Vec<&'a str>,
}

impl<'a> Runner<'a> {
    fn new(traced: &'a Traced<'a>, answers: &'a Answers) -> Result<Self, String> {
        let leaves = || {
            traced
                .tree
                .nodes
                .iter()
                .filter(|node| node.leaf().is_some())
        };
        let types = Vec::from_iter(leaves().map(|leaf| leaf.id.as_str()));
        let known = Vec::from_iter(
            leaves()
                .filter_map(|leaf| leaf.name.as_deref())
                .chain(types.iter().copied()),
        );
        let choices = traced
            .program
            .questions
            .iter()
            .filter(|it| it.form == Form::Choice)
            .map(|it| it.name.as_str());
        let choices =
            Vec::from_iter(choices.chain(traced.tree.keys.iter().map(|key| key.name.as_str())));
        let mut lists = FxHashMap::default();
        for (given, known, what) in [
            (&answers.leaves, known, "leaf"),
            (&answers.choices, choices, "choice"),
        ] {
            for (name, list) in given {
                if !known.contains(&name.as_str()) {
                    let hint =
                        did_you_mean(name, known.iter().copied()).map(|hint| format!("; {hint}"));
                    return Err(format!(
                        "the tree has no {what} `{name}`{}",
                        hint.unwrap_or_default()
                    ));
                }
                lists.insert((name.as_str(), what == "leaf"), (&list[..], 0));
            }
        }
        let instances = answers
            .leaves
            .iter()
            .map(|it| it.0.as_str())
            .filter(|it| !types.contains(it))
            .collect();
        Ok(Runner {
            traced,
            lists,
            instances,
        })
    }

    fn name(&self, question: &'a Question) -> &'a str {
        let node = &self.traced.tree.nodes[question.node];
        let instance = node
            .name
            .as_deref()
            .filter(|it| question.form != Form::Choice && self.instances.contains(it));
        instance.unwrap_or(&question.name)
    }

    fn option(&mut self, question: &'a Question) -> Result<usize, String> {
        let name = self.name(question);
        let list = self.lists.get_mut(&(name, question.form == Form::Tick));
        let Some((list, used)) = list.filter(|it| question.form != Form::Halt && !it.0.is_empty())
        else {
            return Ok(0);
        };
        let answer = &list[*used % list.len()];
        *used += 1;
        let option = question.options.iter().position(|it| it == answer);
        option.ok_or_else(|| {
            format!(
                "`{name}` cannot answer `{answer}`, but only `{}`",
                question.options.join("`, `")
            )
        })
    }

    fn edges(&mut self, driver: &mut Driver, ticks: usize) -> Result<Vec<usize>, String> {
        let (program, steps) = (&self.traced.program, &self.traced.steps);
        let (mut state, mut taken, mut step) = (State::new(), Vec::new(), 0);
        for _ in 0..ticks {
            for length in 0.. {
                if length > LONGEST_TICK {
                    return Ok(taken);
                } else if taken.len() > MOST_EVENTS {
                    return Err(format!(
                        "the run has over {MOST_EVENTS} steps; ask for fewer ticks"
                    ));
                }
                let wanted = match steps.steps[step].question {
                    Some(question) => Some(Note::Answered(
                        question,
                        self.option(&program.questions[question])?,
                    )),
                    None => None,
                };
                let mut next = None;
                driver.successors(state, &mut |edge, state| {
                    if wanted.is_none_or(|note| steps.edges[edge].notes.first() == Some(&note)) {
                        next = Some((edge, state));
                    }
                });
                let (edge, after) = next.ok_or("a number has grown too large")?;
                taken.push(edge);
                (state, step) = (after, steps.edges[edge].to);
                if matches!(steps.edges[edge].notes.last(), Some(Note::Threw(_))) {
                    return Ok(taken);
                } else if step == 0 {
                    break;
                }
            }
        }
        Ok(taken)
    }
}

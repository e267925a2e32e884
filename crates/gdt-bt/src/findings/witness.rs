//! A finding's run, and the command that takes it again.

use gdt_core::diagnostic::Diagnostic;
use indexmap::IndexMap;

use super::graph::{Judged, MoveId};
use super::{Finding, Search};
use crate::program::Note;
use crate::run::Tick;

#[derive(Clone, Debug)]
pub struct Witness {
    pub ticks: Vec<Tick>,
    /// What follows the file's name in `gdt run`.
    pub arguments: Vec<String>,
}

/// A longer run is shown by its end.
const TICKS_SHOWN: usize = 8;
const EVENTS_SHOWN: usize = 12;

impl Finding {
    /// Its diagnostic, with the run and the command for it. `file` is as the user named it.
    pub fn explained(&self, file: &str) -> Diagnostic {
        let Some(witness) = &self.witness else {
            return self.diagnostic.clone();
        };
        let skipped = witness.ticks.len().saturating_sub(TICKS_SHOWN);
        let lines = witness.ticks.iter().zip(1..).skip(skipped);
        let lines = lines.map(|(tick, number)| format!("\n  {}", tick.line(number, EVENTS_SHOWN)));
        let words = ["gdt", "run", file]
            .into_iter()
            .chain(witness.arguments.iter().map(String::as_str));
        let command = Vec::from_iter(words.map(quoted)).join(" ");
        let run = String::from_iter(lines);
        self.diagnostic
            .clone()
            .note(format!("for example:{run}"))
            .note(format!("replay: {command}"))
    }
}

/// As one word of a shell.
fn quoted(word: &str) -> String {
    match word
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "_-=,./@".contains(it))
    {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

impl Search<'_> {
    pub(super) fn ends_tick(&self, id: MoveId) -> bool {
        matches!(self.notes(id).last(), Some(Note::Ended(_) | Note::Threw(_)))
    }

    /// Goes on by a shortest plain way to a move that is wanted, if there is one.
    pub(super) fn extend(&self, run: &mut Vec<MoveId>, is_wanted: impl Fn(MoveId) -> bool) {
        let Some(state) = run.last().and_then(|&last| self.graph.moves[last].to) else {
            return;
        };
        let rest = self.graph.search((state, ()), usize::MAX, |(), id| {
            match self.notes(id).contains(&Note::Doubtful) {
                true => Judged::Barred,
                false if is_wanted(id) => Judged::Found,
                false => Judged::GoOn(()),
            }
        });
        run.extend(rest.into_iter().flatten());
    }

    /// The run goes on to the end of its tick, unless it is to show that there is none.
    pub(super) fn finding(
        &self,
        diagnostic: Diagnostic,
        mut run: Vec<MoveId>,
        finishes: bool,
    ) -> Finding {
        if finishes && run.last().is_some_and(|&last| !self.ends_tick(last)) {
            self.extend(&mut run, |id| self.ends_tick(id));
        }
        let edges = run.iter().map(|&id| self.graph.moves[id].edge as usize);
        let ticks = self.traced.ticks(edges, &|question| &question.name);
        let mut lists = IndexMap::<_, Vec<&str>>::new();
        for event in ticks
            .iter()
            .flat_map(|tick| &tick.events)
            .filter(|it| !(it.is_leaf && it.answer == "halt"))
        {
            lists
                .entry((&event.name, event.is_leaf))
                .or_default()
                .push(&event.answer);
        }
        let mut arguments = self.arguments.clone();
        for ((name, is_leaf), answers) in lists {
            let answers = shortest_period(&answers);
            match is_leaf {
                true if answers == ["S"] => {}
                true => arguments.extend(["--leaf".into(), format!("{name}={}", answers.concat())]),
                false => {
                    arguments.extend(["--choose".into(), format!("{name}={}", answers.join(","))])
                }
            }
        }
        arguments.extend(["--ticks".into(), ticks.len().to_string()]);
        Finding {
            diagnostic,
            witness: (!ticks.is_empty()).then_some(Witness { ticks, arguments }),
        }
    }
}

/// The least start that gives them all when it is repeated.
fn shortest_period<'a, 'b>(answers: &'a [&'b str]) -> &'a [&'b str] {
    let repeats = |&length: &usize| answers[length..] == answers[..answers.len() - length];
    &answers[..(1..answers.len()).find(repeats).unwrap_or(answers.len())]
}

//! Never claims: one for the faults of endless runs, and one for each property.

use gdt_automata::machine::property::Watch;
use gdt_automata::machine::{MarkId, Suspect};
use rustc_hash::FxHashSet;

use super::Writer;
use super::term::Term;
use super::text::comment;
use crate::temporal::buchi::{Buchi, Transition};
use crate::temporal::{refuter, too_intricate};

/// A state of the automaton, and how many of its `until`s have been fulfilled in this round. After
/// the last, the claim waits for fairness, and then accepts.
type Stage = (u32, usize);

impl Writer<'_, '_> {
    pub(super) fn claims(&mut self) {
        self.out.open("\nnever faults {");
        self.out.line("scan: if");
        self.out.line(":: true -> goto scan");
        for (number, suspect) in self.fairness.suspects.iter().enumerate() {
            let stays = Term::flag("started").and(&self.stays(suspect.stay));
            self.out
                .line(format_args!(":: {} -> goto repeat{number}", stays.bare()));
        }
        self.out.line("fi;");
        for (number, suspect) in self.fairness.suspects.iter().enumerate() {
            self.suspect(number, suspect);
        }
        self.out.close("}");
        let mut first_probe = 0;
        for watch in self.watches {
            self.property(watch, first_probe);
            first_probe += watch.probes.len();
        }
    }

    fn just_had(&mut self, mark: MarkId) -> Term {
        let bit = self.watched_marks().iter().position(|&it| it == mark);
        let by_step = Term::flag(format!("last[{}]", bit.expect("it is a suspect's")));
        by_step.or(&self.state_has(mark))
    }

    fn suspect(&mut self, number: usize, suspect: &Suspect) {
        let (fault, design) = (suspect.fault, self.machine.design);
        let ends = suspect
            .never
            .map_or(Term::truth(false), |mark| self.just_had(mark));
        let stays = self.stays(suspect.stay).and(&ends.not());
        let repeats = suspect
            .repeats
            .map_or(Term::truth(true), |mark| self.just_had(mark));
        (self.out).line(format_args!(
            "/* {}, line {} */",
            fault.kind,
            design.sources.line(fault.span)
        ));
        for (label, awaited, next) in [
            ("repeat", repeats, "fair"),
            ("fair", self.is_fair(), "accept"),
        ] {
            self.out.line(format_args!("{label}{number}: if"));
            self.out.line(format_args!(
                ":: {} -> goto {next}{number}",
                stays.and(&awaited).bare()
            ));
            self.out
                .line(format_args!(":: {} -> goto {label}{number}", stays.bare()));
            self.out.line("fi;");
        }
        (self.out).line(format_args!(
            "accept{number}: {} -> goto repeat{number};",
            stays.bare()
        ));
    }

    fn property(&mut self, watch: &Watch, first_probe: usize) {
        let (property, sources) = (watch.property, &self.machine.design.sources);
        self.at = property.span;
        let Some(buchi) = refuter(watch) else {
            let mut refusal = too_intricate(watch);
            refusal.severity = gdt_core::diagnostic::Severity::Error;
            self.refusal.get_or_insert(refusal);
            return;
        };
        let name = self.storage.names.fresh("property", &property.name.text);
        let (line, text) = (
            sources.line(property.span),
            comment(sources.text(property.span)),
        );
        self.out.line(format_args!("\n/* line {line}: {text} */"));
        let (atoms, defined) = self.scoped(|this| this.atoms(watch, first_probe));
        self.out.open(format_args!("never {name} {{"));
        let first = (buchi.start, 0);
        let (mut pending, mut known) = (vec![first], FxHashSet::from_iter([first]));
        while let Some(stage) = pending.pop().filter(|_| self.spend(1 << 10)) {
            self.out.line(format_args!("{}: if", label(&buchi, stage)));
            let mut ready = Term::truth(true);
            if stage == first {
                self.out
                    .line(format_args!(":: !started -> goto {}", label(&buchi, stage)));
                ready = Term::flag("started");
            }
            let undefined = ready.and(&defined.not());
            if !undefined.is_false() {
                self.out
                    .line(format_args!(":: {} -> goto broken", undefined.bare()));
            }
            // A state with no way on still needs an option.
            self.out.line(":: false");
            for transition in &buchi.states[stage.0 as usize].transitions {
                let literals = transition.guard.iter();
                let literals = literals.map(|&(at, truth)| {
                    if truth {
                        atoms[at].clone()
                    } else {
                        atoms[at].not()
                    }
                });
                let guard = Term::all([ready.clone(), defined.clone()].into_iter().chain(literals));
                for (also, next) in self.stages_after(&buchi, stage, transition) {
                    self.spend(guard.size());
                    (self.out).line(format_args!(
                        ":: {} -> goto {}",
                        guard.and(&also).bare(),
                        label(&buchi, next)
                    ));
                    pending
                        .extend((next.0 != Buchi::SETTLED && known.insert(next)).then_some(next));
                }
            }
            self.out.line("fi;");
        }
        self.out.line("broken: assert(false)");
        self.out.close("}");
    }

    /// Gives each atom a name, and says when all are defined.
    fn atoms(&mut self, watch: &Watch, first_probe: usize) -> (Vec<Term>, Term) {
        for (bit, probe) in (first_probe..).zip(&watch.probes) {
            let stations = probe
                .stations
                .iter()
                .map(|it| self.by_rest(it.thread, &it.at_rest));
            let holds = Term::any(Vec::from_iter(stations)).or(&Term::flag(format!("seen[{bit}]")));
            let name = self.define("is", &probe.name, holds);
            self.bind(probe.slot, name);
        }
        let values = Vec::from_iter(watch.atoms.iter().map(|atom| self.eval(atom)));
        let defined = Term::all(values.iter().map(|value| value.defined.clone()));
        let name = &watch.property.name.text;
        let atoms = values
            .into_iter()
            .map(|value| self.define("part", name, value.term));
        (atoms.collect(), defined)
    }

    fn define(&mut self, prefix: &str, name: &str, truth: Term) -> Term {
        let name = self.storage.names.fresh(prefix, name);
        self.out
            .line(format_args!("#define {name} ({})", truth.bare()));
        Term::flag(name)
    }

    /// Each with what must hold besides the transition's guard.
    fn stages_after(
        &self,
        buchi: &Buchi,
        (_, done): Stage,
        transition: &Transition,
    ) -> Vec<(Term, Stage)> {
        let (to, all) = (transition.to, buchi.untils.len());
        if to == Buchi::SETTLED || !buchi.states[to as usize].can_recur {
            return vec![(Term::truth(true), (to, 0))];
        }
        let from = if done > all { 0 } else { done };
        let is_put_off = |&at: &usize| transition.postponed.contains(&buchi.untils[at]);
        match (from..all).find(is_put_off) {
            Some(waiting) => vec![(Term::truth(true), (to, waiting))],
            None => vec![
                (self.is_fair(), (to, all + 1)),
                (self.is_fair().not(), (to, all)),
            ],
        }
    }
}

fn label(buchi: &Buchi, (state, done): Stage) -> String {
    match state {
        Buchi::SETTLED => "broken".into(),
        _ if done > buchi.untils.len() => format!("accept{state}"),
        _ => format!("state{state}_{done}"),
    }
}

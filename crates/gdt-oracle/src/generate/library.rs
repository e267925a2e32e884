//! Random libraries, and designs that use them as the proof of a library assumes.

use std::collections::BTreeMap;

use fastrand::Rng;
use gdt_core::design::*;
use gdt_core::fault::FaultKind;
use gdt_core::print;

use super::draft::Draft;
use super::mutate::tokens;
use super::writer::Writer;
use super::{FULL, Mix, Sample};
use crate::interpreter::{Fault, Search};

/// A file with no agents.
pub struct Library {
    pub origin: String,
    pub text: String,
}

/// Who is in a design that uses a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Company {
    /// One agent, which passes only its own variables.
    Alone,
    /// One agent, and another that changes what it can while it keeps the claims.
    Rival,
    /// Two agents that use the trees.
    Pair,
}

impl Mix {
    /// First one whose trees are right in the few uses that are tried, and then some near misses.
    pub fn library(&self, seed: u64) -> Vec<Library> {
        let mut rng = Rng::with_seed(seed);
        let origin = format!("mix {}, seed {seed}", self.name);
        loop {
            let mut draft = Draft::parse(&Writer::new(self, rng.fork()).library());
            if mend(&mut draft, &origin).is_some() {
                let mut others = draft.other_wordings();
                rng.shuffle(&mut others);
                let texts = [draft.text()]
                    .into_iter()
                    .chain(others.into_iter().map(|it| it.1));
                let each = texts.enumerate().map(|(number, text)| Library {
                    origin: format!("{origin}, wording {number}"),
                    text,
                });
                return each.collect();
            }
        }
    }
}

fn mend(draft: &mut Draft, origin: &str) -> Option<()> {
    loop {
        let (origin, text) = (origin.to_owned(), draft.text());
        let library = Library { origin, text };
        let mut lines = BTreeMap::new();
        for tree in 0..crate::load(&library.text).ok()?.trees.len() {
            let search = Search {
                past_faults: true,
                ..FULL
            };
            let sample = library.used(Company::Rival, tree as u64, search);
            let faults = library.faults_in(&sample).into_iter();
            lines.extend(faults.map(|it| (sample.design.sources.line(it.span), it.kind)));
        }
        if lines.is_empty() {
            return Some(());
        }
        draft.strike_out(&lines).then_some(())?;
    }
}

impl Writer<'_> {
    fn library(mut self) -> String {
        (self.is_team, self.has_parameter) = (true, false);
        let environment = self.environment(&[]);
        for _ in 0..self.rng.u8(1..=2) {
            self.new_tree(self.mix.depth, true);
        }
        format!(
            "enum Mode {{ idle, busy, done }}\ntype Slot = 0..1;\n{environment}{}",
            self.top_level
        )
    }
}

impl Library {
    /// A design that uses it and meets a fault in its text, if this seed gives one.
    pub fn wrong_use(&self, company: Company, seed: u64) -> Option<Sample> {
        Some(self.used(company, seed, FULL)).filter(|it| !self.faults_in(it).is_empty())
    }

    /// The seed also counts through the trees, for the first user.
    fn used(&self, company: Company, seed: u64, search: Search) -> Sample {
        let design = crate::load(&self.text).expect("a library is well formed");
        let (mut rng, trees) = (Rng::with_seed(seed), design.trees.len());
        let mut text = self.text.clone();
        text += &self.user(&design, "First", seed as usize % trees, company, &mut rng);
        match company {
            Company::Alone => {}
            Company::Rival => text += &rival(&design),
            Company::Pair => {
                text += &self.user(&design, "Second", rng.usize(..trees), company, &mut rng)
            }
        }
        let origin = format!("{}, {company:?} {seed}", self.origin);
        Sample::new(origin, text.clone(), search)
            .unwrap_or_else(|errors| panic!("{errors}\n{text}"))
    }

    /// Whether an assumed end can come about is a question for the design that uses a tree.
    fn faults_in(&self, sample: &Sample) -> Vec<Fault> {
        let is_assumed = |fault: &Fault| {
            let mut nodes = sample
                .design
                .nodes
                .iter()
                .filter(|it| it.span == fault.span);
            fault.kind == FaultKind::Termination
                && nodes.any(|node| match &node.kind {
                    NodeKind::Await(wait) => matches!(wait.helper, Helper::World),
                    NodeKind::Iter(iter) => matches!(iter.variant, Variant::Assumed),
                    _ => false,
                })
        };
        let faults = sample.findings.faults.iter().copied();
        let own = faults.filter(|it| (it.span.start as usize) < self.text.len() && !is_assumed(it));
        own.collect()
    }

    fn user(
        &self,
        design: &Design,
        name: &str,
        tree: usize,
        company: Company,
        rng: &mut Rng,
    ) -> String {
        let shared = Vec::from_iter(
            design
                .variables
                .iter()
                .filter(|it| it.owner.is_environment()),
        );
        let tree = &design.trees[tree];
        // Only the checker knows which variables may be passed, so a choice may need another try.
        for tries_left in (0..4).rev() {
            let (mut own, mut picks, mut arguments, mut passed) =
                (String::new(), Vec::new(), Vec::new(), BTreeMap::new());
            for parameter in &tree.parameters {
                arguments.push(match parameter {
                    &TreeParameter::Value(binder) => {
                        let Binder { name, ty } = &design[binder];
                        picks.push(format!("pick {}: {} {{ ", name.text, print::ty(design, ty)));
                        name.text.clone()
                    }
                    &TreeParameter::Variable(var) => {
                        let Variable {
                            name, ty, owner, ..
                        } = &design[var];
                        let ty = print::ty(design, ty);
                        let alike = Vec::from_iter(
                            shared.iter().filter(|it| print::ty(design, &it.ty) == ty),
                        );
                        let may_share =
                            matches!(owner, Owner::EnvParameter(_)) && company != Company::Alone;
                        match rng.choice(alike).filter(|_| may_share && tries_left > 0) {
                            Some(it) => _ = passed.insert(&*name.text, &*it.name.text),
                            None => own += &format!("var {}: {ty}; ", name.text),
                        }
                        passed
                            .get(&*name.text)
                            .copied()
                            .unwrap_or(&name.text)
                            .to_owned()
                    }
                    TreeParameter::Plan(_) => ["{ skip; }", "{ check false; }", "{ skip; skip; }"]
                        [rng.usize(..3)]
                    .to_owned(),
                });
            }
            let invariants = tree
                .claims
                .iter()
                .filter(|it| it.kind == ClaimKind::Invariant);
            let needed = tree
                .pre
                .iter()
                .chain(invariants.map(|it| &it.condition.expr));
            let mut guard =
                String::from_iter(needed.map(|it| format!("({}) && ", print::expr(design, it))))
                    + "true";
            for (start, token) in tokens(&guard.clone()).into_iter().rev() {
                if let Some(actual) = passed.get(token) {
                    guard.replace_range(start..start + token.len(), actual);
                }
            }
            let call = format!(
                "if {guard} {{ use {}({}); }}",
                tree.name.text,
                arguments.join(", ")
            );
            let text = format!(
                "agent {name} {{ {own}behaviour {{ {}{call}{} }} }}\n",
                picks.concat(),
                " }".repeat(picks.len())
            );
            if tries_left == 0 || crate::load(&(self.text.clone() + &text)).is_ok() {
                return text;
            }
        }
        unreachable!("the last try passes only its own variables")
    }
}

fn rival(design: &Design) -> String {
    let shared = design
        .variables
        .iter()
        .filter(|it| it.owner == Owner::Shared);
    let names = Vec::from_iter(shared.map(|it| &*it.name.text));
    let kept = design.claims.iter().map(|claim| {
        let text = print::expr(design, &claim.condition.expr);
        match (claim.kind, claim.condition.relational) {
            (ClaimKind::Invariant, _) if !claim.condition.expr.variables(design).is_empty() => {
                format!("({text})' && ")
            }
            (ClaimKind::Stable, true) => format!("({text}) && "),
            (ClaimKind::Stable, false) if !claim.condition.expr.variables(design).is_empty() => {
                format!("(({text}) ==> ({text})') && ")
            }
            _ => String::new(),
        }
    });
    let post = format!("{}{1}' == {1}'", String::from_iter(kept), names[0]);
    let action = format!(
        "action meddle {{ changes {}; post {post}; }}",
        names.join(", ")
    );
    format!("agent Rival {{ {action} behaviour {{ do meddle; }} }}\n")
}

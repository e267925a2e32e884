//! Obligations, and how a walk's requirements become them.

use std::sync::OnceLock;

use gdt_core::design::{BinderId, NodeId};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Hints, Member, Need, Part, Site, State, Survey, Unit, Walk};
use gdt_core::logic::Term;
use gdt_core::source::Span;
use rustc_hash::FxHashMap;

use crate::slice::Slicer;
use crate::{naming, wording};

/// The parts follow from the state if and only if the state's facts and `denied` cannot all hold.
#[derive(Clone, Debug)]
pub struct Sequent {
    pub state: State,
    pub parts: Vec<Part>,
    pub denied: Term,
    pub binders: Vec<(BinderId, Term)>,
    /// Whose variables a counterexample shows as "own".
    pub member: Member,
}

impl Sequent {
    pub(crate) fn new(
        walk: &mut Walk,
        state: State,
        parts: Vec<Part>,
        binders: Vec<(BinderId, Term)>,
        member: Member,
    ) -> Self {
        let holds = walk.all(&parts);
        Self {
            denied: walk.terms().not(holds),
            state,
            parts,
            binders,
            member,
        }
    }

    /// It holds by its form alone.
    pub fn is_trivial(&self) -> bool {
        self.state.dead || self.denied == Term::FALSE
    }
}

/// What an obligation is about.
#[derive(Clone, Debug)]
pub(crate) enum Topic {
    Need(Need),
    Team {
        kind: FaultKind,
        subject: String,
        statement: String,
        help: String,
    },
}

/// One entailment, or several where a place is reached in several ways. All must hold.
#[derive(Clone, Debug)]
pub struct Obligation {
    /// `Agent.goal/kind`, then what tells it from the others there. Edits elsewhere leave it alone.
    pub id: String,
    pub kind: FaultKind,
    pub span: Span,
    /// The innermost goal around it, and that around each `use` that leads there.
    pub goals: Vec<NodeId>,
    pub sequents: Vec<Sequent>,
    /// If not, a counterexample to it shows nothing.
    pub exact: bool,
    pub(crate) topic: Topic,
}

impl Obligation {
    /// `None` for a deadlock or the end of a wait.
    pub fn need(&self) -> Option<Need> {
        match self.topic {
            Topic::Need(need) => Some(need),
            Topic::Team { .. } => None,
        }
    }
}

/// A sequent, before those of one obligation are put together.
#[derive(Clone)]
pub(crate) struct Draft {
    pub unit: Unit,
    pub site: Site,
    pub span: Span,
    pub topic: Topic,
    pub sequent: Sequent,
    pub exact: bool,
}

/// The obligations of one walk, whose terms they are made of.
pub struct Obligations<'s> {
    pub walk: Walk<'s>,
    pub list: Vec<Obligation>,
    pub(crate) slicer: OnceLock<Slicer>,
}

impl<'s> Obligations<'s> {
    pub fn of_unit(survey: &'s Survey<'s>, hints: &'s Hints, unit: Unit) -> Self {
        let mut walk = Walk::of(survey, hints, unit);
        let member = walk.actor();
        // Whoever works the switches reads the requirements too.
        let requirements = if hints.switchable {
            walk.records.requirements.clone()
        } else {
            std::mem::take(&mut walk.records.requirements)
        };
        let drafts = requirements.into_iter().map(|required| Draft {
            unit,
            site: required.site,
            span: required.span,
            topic: Topic::Need(required.need),
            sequent: Sequent::new(
                &mut walk,
                required.state,
                required.parts,
                required.binders,
                member,
            ),
            exact: required.exact,
        });
        let drafts = drafts.collect();
        Self::gather(walk, drafts)
    }

    pub(crate) fn gather(walk: Walk<'s>, drafts: Vec<Draft>) -> Self {
        let mut list: Vec<Obligation> = Vec::with_capacity(drafts.len());
        // For each name, the obligations that want it, by the text that they are about.
        let mut wanting: FxHashMap<String, FxHashMap<(Span, Site, String), usize>> =
            FxHashMap::default();
        for Draft {
            unit,
            site,
            span,
            topic,
            sequent,
            exact,
        } in drafts
        {
            let (kind, subject) = wording::title(walk.survey, &topic);
            let mut id = naming::id(walk.design, unit, &site, kind, &subject);
            let namesakes = wanting.entry(id.clone()).or_default();
            let statement = match &topic {
                Topic::Team { statement, .. } => statement.clone(),
                Topic::Need(_) => String::new(),
            };
            let around = site.uses.iter().map(|&(goal, _)| goal);
            let goals = around.chain([site.goal]).flatten().collect();
            let position = *namesakes
                .entry((span, site, statement))
                .or_insert(list.len());
            if position == list.len() {
                if namesakes.len() > 1 {
                    id = format!("{id}#{}", namesakes.len());
                }
                list.push(Obligation {
                    id,
                    kind,
                    span,
                    goals,
                    sequents: Vec::new(),
                    exact,
                    topic,
                });
            }
            list[position].exact &= exact;
            list[position].sequents.push(sequent);
        }
        // With nothing to carry the doubt, the walk would count as proved.
        if list.is_empty() && walk.doubt().is_some() {
            let (kind, span) = (
                FaultKind::Defined,
                walk.lowering.inexpressible.unwrap_or_default(),
            );
            let id = naming::id(walk.design, walk.unit, &Site::default(), kind, "");
            list.push(Obligation {
                id,
                kind,
                span,
                goals: Vec::new(),
                sequents: Vec::new(),
                exact: false,
                topic: Topic::Need(Need::Defined),
            });
        }
        Self {
            walk,
            list,
            slicer: OnceLock::new(),
        }
    }

    /// What was to be shown, as a clause.
    pub fn statement(&self, obligation: &Obligation) -> String {
        wording::statement(self.walk.survey, obligation)
    }

    /// What to try if it fails.
    pub fn help(&self, obligation: &Obligation) -> String {
        wording::help(self.walk.survey, obligation)
    }

    /// All the facts that a counterexample must satisfy.
    pub fn whole_query(&self, sequent: &Sequent) -> Vec<Term> {
        let mut facts = self.walk.history.facts(&sequent.state);
        facts.push(sequent.denied);
        facts.retain(|&fact| fact != Term::TRUE);
        facts
    }
}

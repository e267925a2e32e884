//! What the tree proof leaves open goes to the methods that see a part of the design as a whole.
//!
//! Each method is given a [`Problem`], and says what it has [`Established`]. The cheap work comes
//! before the tree proof guesses, and the rest after it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use gdt_automata::machine::Fault;
use gdt_automata::run::Run;
use gdt_core::design::{AgentId, Design, NodeId, NodeKind, Variant};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Need, Survey};
use gdt_po::Obligation;

use super::discharge::Status;
use super::methods::{Aspect, Established, Method};
use super::parts::Part;
use super::{Discharged, Discharger, Request, exhaust, fairness, induct};
use crate::witness::{self, Parameters, Refutations, Stop};

/// What a method is asked about one part of a design.
pub(crate) struct Problem<'a> {
    /// See [`Part::design`].
    pub design: &'a Design,
    pub agents: &'a [AgentId],
    /// The goals and plans of those agents, and of their trees.
    pub nodes: &'a BTreeSet<NodeId>,
    /// The part's other aspects are established, each on condition of those that it may assume.
    pub open: &'a BTreeSet<Aspect>,
    pub discharger: Discharger<'a>,
    pub request: &'a Request,
}

/// What has come of a part.
pub(crate) struct Standing {
    pub part: Part,
    pub nodes: BTreeSet<NodeId>,
    /// What no whole-system method has established, less what the tree proof has in the end.
    pub open: BTreeSet<Aspect>,
    pub closed: BTreeMap<Aspect, Method>,
    /// Of each method that was tried.
    pub results: BTreeMap<Method, Established>,
    pub refutations: Refutations,
    /// Some `from world` wait is shown never to end once it has begun.
    has_hopeless_wait: bool,
}

impl Standing {
    /// No run meets a fault.
    pub fn is_right(&self) -> bool {
        self.refutations.faults.is_empty()
            && !self.open.iter().any(|it| it.is_about_faults())
            && !self.may_hang()
    }

    /// It is too much to assume that the assumptions are possible.
    pub fn may_hang(&self) -> bool {
        self.has_hopeless_wait && self.open.contains(&Aspect::Fairness)
    }

    pub fn refute(&mut self, design: &Design, found: Refutations) {
        self.refutations.absorb(found, self.part.names(design));
        for &position in self.refutations.breaches.keys() {
            self.open.remove(&Aspect::Property(position));
        }
    }

    /// Why more work might have proved what is open.
    pub fn limits(&self) -> impl Iterator<Item = &String> {
        let is_open = self.open.iter().any(|&it| it != Aspect::Fairness);
        let results = self.results.values().filter(move |_| is_open);
        results.flat_map(|it| &it.limit)
    }
}

impl Aspect {
    pub fn is_about_faults(self) -> bool {
        match self {
            Aspect::Start | Aspect::Safety | Aspect::Loop(_) | Aspect::Waits => true,
            Aspect::Property(_) | Aspect::Fairness => false,
        }
    }
}

/// A part that is being worked on.
pub(super) struct System<'a> {
    survey: &'a Survey<'a>,
    discharger: Discharger<'a>,
    request: &'a Request,
    design: OnceCell<Cow<'a, Design>>,
    has_searched: bool,
    /// How many states the last try of [`Method::Exhaust`] had, and what stopped it.
    stopped: Option<(usize, Stop)>,
    standing: Standing,
}

impl<'a> System<'a> {
    pub fn new(
        part: Part,
        survey: &'a Survey<'a>,
        discharger: Discharger<'a>,
        request: &'a Request,
    ) -> Self {
        let (design, nodes) = (survey.design, part.nodes(survey));
        let mut open = BTreeSet::from([Aspect::Start, Aspect::Safety, Aspect::Waits]);
        open.extend(unranked_loops(design, &nodes).map(Aspect::Loop));
        let properties = part.properties.iter().copied();
        let properties = properties.filter(|&it| request.asks_for(&design.properties[it]));
        open.extend(properties.map(Aspect::Property));
        if fairness::assumptions(design, &part.agents, &nodes)
            .next()
            .is_some()
        {
            open.insert(Aspect::Fairness);
        }
        Self {
            survey,
            discharger,
            request,
            design: OnceCell::new(),
            has_searched: false,
            stopped: None,
            standing: Standing {
                part,
                nodes,
                open,
                closed: BTreeMap::new(),
                results: BTreeMap::new(),
                refutations: Refutations::default(),
                has_hopeless_wait: false,
            },
        }
    }

    pub fn agents(&self) -> &[AgentId] {
        &self.standing.part.agents
    }

    /// How many goals and plans it has.
    pub fn size(&self) -> usize {
        self.standing.nodes.len()
    }

    /// A run meets a fault.
    pub fn is_wrong(&self) -> bool {
        !self.standing.refutations.faults.is_empty()
    }

    pub fn is_right(&self) -> bool {
        self.standing.is_right()
    }

    fn problem(&self) -> Problem<'_> {
        let Standing {
            part, nodes, open, ..
        } = &self.standing;
        Problem {
            design: self.design.get_or_init(|| part.design(self.survey.design)),
            agents: &part.agents,
            nodes,
            open,
            discharger: self.discharger,
            request: self.request,
        }
    }

    /// Those that some run is known to meet.
    pub fn faults(&self) -> impl Iterator<Item = Fault> {
        self.standing
            .refutations
            .faults
            .iter()
            .filter_map(Run::fault)
    }

    /// The cheapest search for a failing run.
    pub fn walk_briefly(&mut self) {
        if self.request.may_search() {
            let found = witness::walk_briefly(&self.problem());
            self.standing.refute(self.survey.design, found);
        }
    }

    /// Looks for a failing run, briefly and once. If that sees every run, it is a proof.
    pub fn search_briefly(&mut self) {
        if std::mem::replace(&mut self.has_searched, true) || !self.request.may_search() {
            return;
        }
        if self.request.uses(Method::Exhaust) {
            self.exhaust(exhaust::SHORT);
        }
        if !self.is_wrong() && !self.standing.open.is_empty() {
            let found = witness::search_briefly(&self.problem(), &self.standing.refutations);
            self.standing.refute(self.survey.design, found);
        }
    }

    fn exhaust(&mut self, states: usize) {
        let states = states.min(self.request.search_states);
        if let Some(outcome) = exhaust::exhaust(&self.problem(), states) {
            self.stopped = outcome.stop.map(|stop| (states, stop));
            self.standing
                .refute(self.survey.design, outcome.refutations);
            self.establish(Method::Exhaust, outcome.established);
        }
    }

    /// Tries again, if these are more states and states were all that it lacked.
    fn exhaust_further(&mut self, states: usize) {
        let is_more = |(before, stop): (usize, Stop)| states > before && stop.is_for_states();
        if self.stopped.is_some_and(is_more) && !self.standing.open.is_empty() && !self.is_wrong() {
            self.exhaust(states);
        }
    }

    fn establish(&mut self, method: Method, established: Established) {
        for &aspect in &established.aspects {
            self.close(aspect, method);
        }
        self.standing.results.insert(method, established);
    }

    fn close(&mut self, aspect: Aspect, method: Method) {
        if self.standing.open.remove(&aspect) {
            self.standing.closed.insert(aspect, method);
        }
    }

    /// Whether a long attempt could still change the verdict.
    fn is_worth_trying(&self) -> bool {
        let mut open = self.standing.open.iter();
        open.any(|&it| it != Aspect::Fairness)
            && !self.is_wrong()
            && !self.discharger.progress.is_cancelled()
    }

    /// Takes over from the tree proof, whose walks these are. It may be called again with better ones.
    pub fn take_over(&mut self, teams: &[Vec<Discharged>], common: &[Discharged]) {
        let walks = Vec::from_iter(teams.iter().flatten().chain(common));
        self.credit_tree_proof(&walks);
        let suspects = self.argue_fairness(&walks);
        if !self.standing.open.is_empty() {
            self.search_briefly();
        }
        if self.request.may_search()
            && self.standing.open.contains(&Aspect::Fairness)
            && !self.is_wrong()
        {
            let found = witness::search_at(&self.problem(), &self.standing.refutations, &suspects);
            self.standing.refute(self.survey.design, found);
        }
        if self.stopped.is_some_and(|(_, stop)| stop.is_finite) {
            self.exhaust_further(self.request.search_states / 10);
        }
        // A second result would take the place of the facts and queries that the first rests on.
        let has_inducted = self
            .standing
            .closed
            .values()
            .any(|&it| it == Method::Induct);
        let may_induct = self.request.uses(Method::Induct) && !self.agents().is_empty();
        if may_induct && !has_inducted && self.is_worth_trying() {
            self.establish(Method::Induct, induct::induct(&self.problem()));
        }
        if self.is_worth_trying() || self.standing.may_hang() {
            self.exhaust_further(self.request.search_states);
        }
    }

    /// Marks in the tree proof's walks what the other methods have closed.
    pub fn finish(self, teams: &mut [Vec<Discharged>], common: &mut [Discharged]) -> Standing {
        teams.iter_mut().flatten().for_each(|walk| self.mark(walk));
        common.iter_mut().for_each(|walk| self.mark(walk));
        self.standing
    }

    /// A walk assumes each condition of safety once it has required it, and no other. So its
    /// obligations of one aspect lean on nothing but the aspects that this one may assume.
    fn credit_tree_proof(&mut self, walks: &[&Discharged]) {
        let is_doubtful =
            |walk: &&Discharged| walk.is_partial || walk.obligations.walk.doubt().is_some();
        if walks.iter().any(is_doubtful) {
            return;
        }
        let mut shown: BTreeSet<Aspect> = match self.request.uses(Method::Tree) {
            true => self
                .standing
                .closed
                .keys()
                .chain(&self.standing.open)
                .copied()
                .collect(),
            false => BTreeSet::from([Aspect::Start]),
        };
        shown.retain(|aspect| aspect.is_about_faults());
        for (obligation, outcome) in walks.iter().flat_map(|walk| walk.each()) {
            if !outcome.is_proved() {
                for aspect in self.aspects_of(obligation) {
                    shown.remove(&aspect);
                }
            }
        }
        for aspect in shown {
            self.standing.open.remove(&aspect);
            self.standing.closed.insert(aspect, Method::Tree);
        }
    }

    /// If the argument fails, it gives parameter values at which to look for a breach.
    fn argue_fairness(&mut self, walks: &[&Discharged]) -> Vec<Parameters> {
        let Standing {
            part, nodes, open, ..
        } = &self.standing;
        if !open.contains(&Aspect::Fairness) || !self.request.uses(Method::Tree) || self.is_wrong()
        {
            return Vec::new();
        }
        let argued = fairness::world_can_end_each_wait(
            self.survey,
            &part.agents,
            nodes,
            walks,
            self.discharger,
        );
        let Err(suspects) = argued else {
            self.close(Aspect::Fairness, Method::Tree);
            return Vec::new();
        };
        let hopeless = fairness::hopeless_waits(walks, nodes, self.discharger);
        self.standing.has_hopeless_wait = !hopeless.is_empty();
        [hopeless, suspects].concat()
    }

    /// Those that the tree proof does not establish without this obligation.
    fn aspects_of(&self, obligation: &Obligation) -> Vec<Aspect> {
        let design = self.survey.design;
        let loops = || unranked_loops(design, &self.standing.nodes);
        match (obligation.need(), obligation.kind) {
            (_, FaultKind::Vacuity) => vec![Aspect::Start],
            (Some(Need::NoFurtherRound | Need::GuessedVariantFalls), _) => {
                let its = loops().filter(|&node| design[node].span == obligation.span);
                match Vec::from_iter(its.map(Aspect::Loop)) {
                    none if none.is_empty() => {
                        loops().map(Aspect::Loop).chain([Aspect::Waits]).collect()
                    }
                    its => its,
                }
            }
            (_, FaultKind::Starvation) | (None, FaultKind::Termination) => vec![Aspect::Waits],
            // The argument for a wait takes it that no ring of locks forms, which is more than safety.
            (None, _) => vec![Aspect::Safety, Aspect::Waits],
            (Some(_), _) => vec![Aspect::Safety],
        }
    }

    fn mark(&self, walk: &mut Discharged) {
        let Standing { open, closed, .. } = &self.standing;
        let is_cut_short = self.standing.limits().next().is_some();
        let is_doubtful = walk.obligations.walk.doubt().is_some();
        for (obligation, outcome) in walk.obligations.list.iter().zip(&mut walk.outcomes) {
            if outcome.is_proved() {
                continue;
            }
            let aspects = self.aspects_of(obligation);
            let methods = aspects.iter().map(|aspect| closed.get(aspect));
            let method = methods.collect::<Option<BTreeSet<_>>>();
            // A proof of anything else counts only beside one of safety.
            let counts = !self.is_wrong()
                && !open.contains(&Aspect::Safety)
                && (!is_doubtful || self.is_right());
            match method.and_then(|mut all| all.pop_last()) {
                Some(&method) if counts => {
                    (outcome.status, outcome.method) = (Status::Proved, method);
                    outcome.cached = false;
                }
                _ => outcome.is_cut_short |= is_cut_short && aspects != [Aspect::Start],
            }
        }
    }
}

fn unranked_loops<'a>(
    design: &'a Design,
    nodes: &'a BTreeSet<NodeId>,
) -> impl Iterator<Item = NodeId> + 'a {
    nodes.iter().copied().filter(|&node| {
        matches!(&design[node].kind, NodeKind::Iter(iter) if matches!(iter.variant, Variant::Missing))
    })
}

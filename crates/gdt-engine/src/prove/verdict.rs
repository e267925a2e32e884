//! One verdict, from the obligations, the properties and the runs that were found.

use std::collections::{BTreeMap, BTreeSet};

use gdt_core::codes;
use gdt_core::design::{Design, NodeId};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::print;

use super::methods::{Aspect, Method};
use super::report::{MethodReport, PropertyReport, Report};
use super::system::{Problem, Standing};
use super::{Discharger, Request, Verdict, fairness};
use crate::witness;

impl Report {
    /// Adds what has come of the parts to a report of the obligations alone.
    pub(super) fn decide(
        &mut self,
        design: &Design,
        mut parts: Vec<Standing>,
        request: &Request,
        discharger: Discharger,
    ) {
        if request.may_search() && parts.iter().all(|it| it.refutations.faults.is_empty()) {
            for standing in &mut parts {
                self.search_further(design, standing, request, discharger);
            }
        }
        self.add_runs(design, &parts);
        self.add_properties(design, &parts, request);
        self.add_labels(design, &parts);
        self.add_methods(&parts);

        let is_wrong = !self.runs.is_empty();
        self.guessing_timed_out &= !is_wrong && self.count(Verdict::Failed) > 0;
        if is_wrong {
            // Its run says more.
            self.warnings.retain(|it| it.code != codes::ENDLESS_WAIT);
        } else {
            let limits = parts.iter().flat_map(Standing::limits).cloned();
            self.limits = Vec::from_iter(BTreeSet::from_iter(limits));
            // A counterexample is the last word only if no method was cut short.
            for obligation in &mut self.obligations {
                if obligation.status == Verdict::Failed && obligation.is_cut_short {
                    obligation.status = Verdict::Unknown;
                }
            }
        }
        if !is_wrong && parts.iter().any(Standing::may_hang) {
            let doubt = "a wait that nobody can end is a fault, unless no run gets there, and that is not shown";
            self.limits.push(doubt.into());
        }
        if self.guessing_timed_out {
            let advice = "guessing met its limit: a longer `--timeout` raises that";
            self.limits.push(advice.into());
        }
        let of_parts = parts.iter().map(|it| match (is_wrong, it.is_right()) {
            (true, _) => Verdict::Failed,
            (false, true) => Verdict::Proved,
            (false, false) => Verdict::Unknown,
        });
        let of_faults = (self.obligations.iter().map(|it| it.status)).chain(of_parts);
        let of_faults = of_faults.max().unwrap_or(Verdict::Proved);
        self.is_free_of_faults = of_faults == Verdict::Proved;
        let verdicts = self.properties.iter().map(|it| it.verdict);
        self.verdict = verdicts.fold(of_faults, Verdict::max);

        for standing in parts
            .iter()
            .filter(|it| it.open.contains(&Aspect::Fairness))
        {
            let sentence = only_assumed(design, standing);
            self.assumptions.insert(self.common_assumptions, sentence);
            self.common_assumptions += 1;
        }
    }

    fn search_further(
        &self,
        whole: &Design,
        standing: &mut Standing,
        request: &Request,
        discharger: Discharger,
    ) {
        if standing.open.iter().all(|&it| it == Aspect::Fairness) {
            return;
        }
        let Standing { part, nodes, .. } = standing;
        let problem = Problem {
            design: &part.design(whole),
            agents: &part.agents,
            nodes,
            open: &standing.open,
            discharger,
            request,
        };
        let open = self.obligations.iter();
        let failed = Vec::from_iter(open.filter(|it| it.status == Verdict::Failed));
        let found = witness::search_further(&problem, &standing.refutations, &failed);
        standing.refute(whole, found);
    }

    fn add_runs(&mut self, design: &Design, parts: &[Standing]) {
        let runs = parts.iter().flat_map(|it| &it.refutations.faults).cloned();
        self.runs = witness::blame(design, &self.obligations, runs);
        for witness in &self.runs {
            match witness.obligation {
                Some(position) => self.obligations[position].status = Verdict::Failed,
                None => self.refutations.extend(witness.run.diagnostic.clone()),
            }
        }
    }

    fn add_properties(&mut self, design: &Design, parts: &[Standing], request: &Request) {
        let each = parts.iter().flat_map(|standing| {
            let positions = standing.part.properties.iter();
            positions.map(move |&position| (position, standing))
        });
        for (position, standing) in BTreeMap::from_iter(each) {
            let property = &design.properties[position];
            let name = property.name.text.clone();
            if !request.asks_for(property) {
                self.properties_left_out.push(name);
                continue;
            }
            let breach = standing.refutations.breaches.get(&position).cloned();
            // A run is not followed past a fault, so in a wrong design anything may seem to hold.
            let method = standing.closed.get(&Aspect::Property(position));
            let method = method.copied().filter(|_| standing.is_right());
            let verdict = match (&breach, method) {
                (Some(_), _) => Verdict::Failed,
                (None, Some(_)) => Verdict::Proved,
                (None, None) => Verdict::Unknown,
            };
            self.refutations
                .extend(breach.iter().flat_map(|it| it.breach.clone()));
            if verdict == Verdict::Unknown && standing.is_right() {
                let message = format!(
                    "cannot decide whether {} `{name}` holds",
                    property.keyword()
                );
                let help = match request.uses(Method::Exhaust) {
                    false if property.is_invariant => "it takes the method `exhaust` or `induct`",
                    true if property.is_invariant => {
                        "add the invariants that it rests on, or fix the parameters with `--set`"
                    }
                    true if design.params.iter().any(|it| it.fixed.is_none()) => {
                        "`--set` fixes the parameters, and `--no-properties` leaves the properties out"
                    }
                    true => "`--no-properties` leaves the properties out",
                    false => {
                        "it takes the method `exhaust` or `induct`; `--no-properties` leaves the properties out"
                    }
                };
                let warning = Diagnostic::warning(codes::OBLIGATION_UNKNOWN, message).label(
                    property.span,
                    "not proved, and no run was found that breaks it",
                );
                self.warnings.push(warning.help(help));
            }
            self.properties.push(PropertyReport {
                name,
                verdict,
                line: design.sources.line(property.name.span),
                method,
                breach,
                position,
            });
        }
    }

    /// A goal of a tree never fails only if that is so in each part that uses the tree.
    fn add_labels(&mut self, design: &Design, parts: &[Standing]) {
        let mut never_fails: BTreeMap<NodeId, bool> = BTreeMap::new();
        for standing in parts {
            let results = || standing.results.values().filter(|_| standing.is_right());
            for node in &standing.nodes {
                let is_shown = results().any(|it| it.never_fail.contains(node));
                *never_fails.entry(*node).or_insert(true) &= is_shown;
            }
        }
        let is_shown = |node| never_fails.get(&node) == Some(&true);
        for goal in &mut self.goals {
            goal.ns |= goal.checked && is_shown(goal.node);
        }
        for (report, agent) in self.agents.iter_mut().zip(&design.agents) {
            report.ns |= agent.behaviours.iter().all(|it| is_shown(it.root));
        }
    }

    fn add_methods(&mut self, parts: &[Standing]) {
        for method in Method::ALL {
            let used = parts
                .iter()
                .filter(|it| it.closed.values().any(|&by| by == method));
            let results = Vec::from_iter(used.filter_map(|it| it.results.get(&method)));
            let is_its = |by: Option<Method>| by == Some(method);
            let properties = self.properties.iter().filter(|it| is_its(it.method));
            let report = MethodReport {
                method,
                obligations: self
                    .obligations
                    .iter()
                    .filter(|it| is_its(it.method))
                    .count(),
                properties: properties.map(|it| it.name.clone()).collect(),
                extent: results.iter().flat_map(|it| it.extent.clone()).collect(),
            };
            if report.obligations > 0 || !report.properties.is_empty() {
                self.found
                    .extend(results.iter().flat_map(|it| it.found.clone()));
                self.methods.push(report);
            }
        }
    }
}

fn only_assumed(design: &Design, standing: &Standing) -> String {
    const MOST_LISTED: usize = 8;
    let assumed = fairness::assumptions(design, &standing.part.agents, &standing.nodes);
    let lines = BTreeSet::from_iter(assumed.map(|(span, _)| span));
    let mut places = Vec::from_iter(lines.into_iter().map(|it| design.sources.place(it)));
    places.dedup();
    if places.len() > MOST_LISTED {
        let more = places.len() - MOST_LISTED + 1;
        places.splice(MOST_LISTED - 1.., [format!("{more} more")]);
    }
    let settings = standing.refutations.settings.iter().map(|values| {
        let open = values.iter().filter(|(id, _)| design[*id].fixed.is_none());
        let each = open
            .map(|(id, it)| format!("{} = {}", design[*id].name.text, print::value(design, it)));
        Vec::from_iter(each)
    });
    let settings = Vec::from_iter(settings);
    let search = match settings.first().map(Vec::len) {
        None => "no search was made".into(),
        Some(0) => "a search of some runs found no breach".into(),
        Some(1..=4) => {
            let each = Vec::from_iter(settings.iter().map(|it| it.join(", ")));
            format!("a search found no breach with {}", each.join("; "))
        }
        Some(_) => "a search at some small sizes found no breach".into(),
    };
    format!(
        "what is left to fairness ({}) can come about from every state: this is only assumed, and {search}",
        places.join(", ")
    )
}

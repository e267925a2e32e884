//! Proof by induction over a part's transition system.

use gdt_induct::{Proof, Task};

use super::listing::Listed;
use super::methods::{Aspect, Established};
use super::report::FoundFact;
use super::system::Problem;

pub(super) fn induct(problem: &Problem) -> Established {
    let mut task = Task {
        safety: problem.open.contains(&Aspect::Safety),
        loops: Default::default(),
        waits: problem.open.contains(&Aspect::Waits),
        properties: Vec::new(),
        wants_queries: problem.request.wants_queries,
        work: gdt_induct::WORK,
    };
    for aspect in problem.open {
        match *aspect {
            Aspect::Loop(node) => _ = task.loops.insert(node),
            Aspect::Property(position) => task.properties.push(position),
            Aspect::Start | Aspect::Safety | Aspect::Waits | Aspect::Fairness => {}
        }
    }
    let proof = gdt_induct::prove(problem.design, problem.discharger.solver, &task);
    established(problem, proof.unwrap_or_default())
}

fn established(problem: &Problem, proof: Proof) -> Established {
    let (design, mut all) = (problem.design, Established::default());
    all.aspects.extend(proof.safety.then_some(Aspect::Safety));
    all.aspects.extend(proof.waits.then_some(Aspect::Waits));
    all.aspects
        .extend(proof.loops.into_iter().map(Aspect::Loop));
    (all.aspects).extend(proof.properties.into_iter().map(Aspect::Property));
    let first = &design[problem.agents[0]].name;
    let found = proof.facts.into_iter().map(|formula| FoundFact {
        owner: super::found::TEAM.into(),
        text: format!("invariant {formula}"),
        line: design.sources.line(first.span),
        node: None,
    });
    let queries = (1..)
        .zip(proof.queries)
        .map(|(number, (statement, script))| Listed {
            id: format!("{}/induction#{number}", first.text),
            statement,
            texts: vec![script],
        });
    let counts = [(proof.invariants, "invariant"), (proof.rankings, "ranking")].into_iter();
    let counts = counts
        .filter(|it| it.0 > 0)
        .map(|(count, noun)| match count {
            1 => format!("1 {noun}"),
            _ => format!("{count} {noun}s"),
        });
    let extent = Vec::from_iter(counts).join(" and ");
    Established {
        never_fail: proof.never_fail,
        found: found.collect(),
        queries: queries.collect(),
        extent: Some(extent).filter(|it| !it.is_empty()),
        limit: proof.has_run_out.then(|| {
            "the search for an inductive invariant met its limit of work; an `invariant` of the \
             team that says why the design is right gives it a start"
                .into()
        }),
        ..all
    }
}

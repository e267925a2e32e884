//! Obligations written out: for a person, and for another solver.

use gdt_po::{Obligation, Obligations, Vocabulary};

use super::stages::{Conclude, Settled};
use super::{Discharged, Discharger, Method, Progress, Request, lemmas, settle};
use crate::{Design, Error};

/// One obligation, as text.
#[derive(Clone)]
pub struct Listed {
    pub id: String,
    pub statement: String,
    /// One for each way in which its place is reached.
    pub texts: Vec<String>,
}

type Write<'a> = &'a (dyn Fn(&Obligations, &Obligation, &Vocabulary) -> Vec<String> + Sync);

fn list(
    design: &Design,
    request: &Request,
    wanted: &(dyn Fn(&Obligation, Method) -> bool + Sync),
    write: Write,
    more: Conclude<Vec<Listed>>,
) -> Result<(Vec<Listed>, Settled), Error> {
    let of_walk = |walk: &Discharged| -> Vec<Listed> {
        let (all, mut vocabulary) = (&walk.obligations, None);
        let listed = walk
            .each()
            .filter(|(obligation, outcome)| wanted(obligation, outcome.method))
            .map(|(obligation, _)| Listed {
                id: obligation.id.clone(),
                statement: all.statement(obligation),
                texts: write(
                    all,
                    obligation,
                    vocabulary.get_or_insert_with(|| all.vocabulary()),
                ),
            });
        listed.collect()
    };
    let of_subject = |attempt: &[Discharged], discharger: Discharger| {
        let obligations = attempt.iter().flat_map(of_walk);
        Vec::from_iter(obligations.chain(more(attempt, discharger)))
    };
    let finish = |sections: Vec<Vec<Listed>>, settled, _: Discharger| (sections.concat(), settled);
    settle(design, request, &Progress::default(), &of_subject, finish)
}

/// The obligations whose ids start with `prefix`, as entailments.
pub fn entailments(design: &Design, request: &Request, prefix: &str) -> Result<Vec<Listed>, Error> {
    let (listed, _) = list(
        design,
        request,
        &|obligation, _| obligation.id.starts_with(prefix),
        &|all, obligation, vocabulary| {
            obligation
                .sequents
                .iter()
                .map(|sequent| all.entailment(sequent, vocabulary))
                .collect()
        },
        &|_, _| Vec::new(),
    )?;
    Ok(listed)
}

/// Each obligation and lemma as SMT-LIB scripts. It holds if and only if each is `unsat`. Those that
/// induction closed give way to its queries. A search has none, so it closes nothing here.
pub fn scripts(design: &Design, request: &Request) -> Result<Vec<Listed>, Error> {
    let mut request = request.clone();
    request.wants_queries = true;
    request.methods.retain(|&method| method != Method::Exhaust);
    let (mut listed, settled) = list(
        design,
        &request,
        &|_, method| method == Method::Tree,
        &|all, obligation, vocabulary| {
            // What could not be expressed must not come out as proved.
            if all.walk.doubt().is_some() {
                return vec![gdt_smt::script(&all.walk.lowering.terms, &[], &|_| None)];
            }
            let queries = obligation
                .sequents
                .iter()
                .map(|sequent| all.whole_query(sequent));
            queries
                .map(|facts| {
                    gdt_smt::script(&all.walk.lowering.terms, &facts, &|symbol| {
                        vocabulary.name(symbol)
                    })
                })
                .collect()
        },
        &lemmas::of,
    )?;
    let results = settled
        .parts
        .into_iter()
        .flat_map(|it| it.results.into_values());
    listed.extend(results.flat_map(|it| it.queries));
    Ok(listed)
}

//! Obligations written out: for a person, and for another solver.

use gdt_po::{Obligation, Obligations, Vocabulary};

use super::{Discharged, Progress, Request, settle};
use crate::{Design, Error};

/// One obligation, as text.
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
    wanted: &(dyn Fn(&str) -> bool + Sync),
    write: Write,
) -> Result<Vec<Listed>, Error> {
    let of_walk = |walk: &Discharged| -> Vec<Listed> {
        let (all, mut vocabulary) = (&walk.obligations, None);
        let listed = all
            .list
            .iter()
            .filter(|obligation| wanted(&obligation.id))
            .map(|obligation| Listed {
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
    let of_subject = |attempt: &[Discharged], _: super::Discharger| {
        attempt.iter().flat_map(of_walk).collect::<Vec<_>>()
    };
    let settled = settle(design, request, &Progress::default(), &of_subject)?;
    Ok(settled.sections.into_iter().flatten().collect())
}

/// The obligations whose ids start with `prefix`, as entailments.
pub fn entailments(design: &Design, request: &Request, prefix: &str) -> Result<Vec<Listed>, Error> {
    list(
        design,
        request,
        &|id| id.starts_with(prefix),
        &|all, obligation, vocabulary| {
            obligation
                .sequents
                .iter()
                .map(|sequent| all.entailment(sequent, vocabulary))
                .collect()
        },
    )
}

/// Each obligation as SMT-LIB scripts. It holds if and only if each is `unsat`.
pub fn scripts(design: &Design, request: &Request) -> Result<Vec<Listed>, Error> {
    list(
        design,
        request,
        &|_| true,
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
    )
}

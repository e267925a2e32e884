//! What a proof takes from the solver besides its obligations, as SMT-LIB scripts.

use std::sync::Mutex;

use gdt_core::design::ClaimKind;
use gdt_core::infer::{ClaimId, ClaimOwner, Survey, Unit};
use gdt_po::{Obligations, Refute, unit_name};

use super::listing::Listed;
use super::{Discharged, Discharger};

/// The lemmas behind a subject's walks. Those of the design's own claims come with the environment.
pub(super) fn of(attempt: &[Discharged], discharger: Discharger) -> Vec<Listed> {
    let (mut listed, mut team) = (Vec::new(), Vec::new());
    for discharged in attempt {
        let walk = &discharged.obligations.walk;
        if discharged.is_joint {
            listed.push(Listed {
                id: format!(
                    "{}/lemma:waits",
                    unit_name(walk.design, Unit::Agent(team[0]))
                ),
                statement:
                    "the cases that the arguments about its team's waits leave out cannot arise"
                        .into(),
                texts: refuted_by(discharger, |refute| {
                    Obligations::of_team(walk.survey, walk.hints, &team, refute);
                }),
            });
            continue;
        }
        let is_here = |&id: &ClaimId| {
            let known = walk.survey.claim(id);
            let home = if known.guessed {
                unit_of(known.owner)
            } else {
                Unit::Environment
            };
            known.relates_steps() && home == walk.unit
        };
        let claims = walk.survey.claim_ids().filter(is_here);
        listed.extend(claims.map(|id| of_claim(walk.survey, id, discharger)));
        if let Unit::Agent(agent) = walk.unit {
            team.push(agent);
        }
    }
    listed.retain(|lemma| !lemma.texts.is_empty());
    listed
}

fn unit_of(owner: ClaimOwner) -> Unit {
    match owner {
        ClaimOwner::Environment => Unit::Environment,
        ClaimOwner::Agent(agent) => Unit::Agent(agent),
        ClaimOwner::Tree(tree) => Unit::Tree(tree),
        ClaimOwner::Running(_) => unreachable!("a `during` has no lemma"),
    }
}

fn of_claim(survey: &Survey, id: ClaimId, discharger: Discharger) -> Listed {
    let (design, known) = (survey.design, survey.claim(id));
    let keyword = if known.kind() == ClaimKind::Rely {
        "rely"
    } else {
        "stable"
    };
    let name = known.claim.label.as_ref().map_or(keyword, |it| &it.text);
    let claim = match known.guessed {
        true => format!("a `{keyword}` that was found"),
        false => format!(
            "the `{keyword}` on {}",
            design.sources.place(known.claim.span)
        ),
    };
    Listed {
        id: format!("{}/lemma:{name}", unit_name(design, unit_of(known.owner))),
        statement: format!("what the proof uses of {claim} is reflexive and transitive"),
        texts: refuted_by(discharger, |refute| _ = survey.lemma(id, refute)),
    }
}

/// Makes an argument again, and gives the queries whose `unsat` it took.
fn refuted_by(discharger: Discharger, argue: impl FnOnce(Refute)) -> Vec<String> {
    let scripts = Mutex::new(Vec::new());
    argue(&|terms, facts| {
        let is_refuted = discharger.refutes(terms, facts);
        if is_refuted && let Ok(mut scripts) = scripts.lock() {
            scripts.push(gdt_smt::script(terms, facts, &|_| None));
        }
        is_refuted
    });
    let mut scripts = scripts.into_inner().unwrap_or_default();
    scripts.sort_unstable();
    scripts.dedup();
    scripts
}

//! What each obligation is called, what it says, and what to try when it fails.

use gdt_core::design::{ActionId, ClaimKind, Design, NodeKind};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Cause, ClaimId, ClaimOwner, Need, Survey};
use gdt_core::print;

use crate::obligation::{Obligation, Topic};

/// The kind of fault that it rules out, and a word that tells it from others of that kind.
pub(crate) fn title(survey: &Survey, topic: &Topic) -> (FaultKind, String) {
    let design = survey.design;
    let action = |id: ActionId| {
        design[id]
            .name
            .text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join("-")
    };
    let need = match topic {
        Topic::Need(need) => *need,
        Topic::Team { kind, subject, .. } => return (*kind, subject.clone()),
    };
    let when = |on_entry: bool| if on_entry { "entry" } else { "round" };
    match need {
        Need::ActionPre(id) => (design[id].pre_fault, action(id)),
        Need::TreePre(tree) => (FaultKind::Precondition, design[tree].name.text.clone()),
        Need::BehaviourPre { first_run: true } => (FaultKind::Precondition, "first-run".into()),
        Need::BehaviourPre { first_run: false } => (FaultKind::Precondition, "next-run".into()),
        Need::Satisfaction => (FaultKind::Satisfaction, String::new()),
        Need::NeverFails => (FaultKind::Ns, String::new()),
        Need::MethodSucceeds => (FaultKind::Ns, "method".into()),
        Need::Resumes => (FaultKind::Starvation, String::new()),
        Need::Gpf => (FaultKind::Gpf, String::new()),
        Need::SomeGuard => (FaultKind::Case, String::new()),
        Need::LoopInvariant { on_entry } => (FaultKind::Invariant, when(on_entry).into()),
        Need::WhileInterrupted { on_entry } => (
            FaultKind::Invariant,
            format!("interrupted-{}", when(on_entry)),
        ),
        Need::VariantNotNegative => (FaultKind::Termination, "bounded".into()),
        Need::VariantFalls | Need::NoFurtherRound | Need::GuessedVariantFalls => {
            (FaultKind::Termination, String::new())
        }
        Need::GuessedInvariant { on_entry } => {
            (FaultKind::Invariant, format!("found-{}", when(on_entry)))
        }
        Need::Claim(id, cause) => {
            let kind = match survey.claim(id).kind() {
                ClaimKind::Invariant | ClaimKind::Init => FaultKind::Invariant,
                ClaimKind::Stable => FaultKind::Stable,
                ClaimKind::Rely => FaultKind::Rely,
            };
            let by = match cause {
                Cause::Start => "start".into(),
                Cause::Action(id) => action(id),
                Cause::World => "world".into(),
                Cause::Others => "others".into(),
                Cause::Release => "release".into(),
            };
            (kind, format!("{}@{by}", claim_name(survey, id)))
        }
        Need::Responds(agent, position) => {
            let label = design[agent].responses[position].label.as_ref();
            let name = label.map_or((position + 1).to_string(), |it| it.text.clone());
            (FaultKind::Response, name)
        }
        Need::Range(id) => (FaultKind::Range, id.map(action).unwrap_or_default()),
        Need::SomeOutcome(id) => (FaultKind::Feasibility, action(id)),
        Need::Defined => (FaultKind::Defined, String::new()),
        Need::SomeParameters | Need::SomeInitialState => (FaultKind::Vacuity, String::new()),
        Need::SomeUse => (FaultKind::Vacuity, String::new()),
        Need::NoWait => (FaultKind::Termination, "wait-helper".into()),
        Need::CanEnd => (FaultKind::Termination, "possible".into()),
        Need::LockOrder => (FaultKind::Deadlock, String::new()),
    }
}

fn owner_name(design: &Design, owner: ClaimOwner) -> &str {
    match owner {
        ClaimOwner::Environment => "environment",
        ClaimOwner::Agent(agent) => &design[agent].name.text,
        ClaimOwner::Tree(tree) => &design[tree].name.text,
        ClaimOwner::Running(node) => match &design[node].kind {
            NodeKind::Long(long) => &design[long.action.end].name.text,
            _ => unreachable!("only a long action runs"),
        },
    }
}

/// Its label or, with none, its number among its owner's claims of its kind.
fn claim_name(survey: &Survey, id: ClaimId) -> String {
    let known = survey.claim(id);
    let owner = owner_name(survey.design, known.owner);
    if let Some(label) = &known.claim.label {
        return format!("{owner}.{}", label.text);
    } else if let ClaimOwner::Running(_) = known.owner {
        return format!("{owner}.during");
    }
    let alike = survey
        .claims_of(known.owner)
        .iter()
        .take_while(|&&other| other <= id);
    let alike = alike.map(|&other| survey.claim(other));
    let number = alike
        .filter(|other| other.kind() == known.kind() && other.guessed == known.guessed)
        .count();
    format!(
        "{owner}.{}{number}",
        if known.guessed { "found" } else { "" }
    )
}

fn claim_phrase(survey: &Survey, id: ClaimId) -> String {
    let known = survey.claim(id);
    let kind = match known.kind() {
        ClaimKind::Invariant | ClaimKind::Init => "invariant",
        ClaimKind::Stable => "`stable` claim",
        ClaimKind::Rely => "`rely` claim",
    };
    let text = match &known.claim.label {
        Some(label) => label.text.clone(),
        None => print::expr(survey.design, &known.claim.condition.expr),
    };
    match known.owner {
        ClaimOwner::Environment => format!("the environment's {kind} `{text}`"),
        owner @ ClaimOwner::Running(_) => {
            format!("`during {text}` of `{}`", owner_name(survey.design, owner))
        }
        owner => format!("{}'s {kind} `{text}`", owner_name(survey.design, owner)),
    }
}

pub(crate) fn statement(survey: &Survey, obligation: &Obligation) -> String {
    let design = survey.design;
    let need = match &obligation.topic {
        Topic::Need(need) => *need,
        Topic::Team { statement, .. } => return statement.clone(),
    };
    let text = design.sources.text(obligation.span);
    let goal = text.rsplit(char::is_whitespace).next().unwrap_or(text);
    let action = |id: ActionId| &design[id].name.text;
    match need {
        Need::ActionPre(id) if design[id].pre_fault == FaultKind::Overflow => {
            "the mailbox has room for this".into()
        }
        Need::ActionPre(id) if design[id].pre_fault == FaultKind::Unhandled => {
            "some handler's guard holds for each such message".into()
        }
        Need::MethodSucceeds => "this method never fails".into(),
        Need::Resumes => "the goal can resume once nothing more urgent is ready".into(),
        Need::ActionPre(id) => {
            let written = design[id].long.map_or(id, |long| long.end);
            format!(
                "the precondition of `{}` holds when it starts",
                action(written)
            )
        }
        Need::TreePre(tree) => format!(
            "the precondition of `{}` holds where it is used",
            design[tree].name.text
        ),
        Need::BehaviourPre { first_run: true } => {
            "the behaviour's precondition holds when it first runs".into()
        }
        Need::BehaviourPre { first_run: false } => {
            "the behaviour's precondition holds when it runs again".into()
        }
        Need::Satisfaction => format!("goal `{goal}` is satisfied when its plan succeeds"),
        Need::NeverFails => format!("goal `{goal}` never fails"),
        Need::Gpf => format!("the `gpf` of goal `{goal}` holds when it fails"),
        Need::SomeGuard => "some guard of this `case` holds".into(),
        Need::LoopInvariant { on_entry: true } => {
            "the loop's invariant holds before the first round".into()
        }
        Need::LoopInvariant { on_entry: false } => {
            "the loop's invariant holds again after a round".into()
        }
        Need::WhileInterrupted { on_entry: true } => {
            "`while interrupted` holds as a more urgent behaviour starts".into()
        }
        Need::WhileInterrupted { on_entry: false } => {
            "`while interrupted` holds again after a more urgent run".into()
        }
        Need::VariantNotNegative => "the variant is not negative when a round starts".into(),
        Need::VariantFalls => "the variant is lower than in the round before".into(),
        Need::NoFurtherRound => "this loop ends".into(),
        Need::GuessedVariantFalls => "the variant that was found for this loop falls".into(),
        Need::GuessedInvariant { on_entry: true } => {
            "the invariants that were found for this loop hold as it starts".into()
        }
        Need::GuessedInvariant { on_entry: false } => {
            "the invariants that were found for this loop are kept".into()
        }
        Need::Claim(id, cause) => {
            let claim = claim_phrase(survey, id);
            match cause {
                Cause::Start if matches!(survey.claim(id).owner, ClaimOwner::Running(_)) => {
                    format!("{claim} holds once it has started")
                }
                Cause::Start => format!("{claim} holds at the start"),
                Cause::Action(id) => format!("`{}` keeps {claim}", action(id)),
                Cause::Release => format!("{claim} holds when the lock is released"),
                Cause::World => format!("every move of the world keeps {claim}"),
                Cause::Others => format!("every step of another agent or thread keeps {claim}"),
            }
        }
        Need::Responds(agent, position) => {
            let response = &design[agent].responses[position];
            let [stimulus, reaction, steps] =
                [&response.stimulus, &response.reaction, &response.steps]
                    .map(|it| print::expr(design, it));
            format!("`{reaction}` follows `{stimulus}` within {steps} steps")
        }
        Need::Range(Some(id)) => format!("`{}` leaves every variable within its type", action(id)),
        Need::Range(None) => "this value is within its declared type".into(),
        Need::SomeOutcome(id) => format!("`{}` has some outcome when it starts", action(id)),
        Need::Defined => "this is defined wherever it is evaluated".into(),
        Need::SomeParameters => "some values of the parameters are allowed".into(),
        Need::SomeInitialState => "there is an initial state for all allowed parameters".into(),
        Need::SomeUse => "some state allows a use of this tree".into(),
        Need::NoWait => "this wait ends, whoever uses the tree".into(),
        Need::CanEnd => "what is assumed to end here can end".into(),
        Need::LockOrder => "users of this file's trees never block each other here".into(),
    }
}

pub(crate) fn help(survey: &Survey, obligation: &Obligation) -> String {
    let need = match &obligation.topic {
        Topic::Need(need) => *need,
        Topic::Team { help, .. } => return help.clone(),
    };
    match need {
        _ if obligation.kind == FaultKind::Overflow => "test `pending` or wait for it to fall, use `try`, or bound it with an `invariant`",
        _ if obligation.kind == FaultKind::Unhandled => "add a handler for these values, or rule them out with the message's `where`",
        Need::MethodSucceeds => "add a fallback that cannot fail",
        Need::Resumes => "nothing would then make it true; let a more urgent behaviour be ready until it is, or add `from world`",
        Need::ActionPre(_) | Need::TreePre(_) => "establish it first or test it in the same step; across a pause, keep it with `sync`, `stable` or `rely`",
        Need::BehaviourPre { first_run: true } => "give it by the initial values, an `init` or the trigger",
        Need::BehaviourPre { first_run: false } => "a run must leave it true, and the others must keep it so",
        Need::Satisfaction => "make the plan achieve the condition, or ask for less",
        Need::NeverFails => "add a fallback that cannot fail, or drop `ns`",
        Need::Gpf => "weaken the `gpf`; unless the plan is a `do` or a `check`, it is judged one pause after the plan fails",
        Need::SomeGuard => "add an arm for these values, or `else`",
        Need::LoopInvariant { on_entry: true } => "establish it before the loop, or weaken it",
        Need::LoopInvariant { on_entry: false } => "make the body keep it, or add an invariant that rules these values out",
        Need::WhileInterrupted { on_entry: true } => "establish it at each pause of the goal, or in an `on suspend` method, or weaken it",
        Need::WhileInterrupted { on_entry: false } => "make each more urgent behaviour keep it, or add a clause that rules these values out",
        Need::VariantNotNegative => "choose a variant that stays at or above zero, or add an invariant that bounds it",
        Need::VariantFalls => "it must fall in every round, also in one whose child fails",
        Need::NoFurtherRound => "say what falls in each round with `decreases`, or assume that the loop ends with `decreases *`",
        Need::GuessedVariantFalls | Need::GuessedInvariant { .. } => "write the loop's `invariant` and `decreases` yourself",
        Need::Responds(..) => "put each wait and long action that may leave it owed under a `guard`, and react in `cancel` or `on abort`",
        Need::Claim(_, Cause::Start) => "strengthen what is known at the start, or weaken the claim",
        Need::Claim(_, Cause::Action(_)) => "guard the action or mend its outcomes, its `gpf` too, or weaken the claim",
        Need::Claim(id, Cause::World) if matches!(survey.claim(id).owner, ClaimOwner::Agent(_)) => "limit the world with `rely` or `stable`, or declare the variable `shared`",
        Need::Claim(_, Cause::Release) => "restore it before the `sync` ends",
        Need::Claim(_, Cause::World | Cause::Others) => "say what the others keep with `rely`, or lock the variable with `sync`",
        Need::Range(_) => "a type is a claim, not a filter: guard against this value, or widen the type",
        Need::SomeOutcome(_) => "rule these values out with `pre`, or say in `post` or `gpf` what happens then",
        Need::Defined => "guard it, for example with `&&`, `==>` or `if`",
        Need::SomeParameters => "the `assume` clauses contradict each other or the parameters' types",
        Need::SomeInitialState => "the types, initial values, `init` clauses and the environment's invariants contradict each other; `assume` can rule parameters out",
        Need::SomeUse => "its `pre`, its invariants and the environment's contradict each other",
        Need::NoWait => "a file with no agents has nobody to end it: assume that it ends with `from world`, or prove a design that uses the tree",
        Need::CanEnd => "nothing that can change meanwhile would end it",
        Need::LockOrder => "another user may hold this and need the outer lock: take both in one `sync`, or always in one order",
    }
    .into()
}

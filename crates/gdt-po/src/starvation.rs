//! That a message is taken, and a suspended goal goes on, some day.
//!
//! Each run of a behaviour ends, so the agent keeps coming to choose the next. What waits gets its
//! turn unless the more urgent behaviours follow each other for ever, or a lock is kept from it.
//! The exception is a run whose long action is started afresh for ever.

use std::cmp::Ordering;

use gdt_core::design::{AgentId, Behaviour, Design, MailboxId, NodeId, NodeKind};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Member, Part, Site, State, Unit, Walk};
use gdt_core::logic::Term;
use gdt_core::source::Span;

use crate::Refute;
use crate::obligation::{Draft, Sequent, Topic};

fn any_node(design: &Design, root: NodeId, test: &dyn Fn(&NodeKind) -> bool) -> bool {
    (design.subtrees(&[root]).iter()).any(|&node| test(&design[node].kind))
}

/// Whether it takes messages, or has a goal that must go on once it is suspended.
fn can_starve(design: &Design, behaviour: &Behaviour) -> bool {
    let must_resume = |kind: &NodeKind| matches!(kind, NodeKind::Goal(goal) if goal.interruption.suspendable && !goal.interruption.resumed_by_world);
    behaviour.mailbox.is_some() || any_node(design, behaviour.root, &must_resume)
}

/// The lowest priority at which something of this agent can starve.
pub(crate) fn least_at_stake(design: &Design, agent: AgentId) -> Option<i64> {
    design[agent]
        .behaviours
        .iter()
        .filter(|behaviour| can_starve(design, behaviour))
        .map(|behaviour| behaviour.priority)
        .min()
}

pub(crate) fn obligations(walk: &mut Walk, team: &[AgentId], refute: Refute) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for &agent in team {
        if let Some(priority) = least_at_stake(walk.design, agent) {
            let is_waiting = !may_restart_handler(walk, agent);
            let argument = no_urgent_cycle(walk, Member::of(agent), priority, is_waiting, refute);
            drafts.extend(argument.drafts);
            drafts.extend(locks_come_free(walk, agent));
            drafts.extend(restarts_hold_nothing_up(walk, agent));
        }
    }
    drafts
}

/// Each suspension starts a long action afresh. A handler may so run for ever with its next message
/// neither ready nor suspended, and then no `from world` speaks for that.
fn may_restart_handler(walk: &Walk, agent: AgentId) -> bool {
    let mut handlers = walk.design[agent]
        .behaviours
        .iter()
        .filter(|it| it.mailbox.is_some());
    walk.survey.agent(agent).takes_time
        && handlers.any(|it| any_node(walk.design, it.root, &NodeKind::is_suspendable))
}

pub(crate) const RESTART_HELP: &str = "a more urgent trigger that holds for a moment suspends it, and it starts afresh; bound it with `within`, or let a message start that behaviour";

/// The long actions of these behaviours that may be started afresh for ever, each with a state in which it runs.
///
/// A suspension needs only a trigger that holds for one step. No run need follow, so that such runs
/// let up does not end the suspensions. A message, though, waits until it is taken.
pub(crate) fn endless_restarts(
    walk: &Walk,
    agent: AgentId,
    is_wanted: impl Fn(&Behaviour) -> bool,
) -> Vec<(NodeId, State)> {
    let design = walk.design;
    let behaviours = design[agent].behaviours.iter();
    let may_flicker = behaviours
        .clone()
        .filter(|it| it.trigger.is_some() && it.mailbox.is_none());
    let highest = may_flicker.map(|it| it.priority).max();
    let below = behaviours.filter(|it| Some(it.priority) < highest && is_wanted(it));
    let nodes = design.subtrees(&Vec::from_iter(below.map(|it| it.root)));
    let goals = nodes
        .into_iter()
        .filter(|&it| design[it].kind.is_suspendable());
    let suspended = design.subtrees(&Vec::from_iter(goals));
    let runs = walk.records.runs.iter();
    let endless =
        runs.filter(|run| !run.is_timed && !run.looking.dead && suspended.contains(&run.node));
    endless.map(|run| (run.node, run.looking.clone())).collect()
}

fn restarts_hold_nothing_up(walk: &mut Walk, agent: AgentId) -> Vec<Draft> {
    let design = walk.design;
    let holds_up = |running: &Behaviour| {
        design[agent]
            .behaviours
            .iter()
            .any(|it| match it.priority.cmp(&running.priority) {
                Ordering::Less => can_starve(design, it),
                Ordering::Equal => it.mailbox.is_some(),
                Ordering::Greater => false,
            })
    };
    let each = endless_restarts(walk, agent, holds_up)
        .into_iter()
        .map(|(node, state)| {
            let topic = Topic::Team {
                kind: FaultKind::Starvation,
                subject: "restart".into(),
                statement:
                    "this is not started afresh for ever, so that less urgent work gets its turn"
                        .into(),
                help: RESTART_HELP.into(),
            };
            draft(
                walk,
                Member::of(agent),
                design[node].span,
                topic,
                state,
                Term::FALSE,
            )
        });
    each.collect()
}

/// Whether only agents that run once send to a mailbox.
fn is_finite(walk: &Walk, mailbox: MailboxId) -> bool {
    let design = walk.design;
    let sends = |kind: &NodeKind| matches!(kind, NodeKind::Do(action, _) if design[*action].sends == Some(mailbox));
    design[mailbox].post.is_none()
        && design.agent_ids().all(|agent| {
            let trees = walk
                .survey
                .agent(agent)
                .trees
                .iter()
                .map(|&tree| design[tree].root);
            let mut roots = design[agent]
                .behaviours
                .iter()
                .map(|behaviour| behaviour.root)
                .chain(trees);
            design[agent]
                .behaviours
                .iter()
                .all(|behaviour| behaviour.trigger.is_none())
                || !roots.any(|root| any_node(design, root, &sends))
        })
}

/// The argument that more urgent work lets up.
pub(crate) struct PriorityArgument {
    pub drafts: Vec<Draft>,
    pub is_shown: bool,
}

/// That the behaviours above a priority do not follow each other in a cycle. `is_waiting` says that
/// something less urgent waits at every instant, as `trigger .. from world` requires.
pub(crate) fn no_urgent_cycle(
    walk: &mut Walk,
    member: Member,
    above: i64,
    is_waiting: bool,
    refute: Refute,
) -> PriorityArgument {
    let design = walk.design;
    let behaviours = member
        .agent
        .map_or(&[][..], |agent| &design[agent].behaviours);
    let may_persist = |behaviour: &Behaviour| {
        behaviour.priority > above
            && !(behaviour.is_from_world && is_waiting)
            && !behaviour
                .mailbox
                .is_some_and(|mailbox| is_finite(walk, mailbox))
    };
    let mut urgent: Vec<usize> = (0..behaviours.len())
        .filter(|&position| may_persist(&behaviours[position]))
        .collect();
    let name = |position: usize| {
        behaviours[position]
            .name
            .as_ref()
            .map_or(format!("{}", position + 1), |name| name.text.clone())
    };

    let (scope, mut rests) = (walk.scope_of(member), walk.records.rests.clone());
    rests.retain(|rest| rest.member == member);
    let fires = |walk: &mut Walk, position: usize, State { values, .. }: &State| {
        (behaviours[position].trigger.as_ref()).map_or(Term::TRUE, |trigger| {
            walk.value(trigger, &scope, values, values)
        })
    };
    let (mut drafts, mut may_follow) = (Vec::new(), Vec::new());
    // One that runs only once is in no cycle. With one alone, the question below is the weaker.
    if urgent.len() > 1 {
        urgent.retain(|&position| {
            let mut once = Vec::new();
            for rest in rests.iter().filter(|rest| rest.behaviour == position) {
                let later = walk.ever_after(member, &rest.state);
                let fires = fires(walk, position, &later);
                if !crate::probe::is_refuted(walk, &later, fires, refute) {
                    return true;
                }
                let topic = Topic::Team {
                    kind: FaultKind::Starvation,
                    subject: format!("{}-once", name(position)),
                    statement: format!("`{}` is never ready again after a run", name(position)),
                    help: String::new(),
                };
                let (span, is_quiet) = (behaviours[position].span, walk.terms().not(fires));
                once.push(draft(walk, member, span, topic, later, is_quiet));
            }
            drafts.extend(once);
            false
        });
    }
    for rest in rests.iter().filter(|it| urgent.contains(&it.behaviour)) {
        for &next in &urgent {
            let fires = fires(walk, next, &rest.state);
            let (ended, started) = (name(rest.behaviour), name(next));
            let topic = Topic::Team {
                kind: FaultKind::Starvation,
                subject: format!("{ended}-{started}"),
                statement: format!("`{started}` is not ready after a run of `{ended}`, so that less urgent work gets its turn"),
                help: "make the run clear the trigger, or assume that it lets up with `trigger .. from world`".into(),
            };
            let is_quiet = walk.terms().not(fires);
            let draft = draft(
                walk,
                member,
                behaviours[rest.behaviour].span,
                topic,
                rest.state.clone(),
                is_quiet,
            );
            if crate::probe::is_refuted(walk, &rest.state, fires, refute) {
                drafts.push(draft);
            } else {
                may_follow.push((rest.behaviour, next, draft));
            }
        }
    }
    crate::cycles::keep_cyclic(&mut may_follow, |&(from, to, _)| (from, to));
    let is_shown = may_follow.is_empty();
    drafts.extend(may_follow.into_iter().map(|(.., draft)| draft));
    PriorityArgument { drafts, is_shown }
}

/// Locks are not fair: if another agent takes one that this agent needs, none may lock for ever.
fn locks_come_free(walk: &mut Walk, agent: AgentId) -> Vec<Draft> {
    let (design, member, needs) = (
        walk.design,
        Member::of(agent),
        walk.records.lock_needs.clone(),
    );
    let taken = || {
        needs
            .iter()
            .filter(|need| need.member != member && need.takes)
    };
    if !taken().any(|lock| {
        needs
            .iter()
            .any(|need| need.member == member && need.needed == lock.needed)
    }) {
        return Vec::new();
    }
    let repeats = |locker: Member| {
        locker.agent.is_some_and(|other| {
            design[other]
                .behaviours
                .iter()
                .any(|behaviour| behaviour.trigger.is_some())
        })
    };
    let each = taken().filter(|lock| repeats(lock.member)).map(|lock| {
        let topic = Topic::Team {
            kind: FaultKind::Starvation,
            subject: "lock".into(),
            statement: format!(
                "this lock is not taken so often that {} never gets on with its work",
                design[agent].name.text
            ),
            help: "locks are not fair, and a triggered agent may take this one again and again"
                .into(),
        };
        draft(
            walk,
            member,
            design[lock.node].span,
            topic,
            lock.state.clone(),
            Term::FALSE,
        )
    });
    each.collect()
}

fn draft(
    walk: &mut Walk,
    member: Member,
    span: Span,
    topic: Topic,
    state: State,
    holds: Term,
) -> Draft {
    let unit = member.agent.map_or(Unit::Environment, Unit::Agent);
    let sequent = Sequent::new(
        walk,
        state,
        vec![Part::whole(holds, span)],
        Vec::new(),
        member,
    );
    Draft {
        unit,
        site: Site::default(),
        span,
        topic,
        sequent,
        exact: true,
    }
}

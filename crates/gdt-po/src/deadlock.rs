//! That no agents keep each other waiting for locks.
//!
//! In a deadlock some agents form a ring: each is at a step that needs a lock which the next one
//! holds. Every ring that the locks alone allow is an obligation: that its agents are never at
//! those steps at one instant.
//!
//! The cells of one array must be needed in ascending order. Then no ring stays within the array,
//! and one that passes through several cells is still a ring with the array as one lock.

use std::collections::BTreeMap;

use gdt_core::fault::FaultKind;
use gdt_core::infer::{LockNeed, Member, Part, Site, Slot, State, Unit, Walk};
use gdt_core::logic::{Term, Terms};

use crate::counterexample::slot_name;
use crate::obligation::{Draft, Sequent, Topic};

const MOST_RINGS: usize = 200;
const MOST_SEARCH_STEPS: usize = 1_000_000;

/// The steps of one agent that hold and need the same locks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Stance {
    member: Member,
    needed: Slot,
    surely_held: Vec<Slot>,
    perhaps_held: Vec<Slot>,
}

impl Stance {
    fn of(need: &LockNeed) -> Self {
        let member = Member {
            twin: false,
            ..need.member
        };
        let (surely_held, mut perhaps_held) = (need.surely_held.clone(), need.perhaps_held.clone());
        perhaps_held.retain(|&held| held != need.needed);
        Self {
            member,
            needed: need.needed,
            surely_held,
            perhaps_held,
        }
    }
}

pub(crate) fn obligations(walk: &mut Walk) -> Vec<Draft> {
    let needs = walk.records.lock_needs.clone();
    let mut steps: BTreeMap<Stance, Vec<&LockNeed>> = BTreeMap::new();
    let live = needs.iter().filter(|need| !need.state.dead);
    for need in live.clone() {
        steps.entry(Stance::of(need)).or_default().push(need);
    }
    steps.retain(|stance, _| !stance.perhaps_held.is_empty());
    let stances: Vec<&Stance> = steps.keys().collect();
    let mut search = Search {
        walk,
        stances: &stances,
        rings: Vec::new(),
        steps: 0,
    };
    (0..stances.len()).for_each(|first| search.extend(&mut vec![first]));
    let (is_whole, rings) = (!search.is_exhausted(), search.rings);

    let ring_steps = |ring: &[usize]| {
        ring.iter()
            .map(|&stance| &steps[stances[stance]][..])
            .collect::<Vec<_>>()
    };
    let mut drafts: Vec<Draft> = rings
        .iter()
        .map(|ring| never_at_once(walk, &ring_steps(ring)))
        .collect();
    if let Some(lock) = needs
        .iter()
        .find(|need| need.takes)
        .filter(|_| drafts.is_empty() || !is_whole)
    {
        let statement = "the order in which locks are taken allows no deadlock".into();
        let help = "there are too many orders to go through; take the locks in one order".into();
        let mut all = draft(
            walk,
            lock,
            lock.state.clone(),
            Terms::bool(is_whole),
            "order".into(),
            statement,
            help,
        );
        all.exact = is_whole;
        drafts.push(all);
    }
    drafts.extend(live.filter_map(|need| in_ascending_order(walk, need)));
    drafts
}

fn in_ascending_order(walk: &mut Walk, need: &LockNeed) -> Option<Draft> {
    let (design, var) = (walk.design, walk.view.info(need.needed).var);
    let is_rival = |agent| {
        (Some(agent) != need.member.agent || design[agent].id.is_some())
            && walk.survey.agent(agent).cell_locks.contains(&var)
    };
    if need.ascends == Term::TRUE || need.member.twin || !design.agent_ids().any(is_rival) {
        return None;
    }
    let array = slot_name(walk, need.needed, need.member);
    let statement =
        format!("what this needs of `{array}` is held, or comes after the cells that are");
    let help = "take an array's cells in ascending order, or all in one `sync`; writing a cell needs its lock to be free".into();
    let (state, subject) = (need.state.clone(), format!("order-{array}"));
    Some(draft(
        walk,
        need,
        state,
        need.ascends,
        subject,
        statement,
        help,
    ))
}

struct Search<'a, 's> {
    walk: &'a Walk<'s>,
    stances: &'a [&'a Stance],
    rings: Vec<Vec<usize>>,
    steps: usize,
}

impl Search<'_, '_> {
    fn is_exhausted(&self) -> bool {
        self.rings.len() >= MOST_RINGS || self.steps >= MOST_SEARCH_STEPS
    }

    /// Finds the rings that start with this chain, whose first stance is its least.
    fn extend(&mut self, chain: &mut Vec<usize>) {
        let needed = self.stances[chain[chain.len() - 1]].needed;
        if chain.len() > 1 && self.stances[chain[0]].perhaps_held.contains(&needed) {
            return self.rings.push(chain.clone());
        }
        for next in chain[0] + 1..self.stances.len() {
            self.steps += 1;
            let stance = self.stances[next];
            let fits_in = |&earlier: &usize| {
                earlier != next && self.can_coincide(self.stances[earlier], stance)
            };
            if !self.is_exhausted()
                && stance.perhaps_held.contains(&needed)
                && chain.iter().all(fits_in)
            {
                chain.push(next);
                self.extend(chain);
                chain.pop();
            }
        }
    }

    fn can_coincide(&self, a: &Stance, b: &Stance) -> bool {
        let is_family = a
            .member
            .agent
            .is_some_and(|agent| self.walk.design[agent].id.is_some());
        (a.member != b.member || is_family)
            && !a
                .surely_held
                .iter()
                .any(|lock| b.surely_held.contains(lock))
    }
}

fn never_at_once(walk: &mut Walk, ring: &[&[&LockNeed]]) -> Draft {
    let (mut joint, mut placed): (Option<State>, Vec<Member>) = (None, Vec::new());
    let (mut names, mut story) = (Vec::new(), Vec::new());
    for (position, steps) in ring.iter().enumerate() {
        let (step, before) = (steps[0], ring[(position + ring.len() - 1) % ring.len()][0]);
        let design = walk.design;
        let name = step
            .member
            .agent
            .map_or("", |agent| &design[agent].name.text);
        let [held, needed] =
            [before.needed, step.needed].map(|slot| slot_name(walk, slot, step.member));
        let place = design.sources.place(design[step.node].span);
        story.push(format!(
            "{name} holds `{held}` and needs `{needed}` ({place})"
        ));
        names.push(format!("{name}.{needed}"));

        // A walk has two members of a family. Leaving a third out only makes the ring likelier.
        let members = [false, true].map(|twin| Member {
            twin,
            ..step.member
        });
        let Some(member) = members.into_iter().find(|member| !placed.contains(member)) else {
            continue;
        };
        placed.push(member);
        let states = steps
            .iter()
            .filter(|step| step.member == member)
            .map(|step| step.state.clone());
        let states: Vec<State> = states.collect();
        if !states.is_empty() {
            let there = walk.merge(states);
            joint = Some(match joint {
                Some(others) => walk.together(&others, member, &there),
                None => there,
            });
        }
    }
    let statement = format!("it never happens that {}", story.join(", while "));
    let help = "take the locks in one order, or all in one `sync`; writing a variable needs its lock to be free".into();
    let state = joint.unwrap_or_else(|| ring[0][0].state.clone());
    draft(
        walk,
        ring[0][0],
        state,
        Term::FALSE,
        names.join("-"),
        statement,
        help,
    )
}

fn draft(
    walk: &mut Walk,
    at: &LockNeed,
    state: State,
    holds: Term,
    subject: String,
    statement: String,
    help: String,
) -> Draft {
    let span = walk.design[at.node].span;
    Draft {
        unit: at.member.agent.map_or(Unit::Environment, Unit::Agent),
        site: Site::default(),
        span,
        topic: Topic::Team {
            kind: FaultKind::Deadlock,
            subject,
            statement,
            help,
        },
        sequent: Sequent::new(
            walk,
            state,
            vec![Part::whole(holds, span)],
            Vec::new(),
            at.member,
        ),
        exact: true,
    }
}

//! The behaviours that really occur: what one member does in one run of its root, while the world
//! and the other members do all that they may.
//!
//! Many runs give one sequence of actions, so the states are first merged into a deterministic
//! automaton, whose paths are then counted.

use std::collections::BTreeMap;

use gdt_automata::instance::show_value;
use gdt_automata::machine::formula::Word;
use gdt_automata::machine::{Event, Machine, OpId, OpKind, Stepper};
use rustc_hash::FxHashMap;

use super::circuit::{Leaf, Tally};
use super::shape::leaf_text;
use super::table::{Table, totals};
use super::{Counts, Deed, Listed, Obstacle, Request, Row, RowKind, Ways};
use crate::{Space, StateId};

/// An action at one place, its arguments, and whether it succeeded.
type Label = (OpId, Vec<Word>, bool);

struct Link {
    to: StateId,
    /// Who moves, and then its action, by its position among the deeds, and the end of its run.
    mover: Option<u32>,
    deed: Option<u32>,
    ending: Option<bool>,
}

struct Graph {
    links: Vec<Vec<Link>>,
    initial: StateId,
    deeds: Vec<Deed>,
    bytes: usize,
}

/// A set of states that one sequence of actions leads to.
#[derive(Default)]
struct Node {
    ends: Ways<bool>,
    next: Vec<(u32, usize)>,
}

/// The space must be complete, and each agent must have one behaviour.
pub fn feasible(space: &Space, request: &Request) -> Result<Counts, Obstacle> {
    let (graph, machine) = (Graph::new(space, request)?, space.machine);
    let mut counts = Counts::default();
    for (position, member) in (0..).zip(&machine.members) {
        let mut nodes = graph.merge(position, request)?;
        let order = trim(&mut nodes).ok_or_else(|| Obstacle::Endless(member.name.clone()))?;
        let ways = graph.count(&nodes, &order, request);
        counts.add_root(&ways, request);
        counts.rows.push(Row {
            kind: RowKind::Root,
            name: member.name.clone(),
            depth: 0,
            span: Some(machine.design[member.agent].behaviours[0].span),
            count: totals(&ways),
            chance: None,
            listing: graph.list(&nodes, request.list),
        });
    }
    Ok(counts)
}

fn label(stepper: &mut Stepper) -> Option<Label> {
    let (mut started, mut succeeded) = (None, None);
    for event in stepper.events() {
        match *event {
            Event::Started(op) => started = Some(op),
            Event::Performed(outcome) => succeeded = Some(outcome),
            _ => {}
        }
    }
    let OpKind::Perform(perform) = &stepper.machine.ops[started? as usize].kind else {
        return None;
    };
    let scalars = perform.arguments.iter().flat_map(|argument| &argument.1);
    let words = scalars.map(|scalar| stepper.evaluate(scalar).unwrap_or_default());
    Some((started?, words.collect(), succeeded?))
}

fn deed(machine: &Machine, (op, words, succeeded): &Label) -> Deed {
    let (design, op) = (machine.design, &machine.ops[*op as usize]);
    let (OpKind::Perform(perform), Some(node)) = (&op.kind, op.node) else {
        unreachable!("a label is made from a `do`");
    };
    let (action, mut words) = (&design[perform.action], &words[..]);
    let arguments = perform.arguments.iter().map(|(shape, scalars)| {
        let own = words.split_off(..scalars.len()).unwrap_or_default();
        show_value(design, &machine.value(shape, own))
    });
    let text = match action.is_assignment || action.parameters.is_empty() {
        true if action.long.is_some() => action.name.text.clone(),
        true => leaf_text(design, node),
        false => format!(
            "{}({})",
            action.name.text,
            Vec::from_iter(arguments).join(", ")
        ),
    };
    Deed {
        text: text.into(),
        line: design.sources.line(design[node].span),
        succeeded: *succeeded,
    }
}

impl Graph {
    fn new(space: &Space, request: &Request) -> Result<Self, Obstacle> {
        let bytes = space.transitions as usize * size_of::<Link>()
            + space.states().len() * 2 * size_of::<Vec<Link>>();
        if bytes > request.max_memory {
            return Err(Obstacle::Memory(bytes as f64));
        }
        let (mut cursor, mut labels) = (space.cursor(), FxHashMap::default());
        let (mut links, mut deeds) = (Vec::new(), Vec::new());
        for state in space.states() {
            let mut own = Vec::new();
            cursor.successors(state, |stepper, edge| {
                let deed = label(stepper).map(|label| {
                    *labels.entry(label).or_insert_with_key(|label| {
                        deeds.push(deed(space.machine, label));
                        deeds.len() as u32 - 1
                    })
                });
                own.push(Link {
                    to: edge.to.expect("a complete space has every state"),
                    mover: edge.mover.map(|mover| mover as u32),
                    deed,
                    ending: stepper.events().iter().find_map(|event| match event {
                        Event::Ended(succeeded) => Some(*succeeded),
                        _ => None,
                    }),
                });
            });
            own.shrink_to_fit();
            links.push(own);
        }
        Ok(Graph {
            links,
            initial: space.initial_states().end,
            deeds,
            bytes,
        })
    }

    /// Two further states stand for a run's success and its failure.
    fn end(&self, succeeded: bool) -> StateId {
        self.links.len() as StateId + StateId::from(succeeded)
    }

    /// Each link's action, if it is the member's, and where it leads within the member's run.
    fn moves(&self, state: StateId, member: u32) -> impl Iterator<Item = (Option<u32>, StateId)> {
        let links = self.links.get(state as usize).into_iter().flatten();
        links.map(move |link| match link.mover == Some(member) {
            true => (link.deed, link.ending.map_or(link.to, |end| self.end(end))),
            false => (None, link.to),
        })
    }

    /// Where the member can be before its next action. States with nothing to say are left out.
    fn close(&self, mut pending: Vec<StateId>, member: u32, seen: &mut [bool]) -> Vec<StateId> {
        let mut found = Vec::new();
        while let Some(state) = pending.pop() {
            if !std::mem::replace(&mut seen[state as usize], true) {
                found.push(state);
                let silent = self.moves(state, member).filter(|way| way.0.is_none());
                pending.extend(silent.map(|way| way.1));
            }
        }
        found.retain(|&state| {
            seen[state as usize] = false;
            state >= self.end(false) || self.moves(state, member).any(|way| way.0.is_some())
        });
        found.sort_unstable();
        found.shrink_to_fit();
        found
    }

    /// The subset construction. With a limit on failures, a node also knows how many were spent.
    fn merge(&self, member: u32, request: &Request) -> Result<Vec<Node>, Obstacle> {
        let links = self.links.iter().flatten();
        let restarts = links.filter(|link| link.mover == Some(member) && link.ending.is_some());
        let starts = (0..self.initial).chain(restarts.map(|link| link.to));
        let mut seen = vec![false; self.links.len() + 2];
        let first = (self.close(starts.collect(), member, &mut seen), 0);
        let mut numbers = FxHashMap::from_iter([(first.clone(), 0)]);
        let (mut pending, mut nodes) = (vec![(first, 0)], vec![Node::default()]);
        let mut bytes = self.bytes;
        while let Some(((states, spent), number)) = pending.pop() {
            let mut targets: BTreeMap<u32, Vec<StateId>> = BTreeMap::new();
            for (deed, to) in states.iter().flat_map(|&state| self.moves(state, member)) {
                if let Some(deed) = deed {
                    targets.entry(deed).or_default().push(to);
                }
            }
            nodes[number].ends = Ways::from_fn(|side| states.contains(&self.end(side)));
            for (deed, reached) in targets {
                let failed = usize::from(!self.deeds[deed as usize].succeeded);
                let spent = request.max_failures.map_or(0, |_| spent + failed);
                if request.max_failures.is_some_and(|most| spent > most) {
                    continue;
                }
                let key = (self.close(reached, member, &mut seen), spent);
                let next = *numbers.entry(key).or_insert_with_key(|key| {
                    bytes += 8 * key.0.len() + super::circuit::GATE_BYTES;
                    pending.push((key.clone(), nodes.len()));
                    nodes.push(Node::default());
                    nodes.len() - 1
                });
                nodes[number].next.push((deed, next));
            }
            if bytes > request.max_memory {
                return Err(Obstacle::Memory(bytes as f64));
            }
        }
        Ok(nodes)
    }

    fn count(&self, nodes: &[Node], order: &[usize], request: &Request) -> Ways<Table> {
        let action = Leaf {
            node: None,
            can: Ways::from_fn(|_| true),
            is_action: true,
            chance: f64::NAN,
            is_timed: false,
        };
        let steps = Ways::from_fn(|side| Table::step(&action, side, request));
        let mut ways = vec![Ways::from_fn(|_| Table::none()); nodes.len()];
        // A node's counts are dropped once the last node before it has used them.
        let mut users = vec![0; nodes.len()];
        for (_, next) in nodes.iter().flat_map(|node| &node.next) {
            users[*next] += 1;
        }
        for &at in order {
            ways[at] = Ways::from_fn(|side| {
                let here = nodes[at].ends.side(side).then(Table::empty);
                let later = nodes[at].next.iter().map(|&(deed, next)| {
                    let step = steps.side(self.deeds[deed as usize].succeeded);
                    step.then(ways[next].side(side), request)
                });
                (later.chain(here)).fold(Table::none(), |sum, part| sum.or(part, request))
            });
            for &(_, next) in &nodes[at].next {
                users[next] -= 1;
                if users[next] == 0 {
                    ways[next] = Ways::from_fn(|_| Table::none());
                }
            }
        }
        ways.swap_remove(0)
    }

    fn list(&self, nodes: &[Node], most: usize) -> Vec<Listed> {
        let (mut listing, mut steps) = (Vec::new(), Vec::new());
        let mut pending = vec![(0, 0, None)];
        while let Some((at, length, deed)) = pending.pop().filter(|_| listing.len() < most) {
            steps.truncate(length);
            steps.extend(deed.map(|deed: u32| self.deeds[deed as usize].clone()));
            let node: &Node = &nodes[at];
            let endings = [true, false]
                .into_iter()
                .filter(|&side| *node.ends.side(side));
            listing.extend(endings.map(|succeeded| Listed {
                succeeded,
                steps: steps.clone(),
            }));
            let next = node.next.iter().rev();
            pending.extend(next.map(|&(deed, next)| (next, steps.len(), Some(deed))));
        }
        listing.truncate(most);
        listing
    }
}

/// Drops the ways that lead to no end, and orders the nodes so that each comes after all that it
/// leads to. `None` if a cycle remains.
fn trim(nodes: &mut [Node]) -> Option<Vec<usize>> {
    let mut before = vec![Vec::new(); nodes.len()];
    for (at, node) in nodes.iter().enumerate() {
        node.next
            .iter()
            .for_each(|&(_, next)| before[next].push(at));
    }
    let mut useful = vec![false; nodes.len()];
    let ends = (0..nodes.len()).filter(|&at| nodes[at].ends != Ways::default());
    let mut pending: Vec<usize> = ends.collect();
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut useful[at], true) {
            pending.extend(&before[at]);
        }
    }
    for node in nodes.iter_mut() {
        node.next.retain(|&(_, next)| useful[next]);
    }
    let mut waiting: Vec<usize> = nodes.iter().map(|node| node.next.len()).collect();
    let mut order: Vec<usize> = (0..nodes.len()).filter(|&at| waiting[at] == 0).collect();
    let mut done = 0;
    while let Some(&at) = order.get(done) {
        done += 1;
        for &earlier in before[at].iter().filter(|_| useful[at]) {
            waiting[earlier] -= 1;
            order.extend((waiting[earlier] == 0).then_some(earlier));
        }
    }
    (order.len() == nodes.len()).then_some(order)
}

//! The enum of the places where an agent, or one of its threads, can rest.

use std::rc::Rc;

use gdt_automata::automaton::{Automaton, PointId};
use rustc_hash::FxHashMap;

use super::places::Places;
use super::sharing::Sharing;
use crate::ir::*;
use crate::lower::model::Model;

pub struct States {
    pub decl: Rc<Decl>,
    /// Each pause and each action, in the automaton's order.
    pub points: Vec<PointId>,
    positions: FxHashMap<PointId, usize>,
}

impl States {
    pub fn new(
        model: &Model,
        automaton: &Automaton,
        places: &Places,
        sharing: &Sharing,
        home: Home,
    ) -> Self {
        let design = model.design;
        let all = Vec::from_iter(
            automaton
                .ids()
                .filter_map(|id| Some((id, places.rest(id)?))),
        );
        let own = Vec::from_iter(all.iter().filter(|it| sharing.original(it.0) == it.0));
        // Each has ever longer names, and takes the first that no other could.
        let names = Vec::from_iter(own.iter().map(|(id, rest)| {
            let context = rest
                .node
                .map(|node| places.context(*id, Some(node), sharing.is_shared(*id)));
            let (context, within) = (context.unwrap_or_default(), places.within(rest.node));
            let full = format!(
                "{context} {}",
                rest.words
                    .strip_prefix(within)
                    .filter(|it| it.starts_with(' '))
                    .unwrap_or(&rest.words)
            );
            let line = rest
                .doc
                .rsplit_once(" on line ")
                .map(|it| it.1.split(|c: char| !c.is_ascii_digit()).next());
            let short = if design[automaton.agent].behaviours.len() > 1 {
                full.clone()
            } else {
                rest.words.clone()
            };
            let detailed = format!("{full} {}", rest.detail).trim().to_owned();
            let placed = format!("{detailed} line {} no", line.flatten().unwrap_or_default());
            [
                short,
                full,
                detailed,
                placed[..placed.len() - 3].into(),
                placed,
            ]
        }));
        let mut counts = FxHashMap::<_, usize>::default();
        for (level, name) in names.iter().flat_map(|it| it.iter().enumerate()) {
            *counts.entry((level, name)).or_default() += 1;
        }
        let mut numbers = FxHashMap::default();
        let members = own.iter().zip(&names).map(|((_, rest), names)| {
            let unique = names
                .iter()
                .enumerate()
                .find(|it| counts[it] == 1)
                .map(|it| it.1.clone());
            let number = numbers.entry(&names[4]).or_insert(0);
            *number += 1;
            Member::new(
                Name::free(unique.unwrap_or_else(|| format!("{} {number}", names[4]))),
                &rest.doc,
                Type::Unit,
            )
        });
        let endings = [
            ("achieved", "The root has succeeded."),
            ("failed", "The root has failed."),
        ];
        let others = endings
            .into_iter()
            .filter(|_| super::can_finish(&design[automaton.agent]));
        let others = others.chain([("halted", "A fault has been returned.")]);
        let decl = Decl::new(Shape::Enum, "state", home, Visibility::Growing).with(
            "Where the agent is in its behaviour.",
            members.chain(others.map(|it| Member::new(it.0, it.1, Type::Unit))),
        );
        let ranks = FxHashMap::from_iter(own.iter().map(|it| it.0).zip(0..));
        States {
            decl,
            positions: all
                .iter()
                .map(|it| (it.0, ranks[&sharing.original(it.0)]))
                .collect(),
            points: all.iter().map(|it| it.0).collect(),
        }
    }

    pub fn at(&self, point: PointId) -> Expr {
        self.decl.at(self.positions[&point])
    }

    /// Also what a thread is at that has not begun, or has ended.
    pub fn halted(&self) -> Expr {
        self.decl.at(self.decl.members().len() - 1)
    }
}

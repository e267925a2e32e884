//! The kinds of random design. Chances are in percent.

#[derive(Clone, Debug)]
pub struct Mix {
    pub name: &'static str,
    /// The least and the most.
    pub(super) agents: (usize, usize),
    pub(super) depth: usize,
    pub(super) world: u32,
    pub(super) locks: u32,
    /// Most of the environment is arrays, and most locks are on single cells.
    pub(super) cells: bool,
    pub(super) trees: u32,
    pub(super) everyday: u32,
    pub(super) families: u32,
    /// Agents have several behaviours, marked goals and messages.
    pub(super) field: bool,
    /// Each marked goal has a continuing thread inside a tree with claims.
    pub(super) continuing: bool,
    /// That a plan takes time, is guarded or races.
    pub(super) reactive: u32,
    /// That an agent waits for another's goal.
    pub(super) handshakes: u32,
    /// That an annotation is any true formula, and not one that the steps nearby bring about.
    pub(super) far_facts: u32,
    /// That a bold wording or a guessed clause is not tried at all.
    pub(super) caution: u32,
    /// That a `decreases`, a loop invariant or a `rely` that a proof may need is left out.
    pub(super) omissions: u32,
    /// That a subtree is wrapped in a goal that says little of it.
    pub(super) weak_goals: u32,
}

/// One agent, in the core language.
pub const SINGLE: Mix = Mix {
    name: "single",
    agents: (1, 1),
    depth: 3,
    world: 55,
    locks: 20,
    cells: false,
    trees: 0,
    everyday: 0,
    families: 0,
    field: false,
    continuing: false,
    reactive: 0,
    handshakes: 0,
    far_facts: 25,
    caution: 0,
    omissions: 3,
    weak_goals: 0,
};

/// One agent, with trees and the everyday constructs.
pub const EVERYDAY: Mix = Mix {
    name: "everyday",
    trees: 20,
    everyday: 35,
    ..SINGLE
};

/// Two or three agents that share variables.
pub const TEAM: Mix = Mix {
    name: "team",
    agents: (2, 3),
    depth: 2,
    world: 20,
    locks: 45,
    trees: 12,
    everyday: 10,
    families: 15,
    ..SINGLE
};

/// Agents that lock cells of arrays.
pub const CELLS: Mix = Mix {
    name: "cells",
    world: 35,
    locks: 75,
    cells: true,
    families: 35,
    ..TEAM
};

/// Agents that wait for each other's goals.
pub const HANDSHAKE: Mix = Mix {
    name: "handshake",
    depth: 1,
    locks: 30,
    handshakes: 100,
    ..TEAM
};

/// Agents that are interrupted, run plans side by side and send messages.
pub const FIELD: Mix = Mix {
    name: "field",
    agents: (1, 2),
    depth: 1,
    world: 40,
    locks: 15,
    trees: 5,
    everyday: 10,
    field: true,
    ..SINGLE
};

/// A tree's claims must hold in a thread that goes on while its goal is interrupted.
pub const CONTINUING: Mix = Mix {
    name: "continuing",
    agents: (1, 1),
    depth: 1,
    trees: 0,
    continuing: true,
    ..FIELD
};

/// Long actions, guards, races, time-outs and `respond`, inside and around all else.
pub const REACTIVE: Mix = Mix {
    name: "reactive",
    depth: 2,
    world: 70,
    locks: 25,
    trees: 20,
    reactive: 45,
    ..FIELD
};

/// Files with no agents, for [`Mix::library`].
pub const LIBRARY: Mix = Mix {
    name: "library",
    depth: 1,
    world: 30,
    locks: 40,
    trees: 15,
    everyday: 25,
    caution: 30,
    ..SINGLE
};

/// Designs with few annotations, for measuring what the prover can guess.
pub const SPARSE: Mix = Mix {
    name: "sparse",
    agents: (1, 2),
    depth: 3,
    world: 35,
    locks: 20,
    cells: false,
    trees: 8,
    everyday: 8,
    families: 0,
    field: false,
    continuing: false,
    reactive: 0,
    handshakes: 25,
    far_facts: 25,
    caution: 0,
    omissions: 40,
    weak_goals: 15,
};

/// Like [`SPARSE`], but most designs say all that their proof needs.
pub const ANNOTATED: Mix = Mix {
    name: "annotated",
    depth: 2,
    far_facts: 0,
    caution: 93,
    omissions: 5,
    weak_goals: 2,
    ..SPARSE
};

pub const MIXES: [&Mix; 10] = [
    &SINGLE,
    &EVERYDAY,
    &TEAM,
    &CELLS,
    &HANDSHAKE,
    &FIELD,
    &CONTINUING,
    &REACTIVE,
    &SPARSE,
    &ANNOTATED,
];

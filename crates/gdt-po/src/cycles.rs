//! The edges of a graph that no order of its nodes can satisfy.

use std::hash::Hash;

use rustc_hash::FxHashSet;

/// Keeps the edges that are on a cycle or between two. None is left if and only if there is none.
pub(crate) fn keep_cyclic<E, N: Eq + Hash>(edges: &mut Vec<E>, ends: impl Fn(&E) -> (N, N)) {
    loop {
        let (sources, targets): (FxHashSet<N>, FxHashSet<N>) = edges.iter().map(&ends).unzip();
        let before = edges.len();
        edges.retain(|edge| {
            let (from, to) = ends(edge);
            targets.contains(&from) && sources.contains(&to)
        });
        if edges.len() == before {
            return;
        }
    }
}

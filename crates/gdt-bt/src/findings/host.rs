//! A guess at what the host puts on the blackboard.

use crate::library::Library;
use crate::tree::{Key, KeyId, Tree};

/// The keys that nothing in the tree writes, and that are more likely the host's than a slip.
pub fn presumed(library: &Library, tree: &Tree, supplied: &[bool]) -> Vec<KeyId> {
    let (mut inputs, mut is_surely_made) = (vec![0; tree.keys.len()], vec![false; tree.keys.len()]);
    for node in &tree.nodes {
        for (port, key) in node
            .ports
            .iter()
            .filter_map(|port| Some((port, port.key()?)))
        {
            inputs[key] += usize::from(port.needed().is_some());
            is_surely_made[key] |= port.direction.is_some() && port.written().is_some();
        }
        node.creations(&tree.keys)
            .into_iter()
            .for_each(|(key, _)| is_surely_made[key] = true);
    }
    let (made, unmade): (Vec<_>, Vec<_>) = (0..tree.keys.len())
        .filter(|&key| !supplied[key])
        .partition(|&key| tree.is_made(key));
    let is_slip = |key: &Key| {
        let is_near = |&meant: &KeyId| strsim::osa_distance(&tree.keys[meant].name, &key.name) <= 1;
        key.name.len() > 2 && made.iter().any(is_near)
    };
    let loose = unmade
        .iter()
        .copied()
        .filter(|&key| tree.keys[key].is_global && !is_slip(&tree.keys[key]));
    let loose = Vec::from_iter(loose);
    // One key that nothing writes is a slip. Several, or one that several leaves take, are a custom.
    let is_part = !library.is_main(&tree.id) && (loose.len() > 1 || library.roots().len() > 1);
    let has_host = !library.is_nav2 && (is_part || loose.iter().any(|&key| inputs[key] > 1));
    // A port with no model may as well be an input.
    let unsure = made
        .iter()
        .copied()
        .filter(|&key| tree.keys[key].is_global && !is_surely_made[key] && tree.is_scripted(key));
    let constants = unmade
        .iter()
        .copied()
        .filter(|&key| tree.keys[key].looks_constant());
    loose
        .into_iter()
        .chain(unsure)
        .filter(|_| has_host)
        .chain(constants)
        .collect()
}

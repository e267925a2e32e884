//! Concrete states. A value is an `f64`: true is 1, and NaN is "no value".

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use crate::system::VariableId;

/// The first index and the number of indices, in each dimension.
pub type Extents = SmallVec<[(i64, usize); 2]>;

/// Where each variable's cells are, at some values of the parameters.
#[derive(Default)]
pub struct Layout {
    pub places: Vec<(usize, Extents)>,
    pub size: usize,
}

impl Layout {
    pub fn push(&mut self, extents: Extents) {
        let cells = extents
            .iter()
            .fold(1usize, |cells, it| cells.saturating_mul(it.1));
        self.places.push((self.size, extents));
        self.size = self.size.saturating_add(cells);
    }

    pub fn cells(&self, variable: VariableId) -> std::ops::Range<usize> {
        let end = self
            .places
            .get(variable + 1)
            .map_or(self.size, |next| next.0);
        self.places[variable].0..end
    }

    pub fn position(&self, variable: VariableId, indices: &[f64]) -> Option<usize> {
        let (first, extents) = self.places.get(variable)?;
        let mut offset = 0;
        for (&index, &(low, count)) in indices.iter().zip(extents) {
            let step = index - low as f64;
            if !(0.0..count as f64).contains(&step) {
                return None;
            }
            offset = offset * count + step as usize;
        }
        Some(first + offset)
    }

    /// The inverse of [`Self::position`].
    pub fn indices(&self, variable: VariableId, position: usize) -> SmallVec<[f64; 2]> {
        let (first, extents) = &self.places[variable];
        let mut offset = position - first;
        let last_first = extents.iter().rev().map(|&(low, count)| {
            let index = low + (offset % count) as i64;
            offset /= count;
            index as f64
        });
        let mut indices = SmallVec::from_iter(last_first);
        indices.reverse();
        indices
    }
}

#[derive(Clone)]
pub struct State {
    pub layout: Rc<Layout>,
    pub cells: Vec<f64>,
}

impl State {
    pub fn get(&self, variable: VariableId, indices: &[f64]) -> f64 {
        (self.layout.position(variable, indices)).map_or(f64::NAN, |at| self.cells[at])
    }
}

/// The states before and after a step.
pub type Step = [Rc<State>; 2];

pub fn fingerprint(values: impl IntoIterator<Item = f64>) -> u64 {
    let mut hasher = FxHasher::default();
    // The low bits of a small float are all zero, which this hasher does not spread.
    (values.into_iter()).for_each(|it| (it + 0.0).to_bits().rotate_left(23).hash(&mut hasher));
    hasher.finish()
}

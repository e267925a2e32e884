//! An exact set of packed states, numbered in the order of their arrival.
//!
//! The states lie end to end. An open-addressed table of 32-bit entries finds them: an entry's low
//! bits are a state's number plus one, and the bits that the number does not need are part of its
//! hash, so a probe seldom has to look at a state that differs. A library's map would spend more
//! on each state, and would hold two tables while it grows; this one is rebuilt from the states.

use crate::StateId;

/// The most that 32-bit entries can number, at a load of three quarters.
pub(crate) const MOST_STATES: usize = 3 << 29;
const FIRST_TABLE: usize = 1 << 10;
/// Table entries that are fetched together, so that their cache misses overlap.
const FETCHED: usize = 32;

pub(crate) struct Store {
    width: usize,
    count: usize,
    states: Vec<u64>,
    table: Vec<u32>,
}

fn table_size(count: usize) -> usize {
    (count * 4).div_ceil(3).next_power_of_two().max(FIRST_TABLE)
}

#[inline]
fn hash(state: &[u64]) -> u64 {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    let mix = |hash: u64, word: &u64| fold(hash ^ word, 0x9e37_79b9_7f4a_7c15);
    fold(
        state.iter().fold(0x243f_6a88_85a3_08d3, mix),
        0xd6e8_feb8_6659_fd93,
    )
}

/// Slice comparison calls `memcmp`, which costs more than a word or two do.
#[inline(always)]
pub(crate) fn same(left: &[u64], right: &[u64]) -> bool {
    left.iter().zip(right).all(|(left, right)| left == right)
}

impl Store {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            count: 0,
            states: Vec::new(),
            table: vec![0; FIRST_TABLE],
        }
    }

    /// Takes address space for this many states, so that growing neither copies nor leaves old
    /// blocks with the allocator. Pages cost nothing until they are used, and a refusal no more.
    pub fn reserve(&mut self, most: usize) {
        let words = (most * self.width).saturating_sub(self.states.len());
        let entries = table_size(most).saturating_sub(self.table.len());
        gdt_core::limits::tentatively(|| {
            let _ = self.states.try_reserve_exact(words);
            let _ = self.table.try_reserve_exact(entries);
        });
    }

    pub fn len(&self) -> usize {
        self.count
    }

    /// What it takes to hold this many states.
    pub fn bytes_for(width: usize, count: usize) -> usize {
        count * width * size_of::<u64>() + table_size(count) * size_of::<u32>()
    }

    #[inline]
    pub fn get(&self, id: StateId) -> &[u64] {
        &self.states[id as usize * self.width..][..self.width]
    }

    #[inline]
    pub fn find(&self, state: &[u64]) -> Option<StateId> {
        self.probe(state, hash(state)).ok()
    }

    /// The state's number, or the free position where its entry belongs.
    #[inline(always)]
    fn probe(&self, state: &[u64], hash: u64) -> Result<StateId, usize> {
        let mask = self.table.len() - 1;
        let (mut at, tag) = (hash as usize & mask, self.tag(hash));
        loop {
            let entry = self.table[at];
            if entry == 0 {
                return Err(at);
            }
            let id = (entry ^ tag).wrapping_sub(1);
            if (id as usize) < mask && same(self.get(id), state) {
                return Ok(id);
            }
            at = (at + 1) & mask;
        }
    }

    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        (hash >> 32) as u32 & !((self.table.len() - 1) as u32)
    }

    /// Hashes up to [`FETCHED`] states, and brings their entries into the cache.
    #[inline]
    fn fetch(&self, states: &[u64]) -> [u64; FETCHED] {
        let (mut hashes, mut touched) = ([0; FETCHED], 0);
        for (state, slot) in states.chunks_exact(self.width).zip(&mut hashes) {
            *slot = hash(state);
            touched |= self.table[*slot as usize & (self.table.len() - 1)];
        }
        std::hint::black_box(touched);
        hashes
    }

    /// Appends to `unseen` those of the states that are not here.
    pub fn sift(&self, states: &[u64], unseen: &mut Vec<u64>) {
        for group in states.chunks(FETCHED * self.width) {
            for (state, hash) in group.chunks_exact(self.width).zip(self.fetch(group)) {
                if self.probe(state, hash).is_err() {
                    state.iter().for_each(|&word| unseen.push(word));
                }
            }
        }
    }

    /// Adds those of the states that are new. False if that would make more than `most`.
    pub fn extend(&mut self, states: &[u64], most: usize) -> bool {
        for group in states.chunks(FETCHED * self.width) {
            for (state, hash) in group.chunks_exact(self.width).zip(self.fetch(group)) {
                let Err(free) = self.probe(state, hash) else {
                    continue;
                };
                if self.count >= most {
                    return false;
                }
                state.iter().for_each(|&word| self.states.push(word));
                self.count += 1;
                self.table[free] = self.tag(hash) | self.count as u32;
                if self.count * 4 > self.table.len() * 3 {
                    self.rebuild(self.table.len() * 2);
                }
            }
        }
        true
    }

    pub fn into_states(self) -> Vec<u64> {
        self.states
    }

    pub fn truncate(&mut self, count: usize) {
        self.count = self.count.min(count);
        self.states.truncate(self.count * self.width);
        self.rebuild(self.table.len());
    }

    fn rebuild(&mut self, size: usize) {
        self.table.clear();
        self.table.resize(size, 0);
        let mut entry = 0;
        for group in self.states.chunks(FETCHED * self.width) {
            for hash in self.fetch(group).into_iter().take(group.len() / self.width) {
                let mut at = hash as usize & (size - 1);
                while self.table[at] != 0 {
                    at = (at + 1) & (size - 1);
                }
                entry += 1;
                self.table[at] = self.tag(hash) | entry;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_keep_their_numbers_while_the_table_grows() {
        let states: Vec<u64> = (0..20_000).flat_map(|n| [n % 5_000, 7]).collect();
        let mut store = Store::new(2);
        assert!(store.extend(&states, usize::MAX));
        assert_eq!(store.len(), 5_000);
        assert!((0..5_000).all(|n| store.find(&[n.into(), 7]) == Some(n)));
        assert_eq!(store.find(&[1, 8]), None);
        assert!(store.extend(&[1, 7], 5_000) && !store.extend(&[1, 8], 5_000));
    }
}

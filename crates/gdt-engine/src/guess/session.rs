//! The solver that guessing has to itself, and the work that it may do.
//!
//! It is asked in a fixed order and consults no cache, so its answers, and the point at which the
//! work is spent, do not depend on the machine or its load.

use gdt_core::logic::{Term, Terms};
use gdt_smt::{Answer, Incremental, Solver};

/// All amounts of work are in the units of Z3's `rlimit`.
const WORK_PER_CHECK: u32 = 300_000;
/// What `rlimit` leaves out.
const COST_OF_ASKING: u64 = 500;
const COST_OF_STARTING: u64 = 50_000;

pub(super) struct Session<'s> {
    solver: &'s Solver,
    running: Option<Incremental<'s>>,
    /// The facts of each open scope. Those of an empty one are of no use again.
    scopes: Vec<Vec<Term>>,
    work_left: u64,
    /// The work ran out, or the solver failed, when more was asked.
    pub is_cut_short: bool,
    pub has_failed: bool,
}

impl<'s> Session<'s> {
    pub fn new(solver: &'s Solver, work: u64) -> Self {
        Session {
            solver,
            running: None,
            scopes: Vec::new(),
            work_left: work,
            is_cut_short: false,
            has_failed: false,
        }
    }

    pub fn allow(&mut self, work: u64) {
        self.work_left = work;
    }

    /// Counts work that is about to be done. `None` if none is left.
    pub fn spend(&mut self, work: u64) -> Option<()> {
        if self.work_left == 0 || self.has_failed {
            self.is_cut_short = true;
            return None;
        }
        self.work_left = self.work_left.saturating_sub(work);
        Some(())
    }

    /// Must come before the terms of another store are asked about.
    pub fn clear(&mut self) {
        self.keep_scopes(0);
    }

    fn keep_scopes(&mut self, count: usize) {
        if let Some(running) = &mut self.running {
            self.scopes.drain(count..).for_each(|_| running.pop());
        }
    }

    /// Whether the facts and the Boolean constants `assumed` can all be true. The facts that the last
    /// check began with too are not sent again, so the layers that change least come first.
    pub fn check(&mut self, terms: &Terms, layers: &[&[Term]], assumed: &[Term]) -> Option<Answer> {
        self.spend(COST_OF_ASKING)?;
        if self.running.is_none() {
            self.spend(COST_OF_STARTING)?;
            self.running = Some(Incremental::new(self.solver, WORK_PER_CHECK));
        }
        let facts = layers.concat();
        match terms.without_counts(&facts) {
            Some((mut wider, weaker)) => {
                self.clear();
                let all = wider.and(weaker);
                self.open_scope(&wider, &[all], Vec::new());
            }
            None => self.assert_only(terms, &facts, layers),
        }
        let running = self.running.as_mut()?;
        let before = running.work();
        let answer = running.check(terms, assumed);
        let mut work = running.work().saturating_sub(before);
        if let Answer::Unknown(_) = answer {
            self.has_failed |= running.has_failed();
            work = work.max(COST_OF_STARTING);
            // A solver that met its work limit may be left in a poor state.
            (self.running, self.scopes) = (None, Vec::new());
        }
        self.work_left = self.work_left.saturating_sub(work);
        self.is_cut_short |= self.has_failed;
        (!self.has_failed).then_some(answer)
    }

    fn assert_only(&mut self, terms: &Terms, facts: &[Term], layers: &[&[Term]]) {
        let asserted = self.scopes.iter().flatten();
        let common = asserted.zip(facts).take_while(|(a, b)| a == b).count();
        let (mut kept, mut start) = (0, 0);
        for scope in self.scopes.iter().take_while(|scope| !scope.is_empty()) {
            if start + scope.len() > common {
                break;
            }
            (kept, start) = (kept + 1, start + scope.len());
        }
        self.keep_scopes(kept);
        let mut ends = Vec::from_iter(layers.iter().scan(0, |end, layer| {
            *end += layer.len();
            Some(*end)
        }));
        ends.push(common);
        ends.sort_unstable();
        for end in ends {
            if end > start {
                self.open_scope(terms, &facts[start..end], facts[start..end].to_vec());
                start = end;
            }
        }
    }

    fn open_scope(&mut self, terms: &Terms, facts: &[Term], reusable: Vec<Term>) {
        if let Some(running) = &mut self.running {
            running.push();
            running.assert_all(terms, facts);
            self.scopes.push(reusable);
        }
    }

    /// After `unsat`: some of the assumed constants that are enough for it.
    pub fn core(&mut self) -> Option<Vec<Term>> {
        self.running.as_mut()?.core()
    }

    /// After `sat`: whether each of these Boolean constants is true.
    pub fn truths(&mut self, terms: &Terms, constants: &[Term]) -> Option<Vec<bool>> {
        let running = self.running.as_mut()?;
        running.watch(terms, constants);
        Some(running.values()?.iter().map(|&it| it != 0.0).collect())
    }
}

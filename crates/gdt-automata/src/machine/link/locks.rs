//! Compiling what is locked.

use gdt_core::design::{self, Expr, Owner, VarId};
use gdt_core::source::Span;

use super::{Linker, Site};
use crate::machine::Lock;
use crate::machine::formula::{Code, Translated, View};

impl Linker<'_, '_> {
    /// Those of the environment among these variables and cells.
    pub(super) fn locks_on<'e>(
        &mut self,
        parts: impl IntoIterator<Item = (VarId, &'e [Expr])>,
        span: Span,
    ) -> Translated<Vec<Lock>> {
        let mut locks = Vec::new();
        for (var, indices) in parts {
            let variable = self.translator.variable(var, span)?;
            if self.translator.variables[variable].member.is_none() {
                let cell = self.translator.cell_position(var, indices, span)?;
                let lock = Lock { variable, cell };
                locks.extend((!locks.contains(&lock)).then_some(lock));
            }
        }
        Ok(locks)
    }

    /// The locks of each frame that are the environment's, with the frame's call.
    fn around(&self, site: Site) -> Vec<(usize, design::Lock)> {
        let all = self.frames(site).flat_map(|frame| {
            let locks = self.blueprint.automaton[frame.point].locks.iter();
            locks.map(move |lock| (frame.call, lock.clone()))
        });
        let is_shared = |(call, lock): &(usize, design::Lock)| {
            (self.resolve(*call, &lock.var))
                .is_some_and(|at| self.translator.variables[at].member.is_none())
        };
        all.filter(is_shared).collect()
    }

    pub(super) fn holds_a_lock(&self, site: Site) -> bool {
        !self.around(site).is_empty()
    }

    /// What a thread holds as it rests here, and what that demands of the world's moves beyond
    /// leaving whole variables alone.
    pub(super) fn held_at(&mut self, site: Site) -> Translated<(Vec<Lock>, Code)> {
        let (design, mut held, mut unchanged) = (self.translator.design, Vec::new(), Vec::new());
        for (call, written) in self.around(site) {
            std::mem::swap(&mut self.translator.scope, &mut self.calls[call].scope);
            let span = design[written.var].name.span;
            for lock in self.locks_on([(written.var, &written.cell[..])], span)? {
                let owner = design[self.translator.variables[lock.variable].id].owner;
                if lock.cell.is_some() && owner == Owner::World {
                    let same = written.is_unchanged(design);
                    unchanged.push(self.translator.viewed(View::Change, &same)?);
                }
                held.extend((!held.contains(&lock)).then_some(lock));
            }
            std::mem::swap(&mut self.translator.scope, &mut self.calls[call].scope);
        }
        held.sort_by_key(|lock| lock.variable);
        Ok((held, Code::all(unchanged)))
    }
}

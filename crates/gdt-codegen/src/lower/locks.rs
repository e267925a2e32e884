//! What a controller can lock, as positions in a set.
//!
//! Each variable of the environment has a lock. An array whose cells some `sync` names has one more for
//! each cell. To lock or write all of it takes all of these. A `sync` on a cell takes just the
//! cell's, and a write of one takes the array's too, so that writers still take turns.

use std::collections::{BTreeMap, BTreeSet};

use gdt_automata::instance::{Shape, show_value};
use gdt_core::design::{self as d, VarId};
use gdt_core::infer::Survey;

use super::model::Model;
use super::writer::Writer;
use crate::ir::*;

/// Every set has a bit for each.
const MOST_LOCKED_CELLS: usize = 4096;

#[derive(Default)]
pub struct LockTable {
    /// Those of the variables first, in the environment's order.
    pub names: Vec<String>,
    /// The first position and the number of each array's cells, if they have locks.
    cells: BTreeMap<VarId, (usize, usize)>,
}

impl LockTable {
    pub fn new(model: &Model) -> Self {
        let (design, mut table) = (model.design, Self::default());
        let name = |&var: &VarId| design[var].name.text.clone();
        table.names.extend(model.sensed.iter().map(name));
        let Some(survey) = design.locks_cells().then(|| Survey::new(design)) else {
            return table;
        };
        let by_cell =
            |var: &&VarId| (design.agent_ids()).any(|it| survey.agent(it).cell_locks.contains(var));
        for var in model.sensed.iter().filter(by_cell) {
            // Any other shape is refused where the variable is declared.
            let Ok(Shape::Array(array)) = model.instance.shape(design, &design[*var].ty) else {
                continue;
            };
            let Some(count) = array.cell_count().filter(|&it| it <= MOST_LOCKED_CELLS) else {
                let label = format!(
                    "a controller locks cells of arrays that have at most {MOST_LOCKED_CELLS}"
                );
                model.refuse(
                    design[*var].name.span,
                    &label,
                    "lock all of it, or make it smaller",
                );
                continue;
            };
            table.cells.insert(*var, (table.names.len(), count));
            table.names.extend((0..count).map(|cell| {
                let indices = array.indices_at(cell);
                let indices = indices.iter().map(|index| show_value(design, index));
                format!("{}[{}]", name(var), Vec::from_iter(indices).join(", "))
            }));
        }
        table
    }

    pub fn is_by_cell(&self, var: VarId) -> bool {
        self.cells.contains_key(&var)
    }
}

/// The position of a cell, from that of its row.
fn in_row(row: &Expr, length: i64, offset: &Expr) -> Expr {
    match (row.as_int(), length) {
        (Some(row), _) => shifted(offset, row as i64 * length),
        (None, 1) => row.clone(),
        (None, _) => match offset.as_int() {
            Some(offset) => shifted(&row.times(&int(length)), offset as i64),
            None => row.times(&int(length)).plus(offset),
        },
    }
}

fn shifted(position: &Expr, by: i64) -> Expr {
    match (position.as_int(), by) {
        (Some(position), _) => int(position as i64 + by),
        (None, 0) => position.clone(),
        (None, _) => position.plus(&int(by)),
    }
}

fn range(first: &Expr, count: usize) -> Expr {
    match (first.as_int(), count) {
        (Some(first), ..=1) => {
            let positions = (first as usize..).take(count);
            Expr::new(Kind::Locks(positions.collect()), Type::Locks)
        }
        _ => Prim::LockRange.call(&[first, &int(count as i64)], Type::Locks),
    }
}

impl Model<'_> {
    /// The set of this variable's own lock, or none if it is not the environment's.
    pub fn lock(&self, var: VarId) -> Expr {
        let position = self.sensed.binary_search(&var).ok();
        Expr::new(Kind::Locks(Vec::from_iter(position)), Type::Locks)
    }

    /// The lock of the cell at this position or, with none, those of all cells.
    pub fn cell_locks(&self, var: VarId, position: Option<&Expr>) -> Expr {
        match (self.locks.cells.get(&var), position) {
            (None, _) => zero(&Type::Locks),
            (Some(&(first, count)), None) => range(&int(first as i64), count),
            (Some(&(first, _)), Some(position)) => range(&shifted(position, first as i64), 1),
        }
    }

    /// What `sync` plans hold: variables, each with the position of a cell unless they hold all.
    pub fn held(&self, parts: &[(VarId, Option<usize>)]) -> Expr {
        let mut positions = BTreeSet::new();
        for (var, cell) in parts {
            let (first, count) = self.locks.cells.get(var).copied().unwrap_or_default();
            match cell {
                Some(cell) => positions.extend([first + cell]),
                None => {
                    positions.extend((first..first + count).chain(self.sensed.binary_search(var)))
                }
            }
        }
        Expr::new(Kind::Locks(positions.into_iter().collect()), Type::Locks)
    }

    /// The lengths of the outermost array of this variable.
    fn lengths(&self, var: VarId) -> Vec<i64> {
        match &self.design[var].ty {
            d::Type::Array(array) => {
                Vec::from_iter(array.indices.iter().map(|it| self.extent(it).1 as i64))
            }
            _ => Vec::new(),
        }
    }
}

impl Writer<'_> {
    /// [`Model::cell_locks`], for a variable or a tree's parameter, and indices that must be in range.
    pub fn locks_of_cell(&mut self, var: VarId, indices: &[d::Expr]) -> Expr {
        let model = self.model;
        let position = (!indices.is_empty()).then(|| {
            let offsets = self.offsets(&model.design[var].ty, indices).into_iter();
            let each = offsets.zip(model.lengths(var));
            each.fold(int(0), |row, (offset, length)| {
                in_row(&row, length, &offset)
            })
        });
        self.selected(var, &self.plain, |it| {
            model.cell_locks(it, position.as_ref())
        })
    }

    /// Visits each part of a variable of the environment that has a lock, in each of these values
    /// of it, with that lock.
    pub fn each_lockable(
        &mut self,
        var: VarId,
        values: &[Expr],
        write: &mut dyn FnMut(&mut Self, &[Expr], Expr),
    ) {
        match self.model.locks.is_by_cell(var) {
            true => self.each_from(var, &self.model.lengths(var), (values, int(0)), write),
            false => write(self, values, self.model.lock(var)),
        }
    }

    fn each_from(
        &mut self,
        var: VarId,
        lengths: &[i64],
        (rows, position): (&[Expr], Expr),
        write: &mut dyn FnMut(&mut Self, &[Expr], Expr),
    ) {
        let Some((&length, inner)) = lengths.split_first() else {
            return write(self, rows, self.model.cell_locks(var, Some(&position)));
        };
        self.each("at", int(0), int(length - 1), |w, at| {
            let cells = Vec::from_iter(rows.iter().map(|row| row.cell(at)));
            w.each_from(var, inner, (&cells, in_row(&position, length, at)), write);
        });
    }
}

//! How large a formula is once its defs and constants are expanded. Every formula is measured
//! before anything walks it, so no walk can take exponential time.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::design::{BinderId, Design, Expr, ExprKind};
use crate::limits;

#[derive(Default)]
pub struct Measures {
    /// Bodies of defs and values of constants by address, each kept so that it is not reused.
    shared: FxHashMap<usize, (Measure, Expr)>,
    /// How often expanding a def copies the argument for this binder.
    copies: FxHashMap<BinderId, usize>,
    total: usize,
}

#[derive(Clone, Copy, Default)]
struct Measure {
    size: usize,
    depth: usize,
}

struct Walk<'w> {
    design: &'w Design,
    measures: &'w mut Measures,
    found: Measure,
    in_def: bool,
}

impl Walk<'_> {
    fn add(&mut self, size: usize, copies: usize, depth: usize) {
        self.found.size = self.found.size.saturating_add(size.saturating_mul(copies));
        self.found.depth = self.found.depth.max(depth);
    }

    fn expr(&mut self, expr: &Expr, copies: usize, depth: usize) {
        self.add(1, copies, depth);
        if self.found.size > limits::FORMULA_SIZE.most || depth > limits::FORMULA_DEPTH.most {
            return;
        }
        let design = self.design;
        let (value, ty) = match &expr.kind {
            ExprKind::Const(id) => (Some(&design[*id].value), &design[*id].ty),
            ExprKind::Param(id) => (design[*id].default.as_ref(), &design[*id].ty),
            ExprKind::Binder(id) if self.in_def => {
                return *self.measures.copies.entry(*id).or_default() += copies;
            }
            ExprKind::Call(call) => {
                let depth = self.shared(&call.body, copies, depth);
                for (binder, argument) in &call.arguments {
                    let each = self.measures.copies.get(binder).copied().unwrap_or(1);
                    self.expr(argument, copies.saturating_mul(each), depth);
                }
                return;
            }
            _ => return expr.for_each_part(design, |part| self.expr(part, copies, depth + 1)),
        };
        for part in value.into_iter().chain(ty.bounds()) {
            self.shared(part, copies, depth);
        }
    }

    /// Adds a part that many formulas share, and gives the depth that it reaches.
    fn shared(&mut self, part: &Expr, copies: usize, depth: usize) -> usize {
        let known = self.measures.shared.get(&part.address());
        let measure = known.map(|known| known.0).unwrap_or_else(|| {
            let measure = walk(self.design, self.measures, part, false);
            let kept = (measure, part.clone());
            self.measures.shared.insert(part.address(), kept);
            measure
        });
        self.add(measure.size, copies, depth + measure.depth);
        depth + measure.depth
    }
}

fn walk(design: &Design, measures: &mut Measures, expr: &Expr, in_def: bool) -> Measure {
    let mut walk = Walk {
        design,
        measures,
        found: Measure::default(),
        in_def,
    };
    walk.expr(expr, 1, 1);
    walk.found
}

impl Checker<'_> {
    /// Its size, if it is within the limits.
    pub(super) fn measure(&mut self, expr: &Expr) -> Option<usize> {
        self.measure_in(expr, false)
    }

    pub(super) fn measure_def(&mut self, body: &Expr) -> Option<usize> {
        self.measure_in(body, true)
    }

    fn measure_in(&mut self, expr: &Expr, in_def: bool) -> Option<usize> {
        self.within(limits::ALL_FORMULAS, self.measures.total, expr.span)?;
        let Measure { size, depth } = walk(&self.design, &mut self.measures, expr, in_def);
        self.within(limits::FORMULA_DEPTH, depth, expr.span)?;
        self.within(limits::FORMULA_SIZE, size, expr.span)?;
        self.measures.total += size;
        Some(size)
    }
}

//! The removal of tests that decide nothing, or whose result is known from the statements before them.

use super::*;

/// Only so many of the latest are kept, so that the time stays linear.
const MOST_FACTS: usize = 16;

/// Conditions that are false here.
#[derive(Clone, Default)]
struct Facts(Vec<Expr>);

impl Facts {
    fn deny(&mut self, test: &Expr) {
        let parts = test.operands(Op::Or).into_iter();
        self.0.extend(parts.filter(|it| it.is_pure()).cloned());
        self.0.drain(..self.0.len().saturating_sub(MOST_FACTS));
    }

    fn refute(&self, test: &Expr) -> bool {
        let mut parts = test.operands(Op::Or).into_iter();
        parts.all(|part| self.0.iter().any(|fact| fact.same(part)))
    }

    /// Keeps those about variables that the statement does not change.
    fn survive(&mut self, stmt: &Stmt) {
        if self.0.is_empty() {
            return;
        }
        let mut changed = Usage::of(std::slice::from_ref(stmt), Monitors::Either).changed;
        changed.extend(stmt.declared().map(Expr::id));
        self.0.retain(|fact| {
            let mut holds = true;
            fact.walk(&mut |part| holds &= !changed.contains(&part.id()));
            holds
        });
    }
}

pub fn prune(block: &mut Block) {
    prune_given(block, Facts::default());
}

fn prune_given(block: &mut Block, mut facts: Facts) {
    for mut stmt in std::mem::take(block) {
        if matches!(&stmt, Stmt::If(test, _, no) if no.is_empty() && facts.refute(test)) {
            continue;
        }
        facts.survive(&stmt);
        let mut within = facts.clone();
        if let Stmt::For(index, first, last, _) = &stmt {
            within.deny(&index.lt(first).or(&index.gt(last)));
        }
        for inner in stmt.blocks_mut() {
            prune_given(inner, within.clone());
        }
        if let Stmt::If(test, yes, no) = &stmt
            && no.is_empty()
        {
            if leaves(yes) {
                facts.deny(test);
            } else if let (Some(Stmt::Let(flag, first)), [Stmt::Assign(place, second)]) =
                (block.last_mut(), &yes[..])
                && let Some(op) = junction(flag, test)
                && place.same(flag)
                && is_simple(first, flag)
                && is_simple(second, flag)
            {
                *first = first.binary(op, second);
                continue;
            }
        }
        if let Some(Stmt::If(test, yes, no)) = block.last()
            && let ([only], []) = (&yes[..], &no[..])
            && test.is_pure()
            && end_alike(only, &stmt)
        {
            block.pop();
        }
        block.push(stmt);
    }
}

/// Whether both return by the same call.
fn end_alike(a: &Stmt, b: &Stmt) -> bool {
    let (Stmt::Return(Some(a)), Stmt::Return(Some(b))) = (a, b) else {
        return false;
    };
    matches!((&*a.kind, &*b.kind), (Kind::Call(f, xs), Kind::Call(g, ys))
        if identity(f) == identity(g) && xs.iter().zip(ys).all(|(x, y)| x.same(y)))
}

/// What `if test { flag = second }` does with the flag.
fn junction(flag: &Expr, test: &Expr) -> Option<Op> {
    match &*test.kind {
        Kind::Not(inner) => inner.same(flag).then_some(Op::Or),
        _ => test.same(flag).then_some(Op::And),
    }
}

/// It is short, calls nothing, and does not read the flag.
fn is_simple(value: &Expr, flag: &Expr) -> bool {
    let (mut parts, mut reads_flag) = (0, false);
    value.walk(&mut |part| {
        parts += 1;
        reads_flag |= part.id() == flag.id();
    });
    parts <= 40 && !reads_flag && value.is_pure()
}

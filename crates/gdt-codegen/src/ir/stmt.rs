//! Statements, and the removal of those that do nothing.

use rustc_hash::FxHashSet;

use super::{Expr, Kind, Pass};

pub type Block = Vec<Stmt>;

#[derive(Clone)]
pub enum Stmt {
    /// Declares a local variable.
    Let(Expr, Expr),
    Assign(Expr, Expr),
    /// A call, for its effects and its faults.
    Do(Expr),
    If(Expr, Block, Block),
    /// On an integer or an enum: the arms with their constants, and one for all other values.
    Match(Expr, Vec<(Vec<Expr>, Block)>, Block),
    /// If the union has this variant. The local variable is its record.
    IfVariant(Expr, usize, Option<Expr>, Block),
    /// A local variable goes from a first integer to a last, both included. The body changes neither.
    For(Expr, Expr, Expr, Block),
    While(Expr, Block),
    Return(Option<Expr>),
    Fail(Expr),
    /// If the first block fails, the second runs with the fault. The first does not return.
    Try(Block, Expr, Block),
    /// With the monitors of this agent, and without them.
    Monitor(Expr, Block, Block),
    /// If this arbiter has a log, which is then the local variable.
    IfLogging(Expr, Expr, Block),
}

macro_rules! blocks {
    ($stmt:expr, $iter:ident, $($borrow:tt)+) => {
        match $stmt {
            Stmt::Let(..) | Stmt::Assign(..) | Stmt::Do(_) | Stmt::Return(_) | Stmt::Fail(_) => Vec::new(),
            Stmt::If(_, a, b) | Stmt::Try(a, _, b) | Stmt::Monitor(_, a, b) => vec![a, b],
            Stmt::Match(_, arms, others) => arms.$iter().map(|arm| $($borrow)+ arm.1).chain([others]).collect(),
            Stmt::IfVariant(.., body) | Stmt::For(.., body) | Stmt::While(_, body) | Stmt::IfLogging(.., body) => vec![body],
        }
    };
}

impl Stmt {
    pub fn blocks(&self) -> Vec<&Block> {
        blocks!(self, iter, &)
    }

    pub(super) fn blocks_mut(&mut self) -> Vec<&mut Block> {
        blocks!(self, iter_mut, &mut)
    }

    /// Its own expressions, but for the variable that it declares.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Stmt::Let(_, a)
            | Stmt::Do(a)
            | Stmt::If(a, ..)
            | Stmt::Match(a, ..)
            | Stmt::IfVariant(a, ..)
            | Stmt::While(a, _)
            | Stmt::Fail(a)
            | Stmt::Monitor(a, ..)
            | Stmt::IfLogging(a, ..) => vec![a],
            Stmt::Assign(a, b) | Stmt::For(_, a, b, _) => vec![a, b],
            Stmt::Return(value) => value.iter().collect(),
            Stmt::Try(..) => Vec::new(),
        }
    }

    pub fn declared(&self) -> Option<&Expr> {
        match self {
            Stmt::Let(local, _)
            | Stmt::For(local, ..)
            | Stmt::Try(_, local, _)
            | Stmt::IfLogging(_, local, _) => Some(local),
            Stmt::IfVariant(_, _, local, _) => local.as_ref(),
            Stmt::Assign(..)
            | Stmt::Do(_)
            | Stmt::If(..)
            | Stmt::Match(..)
            | Stmt::While(..)
            | Stmt::Return(_)
            | Stmt::Fail(_)
            | Stmt::Monitor(..) => None,
        }
    }

    /// Whether control never comes to what follows it.
    pub fn leaves(&self) -> bool {
        match self {
            Stmt::Return(_) | Stmt::Fail(_) => true,
            Stmt::While(test, _) => test.as_bool() == Some(true),
            Stmt::If(..) | Stmt::Match(..) | Stmt::Monitor(..) => {
                self.blocks().into_iter().all(|block| leaves(block))
            }
            Stmt::Let(..)
            | Stmt::Assign(..)
            | Stmt::Do(_)
            | Stmt::IfVariant(..)
            | Stmt::For(..)
            | Stmt::IfLogging(..)
            | Stmt::Try(..) => false,
        }
    }
}

pub fn leaves(block: &[Stmt]) -> bool {
    block.last().is_some_and(Stmt::leaves)
}

pub fn can_fail(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match stmt {
        Stmt::Fail(_) => true,
        Stmt::Try(_, _, handler) => can_fail(handler),
        _ => {
            stmt.operands().into_iter().any(Expr::can_fail)
                || stmt.blocks().into_iter().any(|inner| can_fail(inner))
        }
    })
}

/// Which side of each [`Stmt::Monitor`] counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Monitors {
    With,
    Without,
    Either,
}

/// Calls `visit` on each statement, outer ones first.
pub fn walk(block: &[Stmt], monitors: Monitors, visit: &mut dyn FnMut(&Stmt)) {
    for stmt in block {
        match (stmt, monitors) {
            (Stmt::Monitor(_, side, _), Monitors::With)
            | (Stmt::Monitor(_, _, side), Monitors::Without) => walk(side, monitors, visit),
            _ => {
                visit(stmt);
                stmt.blocks()
                    .into_iter()
                    .for_each(|inner| walk(inner, monitors, visit));
            }
        }
    }
}

/// What some statements do with their local variables, by [`Expr::id`].
#[derive(Default)]
pub struct Usage {
    pub read: FxHashSet<usize>,
    pub changed: FxHashSet<usize>,
    pub declared: Vec<Expr>,
    /// In the order of their first use, with repeats.
    pub mentioned: Vec<Expr>,
}

impl Usage {
    pub fn of(block: &[Stmt], monitors: Monitors) -> Self {
        let mut usage = Usage::default();
        walk(block, monitors, &mut |stmt| {
            usage.declared.extend(stmt.declared().cloned());
            match stmt {
                Stmt::Assign(place, value) => {
                    usage.write(place);
                    usage.evaluate(value);
                }
                _ => stmt
                    .operands()
                    .into_iter()
                    .for_each(|operand| usage.evaluate(operand)),
            }
        });
        usage
    }

    pub fn mentions(&self, local: &Expr) -> bool {
        self.read.contains(&local.id()) || self.changed.contains(&local.id())
    }

    fn write(&mut self, place: &Expr) {
        match &*place.kind {
            Kind::Field(whole, _) => self.write(whole),
            Kind::Cell(whole, index) => {
                self.write(whole);
                self.evaluate(index);
            }
            _ => {
                self.changed.insert(place.id());
                self.mentioned.push(place.clone());
            }
        }
    }

    fn evaluate(&mut self, expr: &Expr) {
        expr.walk(&mut |part| match &*part.kind {
            Kind::Local(_) if self.read.insert(part.id()) => self.mentioned.push(part.clone()),
            Kind::Call(function, arguments) => {
                let pairs = function.parameters.iter().zip(arguments);
                let changed = pairs.filter(|pair| pair.0.pass == Pass::Mutable);
                self.changed
                    .extend(changed.filter_map(|pair| Some(pair.1.root()?.id())));
            }
            _ => {}
        });
    }
}

/// Drops what cannot be reached, repeated tests, and the variables that nothing reads.
pub fn tidy(block: &mut Block) {
    drop_unused(block);
    super::prune(block);
    drop_unused(block);
}

fn drop_unused(block: &mut Block) {
    loop {
        let usage = Usage::of(block, Monitors::Either);
        let unread = usage
            .declared
            .iter()
            .map(Expr::id)
            .filter(|id| !usage.read.contains(id));
        if !sweep(block, &unread.collect()) {
            return;
        }
    }
}

/// Answers whether anything has changed.
fn sweep(block: &mut Block, unread: &FxHashSet<usize>) -> bool {
    let mut has_changed = false;
    for mut stmt in std::mem::take(block) {
        if leaves(block) {
            return true;
        }
        for inner in stmt.blocks_mut() {
            has_changed |= sweep(inner, unread);
        }
        let is_hollow = stmt.blocks().iter().all(|inner| inner.is_empty());
        let replacement = match stmt {
            Stmt::Let(place, value) | Stmt::Assign(place, value)
                if place.root().is_some_and(|root| unread.contains(&root.id())) =>
            {
                Vec::from_iter(value.can_fail().then_some(Stmt::Do(value)))
            }
            Stmt::If(test, yes, _) if test.as_bool() == Some(true) => yes,
            Stmt::If(test, _, no) if test.as_bool() == Some(false) => no,
            Stmt::If(..)
            | Stmt::Match(..)
            | Stmt::For(..)
            | Stmt::Monitor(..)
            | Stmt::IfVariant(..)
            | Stmt::IfLogging(..)
                if is_hollow =>
            {
                Vec::new()
            }
            Stmt::If(test, yes, no) if yes.is_empty() => vec![Stmt::If(!test, no, yes)],
            Stmt::Try(body, ..) if !can_fail(&body) => body,
            Stmt::IfVariant(union, variant, Some(record), body)
                if unread.contains(&record.id()) =>
            {
                vec![Stmt::IfVariant(union, variant, None, body)]
            }
            Stmt::Monitor(agent, with, without) => {
                match block.last_mut() {
                    Some(Stmt::Monitor(_, first, second)) if !leaves(first) && !leaves(second) => {
                        first.extend(with);
                        second.extend(without);
                    }
                    _ => block.push(Stmt::Monitor(agent, with, without)),
                }
                continue;
            }
            kept => {
                block.push(kept);
                continue;
            }
        };
        block.extend(replacement);
        has_changed = true;
    }
    has_changed
}

//! Typed expressions.

use std::ops::Deref;
use std::sync::Arc;

use super::{BinderId, ConstId, EnumId, ParamId, Type, VarId};
use crate::source::Span;
use crate::value::{Int, Real};

/// A shared, immutable expression. Primes are already pushed down to the variables.
#[derive(Clone, Debug)]
pub struct Expr(Arc<ExprNode>);

#[derive(Debug)]
pub struct ExprNode {
    pub kind: ExprKind,
    /// Exact for an array's index types. Trust no integer bound here: only declarations have them.
    pub ty: Type,
    pub span: Span,
}

/// Which of a formula's two instants a variable is read at. A formula about one instant has only
/// `Plain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Time {
    Plain,
    Primed,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Bool(bool),
    Int(Int),
    Real(Real),
    Enum(EnumId, u32),
    Const(ConstId),
    Param(ParamId),
    Binder(BinderId),
    Var(VarId, Time),
    Unary(UnaryOp, Expr),
    /// A chain such as `a <= b < c` is `a <= b && b < c`.
    Binary(BinaryOp, Expr, Expr),
    If(Expr, Expr, Expr),
    /// One index for each of the array's index types.
    Index(Expr, Vec<Expr>),
    /// A binder's type may mention anything in scope, the binders before it too. Every instance of
    /// the body is evaluated.
    Quantified(Quantifier, Vec<BinderId>, Expr),
    /// The array whose cell at these indices is the body.
    Table(Vec<BinderId>, Expr),
    Call(Arc<Call>),
}

/// A use of a `def`: the arguments are evaluated, must fit their binders' types, and are bound
/// while `body` is evaluated.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: Arc<str>,
    /// Where the `def` is declared. To memoise on `body`, use its address: a `def` has a body for
    /// each field of a record that it gives, and for each time that its tree is declared.
    pub declared: Span,
    /// The whole call was primed, so every variable in `body` is.
    pub primed: bool,
    pub arguments: Vec<(BinderId, Expr)>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Neg,
    Abs,
    /// Has its operand's value; it only marks the formula as one about two instants.
    Old,
}

/// Both operands have the same sort. `Eq` and `Ne` also compare arrays of equal index types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Iff,
    Implies,
    Or,
    And,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Add,
    Sub,
    Mul,
    /// Euclidean on integers, exact on reals.
    Div,
    Rem,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    Forall,
    Exists,
    /// An integer: how many instances are true. Its binders have finitely many values.
    Count,
}

impl Deref for Expr {
    type Target = ExprNode;

    fn deref(&self) -> &ExprNode {
        &self.0
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Self {
        Self(Arc::new(ExprNode { kind, ty, span }))
    }

    /// The same for all clones of this expression, while one lives. A key for memoising.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }

    /// Whether both are written alike, wherever they stand.
    pub fn same(&self, other: &Expr) -> bool {
        use ExprKind::*;
        if self.address() == other.address() {
            return true;
        }
        match (&self.kind, &other.kind) {
            (Bool(a), Bool(b)) => a == b,
            (Int(a), Int(b)) => a == b,
            (Real(a), Real(b)) => a == b,
            (Enum(a, x), Enum(b, y)) => (a, x) == (b, y),
            (Const(a), Const(b)) => a == b,
            (Param(a), Param(b)) => a == b,
            (Binder(a), Binder(b)) => a == b,
            (Var(a, x), Var(b, y)) => (a, x) == (b, y),
            (Unary(p, a), Unary(q, b)) => p == q && a.same(b),
            (Binary(p, a, x), Binary(q, b, y)) => p == q && a.same(b) && x.same(y),
            (If(p, a, x), If(q, b, y)) => p.same(q) && a.same(b) && x.same(y),
            (Index(a, x), Index(b, y)) => a.same(b) && x.iter().zip(y).all(|(x, y)| x.same(y)),
            (Call(a), Call(b)) => {
                let mut pairs = a.arguments.iter().zip(&b.arguments);
                a.body.address() == b.body.address() && pairs.all(|(x, y)| x.1.same(&y.1))
            }
            _ => false,
        }
    }

    /// The operands of the outermost `&&`s, left to right.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                ExprKind::Binary(BinaryOp::And, left, right) => pending.extend([right, left]),
                _ => found.push(expr),
            }
        }
        found
    }

    /// In the body of a table that an array literal became: what it lists for each value of an index.
    /// Its tests are the only ones that have no text.
    pub fn listed_along(&self, index: BinderId) -> Vec<&Expr> {
        if let ExprKind::If(test, lower, upper) = &self.kind
            && let ExprKind::Binary(_, tested, _) = &test.kind
            && matches!(tested.kind, ExprKind::Binder(id) if id == index)
            && test.span != self.span
            && test.span.range().is_empty()
        {
            return [lower.listed_along(index), upper.listed_along(index)].concat();
        }
        vec![self]
    }

    /// Calls `visit` on each direct part, the bounds of quantified binders and a `def`'s body too.
    pub fn for_each_part<'a>(&'a self, design: &'a super::Design, mut visit: impl FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Bool(_)
            | ExprKind::Int(_)
            | ExprKind::Real(_)
            | ExprKind::Enum(..)
            | ExprKind::Const(_)
            | ExprKind::Param(_)
            | ExprKind::Binder(_)
            | ExprKind::Var(..) => {}
            ExprKind::Unary(_, operand) => visit(operand),
            ExprKind::Binary(_, left, right) => [left, right].into_iter().for_each(visit),
            ExprKind::If(test, yes, no) => [test, yes, no].into_iter().for_each(visit),
            ExprKind::Index(array, indices) => [array].into_iter().chain(indices).for_each(visit),
            ExprKind::Quantified(_, binders, body) | ExprKind::Table(binders, body) => {
                let bounds = binders
                    .iter()
                    .flat_map(|&binder| design[binder].ty.bounds());
                bounds.chain([body]).for_each(visit);
            }
            ExprKind::Call(call) => {
                let arguments = call.arguments.iter().map(|(_, argument)| argument);
                arguments.chain([&call.body]).for_each(visit);
            }
        }
    }

    /// A copy with `change` applied to each direct part, a `def`'s body too. A binder's type is
    /// stored in the design, and stays as it is.
    pub fn try_map(&self, mut change: impl FnMut(&Expr) -> Option<Expr>) -> Option<Expr> {
        use ExprKind::*;
        let kind = match &self.kind {
            Bool(_) | Int(_) | Real(_) | Enum(..) | Const(_) | Param(_) | Binder(_) | Var(..) => {
                return Some(self.clone());
            }
            Unary(op, operand) => Unary(*op, change(operand)?),
            Binary(op, left, right) => Binary(*op, change(left)?, change(right)?),
            If(test, yes, no) => If(change(test)?, change(yes)?, change(no)?),
            Index(array, at) => Index(
                change(array)?,
                at.iter().map(change).collect::<Option<_>>()?,
            ),
            Quantified(which, binders, body) => Quantified(*which, binders.clone(), change(body)?),
            Table(binders, body) => Table(binders.clone(), change(body)?),
            Call(call) => {
                let arguments = call
                    .arguments
                    .iter()
                    .map(|(id, it)| Some((*id, change(it)?)));
                Call(Arc::new(self::Call {
                    arguments: arguments.collect::<Option<_>>()?,
                    body: change(&call.body)?,
                    name: call.name.clone(),
                    ..**call
                }))
            }
        };
        Some(self.with_kind(kind))
    }

    pub fn map(&self, mut change: impl FnMut(&Expr) -> Expr) -> Expr {
        (self.try_map(|part| Some(change(part)))).expect("no part fails")
    }

    /// Another expression of the same type, in the same place.
    pub fn with_kind(&self, kind: ExprKind) -> Expr {
        Expr::new(kind, self.ty.clone(), self.span)
    }

    /// Calls `visit` on this expression and all its parts, parents first.
    pub fn walk<'a>(&'a self, design: &'a super::Design, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.for_each_part(design, |part| part.walk(design, visit));
    }

    /// Every variable that it mentions, at either instant, sorted and without repeats.
    pub fn variables(&self, design: &super::Design) -> Vec<VarId> {
        let mut found = Vec::new();
        self.walk(design, &mut |part| {
            if let ExprKind::Var(var, _) = part.kind {
                found.push(var);
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// A formula that is about one instant or, if it has a prime or `old`, about two.
#[derive(Clone, Debug)]
pub struct Condition {
    pub expr: Expr,
    /// If so, plain variables are read at the earlier instant. If not, at the present one.
    pub relational: bool,
}

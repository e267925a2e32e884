//! Expressions. Their constructors fold what is constant.

use std::ops::Not;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Constant, Decl, Function, Prim, Type};

#[derive(Clone)]
pub struct Expr {
    pub kind: Rc<Kind>,
    pub ty: Type,
}

pub enum Kind {
    Bool(bool),
    /// An `Int` or a `Wide`.
    Int(i128),
    Real(f64),
    Text(String),
    /// An enum's value, by its position.
    Member(usize),
    /// By the positions of the variables in the environment.
    Locks(Vec<usize>),
    /// False, 0, an enum's first value or no locks, throughout.
    Zero,
    Local(Local),
    Constant(Rc<Constant>),
    Field(Expr, usize),
    /// The index is known to be in range.
    Cell(Expr, Expr),
    Not(Expr),
    Binary(Op, Expr, Expr),
    If(Expr, Expr, Expr),
    /// The position of a `Bool` or of an enum's value.
    Ordinal(Expr),
    /// The enum's value at a position that it has.
    FromOrdinal(Expr),
    /// An array's cells. It is a constant's value, or an argument of a [`Prim::Rig`].
    List(Vec<Expr>),
    Record(Vec<Expr>),
    /// A union's variant, with its record.
    Variant(usize, Option<Expr>),
    Step(Answer, Option<Expr>),
    IsStep(Expr, Answer),
    Call(Rc<Function>, Vec<Expr>),
    Prim(Prim, Vec<Expr>),
    Shown(Expr),
    Values(Vec<(String, Expr)>),
    /// The `Options` that are the positions where this array is true.
    Flags(Expr),
    /// The `Options` from a first to a last for which the function holds of an agent, an
    /// environment and the option. The four values come in that order.
    Tested(Rc<Function>, [Expr; 4]),
}

pub struct Local {
    pub name: String,
    /// Parameters come in this order.
    pub rank: usize,
    /// A function that uses it is a method of its type.
    pub is_receiver: bool,
}

/// The arithmetic is on counters and offsets, which cannot overflow and are not negative.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Op {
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
    Div,
    Rem,
    /// Of locks.
    Union,
    Without,
}

/// The variants of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// With an action.
    Perform,
    Continue,
    Wait,
    /// With a time.
    WaitUntil,
    Refused,
    /// With an ending.
    Finished,
}

pub fn truth(value: bool) -> Expr {
    Expr::new(Kind::Bool(value), Type::Bool)
}

pub fn int(value: i64) -> Expr {
    Expr::new(Kind::Int(value.into()), Type::Int)
}

pub fn count(value: usize) -> Expr {
    int(value as i64)
}

pub fn text(value: impl Into<String>) -> Expr {
    Expr::new(Kind::Text(value.into()), Type::Text)
}

pub fn zero(ty: &Type) -> Expr {
    let kind = match ty {
        Type::Bool => Kind::Bool(false),
        Type::Int | Type::Wide => Kind::Int(0),
        Type::Real => Kind::Real(0.0),
        Type::Locks => Kind::Locks(Vec::new()),
        _ if ty.is(super::Shape::Enum) => Kind::Member(0),
        _ => Kind::Zero,
    };
    Expr::new(kind, ty.clone())
}

/// A variable. A function that uses it and does not declare it has it for a parameter.
pub fn local(name: impl Into<String>, ty: Type) -> Expr {
    static MADE: AtomicUsize = AtomicUsize::new(1);
    let rank = MADE.fetch_add(1, Ordering::Relaxed);
    Expr::new(
        Kind::Local(Local {
            name: name.into(),
            rank,
            is_receiver: false,
        }),
        ty,
    )
}

pub fn receiver(ty: Type) -> Expr {
    Expr::new(
        Kind::Local(Local {
            name: "self".into(),
            rank: 0,
            is_receiver: true,
        }),
        ty,
    )
}

impl Decl {
    pub fn at(self: &Rc<Self>, position: usize) -> Expr {
        Expr::new(Kind::Member(position), self.ty())
    }

    /// The enum's value with this fixed name.
    pub fn value(self: &Rc<Self>, name: &str) -> Expr {
        self.at(self.position(name).expect("the enum has this value"))
    }

    pub fn record(self: &Rc<Self>, fields: Vec<Expr>) -> Expr {
        Expr::new(Kind::Record(fields), self.ty())
    }

    pub fn variant(self: &Rc<Self>, position: usize, record: Option<Expr>) -> Expr {
        Expr::new(Kind::Variant(position, record), self.ty())
    }
}

impl Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        let kind = match &*self.kind {
            Kind::Bool(value) => Kind::Bool(!value),
            Kind::Not(inner) => return inner.clone(),
            Kind::Binary(Op::And, a, b) => Kind::Binary(Op::Or, !a.clone(), !b.clone()),
            Kind::Binary(Op::Or, a, b) => Kind::Binary(Op::And, !a.clone(), !b.clone()),
            Kind::Binary(op, a, b) => {
                let opposites = [(Op::Eq, Op::Ne), (Op::Lt, Op::Ge), (Op::Le, Op::Gt)];
                let mut both = opposites.into_iter().flat_map(|(p, q)| [(p, q), (q, p)]);
                let opposite = both
                    .find(|pair| pair.0 == *op)
                    .expect("this is a comparison");
                Kind::Binary(opposite.1, a.clone(), b.clone())
            }
            _ => Kind::Not(self.clone()),
        };
        Expr::new(kind, Type::Bool)
    }
}

impl Expr {
    pub fn new(kind: Kind, ty: Type) -> Self {
        Expr {
            kind: Rc::new(kind),
            ty,
        }
    }

    /// The same for all clones of it.
    pub fn id(&self) -> usize {
        super::identity(&self.kind)
    }

    /// Whether the two are written alike and call nothing, so that at one instant they are equal.
    pub fn same(&self, other: &Expr) -> bool {
        match (&*self.kind, &*other.kind) {
            _ if self.as_int().is_some() => self.as_int() == other.as_int(),
            (Kind::Local(_), _) => self.id() == other.id(),
            (Kind::Field(a, p), Kind::Field(b, q)) => p == q && a.same(b),
            (Kind::Cell(a, i), Kind::Cell(b, j)) => a.same(b) && i.same(j),
            (Kind::Not(a), Kind::Not(b)) | (Kind::Ordinal(a), Kind::Ordinal(b)) => a.same(b),
            (Kind::Binary(p, a, c), Kind::Binary(q, b, d)) => p == q && a.same(b) && c.same(d),
            _ => false,
        }
    }

    /// If so, it is sure to have no effect.
    pub fn is_pure(&self) -> bool {
        self.same(self)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match *self.kind {
            Kind::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// The value of a constant integer, or the position of a constant `Bool` or enum.
    pub fn as_int(&self) -> Option<i128> {
        match &*self.kind {
            Kind::Bool(value) => Some((*value).into()),
            Kind::Int(value) => Some(*value),
            Kind::Member(position) => Some(*position as i128),
            Kind::Constant(constant) => constant.value.as_int(),
            _ => None,
        }
    }

    /// That of its type, which must be a declared one.
    pub fn decl(&self) -> &Rc<Decl> {
        self.ty.decl().expect("this is of a declared type")
    }

    pub fn as_local(&self) -> Option<&Local> {
        match &*self.kind {
            Kind::Local(local) => Some(local),
            _ => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        matches!(
            *self.kind,
            Kind::Real(_) | Kind::Text(_) | Kind::Constant(_)
        ) || self.as_int().is_some()
    }

    /// The variable or the constant of which this is a part, if it is a place.
    pub fn root(&self) -> Option<&Expr> {
        match &*self.kind {
            Kind::Local(_) | Kind::Constant(_) => Some(self),
            Kind::Field(whole, _) | Kind::Cell(whole, _) => whole.root(),
            _ => None,
        }
    }

    /// Then it is a call, and may stand only as the whole value of a statement.
    pub fn can_fail(&self) -> bool {
        match &*self.kind {
            Kind::Call(function, _) => function.can_fail,
            Kind::Prim(prim, _) => prim.can_fail(),
            _ => false,
        }
    }

    /// If it adds a constant to this integer, or subtracts one: which, the constant, and the place.
    pub fn as_change_of(&self, variable: &Expr) -> Option<(Prim, &Expr, &Expr)> {
        match (&*self.kind, &self.ty) {
            (Kind::Prim(prim @ (Prim::Add | Prim::Sub), operands), Type::Int)
                if operands[0].same(variable) && operands[1].is_literal() =>
            {
                Some((*prim, &operands[1], &operands[2]))
            }
            _ => None,
        }
    }

    pub fn field(&self, position: usize) -> Expr {
        let ty = self.ty.decl().expect("only a record has fields").members()[position]
            .ty
            .clone();
        Expr::new(Kind::Field(self.clone(), position), ty)
    }

    /// The field with this fixed name.
    pub fn get(&self, name: &str) -> Expr {
        let position = self.ty.decl().and_then(|decl| decl.position(name));
        self.field(position.unwrap_or_else(|| panic!("the record has no `{name}`")))
    }

    pub fn cell(&self, index: &Expr) -> Expr {
        let Type::Array(cell, _) = &self.ty else {
            unreachable!("only an array has cells");
        };
        match &*self.kind {
            Kind::If(test, yes, no) => test.select(&yes.cell(index), &no.cell(index)),
            Kind::Zero => zero(cell),
            _ => Expr::new(Kind::Cell(self.clone(), index.clone()), (**cell).clone()),
        }
    }

    pub fn select(&self, yes: &Expr, no: &Expr) -> Expr {
        match (self.as_bool(), yes.as_bool(), no.as_bool()) {
            (Some(taken), ..) => if taken { yes } else { no }.clone(),
            (_, Some(true), _) => self.or(no),
            (_, Some(false), _) => (!self.clone()).and(no),
            (_, _, Some(true)) => (!self.clone()).or(yes),
            (_, _, Some(false)) => self.and(yes),
            _ => Expr::new(
                Kind::If(self.clone(), yes.clone(), no.clone()),
                yes.ty.clone(),
            ),
        }
    }

    pub fn ordinal(&self) -> Expr {
        match (&self.ty, self.as_int(), &*self.kind) {
            (Type::Int, ..) => self.clone(),
            (_, Some(position), _) => int(position as i64),
            (_, _, Kind::FromOrdinal(position)) => position.clone(),
            _ => Expr::new(Kind::Ordinal(self.clone()), Type::Int),
        }
    }

    /// The `Bool`, the enum's value or the integer of which this is the [`Self::ordinal`].
    pub fn decoded(&self, ty: &Type) -> Expr {
        match ty {
            Type::Bool => self.ne(&int(0)),
            Type::Named(_) => Expr::new(Kind::FromOrdinal(self.clone()), ty.clone()),
            _ => self.clone(),
        }
    }

    pub fn shown(&self) -> Expr {
        Expr::new(Kind::Shown(self.clone()), Type::Shown)
    }

    pub fn is_step(&self, answer: Answer) -> Expr {
        Expr::new(Kind::IsStep(self.clone(), answer), Type::Bool)
    }

    pub fn binary(&self, op: Op, other: &Expr) -> Expr {
        let (a, b) = (self.as_int(), other.as_int());
        let is_bool = matches!(self.ty, Type::Bool);
        match (op, a, b) {
            (Op::And, Some(1), _)
            | (Op::Or, Some(0), _)
            | (Op::And, _, Some(0))
            | (Op::Or, _, Some(1)) => other.clone(),
            (Op::And | Op::Or, Some(_), _) | (Op::And | Op::Or, _, Some(_)) => self.clone(),
            (Op::Eq, Some(a), Some(b)) => truth(a == b),
            (Op::Ne, Some(a), Some(b)) => truth(a != b),
            (Op::Lt, Some(a), Some(b)) => truth(a < b),
            (Op::Le, Some(a), Some(b)) => truth(a <= b),
            (Op::Gt, Some(a), Some(b)) => truth(a > b),
            (Op::Ge, Some(a), Some(b)) => truth(a >= b),
            (Op::Sub, Some(a), Some(b)) => int((a - b) as i64),
            (Op::Sub, _, Some(0)) => self.clone(),
            (Op::Eq | Op::Ne, Some(_), None) if is_bool => other.binary(op, self),
            (Op::Eq | Op::Ne, None, Some(b)) if is_bool => match (b == 1) == (op == Op::Eq) {
                true => self.clone(),
                false => !self.clone(),
            },
            _ => {
                let ty = if op.is_arithmetic() {
                    self.ty.clone()
                } else {
                    Type::Bool
                };
                Expr::new(Kind::Binary(op, self.clone(), other.clone()), ty)
            }
        }
    }

    /// The operands of a run of `&&`, or of `||`.
    pub fn operands(&self, op: Op) -> Vec<&Expr> {
        match &*self.kind {
            Kind::Binary(own, a, b) if *own == op => [a.operands(op), b.operands(op)].concat(),
            _ => vec![self],
        }
    }

    pub fn for_each_part(&self, visit: &mut dyn FnMut(&Expr)) {
        match &*self.kind {
            Kind::Bool(_)
            | Kind::Int(_)
            | Kind::Real(_)
            | Kind::Text(_)
            | Kind::Member(_)
            | Kind::Locks(_)
            | Kind::Zero
            | Kind::Local(_)
            | Kind::Constant(_) => {}
            Kind::Field(a, _)
            | Kind::Not(a)
            | Kind::Ordinal(a)
            | Kind::FromOrdinal(a)
            | Kind::IsStep(a, _)
            | Kind::Shown(a)
            | Kind::Flags(a) => visit(a),
            Kind::Cell(a, b) | Kind::Binary(_, a, b) => [a, b].into_iter().for_each(visit),
            Kind::If(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Kind::List(all) | Kind::Record(all) | Kind::Call(_, all) | Kind::Prim(_, all) => {
                all.iter().for_each(visit)
            }
            Kind::Variant(_, part) | Kind::Step(_, part) => part.iter().for_each(visit),
            Kind::Values(all) => all.iter().for_each(|named| visit(&named.1)),
            Kind::Tested(_, all) => all.iter().for_each(visit),
        }
    }

    /// Calls `visit` on it and on all its parts.
    pub fn walk(&self, visit: &mut dyn FnMut(&Expr)) {
        visit(self);
        self.for_each_part(&mut |part| part.walk(visit));
    }
}

impl Op {
    pub fn is_arithmetic(self) -> bool {
        matches!(
            self,
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Union | Op::Without
        )
    }

    /// As C writes it, and with few exceptions the others.
    pub fn symbol(self) -> &'static str {
        match self {
            Op::Or => "||",
            Op::And => "&&",
            Op::Eq => "==",
            Op::Ne => "!=",
            Op::Lt => "<",
            Op::Le => "<=",
            Op::Gt => ">",
            Op::Ge => ">=",
            Op::Add => "+",
            Op::Sub | Op::Without => "-",
            Op::Mul => "*",
            Op::Div => "/",
            Op::Rem => "%",
            Op::Union => "|",
        }
    }
}

macro_rules! operators {
    ($($method:ident $op:ident),*) => {
        impl Expr {$(
            pub fn $method(&self, other: &Expr) -> Expr {
                self.binary(Op::$op, other)
            }
        )*}
    };
}

operators!(or Or, and And, eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge, plus Add, minus Sub, times Mul, over Div, modulo Rem, union Union, without Without);

//! An expression's value, as far as it is known before the tree runs.

use std::rc::Rc;

use gdt_core::design::BinaryOp;

use super::{Binary, EPSILON, Expr, Unary, Value};
use crate::program::Term;
use crate::tree::KeyId;

/// The type of a variable of the design.
#[derive(Clone, Debug, PartialEq)]
pub enum Sort {
    Bool,
    Int,
    Real,
    /// Its values, which scripts write as texts or as names.
    Enum(Rc<[String]>),
    /// It can only be passed on.
    Other,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Known(Value),
    /// The design computes it.
    Term(Term, Sort),
    /// It may be anything.
    Unknown,
}

/// Why the engine throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Unset(KeyId),
    Refused(&'static str),
}

/// Assignments in it are done already. `read` gives `None` for a key that is unset.
pub fn evaluate(expr: &Expr, read: &dyn Fn(KeyId) -> Option<Operand>) -> Result<Operand, Failure> {
    use Operand::{Known, Unknown};
    let known = |result: Result<Value, _>| result.map(Known).map_err(Failure::Refused);
    match expr {
        Expr::Literal(value) => Ok(Known(value.clone())),
        Expr::Key(key) | Expr::Assign { key, .. } => read(*key).ok_or(Failure::Unset(*key)),
        Expr::Unary(op, operand) => match evaluate(operand, read)? {
            Known(value) => known(value.unary(*op)),
            operand => Ok(unary(*op, &operand).unwrap_or(Unknown)),
        },
        Expr::Binary(op, left, right) => match (evaluate(left, read)?, evaluate(right, read)?) {
            (Known(left), Known(right)) => known(left.binary(*op, &right)),
            (left, right) => Ok(binary(*op, &left, &right).unwrap_or(Unknown)),
        },
        Expr::If(condition, then, otherwise) => match evaluate(condition, read)? {
            Known(Value::Text(text)) if !text.is_empty() => evaluate(then, read),
            Known(value) if value.number().map_err(Failure::Refused)? != 0.0 => {
                evaluate(then, read)
            }
            Known(_) => evaluate(otherwise, read),
            condition => {
                let (then, otherwise) = (evaluate(then, read)?, evaluate(otherwise, read)?);
                let chosen = || {
                    let (then, otherwise, sort) = alike(&then, &otherwise)?;
                    Some(Operand::Term(
                        Term::choice(condition.truth()?, then, otherwise),
                        sort,
                    ))
                };
                Ok(chosen().unwrap_or(Unknown))
            }
        },
    }
}

impl Operand {
    /// As a term of this sort, if it is one without loss.
    pub fn as_sort(&self, wanted: &Sort) -> Option<Term> {
        match (self, wanted) {
            (Operand::Term(term, sort), _) if sort == wanted => Some(term.clone()),
            (Operand::Term(term, Sort::Bool), Sort::Int) => {
                Some(Term::choice(term.clone(), Term::Int(1), Term::Int(0)))
            }
            (Operand::Known(value), Sort::Bool) => value
                .integer()
                .ok()
                .filter(|it| matches!(it, 0 | 1))
                .map(|it| Term::Bool(it == 1)),
            (Operand::Known(value), Sort::Int) => value.integer().ok().map(Term::Int),
            (Operand::Known(value), Sort::Real) => value
                .number()
                .ok()
                .filter(|it| it.is_finite())
                .map(Term::Real),
            (Operand::Known(Value::Text(text)), Sort::Enum(names)) => names
                .iter()
                .any(|name| *name == **text)
                .then(|| Term::Name(text.clone())),
            _ => None,
        }
    }

    /// Whether it is not zero.
    pub fn truth(&self) -> Option<Term> {
        match self {
            Operand::Term(term, Sort::Int | Sort::Real) => {
                Some(Term::binary(BinaryOp::Ne, term.clone(), Term::Int(0)))
            }
            _ => self.as_sort(&Sort::Bool),
        }
    }
}

/// Both as terms of one sort.
fn alike(left: &Operand, right: &Operand) -> Option<(Term, Term, Sort)> {
    let own = [left, right]
        .into_iter()
        .filter_map(|operand| match operand {
            Operand::Term(_, sort) => Some(sort.clone()).filter(|sort| *sort != Sort::Other),
            Operand::Known(_) | Operand::Unknown => None,
        });
    let mut sorts = own.chain([Sort::Int]);
    sorts.find_map(|sort| Some((left.as_sort(&sort)?, right.as_sort(&sort)?, sort)))
}

fn numbers(left: &Operand, right: &Operand) -> Option<(Term, Term, Sort)> {
    let mut sorts = [Sort::Int, Sort::Real].into_iter();
    sorts.find_map(|sort| Some((left.as_sort(&sort)?, right.as_sort(&sort)?, sort)))
}

fn unary(op: Unary, operand: &Operand) -> Option<Operand> {
    let subtracted_from = |number| {
        binary(
            Binary::Subtract,
            &Operand::Known(Value::Int(number)),
            operand,
        )
    };
    match op {
        Unary::Not => Some(Operand::Term(operand.truth()?.negated(), Sort::Bool)),
        Unary::Negate => subtracted_from(0),
        Unary::Complement => operand.as_sort(&Sort::Int).and(subtracted_from(-1)),
    }
}

fn binary(op: Binary, left: &Operand, right: &Operand) -> Option<Operand> {
    let truth = |term| Some(Operand::Term(term, Sort::Bool));
    let arithmetic =
        |op| numbers(left, right).map(|(a, b, sort)| Operand::Term(Term::binary(op, a, b), sort));
    let order = |op| numbers(left, right).and_then(|(a, b, _)| truth(Term::binary(op, a, b)));
    let same = || match (left, right) {
        (Operand::Term(_, Sort::Enum(names)), Operand::Known(Value::Text(text)))
        | (Operand::Known(Value::Text(text)), Operand::Term(_, Sort::Enum(names)))
            if names.iter().all(|name| *name != **text) =>
        {
            Some(Term::Bool(false))
        }
        _ => match alike(left, right)? {
            (_, _, Sort::Real) if op == Binary::Matches => None,
            (a, b, Sort::Real) => {
                let distance = Term::Call("abs".into(), [Term::binary(BinaryOp::Sub, a, b)].into());
                Some(Term::binary(BinaryOp::Le, distance, Term::Real(EPSILON)))
            }
            (a, b, _) => Some(Term::binary(BinaryOp::Eq, a, b)),
        },
    };
    match op {
        Binary::Add => arithmetic(BinaryOp::Add),
        Binary::Subtract => arithmetic(BinaryOp::Sub),
        Binary::Multiply => arithmetic(BinaryOp::Mul),
        // The engine divides integers as reals, and by zero without complaint.
        Binary::Divide => match (left, right.as_sort(&Sort::Real)?) {
            (Operand::Term(_, Sort::Real), Term::Real(divisor)) if divisor != 0.0 => {
                arithmetic(BinaryOp::Div)
            }
            _ => None,
        },
        Binary::And => truth(Term::binary(BinaryOp::And, left.truth()?, right.truth()?)),
        Binary::Or => truth(Term::binary(BinaryOp::Or, left.truth()?, right.truth()?)),
        Binary::Equal | Binary::Matches => truth(same()?),
        Binary::NotEqual => truth(same()?.negated()),
        Binary::Less => order(BinaryOp::Lt),
        Binary::LessOrEqual => order(BinaryOp::Le),
        Binary::Greater => order(BinaryOp::Gt),
        Binary::GreaterOrEqual => order(BinaryOp::Ge),
        Binary::Concatenate | Binary::BitAnd | Binary::BitOr | Binary::BitXor => None,
    }
}

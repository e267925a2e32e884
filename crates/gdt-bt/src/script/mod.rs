//! The engine's scripting language.

mod evaluate;
mod parse;
mod value;

use gdt_core::source::Span;

use crate::tree::KeyId;
pub use evaluate::{Failure, Operand, Sort, evaluate};
pub use parse::parse;
pub use value::{EPSILON, Value};

#[derive(Clone, Debug)]
pub struct Script {
    /// At least one. The last gives the script's value.
    pub statements: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Value),
    Key(KeyId),
    Unary(Unary, Box<Expr>),
    Binary(Binary, Box<Expr>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `creates` tells `:=` from `=`. `x += 1` is `x = x + 1`.
    Assign {
        key: KeyId,
        value: Box<Expr>,
        creates: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Complement,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Concatenate,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// As a `Switch` compares: by text, or else by number.
    Matches,
}

impl Binary {
    pub fn orders(self) -> bool {
        matches!(
            self,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual
        )
    }

    pub fn compares(self) -> bool {
        self.orders() || matches!(self, Self::Equal | Self::NotEqual | Self::Matches)
    }
}

impl Script {
    pub fn of(expr: Expr, span: Span) -> Self {
        Script {
            statements: vec![expr],
            span,
        }
    }
}

impl Expr {
    pub fn binary(op: Binary, left: Expr, right: Expr) -> Expr {
        Expr::Binary(op, left.into(), right.into())
    }

    pub fn creation(key: KeyId, value: Expr) -> Expr {
        Expr::Assign {
            key,
            value: value.into(),
            creates: true,
        }
    }

    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Expr::Literal(_) | Expr::Key(_) => Vec::new(),
            Expr::Unary(_, only) | Expr::Assign { value: only, .. } => vec![only],
            Expr::Binary(_, left, right) => vec![left, right],
            Expr::If(condition, then, otherwise) => vec![condition, then, otherwise],
        }
    }

    /// Itself and all below it, from left to right.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let next = waiting.pop()?;
            waiting.extend(next.operands().into_iter().rev());
            Some(next)
        })
    }

    /// The keys that its value depends on once its assignments are done, each once.
    pub fn keys(&self) -> Vec<KeyId> {
        match self {
            Expr::Key(key) | Expr::Assign { key, .. } => vec![*key],
            Expr::Literal(_) | Expr::Unary(..) | Expr::Binary(..) | Expr::If(..) => {
                let mut keys = Vec::new();
                for key in self.operands().into_iter().flat_map(Expr::keys) {
                    if !keys.contains(&key) {
                        keys.push(key);
                    }
                }
                keys
            }
        }
    }

    pub fn assigns(&self) -> bool {
        self.parts().any(|part| matches!(part, Expr::Assign { .. }))
    }
}

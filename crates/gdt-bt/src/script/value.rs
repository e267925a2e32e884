//! Constants, and the engine's operators on them. An error says why the engine throws.

use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

use super::{Binary, Unary};

/// Numbers this close are equal.
pub const EPSILON: f64 = f32::EPSILON as f64;
const LONGEST_TEXT: usize = 1 << 12;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// `true` and `false` too.
    Int(i64),
    Real(f64),
    Text(Rc<str>),
}

type Outcome<T> = Result<T, &'static str>;

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Int(number) => number.fmt(f),
            Value::Real(number) => number.fmt(f),
            Value::Text(text) => text.fmt(f),
        }
    }
}

impl Value {
    /// A subtree's literal, which is a number if it reads as one.
    pub fn of_literal(text: &str) -> Value {
        let real = text.parse().ok().filter(|it: &f64| it.is_finite());
        let number = text.parse().ok().map(Value::Int).or(real.map(Value::Real));
        number.unwrap_or_else(|| Value::Text(text.into()))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Value::Text(_))
    }

    /// Whether it is small enough to be kept in a key's table.
    pub fn is_tame(&self) -> bool {
        match self {
            Value::Int(_) => true,
            Value::Real(number) => number.is_finite(),
            Value::Text(text) => text.len() <= LONGEST_TEXT,
        }
    }

    pub fn number(&self) -> Outcome<f64> {
        match self {
            Value::Int(number) => Ok(*number as f64),
            Value::Real(number) => Ok(*number),
            Value::Text(text) => match &**text {
                "true" => Ok(1.0),
                "false" => Ok(0.0),
                text => text.parse().or(Err("this text is no number")),
            },
        }
    }

    pub fn integer(&self) -> Outcome<i64> {
        match (self, self.number()?) {
            (Value::Int(number), _) => Ok(*number),
            (_, number) if number.fract() == 0.0 => Ok(number as i64),
            _ => Err("a fraction stands where an integer is due"),
        }
    }

    /// As a port of type `int` reads it: whatever follows the digits of a text is ignored.
    pub fn leading_integer(&self) -> Option<i64> {
        let Value::Text(text) = self else {
            return self.integer().ok();
        };
        let mut letters = text.char_indices();
        let end = letters.find(|&(at, c)| !(c.is_ascii_digit() || at == 0 && c == '-'));
        text[..end.map_or(text.len(), |it| it.0)].parse().ok()
    }

    pub fn truth(&self) -> Outcome<bool> {
        match *self {
            Value::Int(number @ (0 | 1)) => Ok(number == 1),
            Value::Real(number) if number >= 0.0 => Ok(number != 0.0),
            Value::Int(_) | Value::Real(_) => Err("this number is neither true nor false"),
            Value::Text(_) => Err("a text is neither true nor false"),
        }
    }

    pub fn of_truth(truth: bool) -> Value {
        Value::Real(u8::from(truth).into())
    }

    /// What an entry holds once this is assigned to it, if its first value was like `first`.
    pub fn stored_like(&self, first: &Value) -> Outcome<Value> {
        match first {
            Value::Int(_) => self.integer().map(Value::Int),
            Value::Real(_) => self.number().map(Value::Real),
            Value::Text(_) if self.is_text() => Ok(self.clone()),
            Value::Text(_) => Err("a number is assigned to a key that holds text"),
        }
    }

    pub fn unary(&self, op: Unary) -> Outcome<Value> {
        if self.is_text() {
            return Err("this operator takes no text");
        }
        let number = self.number()?;
        Ok(match op {
            Unary::Negate => Value::Real(-number),
            Unary::Complement => Value::Real(!(number as i64) as f64),
            Unary::Not => Value::of_truth(number == 0.0),
        })
    }

    pub fn binary(&self, op: Binary, other: &Value) -> Outcome<Value> {
        let texts = u8::from(self.is_text()) + u8::from(other.is_text());
        let numbers = || match texts {
            0 => Ok((self.number()?, other.number()?)),
            _ => Err("this operator takes no text"),
        };
        let real = |work: fn(f64, f64) -> f64| numbers().map(|(a, b)| Value::Real(work(a, b)));
        let bits = |work: fn(i64, i64) -> i64| {
            numbers()?;
            Ok(Value::Real(work(self.integer()?, other.integer()?) as f64))
        };
        let joined = || Ok(Value::Text((self.text() + &other.text()).into()));
        let order = || -> Outcome<_> {
            match (self, other) {
                (Value::Text(left), Value::Text(right)) => Ok(Some(left.cmp(right))),
                _ => Ok(self.number()?.partial_cmp(&other.number()?)),
            }
        };
        let ordered = |test: fn(Ordering) -> bool| Ok(Value::of_truth(order()?.is_none_or(test)));
        let same = || match texts {
            2 => Ok(self == other),
            _ => Ok((self.number()? - other.number()?).abs() <= EPSILON),
        };
        match op {
            Binary::Add if texts == 2 => joined(),
            Binary::Concatenate if texts > 0 => joined(),
            Binary::Concatenate => Err("`..` needs a text on one side"),
            Binary::Add => real(|a, b| a + b),
            Binary::Subtract => real(|a, b| a - b),
            Binary::Multiply => real(|a, b| a * b),
            Binary::Divide => real(|a, b| a / b),
            Binary::BitAnd => bits(|a, b| a & b),
            Binary::BitOr => bits(|a, b| a | b),
            Binary::BitXor => bits(|a, b| a ^ b),
            Binary::And => Ok(Value::of_truth(self.truth()? & other.truth()?)),
            Binary::Or => Ok(Value::of_truth(self.truth()? | other.truth()?)),
            Binary::Equal => same().map(Value::of_truth),
            Binary::NotEqual => same().map(|same| Value::of_truth(!same)),
            Binary::Less => ordered(Ordering::is_lt),
            Binary::LessOrEqual => ordered(Ordering::is_le),
            Binary::Greater => ordered(Ordering::is_gt),
            Binary::GreaterOrEqual => ordered(Ordering::is_ge),
            Binary::Matches => {
                let [left, right] = [self, other].map(|it| Value::Text(it.text().into()));
                let integer = left.leading_integer();
                let is_same_integer = integer.is_some() && integer == right.leading_integer();
                Ok(Value::of_truth(left == right || is_same_integer))
            }
        }
    }

    /// As C++ converts it.
    fn text(&self) -> String {
        match self {
            Value::Real(number) => format!("{number:.6}"),
            Value::Int(_) | Value::Text(_) => self.to_string(),
        }
    }
}

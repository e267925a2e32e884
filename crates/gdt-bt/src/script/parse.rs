//! A script's text to its statements.

use super::{Binary, Expr, Unary, Value};
use crate::limits;
use crate::tree::KeyId;

pub struct Parsed {
    pub statements: Vec<Expr>,
    /// It has `a || b && c` with no brackets.
    pub mixes_logic: bool,
}

/// From the loosest to the tightest. Unlike in C, `||` and `&&` share a level.
const LEVELS: &[&[(&str, Binary)]] = &[
    &[("||", Binary::Or), ("&&", Binary::And)],
    &[
        ("==", Binary::Equal),
        ("!=", Binary::NotEqual),
        ("<=", Binary::LessOrEqual),
        (">=", Binary::GreaterOrEqual),
        ("<", Binary::Less),
        (">", Binary::Greater),
    ],
    &[("|", Binary::BitOr), ("^", Binary::BitXor)],
    &[("&", Binary::BitAnd)],
    &[("..", Binary::Concatenate)],
    &[("+", Binary::Add), ("-", Binary::Subtract)],
    &[("*", Binary::Multiply), ("/", Binary::Divide)],
];

const UPDATES: [(&str, Binary); 4] = [
    ("+=", Binary::Add),
    ("-=", Binary::Subtract),
    ("*=", Binary::Multiply),
    ("/=", Binary::Divide),
];

const PAIRS: [&str; 12] = [
    ":=", "==", "!=", "<=", ">=", "&&", "||", "..", "+=", "-=", "*=", "/=",
];

/// `key` resolves a name. The error is a clause for a person to read.
pub fn parse(text: &str, key: &mut dyn FnMut(&str) -> KeyId) -> Result<Parsed, String> {
    let mut tokens = tokens(text)?;
    tokens.reverse();
    let mut parser = Parser {
        tokens,
        key,
        mixes_logic: false,
        copied: 0,
    };
    let mut statements = vec![parser.assignment()?];
    while !parser.tokens.is_empty() {
        parser.expect(";")?;
        if !parser.tokens.is_empty() {
            statements.push(parser.assignment()?);
        }
    }
    Ok(Parsed {
        statements,
        mixes_logic: parser.mixes_logic,
    })
}

fn too_long() -> String {
    format!(
        "it is over the limit of {} for the {}",
        limits::SCRIPT.most,
        limits::SCRIPT.name
    )
}

fn tokens(text: &str) -> Result<Vec<&str>, String> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let after = first.len_utf8();
        let length = if matches!(first, '\'' | '"') {
            2 + rest[1..]
                .find(first)
                .ok_or("a quoted text is never closed")?
        } else if first.is_ascii_digit() {
            let goes_on = |&(at, c): &(usize, char)| match c {
                '.' => !rest[at..].starts_with(".."),
                '+' | '-' => rest[..at].ends_with(['e', 'E']) && !rest[..at].contains(['x', 'X']),
                _ => is_word(c),
            };
            rest.char_indices()
                .find(|it| !goes_on(it))
                .map_or(rest.len(), |it| it.0)
        } else if is_word(first) || first == '@' {
            rest[after..]
                .find(|c| !is_word(c))
                .map_or(rest.len(), |end| after + end)
        } else if PAIRS.iter().any(|pair| rest.starts_with(pair)) {
            2
        } else {
            after
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
        if tokens.len() > limits::SCRIPT.most {
            return Err(too_long());
        }
    }
    Ok(tokens)
}

struct Parser<'a> {
    /// The next is the last.
    tokens: Vec<&'a str>,
    key: &'a mut dyn FnMut(&str) -> KeyId,
    mixes_logic: bool,
    /// The size of the operands that chains of comparisons repeat.
    copied: usize,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.tokens.pop_if(|next| *next == token).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.tokens.last() {
            Some(found) => format!("expected {what}, and found `{found}`"),
            None => format!("it ends where {what} is due"),
        }
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        self.eat(token)
            .then_some(())
            .ok_or_else(|| self.expected(&format!("`{token}`")))
    }

    fn assignment(&mut self) -> Result<Expr, String> {
        let target = self.conditional()?;
        let creates = self.eat(":=");
        let update = UPDATES.iter().find(|it| !creates && self.eat(it.0));
        if !creates && update.is_none() && !self.eat("=") {
            return Ok(target);
        }
        let Expr::Key(key) = target else {
            return Err("only a key can be assigned to".into());
        };
        let value = match (update, self.conditional()?) {
            (Some(&(_, op)), operand) => Expr::binary(op, target, operand),
            (None, value) => value,
        };
        Ok(Expr::Assign {
            key,
            value: value.into(),
            creates,
        })
    }

    fn conditional(&mut self) -> Result<Expr, String> {
        let condition = self.level(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.assignment()?;
        self.expect(":")?;
        Ok(Expr::If(
            condition.into(),
            then.into(),
            self.conditional()?.into(),
        ))
    }

    fn level(&mut self, level: usize) -> Result<Expr, String> {
        let Some(operators) = LEVELS.get(level) else {
            return self.operand();
        };
        let mut whole = self.level(level + 1)?;
        let (mut previous, mut compared) = (None, None::<Expr>);
        while let Some(&(_, op)) = operators.iter().find(|it| self.eat(it.0)) {
            let right = self.level(level + 1)?;
            self.mixes_logic |= (previous.replace(op), op) == (Some(Binary::Or), Binary::And);
            let left = compared.take();
            compared = op.compares().then(|| right.clone());
            whole = match left {
                // `a < b < c` is `a < b && b < c`.
                Some(left) => {
                    self.copied += left.parts().count();
                    Expr::binary(Binary::And, whole, Expr::binary(op, left, right))
                }
                None => Expr::binary(op, whole, right),
            };
            if self.copied > limits::SCRIPT.most {
                return Err(too_long());
            }
        }
        Ok(whole)
    }

    fn operand(&mut self) -> Result<Expr, String> {
        let prefixes = [
            ("-", Unary::Negate),
            ("~", Unary::Complement),
            ("!", Unary::Not),
        ];
        if let Some(&(_, op)) = prefixes.iter().find(|it| self.eat(it.0)) {
            return Ok(match self.operand()? {
                Expr::Literal(value) if !value.is_text() => Expr::Literal(value.unary(op)?),
                operand => Expr::Unary(op, operand.into()),
            });
        } else if self.eat("(") {
            let inner = self.assignment()?;
            return self.expect(")").map(|()| inner);
        }
        let token = self.tokens.last().copied().unwrap_or_default();
        let operand = match token.chars().next() {
            Some('\'' | '"') => Expr::Literal(Value::Text(token[1..token.len() - 1].into())),
            Some('0'..='9') => {
                Expr::Literal(number(token).ok_or(format!("`{token}` is no number"))?)
            }
            _ if matches!(token, "true" | "false") => {
                Expr::Literal(Value::Int((token == "true").into()))
            }
            Some(first) if first.is_alphabetic() || "_@".contains(first) => {
                Expr::Key((self.key)(token))
            }
            _ => return Err(self.expected("a value")),
        };
        self.tokens.pop();
        Ok(operand)
    }
}

fn number(token: &str) -> Option<Value> {
    match token.strip_prefix("0x").or(token.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok().map(Value::Int),
        None => Some(Value::of_literal(token)).filter(|value| !value.is_text()),
    }
}

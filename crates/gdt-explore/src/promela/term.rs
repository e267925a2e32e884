//! Promela expressions, with bounds on their values. One with a single value is a literal.

use std::fmt;

use gdt_automata::machine::formula::Op;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Term {
    /// It may stand as an operand.
    text: String,
    /// Its outermost operator, if it has brackets that only an operand needs.
    operator: Option<&'static str>,
    pub low: i64,
    pub high: i64,
}

/// A term, which means something only where `defined` holds.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub term: Term,
    pub defined: Term,
}

impl From<Term> for Value {
    fn from(term: Term) -> Self {
        let defined = Term::truth(true);
        Self { term, defined }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Term {
    /// Whether SPIN's integers hold these values, with room to count past them.
    pub fn fits(low: i64, high: i64) -> bool {
        i64::from(i32::MIN) < low.min(high) && high.max(low) < i64::from(i32::MAX)
    }

    pub fn new(text: String, low: i64, high: i64) -> Self {
        let text = match low {
            _ if low < high => text,
            ..0 => format!("({low})"),
            _ => low.to_string(),
        };
        Self {
            text,
            operator: None,
            low,
            high: high.max(low),
        }
    }

    pub fn number(value: i64) -> Self {
        Self::new(String::new(), value, value)
    }

    pub fn truth(value: bool) -> Self {
        Self::number(value.into())
    }

    pub fn flag(text: impl Into<String>) -> Self {
        Self::new(text.into(), 0, 1)
    }

    fn infix(left: &Term, operator: &'static str, right: &Term, low: i64, high: i64) -> Self {
        Self {
            operator: (low < high).then_some(operator),
            ..Self::new(format!("({left} {operator} {right})"), low, high)
        }
    }

    pub fn constant(&self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_true(&self) -> bool {
        self.constant() == Some(1)
    }

    pub fn is_false(&self) -> bool {
        self.constant() == Some(0)
    }

    pub fn size(&self) -> usize {
        self.text.len()
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.text.contains(name)
    }

    /// Its text where it is no operand.
    pub fn bare(&self) -> &str {
        match self.operator {
            Some(_) => &self.text[1..self.text.len() - 1],
            None => &self.text,
        }
    }

    pub fn not(&self) -> Term {
        // In Promela `!!` is an operator of its own.
        match (self.constant(), self.text.strip_prefix('!')) {
            (Some(value), _) => Term::truth(value == 0),
            (_, Some(operand)) => Term::flag(operand),
            _ => Term::flag(format!("!{self}")),
        }
    }

    pub fn all(parts: impl IntoIterator<Item = Term>) -> Term {
        Self::junction(parts, "&&", false)
    }

    pub fn any(parts: impl IntoIterator<Item = Term>) -> Term {
        Self::junction(parts, "||", true)
    }

    fn junction(
        parts: impl IntoIterator<Item = Term>,
        operator: &'static str,
        decisive: bool,
    ) -> Term {
        let mut kept = Vec::new();
        for part in parts {
            match part.constant() {
                Some(value) if (value != 0) == decisive => return Term::truth(decisive),
                None if kept.last() != Some(&part) => kept.push(part),
                _ => {}
            }
        }
        if kept.len() < 2 {
            return kept.pop().unwrap_or(Term::truth(!decisive));
        }
        let texts = kept.iter().map(|part| match part.operator {
            Some("==" | "!=" | "<" | "<=") => part.bare(),
            same if same == Some(operator) => part.bare(),
            _ => &part.text,
        });
        let text = Vec::from_iter(texts).join(&format!(" {operator} "));
        Term {
            operator: Some(operator),
            ..Term::flag(format!("({text})"))
        }
    }

    pub fn and(&self, other: &Term) -> Term {
        Term::all([self.clone(), other.clone()])
    }

    pub fn or(&self, other: &Term) -> Term {
        Term::any([self.clone(), other.clone()])
    }

    pub fn implies(&self, other: &Term) -> Term {
        self.not().or(other)
    }

    pub fn choose(&self, yes: &Term, no: &Term) -> Term {
        let (low, high) = (yes.low.min(no.low), yes.high.max(no.high));
        let are_flags = (low, high) == (0, 1);
        match (self.constant(), yes.constant(), no.constant()) {
            (Some(0), ..) => no.clone(),
            (Some(_), ..) => yes.clone(),
            _ if yes == no => yes.clone(),
            (_, Some(1), _) if are_flags => self.or(no),
            (_, Some(0), _) if are_flags => self.not().and(no),
            (_, _, Some(1)) if are_flags => self.implies(yes),
            (_, _, Some(0)) if are_flags => self.and(yes),
            _ => {
                let text = format!("({} -> {} : {})", self.bare(), yes.bare(), no.bare());
                Term::new(text, low, high)
            }
        }
    }

    pub fn is(&self, value: i64) -> Term {
        self.between(value, value)
    }

    pub fn between(&self, low: i64, high: i64) -> Term {
        let (low, high) = (low.max(self.low), high.min(self.high));
        match (self.low, self.high) {
            _ if low > high => Term::truth(false),
            (0, 1) if low == high && self.operator.is_some() && low == 1 => self.clone(),
            _ if low == high => self.apply(Op::Eq, &Term::number(low)),
            _ => (Term::number(low).apply(Op::Le, self))
                .and(&self.apply(Op::Le, &Term::number(high))),
        }
    }

    /// Division by zero is the caller's to exclude.
    pub fn apply(&self, op: Op, other: &Term) -> Term {
        let (a, b) = (self, other);
        let test = |operator, surely: bool, never: bool| {
            Term::infix(a, operator, b, surely.into(), (!never).into())
        };
        let (equal, apart) = (
            a.low == b.high && a.high == b.low,
            a.high < b.low || b.high < a.low,
        );
        match op {
            Op::Eq => test("==", equal, apart),
            Op::Ne => test("!=", apart, equal),
            Op::Lt => test("<", a.high < b.low, a.low >= b.high),
            Op::Le => test("<=", a.high <= b.low, a.low > b.high),
            Op::Add | Op::Sub if b.is_false() => a.clone(),
            Op::Add if a.is_false() => b.clone(),
            Op::Add => Term::infix(
                a,
                "+",
                b,
                a.low.saturating_add(b.low),
                a.high.saturating_add(b.high),
            ),
            Op::Sub => Term::infix(
                a,
                "-",
                b,
                a.low.saturating_sub(b.high),
                a.high.saturating_sub(b.low),
            ),
            Op::Mul if b.is_true() => a.clone(),
            Op::Mul => {
                let mut corners = [
                    (a.low, b.low),
                    (a.low, b.high),
                    (a.high, b.low),
                    (a.high, b.high),
                ]
                .map(|(a, b)| a.saturating_mul(b));
                corners.sort_unstable();
                Term::infix(a, "*", b, corners[0], corners[3])
            }
            Op::Min => {
                (a.apply(Op::Le, b).choose(a, b)).within(a.low.min(b.low), a.high.min(b.high))
            }
            Op::Max => {
                (a.apply(Op::Le, b).choose(b, a)).within(a.low.max(b.low), a.high.max(b.high))
            }
            Op::Distance => {
                let (up, down) = (b.apply(Op::Sub, a), a.apply(Op::Sub, b));
                (a.apply(Op::Le, b).choose(&up, &down)).within(0, i64::MAX)
            }
            Op::Div | Op::Rem => a.divide(op, b),
        }
    }

    /// C rounds towards zero, and a design so that the remainder is not negative.
    fn divide(&self, op: Op, by: &Term) -> Term {
        if let (Some(a), Some(b)) = (self.constant(), by.constant()) {
            return Term::number(op.on_small(a, b).unwrap_or(0));
        }
        if by.is_false() {
            return Term::number(0);
        }
        let size = by.apply(Op::Distance, &Term::number(0));
        let (most, reach) = (size.high - 1, self.high.max(self.low.saturating_neg()));
        let mut rest = Term::infix(self, "%", by, -most, most);
        if self.low < 0 {
            rest =
                (rest.apply(Op::Lt, &Term::number(0))).choose(&rest.apply(Op::Add, &size), &rest);
        }
        let rest = rest.within(0, most);
        match (op, self.low < 0) {
            (Op::Rem, _) => rest,
            (_, false) => Term::infix(self, "/", by, if by.low < 0 { -reach } else { 0 }, reach),
            (_, true) => {
                let whole = self.apply(Op::Sub, &rest);
                let reach = reach.max(whole.low.saturating_neg());
                Term::infix(&whole, "/", by, -reach, reach)
            }
        }
    }

    /// The same term, of which more is known.
    pub fn within(self, low: i64, high: i64) -> Term {
        let (low, high) = (low.max(self.low), high.min(self.high));
        match low < high {
            true => Term { low, high, ..self },
            false => Term::number(low.min(self.high)),
        }
    }
}

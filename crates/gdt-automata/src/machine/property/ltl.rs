//! Linear temporal logic without "next", and its truth on a word that ends in a loop.

use super::Letter;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ltl {
    Const(bool),
    /// A position in a letter.
    Atom(usize),
    Not(Box<Ltl>),
    All(Vec<Ltl>),
    Any(Vec<Ltl>),
    Iff(Box<[Ltl; 2]>),
    /// The second comes true, and the first holds at every moment before.
    Until(Box<[Ltl; 2]>),
}

impl Ltl {
    pub fn negated(self) -> Self {
        match self {
            Ltl::Not(operand) => *operand,
            other => Ltl::Not(Box::new(other)),
        }
    }

    pub fn until(self, goal: Ltl) -> Self {
        Ltl::Until(Box::new([self, goal]))
    }

    pub fn release(self, held: Ltl) -> Self {
        self.negated().until(held.negated()).negated()
    }

    pub fn eventually(self) -> Self {
        Ltl::Const(true).until(self)
    }

    pub fn always(self) -> Self {
        Ltl::Const(false).release(self)
    }

    /// Its truth on a word whose letters from `loop_start` on repeat for ever. With no loop the
    /// word may go on in any way, and the answer is `None` unless its letters settle the matter.
    pub fn holds_on(&self, word: &[Letter], loop_start: Option<usize>) -> Option<bool> {
        self.truths(word, loop_start).first().copied().flatten()
    }

    fn truths(&self, word: &[Letter], loop_start: Option<usize>) -> Vec<Option<bool>> {
        let of = |part: &Ltl| part.truths(word, loop_start);
        let join = |parts: &[Ltl], decisive: bool| {
            let neutral = vec![Some(!decisive); word.len()];
            parts.iter().fold(neutral, |so_far, part| {
                let pairs = so_far.into_iter().zip(of(part));
                pairs.map(|(a, b)| junction(decisive, a, b)).collect()
            })
        };
        match self {
            Ltl::Const(truth) => vec![Some(*truth); word.len()],
            Ltl::Atom(atom) => word.iter().map(|letter| Some(letter[*atom])).collect(),
            Ltl::Not(operand) => of(operand).into_iter().map(|it| Some(!it?)).collect(),
            Ltl::All(parts) => join(parts, false),
            Ltl::Any(parts) => join(parts, true),
            Ltl::Iff(sides) => {
                let pairs = of(&sides[0]).into_iter().zip(of(&sides[1]));
                pairs.map(|(a, b)| Some(a? == b?)).collect()
            }
            Ltl::Until(sides) => {
                let (held, goal) = (of(&sides[0]), of(&sides[1]));
                let mut truths = vec![None; word.len()];
                let mut next = loop_start.map(|_| false);
                // A first pass over the loop finds the truth at its start, which follows its end.
                let cycle = loop_start.unwrap_or(word.len())..word.len();
                for at in cycle.rev().chain((0..word.len()).rev()) {
                    next = junction(true, goal[at], junction(false, held[at], next));
                    truths[at] = next;
                }
                truths
            }
        }
    }
}

/// Kleene's `||` if `decisive` is true, and his `&&` if it is false.
fn junction(decisive: bool, a: Option<bool>, b: Option<bool>) -> Option<bool> {
    match a == Some(decisive) || b == Some(decisive) {
        true => Some(decisive),
        false => a.and(b),
    }
}

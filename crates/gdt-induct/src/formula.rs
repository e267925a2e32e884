//! Ways to take terms apart and to rebuild them.

use gdt_core::logic::{Op, Symbol, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// The integers from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: Term,
    pub high: Term,
}

impl Range {
    pub fn contains(self, terms: &mut Terms, value: Term) -> Term {
        let sides = [terms.le(self.low, value), terms.le(value, self.high)];
        terms.and(sides)
    }

    /// How many values it has, if that depends on no parameter.
    pub fn size(self, terms: &Terms) -> Option<usize> {
        let difference = terms.as_int(self.high)? - terms.as_int(self.low)?;
        let size = i64::try_from(difference).ok()?.saturating_add(1);
        usize::try_from(size.max(0)).ok()
    }

    /// `low`, and the integers after it.
    pub fn first(self, terms: &mut Terms, count: usize) -> Vec<Term> {
        let each = (0..count).map(|step| {
            let step = terms.int(step);
            terms.add(self.low, step)
        });
        each.collect()
    }

    /// The range of a quantifier's variable, where its body starts by excluding the rest.
    pub fn of_quantifier(terms: &Terms, quantified: Term) -> Option<Range> {
        let (&Op::Forall(bound), mut body) = (terms.op(quantified), quantified) else {
            return None;
        };
        while let Op::Forall(_) = terms.op(body) {
            body = terms.operands(body)[0];
        }
        let is_bound = |term: Term| *terms.op(term) == Op::Apply(bound);
        let limit = |side: usize| {
            let parts = terms.operands(body).iter();
            let less = parts.filter(|&&part| *terms.op(part) == Op::Lt);
            let sides = less.map(|&part| terms.operands(part));
            let mut limits = sides.filter(|it| is_bound(it[side])).map(|it| it[1 - side]);
            limits.find(|&limit| terms.is_literal(limit) || !terms.mentions(limit, bound))
        };
        (*terms.op(body) == Op::Or).then_some(())?;
        Some(Range {
            low: limit(0)?,
            high: limit(1)?,
        })
    }
}

/// `body` for all values of each symbol in its range. The result binds new symbols.
pub fn for_all(terms: &mut Terms, bound: &[(Symbol, Range)], body: Term) -> Term {
    let (mut parts, mut renamed, mut symbols) = (Vec::new(), FxHashMap::default(), Vec::new());
    for &(symbol, range) in bound {
        let (new, value) = terms.fresh(gdt_core::logic::Sort::Int);
        parts.extend([terms.lt(value, range.low), terms.lt(range.high, value)]);
        renamed.insert(terms.apply(symbol, &[]), value);
        symbols.push(new);
    }
    parts.push(terms.substitute(body, &mut renamed));
    let guarded = terms.or(parts);
    (symbols.iter()).rfold(guarded, |inner, &symbol| terms.forall(symbol, inner))
}

/// Rebuilds a term from its leaves up, and lets `rule` replace each rebuilt part.
pub fn rewrite(
    terms: &mut Terms,
    term: Term,
    done: &mut FxHashMap<Term, Term>,
    rule: &mut dyn FnMut(&mut Terms, Term) -> Term,
) -> Term {
    if let Some(&known) = done.get(&term) {
        return known;
    }
    let old = SmallVec::<[Term; 4]>::from_slice(terms.operands(term));
    let new = old.iter().map(|&part| rewrite(terms, part, done, rule));
    let new = SmallVec::<[Term; 4]>::from_iter(new);
    let rebuilt = match new == old {
        true => term,
        false => terms.make(terms.op(term).clone(), &new),
    };
    // Folding may have left only a part, which has had its turn.
    let result = match terms.op(rebuilt) == terms.op(term) {
        true => rule(terms, rebuilt),
        false => rebuilt,
    };
    done.insert(term, result);
    result
}

/// Puts values in place of symbols, all at once. An array's value has placeholders.
pub fn replace(terms: &mut Terms, term: Term, values: &FxHashMap<Symbol, Term>) -> Term {
    rewrite(
        terms,
        term,
        &mut FxHashMap::default(),
        &mut |terms, part| match terms.op(part) {
            Op::Apply(symbol) if values.contains_key(symbol) => {
                let (value, indices) = (values[symbol], terms.operands(part).to_vec());
                terms.select(value, indices.len(), &indices)
            }
            _ => part,
        },
    )
}

pub fn replace_one(terms: &mut Terms, term: Term, symbol: Symbol, value: Term) -> Term {
    let name = terms.apply(symbol, &[]);
    terms.substitute(term, &mut FxHashMap::from_iter([(name, value)]))
}

/// The body of a quantifier or a count, at one value.
pub fn instance(terms: &mut Terms, quantified: Term, value: Term) -> Term {
    let bound = binder(terms.op(quantified)).expect("it binds a symbol");
    let body = *terms.operands(quantified).last().expect("it has a body");
    let mut replaced = FxHashMap::from_iter([(terms.apply(bound, &[]), value)]);
    // A copy of the quantifier inside itself has a variable of its own.
    terms.for_each_subterm(&[body], |part| {
        if *terms.op(part) == Op::Forall(bound) {
            replaced.insert(part, part);
        }
    });
    terms.substitute(body, &mut replaced)
}

pub fn binder(op: &Op) -> Option<Symbol> {
    match op {
        Op::Forall(symbol) | Op::Count(symbol) => Some(*symbol),
        _ => None,
    }
}

/// The symbols that occur in a term outside any quantifier over them.
pub fn free_symbols(terms: &Terms, root: Term) -> Vec<Symbol> {
    let mut parts = Vec::new();
    terms.for_each_subterm(&[root], |part| parts.push(part));
    if !parts.iter().any(|&part| binder(terms.op(part)).is_some()) {
        return terms.symbols(root);
    }
    parts.sort_unstable();
    let mut free: FxHashMap<Term, FxHashSet<Symbol>> = FxHashMap::default();
    for part in parts {
        let (op, mut own) = (terms.op(part), FxHashSet::default());
        // A binder's scope is its last operand.
        for (depth, operand) in terms.operands(part).iter().rev().enumerate() {
            let hidden = binder(op).filter(|_| depth == 0);
            own.extend(free[operand].iter().filter(|&&it| Some(it) != hidden));
        }
        if let Op::Apply(symbol) = op {
            own.insert(*symbol);
        }
        free.insert(part, own);
    }
    let mut found = Vec::from_iter(free[&root].iter().copied());
    found.sort_unstable();
    found
}

pub fn has_count(terms: &Terms, term: Term) -> bool {
    let mut found = false;
    terms.for_each_subterm(&[term], |part| {
        found |= matches!(terms.op(part), Op::Count(_))
    });
    found
}

/// Whether an integer is one of these.
pub fn is_among(terms: &mut Terms, value: Term, numbers: impl IntoIterator<Item = usize>) -> Term {
    let each = Vec::from_iter(numbers.into_iter().map(|number| {
        let number = terms.int(number);
        terms.eq(value, number)
    }));
    terms.or(each)
}

/// 1 if the formula holds, else 0.
pub fn indicator(terms: &mut Terms, formula: Term) -> Term {
    let (one, zero) = (terms.int(1), terms.int(0));
    terms.ite(formula, one, zero)
}

pub fn unequal(terms: &mut Terms, left: Term, right: Term) -> Term {
    let equal = terms.eq(left, right);
    terms.not(equal)
}

/// `holds`, but not `fails`.
pub fn but_not(terms: &mut Terms, holds: Term, fails: Term) -> Term {
    let denied = terms.not(fails);
    terms.and([holds, denied])
}

//! Shortening a formula for a person to read, by equality saturation.
//!
//! The tests in the formula are opaque here: what follows from their meaning is a solver's to find.
//! They may change places, so each must be defined wherever the whole is evaluated.

use std::sync::LazyLock;
use std::time::Duration;

use egg::{CostFunction, Extractor, Id, Language, RecExpr, Rewrite, Runner, rewrite};

use crate::design::{BinaryOp, Expr, ExprKind, Type};
use crate::source::Span;

const MOST_NODES: usize = 1500;
const MOST_ITERATIONS: usize = 6;

egg::define_language! {
    enum Formula {
        "and" = And([Id; 2]),
        "or" = Or([Id; 2]),
        "not" = Not(Id),
        Test(usize),
    }
}

static RULES: LazyLock<Vec<Rewrite<Formula, ()>>> = LazyLock::new(|| {
    vec![
        rewrite!("swap-and"; "(and ?a ?b)" => "(and ?b ?a)"),
        rewrite!("swap-or"; "(or ?a ?b)" => "(or ?b ?a)"),
        rewrite!("regroup-and"; "(and (and ?a ?b) ?c)" => "(and ?a (and ?b ?c))"),
        rewrite!("regroup-or"; "(or (or ?a ?b) ?c)" => "(or ?a (or ?b ?c))"),
        rewrite!("repeat"; "(or ?a ?a)" => "?a"),
        rewrite!("factor"; "(or (and ?a ?b) (and ?a ?c))" => "(and ?a (or ?b ?c))"),
        rewrite!("absorb"; "(or ?a (and ?a ?b))" => "?a"),
        rewrite!("either-way"; "(and ?a (or ?b (not ?b)))" => "?a"),
        rewrite!("otherwise"; "(or ?a (and (not ?a) ?b))" => "(or ?a ?b)"),
        rewrite!("otherwise-not"; "(or (not ?a) (and ?a ?b))" => "(or (not ?a) ?b)"),
    ]
});

/// A test that may stand in a formula, and its negation.
pub struct Test {
    pub holds: Expr,
    pub fails: Expr,
}

/// A short formula that says "all the tests of some way hold". There is a way, and none is empty.
pub fn any_of(ways: &[Vec<Test>]) -> Expr {
    let (mut formula, mut tests) = (RecExpr::default(), Vec::new());
    let each = ways.iter().filter_map(|way| {
        let literals = way.iter().map(|test| add(test, &mut tests, &mut formula));
        let literals: Vec<Id> = literals.collect();
        (literals.into_iter()).reduce(|a, b| formula.add(Formula::And([a, b])))
    });
    let each: Vec<Id> = each.collect();
    (each.into_iter()).reduce(|a, b| formula.add(Formula::Or([a, b])));
    // No limit on time, so that the result is the same on any machine.
    let runner = Runner::default()
        .with_node_limit(MOST_NODES)
        .with_iter_limit(MOST_ITERATIONS)
        .with_time_limit(Duration::MAX)
        .with_expr(&formula)
        .run(&*RULES);
    let (_, best) = Extractor::new(&runner.egraph, FewestTests).find_best(runner.roots[0]);
    read(&best, best.root(), &tests).1
}

fn add<'t>(test: &'t Test, known: &mut Vec<&'t Test>, formula: &mut RecExpr<Formula>) -> Id {
    if let Some(opposite) = known.iter().position(|it| it.fails.same(&test.holds)) {
        let denied = formula.add(Formula::Test(opposite));
        return formula.add(Formula::Not(denied));
    }
    let position = known.iter().position(|it| it.holds.same(&test.holds));
    formula.add(Formula::Test(position.unwrap_or_else(|| {
        known.push(test);
        known.len() - 1
    })))
}

struct FewestTests;

impl CostFunction<Formula> for FewestTests {
    type Cost = usize;

    fn cost<C: FnMut(Id) -> usize>(&mut self, node: &Formula, mut cost: C) -> usize {
        let own = usize::from(matches!(node, Formula::Test(_)));
        node.fold(own, |sum, part| sum + cost(part))
    }
}

/// Also gives the positions of the tests in it, which put operands back in the order given.
fn read(formula: &RecExpr<Formula>, id: Id, tests: &[&Test]) -> (Vec<usize>, Expr) {
    let op = match formula[id] {
        Formula::Test(position) => return (vec![position], tests[position].holds.clone()),
        Formula::Not(test) => {
            let (positions, _) = read(formula, test, tests);
            let fails = tests[positions[0]].fails.clone();
            return (positions, fails);
        }
        Formula::And(_) => BinaryOp::And,
        Formula::Or(_) => BinaryOp::Or,
    };
    let (mut operands, mut pending) = (Vec::new(), vec![id]);
    while let Some(next) = pending.pop() {
        if formula[next].matches(&formula[id]) {
            pending.extend(formula[next].children());
        } else {
            operands.push(read(formula, next, tests));
        }
    }
    operands.sort_by(|a, b| a.0.cmp(&b.0));
    let joined = operands
        .into_iter()
        .reduce(|(first, left), (later, right)| {
            let kind = ExprKind::Binary(op, left, right);
            (
                [first, later].concat(),
                Expr::new(kind, Type::Bool, Span::default()),
            )
        });
    joined.expect("a connective has operands")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::design::{Time, UnaryOp, VarId};

    /// A capital letter is a negation.
    fn shortened(ways: &str) -> String {
        let text = "environment { var a, b, c, d: bool; }";
        let design = crate::load::load_text(text).design.unwrap();
        let make = |kind| Expr::new(kind, Type::Bool, Span::default());
        let test = |letter: char| {
            let id = VarId(letter.to_ascii_lowercase() as u32 - 'a' as u32);
            let plain = make(ExprKind::Var(id, Time::Plain));
            let mut both = [plain.clone(), make(ExprKind::Unary(UnaryOp::Not, plain))];
            both.rotate_left(usize::from(letter.is_uppercase()));
            let [holds, fails] = both;
            Test { holds, fails }
        };
        let ways = ways.split(' ').map(|way| way.chars().map(test).collect());
        crate::print::expr(&design, &any_of(&Vec::from_iter(ways)))
    }

    #[test]
    fn shared_and_needless_tests_go() {
        assert_eq!(shortened("ab ca d"), "a && (b || c) || d");
        assert_eq!(shortened("a Ab ABc"), "a || b || c");
        assert_eq!(shortened("ab aB c"), "a || c");
        assert_eq!(shortened("A ab"), "!a || b");
        assert_eq!(shortened("ab c ba"), "a && b || c");
        assert_eq!(shortened("ab Ac"), "a && b || !a && c");
    }
}

//! Which claims about one move also hold across any number of moves, none included.
//!
//! Whoever sees only the ends of a pause can judge just these. The prover asks a solver; this goes
//! by a formula's shape, so that generated code does not depend on one, and errs towards `false`.

use gdt_core::design::*;
use gdt_core::print;

/// Whether this part of a relational claim is reflexive and transitive, with the agent's own
/// variables fixed.
pub fn spans_a_pause(design: &Design, expr: &Expr) -> bool {
    use BinaryOp::*;
    let spans = |part| spans_a_pause(design, part);
    let is_fixed = |part: &Expr| moving(design, part).is_empty();
    match &expr.kind {
        ExprKind::Binary(And, left, right) => spans(left) && spans(right),
        ExprKind::Binary(Eq | Le | Ge | Iff | Implies, left, right)
            if is_later(design, left, right) || is_later(design, right, left) =>
        {
            true
        }
        ExprKind::Binary(Implies | Or, test, rest) if is_fixed(test) => spans(rest),
        ExprKind::Binary(Or, rest, test) if is_fixed(test) => spans(rest),
        ExprKind::Binary(Implies, test, rest) => lasts_while(design, test, rest),
        ExprKind::If(test, yes, no) => is_fixed(test) && spans(yes) && spans(no),
        ExprKind::Quantified(Quantifier::Forall, binders, body) => {
            let mut bounds = binders.iter().flat_map(|&b| design[b].ty.bounds());
            bounds.all(is_fixed) && spans(body)
        }
        ExprKind::Call(call) => call.arguments.iter().all(|a| is_fixed(&a.1)) && spans(&call.body),
        _ => matches!(expr.kind, ExprKind::Bool(true)),
    }
}

/// `test ==> rest`, where `rest` spans a pause and keeps `test` true.
fn lasts_while(design: &Design, test: &Expr, rest: &Expr) -> bool {
    let (parts, read) = (rest.conjuncts(), moving(design, test));
    let is_restated = |part: &&Expr| is_later(design, test, part);
    let keeps = |var: VarId| {
        parts.iter().any(|part| match &part.kind {
            ExprKind::Binary(BinaryOp::Eq | BinaryOp::Iff, left, right) => {
                let is_var = |side: &Expr| matches!(side.kind, ExprKind::Var(v, _) if v == var);
                is_var(left) && is_var(right) && spans_a_pause(design, part)
            }
            _ => false,
        })
    };
    read.iter().all(|read| read.1 == Time::Plain)
        && (parts.iter().any(is_restated) || read.iter().all(|read| keeps(read.0)))
        && parts
            .iter()
            .all(|part| is_restated(part) || spans_a_pause(design, part))
}

/// Whether `later` is `earlier` after the move.
fn is_later(design: &Design, earlier: &Expr, later: &Expr) -> bool {
    let all_at = |expr, time| moving(design, expr).iter().all(|read| read.1 == time);
    let timeless = |mut expr: &Expr| {
        while let ExprKind::Unary(UnaryOp::Old, operand) = &expr.kind {
            expr = operand;
        }
        print::expr(design, expr).replace('\'', "")
    };
    all_at(earlier, Time::Plain)
        && all_at(later, Time::Primed)
        && timeless(earlier) == timeless(later)
}

/// What it reads that others may change.
fn moving(design: &Design, expr: &Expr) -> Vec<(VarId, Time)> {
    let mut reads = Vec::new();
    expr.walk(design, &mut |part| {
        if let ExprKind::Var(var, time) = part.kind
            && matches!(
                design[var].owner,
                Owner::World | Owner::Shared | Owner::EnvParameter(_)
            )
        {
            reads.push((var, time));
        }
    });
    reads
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_reflexive_and_transitive_spans_a_pause() {
        for (claim, expected) in [
            ("n' >= n && m' == m", true),
            ("n + m <= n' + m'", true),
            ("old(own > 0) ==> n' == n", true),
            ("old(n == 1) ==> n' == 1 && m' == m", true),
            ("old(n > 1) ==> n' == n", true),
            ("forall i: 0..2 :: old(a[i]) ==> a'[i]", true),
            ("n' > n", false),
            ("n' <= n + 1", false),
            ("n' == m", false),
            ("a'[n] == a[n]", false),
            ("old(n == 1) ==> m' == m", false),
            ("n' == n || m' == m", false),
            ("exists i: 0..2 :: a'[i] == a[i]", false),
        ] {
            let text = format!(
                "environment {{ var n, m: 0..2; var a: array[0..2] of bool; }}
                agent A {{ var own: int; rely {claim}; behaviour {{ skip; }} }}"
            );
            let design = gdt_core::load::load_text(&text).design.expect(claim);
            let formula = &design.agents[0].claims[0].condition.expr;
            assert_eq!(spans_a_pause(&design, formula), expected, "{claim}");
        }
    }
}

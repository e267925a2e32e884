//! What the checker makes of well-formed text.

use gdt_core::design::{ExprKind, Helper, NodeKind};
use gdt_core::print;

use crate::support::{changes, design, outline, summary};

pub const EVERYTHING: &str = include_str!("everything.gdt");

const STATE: &str = "param N: nat; record P { x, y: int }
    environment {
      var x, y, z: int; var r: real; var p, q, b: bool; var s, t: set of 0..3; var u, v: P;
      var a, c: array[0..N] of int; var g: array[0..3, bool] of int; var ps: array[0..3] of P;
      var deep: array[0..1] of array[0..1] of int;
      def d = x + y; def f(i: int) = i + z; def set_to(i: int) = a'[i] == 0;
      def get(h: array[0..N] of int, i: int) = h[i]; def via(i: int) = set_to(i + 1);
    }";

#[test]
fn formulas_print_with_the_fewest_parentheses() {
    for (written, printed) in [
        ("((x) + (y * z)) > (0)", "x + y * z > 0"),
        ("x - (y - z) == (x - y) - z", "x - (y - z) == x - y - z"),
        (
            "x / (y * z) == -(x + 1) - -2",
            "x / (y * z) == -(x + 1) - -2",
        ),
        ("(p ==> q) ==> (p ==> b)", "(p ==> q) ==> p ==> b"),
        (
            "(p || q) && !(p && b) <==> !p",
            "(p || q) && !(p && b) <==> !p",
        ),
        ("p && 0 <= x < y + 1 <= 9", "p && 0 <= x < y + 1 <= 9"),
        ("0 <= x && x < 9", "0 <= x < 9"),
        ("x == y && y != z", "x == y && y != z"),
        ("(x < y) == p", "(x < y) == p"),
        (
            "p && (forall i, j: 0..x :: a[i] < j)",
            "p && forall i: 0..x, j: 0..x :: a[i] < j",
        ),
        (
            "(exists i: nat :: i > x) || q",
            "(exists i: nat :: i > x) || q",
        ),
        (
            "(p && if q then p else b) || q",
            "p && (if q then p else b) || q",
        ),
        (
            "r < 1 && -2 < r * 0.250 + 1e2",
            "r < 1.0 && -2.0 < r * 0.25 + 100.0",
        ),
        ("r == if p then 1 else -1", "r == if p then 1.0 else -1.0"),
        (
            "(x + a[y])' > d' + f(x)' + f(x')",
            "x' + a'[y'] > d' + f(x)' + f(x')",
        ),
        ("(forall i: 0..x :: i < y)'", "forall i: 0..x' :: i < y'"),
        ("u' == v", "u.x' == v.x && u.y' == v.y"),
        (
            "u != P { y: 2, x: u'.y + v.x' }",
            "u.x != u.y' + v.x' || u.y != 2",
        ),
        ("ps'[x].y == 0", "ps.y'[x] == 0"),
        (
            "s' == (s + {1, x}) * t - {2}",
            "s' == (s + {1, x}) * t - {2}",
        ),
        ("x in s || x in {1, y}", "s[x] || x == 1 || x == y"),
        (
            "s <= t + {0}",
            "forall i0: 0..3 :: s[i0] ==> t[i0] || i0 == 0",
        ),
    ] {
        let design = design(&format!("{STATE} environment {{ stable {written}; }}"));
        assert_eq!(
            print::expr(&design, &design.claims[0].condition.expr),
            printed
        );
    }
}

#[test]
fn an_outcome_changes_what_it_primes_once_defs_are_expanded() {
    for (post, changed) in [
        ("y' == x && x' == y' + z", "y x"),
        ("a'[x] == 0 && a'[y + 1] == a'[x]", "a[x] a[y + 1]"),
        ("g'[1, p] == 0", "g[1, p]"),
        ("a'[x'] == 0", "a x"),
        ("a'[x] == 0 && a' != c", "a"),
        ("a' != c && a'[x] == 0", "a"),
        ("c[a'[0]] == 0", "a[0]"),
        ("forall i: 0..N :: a'[i] == 0", "a"),
        ("forall i: 0..N :: a'[0] > i", "a[0]"),
        ("via(y) && set_to(d)", "a[y + 1] a[x + y]"),
        ("forall k: 0..N :: via(k)", "a"),
        ("via(y')", "a y"),
        ("get(a', y) == 0", "a[y]"),
        ("(if p then a' else c)[0] == 0", "a"),
        ("deep'[0][1] == 0", "deep[0]"),
        ("ps'[x].y == u'.x", "ps.y[x] u.x"),
        ("x in s'", "s[x]"),
        ("g'[0, s == {}] == 1 && s' + t == t", "g[0, s == {}] s"),
        ("s' == s + {x}", "s"),
        ("d' == 0; changes y, u, y", "y u.x u.y"),
    ] {
        let agent = format!("agent A {{ action act {{ post {post}; }} behaviour {{ do act; }} }}");
        let design = design(&format!("{STATE} {agent}"));
        let success = &design.actions[0].success;
        assert_eq!(changes(&design, success), changed, "{post}");
        assert_eq!(success.keeps_types, post.contains("changes"));
    }
}

#[test]
fn an_assignment_changes_only_its_targets() {
    for (assignment, changed) in [
        ("x, a[d] := 1, 2", "x a[x + y]"),
        ("a[x], a[y] := a[y], a[x]", "a[x] a[y]"),
        (
            "g[0, exists i: 0..3 :: s[i]] := 1",
            "g[0, exists i: 0..3 :: s[i]]",
        ),
        ("ps[x] := u", "ps.x[x] ps.y[x]"),
        ("deep[0][1] := 1", "deep[0]"),
        ("a := 0", "a"),
    ] {
        let design = design(&format!(
            "{STATE} agent A {{ behaviour {{ {assignment}; }} }}"
        ));
        assert_eq!(changes(&design, &design.actions[0].success), changed);
    }
}

#[test]
fn a_goal_is_relational_if_it_has_a_prime_or_old() {
    for (sc, relational) in [
        ("x > 0 && p", false),
        ("old(p) ==> x' == x + 1", true),
        ("old(x > 0)", true),
        ("p' == p && N > 0", true),
        ("set_to(x)", true),
        ("s <= s' && u' == v", true),
        ("f(x') > 0", true),
    ] {
        let design = design(&format!(
            "{STATE} agent A {{ behaviour {{ goal g: {sc} skip; }} }}"
        ));
        let NodeKind::Goal(goal) = &design.nodes[0].kind else {
            panic!("the root comes first")
        };
        assert_eq!(goal.sc.relational, relational, "{sc}");
    }
}

#[test]
fn sugar_ends_in_the_checker() {
    insta::assert_snapshot!(summary(&design(EVERYTHING)).join("\n"));
}

#[test]
fn uses_of_a_def_share_its_body() {
    let design = design(&format!(
        "{STATE} environment {{ stable d' + d' > d + d; }}"
    ));
    let mut bodies = Vec::new();
    design.claims[0].condition.expr.walk(&design, &mut |part| {
        if let ExprKind::Call(call) = &part.kind {
            bodies.push((call.primed, call.body.address()));
        }
    });
    bodies.dedup();
    assert!(matches!(bodies[..], [(true, primed), (false, plain)] if primed != plain));
}

#[test]
fn a_tree_is_declared_again_only_where_it_could_be_running() {
    let design = design(
        "tree twice(plan p) { seq_and { use p; use p; } }
         tree rest() { use twice({ skip; }); }
         tree idle() { skip; }
         agent A { behaviour { seq_and {
           use twice({ use idle(); use rest(); });
           use twice({ use twice({ use idle(); }); });
           use rest();
         } } }",
    );
    assert_eq!(
        outline(&design, design.agents[0].behaviours[0].root),
        "seq_and { use twice#0(plan) { seq_and { use idle#2(); use rest#3() } }; \
         use twice#0(plan) { use twice#4(plan) { use idle#2() } }; use rest#1() }"
    );
    let inner = outline(&design, design.trees[3].root);
    assert_eq!(inner, "use twice#4(plan) { check true }");
}

#[test]
fn from_finds_a_goal_in_a_tree_of_a_later_agent() {
    let design = design(
        "environment { shared p: bool; }
         agent A { behaviour { await p from B.lit; } }
         agent B { tree light() { goal lit: p p := true; } behaviour { use light(); } }",
    );
    let NodeKind::Await(wait) = &design.nodes[0].kind else {
        panic!("the first root comes first")
    };
    let root = design.trees[0].root;
    assert!(
        matches!(wait.helper, Helper::Goal { agent, goal, .. } if agent.0 == 1 && goal == root)
    );
}

#[test]
fn any_keyword_may_be_a_name() {
    let words = "goal lazy ns do use check await from world seq_and seq_or and or sync case else \
        iter while decreases invariant gpf pre post changes var shared agent action tree def const \
        param type enum array of int if then forall exists abs min old size not in for pick where \
        skip unless fails when ghost record set plan import env trigger sees init stable rely mod";
    for word in words.split_whitespace() {
        let guard = if word == "else" { "(else)" } else { word };
        let design = design(&format!(
            "environment {{ var {word}: bool; invariant {word}: {word} || true; }}
             agent {word} {{
               sees {word};
               action {word} {{ pre {word}; post {word}' == (if {word} then {word} else !{word}); }}
               tree {word}() {{ do {word}; }}
               behaviour {{
                 trigger {word};
                 goal {word}: {word} gpf {word} iter while {word} invariant {word} {{
                   and sync {word} {{
                     goal a: {word} do {word};
                     goal b: {word} or {{ use {word}(); }}
                     await {word} from {word}.{word};
                     case {{ {guard} => check {word}; true ==> {word} => check {word}; }}
                   }}
                 }}
               }}
             }}"
        ));
        assert_eq!(design.variables[0].name.text, word);
    }
}

#[test]
fn trailing_commas_and_the_other_spelling_are_accepted() {
    let design = design(
        "enum E { a, b, } def f(i: int,) = forall j: E, :: i > 0;
         environment { var x, y,: array[E,] of int; }
         agent A {
           sees x, y,;
           action act(i: int,) { changes x,; post x'[a,] == i; }
           behavior { goal g: f(1,) iter decreases 1, invariant true { or sync x, { do act(1,); } } }
         }",
    );
    let root = outline(&design, design.agents[0].behaviours[0].root);
    assert_eq!(root, "goal g: f(1) { iter { or { do act(1) } } }");
}

#[test]
fn a_comment_just_above_a_name_describes_it() {
    let design = design(
        "// The file.\n// More.\nconst A: int = 1; // Trails.\nconst B: int = 1;\n// Apart.\n\n\
         const C: int = 1;\n/// One.\n/* Two.\n * Three. */\nconst D: int = 1;",
    );
    assert_eq!(design.doc.as_deref(), Some("The file.\nMore."));
    let docs: Vec<_> = design
        .consts
        .iter()
        .map(|c| c.name.doc.as_deref())
        .collect();
    assert_eq!(docs, [None, None, None, Some("One.\nTwo.\nThree.")]);
}

#[test]
fn parameters_of_a_tree_may_share_a_kind_and_a_type() {
    let design = design(
        "tree t(var a, b: int, m, n: nat, plan p) { a, b := m, n; }
         agent A { var x, y: int; behaviour { use t(x, y, 1, 2, { skip; }); } }",
    );
    assert_eq!(
        outline(&design, design.agents[0].behaviours[0].root),
        "use t#0(var x, var y, 1, 2, plan) { check true }"
    );
}

use gdt_core::load::load_text;

use super::*;

/// The text at which each refusal points.
fn refused(text: &str) -> Vec<String> {
    let loaded = load_text(text);
    let Some(design) = loaded.design else {
        panic!("{text}: {:?}", loaded.diagnostics);
    };
    let instance = Instance::fixed_only(&design).unwrap();
    let mut refusals = Start::new(&design, &instance).refusals;
    refusals.extend(Numbers::new(&design, instance).refusals());
    let places = refusals.iter().map(|refusal| refusal.labels[0].span);
    places
        .map(|span| design.sources.text(span).into())
        .collect()
}

#[test]
fn only_a_comparison_that_rounding_could_change_is_refused() {
    let repeated = |plan| format!("goal g: false iter decreases * {{ seq_and {{ {plan} }} }}");
    for (plan, doubtful) in [
        (
            "x := s; y := max(-x, 0.1); check x < y && s != 1.0 / 3.0;",
            None,
        ),
        ("check s * t - 0.1 < s / 3;", None),
        ("x := x + 0.1; y := 2 * x - x / 4; check x == y;", None),
        ("x := s - t; check abs(x) > 0.5;", None),
        ("x := x + s; y := x * x;", None),
        ("x := s - t; check x > t;", Some("x > t")),
        ("x := s - t; check x + 1 > 0.5;", Some("x + 1 > 0.5")),
        ("x := x + s; check x > 1;", Some("x > 1")),
        ("x := x + 1.0 / 3.0; check x == 1;", Some("x == 1")),
        ("x := x * 0.9 + 1; assert x <= 10;", Some("x <= 10")),
        ("x := x + 1e-20; y := x + 1; check y > x;", Some("y > x")),
        ("x := x + STEP; check x >= 1;", Some("x >= 1")),
        (
            "a[0] := a[1] + s; a[1] := a[0]; check a[1] < 2;",
            Some("a[1] < 2"),
        ),
        ("do add(s * t); check x > 1;", Some("x > 1")),
        (
            "use bump(x, s); y := if x > 1 then 1 else 0;",
            Some("x > 1"),
        ),
        ("do halve; check x > 1;", Some("x > 1")),
        ("do measure; check x > y;", None),
        ("x := x + s; check above(x, 1);", Some("p > q")),
        ("check above(s + t, s * t);", None),
        ("x := s * t; check x < 1 + 1e-30;", Some("x < 1 + 1e-30")),
    ] {
        let text = format!(
            "param STEP: real = 0.1; environment {{ var s, t: real; }}
            def above(p: real, q: real) = p > q;
            tree bump(var v: real, by: real) {{ v := v + by; }}
            agent A {{
              var x, y: real = 1; var a: array[0..1] of real = 0;
              action add(d: real) {{ post x' == x + d; }}
              action halve {{ post if s > 0 then x' == x / 2 else x' == x; }}
              action measure {{ changes x; post x' < x + 0.1; }}
              behaviour {{ {} }}
            }}",
            repeated(plan)
        );
        assert_eq!(refused(&text), Vec::from_iter(doubtful), "{plan}");
    }
}

#[test]
fn what_is_stored_once_is_rounded_once() {
    let design = |head: &str, plan: &str| {
        refused(&format!(
            "environment {{ var s: real; }} agent {head} {{ var x: real; action go {{ post x' == x + s; }}
              behaviour {{ {plan} }} }}"
        ))
    };
    assert!(design("A", "goal g: x > 0 do go;").is_empty());
    assert_eq!(design("A", "trigger true; goal g: x > 0 do go;"), ["x > 0"]);
    assert_eq!(
        design("A", "goal g: x > 0 seq_and { do go; do go; }"),
        ["x > 0"]
    );
}

#[test]
fn what_the_world_may_change_is_true_again_at_each_step() {
    let design = |claim: &str, plan: &str| {
        refused(&format!(
            "environment {{ var t, aim: real; {claim} }} agent A {{ action heat {{ post t' == t + 0.5; }}
              behaviour {{ lazy goal warm: t >= aim iter decreases * {{ {plan} }} }} }}"
        ))
    };
    assert!(design("invariant t < 99;", "do heat;").is_empty());
    assert_eq!(design("", "goal warmer: t' > t do heat;"), ["t' > t"]);
    assert_eq!(design("", "seq_and sync t { do heat; }"), ["t >= aim"]);
    assert!(design("stable t > 0;", "do heat;").contains(&"t >= aim".into()));
}

#[test]
fn a_value_that_its_type_allows_must_have_room() {
    let design = |value| {
        let agent = format!("var x: 0..18446744073709551615 = 0; behaviour {{ x := {value}; }}");
        refused(&format!("agent A {{ {agent} }}"))
    };
    assert_eq!(design("x + 1"), ["x + 1"]);
    assert!(design("(x + 1) % 1000").is_empty());
}

#[test]
fn a_start_that_the_host_could_break_unnoticed_is_refused() {
    let even = "exists k: int :: x == 2 * k";
    for (declarations, claim, is_refused) in [
        ("var x: int;", even, true),
        ("var x: int = 2;", even, false),
        ("var x: int;", "exists k: 0..9000000000 :: x == 2 * k", true),
        ("var x: int; ghost var g: 0..9;", "g > x", true),
        ("var x: int; ghost var g: 0..9 = 3;", "g > x", false),
        ("var x: int; ghost var g: 0..9;", "g > 3", false),
        (
            "var x: int; ghost var g, h: 0..9;",
            "h == g + 1 && g == x && h > x",
            false,
        ),
    ] {
        let expected = Vec::from_iter(is_refused.then_some(claim));
        let own = format!("agent A {{ {declarations} init {claim}; behaviour {{ skip; }} }}");
        assert_eq!(refused(&own), expected, "{own}");
        let common = format!("environment {{ {declarations} invariant {claim}; }}");
        assert_eq!(refused(&common), expected, "{common}");
    }
}

use gdt_core::{load::load_text, print};

use super::Effects;

/// The effects of a `post`, as "assignments | open variables | conditions | constraints".
fn effects(post: &str) -> String {
    let text = format!(
        "agent A {{
           var x, y: int; var p, q: bool; var a, b: array[0..3] of int;
           def next(i: int) = (i + 1) % 4;
           def sets(v: int) = x' == v;
           action act {{ post {post}; }}
           behaviour {{ do act; }}
         }}"
    );
    let loaded = load_text(&text);
    let design = loaded
        .design
        .unwrap_or_else(|| panic!("{:?}", loaded.diagnostics));
    let effects = Effects::of(&design, &design.actions[0].success);
    let show =
        |exprs: &[_]| Vec::from_iter(exprs.iter().map(|e| print::expr(&design, e))).join(", ");
    let assigned = effects.assignments.iter().map(|assignment| {
        let cell = if assignment.cell.is_some() { "[]" } else { "" };
        format!("{}{cell}", design[assignment.var].name.text)
    });
    let open = effects
        .open
        .iter()
        .map(|change| design[change.var].name.text.clone());
    let names = [
        Vec::from_iter(assigned).join(" "),
        Vec::from_iter(open).join(" "),
    ];
    format!(
        "{} | {} | {} | {}",
        names[0],
        names[1],
        show(&effects.conditions),
        show(&effects.constraints)
    )
}

fn assigned_and_open(post: &str) -> String {
    let all = effects(post);
    Vec::from_iter(all.split('|').take(2).map(str::trim)).join("/")
}

#[test]
fn conjuncts_are_sorted_by_what_they_say() {
    assert_eq!(
        effects("!q && p' == (x' > 0) && x' == x - 1 && y' != 0"),
        "x p | y | !q | y' != 0"
    );
}

#[test]
fn values_follow_where_the_formula_settles_them() {
    for (post, expected) in [
        ("p' && !q'", "p q/"),
        ("p' != q && !(q' <==> p)", "p q/"),
        ("1 + x' == y && y - y' == 2", "x y/"),
        ("x' == 2 * y' && y' > 0", "x/y"),
        ("if p then x' == 1 else x' == 2", "x/"),
        ("(x < y ==> sets(1)) && (x >= y ==> sets(2))", "x/"),
        ("a'[x] == a[y] && a'[y] == a[x]", "a[] a[]/"),
        ("a'[next(next(x))] == 1", "a[]/"),
        ("forall i: 0..3 :: a'[i] == b[3 - i]", "a/"),
    ] {
        assert_eq!(assigned_and_open(post), expected, "{post}");
    }
}

#[test]
fn what_the_formula_does_not_settle_stays_open() {
    for (post, expected) in [
        ("p ==> x' == 1", "/x"),
        ("x' == 1 || x' == 2", "/x"),
        ("x' == x' * x'", "/x"),
        ("(x < y ==> x' == 1) && (x > y ==> x' == 2)", "/x"),
        ("forall i: 0..2 :: a'[i] == 0", "/a"),
        ("forall i: 1..0 :: x' == 1", "/x"),
        ("a'[next(x)] == 1 && a'[next(y)] > 0", "/a"),
    ] {
        assert_eq!(assigned_and_open(post), expected, "{post}");
    }
}

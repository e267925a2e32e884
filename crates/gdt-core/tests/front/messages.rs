//! Each source with all that is said of it. A line is `CODES | source`, and the codes are checked
//! apart from the snapshot, so that accepting a new wording cannot hide a lost error.

use gdt_core::codes;
use gdt_core::load::load_text;

use crate::support::messages;

/// `A{ .. }` is short for an agent with a few variables, and `B{ .. }` for its behaviour as well.
fn source(short: &str) -> String {
    const AGENT: &str = "agent A { var x, y: int; var p: bool; init p || x == y;";
    match short.split_once("B{") {
        Some((before, root)) if !before.contains("A{") => {
            format!("{before}{AGENT} behaviour {{{root} }}")
        }
        _ => short.replace("A{", AGENT).replace("B{", "behaviour {"),
    }
}

pub fn report(table: &str) -> String {
    let mut report = String::new();
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (expected, short) = line.split_once(" | ").unwrap();
        let loaded = load_text(&source(short));
        let found: Vec<_> = loaded.diagnostics.iter().map(|d| d.code).collect();
        assert_eq!(found.join(" "), expected, "{short}\n{}", messages(&loaded));
        report += &format!("{short}\n{}\n", messages(&loaded));
    }
    report
}

#[test]
fn codes_are_distinct() {
    for (position, entry) in codes::ALL.iter().enumerate() {
        let first = codes::ALL.iter().position(|other| other.code == entry.code);
        assert_eq!(first, Some(position), "{}", entry.code);
    }
}

#[test]
fn syntax() {
    let said = report(
        r#"
        E0105 | A{ action a { post x' = 1; } B{ do a; } }
        E0105 | B{ x = 1; }
        E0103 | B{ x += 1; }
        E0103 | B{ while p { skip; } }
        E0103 | B{ sync p { skip; } }
        E0103 | B{ x := Mode::busy; }
        E0103 E0103 | A{ var a: array[4] of bool; var b: bool[4]; B{ skip; } }
        E0106 E0106 E0106 | B{ check p and not p or p; }
        E0106 E0106 | B{ check p & p -> p; }
        E0105 E0201 E0104 | B{ seq_and { check x = 1; check z; check p } }
        E0103 E0103 E0103 | B{ seq_and { check x + ; chek p; step(1); } }
        E0103 E0103 | const N int = 1; agnt A { var x: int; } enum E { a }
        E0103 | A{ action a { psot x' == 1; } B{ do a; } }
        E0103 | A{ shared s: int; B{ skip; } }
        E0501 | environment { rely true; }
        E0103 | A{ }
        E0103 | B{ }
        E0103 | B{ check p; check p; }
        E0103 | B{ seq_and { } }
        E0103 | B{ iter { skip; } }
        E0103 | B{ goal g: p; check p; }
        E0103 | B{ goal g: p goal h: p check p; }
        E0103 | B{ goal g: p iter decreases x; { skip; } }
        E0103 | B{ check forall i in 0..3 :: p; }
        E0103 | B{ check if p then p; }
        E0103 | B{ goal g: k > 0 var k: int; skip; }
        E0103 | const N: 1 + 2 = 3;
        E0103 | enum E { true }
        E0102 | A{ B{ skip; } agent C { behaviour { skip; } }
        E0102 | A{ /* B{ skip; } }
        E0102 | import "lib.gdt;
        E0005 | // agent Idle { behaviour { skip; } }
        E0101 | B{ check x ^ 2 > 0; }
        E0107 | B{ trigger p; trigger p; skip; }
        E0107 E0107 | B{ goal g: p iter while p while p decreases x decreases * { skip; } }
        E0107 | A{ action a { changes x; changes y; } B{ do a; } }
        "#,
    );
    insta::assert_snapshot!(said);
}

#[test]
fn names_and_types() {
    let said = report(
        "
        E0201 E0201 | A{ var speed: int; B{ check sped > 0 && True == p; } }
        E0201 | agent C { var z: bool; behaviour { check z; } } B{ check C.z; }
        E0201 | A{ action grasp { post true; } B{ do garsp; } }
        E0201 | A{ action a { post true; } B{ use a(); } }
        E0201 | A{ var v: float; B{ check v > 0 && v; } }
        E0201 | B{ await p from A.missing; }
        E0201 | B{ await p from Z.g; }
        E0205 | agent C { behaviour { check x > 0; } } B{ skip; }
        E0202 | enum E { x } B{ skip; }
        E0202 | B{ seq_and { goal g: p skip; goal g: p skip; } }
        E0202 | def f(i: int, i: int) = i;
        E0203 | def a = b + 1; def b = a;
        E0203 | param N: 0..N;
        E0203 | tree s() { use t(); } tree t() { use s(); }
        E0204 | environment { var e, f: bool; def d = f; } A{ sees e; B{ check e && d; } }
        E0204 | environment { var e, f: bool; } tree t() { f := e; } A{ sees e; B{ use t(); } }
        E0502 | A{ sees x; B{ skip; } }
        E0301 E0301 | B{ check x && p + 1 > 0; }
        E0301 | A{ var r: real; B{ check r > x; } }
        E0301 | const R: real = 1 / 2;
        E0301 | enum E { a, b } B{ check a < b; }
        E0301 | B{ goal g: p iter decreases 1.5 { skip; } }
        E0301 | A{ var a: array[0..1] of int; var b: array[1..2] of int; B{ check a == b; } }
        E0301 | B{ check {1} == {2}; }
        E0301 | record P { a: int } record Q { a: int } def d = P { a: 1 } == Q { a: 1 };
        E0302 | record P { a, b: int } def d = P { a: 1 };
        E0302 | A{ action a(i: int) { post true; } B{ do a; } }
        E0302 | A{ var a: array[bool, bool] of bool; B{ check a[p]; } }
        E0302 | B{ x, y := 1; }
        E0303 | A{ var z: 0..x; B{ skip; } }
        E0303 | A{ var z: int = x; B{ skip; } }
        E0303 | environment { var e: int; } assume e > 0;
        E0303 | def f(n: nat, i: 0..n) = i;
        E0303 | param N: nat; const S: set of 0..N = {}; def d = size(S);
        E0304 | type T = array[nat] of int;
        E0305 | const M: int = 3; const N: 0..M = M + 1;
        E0305 | param N: nat = -1;
        W0002 W0001 | A{ var z, _z: int; action a { post true; } action _a { post true; } B{ skip; } }
        "
    );
    insta::assert_snapshot!(said);
}

#[test]
fn primes() {
    let said = report(
        "
        E0401 | B{ lazy goal g: x' > x skip; }
        E0401 | A{ def moved = x' != x; B{ case { moved => skip; } } }
        E0401 E0401 | B{ pre p'; trigger old(p); skip; }
        E0401 E0401 | B{ goal g: p iter while p' decreases x' { skip; } }
        E0401 E0401 E0401 | B{ seq_and { check p'; await p'; x := y'; } }
        E0401 E0401 | A{ action a(i: int) { pre p'; post true; } B{ do a(x'); } }
        E0401 E0401 | A{ init p'; invariant p'; B{ skip; } }
        E0402 | B{ goal g: (x' + 1)' > 0 skip; }
        E0402 | B{ goal g: old(p') skip; }
        E0402 E0402 | param N: int; B{ goal g: forall i: int :: i' > N' skip; }
        E0403 | B{ goal g: p ==> x' == x + 1 skip; }
        E0403 | A{ def big(i: int) = i > 9; B{ goal g: big(x') && big(y) skip; } }
        E0403 | B{ goal g: p gpf x' == (if p then 1 else 0) skip; }
        E0403 | B{ goal g: p iter invariant old(p) && x > 0 { skip; } }
        E0404 | A{ action a { post x == 1; } B{ do a; } }
        E0405 | A{ def d = x + y; action a { post d' == 0; } B{ do a; } }
        E0405 | A{ def d = (x + y)' > 0; action a { changes x; post d; gpf d; } B{ do a; } }
        E0405 | A{ var s: set of int8; action a { post s[x]'; } B{ do a; } } type int8 = 0..255;
        W0003 | A{ action a { changes x; post x' > y'; } B{ do a; } }
        ",
    );
    insta::assert_snapshot!(said);
}

#[test]
fn claims_trees_and_ghosts() {
    let said = report(
        "
        E0501 | environment { var e: int; } A{ stable e > x; B{ skip; } }
        E0502 | B{ seq_and sync x { skip; } }
        E0502 | const N: int = 1; B{ N := 2; }
        E0502 | tree t(var v: int) { skip; } B{ use t(x + 1); }
        E0502 | environment { var e: int; } tree t(var v: int) { skip; } B{ use t(e); }
        E0502 | tree s(var v: int) { skip; } tree t(env e: int) { use s(e); }
        E0301 | tree t(var v: nat) { skip; } B{ use t(x); }
        E0301 E0301 | tree t(n: int, plan q) { use q; } B{ use t({ skip; }, 1); }
        E0503 | tree t(var v: int, env w: int) { skip; } B{ use t(x, x); }
        E0503 | A{ def d = x; tree s() { check d > 0; } tree t(var v: int) { use s(); } B{ use t(x); } }
        E0503 | A{ action a { post x' == 0; } tree s(var v: int) { do a; } tree t(var v: int) { use s(v); } B{ use t(x); } }
        E0503 | tree t(env v: int, plan q) { use q; } B{ use t(x, { x := 1; }); }
        E0503 | B{ x, x := 1, 2; }
        E0505 | B{ goal g: p await p from A[0].g; }
        E0505 | A{ tree s() { goal g: p skip; } tree t() { goal g: p skip; } B{ await p from A.g; } }
        E0504 E0504 E0504 | A{ ghost var h: int; B{ seq_and { check h > 0; x := h; for i in 0..h { h := h + i; } } } }
        E0504 E0504 | A{ ghost var h: int; B{ pick i: 0..h where i > 0 { goal g: k > 0 var k: int = h; skip; } } }
        E0504 | A{ ghost var h: int; action a { pre h > 0; post h' == x && x' == h; } B{ do a; } }
        E0504 | A{ ghost var h: int; B{ seq_and { goal f: h > 0 h := 1; goal g: h > 0 check p; } } }
        E0504 | tree t(var v: int) { skip; } A{ ghost var h: int; B{ use t(h); } }
        "
    );
    insta::assert_snapshot!(said);
}

#[test]
fn array_literals_and_enum_values() {
    let said = report(
        r#"
        E0302 | const T: array[1..3] of int = [1, 2];
        E0301 | const T: array[1..2, 1..2] of int = [[1, 2], 3];
        E0301 | const T: array[1..2] of int = [1, true];
        E0303 | param N: nat; const T: array[1..N] of int = [1, 2];
        E0305 | const T: array[1..3] of 0..9 = [1, 10, 2];
        E0301 | enum E { a, b } enum F { b, c } B{ check b == b; }
        E0201 | enum E { a, b } enum F { b, c } B{ check E.c == a; }
        E0301 | type T = 0..1; B{ check T.a; }
        E0202 | enum E { a, a }
        E0202 | enum E { a } enum F { a } const a: int = 1;
        "#,
    );
    insta::assert_snapshot!(said);
}

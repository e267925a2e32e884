//! `gdt report`, as a reviewer meets it in a browser.

use serde_json::json;

use crate::browser::Browser;
use crate::pictures::WRONG;
use crate::support::{Run, Sandbox, repository};

const DESKTOP: (u32, u32) = (1400, 700);
const PHONE: (u32, u32) = (390, 750);

const LIBRARY: &str = "
tree bump(var v: 0..3) {
  goal higher: v' > v
    case {
      v < 3 => v :=
        v
        + 1;
    }
}";

/// Three things are wrong in it. `B`'s tree is taller than a window, and wider than paper.
fn long_team(sandbox: &Sandbox) {
    let goals = String::from_iter((0..30).map(|it| format!("goal step_{it}: true skip;\n")));
    let text = format!(
        "\u{feff}// Proved safe.
        import \"lib/parts.gdt\";
        agent A {{
          var x: 0..3 = 0;
          def low = x < 2;
          invariant small: low;
          behaviour {{ goal all: x >= 1 seq_and {{ use bump(x); use bump(x); }} }}
        }}
        agent B {{
          var y: 0..9 = 3;
          invariant y < 9;
          action sink {{ pre y < 5 && y > 1; post y' == 0; }}
          behaviour {{ seq_and {{ do sink; {goals} goal später: true do sink; }} }}
        }}
        property idle: always A.x == 0;"
    );
    sandbox.write("lib/parts.gdt", LIBRARY);
    sandbox.write("team.gdt", text);
    sandbox
        .gdt(&["report", "team.gdt", "-o", "report.html"])
        .exits(1);
}

#[track_caller]
fn reviewed(browser: &mut Browser, sandbox: &Sandbox, arguments: &[&str], exit: i32) {
    let arguments = [&["report", "-o", "report.html"], arguments].concat();
    sandbox.gdt(&arguments).exits(exit);
    browser.open("report.html");
}

#[track_caller]
fn assert_reads(browser: &mut Browser, selector: &str, parts: &[&str]) {
    let text = browser.texts(selector).join("\n");
    for part in parts {
        assert!(text.contains(part), "no `{part}` in {selector}:\n{text}");
    }
}

#[test]
fn the_verdict_stands_with_what_it_is_about_and_what_it_rests_on() {
    let (sandbox, mower) = (Sandbox::new(), repository("examples/mower.gdt"));
    let browser = &mut Browser::new(&sandbox);
    reviewed(browser, &sandbox, &[&mower, "--set", "STRIPS=2"], 0);
    let claims = [
        "always succeeds, if\nthe host interrupts goal mowed only finitely often",
        "goal mowed never fails, and achieves forall strip: Strip :: strip in cut",
        "✓ Mower: invariant never_stranded: at != DOCK ==> battery >= 1 (line 25)",
        "const DOCK: nat = 0",
    ];
    assert_reads(browser, "header #claims", &claims);
    let parameters = [
        "STRIPS: nat: only 2",
        "FULL: nat: every value",
        "assume FULL >= 2",
    ];
    assert_reads(browser, "header #parameters", &parameters);
    assert_reads(browser, "header #assumptions", &["steps are atomic"]);
    assert_reads(browser, "header #methods", &["by the tree proof"]);
    let terms = [
        "NS\nNecessarily satisfiable",
        "GPF\nGuaranteed property on failure",
    ];
    assert_reads(browser, "header #terms", &terms);
    assert_reads(
        browser,
        "header .quotation",
        &["not checked by gdt", "Proved for any lawn"],
    );
    assert!(
        !browser
            .texts("header p, header li")
            .concat()
            .contains("any lawn")
    );

    let contract = ["action recharge (line 36)\npre at == DOCK\npost battery' == FULL"];
    assert_reads(browser, "#actions", &contract);
    browser.click(".row", "do recharge");
    assert_reads(browser, "article", &contract);
    browser.click(".row", "goal mowed");
    assert_reads(
        browser,
        ".obligations",
        &["cut_strip keeps Mower's invariant never_stranded"],
    );
}

#[test]
fn properties_and_methods_are_told_as_they_fared() {
    let sandbox = Sandbox::new();
    let design = "
        environment { var wind: 0..9; invariant wind < 5; }
        agent A { var speed: 0..10 = 0; invariant speed < 10; behaviour { speed := 9; } }
        property slow: always A.speed < 5;
        property moves: eventually A.speed > 0;";
    sandbox.write("a.gdt", design);
    let browser = &mut Browser::new(&sandbox);
    reviewed(browser, &sandbox, &["a.gdt"], 1);
    let claims = [
        "invariant wind < 5 (line 2). That the world keeps it is only assumed",
        "✓ A: invariant speed < 10",
        "✗ property slow: always A.speed < 5",
        "✓ property moves",
    ];
    assert_reads(browser, "#claims", &claims);
    assert_reads(
        browser,
        "#methods",
        &["a search of every run", "property moves"],
    );
    assert_reads(
        browser,
        "#open, .run summary",
        &["property slow does not hold (line 4)"],
    );
    reviewed(browser, &sandbox, &["a.gdt", "--no-properties"], 0);
    assert_reads(
        browser,
        "#claims",
        &["– property slow: always A.speed < 5 (line 4). It was left out"],
    );
}

#[test]
fn a_tree_that_no_agent_runs_is_said_to_be_unchecked_and_a_library_is_proved() {
    let sandbox = Sandbox::new();
    let unused = "tree unused(var y: int) { invariant y > 5; ns goal impossible: y == 1 y := 2; }";
    sandbox.write(
        "a.gdt",
        format!("{unused} agent A {{ behaviour {{ skip; }} }}"),
    );
    let browser = &mut Browser::new(&sandbox);
    reviewed(browser, &sandbox, &["a.gdt"], 0);
    assert_reads(browser, "header > p", &["Not checked: unused (line 1)"]);
    assert_eq!(browser.texts("#claims li").len(), 1);
    let rows = [
        "tree unused(var y: int) not checked",
        "ns goal impossible: y == 1 not checked",
    ];
    assert_eq!(browser.texts(".row")[3..5], rows);

    reviewed(browser, &sandbox, &[&repository("examples/library.gdt")], 0);
    assert_reads(browser, "#claims", &["✓ slide: goal level never fails"]);
    assert_reads(browser, "#assumptions", &["a plan passed to retry ends"]);
}

#[test]
fn a_failure_is_shown_in_its_source_and_no_tick_hides_it() {
    let sandbox = Sandbox::new();
    let wall = repository("tests/cases/single/recovery_forgets_wall.gdt");
    let browser = &mut Browser::new(&sandbox);
    reviewed(browser, &sandbox, &[&wall], 1);
    assert_reads(browser, "#open", &["!wall (line 20) is false"]);
    assert_eq!(browser.texts("article mark"), ["!wall", "do follow"]);
    assert_reads(browser, "article .excerpt", &["20  pre has_path && !wall;"]);
    assert_reads(browser, "[role=tree]", &["✗ do follow", "✓ environment"]);
    reviewed(browser, &sandbox, &[&wall, "--search-time", "0"], 1);
    assert_reads(browser, "header", &["No search for a failing run was made"]);

    let deadlock = repository("tests/cases/team/lane_and_lift_deadlock.gdt");
    reviewed(browser, &sandbox, &[&deadlock], 1);
    assert_reads(browser, ".run", &["First holds lane and waits for Second"]);
    browser.click("button", "Next");
    assert_reads(
        browser,
        ".values",
        &["lock on lane\tfree → held by First", "lock on lift\tfree"],
    );

    long_team(&sandbox);
    browser.open("report.html");
    assert_reads(
        browser,
        "#claims",
        &[
            "✗ A: invariant small: low",
            "def low = x < 2",
            "– B: invariant y < 9",
        ],
    );
    browser.eval("document.querySelectorAll('[role=tree] > [aria-expanded]').forEach(it => it.ariaExpanded = false)");
    assert_eq!(
        browser.texts(".row")[..3],
        ["✗ agent A", "✗ agent B", "✗ tree bump(var v: 0..3)"]
    );
}

#[test]
fn each_file_is_named_and_stamped_and_a_plan_is_quoted_whole() {
    let sandbox = Sandbox::new();
    long_team(&sandbox);
    let browser = &mut Browser::new(&sandbox);
    browser.open("report.html");
    let sums = Run::of(
        sandbox
            .program("sha256sum")
            .args(["team.gdt", "lib/parts.gdt"]),
    )
    .stdout;
    let sums = sums.lines().map(|line| line.split_once("  ").unwrap());
    let stamps = Vec::from_iter(sums.map(|(sum, file)| format!("SHA-256 of {file}: {sum}")));
    assert_eq!(browser.texts("#stamp li"), stamps);
    assert_reads(browser, ".steps", &["takes line 5 of lib/parts.gdt"]);
    assert_reads(
        browser,
        ".obligations",
        &["line 5 of lib/parts.gdt: it is required here"],
    );
    browser.click(".row", "v := v + 1");
    assert_eq!(
        browser.texts("article .text h3"),
        ["Source (line 5 of lib/parts.gdt)"]
    );
    assert_eq!(
        browser.texts("article .source .line"),
        ["5  v < 3 => v :=", "6    v", "7    + 1;"]
    );
    browser.click(".row", "goal higher");
    assert_eq!(
        browser.texts("article .source .line").last().unwrap(),
        "8    }"
    );
}

#[test]
fn links_and_steps_bring_what_they_mean_into_view_on_any_screen() {
    const CHOSEN: &str = "[aria-selected=true] > .row";
    let sandbox = Sandbox::new();
    long_team(&sandbox);
    let browser = &mut Browser::new(&sandbox);
    for (width, height) in [DESKTOP, PHONE] {
        browser.resize(width, height);
        browser.open("report.html");
        assert!(browser.shows("#verdict"));
        assert_eq!(
            browser.eval("document.documentElement.scrollWidth <= innerWidth && innerWidth"),
            width
        );

        browser.click(".row", "goal step_3");
        assert!(
            browser.shows("article h2") && browser.shows(CHOSEN),
            "{width}"
        );
        assert_eq!(browser.eval("location.hash"), "#B.step_3");
        browser.press("ArrowDown");
        let of_plan = browser.eval("location.hash").as_str().unwrap().to_owned();
        browser.click(".row", "goal später");
        browser.eval("new Promise(done => { onhashchange = () => done(); history.back() })");
        assert_eq!(browser.texts("article h2"), ["skip"]);

        for (address, title) in [("#B.später", "goal später"), (&of_plan, "skip")] {
            browser.open(&format!("report.html{address}"));
            assert!(
                browser.shows("article h2") && browser.shows(CHOSEN),
                "{width} {address}"
            );
            assert_eq!(browser.texts("article h2"), [title]);
        }

        browser.open("report.html#no-such%goal");
        browser.click("#open a", "B.später/precondition");
        assert!(
            browser.shows(".obligations [id]") && browser.shows(CHOSEN),
            "{width}"
        );
        assert_reads(browser, ".obligations [id]", &["precondition of sink"]);

        browser.click("#open a[href='#run-2']", "");
        assert!(browser.shows("#run-2 summary"), "{width}");
        (0..2).for_each(|_| browser.press("Tab"));
        for (key, goal) in [("End", "goal später"), ("ArrowLeft", "goal step_29")] {
            browser.press(key);
            assert_eq!(browser.texts(".lit > .row b"), [goal]);
            for selector in [
                ".lit:not(:has(.lit)) > .row",
                "#run-2 [aria-current]",
                "#run-2 button",
            ] {
                assert!(browser.shows(selector), "{width} {key} {selector}");
            }
        }
        assert!(
            browser
                .events
                .iter()
                .all(|it| it["method"] != "Runtime.exceptionThrown")
        );
    }
}

#[test]
fn paper_has_everything_whatever_the_screen_shows() {
    let sandbox = Sandbox::new();
    long_team(&sandbox);
    let browser = &mut Browser::new(&sandbox);
    browser.open("report.html");
    browser.click(".fold", "");
    assert!(!browser.texts("[role=tree]")[0].contains("goal all"));
    let paper = browser.print();
    for part in [
        "✗ goal all: x >= 1",
        "Values after step 2, the last A.x 2",
        "B begins später; tries sink",
        "step 1 breaks it",
        "1 // Proved safe.",
    ] {
        assert!(paper.contains(part), "no `{part}` in {paper}");
    }
    assert!(!paper.contains("after step 0"), "{paper}");
    let pictures = &paper[paper.find("Pictures").unwrap()..paper.rfind("Source").unwrap()];
    assert!(
        pictures.contains("step_0") && pictures.contains("später"),
        "{pictures}"
    );
}

#[test]
fn a_report_folds_and_steps_by_mouse_and_keyboard_in_either_scheme() {
    let sandbox = Sandbox::new();
    sandbox.write("wrong.gdt", WRONG);
    sandbox
        .gdt(&[
            "report",
            "wrong.gdt",
            "-o",
            "report.html",
            "--search-time",
            "60",
        ])
        .exits(1)
        .says("not proved");
    let mut browser = Browser::new(&sandbox);
    browser.open("report.html");
    assert!(!browser.texts("#assumptions li").is_empty());

    browser.click("[role=tree] b", "goal lit");
    assert_eq!(browser.texts("article h2"), ["goal lit"]);
    assert_eq!(
        browser.texts("article dt"),
        ["Condition", "Context", "GPF", "Changes"]
    );
    assert!(browser.texts("article dd")[1].contains("x == 0"));
    assert_eq!(
        browser.texts("article .source"),
        ["10  goal lit: lamp do light;"]
    );
    browser.click("#open a", "Rover.moved/precondition");
    assert_eq!(
        browser.texts("article .comment"),
        ["Twice is once too often."]
    );
    assert!(browser.texts(".obligations li")[0].contains("cannot show that"));

    let rows = browser.texts(".row").len();
    browser.press("ArrowLeft");
    assert_eq!(browser.texts(".row").len(), rows - 3);
    for (key, selected) in [
        ("ArrowUp", "do light"),
        ("ArrowLeft", "goal lit"),
        ("Home", "agent Rover"),
        ("ArrowDown", "behaviour"),
        ("ArrowRight", "goal far"),
    ] {
        browser.press(key);
        assert_eq!(browser.texts("article h2"), [selected], "{key}");
    }
    browser.click(".fold", "");
    assert!(browser.texts(".row").len() <= 2);

    // From the tree, Tab leads to the run: its title, Back, the slider, Next.
    (0..4).for_each(|_| browser.press("Tab"));
    assert_eq!(
        browser.texts(".values tr"),
        ["Rover.x\t0", "Rover.lamp\tfalse"]
    );
    browser.press("Enter");
    assert_eq!(browser.texts(".changed"), ["Rover.lamp\tfalse → true"]);
    assert_eq!(browser.texts(".lit > .row b"), ["goal far", "goal lit"]);
    browser.press("Enter");
    assert_eq!(browser.texts(".changed"), ["Rover.x\t0 → 1"]);
    assert_eq!(browser.texts(".lit > .row b"), ["goal far", "goal moved"]);
    assert!(browser.texts(".ending").is_empty());
    browser.click("button", "Next");
    assert_eq!(browser.texts("output"), ["step 3 of 3"]);
    assert!(browser.texts(".ending")[0].contains("(line "));

    let colours = "[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.body).color, getComputedStyle(document.querySelector('.paper')).fill]";
    for (scheme, paper, ink) in [
        ("light", "rgb(255, 255, 255)", "rgb(31, 35, 40)"),
        ("dark", "rgb(13, 17, 23)", "rgb(230, 237, 243)"),
    ] {
        browser.prefer(scheme);
        assert_eq!(browser.eval(colours), json!([paper, ink, paper]));
    }
    let count = |method: &str| {
        browser
            .events
            .iter()
            .filter(|event| event["method"] == method)
            .count()
    };
    assert_eq!(
        (
            count("Network.requestWillBeSent"),
            count("Runtime.exceptionThrown")
        ),
        (1, 0)
    );
}

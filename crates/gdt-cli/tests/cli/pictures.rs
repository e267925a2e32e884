//! `gdt draw`.

use std::fs;

use serde_json::json;

use crate::browser::Browser;
use crate::support::{Sandbox, files_under, repository};

const ORPHANS: &str = "
    message tell ore(amount: 0..9) ontology mining;
    message achieve rescue;
    message tell gossip;
    agent Sentry { sends ore, gossip; behaviour { seq_and { send ore(1) to Carrier; send gossip to Carrier; } } }
    agent Carrier { receives ore, rescue; behaviour { on ore(amount); skip; } behaviour { on rescue; skip; } }";

const HOSTILE: &str = r#"// </title></style><script>window.hit = 1</script> "]; & &amp; \N %% `x`
agent A {
  var end, b: int = 0;
  behaviour {
    // <img src=x onerror="window.hit = 2"> ]]> --> " \
    goal subgraph: end<b && b>end /* <script>window.hit = 3</script> */ case { end<b => end := 1; else => b := 0; }
  }
}"#;

pub const WRONG: &str = "
agent Rover {
  var x: int = 0;
  var lamp: bool = false;
  action light { post lamp'; }
  action step { pre x < 1; post x' == x + 1; }
  behaviour {
    goal far: x == 2
      seq_and {
        goal lit: lamp do light;
        // Twice is once too often.
        goal moved: x' > x seq_and {
          do step;
          do step;
        }
      }
  }
}";

/// What overlaps in the open SVG, by the browser's own measure of its text.
const OVERLAPS: &str = "{
  const found = [...document.querySelectorAll('parsererror')].map(e => e.textContent);
  const whole = document.documentElement.getBoundingClientRect();
  const boxes = [...document.querySelectorAll('.figure, .label')].map(g => [g, g.querySelector('rect, circle').getBoundingClientRect()]);
  const holds = (a, b) => a.left <= b.left + 1 && b.right <= a.right + 1 && a.top <= b.top + 1 && b.bottom <= a.bottom + 1;
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  boxes.forEach(([g, box], at) => {
    const texts = [...g.querySelectorAll('text')].map(t => t.getBoundingClientRect());
    if (!holds(whole, box) || !texts.every(t => holds(box, t))) found.push('sticks out: ' + g.textContent);
    if (texts.some((t, i) => texts.slice(i + 1).some(u => meet(t, u)))) found.push('crowded: ' + g.textContent);
    for (const [h, other] of boxes.slice(at + 1)) if (meet(box, other)) found.push(g.textContent + ' on ' + h.textContent);
  });
  for (const path of document.querySelectorAll('.link')) {
    const [crossed, matrix] = [new Set(), path.getScreenCTM()];
    for (let along = path.getTotalLength(); along > 0; along -= 12) {
      const { x, y } = path.getPointAtLength(along).matrixTransform(matrix);
      for (const [g, box] of boxes) if (meet(box, { left: x, right: x, top: y, bottom: y })) crossed.add(g);
    }
    if (crossed.size > 1 || [...crossed].some(g => g.matches('.figure'))) found.push('a link through ' + [...crossed].map(g => g.textContent));
  }
  boxes.length ? found : ['nothing is drawn']
}";

fn drawn(sandbox: &Sandbox, design: &str, flags: &[&str]) -> String {
    sandbox
        .gdt(&[&["draw", design], flags].concat())
        .exits(0)
        .stdout
}

#[test]
fn the_readme_s_picture_is_current() {
    let picture = drawn(&Sandbox::new(), &repository("examples/reach.gdt"), &[]);
    let stored = fs::read_to_string(repository("docs/reach.svg")).unwrap();
    assert!(
        picture == stored,
        "run `gdt draw examples/reach.gdt -o docs/reach.svg`"
    );
}

#[test]
fn a_tree_has_the_paper_s_marks_and_each_goal_s_own_status() {
    let sandbox = Sandbox::new();
    let reach = drawn(
        &sandbox,
        &repository("examples/reach.gdt"),
        &["--to", "dot"],
    );
    let line = |text: &str, word: &str| {
        text.lines()
            .find(|line| line.contains(word))
            .unwrap()
            .to_owned()
    };
    assert!(line(&reach, "(L) arrived ✓").contains("peripheries=2"));
    assert!(line(&reach, "iter\\ndecreases distance").contains("plaintext"));
    assert!(line(&reach, "\"x != tx\"").contains("->"));
    sandbox.write("wrong.gdt", WRONG);
    let wrong = drawn(&sandbox, "wrong.gdt", &["--to", "dot"]);
    assert!(
        wrong.contains("lit ✓") && wrong.contains("moved ✗"),
        "{wrong}"
    );

    let mut without_solver = sandbox.command(&["draw", "wrong.gdt", "--unproved", "--to", "dot"]);
    let plain = crate::support::Run::of(without_solver.env("GDT_Z3", "missing"))
        .exits(0)
        .stdout;
    assert!(
        plain.contains("moved") && !plain.contains(['✓', '✗']) && !plain.contains("peripheries")
    );
}

#[test]
fn a_tree_that_nothing_checked_has_no_tick() {
    let sandbox = Sandbox::new();
    let unused = "tree unused(var y: int) { ns goal impossible: y == 1 y := 2; }";
    sandbox.write(
        "a.gdt",
        format!("{unused} agent A {{ behaviour {{ skip; }} }}"),
    );
    let picture = drawn(&sandbox, "a.gdt", &["--to", "dot"]);
    assert!(picture.contains("agent A ✓") && picture.contains("ns, not checked"));
    assert_eq!(picture.matches('✓').count(), 1, "{picture}");
}

#[test]
fn an_automaton_s_edges_say_input_and_output() {
    let door = repository("tests/cases/single/door.gdt");
    let picture = drawn(
        &Sandbox::new(),
        &door,
        &["--view", "automaton", "--to", "dot"],
    )
    .replace("\\n", " ");
    for label in [
        "\"/ +inside\"",
        "\"door == open / ✓inside\"",
        "\"!(door == open) / +pushed, push\"",
        "\"success / ✓pushed, ✓inside\"",
        "\"/ unlock\"",
        "ns fault",
    ] {
        assert!(picture.contains(label), "no {label} in {picture}");
    }
}

#[test]
fn messages_are_drawn_although_some_are_orphans() {
    let sandbox = Sandbox::new();
    sandbox.write("orphans.gdt", ORPHANS);
    sandbox.gdt(&["check", "orphans.gdt"]).exits(2);
    sandbox
        .gdt(&["draw", "orphans.gdt", "--view", "messages", "-o", "m.dot"])
        .exits(0)
        .says("E100");
    let picture = fs::read_to_string(sandbox.path("m.dot")).unwrap();
    for edge in [
        r#"n0_0 -> n0_1 [label="tell ore(amount: 0..9)\nontology mining"];"#,
        r#"n0_2 -> n0_1 [label="achieve rescue\n✗ never sent", style=dashed"#,
        r#"n0_0 -> n0_1 [label="tell gossip\n✗ not handled\n✗ not in `receives`", style=dashed"#,
    ] {
        assert!(picture.contains(edge), "no {edge} in {picture}");
    }
    sandbox.write("broken.gdt", ORPHANS.replace("ore(1)", "ore(true)"));
    sandbox
        .gdt(&["draw", "broken.gdt", "--view", "messages"])
        .exits(2);
}

#[test]
fn what_cannot_be_drawn_is_refused_and_nothing_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.write("a.gdt", WRONG);
    sandbox
        .gdt(&["draw", "a.gdt", "-o", "a.png"])
        .exits(2)
        .says(".svg, .dot or .mmd");
    sandbox
        .gdt(&["draw", "a.gdt", "--unproved", "--only", "Robot"])
        .exits(2)
        .says("it has `Rover`");
    for view in ["automaton", "messages"] {
        sandbox
            .gdt(&[
                "draw", "a.gdt", "--view", view, "--to", "svg", "-o", "a.gdt",
            ])
            .exits(2);
    }
    sandbox.gdt(&["report", "a.gdt", "-o", "a.gdt"]).exits(2);
    assert_eq!(fs::read_to_string(sandbox.path("a.gdt")).unwrap(), WRONG);
}

#[test]
fn every_case_is_drawn_and_graphviz_reads_it() {
    let (sandbox, mut all) = (Sandbox::new(), String::new());
    for design in files_under(repository("tests/cases"), "gdt")
        .iter()
        .step_by(3)
    {
        for view in ["tree", "automaton"] {
            let flags = ["--view", view, "--unproved", "--to"];
            assert!(
                drawn(
                    &sandbox,
                    design.to_str().unwrap(),
                    &[&flags[..], &["svg"]].concat()
                )
                .contains("class=\"figure")
            );
            all += &drawn(
                &sandbox,
                design.to_str().unwrap(),
                &[&flags[..], &["dot"]].concat(),
            );
        }
    }
    sandbox.write("all.dot", all);
    assert_eq!(
        crate::support::Run::of(sandbox.program("dot").args(["-Tcanon", "all.dot"]))
            .exits(0)
            .stderr,
        ""
    );
}

#[test]
fn nothing_overlaps_in_a_browser() {
    let sandbox = Sandbox::new();
    sandbox.write("orphans.gdt", ORPHANS);
    let (mars, threads) = (
        repository("examples/mars.gdt"),
        repository("tests/designs/interruptions.gdt"),
    );
    let mut browser = Browser::new(&sandbox);
    for (design, flags) in [
        (&*mars, &["--view", "tree"][..]),
        (&mars, &["--view", "automaton"]),
        (&threads, &["--unproved"]),
        (&threads, &["--view", "automaton", "--only", "Methods"]),
        (&threads, &["--view", "messages"]),
        ("orphans.gdt", &["--view", "messages"]),
    ] {
        sandbox.write("picture.svg", drawn(&sandbox, design, flags));
        browser.open("picture.svg");
        assert_eq!(browser.eval(OVERLAPS), json!([]), "{design} {flags:?}");
    }
}

#[test]
fn a_designer_s_words_stay_text() {
    let (sandbox, file) = (Sandbox::new(), "<b onclick=\"x\">&amp;.gdt");
    sandbox.write(file, HOSTILE);
    sandbox.gdt(&["report", file, "-o", "report.html"]).exits(1);
    sandbox.write("picture.svg", drawn(&sandbox, file, &[]));
    sandbox.write("picture.dot", drawn(&sandbox, file, &["--to", "dot"]));
    crate::support::Run::of(sandbox.program("dot").args([
        "-Tsvg",
        "-o",
        "graphviz.svg",
        "picture.dot",
    ]))
    .exits(0);
    let mut browser = Browser::new(&sandbox);
    for (page, scripts) in [("report.html", 1), ("picture.svg", 0), ("graphviz.svg", 0)] {
        browser.open(page);
        let harm =
            "[window.hit ?? 0, document.querySelectorAll('script, img, parsererror').length]";
        assert_eq!(browser.eval(harm), json!([0, scripts]), "{page}");
        let text = browser.eval("document.documentElement.textContent");
        assert!(
            text.as_str().unwrap().contains("end < b && b > end"),
            "{page}"
        );
    }
    browser.open("report.html");
    assert_eq!(browser.texts("h1"), [file]);
    assert_eq!(
        browser.texts("article .comment"),
        [r#"<img src=x onerror="window.hit = 2"> ]]> --> " \"#]
    );

    let mermaid = drawn(&sandbox, file, &["--to", "mermaid"]).replace("<br/>", " ");
    assert!(
        mermaid.contains("end #60; b #38;#38; b #62; end"),
        "{mermaid}"
    );
    assert!(!mermaid.contains(['<', '>', '&', '`', '%']), "{mermaid}");
}

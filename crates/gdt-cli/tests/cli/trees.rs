//! Behaviour trees through the command: findings, contracts and controllers.

use std::fmt::Write;
use std::fs;

use serde_json::{Value, json};

use crate::build::cargo;
use crate::support::{Run, Sandbox, repository};

fn example(name: &str) -> String {
    fs::read_to_string(repository(&format!("examples/patrol/{name}"))).unwrap()
}

fn document(body: &str) -> String {
    format!("<root BTCPP_format=\"4\">\n<BehaviorTree ID=\"Main\">\n{body}\n</BehaviorTree></root>")
}

fn diagnostics(run: &Run) -> Vec<Value> {
    run.json()["diagnostics"].as_array().unwrap().clone()
}

#[test]
fn the_draft_has_each_finding_and_each_run_replays() {
    let sandbox = Sandbox::new();
    let check = |flags: &[&str]| sandbox.gdt(&[&["check", "tree.xml"], flags].concat());
    sandbox.write("tree.xml", example("draft.xml"));
    assert_eq!(
        diagnostics(&check(&["--format", "json"]).exits(2))[0]["finding"],
        "unloadable"
    );

    sandbox.write(
        "tree.xml",
        example("draft.xml").replace("inverter", "Inverter"),
    );
    let found = diagnostics(&check(&["--format", "json"]).exits(0));
    let kinds = [
        "idle-limiter",
        "busy-loop",
        "unset-key",
        "livelock",
        "discarded-result",
        "unreachable",
        "throws",
    ];
    assert_eq!(
        Value::from_iter(found.iter().map(|it| it["finding"].clone())),
        json!(kinds)
    );
    for finding in &found {
        let arguments = finding["run"]["arguments"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.as_str().unwrap());
        let run = sandbox.gdt(&Vec::from_iter(
            ["run", "tree.xml", "--format", "json"]
                .into_iter()
                .chain(arguments),
        ));
        let run = run.exits(i32::from(finding["run"].to_string().contains("THROWS")));
        assert_eq!(run.json()["ticks"], finding["run"]["ticks"]);
    }
    check(&["--format", "github", "--deny-warnings"])
        .exits(1)
        .says("::warning file=tree.xml,line=21,");
    check(&["--host", "tick-exactly-once", "--key", "waypoint"]).says("with 5 warnings");

    sandbox.write("tree.xml", example("patrol.xml"));
    check(&["--deny-warnings"]).exits(0);
}

#[test]
fn files_of_one_command_lend_each_other_subtrees() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "main.xml",
        document(r#"<Sequence><SubTree ID="Sub"/><After/></Sequence>"#),
    );
    sandbox.write(
        "sub.xml",
        document("<AlwaysFailure/>").replace("Main", "Sub"),
    );
    sandbox
        .gdt(&["check", "main.xml", "--deny-warnings"])
        .exits(0)
        .says("`Sub` is in none of these files");
    let both = sandbox.gdt(&["check", "main.xml", "sub.xml", "--deny-warnings"]);
    both.exits(1).says("no run ticks `After`");
}

#[test]
fn every_command_takes_xml_and_none_overwrites_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "tree.xml",
        document("<ReactiveSequence><IsOk/><Go to=\"&lt;b&gt;\"/></ReactiveSequence>"),
    );
    for (command, text) in [
        ("prove", "proved"),
        ("explore", "holds"),
        ("run --steps 20", "no fault in this run"),
        (
            "run --leaf Go=RF --ticks 2",
            "tick 2: IsOk:S Go:F -> FAILURE",
        ),
        ("draw", "to = &lt;b&gt;"),
        ("draw --view automaton", "halt_Go"),
        ("report -o report.html", "report.html"),
        ("show", "tick"),
    ] {
        sandbox
            .gdt(&Vec::from_iter(command.split(' ').chain(["tree.xml"])))
            .exits(0)
            .says(text);
    }
    sandbox
        .gdt(&["run", "tree.xml", "--leaf", "Og=S"])
        .exits(2)
        .says("did you mean `Go`?");
    sandbox
        .gdt(&["draw", "tree.xml", "--to", "svg", "-o", "tree.xml"])
        .exits(2);
    sandbox.write(
        "tree.xml",
        document("<IfThenElse><RunOnce><A/></RunOnce><B/></IfThenElse>"),
    );
    sandbox
        .gdt(&["prove", "tree.xml"])
        .exits(1)
        .says("tree.xml:3:2");
}

/// Explores the tree under an agent with these declarations.
fn explore(tree: &str, declarations: &str) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("tree.xml", document(tree));
    let agent = format!("agent A {{ {declarations} behaviour {{ trigger true; use Main; }} }}");
    let world = "enum Mode { slow, fast } const MOST: int = 3; environment { var ok: bool; }";
    sandbox.write(
        "contract.gdt",
        format!("import \"tree.xml\"; {world} {agent}"),
    );
    sandbox.gdt(&["explore", "contract.gdt"])
}

#[test]
fn a_reactive_node_starts_the_new_action_before_it_halts_the_old() {
    let contract = "def Ok = ok; long action Go { } long action Stop { pre !running(Go); }";
    explore("<WhileDoElse><Ok/><Go/><Stop/></WhileDoElse>", contract).exits(0);
    let fallback = "<ReactiveFallback><ReactiveSequence><Ok/><Go/></ReactiveSequence><Stop/></ReactiveFallback>";
    explore(fallback, contract).exits(0);
    let overlapping = "<ReactiveSequence><Fallback><Ok/><Stop/></Fallback><Go/></ReactiveSequence>";
    explore(overlapping, contract)
        .exits(1)
        .says("error[precondition]")
        .says("tree.xml:3:35");
}

#[test]
fn a_condition_holds_for_its_tick_and_no_longer() {
    let contract = "def Ok = ok; long action Wait { } action Go { pre ok; }";
    explore(
        r#"<Sequence><Ok/><Condition ID="Other"/><Go/></Sequence>"#,
        contract,
    )
    .exits(0);
    explore("<Sequence><Ok/><Wait/><Go/></Sequence>", contract).exits(1);
    // A leaf that is not bound may be running too.
    explore("<Sequence><Ok/><Other/><Go/></Sequence>", contract).exits(1);
}

#[test]
fn responses_and_during_are_of_the_tree_that_runs() {
    let contract = "def Ok = ok; long action Go { } respond !ok => !running(Go) within 12 steps;";
    explore("<ReactiveSequence><Ok/><Go/></ReactiveSequence>", contract).exits(0);
    explore("<Sequence><Ok/><Go/></Sequence>", contract)
        .exits(1)
        .says("error[response]");
    let kept = "var n: 0..1 = 0; long action Go(to: 0..1) { during to == n; }";
    explore(
        r#"<Sequence><Script code="n := 1 - n"/><Go to="{n}"/></Sequence>"#,
        kept,
    )
    .exits(0);
    explore(
        r#"<ReactiveSequence><Script code="n := 1 - n"/><Go to="{n}"/></ReactiveSequence>"#,
        kept,
    )
    .exits(1);
}

#[test]
fn a_long_action_ends_only_where_it_can() {
    let contract = "long action Wait { post ok; } action Go { pre ok; }";
    explore("<Sequence><Wait/><Go/></Sequence>", contract).exits(0);
    explore(
        "<Sequence><Wait/><Go/></Sequence>",
        &contract.replace("post ok;", ""),
    )
    .exits(1);
}

#[test]
fn keys_with_types_are_the_designs_variables() {
    let counts = r#"<Script code="count += 1; mode := count == MOST ? fast : 'slow'" _skipIf="count >= MOST"/>"#;
    let typed =
        "var count: 0..3 = 0; var mode: Mode = slow; invariant mode == fast ==> count == 3;";
    explore(counts, typed).exits(0);
    explore(&counts.replace(">=", ">"), typed)
        .exits(1)
        .says("error[range]");
    explore(
        r#"<Guess out="{count}"/>"#,
        "var count: 0..3 = 0; invariant count < 3;",
    )
    .exits(1);
    let takes = "action Go(how: Mode) { pre how == slow; }";
    explore(r#"<Go how="slow"/>"#, takes).exits(0);
    explore(r#"<Go how="fast"/>"#, takes).exits(1);
    for leaf in ["<Go/>", r#"<Go how="3"/>"#, r#"<Go how="{untyped}"/>"#] {
        explore(leaf, takes).exits(2).says("E1202");
    }
}

#[test]
fn a_node_that_is_not_known_may_do_anything() {
    let contract =
        "var ready: bool = false; action Arm { post ready'; } action Fire { pre ready; }";
    explore("<Sequence><Arm/><Fire/></Sequence>", contract).exits(0);
    explore("<InOrder><Arm/><Fire/></InOrder>", contract)
        .exits(1)
        .says("`InOrder` is not known");
}

/// The host of one tree's controller, which prints its ticks.
fn host(name: &str, leaves: &Value, module: &str) -> String {
    let mut methods = String::new();
    for (leaf, letters) in leaves.as_object().unwrap() {
        let own = format!("{name}_{}", leaf.to_lowercase());
        let result = format!("{}{leaf}Success", name.to_uppercase());
        if module.contains(&format!("fn {own}(")) {
            let answer = format!("{name}_answer: self.answer(\"{leaf}\", {letters})");
            writeln!(
                methods,
                "fn {own}(&mut self, _: &Controller) -> {result} {{ {result} {{ {answer} }} }}"
            )
            .unwrap();
        }
        if module.contains(&format!("fn halt_{own}(")) {
            writeln!(methods, "fn halt_{own}(&mut self, _: &Controller) {{ self.events.push(\"{leaf}:halt\".into()); }}").unwrap();
        }
    }
    format!(
        "{{ use trees::{name}::*; impl Actions for Leaves {{ {methods} }}
        let (mut tree, mut leaves) = (Controller::new(Parameters {{}}).unwrap(), Leaves::default());
        for _ in 0..10 {{
            while {{ tree.advance(&mut Environment {{}}, &mut leaves).unwrap(); tree.state() != State::Idle }} {{}}
            println!(\"{{:?}} {{:?}}\", std::mem::take(&mut leaves.events), tree.variables().{name}_status);
        }} }}\n"
    )
}

const LEAVES: &str = r#"
use trees::{Arbiter, Environment, NodeStatus, Parameters};
#[derive(Default)]
struct Leaves { events: Vec<String>, used: std::collections::HashMap<&'static str, usize> }
impl Arbiter for Leaves {}
impl Leaves {
    fn answer(&mut self, leaf: &'static str, letters: &str) -> NodeStatus {
        let used = self.used.entry(leaf).or_default();
        let letter = letters.chars().cycle().nth(std::mem::replace(used, *used + 1)).unwrap();
        self.events.push(format!("{leaf}:{letter}"));
        match letter { 'S' => NodeStatus::Success, 'F' => NodeStatus::Failure, _ => NodeStatus::Running }
    }
}
"#;

#[test]
fn controllers_take_the_engines_ticks() {
    let scale: usize = std::env::var("GDT_SCALE").map_or(1, |it| it.parse().unwrap());
    let recorded =
        fs::read_to_string(repository("crates/gdt-bt/tests/trees/recorded.jsonl")).unwrap();
    let (sandbox, mut design, mut main, mut expected) =
        (Sandbox::new(), String::new(), String::new(), String::new());
    // A tree that throws has no proof, and so no controller.
    let recorded = recorded
        .lines()
        .filter(|line| !line.contains("THROWS"))
        .take(20 * scale);
    let recorded =
        Vec::from_iter(recorded.map(|line| serde_json::from_str::<Value>(line).unwrap()));
    for (at, recording) in recorded.iter().enumerate() {
        let xml = recording["xml"]
            .as_str()
            .unwrap()
            .replace("\"Main\"", &format!("\"T{at}\""));
        sandbox.write(
            &format!("{at}.xml"),
            xml.replace("\"Sub", &format!("\"T{at}Sub"))
                .replace("<L", &format!("<T{at}_L")),
        );
        writeln!(
            design,
            "import \"{at}.xml\"; agent T{at} {{ behaviour {{ trigger true; use T{at}; }} }}"
        )
        .unwrap();
        for tick in recording["ticks"].as_array().unwrap() {
            let events = Vec::from_iter(
                tick["events"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| it.as_str().unwrap()),
            );
            writeln!(expected, "{events:?} {}", tick["status"].as_str().unwrap()).unwrap();
        }
    }
    sandbox.write("trees.gdt", design);
    sandbox
        .gdt(&["build", "trees.gdt", "-o", "trees", "--unproved"])
        .exits(0);
    for (at, recording) in recorded.iter().enumerate() {
        let module = fs::read_to_string(sandbox.path(&format!("trees/src/t{at}.rs"))).unwrap();
        main += &host(&format!("t{at}"), &recording["leaves"], &module);
    }
    sandbox.write(
        "trees/examples/ticks.rs",
        format!("{LEAVES} fn main() {{ {main} }}"),
    );
    let ticks = cargo(
        &sandbox,
        "run --quiet --manifest-path trees/Cargo.toml --example ticks",
    )
    .stdout;
    assert_eq!(ticks.to_uppercase(), expected.to_uppercase());
}

use gdt_core::design::{AgentId, Design};
use gdt_core::load::load_text;

use super::*;

fn automaton(text: &str) -> (Design, Automaton) {
    let loaded = load_text(text);
    let design = loaded
        .design
        .unwrap_or_else(|| panic!("{:?}", loaded.diagnostics));
    let automaton = Automaton::new(&design, AgentId(0));
    (design, automaton)
}

fn pauses(automaton: &Automaton) -> impl Iterator<Item = PointId> {
    automaton
        .ids()
        .filter(|&id| matches!(automaton[id].op, Op::Pause(..)))
}

#[test]
fn each_further_child_or_use_adds_a_fixed_number_of_points() {
    let size = |plan: &str, children: usize| {
        let body = "goal g: x > 0 or { x := 1; x := 2; x := 3; }";
        let uses = "use t(); ".repeat(children);
        let text = format!(
            "agent A {{ var x: int; tree t() {{ {body} }} behaviour {{ {plan} {{ {uses} }} }} }}"
        );
        automaton(&text).1.points.len()
    };
    assert_eq!(size("and", 12) - size("and", 2), 10);
    assert_eq!(size("seq_and", 12) - size("seq_and", 2), 20);
}

#[test]
fn a_saved_value_lives_only_while_it_may_be_read() {
    let text = "agent A { var x: int; behaviour { seq_and {
        goal up: x' > x seq_and { x := x + 1; x := x + 1; }
        x := 0;
    } } }";
    let (design, automaton) = automaton(text);
    let live = |checks| {
        let liveness = Liveness::new(&design, &automaton, checks);
        Vec::from_iter(pauses(&automaton).map(|pause| liveness.after(pause).len()))
    };
    assert_eq!(live(Checks::All), [0, 1, 0]);
    assert_eq!(live(Checks::None), [0, 0, 0]);
}

#[test]
fn a_pause_in_a_tree_holds_the_locks_of_all_its_frames() {
    let text = "environment { shared a, b: bool; }
        tree t(env v: bool) { seq_and sync v { skip; skip; } }
        agent A { behaviour { seq_and sync a { use t(b); } } }";
    let (design, automaton) = automaton(text);
    let call = automaton
        .ids()
        .find(|&id| matches!(automaton[id].op, Op::Use { .. }))
        .unwrap();
    let frames = automaton.frames(pauses(&automaton).last().unwrap(), |_| call);
    let locks = frames.flat_map(|frame| automaton[frame].locks.to_vec());
    let names = locks.map(|lock| {
        &design[automaton.resolve(&design, lock.var, |_| call)]
            .name
            .text
    });
    assert_eq!(Vec::from_iter(names), ["b", "a"]);
}

#[test]
fn threads_and_tasks_keep_the_size_linear() {
    let size = |children: usize| {
        let task = "task on suspend { x := 1; } on abort { x := 2; } in x > 0 { await x > 5 from world; } ";
        let plan = format!("par {{ {} }}", task.repeat(children));
        automaton(&format!(
            "agent A {{ var x: int; behaviour {{ suspendable abortable goal g: x > 5 {plan} }} }}"
        ))
        .1
        .points
        .len()
    };
    assert_eq!(size(22) - size(12), size(12) - size(2));
}

#[test]
fn what_a_method_reads_lives_as_long_as_its_task() {
    let text = "agent A { var x: int; behaviour { suspendable goal g: true
    pick n: 0..3 { task on suspend { x := n; } { seq_and { skip; skip; } } skip; } } }";
    let (design, automaton) = automaton(text);
    let liveness = Liveness::new(&design, &automaton, Checks::All);
    let main = pauses(&automaton)
        .filter(|&pause| automaton.threads[automaton[pause].thread.index()] == Thread::Main(0));
    assert_eq!(
        Vec::from_iter(main.map(|pause| liveness.after(pause).len())),
        [1, 0, 0]
    );
    assert!(liveness.after(Automaton::START).is_empty());
}

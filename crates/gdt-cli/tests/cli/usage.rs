//! What all commands share: input, `--set`, JSON, colour and exit codes.

use std::fs::File;

use crate::support::{Run, Sandbox};

const DESIGN: &str = "
enum Side { left, right }
const K: int = 1;
param n: 1..9 = 2;
param m: int = 5;
param rate: real = 0.5;
param side: Side = left;
param costs: array[1..n] of nat = 0;
assume n < m && rate < 1;
agent A {
  var x: int = 0;
  action go { pre side == left || costs[1] >= 0; post x' == K; }
  behaviour { goal g: x == K do go; }
}";
const ILL_TYPED: &str = "// größe \x1b[2J\nconst größe: int = true; // \x1b[2J\n";

fn check_with(settings: &[&str]) -> Run {
    let flags = settings.iter().flat_map(|setting| ["--set", setting]);
    let arguments = Vec::from_iter(["check", "-"].into_iter().chain(flags));
    Sandbox::new().gdt_with_input(&arguments, DESIGN)
}

#[test]
fn check_reads_a_file_or_standard_input_and_needs_no_solver() {
    let sandbox = Sandbox::new();
    sandbox.write("a.gdt", DESIGN);
    let run = Run::of(sandbox.command(&["check", "a.gdt"]).env("GDT_Z3", "none"));
    assert_eq!(run.exits(0).stdout, "a.gdt is well formed\n");
    check_with(&[]).exits(0).says("<stdin> is well formed");
}

#[test]
fn set_takes_a_value_of_each_sort() {
    check_with(&["costs=[1, 2, 3]", "n=3", "rate=-1/3", "side=right"]).exits(0);
    check_with(&["rate=0.999", "m=100000000000000000000000"]).exits(0);
}

#[test]
fn set_refuses_what_the_design_forbids() {
    let refusals: [(&[&str], &str); 14] = [
        (&["n"], "NAME=VALUE"),
        (&["nn=1"], "did you mean `n`"),
        (&["unheard_of=1"], "parameters are `n`, `m`"),
        (&["K=1"], "it is a `const`"),
        (&["n=2", "n=3"], "set twice"),
        (&["n=1.5"], "it takes an integer"),
        (&["n=10"], "its type is `1..9`"),
        (&["n=5", "m=5"], "this assumption is false"),
        (&["rate=1.0"], "this assumption is false"),
        (&["rate=1/0"], "it takes a number"),
        (&["side=up"], "one of `left`, `right`"),
        (&["costs=[1]"], "depends on `n`"),
        (&["costs=[1]", "n=2"], "cannot be [1]"),
        (&["costs=[1, -1]", "n=2"], "cannot be [1, -1]"),
    ];
    for (settings, message) in refusals {
        check_with(settings).exits(2).says(message);
    }
}

#[test]
fn json_is_one_object_even_when_the_command_cannot_start() {
    let sandbox = Sandbox::new();
    let failures: [(&[&str], &str); 4] = [
        (&["check", "missing.gdt", "--format", "json"], "missing.gdt"),
        (&["check", ".", "--format=json"], "cannot read"),
        (&["check", "--format", "json"], "<FILE>"),
        (&["--format=json", "chekc"], "chekc"),
    ];
    for (arguments, cause) in failures {
        let report = sandbox.gdt(arguments).exits(2).json();
        assert_eq!(report["verdict"], "error");
        assert!(
            report["error"].as_str().unwrap().contains(cause),
            "{report}"
        );
    }
}

#[test]
fn json_places_a_diagnostic_in_characters() {
    let run = Sandbox::new().gdt_with_input(&["check", "-", "--format", "json"], ILL_TYPED);
    let report = run.exits(2).says("<stdin>:2:20").json();
    let label = &report["diagnostics"][0]["labels"][0];
    let place = ["line", "column", "end_column"].map(|field| label[field].as_u64().unwrap());
    assert_eq!(place, [2, 20, 24]);
}

#[test]
fn no_color_wins_and_a_design_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("a.gdt", ILL_TYPED);
    let mut command = sandbox.command(&["check", "a.gdt"]);
    command.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR");
    assert!(Run::of(&mut command).exits(2).stderr.contains("\x1b[0m"));
    let plain = Run::of(command.env("NO_COLOR", "1")).exits(2);
    assert!(!plain.stderr.contains('\x1b'), "{plain}");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = Sandbox::new();
    let run = Run::of(sandbox.command(&["completions", "bash"]).stdout(writer));
    assert_eq!(run.exits(0).stderr, "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_no_success() {
    let (sandbox, full) = (Sandbox::new(), File::create("/dev/full").unwrap());
    let run = Run::of(sandbox.command(&["completions", "bash"]).stdout(full));
    run.exits(2).says("cannot write the result");
}

#[test]
fn bash_completes_a_subcommand() {
    let sandbox = Sandbox::new();
    let script = sandbox.gdt(&["completions", "bash"]).exits(0).stdout;
    let ask = "COMP_WORDS=(gdt che); COMP_CWORD=1; _gdt gdt che gdt; echo \"${COMPREPLY[@]}\"";
    sandbox.write("complete.bash", script + ask);
    let run = Run::of(sandbox.program("bash").arg("complete.bash"));
    assert_eq!(run.stdout, "check\n");
}

#[test]
fn the_language_server_trusts_no_stated_length() {
    let message = "Content-Length: 18446744073709551615\r\n\r\n{}";
    let run = Sandbox::new().gdt_with_input(&["lsp"], message);
    run.exits(2).says("cannot read the editor's message");
}

#[test]
fn the_language_server_refuses_a_bad_message_and_goes_on() {
    let framed = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let input = [
        framed("not json"),
        framed(r#"{"id":1,"method":"initialize","params":{}}"#),
        framed(r#"{"method":"initialized"}"#),
        framed(r#"{"id":2,"method":"#),
        framed(&"[".repeat(100_000)),
        "Content-Type: text\r\n\r\n{}".into(),
        framed(r#"{"id":3,"method":7}"#),
        framed("[]"),
        framed(r#"{"id":null,"error":{}}"#),
        framed(r#"{"id":4,"method":"shutdown"}"#),
        framed(r#"{"method":"exit"}"#),
    ];
    let run = Sandbox::new().gdt_with_input(&["lsp"], input.concat());
    let output = run.exits(0).stdout;
    let answers = output.split("Content-Length: ").skip(1).map(|message| {
        let body = message.split_once("\r\n\r\n").unwrap().1;
        let answer: serde_json::Value = serde_json::from_str(body).unwrap();
        format!("{} {}", answer["id"], answer["error"]["code"])
    });
    let mut answers = Vec::from_iter(answers);
    answers.sort();
    let expected = [
        &["1 null", "3 -32600", "4 null", "null -32600"][..],
        &["null -32700"; 4],
    ];
    assert_eq!(answers, expected.concat());
}

#[test]
fn explain_knows_the_code_that_check_gives() {
    let sandbox = Sandbox::new();
    let run = sandbox.gdt_with_input(&["check", "-", "--format=json"], "const a: int = 1");
    let report = run.exits(2).json();
    let code = report["diagnostics"][0]["code"].as_str().unwrap();
    let explained = sandbox.gdt(&["explain", &code.to_lowercase()]);
    explained.exits(0).says("a semicolon is missing");
    sandbox.gdt(&["explain"]).exits(0).says(code);
    sandbox.gdt(&["explain", "range"]).exits(0).says("type");
    sandbox.gdt(&["explain", "E9999"]).exits(2).says("no code");
}

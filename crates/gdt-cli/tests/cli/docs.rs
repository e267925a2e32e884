//! The manual's designs and commands work as written.
//!
//! Each page runs, block by block, in a scratch folder that holds `examples/` and `tests/cases/`.
//!
//! | Fence | What happens |
//! |---|---|
//! | `gdt` | It must pass `gdt check`. |
//! | `gdt invalid` | `gdt check` must refuse it. |
//! | `gdt fragment` | Nothing. |
//! | any, with `file=NAME` | It is also written to that file. |
//! | `console` | Each `$ ` line runs in `sh`, and must print the lines below it. |
//!
//! In output, `...` stands for any part of a line, and a line of `...` for any number of lines.
//! With `GDT_BLESS=1`, output that differs is written into the page.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::support::{GDT, Run, Sandbox, files_under, repository};

const ELLIPSIS: &str = "...";

struct Block<'a> {
    words: Vec<&'a str>,
    /// Positions among the page's lines.
    body: Range<usize>,
    indent: usize,
}

fn blocks<'a>(lines: &[&'a str]) -> Vec<Block<'a>> {
    let (mut blocks, mut at) = (Vec::new(), 0);
    while let Some(line) = lines.get(at) {
        at += 1;
        let opening = line.trim_start();
        let info = opening.trim_start_matches('`');
        let fence = &opening[..opening.len() - info.len()];
        if fence.len() >= 3 {
            let length = lines[at..].iter().position(|line| line.trim() == fence);
            let end = at + length.expect("a code block is never closed");
            blocks.push(Block {
                words: info.split_whitespace().collect(),
                body: at..end,
                indent: line.len() - opening.len(),
            });
            at = end + 1;
        }
    }
    blocks
}

fn line_matches(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(ELLIPSIS) else {
        return pattern == line;
    };
    line.strip_prefix(start).is_some_and(|tail| {
        (0..=tail.len()).any(|at| tail.get(at..).is_some_and(|tail| line_matches(rest, tail)))
    })
}

fn lines_match(patterns: &[&str], lines: &[&str]) -> bool {
    match (patterns, lines) {
        ([first, rest @ ..], _) if first.trim() == ELLIPSIS => {
            (0..=lines.len()).any(|skipped| lines_match(rest, &lines[skipped..]))
        }
        ([pattern, patterns @ ..], [line, lines @ ..]) => {
            line_matches(pattern.trim_end(), line.trim_end()) && lines_match(patterns, lines)
        }
        _ => patterns
            .iter()
            .chain(lines)
            .all(|line| line.trim().is_empty()),
    }
}

/// A shell whose folder and last exit code last from one command to the next.
struct Shell {
    sandbox: Sandbox,
    folder: String,
    code: i32,
}

impl Shell {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.path("tests")).unwrap();
        for folder in ["examples", "tests/cases"] {
            let source = repository(folder);
            Run::of(sandbox.program("cp").args(["-R", &source, folder])).exits(0);
        }
        Shell {
            sandbox,
            folder: ".".into(),
            code: 0,
        }
    }

    fn run(&mut self, command: &str) -> String {
        let (folder, code) = (&self.folder, self.code);
        let script = format!(
            "PATH=$1:$PATH; exec 3>&2 2>&1; trap 'pwd >&3' EXIT; cd \"$2\"; (exit {code})\n{command}"
        );
        let mut shell = self.sandbox.program("sh");
        shell.args(["-c", &script, "sh"]);
        shell.arg(Path::new(GDT).parent().unwrap()).arg(folder);
        let run = Run::of(&mut shell);
        (self.folder, self.code) = (run.stderr.trim_end().into(), run.code);
        run.stdout
    }
}

/// Lines of a page that are wrong, and what they should be if that can be told.
struct Mistake {
    lines: Range<usize>,
    message: String,
    correction: Option<Vec<String>>,
}

fn check_design(shell: &Shell, block: &Block, text: &str, file: Option<&str>) -> Option<Mistake> {
    let arguments = ["check", file.unwrap_or("-")];
    let run = shell.sandbox.gdt_with_input(&arguments, text);
    let expected = if block.words.contains(&"invalid") {
        2
    } else {
        0
    };
    (run.code != expected).then(|| Mistake {
        lines: block.body.clone(),
        message: format!("`gdt check` gave {run}"),
        correction: None,
    })
}

fn run_commands(shell: &mut Shell, block: &Block, body: &[&str]) -> Vec<Mistake> {
    let (mut mistakes, mut at) = (Vec::new(), block.body.start);
    for step in body.chunk_by(|_, line| !line.starts_with("$ ")) {
        let command = step[0].strip_prefix("$ ");
        let command = command.expect("a console block starts with `$ `");
        let output = shell.run(command);
        if !lines_match(&step[1..], &Vec::from_iter(output.lines())) {
            let indent = " ".repeat(block.indent);
            let indented = |line| format!("{indent}{line}").trim_end().to_owned();
            mistakes.push(Mistake {
                lines: at + 1..at + step.len(),
                message: format!("`{command}` printed\n{output}"),
                correction: Some(output.trim_end().lines().map(indented).collect()),
            });
        }
        at += step.len();
    }
    mistakes
}

fn mistakes(lines: &[&str]) -> Vec<Mistake> {
    let (mut shell, mut mistakes) = (Shell::new(), Vec::new());
    for block in blocks(lines) {
        let body = lines[block.body.clone()].iter();
        let body = Vec::from_iter(body.map(|line| line.get(block.indent..).unwrap_or_default()));
        let text = body.join("\n") + "\n";
        let file = block.words.iter().find_map(|w| w.strip_prefix("file="));
        if let Some(name) = file {
            shell.sandbox.write(name, &text);
        }
        match block.words.first().copied() {
            Some("gdt") if !block.words.contains(&"fragment") => {
                mistakes.extend(check_design(&shell, &block, &text, file));
            }
            Some("console") => mistakes.extend(run_commands(&mut shell, &block, &body)),
            _ => {}
        }
    }
    mistakes
}

/// What is wrong with the page, after blessing if that is asked for.
fn complaints(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let lines = Vec::from_iter(text.lines());
    let blesses = std::env::var_os("GDT_BLESS").is_some();
    let mut blessed = Vec::from_iter(text.lines().map(String::from));
    let mut complaints = Vec::new();
    for mistake in mistakes(&lines).into_iter().rev() {
        let place = format!("{}:{}", page.display(), mistake.lines.start);
        match mistake.correction.filter(|_| blesses) {
            Some(correction) => drop(blessed.splice(mistake.lines, correction)),
            None => complaints.insert(0, format!("{place}: {}", mistake.message)),
        }
    }
    if blessed != lines {
        fs::write(page, blessed.join("\n") + "\n").unwrap();
    }
    complaints
}

/// `GDT_PAGE=solver` keeps to the pages whose name holds that word.
#[test]
fn the_manual_works_as_written() {
    let only = std::env::var("GDT_PAGE").unwrap_or_default();
    let mut pages = files_under(repository("docs"), "md");
    pages.push(PathBuf::from(repository("README.md")));
    pages.retain(|page| page.file_name().unwrap().to_str().unwrap().contains(&only));
    assert!(!pages.is_empty(), "no page is named like `{only}`");
    let complaints = Vec::from_iter(pages.iter().flat_map(|page| complaints(page)));
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn a_wrong_page_is_caught() {
    let page = "\
```gdt
agent {
```
```text file=sub/a.txt
one two
three
```
```console
$ cd sub && false
$ echo $?
1
$ cat a.txt
one ...
...
$ cat a.txt
one two
$ cat a.txt >&2
...
four
```";
    let mistakes = mistakes(&Vec::from_iter(page.lines()));
    let places = Vec::from_iter(mistakes.into_iter().map(|mistake| mistake.lines));
    assert_eq!(places, [1..2, 15..16, 17..19]);
}

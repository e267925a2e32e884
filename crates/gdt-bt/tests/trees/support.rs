//! Trees in memory, run and checked on a large stack.

use std::io;

use gdt_bt::{Answers, FindingKind, Options, Report, Tick, Witness};
use gdt_core::limits::STACK_BYTES;
use gdt_core::load::Imports;

/// Names and texts.
pub struct Files<'a>(pub &'a [(&'a str, &'a str)]);

impl Imports for Files<'_> {
    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let found = self.0.iter().find(|file| file.0 == name);
        found
            .map(|file| file.1.into())
            .ok_or(io::ErrorKind::NotFound.into())
    }
}

fn on_large_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, job).unwrap().join().unwrap()
    })
}

/// A document of format 4, unless the text is a document already.
pub fn document(body: &str) -> String {
    match body.contains("<root") {
        true => body.to_owned(),
        false => format!(
            r#"<root BTCPP_format="4"><BehaviorTree ID="Main">{body}</BehaviorTree></root>"#
        ),
    }
}

pub fn format_three(body: &str) -> String {
    document(body).replace(r#" BTCPP_format="4""#, "")
}

pub fn check_with(bytes: &[u8], files: &Files, options: &Options) -> Report {
    on_large_stack(|| gdt_bt::check("tree.xml", bytes, files, options))
}

/// Each finding's run is replayed on the way.
pub fn check(body: &str) -> Report {
    let xml = document(body);
    let report = check_with(xml.as_bytes(), &Files(&[]), &Options::default());
    for finding in &report.findings {
        let is_refusal = finding.diagnostic.code.starts_with('E');
        match &finding.witness {
            Some(witness) => replay(&xml, witness),
            None => assert!(
                is_refusal || FindingKind::of_code(finding.diagnostic.code).is_none(),
                "{finding:?} in {xml}"
            ),
        }
    }
    report
}

/// `kind: the text at fault` for each finding.
pub fn summary(report: &Report) -> Vec<String> {
    let each = report.findings.iter().map(|finding| {
        let code = finding.diagnostic.code;
        let kind = FindingKind::of_code(code).map_or(code, |kind| kind.name());
        format!(
            "{kind}: {}",
            report.sources.text(finding.diagnostic.labels[0].span)
        )
    });
    each.collect()
}

#[track_caller]
pub fn finds(body: &str, expected: &[&str]) {
    assert_eq!(summary(&check(body)), expected, "in {body}");
}

/// With the flags of `gdt run`.
pub fn run(body: &str, arguments: &[impl AsRef<str>]) -> Vec<Tick> {
    let (mut options, mut answers, mut count) = (Options::default(), Answers::default(), 10);
    for pair in arguments.chunks(2) {
        let value = pair[1].as_ref();
        let (name, list) = value.split_once('=').unwrap_or_default();
        match pair[0].as_ref() {
            "--leaf" => answers
                .leaves
                .push((name.into(), list.chars().map(String::from).collect())),
            "--choose" => answers
                .choices
                .push((name.into(), list.split(',').map(String::from).collect())),
            "--count-to" => answers.counts_to = value.parse().ok(),
            "--key" => options.keys.extend(value.split(',').map(String::from)),
            "--tree" => options.tree = Some(value.into()),
            "--ticks" => count = value.parse().unwrap(),
            other => panic!("no flag {other}"),
        }
    }
    let xml = document(body);
    let (_, ticks) = on_large_stack(|| {
        gdt_bt::run(
            "tree.xml",
            xml.as_bytes(),
            &Files(&[]),
            &options,
            &answers,
            count,
        )
    });
    ticks.unwrap_or_else(|refusal| panic!("{refusal:?} in {xml}"))
}

fn replay(xml: &str, witness: &Witness) {
    let mut ticks = run(xml, &witness.arguments);
    if let (Some(shown), Some(last)) = (
        witness.ticks.last().filter(|it| it.status() == "ENDLESS"),
        ticks.last_mut(),
    ) {
        last.events.truncate(shown.events.len());
    }
    assert_eq!(ticks, witness.ticks, "{:?} on {xml}", witness.arguments);
}

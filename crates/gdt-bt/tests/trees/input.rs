//! Files as people write them, what the engine refuses, and the limits.

use gdt_bt::{Options, limits};

use crate::support::{Files, check, check_with, document, finds, summary};

#[test]
fn what_the_engine_refuses_is_unloadable() {
    for (body, place) in [
        ("<Inverter><A/><B/></Inverter>", "Inverter"),
        ("<Sequence/>", "Sequence"),
        (r#"<Action ID="A"><B/></Action>"#, r#"Action ID="A""#),
        ("<Action/>", "Action"),
        ("<Seqence><A/></Seqence>", "Seqence"),
        ("<inverter><A/></inverter>", "inverter"),
        ("<AlwaysSucess/>", "AlwaysSucess"),
        ("<SequenceStar><A/></SequenceStar>", "SequenceStar"),
        (
            r#"<Parallel success_threshold="1"><A/></Parallel>"#,
            r#"success_threshold="1""#,
        ),
        (r#"<Repeat num_cycles=""><A/></Repeat>"#, r#"num_cycles="""#),
        (r#"<Sleep msec="-1"/>"#, r#"msec="-1""#),
        (r#"<Script code="x := "/>"#, r#"code="x := ""#),
        (r#"<A _skipIf="a and b"/>"#, r#"_skipIf="a and b""#),
        (r#"<A ID="B"/>"#, r#"ID="B""#),
        (r#"<SubTree ID="Main"/>"#, r#"SubTree ID="Main""#),
        (
            r#"<Repeat num_cycles="{n}"><Sleep msec="{n}"/></Repeat>"#,
            r#"msec="{n}""#,
        ),
        ("<A/><B/>", "BehaviorTree"),
        (r#"<A x="1" x="2"/>"#, r#"<A x="1" x="2"/>"#),
        ("<Sequence><A></Sequence>", "<"),
        (
            r#"<root main_tree_to_execute="Mian"><BehaviorTree ID="Main"><A/></BehaviorTree></root>"#,
            r#"main_tree_to_execute="Mian""#,
        ),
        (
            r#"<root><include path="gone.xml"/></root>"#,
            r#"path="gone.xml""#,
        ),
        (
            r#"<root><include path="tree.xml"/></root>"#,
            r#"path="tree.xml""#,
        ),
        ("<root>", "root"),
    ] {
        finds(body, &[&format!("unloadable: {place}")]);
    }
}

#[test]
fn a_file_as_it_is_really_saved_gives_the_same_findings() {
    let clean = document(
        "\n<Sequence _description=\"é\">\n<Script code=\"a := 1; b := 0\"/>\n<Go to=\"\" _skipIf=\"a &amp;&amp; b &lt; 1\"/>\n</Sequence>\n",
    );
    let utf16 = [0xfeff]
        .into_iter()
        .chain(clean.encode_utf16())
        .flat_map(u16::to_le_bytes);
    let latin1 = clean.chars().map(|it| it as u8);
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace("&amp;", "&").replace("&lt;", "<"),
        clean.replace("&amp;", "&#38;").replace("; b", ";&#10;b"),
        clean.replace('"', "'").replace("='", " = '"),
        clean.replace("<Go", "<Action ID=\"Go\""),
        format!(
            "\u{feff} <?xml version=\"1.0\"?><!DOCTYPE root [<!ENTITY e \"x\">]><!-- a -- b -->{clean}"
        ),
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16.collect(), latin1.collect()])
    {
        let report = check_with(&bytes, &Files(&[]), &Options::default());
        let found = report.findings.iter().map(|it| {
            (
                &*it.diagnostic.message,
                report.sources.line(it.diagnostic.labels[0].span),
            )
        });
        assert_eq!(
            Vec::from_iter(found),
            [("`Go` never runs", 4)],
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn no_start_of_a_file_is_more_than_an_error() {
    let whole =
        document(r#"<!-- é --><Sequence name="é &amp; &x"><Script code="a := 'é'"/></Sequence>"#);
    for end in 0..whole.len() {
        assert!(
            check_with(&whole.as_bytes()[..end], &Files(&[]), &Options::default()).has_errors(),
            "{end}"
        );
    }
}

#[test]
fn subtrees_come_from_includes_models_and_neighbours() {
    let library =
        r#"<root BTCPP_format="4"><BehaviorTree ID="Sub"><AlwaysFailure/></BehaviorTree></root>"#;
    let stranger = document("<RoundRobin><A/></RoundRobin>").replace("Main", "Other");
    let files = [
        ("lib/sub.xml", library),
        ("lib/all.xml", r#"<root><include path="sub.xml"/></root>"#),
        ("other.xml", &stranger),
    ];
    let main = document(r#"<Sequence><SubTree ID="Sub"/><A/></Sequence>"#);
    let found =
        |text: &str, options| summary(&check_with(text.as_bytes(), &Files(&files), &options));
    let includes = r#"<include path="lib/all.xml"/><include path="lib/sub.xml"/><BehaviorTree"#;
    assert!(found(&main, Options::default()).is_empty());
    assert_eq!(
        found(
            &main.replacen("<BehaviorTree", includes, 1),
            Options::default()
        ),
        ["unreachable: A"]
    );
    assert_eq!(
        found(
            &main,
            Options {
                nodes: vec!["lib/sub.xml".into()],
                ..Options::default()
            }
        ),
        ["unreachable: A"]
    );
    let neighbours = vec!["other.xml".into(), "gone.xml".into(), "lib/sub.xml".into()];
    assert_eq!(
        found(
            &main,
            Options {
                neighbours,
                ..Options::default()
            }
        ),
        ["unreachable: A"]
    );
}

#[test]
fn a_form_that_only_some_releases_take_is_a_warning() {
    finds(
        r#"<ReactiveSequence><Condition ID="Near"/><Go/></ReactiveSequence>"#,
        &["W1208: Condition"],
    );
    finds(
        r#"<Script code="x := 1 || 0 && 0"/>"#,
        &[r#"W1208: code="x := 1 || 0 && 0""#],
    );
}

#[test]
fn a_long_sequence_that_can_be_halted_has_few_states() {
    let report = check(&format!(
        "<ReactiveSequence><IsOk/><Sequence>{}</Sequence></ReactiveSequence>",
        "<Go/>".repeat(200)
    ));
    assert!(report.states < 20 * report.nodes, "{}", report.states);
}

#[test]
fn past_a_limit_a_tree_is_refused() {
    let nested = |depth: usize| {
        format!(
            "{}<A/>{}",
            "<Inverter>".repeat(depth),
            "</Inverter>".repeat(depth)
        )
    };
    assert!(check(&nested(250)).findings.is_empty());
    let doubling = (0..40).map(|at| {
        let next = format!(r#"<SubTree ID="T{}"/>"#, at + 1);
        format!(r#"<BehaviorTree ID="T{at}"><Sequence>{next}{next}</Sequence></BehaviorTree>"#)
    });
    for (body, limit) in [
        (nested(100_000), limits::NESTING),
        (
            format!(
                r#"<root BTCPP_format="4">{}</root>"#,
                String::from_iter(doubling)
            ),
            limits::NODES,
        ),
        (
            format!("<A/><!--{}-->", " ".repeat(limits::BYTES.most)),
            limits::BYTES,
        ),
        (
            format!(r#"<Script code="x := {}1"/>"#, "(".repeat(100_000)),
            limits::SCRIPT,
        ),
    ] {
        let report = check(&body);
        assert!(
            report.has_errors() && format!("{:?}", report.findings).contains(limit.name),
            "{}",
            limit.name
        );
    }
}

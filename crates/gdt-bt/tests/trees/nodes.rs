//! The nodes that no recording has, as their source has them.

use crate::support::{format_three, run};

/// `flags` are those of `gdt run`. A tick is its events and the first letter of its status.
#[track_caller]
fn ticks(body: &str, flags: &str, expected: &[&str]) {
    let flags = format!("{flags} --ticks {}", expected.len());
    let ticks = run(body, &Vec::from_iter(flags.split_whitespace()));
    let shown = ticks.iter().map(|tick| {
        let events = tick
            .events
            .iter()
            .filter(|it| it.is_leaf)
            .map(|it| format!("{it} "));
        format!("{}{}", String::from_iter(events), &tick.status()[..1])
    });
    assert_eq!(Vec::from_iter(shown), expected, "in {body}");
}

#[test]
fn timers_run_out_when_they_are_told_to() {
    let timeout = r#"<Timeout msec="50"><A/></Timeout>"#;
    ticks(
        timeout,
        "--leaf A=R --choose Timeout@1=in-time,expired",
        &["A:R R", "A:R R", "A:halt F", "A:R R"],
    );
    ticks(
        &timeout.replace("50", "0"),
        "--leaf A=R --choose Timeout@1=expired",
        &["A:R R", "A:R R"],
    );
    let delay = r#"<Delay delay_msec="50"><A/></Delay>"#;
    ticks(
        delay,
        "--leaf A=RS --choose Delay@1=waiting,due",
        &["R", "R", "A:R R", "A:S S", "R"],
    );
    ticks(
        r#"<Sequence><Sleep msec="0"/><A/><Sleep msec="9"/></Sequence>"#,
        "",
        &["A:S R", "S"],
    );
}

#[test]
fn try_catch_cleans_up_and_fails() {
    ticks(
        "<TryCatch><A/><B/><C/></TryCatch>",
        "--leaf B=FS --leaf C=RS",
        &["A:S B:F C:R R", "C:S F", "A:S B:S S"],
    );
    let halted = r#"<ReactiveSequence><Ok/><TryCatch catch_on_halt="true"><A/><C/></TryCatch></ReactiveSequence>"#;
    ticks(
        halted,
        "--leaf Ok=SF --leaf A=R --leaf C=R",
        &["Ok:S A:R R", "Ok:F A:halt C:R C:halt F"],
    );
}

#[test]
fn format_three_differs() {
    let retry = format_three(r#"<RetryUntilSuccesful num_attempts="3"><A/></RetryUntilSuccesful>"#);
    ticks(&retry, "--leaf A=F", &["A:F A:F A:F F"]);
    let star = format_three(
        "<ReactiveSequence><Ok/><SequenceStar><A/><B/></SequenceStar></ReactiveSequence>",
    );
    let flags = "--leaf Ok=SSFS --leaf B=FR";
    ticks(
        &star,
        flags,
        &[
            "Ok:S A:S B:F F",
            "Ok:S B:R R",
            "Ok:F B:halt F",
            "Ok:S A:S B:F F",
        ],
    );
    let parallel = format_three(r#"<Parallel success_threshold="2"><A/><B/><C/></Parallel>"#);
    ticks(
        &parallel,
        "--leaf A=RS --leaf B=R",
        &["A:R B:R C:S R", "A:S B:R B:halt S"],
    );
    let check = r#"<BlackboardCheckInt value_A="{k}" value_B="7" return_on_mismatch="RUNNING"><A/></BlackboardCheckInt>"#;
    for (subtree, tick) in [
        (r#"<SubTree ID="Sub" k="outer"/>"#, "A:S S"),
        (r#"<SubTreePlus ID="Sub" k="{outer}"/>"#, "A:S S"),
        (r#"<SubTreePlus ID="Sub" k="8"/>"#, "R"),
        (r#"<SubTree ID="Sub" __shared_blackboard="true"/>"#, "A:S S"),
        (r#"<SubTreePlus ID="Sub" __autoremap="1"/>"#, "A:S S"),
        ("<Sub/>", "R"),
    ] {
        let set = r#"<SetBlackboard output_key="outer" value="7"/><SetBlackboard output_key="k" value="7"/>"#;
        let trees = format!(
            r#"<BehaviorTree ID="Main"><Sequence>{set}{subtree}</Sequence></BehaviorTree><BehaviorTree ID="Sub">{check}</BehaviorTree>"#
        );
        ticks(&format!("<root>{trees}</root>"), "", &[tick]);
    }
}

#[test]
fn round_robin_wraps_only_where_it_is_told_to_or_is_old() {
    let robin = "<RoundRobin><A/><B/></RoundRobin>";
    ticks(robin, "", &["A:S S", "B:S F", "A:S S"]);
    ticks(&format_three(robin), "", &["A:S S", "B:S S", "A:S S"]);
}

#[test]
fn nav2s_limiters_hold_only_while_they_are_not_reset() {
    let limited =
        r#"<PipelineSequence><RateController hz="1"><A/></RateController><B/></PipelineSequence>"#;
    ticks(
        limited,
        "--leaf B=R --choose RateController@1=early,due",
        &["A:S B:R R", "B:R R", "A:S B:R R"],
    );
    ticks(
        &limited.replace("Pipeline", "Reactive"),
        "--leaf B=R",
        &["A:S B:R R", "A:S B:R R"],
    );
    let once = "<PipelineSequence><SingleTrigger><A/></SingleTrigger><B/></PipelineSequence>";
    ticks(once, "--leaf B=R", &["A:S B:R R", "B:halt F", "A:S B:R R"]);
}

#[test]
fn nav2s_other_control_nodes() {
    ticks(
        "<NonblockingSequence><A/><B/></NonblockingSequence>",
        "--leaf A=RRS --leaf B=SF",
        &["A:R B:S R", "A:R B:F A:halt F", "A:S B:S S"],
    );
    let persistent = r#"<ReactiveSequence><Ok/><PersistentSequence current_child_idx="{at}"><A/><B/></PersistentSequence></ReactiveSequence>"#;
    ticks(persistent, "", &["Ok:S T"]);
    let started =
        format!(r#"<Sequence><RunOnce><Script code="at := 0"/></RunOnce>{persistent}</Sequence>"#);
    ticks(
        &started,
        "--leaf Ok=SFS --leaf B=RS",
        &["Ok:S A:S B:R R", "Ok:F B:halt F", "Ok:S B:S S"],
    );
    let pausing = "<PauseResumeController><Go/><Stay/><Brake/><Release/></PauseResumeController>";
    let requests = "--leaf Go=R --choose PauseResumeController@1=no-request,request";
    ticks(
        pausing,
        requests,
        &[
            "Go:R R",
            "Go:halt Brake:S R",
            "Stay:S R",
            "Release:S R",
            "Go:R R",
        ],
    );
}

#[test]
fn a_count_is_followed_however_far_it_goes() {
    let counted = r#"<Sequence><Script code="n := 0"/><Repeat num_cycles="-1"><ScriptCondition code="n += 1; n &lt; 300"/></Repeat></Sequence>"#;
    let ticks = run(counted, &["--ticks", "300"]);
    assert_eq!(
        [ticks[298].status(), ticks[299].status()],
        ["RUNNING", "FAILURE"]
    );
}

#[test]
fn a_leaf_may_be_named_apart_from_others_of_its_type() {
    ticks(
        r#"<Sequence><Go name="out"/><Go name="back"/></Sequence>"#,
        "--leaf back=F",
        &["Go:S back:F F"],
    );
}

#[test]
fn a_tick_without_end_is_given_up() {
    let endless = format_three(r#"<Repeat num_cycles="-1"><AlwaysSuccess/></Repeat>"#);
    ticks(&endless, "", &["E"]);
}

//! Each kind of finding, and the like trees that must have none.

use crate::support::{check, finds, format_three};

fn with_models(body: &str, models: &str) -> String {
    let tree = format!(r#"<BehaviorTree ID="Main">{body}</BehaviorTree>"#);
    format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">{tree}<TreeNodesModel>{models}</TreeNodesModel></root>"#
    )
}

const PORTS: &str = r#"<Action ID="Plan"><output_port name="path"/></Action><Action ID="Follow"><input_port name="path"/></Action>"#;

#[test]
fn throws() {
    finds(
        r#"<IfThenElse><RunOnce><A/></RunOnce><B/></IfThenElse>"#,
        &["throws: IfThenElse"],
    );
    finds(
        r#"<Parallel success_count="3"><A/><B/></Parallel>"#,
        &[r#"throws: success_count="3""#],
    );
    finds(
        r#"<Sequence><A/><Script code="x = 1"/><Script code="x := 2"/></Sequence>"#,
        &[r#"throws: code="x = 1""#],
    );
    finds(
        r#"<Script code="x := 1; x /= 2"/>"#,
        &[r#"throws: code="x := 1; x /= 2""#],
    );
    finds("<Repeat><A/></Repeat>", &["throws: Repeat"]);
    finds(
        "<RecoveryNode><A/></RecoveryNode>",
        &["throws: RecoveryNode"],
    );
    finds(
        r#"<SetBlackboard output_key="{k}" value="1"/>"#,
        &["throws: SetBlackboard"],
    );
    finds(
        r#"<IfThenElse><RunOnce then_skip="false"><A/></RunOnce><B/></IfThenElse>"#,
        &[],
    );
}

#[test]
fn unset_key() {
    let (plan, follow) = (r#"<Plan path="{path}"/>"#, r#"<Follow path="{path}"/>"#);
    let unset = [r#"unset-key: path="{path}""#];
    finds(
        &with_models(&format!("<Sequence>{plan}{follow}</Sequence>"), PORTS),
        &[],
    );
    finds(
        &with_models(&format!("<Sequence>{follow}{plan}</Sequence>"), PORTS),
        &unset,
    );
    finds(
        &with_models(
            &format!("<Sequence><ForceSuccess>{plan}</ForceSuccess>{follow}</Sequence>"),
            PORTS,
        ),
        &unset,
    );
    finds(
        &with_models(
            &format!(r#"<Sequence>{plan}<UnsetBlackboard key="path"/>{follow}</Sequence>"#),
            PORTS,
        ),
        &unset,
    );
    finds(
        &with_models(&format!("<!-- gdt: keys path -->{follow}"), PORTS),
        &[],
    );
    finds(
        r#"<A _skipIf="done"/>"#,
        &[r#"throws: _skipIf="done""#, r#"unset-key: _skipIf="done""#],
    );
}

#[test]
fn a_key_that_a_subtree_is_not_given_is_unset() {
    let trees = |port: &str| {
        let main =
            format!(r#"<Sequence><Plan path="{{path}}"/><SubTree ID="Go" {port}/></Sequence>"#);
        with_models(
            &format!(r#"{main}</BehaviorTree><BehaviorTree ID="Go"><Follow path="{{path}}"/>"#),
            PORTS,
        )
    };
    finds(&trees(""), &[r#"unset-key: path="{path}""#]);
    for port in [r#"path="{=}""#, r#"_autoremap="true""#, r#"path="home""#] {
        finds(&trees(port), &[]);
    }
}

#[test]
fn keys_that_nothing_writes_are_the_hosts_unless_they_look_like_slips() {
    let report = check(
        r#"<Sequence><A _skipIf="docked"/><B _while="charge > LOW &amp;&amp; awake"/></Sequence>"#,
    );
    assert!(
        report.findings.is_empty()
            && report.notes[0].contains("`LOW`, `awake`, `charge`, `docked`"),
        "{report:?}"
    );
    let slip = r#"<Sequence><Script code="ready := true"/><A _while="a &amp;&amp; b"/><B _while="raedy"/></Sequence>"#;
    finds(
        slip,
        &[r#"throws: _while="raedy""#, r#"unset-key: _while="raedy""#],
    );
}

#[test]
fn nav2s_ports_and_keys_are_known() {
    let plan = r#"<Fallback><ValidatePath path="{path}"/><ComputePathToPose goal="{goal}" path="{path}"/></Fallback>"#;
    finds(
        &format!(r#"<Sequence>{plan}<FollowPath path="{{path}}"/></Sequence>"#),
        &[],
    );
    finds(
        &format!(r#"<Sequence>{plan}<FollowPath path="{{route}}"/></Sequence>"#),
        &[r#"unset-key: path="{route}""#],
    );
}

#[test]
fn no_run_has_a_path_that_is_valid_before_there_is_one() {
    let plan = r#"<ComputeRoute goal="{goal}" path="{path}" route="{route}"/>"#;
    let reads = r#"<ExtractRouteNodesAsGoals route="{route}" goals="{stops}"/>"#;
    finds(
        &format!(
            r#"<Sequence><Fallback><ValidatePath path="{{path}}"/>{plan}</Fallback>{reads}</Sequence>"#
        ),
        &[],
    );
}

#[test]
fn unreachable() {
    finds(
        "<Fallback><ForceSuccess><A/></ForceSuccess><B/><C/></Fallback>",
        &["unreachable: B"],
    );
    finds(
        "<Sequence><KeepRunningUntilFailure><A/></KeepRunningUntilFailure><B/></Sequence>",
        &["unreachable: B"],
    );
    finds(
        r#"<Sequence><Script code="x := 1"/><A _skipIf="x == 1"/></Sequence>"#,
        &["unreachable: A"],
    );
    finds(
        r#"<Repeat num_cycles="0"><A/></Repeat>"#,
        &["unreachable: A"],
    );
    finds(
        r#"<Sequence><Repeat num_cycles="100000"><A/></Repeat><B/></Sequence>"#,
        &[],
    );
    let second_run = r#"<RoundRobin wrap_around="true"><AlwaysSuccess/><B/></RoundRobin>"#;
    finds(second_run, &[]);
    finds(
        &format!("<!-- gdt: host tick-while-running -->{second_run}"),
        &["unreachable: B"],
    );
}

#[test]
fn a_node_that_one_use_of_its_subtree_reaches_is_reached() {
    let uses = r#"<Sequence><SubTree ID="Sub" mode="1"/><SubTree ID="Sub" mode="2"/></Sequence>"#;
    let sub = r#"<Sequence><A _while="mode == 1"/><B _while="mode == 2"/><C _while="mode == 3"/></Sequence>"#;
    finds(
        &format!(r#"{uses}</BehaviorTree><BehaviorTree ID="Sub">{sub}"#),
        &["unreachable: C"],
    );
}

#[test]
fn busy_loop() {
    let retry = |child: &str| {
        format!(r#"<RetryUntilSuccessful num_attempts="-1">{child}</RetryUntilSuccessful>"#)
    };
    let (poll, found) = (
        retry(r#"<Condition ID="Ready"/>"#),
        ["busy-loop: RetryUntilSuccessful"],
    );
    finds(&poll, &found);
    finds(&format!("<!-- gdt: host tick-exactly-once -->{poll}"), &[]);
    finds(
        &format_three(&format!("<!-- gdt: host tick-exactly-once -->{poll}")),
        &found,
    );
    finds(&format!(r#"<Timeout msec="900">{poll}</Timeout>"#), &[]);
    finds(&poll.replace("-1", "5000"), &[]);
    finds(
        &retry(r#"<Sequence><Sleep msec="9"/><Condition ID="Ready"/></Sequence>"#),
        &[],
    );
    finds(&retry(r#"<Action ID="Dock"/>"#), &[]);
    let guessed = check(&retry("<Dock/>"));
    assert!(
        guessed.findings[0]
            .diagnostic
            .notes
            .iter()
            .any(|it| it.contains("guesses that `Dock` can end at once"))
    );
    finds(&format!("<!-- gdt: slow Dock -->{}", retry("<Dock/>")), &[]);
}

#[test]
fn livelock() {
    let two = "<ReactiveSequence><Approach/><Grasp/></ReactiveSequence>";
    finds(two, &["livelock: Grasp"]);
    assert!(
        check(two).findings[0]
            .diagnostic
            .notes
            .iter()
            .any(|it| it.contains("guesses that `Approach`, `Grasp` take time"))
    );
    finds(
        "<ReactiveFallback><Approach/><Grasp/></ReactiveFallback>",
        &["livelock: Grasp"],
    );
    finds(&format!("<!-- gdt: instant Approach -->{two}"), &[]);
    finds(
        "<ReactiveSequence><IsNear/><Grasp/></ReactiveSequence>",
        &[],
    );
    finds(
        "<ReactiveSequence><IsNear/><Sequence><Approach/><Grasp/></Sequence></ReactiveSequence>",
        &[],
    );
    finds(
        "<ReactiveSequence><Fallback><IsNear/><Approach/></Fallback><Grasp/></ReactiveSequence>",
        &[],
    );
    let race = r#"<Parallel success_count="1"><Approach/><Grasp/></Parallel>"#;
    finds(
        &format!("<KeepRunningUntilFailure>{race}</KeepRunningUntilFailure>"),
        &[],
    );
    let undone = r#"<Sequence _while="!busy" _onHalted="busy := false"><Script code="busy := true"/><Grasp/></Sequence>"#;
    let looping = format!(
        r#"<Sequence><Script code="busy := false"/><KeepRunningUntilFailure>{undone}</KeepRunningUntilFailure></Sequence>"#
    );
    finds(&looping, &["livelock: Grasp"]);
}

#[test]
fn discarded_result() {
    finds(
        "<RoundRobin><A/><B/></RoundRobin>",
        &["discarded-result: B"],
    );
    finds(
        r#"<ParallelAll max_failures="0"><A/><B/></ParallelAll>"#,
        &["discarded-result: A"],
    );
    finds(
        r#"<RoundRobin wrap_around="true"><A/><B/></RoundRobin>"#,
        &[],
    );
    finds("<RoundRobin><A/><B/><AlwaysFailure/></RoundRobin>", &[]);
    finds(
        &with_models(
            "<RoundRobin><A/><B/></RoundRobin>",
            r#"<Control ID="RoundRobin"/>"#,
        ),
        &[],
    );
    finds(
        "<Sequence><ForceFailure><A/></ForceFailure></Sequence>",
        &[],
    );
}

#[test]
fn idle_limiter() {
    let rate = r#"<RateController hz="1"><IsNear/></RateController>"#;
    finds(
        &format!("<PipelineSequence>{rate}<B/></PipelineSequence>"),
        &[],
    );
    finds(
        &format!("<ReactiveSequence>{rate}<B/></ReactiveSequence>"),
        &["idle-limiter: RateController"],
    );
    finds(
        &format!(
            "<PipelineSequence><Inverter><Inverter>{rate}</Inverter></Inverter><B/></PipelineSequence>"
        ),
        &["idle-limiter: RateController"],
    );
    finds(
        r#"<ReactiveFallback><TimeExpired seconds="5"/><B/></ReactiveFallback>"#,
        &["idle-limiter: TimeExpired"],
    );
    finds(
        r#"<Timeout msec="5"><Condition ID="Ready"/></Timeout>"#,
        &["idle-limiter: Timeout"],
    );
    finds(r#"<Timeout msec="5"><A/></Timeout>"#, &[]);
}

#[test]
fn a_comment_silences_what_follows_it_or_shares_its_line() {
    let robin = "<RoundRobin><A/><B/></RoundRobin>";
    let (allow, both) = (
        "<!-- gdt: allow discarded-result: it is meant -->",
        ["discarded-result: B", "discarded-result: D"],
    );
    let tree = |first: &str| {
        format!(
            "<Fallback>\n{first}\n{}\n</Fallback>",
            robin.replace('B', "D")
        )
    };
    finds(&tree(robin), &both);
    finds(&tree(&format!("{allow}\n{robin}")), &both[1..]);
    finds(&tree(&format!("{robin}{allow}")), &both[1..]);
    finds(
        &format!("{allow}\n{}", crate::support::document(&tree(robin))),
        &[],
    );
    finds(
        &tree(&format!("<!-- gdt: allow livelock -->\n{robin}")),
        &both,
    );
    finds(
        "<!-- gdt: allow everything --><A/>",
        &["W1209: <!-- gdt: allow everything -->"],
    );
}

#[test]
fn what_is_not_known_is_said_once() {
    let report = check(
        r#"<Fallback><Shuffle><A/><B/></Shuffle><Shuffle><SubTree ID="Elsewhere"/></Shuffle></Fallback>"#,
    );
    assert!(report.findings.is_empty(), "{report:?}");
    let [control, subtree] = &report.notes[..] else {
        panic!("{report:?}")
    };
    assert!(control.contains("`Shuffle` is not known") && subtree.contains("`Elsewhere`"));
}

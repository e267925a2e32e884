//! The nodes that gdt knows by name.

use crate::tree::Pace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Three,
    Four,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Action,
    Condition,
    Control,
    Decorator,
}

impl Category {
    pub fn of_tag(tag: &str) -> Option<Self> {
        let mut all = [
            Self::Action,
            Self::Condition,
            Self::Control,
            Self::Decorator,
        ]
        .into_iter();
        all.find(|it| format!("{it:?}") == tag)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    Both,
    Only(Format),
    Nav2,
}

pub struct Builtin {
    pub name: &'static str,
    pub category: Category,
    home: Home,
    ports: &'static str,
}

use Category::{Action, Condition, Control, Decorator};
use Home::{Both, Nav2};
const THREE: Home = Home::Only(Format::Three);
const FOUR: Home = Home::Only(Format::Four);

const fn node(name: &'static str, category: Category, home: Home, ports: &'static str) -> Builtin {
    Builtin {
        name,
        category,
        home,
        ports,
    }
}

#[rustfmt::skip]
const BUILTINS: &[Builtin] = &[
    node("Sequence", Control, Both, ""),
    node("Fallback", Control, Both, ""),
    node("AsyncSequence", Control, FOUR, ""),
    node("AsyncFallback", Control, FOUR, ""),
    node("SequenceWithMemory", Control, FOUR, ""),
    node("SequenceStar", Control, THREE, ""),
    node("ReactiveSequence", Control, Both, ""),
    node("ReactiveFallback", Control, Both, ""),
    node("Parallel", Control, FOUR, "success_count failure_count"),
    node("Parallel", Control, THREE, "success_threshold failure_threshold"),
    node("ParallelAll", Control, FOUR, "max_failures"),
    node("IfThenElse", Control, Both, ""),
    node("WhileDoElse", Control, Both, ""),
    node("Switch2", Control, Both, "variable case_1 case_2"),
    node("Switch3", Control, Both, "variable case_1 case_2 case_3"),
    node("Switch4", Control, Both, "variable case_1 case_2 case_3 case_4"),
    node("Switch5", Control, Both, "variable case_1 case_2 case_3 case_4 case_5"),
    node("Switch6", Control, Both, "variable case_1 case_2 case_3 case_4 case_5 case_6"),
    node("TryCatch", Control, FOUR, "catch_on_halt"),
    node("ManualSelector", Control, THREE, "repeat_last_selection"),
    node("Inverter", Decorator, Both, ""),
    node("ForceSuccess", Decorator, Both, ""),
    node("ForceFailure", Decorator, Both, ""),
    node("Repeat", Decorator, Both, "num_cycles"),
    node("RetryUntilSuccessful", Decorator, Both, "num_attempts"),
    node("RetryUntilSuccesful", Decorator, THREE, "num_attempts"),
    node("KeepRunningUntilFailure", Decorator, Both, ""),
    node("Timeout", Decorator, Both, "msec"),
    node("Delay", Decorator, Both, "delay_msec"),
    node("RunOnce", Decorator, FOUR, "then_skip"),
    node("Precondition", Decorator, FOUR, "if else"),
    node("LoopInt", Decorator, FOUR, "queue if_empty value"),
    node("LoopBool", Decorator, FOUR, "queue if_empty value"),
    node("LoopDouble", Decorator, FOUR, "queue if_empty value"),
    node("LoopString", Decorator, FOUR, "queue if_empty value"),
    node("SkipUnlessUpdated", Decorator, FOUR, "entry"),
    node("WaitValueUpdate", Decorator, FOUR, "entry"),
    node("BlackboardCheckInt", Decorator, THREE, "value_A value_B return_on_mismatch"),
    node("BlackboardCheckDouble", Decorator, THREE, "value_A value_B return_on_mismatch"),
    node("BlackboardCheckString", Decorator, THREE, "value_A value_B return_on_mismatch"),
    node("BlackboardCheckBool", Decorator, THREE, "value_A value_B return_on_mismatch"),
    node("AlwaysSuccess", Action, Both, ""),
    node("AlwaysFailure", Action, Both, ""),
    node("SetBlackboard", Action, Both, "value output_key"),
    node("UnsetBlackboard", Action, FOUR, "key"),
    node("Script", Action, FOUR, "code"),
    node("ScriptCondition", Condition, FOUR, "code"),
    node("Sleep", Action, FOUR, "msec"),
    node("WasEntryUpdated", Action, FOUR, "entry"),
    node("PipelineSequence", Control, Nav2, ""),
    node("RecoveryNode", Control, Nav2, ""),
    node("RoundRobin", Control, Nav2, ""),
    node("NonblockingSequence", Control, Nav2, ""),
    node("PersistentSequence", Control, Nav2, ""),
    node("PauseResumeController", Control, Nav2, ""),
    node("RateController", Decorator, Nav2, ""),
    node("DistanceController", Decorator, Nav2, ""),
    node("SpeedController", Decorator, Nav2, ""),
    node("GoalUpdatedController", Decorator, Nav2, ""),
    node("SingleTrigger", Decorator, Nav2, ""),
    node("GoalUpdater", Decorator, Nav2, ""),
    node("PathLongerOnApproach", Decorator, Nav2, ""),
];

impl Builtin {
    pub fn all(format: Format) -> impl Iterator<Item = &'static Builtin> {
        let is_there = move |it: &&Builtin| !matches!(it.home, Home::Only(only) if only != format);
        BUILTINS.iter().filter(is_there)
    }

    pub fn find(name: &str, format: Format) -> Option<&'static Builtin> {
        Self::all(format).find(|it| it.name == name)
    }

    pub fn is_nav2(&self) -> bool {
        self.home == Nav2
    }

    /// `None` for Nav2's nodes, whose ports change from release to release.
    pub fn ports(&self) -> Option<impl Iterator<Item = &'static str> + Clone> {
        (!self.is_nav2()).then(|| self.ports.split_whitespace())
    }
}

/// What Nav2's navigators put on the blackboard before the first tick.
#[rustfmt::skip]
pub const NAV2_KEYS: &[&str] = &[
    "goal", "goals", "number_recoveries", "waypoint_statuses", "initial_pose_received", "node", "tf_buffer",
    "odom_smoother", "server_timeout", "cancel_timeout", "wait_for_service_timeout", "bt_loop_duration",
];

/// A leaf or a decorator of Nav2's. Every port that is not listed is an input.
pub struct Nav2Node {
    names: &'static str,
    pub pace: Pace,
    outputs: &'static str,
    /// Inputs that it expects to find unset at first.
    optional: &'static str,
}

const fn nav2(
    names: &'static str,
    pace: Pace,
    outputs: &'static str,
    optional: &'static str,
) -> Nav2Node {
    Nav2Node {
        names,
        pace,
        outputs,
        optional,
    }
}

#[rustfmt::skip]
const NAV2_NODES: &[Nav2Node] = &[
    nav2("BackUp DriveOnHeading Spin Wait AssistedTeleop NavigateToPose NavigateThroughPoses", Pace::Slow, "", ""),
    nav2("ComputePathToPose ComputePathThroughPoses", Pace::Slow, "path last_reached_index", ""),
    nav2("ComputeRoute ComputeAndTrackRoute", Pace::Slow,
        "route path planning_time execution_duration last_node_id next_node_id current_edge_id rerouted", ""),
    nav2("SmoothPath", Pace::Slow, "smoothed_path smoothing_duration was_completed", ""),
    nav2("FollowPath", Pace::Slow, "tracking_feedback", ""),
    nav2("FollowObject", Pace::Slow, "total_elapsed_time", ""),
    nav2("DockRobot UndockRobot", Pace::Slow, "success num_retries", ""),
    nav2("CancelControl CancelBackUp CancelDriveOnHeading CancelSpin CancelAssistedTeleop CancelWait \
          CancelComputeAndTrackRoute CancelFollowObject ClearEntireCostmap ClearCostmapExceptRegion \
          ClearCostmapAroundRobot ClearCostmapAroundPose ReinitializeGlobalLocalization \
          ToggleCollisionMonitor CheckPoseOccupancy CheckStopStatus", Pace::Brief, "", ""),
    nav2("ValidatePath", Pace::Brief, "collision_poses", "path"),
    nav2("RemoveInCollisionGoals", Pace::Brief, "output_goals output_waypoint_statuses", "input_waypoint_statuses"),
    nav2("RemovePassedGoals", Pace::Instant, "output_goals output_waypoint_statuses", "input_waypoint_statuses"),
    nav2("TruncatePath ConcatenatePaths", Pace::Instant, "output_path", ""),
    nav2("TruncatePathLocal", Pace::Instant, "output_path", "input_path"),
    nav2("PlannerSelector ControllerSelector SmootherSelector GoalCheckerSelector ProgressCheckerSelector \
          PathHandlerSelector", Pace::Instant,
        "selected_planner selected_controller selected_smoother selected_goal_checker \
         selected_progress_checker selected_path_handler", ""),
    nav2("GetPoseFromPath GetCurrentPose", Pace::Instant, "pose current_pose", ""),
    nav2("AppendGoalPoseToGoals GetNextFewGoals ExtractRouteNodesAsGoals", Pace::Instant, "output_goals goals", ""),
    nav2("GoalReached IsStuck IsStopped TransformAvailable IsBatteryLow IsBatteryCharging DistanceTraveled \
          TimeExpired InitialPoseReceived ArePosesNear IsWithinPathTrackingBounds IsPoseOccupied", Pace::Instant, "", ""),
    nav2("GoalUpdated GlobalUpdatedGoal SpeedController GoalUpdatedController", Pace::Instant, "", "goal goals"),
    nav2("IsPathValid IsGoalNearby PathExpiringTimer PathLongerOnApproach", Pace::Instant, "", "path"),
    nav2("WouldAControllerRecoveryHelp WouldAPlannerRecoveryHelp WouldASmootherRecoveryHelp \
          WouldARouteRecoveryHelp AreErrorCodesPresent", Pace::Instant, "", "error_code"),
    nav2("GoalUpdater", Pace::Instant, "output_goal output_goals", ""),
    nav2("RateController DistanceController", Pace::Instant, "", ""),
];

fn lists(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

impl Nav2Node {
    pub fn find(name: &str) -> Option<&'static Nav2Node> {
        NAV2_NODES.iter().find(|it| lists(it.names, name))
    }

    pub fn writes(&self, port: &str) -> bool {
        lists(self.outputs, port) || lists("error_code_id error_msg", port)
    }

    pub fn can_do_without(&self, port: &str) -> bool {
        lists(self.optional, port)
    }
}

/// Whether a tree with this node is one of Nav2's. Many a robot has a `Wait` or a `Spin` of its own.
pub fn betrays_nav2(name: &str) -> bool {
    let own = "ComputePathToPose ComputePathThroughPoses ComputeRoute ClearEntireCostmap \
               DriveOnHeading GoalUpdated GlobalUpdatedGoal TimeExpired DistanceTraveled";
    lists(own, name) || BUILTINS.iter().any(|it| it.is_nav2() && it.name == name)
}

/// Whether the name has a word like `Is` or `Set`, as those of leaves that end at once do.
pub fn sounds_instant(name: &str) -> bool {
    const WORDS: &str = "is are was has have can should would check checker condition ok get set reset \
        clear calc decide log logger print publish pub create init initialize update select selector";
    let mut words = vec![String::new()];
    for letter in name.chars() {
        if !letter.is_lowercase() {
            words.push(String::new());
        }
        let word = words.last_mut().expect("there is one from the start");
        word.extend(letter.to_lowercase().filter(|it| it.is_alphabetic()));
    }
    words.iter().any(|word| lists(WORDS, word))
}

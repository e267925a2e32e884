use nav_host::Robot;
use nav_host::Stretch::{Cable, Free, Person, Phantom, Sill};
use nav_recovery::{Ending, Error, FaultKind};

#[test]
fn it_gets_through_failures_to_its_goal() {
    let mut robot = Robot::new(&[Free, Phantom, Person, Sill, Free]);
    let (ending, controller) = robot.navigate(6).unwrap();
    let stuck = "plan follow! wipe_map follow! halt";
    let expected = [
        "plan follow plan! wipe_map plan follow",
        &format!("{stuck} wipe_map {stuck} spin! linger plan follow"),
        &format!("{stuck} linger {stuck} reverse plan follow"),
        "plan follow",
    ];
    assert_eq!(robot.log.join(" "), expected.join(" "));
    assert_eq!(
        (ending, robot.position, robot.moving),
        (Ending::Achieved, 5, false)
    );
    let end = controller.variables();
    assert_eq!((end.left, end.used, end.gave_up), (0, 4, false));
}

#[test]
fn it_gives_up_at_rest_when_its_budget_is_spent() {
    let mut robot = Robot::new(&[Free, Sill]);
    let end = *robot.navigate(3).unwrap().1.variables();
    assert_eq!((end.left, end.used, end.gave_up), (1, 3, true));
    assert!(!robot.moving);
}

#[test]
fn it_gives_up_at_once_on_an_incurable_error() {
    let mut robot = Robot::new(&[Cable]);
    let end = *robot.navigate(6).unwrap().1.variables();
    assert_eq!(robot.log.join(" "), "plan follow! halt abandon");
    assert_eq!((end.error, end.used), (Error::Fatal, 0));
}

#[test]
fn parameters_that_the_design_forbids_are_refused() {
    let fault = Robot::new(&[]).navigate(6).unwrap_err();
    assert_eq!(fault.kind(), FaultKind::Parameter);
}

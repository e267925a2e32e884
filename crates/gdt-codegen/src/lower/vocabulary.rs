//! The enums that every package has, and the sentences that go with them.

use std::rc::Rc;

use heck::ToUpperCamelCase;

use crate::ir::*;

/// Each with its documentation and its message.
const FAULTS: [[&str; 3]; 12] = [
    [
        "overflow",
        "An integer does not fit 64 bits, or a real a double.",
        "a number is too large for the controller",
    ],
    [
        "defined",
        "A division by zero, or an index or an argument outside its type.",
        "a division by zero, or an index or argument outside its type",
    ],
    [
        "range",
        "A variable would get a value outside its type.",
        "a value is outside its variable's type",
    ],
    [
        "case",
        "No guard of a `case` holds.",
        "no guard of this `case` holds",
    ],
    [
        "ns",
        "A goal marked `ns` failed.",
        "a goal marked `ns` failed",
    ],
    [
        "parameter",
        "A parameter or a member's id is outside its type, or breaks an `assume`.",
        "the design does not allow these parameters",
    ],
    [
        "start",
        "The initial values break a type, an `init` or the environment's invariant.",
        "the design does not allow these initial values",
    ],
    [
        "protocol",
        "The host called out of turn, or gave an outcome or an option that was not on offer.",
        "the host's call or answer does not fit the controller's state",
    ],
    [
        "halted",
        "The controller has already returned a fault.",
        "the controller has halted at an earlier fault",
    ],
    [
        "mailbox_full",
        "A message met a full mailbox.",
        "the mailbox is full",
    ],
    [
        "unhandled",
        "No handler's guard holds for a message.",
        "no handler takes this message",
    ],
    [
        "breach",
        "A monitor has found a claim to be false, and the arbiter did not tolerate that.",
        "a claim of the design does not hold",
    ],
];

const FALSE: &str = "does not hold";

/// Each with its documentation, and the words before and after the claim.
const BREACHES: [[&str; 4]; 15] = [
    [
        "post",
        "An action's `post`, after a reported success.",
        "the postcondition",
        FALSE,
    ],
    [
        "gpf",
        "The `gpf` of an action that failed, or of a goal.",
        "the guarantee on failure",
        FALSE,
    ],
    [
        "frame",
        "A variable was measured to be other than an action's outcome leaves it.",
        "the variable",
        "is not as the action's outcome leaves it",
    ],
    [
        "untouched",
        "A variable changed between two steps, though it was locked or nobody else writes it.",
        "the variable",
        "has changed, and nothing else may change it",
    ],
    [
        "range",
        "A sensed value is outside its variable's type.",
        "the declaration",
        FALSE,
    ],
    [
        "init",
        "An `init` claim or an initial value of the environment.",
        "the initial condition",
        FALSE,
    ],
    [
        "invariant",
        "An invariant of the environment, the agent, a tree or a loop, or a `during`.",
        "the invariant",
        FALSE,
    ],
    ["stable", "A `stable` claim.", "the stable claim", FALSE],
    ["rely", "A `rely` claim.", "the rely claim", FALSE],
    [
        "precondition",
        "The `pre` of an action, a tree or a behaviour.",
        "the precondition",
        FALSE,
    ],
    ["assertion", "An `assert`.", "the assertion", FALSE],
    [
        "satisfaction",
        "The condition of a goal whose plan succeeded.",
        "the goal's condition",
        FALSE,
    ],
    [
        "ns",
        "The condition of a goal marked `ns` that failed. The controller cannot go on.",
        "the `ns` goal's condition",
        FALSE,
    ],
    [
        "variant",
        "A loop's `decreases`.",
        "the variant",
        "is negative or has not fallen",
    ],
    [
        "response",
        "A `respond` claim.",
        "the response",
        "has not come in time",
    ],
];

const RESTORE_ERRORS: [[&str; 3]; 4] = [
    [
        "damaged",
        "They were changed or cut short, or never were a saved state.",
        "the saved state is damaged",
    ],
    [
        "other_version",
        "They were saved by code from a version of gdt that stores this design in another way.",
        "the state was saved by code from another version of gdt",
    ],
    [
        "other_design",
        "They were saved by the controller of another design, or of another agent.",
        "the state is that of another design or agent",
    ],
    [
        "other_parameters",
        "They were saved with other parameters, or by another member of the family.",
        "the state was saved with other parameters or another id",
    ],
];

const CHOICES: [[&str; 2]; 4] = [
    ["case", "The arms of a `case` whose guards hold."],
    [
        "child",
        "The children of an `and` or an `or` that have not run yet.",
    ],
    ["pick", "The values that meet the condition of a `pick`."],
    [
        "thread",
        "The threads that can step. Each that is always on offer must be taken sooner or later.",
    ],
];

const ENDINGS: [[&str; 2]; 3] = [
    ["achieved", "Its root succeeded."],
    ["failed", "Its root failed, as the design allows."],
    [
        "stopped",
        "Only from `run`: the host asked to stop. The controller can go on from here.",
    ],
];

pub struct Vocabulary {
    pub fault: Rc<Decl>,
    pub breach: Rc<Decl>,
    pub restore_error: Rc<Decl>,
    pub choice: Rc<Decl>,
    pub ending: Rc<Decl>,
    /// An agent's locks, and what its present step needs.
    pub ledger: Rc<Decl>,
    pub search: Rc<Decl>,
    /// One object within a line of the log, while it is written.
    pub entry: Rc<Decl>,
    pub audit: Rc<Decl>,
    pub fault_names: Rc<Constant>,
}

impl Vocabulary {
    pub fn new() -> Self {
        let record = |name: Name, visibility, doc, fields: &[(&'static str, &str, Type)]| {
            let fields = fields
                .iter()
                .map(|it| Member::new(it.0, it.1, it.2.clone()));
            Decl::new(Shape::Record, name, Home::Design, visibility).with(doc, fields)
        };
        Vocabulary {
            fault: enumeration("fault_kind", "The cause of a fault.", &FAULTS),
            breach: enumeration("breach_kind", "The sort of claim in a breach.", &BREACHES),
            restore_error: enumeration(
                "restore_error",
                "Why some bytes are no state of this controller.",
                &RESTORE_ERRORS,
            ),
            choice: enumeration(
                "choice_kind",
                "The construct that offers a choice.",
                &CHOICES,
            ),
            ending: enumeration("ending", "How a behaviour ended.", &ENDINGS),
            ledger: record(
                "ledger".into(),
                Visibility::Private,
                "An agent's locks, and what its present step needs.",
                &[
                    (
                        "held",
                        "The variables of the `sync` plans that are running.",
                        Type::Locks,
                    ),
                    ("granted", "", Type::Locks),
                    ("to_lock", "", Type::Locks),
                    ("to_write", "", Type::Locks),
                ],
            ),
            search: record(
                "search".into(),
                Visibility::Private,
                "Tries a refused step with every other series of choices.\n\nAn agent is stuck only if all its possible steps are, and the proof counts on that.",
                &[
                    (
                        "attempts",
                        "How many have failed. In the first, the arbiter chooses.",
                        Type::Int,
                    ),
                    (
                        "digits",
                        "The rest of a series of choices, as a number with one digit for each.",
                        Type::Int,
                    ),
                    (
                        "product",
                        "Of the counts of the choices in this attempt.",
                        Type::Int,
                    ),
                    ("limit", "The greatest product so far.", Type::Int),
                ],
            ),
            entry: record(
                Name::free("entry"),
                Visibility::Monitor,
                "An object within a line of the log. It is left out if it stays empty.",
                &[
                    ("key", "", Type::Text),
                    ("takes_all", "Not only the values that are new.", Type::Bool),
                    ("is_open", "", Type::Bool),
                ],
            ),
            audit: record(
                Name::free("audit"),
                Visibility::Monitor,
                "A comparison of what was measured with what an outcome leaves.",
                &[
                    (
                        "place",
                        "The action's, if a difference is to be reported. Otherwise 0.",
                        Type::Int,
                    ),
                    ("is_alike", "", Type::Bool),
                ],
            ),
            fault_names: table("fault_names", FAULTS.map(|it| it[0].to_upper_camel_case())),
        }
    }

    pub fn types(&self) -> [Rc<Decl>; 9] {
        [
            &self.fault,
            &self.breach,
            &self.restore_error,
            &self.choice,
            &self.ending,
            &self.ledger,
            &self.search,
            &self.entry,
            &self.audit,
        ]
        .map(Rc::clone)
    }

    /// What the runtimes word their errors with, by the position of the kind.
    pub fn messages() -> [Rc<Constant>; 4] {
        [
            table("fault_causes", FAULTS.map(|it| it[2])),
            table("breach_nouns", BREACHES.map(|it| it[2])),
            table("breach_verdicts", BREACHES.map(|it| it[3])),
            table("restore_causes", RESTORE_ERRORS.map(|it| it[2])),
        ]
    }
}

fn enumeration<const N: usize>(
    name: &'static str,
    doc: &str,
    rows: &[[&'static str; N]],
) -> Rc<Decl> {
    let values = rows
        .iter()
        .map(|row| Member::new(row[0], row[1], Type::Unit));
    Decl::new(Shape::Enum, name, Home::Design, Visibility::Growing).with(doc, values)
}

fn table<const N: usize>(name: &'static str, texts: [impl Into<String>; N]) -> Rc<Constant> {
    let value = Expr::new(Kind::List(texts.map(text).into()), Type::Text.array(N));
    Rc::new(Constant {
        name: name.into(),
        doc: String::new(),
        home: Home::Design,
        is_public: false,
        value,
    })
}

//! A run in the designer's terms, as it is shown and stored.

use gdt_core::design::{Design, ParamId, Type};
use gdt_core::fault::FaultKind;
use gdt_core::value::{Int, Real, Value};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::instance::show_value;
use crate::machine::{Fault, Machine};

const FORMAT: &str = "gdt-trace";
const VERSION: u64 = 1;
/// Integers up to this size survive every JSON reader. Larger ones are written as strings.
const LARGEST_PLAIN: u64 = 1 << 53;
const MOST_DIGITS: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    format: String,
    version: u64,
    pub parameters: Map<String, Json>,
    /// The first, if there is an initial state, is the start.
    pub steps: Vec<Step>,
    /// The steps from this position on repeat for ever. If there are none, nothing more happens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loop_start: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<RecordedFault>,
    /// The property that it breaks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    /// If it is a run of an independent part of the design, that part's agents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agents: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedFault {
    pub kind: FaultKind,
    pub line: usize,
}

impl RecordedFault {
    pub fn new(machine: &Machine, fault: &Fault) -> Self {
        let (kind, line) = (fault.kind, machine.design.sources.line(fault.span));
        Self { kind, line }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Within an agent that has a scheduler. The scheduler's own steps have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Happening>,
    /// By the name of a variable or a cell. The start has them all.
    #[serde(default)]
    pub changes: Map<String, Json>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    Start,
    Agent,
    /// The agent's host suspends or aborts a goal.
    Host,
    World,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Happening {
    Began {
        goal: String,
    },
    Achieved {
        goal: String,
    },
    Failed {
        goal: String,
    },
    Round {
        line: usize,
    },
    /// A `case` took the arm, or an `and` or an `or` the child, at this position, counted from 0.
    Chose {
        position: u32,
        line: usize,
    },
    Picked {
        name: String,
        value: Json,
        line: usize,
    },
    /// `succeeded` is missing if a fault kept the action from having an outcome.
    Did {
        action: String,
        arguments: Vec<Json>,
        succeeded: Option<bool>,
        line: usize,
    },
    /// A run of the agent's behaviour has ended.
    Ended {
        succeeded: bool,
    },
    /// The agent rests with this lock, and did not before.
    Locked {
        variable: String,
    },
    Unlocked {
        variable: String,
    },
    Started {
        behaviour: String,
    },
    Suspending {
        goal: String,
    },
    Suspended {
        goal: String,
    },
    Resuming {
        goal: String,
    },
    Resumed {
        goal: String,
    },
    /// The plan of this goal, or else the `task`, guard or `race` at this line.
    Aborting {
        goal: Option<String>,
        line: usize,
        /// Which of the agent's copies of it, if it stands in a tree.
        #[serde(default, skip_serializing_if = "is_first")]
        copy: usize,
        /// A `within` has run out of time.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        timeout: bool,
    },
    Aborted {
        goal: Option<String>,
        line: usize,
    },
    /// A `suspend`, `resume` or `abort` method begins.
    Method {
        method: String,
        goal: Option<String>,
        line: usize,
    },
    /// The step ends in an `await`, or in a long action.
    Waits {
        line: usize,
    },
}

fn is_first(copy: &usize) -> bool {
    *copy == 0
}

impl Trace {
    pub fn new(parameters: Map<String, Json>, steps: Vec<Step>) -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION,
            parameters,
            steps,
            loop_start: None,
            fault: None,
            property: None,
            agents: None,
        }
    }

    /// The error is a clause for a person to read.
    pub fn from_json(bytes: &[u8]) -> Result<Self, String> {
        let not_json = |error| format!("it is not JSON: {error}");
        let json: Json = serde_json::from_slice(bytes).map_err(not_json)?;
        if json["format"] != FORMAT {
            return Err("it is not a trace that `--save-trace` wrote".into());
        }
        if json["version"] != VERSION {
            let version = &json["version"];
            return Err(format!(
                "its format has version {version}, and this gdt reads {VERSION}"
            ));
        }
        serde_json::from_slice(bytes).map_err(|error| format!("it is damaged: {error}"))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// The values that it was recorded with.
    pub fn parameter_values(&self, design: &Design) -> Result<Vec<(ParamId, Value)>, String> {
        let values = self.parameters.iter().map(|(name, json)| {
            let id = design.param_ids().find(|&id| design[id].name.text == *name);
            let id = id.ok_or_else(|| format!("the design has no parameter `{name}`"))?;
            let value = from_json(design, &design[id].ty, json);
            Ok((
                id,
                value.ok_or_else(|| format!("`{name}` cannot be {json}"))?,
            ))
        });
        values.collect()
    }
}

/// A real is a string, as is an enum value or a very large integer.
pub fn to_json(design: &Design, value: &Value) -> Json {
    match value {
        Value::Bool(value) => Json::Bool(*value),
        Value::Array(cells) => cells.iter().map(|cell| to_json(design, cell)).collect(),
        Value::Int(number) => match i64::try_from(number) {
            Ok(plain) if plain.unsigned_abs() <= LARGEST_PLAIN => plain.into(),
            _ => number.to_string().into(),
        },
        Value::Real(_) | Value::Enum(..) => show_value(design, value).into(),
    }
}

/// The inverse of [`to_json`]. It does not look at the type's bounds.
pub fn from_json(design: &Design, ty: &Type, json: &Json) -> Option<Value> {
    Some(match (ty, json) {
        (Type::Bool, Json::Bool(value)) => Value::Bool(*value),
        (Type::Int { .. }, Json::Number(number)) => Value::Int(number.as_i64()?.into()),
        (Type::Int { .. }, Json::String(text)) => Value::Int(integer(text)?),
        (Type::Real, Json::String(text)) => Value::Real(real(text)?),
        (Type::Enum(id), Json::String(text)) => {
            let position = design[*id]
                .values
                .iter()
                .position(|name| name.text == *text)?;
            Value::Enum(*id, position as u32)
        }
        (Type::Array(array), Json::Array(cells)) => {
            let cells = cells
                .iter()
                .map(|cell| from_json(design, &array.cell, cell));
            Value::Array(cells.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn integer(text: &str) -> Option<Int> {
    (text.len() <= MOST_DIGITS).then(|| text.parse().ok())?
}

fn real(text: &str) -> Option<Real> {
    let (top, bottom) = match (text.split_once('/'), text.split_once('.')) {
        (Some((top, bottom)), _) => (integer(top)?, integer(bottom)?),
        (_, Some((whole, fraction))) => (
            integer(&[whole, fraction].concat())?,
            Int::from(10).pow(fraction.len()),
        ),
        _ => (integer(text)?, Int::ONE),
    };
    (!bottom.is_zero()).then(|| Real::from_parts_signed(top, bottom))
}

/// A value of a trace as a designer would write it.
pub fn show_json(json: &Json) -> String {
    match json {
        Json::String(text) => text.clone(),
        Json::Array(cells) => format!(
            "[{}]",
            Vec::from_iter(cells.iter().map(show_json)).join(", ")
        ),
        other => other.to_string(),
    }
}

//! The log of generated controllers: one JSON object to a line. `templates/monitor.rs` writes it.

mod departure;
mod follow;
mod values;

pub use follow::{Followed, follow};
use gdt_core::design::{Design, NodeKind, Owner, ParamId, Type, VarId};
use gdt_core::value::Value;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::Trace;

const FORMAT: &str = "gdt-log";
const VERSION: u64 = 1;

type Values = Map<String, Json>;

pub struct Log {
    /// Each with its line's number.
    entries: Vec<(usize, Entry)>,
    is_cut_short: bool,
}

/// A controller's start (with `format`), what it has sensed, or else one of its steps.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    agent: String,
    format: Option<String>,
    version: u64,
    restored: bool,
    parameters: Values,
    own: Values,
    /// What differs from when the agent last knew the environment.
    sensed: Option<Values>,
    /// An assignment is not named.
    action: Option<String>,
    arguments: Values,
    succeeded: Option<bool>,
    changed: Values,
    /// The kind of fault that the controller returned, at `line` of the design.
    halted: Option<String>,
    line: usize,
}

impl Log {
    /// Whether the bytes are meant for a log, not for a trace.
    pub fn is_one(bytes: &[u8]) -> bool {
        let first = bytes.trim_ascii_start().split(|&byte| byte == b'\n').next();
        serde_json::from_slice::<Json>(first.unwrap_or_default())
            .is_ok_and(|line| line["agent"].is_string())
    }

    /// The error is a clause for a person to read.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let mut log = Log {
            entries: Vec::new(),
            is_cut_short: false,
        };
        for (number, text) in (1..).zip(bytes.split_inclusive(|&byte| byte == b'\n')) {
            let damaged = |error| format!("its line {number} is damaged: {error}");
            let json: Json = match serde_json::from_slice(text) {
                Ok(json) => json,
                Err(_) if text.trim_ascii().is_empty() => continue,
                Err(error) if error.is_eof() && !text.ends_with(b"\n") => {
                    log.is_cut_short = true;
                    break;
                }
                Err(error) => return Err(damaged(error)),
            };
            if !json["format"].is_null() && (json["format"] != FORMAT || json["version"] != VERSION)
            {
                let (format, version) = (&json["format"], &json["version"]);
                return Err(format!(
                    "its format is {format} in version {version}, and this gdt reads \"{FORMAT}\" in version {VERSION}"
                ));
            }
            log.entries
                .push((number, serde_json::from_value(json).map_err(damaged)?));
        }
        log.check_starts()?;
        Ok(log)
    }

    fn check_starts(&self) -> Result<(), String> {
        let mut started = Vec::new();
        for (number, entry) in &self.entries {
            let (agent, is_start) = (&entry.agent, entry.format.is_some() && !entry.restored);
            if is_start == started.contains(&agent) {
                return Err(match is_start {
                    true => {
                        format!("`{agent}` starts again on line {number}, and a log holds one run")
                    }
                    false => {
                        format!("it lacks the start of `{agent}`, whose first line is {number}")
                    }
                });
            }
            if entry.format.is_some() && entry.parameters != self.entries[0].1.parameters {
                return Err(format!(
                    "`{agent}` has other parameters on line {number} than the log began with"
                ));
            }
            started.extend(is_start.then_some(agent));
        }
        Ok(())
    }

    /// The values that it was recorded with.
    pub fn parameter_values(&self, design: &Design) -> Result<Vec<(ParamId, Value)>, String> {
        let mut values = self
            .entries
            .first()
            .map(|first| first.1.parameters.clone())
            .unwrap_or_default();
        for param in &design.params {
            if let Some(value) = values.get_mut(&param.name.text) {
                *value = as_in_a_trace(&param.ty, value);
            }
        }
        Trace::new(values, Vec::new()).parameter_values(design)
    }
}

/// A log nests an array once for each index, and a trace lists all its cells at one level.
fn as_in_a_trace(ty: &Type, json: &Json) -> Json {
    let (Type::Array(array), Json::Array(_)) = (ty, json) else {
        return json.clone();
    };
    let mut cells = vec![json];
    for _ in &array.indices {
        cells = cells
            .into_iter()
            .flat_map(|row| row.as_array().into_iter().flatten())
            .collect();
    }
    cells
        .into_iter()
        .map(|cell| as_in_a_trace(&array.cell, cell))
        .collect()
}

/// A variable's name in a log. A goal's own has the goal's name before it.
pub fn logged_name(design: &Design, var: VarId) -> String {
    let name = &design[var].name.text;
    match design[var].owner {
        Owner::Goal(node) => match &design[node].kind {
            NodeKind::Goal(goal) => format!("{}.{name}", goal.name.text),
            _ => name.clone(),
        },
        _ => name.clone(),
    }
}

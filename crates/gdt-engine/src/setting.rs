//! Giving parameters their values, as `--set` does.

use gdt_automata::instance::{Instance, NoValue};
use gdt_core::codes::FORBIDDEN_VALUE;
use gdt_core::design::{Design, ParamId, Type};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;
use gdt_core::suggest::did_you_mean;
use gdt_core::value::{Int, Real, Value};

use crate::{Error, ErrorKind};

pub(crate) fn fix(design: &mut Design, values: &[(&str, &str)]) -> Result<(), Error> {
    if values.is_empty() {
        return Ok(());
    }
    // These are faults of the design, and no slip of its user.
    let false_anyway = Instance::fixed_only(design).map(|before| false_parts(design, &before));
    let false_anyway = false_anyway.unwrap_or_default();
    let mut fixed = Vec::new();
    for &(name, text) in values {
        let id = parameter(design, name.trim())?;
        if fixed.contains(&id) {
            return Err(usage(format!("the parameter `{name}` is set twice")));
        }
        let value = parse(design, &design[id].ty, text).ok_or_else(|| {
            let wanted = wanted(design, &design[id].ty);
            usage(format!(
                "cannot set `{name}` to `{text}`: it takes {wanted}"
            ))
        })?;
        design[id].fixed = Some(value);
        fixed.push(id);
    }
    let instance = Instance::fixed_only(design)
        .map_err(|why| Error::diagnosed(ErrorKind::Usage, &design.sources, vec![why]))?;
    let mut broken = false_parts(design, &instance).into_iter();
    if let Some(part) = broken.find(|part| !false_anyway.contains(part)) {
        let why = Diagnostic::error(FORBIDDEN_VALUE, "the design does not allow these values")
            .label(part, "this assumption is false")
            .help("give values that it allows, with `--set NAME=VALUE`");
        let sources = &design.sources;
        return Err(Error::diagnosed(ErrorKind::Usage, sources, vec![why]));
    }
    (fixed.iter()).try_for_each(|&id| require_known_size(design, &instance, id))
}

/// The false conjuncts of those assumptions that, as a whole, depend on an open parameter.
fn false_parts(design: &Design, instance: &Instance) -> Vec<Span> {
    (instance.unchecked_assumptions().iter())
        .flat_map(|assumption| assumption.conjuncts())
        .filter(|part| instance.value(design, part) == Ok(Value::Bool(false)))
        .map(|part| part.span)
        .collect()
}

fn usage(message: String) -> Error {
    Error::new(ErrorKind::Usage, message)
}

fn parameter(design: &Design, name: &str) -> Result<ParamId, Error> {
    if let Some(id) = design.param_ids().find(|&id| design[id].name.text == name) {
        return Ok(id);
    }
    let names = design.params.iter().map(|p| format!("`{}`", p.name.text));
    let hint = if design.consts.iter().any(|c| c.name.text == name) {
        "it is a `const`; declare it as a `param` to set it".into()
    } else if let Some(guess) = did_you_mean(name, design.params.iter().map(|p| &*p.name.text)) {
        guess
    } else if design.params.is_empty() {
        "the design has no parameters".into()
    } else {
        let names = Vec::from_iter(names).join(", ");
        format!("the design's parameters are {names}")
    };
    Err(usage(format!("cannot set `{name}`: {hint}")))
}

/// A list of cells means nothing until the array's indices are known.
fn require_known_size(design: &Design, instance: &Instance, id: ParamId) -> Result<(), Error> {
    match (&design[id].ty, instance.shape(design, &design[id].ty)) {
        (Type::Array(_), Err(NoValue::Open(open))) => {
            let (name, open) = (&design[id].name.text, &design[open].name.text);
            Err(usage(format!(
                "cannot set `{name}` alone: its type depends on `{open}`, so set that too"
            )))
        }
        (_, Ok(_) | Err(NoValue::Open(_))) => Ok(()),
        (_, Err(why)) => Err(Error::diagnosed(
            ErrorKind::Usage,
            &design.sources,
            vec![why.diagnostic(design)],
        )),
    }
}

fn wanted(design: &Design, ty: &Type) -> String {
    match ty {
        Type::Bool => "`true` or `false`".into(),
        Type::Int { .. } => "an integer".into(),
        Type::Real => "a number such as `2.5` or `1/3`".into(),
        Type::Enum(id) => {
            let values = design[*id].values.iter().map(|v| format!("`{}`", v.text));
            format!("one of {}", Vec::from_iter(values).join(", "))
        }
        Type::Array(array) => {
            let cell = wanted(design, &array.cell);
            format!("a list `[a, b, ..]` of all its cells, each {cell}")
        }
    }
}

fn parse(design: &Design, ty: &Type, text: &str) -> Option<Value> {
    let text = text.trim();
    match ty {
        Type::Bool => text.parse().ok().map(Value::Bool),
        Type::Int { .. } => integer(text).map(Value::Int),
        Type::Real => real(text).map(Value::Real),
        Type::Enum(id) => {
            let position = design[*id].values.iter().position(|v| v.text == text)?;
            Some(Value::Enum(*id, position as u32))
        }
        Type::Array(array) => {
            let items = list(text)?.into_iter();
            let cells = items.map(|item| parse(design, &array.cell, item));
            cells.collect::<Option<_>>().map(Value::Array)
        }
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn integer(text: &str) -> Option<Int> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    is_digits(digits).then(|| text.parse().ok())?
}

fn real(text: &str) -> Option<Real> {
    let (top, bottom) = match (text.split_once('/'), text.split_once('.')) {
        (Some((top, bottom)), _) => (integer(top.trim())?, integer(bottom.trim())?),
        (None, Some((whole, fraction))) if is_digits(fraction) => {
            let scale = Int::from(10).pow(fraction.len());
            (integer(&[whole, fraction].concat())?, scale)
        }
        (None, _) => (integer(text)?, Int::ONE),
    };
    (!bottom.is_zero()).then(|| Real::from_parts_signed(top, bottom))
}

/// The items of `[a, [b, c], d]`.
fn list(text: &str) -> Option<Vec<&str>> {
    let inside = text.strip_prefix('[')?.strip_suffix(']')?;
    let mut depth = 0;
    let mut items = Vec::from_iter(inside.split(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        c == ',' && depth == 0
    }));
    items.pop_if(|last| last.trim().is_empty());
    Some(items)
}

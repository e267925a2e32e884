//! Simulating a design, and replaying a stored run.

use std::io::Read;
use std::path::Path;

use gdt_automata::instance::{Instance, show_value};
use gdt_automata::machine::property::Watch;
use gdt_automata::machine::{Machine, Refusal};
use gdt_automata::run::{self, Followed, Log, Run, Trace};
use gdt_core::design::{ParamId, Property};
use gdt_core::diagnostic::{Diagnostic, Severity};
use gdt_core::infer::Survey;
use gdt_core::value::Value;

use crate::design::checked;
use crate::prove::Part;
use crate::threads::with_large_stack;
use crate::{Design, Error, ErrorKind};

/// A job's result, or why the design is too large for it, which leaves it undecided.
pub type Attempt<T> = Result<T, Box<Diagnostic>>;

/// A random run of at most `steps` steps. It ends at the first state that breaks a team invariant.
pub fn simulate(design: &Design, seed: u64, steps: usize) -> Result<Attempt<Followed>, Error> {
    let invariants = Vec::from_iter(
        checked(design)
            .properties
            .iter()
            .filter(|it| it.is_invariant),
    );
    with_watches(design, &[], &invariants, |machine, watches| {
        let breach = |run: &Run| {
            let mut judged = watches
                .iter()
                .flat_map(|it| run::judge(machine, it, &run.trace));
            judged.find(|it| it.breach.is_some())
        };
        let whole = run::simulate(machine, seed, steps);
        let Some(mut broken) = breach(&whole) else {
            return Ok(whole.into());
        };
        // With the same seed, a shorter run is a prefix.
        let (mut low, mut high) = (0, whole.trace.steps.len());
        while low < high {
            let middle = low.midpoint(high);
            match breach(&run::simulate(machine, seed, middle)) {
                Some(shorter) => (broken, high) = (shorter, middle),
                None => low = middle + 1,
            }
        }
        Ok(broken.into())
    })
}

enum Record {
    Trace(Trace),
    Log(Log),
}

const LARGEST_RECORD: u64 = 1 << 30;

/// Takes the run in this trace or controller's log again, at the parameter values that it was
/// recorded with. A counterexample to a property is judged again too.
pub fn replay(design: &Design, path: &Path) -> Result<Attempt<Followed>, Error> {
    let refuse = |why: String| {
        let message = format!("cannot replay `{}`: {why}", path.display());
        Error::new(ErrorKind::Usage, message)
    };
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_RECORD + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("read", path, &cause))?;
    if bytes.len() as u64 > LARGEST_RECORD {
        return Err(refuse("it is larger than 1 GiB".into()));
    }
    let model = checked(design);
    let bytes = gdt_core::load::decode(&bytes).0.into_bytes();
    let record = match Log::is_one(&bytes) {
        true => Record::Log(Log::parse(&bytes).map_err(refuse)?),
        false => Record::Trace(Trace::from_json(&bytes).map_err(refuse)?),
    };
    let values = match &record {
        Record::Trace(trace) => trace.parameter_values(model),
        Record::Log(log) => log.parameter_values(model),
    };
    let values = values.map_err(refuse)?;
    for (id, value) in &values {
        if model[*id]
            .fixed
            .as_ref()
            .is_some_and(|fixed| fixed != value)
        {
            let (name, value) = (&model[*id].name.text, show_value(model, value));
            return Err(refuse(format!(
                "it was recorded with `{name} = {value}`; drop `--set`"
            )));
        }
    }
    let trace = match record {
        Record::Trace(trace) => trace,
        Record::Log(log) => {
            return with_machine(design, &values, |machine| Ok(run::follow(machine, &log)));
        }
    };
    let part = trace.agents.as_ref().map(|names| part_of(design, names));
    let part = part.transpose().map_err(refuse)?;
    let design = part.as_ref().unwrap_or(design);
    let property = trace.property.as_ref().map(|name| property(design, name));
    let property = property.transpose().map_err(refuse)?;
    with_watches(design, &values, property.as_slice(), |machine, watches| {
        let judged = match watches {
            [watch] => run::judge(machine, watch, &trace).map(Followed::from),
            _ => gdt_explore::replay(machine, &trace, &Default::default()).map(Followed::from),
        };
        judged.map_err(|mismatch| refuse(mismatch.to_string()))
    })
}

/// The independent part of a design that has just these agents.
fn part_of(design: &Design, names: &[String]) -> Result<Design, String> {
    let whole = checked(design);
    let parts = with_large_stack(|| Part::all(&Survey::new(whole)));
    let part = parts
        .iter()
        .find(|it| it.names(whole).as_deref() == Some(names));
    let part = part.ok_or_else(|| {
        let names = names.join("`, `");
        format!("it is a run of `{names}` alone, which is no independent part of the design")
    })?;
    Ok(Design {
        checked: part.design(whole).into_owned(),
        warnings: Vec::new(),
    })
}

/// The error is a clause for a person to read.
pub(crate) fn property<'d>(design: &'d Design, name: &str) -> Result<&'d Property, String> {
    let all = &checked(design).properties;
    all.iter().find(|it| it.name.text == name).ok_or_else(|| {
        let names = Vec::from_iter(all.iter().map(|it| format!("`{}`", it.name.text)));
        let known = if all.is_empty() {
            "none".into()
        } else {
            names.join(", ")
        };
        format!("the design has no property `{name}`; it has {known}")
    })
}

/// Parameters that `values` leaves out have their `--set` values, or else their defaults.
pub(crate) fn with_machine<T: Send>(
    design: &Design,
    values: &[(ParamId, Value)],
    job: impl FnOnce(&Machine) -> Result<T, Error> + Send,
) -> Result<Attempt<T>, Error> {
    with_watches(design, values, &[], |machine, _| job(machine))
}

/// As [`with_machine`], with these properties compiled.
pub(crate) fn with_watches<T: Send>(
    design: &Design,
    values: &[(ParamId, Value)],
    properties: &[&Property],
    job: impl for<'m> FnOnce(&'m Machine<'m>, &'m [Watch<'m>]) -> Result<T, Error> + Send,
) -> Result<Attempt<T>, Error> {
    let design = checked(design);
    with_large_stack(|| {
        let instance = Instance::with_values(design, values).map_err(Refusal::from);
        match instance.and_then(|instance| Machine::watching(design, instance, properties)) {
            Ok((machine, watches)) => job(&machine, &watches).map(Ok),
            Err(Refusal::TooLarge(mut why)) => {
                why.severity = Severity::Warning;
                Ok(Err(why))
            }
            Err(Refusal::Usage(why)) => Err(Error::diagnosed(
                ErrorKind::Usage,
                &design.sources,
                vec![*why],
            )),
        }
    })
}

/// Writes a trace, but never over one of the design's own files.
pub fn save(design: &Design, trace: &Trace, path: &Path) -> Result<(), Error> {
    crate::files::write_result(design, path, trace.to_json())
}

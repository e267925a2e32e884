//! Searching every run of a design.

use std::num::NonZeroUsize;

use gdt_explore::{Options, PropertyChecker, PropertyReport, Report, Verdict};
use serde_json::{Map, Value as Json};

use crate::design::checked;
use crate::run::{Attempt, property, with_watches};
use crate::threads::thread_pool;
use crate::{Design, Error, ErrorKind};

pub struct Exploration {
    pub parameters: Map<String, Json>,
    /// Of the faults. `None` if one property was asked for, and a slice shows that there are none.
    pub report: Option<Report>,
    pub properties: Vec<PropertyReport>,
}

impl Exploration {
    pub fn verdict(&self) -> Verdict {
        let faults = self.report.iter().map(Report::verdict);
        let all = Vec::from_iter(faults.chain(self.properties.iter().map(PropertyReport::verdict)));
        let worst = [Verdict::Violated, Verdict::Unknown]
            .into_iter()
            .find(|it| all.contains(it));
        worst.unwrap_or(Verdict::Holds)
    }
}

/// What is to be checked.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    /// Only this property. Faults are searched for all the same, since one may cut its runs short.
    pub property: Option<&'a str>,
    pub slicing: bool,
}

/// At the parameters' `--set` values, or else their defaults.
pub fn explore(
    design: &Design,
    scope: Selection,
    jobs: Option<NonZeroUsize>,
    options: &Options,
) -> Result<Attempt<Exploration>, Error> {
    let pool = thread_pool(jobs)?;
    let properties = match scope.property {
        Some(name) => {
            vec![property(design, name).map_err(|why| Error::new(ErrorKind::Usage, why))?]
        }
        None => checked(design).properties.iter().collect(),
    };
    with_watches(design, &[], &properties, |machine, watches| {
        Ok(pool.install(|| {
            let mut checker = PropertyChecker::new(machine, options);
            let report = checker.faults(scope.slicing && scope.property.is_some());
            let properties = watches
                .iter()
                .map(|watch| checker.check(watch, scope.slicing));
            let properties = properties.collect();
            Exploration {
                parameters: machine.parameters(),
                report,
                properties,
            }
        }))
    })
}

//! Obligations as files for another solver, and the design as a model for SPIN.

use rustc_hash::FxHashSet;

use crate::design::checked;
use crate::prove::{Request, scripts};
use crate::run::{Attempt, with_watches};
use crate::{Design, Error, ErrorKind};

/// In bytes. File systems allow 255.
const LONGEST_NAME: usize = 160;

/// One obligation in SMT-LIB. It holds if every query in it is `unsat`.
pub struct Script {
    /// Made from its id, and unlike any other even where case is ignored.
    pub file_name: String,
    /// It ends with `(reset)`, so scripts can be joined.
    pub text: String,
}

/// At the parameters' `--set` values, or else their defaults.
pub fn promela(design: &Design) -> Result<Attempt<String>, Error> {
    let (sources, properties) = (&checked(design).sources, &checked(design).properties);
    with_watches(
        design,
        &[],
        &Vec::from_iter(properties),
        |machine, watches| {
            gdt_explore::promela(machine, watches)
                .map_err(|why| Error::diagnosed(ErrorKind::Usage, sources, vec![*why]))
        },
    )
}

pub fn system(design: &Design) -> Result<String, Error> {
    crate::threads::with_large_stack(|| match gdt_induct::system::System::new(checked(design)) {
        Ok(system) => Ok(gdt_induct::listing(&system)),
        Err(why) => {
            let message = format!("the design has no transition system, since {}", why.0);
            Err(Error::new(ErrorKind::Usage, message))
        }
    })
}

pub fn smt2(design: &Design, request: &Request) -> Result<Vec<Script>, Error> {
    let mut taken = FxHashSet::default();
    let each = scripts(design, request)?.into_iter().map(|listed| {
        let (id, statement) = (one_line(&listed.id), one_line(&listed.statement));
        let quoted = string_literal(&id);
        let queries = (listed.texts.iter())
            .map(|query| format!("; {id}: {statement}\n(echo {quoted})\n{query}(reset)\n\n"));
        Script {
            file_name: file_name(&id, &mut taken),
            text: queries.collect(),
        }
    });
    Ok(each.collect())
}

fn one_line(text: &str) -> String {
    let breaks = |letter: char| letter.is_control() || letter.is_whitespace();
    text.replace(breaks, " ")
}

/// In SMT-LIB a string is printable ASCII, with `\u{..}` for any other letter.
fn string_literal(text: &str) -> String {
    let letters = text.chars().map(|letter| match letter {
        '"' => "\"\"".into(),
        ' '..='~' if letter != '\\' => letter.to_string(),
        _ => letter.escape_unicode().to_string(),
    });
    format!("\"{}\"", String::from_iter(letters))
}

fn file_name(id: &str, taken: &mut FxHashSet<String>) -> String {
    let words = id.split(|letter: char| !letter.is_alphanumeric() && !"._".contains(letter));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let mut stem = words.join("-");
    while stem.len() > LONGEST_NAME {
        stem.pop();
    }
    let (mut name, mut copies) = (format!("{stem}.smt2"), 1);
    while !taken.insert(name.to_lowercase()) {
        copies += 1;
        name = format!("{stem}+{copies}.smt2");
    }
    name
}

//! S-expressions, as a solver prints them.

use std::fmt;

/// Deeper output is refused, since evaluating it recurses.
const MAX_DEPTH: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Sexp {
    Atom(String),
    List(Vec<Sexp>),
}

impl Sexp {
    /// The one expression that the text holds.
    pub fn parse(text: &str) -> Option<Sexp> {
        let (mut enclosing, mut items) = (Vec::new(), Vec::new());
        let mut rest = text.trim_start();
        while let Some(first) = rest.chars().next() {
            let length = match first {
                ';' => rest.find('\n').unwrap_or(rest.len()),
                '|' => rest[1..].find('|')? + 2,
                '(' | ')' => 1,
                _ => (rest.find(|c: char| c.is_whitespace() || "();|".contains(c)))
                    .unwrap_or(rest.len()),
            };
            match first {
                ';' => {}
                '(' if enclosing.len() == MAX_DEPTH => return None,
                '(' => enclosing.push(std::mem::take(&mut items)),
                ')' => {
                    let list = std::mem::replace(&mut items, enclosing.pop()?);
                    items.push(Sexp::List(list));
                }
                _ => items.push(Sexp::Atom(rest[..length].to_owned())),
            }
            rest = rest[length..].trim_start();
        }
        let whole = items.pop()?;
        (enclosing.is_empty() && items.is_empty()).then_some(whole)
    }

    pub fn atom(&self) -> Option<&str> {
        match self {
            Sexp::Atom(text) => Some(text),
            Sexp::List(_) => None,
        }
    }

    pub fn list(&self) -> Option<&[Sexp]> {
        match self {
            Sexp::Atom(_) => None,
            Sexp::List(items) => Some(items),
        }
    }

    pub fn for_each_atom<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        match self {
            Sexp::Atom(text) => visit(text),
            Sexp::List(items) => items.iter().for_each(|item| item.for_each_atom(visit)),
        }
    }
}

impl fmt::Display for Sexp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Sexp::Atom(text) => f.write_str(text),
            Sexp::List(items) => {
                f.write_str("(")?;
                items.iter().try_for_each(|item| write!(f, "{item} "))?;
                f.write_str(")")
            }
        }
    }
}

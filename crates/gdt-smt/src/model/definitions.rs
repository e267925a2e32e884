//! The function definitions that a solver prints as its model, and what they compute.

use gdt_core::logic::Op;
use gdt_core::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic::{binary, by_zero, negate, numeral, sort_of, truth, zero};
use super::sexp::Sexp;

/// Z3 nests its helper functions a few deep. More is a cycle.
const MAX_CALL_DEPTH: usize = 16;

#[derive(Clone, Debug)]
struct Definition {
    parameters: Vec<String>,
    body: Sexp,
    /// The `define-fun` command.
    text: String,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Definitions(FxHashMap<String, Definition>);

/// The values of parameters and `let` names, innermost last.
type Locals<'a> = Vec<(&'a str, Option<Value>)>;

impl Definitions {
    pub fn parse(text: &str) -> Option<Self> {
        let model = Sexp::parse(text)?;
        let mut definitions = FxHashMap::default();
        for item in model.list()? {
            if item.atom() == Some("model") {
                continue;
            }
            let [keyword, name, parameters, _sort, body] = item.list()? else {
                return None;
            };
            if keyword.atom()? != "define-fun" {
                return None;
            }
            let parameter_name = |pair: &Sexp| Some(pair.list()?.first()?.atom()?.to_owned());
            let parameters = parameters.list()?.iter().map(parameter_name);
            let definition = Definition {
                parameters: parameters.collect::<Option<_>>()?,
                body: body.clone(),
                text: item.to_string(),
            };
            definitions.insert(name.atom()?.to_owned(), definition);
        }
        Some(Definitions(definitions))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Writes the command that defines `name`, after those of the functions that it calls.
    pub fn write<'a>(&'a self, name: &str, written: &mut FxHashSet<&'a str>, text: &mut String) {
        if let Some((name, definition)) = self.0.get_key_value(name)
            && written.insert(name)
        {
            (definition.body).for_each_atom(&mut |atom| self.write(atom, written, text));
            text.extend([&definition.text, "\n"]);
        }
    }

    /// `None` if the value is not rational, or the definition is beyond this evaluator.
    pub fn call(&self, name: &str, arguments: &[Value], fuel: &mut usize) -> Option<Value> {
        Run::new(self, fuel).call(name, arguments)
    }

    /// An operation on two values, with the model's result for a division by zero.
    pub fn binary(&self, op: &Op, left: Value, right: Value, fuel: &mut usize) -> Option<Value> {
        Run::new(self, fuel).binary(op, left, right)
    }
}

struct Run<'a> {
    definitions: &'a Definitions,
    fuel: &'a mut usize,
    depth: usize,
}

impl<'a> Run<'a> {
    fn new(definitions: &'a Definitions, fuel: &'a mut usize) -> Self {
        Run {
            definitions,
            fuel,
            depth: 0,
        }
    }

    fn call(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let definition = self.definitions.0.get(name)?;
        if definition.parameters.len() != arguments.len() || self.depth == MAX_CALL_DEPTH {
            return None;
        }
        let names = definition.parameters.iter().map(String::as_str);
        let mut locals = names.zip(arguments.iter().cloned().map(Some)).collect();
        self.depth += 1;
        let value = self.eval(&definition.body, &mut locals);
        self.depth -= 1;
        value
    }

    fn binary(&mut self, op: &Op, left: Value, right: Value) -> Option<Value> {
        match by_zero(op, &right) {
            Some(name) if self.definitions.has(name) => self.call(name, &[left, right]),
            Some(_) => sort_of(&right).map(zero),
            None => binary(op, &left, &right),
        }
    }

    fn eval(&mut self, sexp: &'a Sexp, locals: &mut Locals<'a>) -> Option<Value> {
        *self.fuel = self.fuel.checked_sub(1)?;
        let (head, operands) = match sexp {
            Sexp::Atom(atom) => return self.atom(atom, locals),
            Sexp::List(items) => items.split_first()?,
        };
        match (head.atom()?, operands) {
            ("ite", [test, yes, no]) => {
                let holds = truth(self.eval(test, locals)?)?;
                self.eval(if holds { yes } else { no }, locals)
            }
            ("let", [bindings, body]) => self.bind(bindings.list()?, body, locals),
            (junction @ ("and" | "or"), _) => {
                let decisive = junction == "or";
                for operand in operands {
                    if truth(self.eval(operand, locals)?)? == decisive {
                        return Some(Value::Bool(decisive));
                    }
                }
                Some(Value::Bool(!decisive))
            }
            (name, _) => {
                let values = operands.iter().map(|operand| self.eval(operand, locals));
                let values = values.collect::<Option<Vec<_>>>()?;
                self.apply(name, &values)
            }
        }
    }

    fn atom(&mut self, atom: &str, locals: &Locals) -> Option<Value> {
        match atom {
            "true" | "false" => Some(Value::Bool(atom == "true")),
            _ if atom.starts_with(|c: char| c.is_ascii_digit()) => numeral(atom),
            _ => match locals.iter().rfind(|(name, _)| *name == atom) {
                Some((_, value)) => value.clone(),
                None => self.call(atom, &[]),
            },
        }
    }

    fn bind(
        &mut self,
        pairs: &'a [Sexp],
        body: &'a Sexp,
        locals: &mut Locals<'a>,
    ) -> Option<Value> {
        let mut bound = Vec::new();
        for pair in pairs {
            let [name, value] = pair.list()? else {
                return None;
            };
            bound.push((name.atom()?, self.eval(value, locals)));
        }
        let outer = locals.len();
        locals.append(&mut bound);
        let value = self.eval(body, locals);
        locals.truncate(outer);
        value
    }

    fn apply(&mut self, name: &str, values: &[Value]) -> Option<Value> {
        let op = match (name, values) {
            ("not", [Value::Bool(value)]) => return Some(Value::Bool(!value)),
            ("=>", [Value::Bool(a), Value::Bool(b)]) => return Some(Value::Bool(!a || *b)),
            ("xor" | "distinct", [a, b]) => return Some(Value::Bool(a != b)),
            ("-", [value]) => return negate(value.clone()),
            ("to_real", [Value::Int(value)]) => return Some(Value::Real(value.clone().into())),
            ("to_int", [Value::Real(value)]) => return Some(Value::Int(value.floor())),
            (">=", [a, b]) => return binary(&Op::Le, b, a),
            (">", [a, b]) => return binary(&Op::Lt, b, a),
            ("=", [_, _]) => Op::Eq,
            ("<=", [_, _]) => Op::Le,
            ("<", [_, _]) => Op::Lt,
            ("+", _) => Op::Add,
            ("-", _) => Op::Sub,
            ("*", _) => Op::Mul,
            ("/", [Value::Real(_), _]) | ("div", _) => Op::Div,
            ("mod", _) => Op::Mod,
            _ => return self.call(name, values),
        };
        let (first, rest) = values.split_first()?;
        (rest.iter().cloned()).try_fold(first.clone(), |left, right| self.binary(&op, left, right))
    }
}

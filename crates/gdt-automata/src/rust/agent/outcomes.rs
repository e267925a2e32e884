//! The methods that apply an action's outcome, and those that judge one.

use gdt_core::design::*;
use gdt_core::value::Value;

use super::actions::Ending;
use super::store::Store;
use crate::rust::layout::{Function, Stmt, line};
use crate::rust::model::Model;
use crate::rust::text::quote;
use crate::rust::writer::{Code, Instant, Writer};

/// What is written to a variable, or to some of its cells, once nothing can go wrong any more.
struct Update {
    var: VarId,
    subscripts: String,
    value: Code,
}

pub struct Outcomes<'a> {
    pub model: &'a Model<'a>,
    pub store: &'a Store<'a>,
    pub functions: Vec<Function>,
}

impl Outcomes<'_> {
    fn name(&self, verb: &str, action: &Action, ending: &Ending) -> String {
        let name = match action.is_assignment {
            true => format!("{verb} {}", super::states::action_word(action)),
            false => format!("{verb} {} {}", action.name.text, ending.noun()),
        };
        self.store.methods.borrow_mut().snake(&name)
    }

    /// Writes the method that applies the effects, if there are any, and answers with a call of it.
    pub fn apply(&mut self, action: &Action, ending: &Ending) -> Option<String> {
        let mut w = Writer::new(self.model, Some(self.store));
        let mut updates = Vec::new();
        self.supplied(&mut w, ending, action, &mut updates);
        self.derived(&mut w, ending, &mut updates);
        if updates.is_empty() {
            return None;
        }
        for Update {
            var,
            subscripts,
            value,
        } in updates
        {
            match self.store.place(var, w.plain) {
                Some(place) => w.assign(place + &subscripts, value),
                None => w.line(format!(
                    "self.{}(env, {});",
                    self.store.accessor(var, true),
                    value.text
                )),
            }
        }
        let name = self.name("apply", action, ending);
        let report = ending
            .report
            .as_ref()
            .map(|report| format!("report: {}", report.name));
        let parameters: Vec<&str> = ["&mut self", "env: &mut Environment"]
            .into_iter()
            .chain(report.as_deref())
            .collect();
        let doc = match action.is_assignment {
            true => format!("The assignment on {}.", self.model.line(action.name.span)),
            false => format!(
                "The effects of the {} of {}.",
                ending.noun(),
                quote(&action.name.text)
            ),
        };
        let function = Function::new(
            format!("fn {name}"),
            &parameters,
            "Result<(), Fault>",
            w.finish("Ok(())"),
        );
        self.functions.push(function.doc(doc).inline());
        Some(format!(
            "self.{name}(env{})?;",
            if report.is_some() { ", report" } else { "" }
        ))
    }

    /// Takes the values that the host reported.
    fn supplied(
        &mut self,
        w: &mut Writer,
        ending: &Ending,
        action: &Action,
        updates: &mut Vec<Update>,
    ) {
        let mut fields = ending.report.iter().flat_map(|report| &report.fields);
        let mut reported = |w: &mut Writer| {
            let (name, _, ty) = fields.next().expect("each open change has a field");
            let value = Code::new(format!("report.{name}"), w.model.rust_type(ty));
            w.fit(name, value, ty, "Range", action.name.span)
        };
        for &Change { var, ref cells } in &ending.effects.open {
            let Some(cells) = cells else {
                let value = reported(w);
                w.next.push((var, value.clone()));
                updates.push(Update {
                    var,
                    subscripts: String::new(),
                    value,
                });
                continue;
            };
            let array = working_copy(w, var, updates);
            for indices in cells {
                let value = reported(w);
                // An index that is undefined or out of range names no cell.
                let at = w.names.snake("at");
                let subscripts: String =
                    (0..indices.len()).map(|i| format!("[{at}[{i}]]")).collect();
                let write = Stmt::Assign(
                    format!("{}{subscripts}", array.text),
                    Box::new(line(value.text)),
                );
                w.body.push(Stmt::If(
                    format!("let Ok({at}) = self.{}(env)", self.locator(var, indices)),
                    vec![write],
                ));
            }
        }
    }

    fn locator(&mut self, var: VarId, indices: &[Expr]) -> String {
        let Variable { name, ty, .. } = &self.model.design[var];
        let name = self
            .store
            .methods
            .borrow_mut()
            .snake(&format!("locate in {}", name.text));
        let mut w = Writer::new(self.model, Some(self.store));
        let offsets = w.offsets(ty, indices).into_iter();
        let offsets: Vec<String> = offsets.map(|offset| w.settled("at", offset).text).collect();
        let (returns, body) = (
            format!("Result<[usize; {}], Fault>", indices.len()),
            w.finish(format!("Ok([{}])", offsets.join(", "))),
        );
        self.functions.push(Function::new(
            format!("fn {name}"),
            &["&self", "env: &Environment"],
            &returns,
            body,
        ));
        name
    }

    /// Works out the values that follow from the formula.
    fn derived(&self, w: &mut Writer, ending: &Ending, updates: &mut Vec<Update>) {
        let (design, assignments) = (self.model.design, &ending.effects.assignments);
        let mut read_later = Vec::new();
        for assignment in assignments {
            assignment.value.walk(design, &mut |part| {
                if let ExprKind::Var(var, Time::Primed) = part.kind {
                    read_later.push(var);
                }
            });
        }
        for assignment in assignments {
            let (var, Variable { name, ty, .. }) = (assignment.var, &design[assignment.var]);
            let target = match (&assignment.cell, ty) {
                (Some(_), Type::Array(array)) => &array.cell,
                _ => ty,
            };
            let hint = format!("next {}", name.text);
            let value = w.expr(&assignment.value);
            let value = w.settled(&hint, value);
            let value = w.fit(&hint, value, target, "Range", assignment.value.span);
            let Some(indices) = &assignment.cell else {
                w.next.push((var, value.clone()));
                updates.push(Update {
                    var,
                    subscripts: String::new(),
                    value,
                });
                continue;
            };
            let offsets = w.offsets(ty, indices).into_iter();
            let subscripts: String = offsets
                .map(|offset| format!("[{}]", w.settled("at", offset).text))
                .collect();
            if read_later.contains(&var) || self.store.selectors.contains_key(&var) {
                let array = working_copy(w, var, updates);
                w.assign(array.text + &subscripts, value);
            } else {
                updates.push(Update {
                    var,
                    subscripts,
                    value,
                });
            }
        }
    }

    /// Writes the method that tests what the effects do not settle, if there is any such thing.
    pub fn judge(&mut self, action: &Action, ending: &Ending) -> Option<String> {
        let mut w = Writer::new(self.model, Some(self.store));
        w.primed = Instant {
            agent: "after",
            env: "later",
        };
        w.may_overflow = true;
        let unsettled = ending
            .effects
            .conditions
            .iter()
            .chain(&ending.effects.constraints);
        let holds = w.all_that_run(unsettled, Code::truth(true));
        if holds.known == Some(Value::Bool(true)) && w.body.is_empty() {
            return None;
        }
        let name = self.name("judge", action, ending);
        let parameters = [
            "&self",
            "env: &Environment",
            "after: &Self",
            "later: &Environment",
        ];
        self.functions.push(Function::new(
            format!("fn {name}"),
            &parameters,
            "Result<bool, Fault>",
            w.finish_with(holds),
        ));
        Some(format!("self.{name}(env, after, later)"))
    }
}

/// The local array in which the changes to a variable's cells are gathered.
fn working_copy(w: &mut Writer, var: VarId, updates: &mut Vec<Update>) -> Code {
    if let Some((_, copy)) = w.next.iter().find(|next| next.0 == var) {
        return copy.clone();
    }
    let name = &w.model.design[var].name;
    let before = w.variable(var, Time::Plain, name.span);
    let copy = w.declare(
        &format!("next {}", name.text),
        true,
        &before.ty,
        line(before.text),
    );
    w.next.push((var, copy.clone()));
    updates.push(Update {
        var,
        subscripts: String::new(),
        value: copy.clone(),
    });
    copy
}

//! The lines of a log, each a JSON object, and the comparison of measured values with expected ones.

use gdt_automata::automaton::Slot;
use gdt_automata::run::logged_name;
use gdt_core::design::{Time, VarId};

use super::claims::breach;
use crate::ir::*;
use crate::lower::agent::{Key, Store};
use crate::lower::model::{Func, Model, own_variables};
use crate::lower::writer::Writer;

/// The methods that go through variables at two instants, and the parameters that they note in.
pub struct Walks {
    pub entry: Expr,
    pub audit: Expr,
    pub log_own: Func,
    pub log_sensed: Func,
    pub log_all: Func,
    pub audit_all: Func,
    /// Whether `later` differs from `env` in what the agent sees.
    pub differs: Func,
}

impl<'a> Writer<'a> {
    pub fn write(&mut self, words: &str) {
        let mut words = words.to_owned();
        if let Some(Stmt::Do(last)) = self.body.last()
            && let Kind::Prim(Prim::Write, arguments) = &*last.kind
            && let Kind::Text(earlier) = &*arguments[1].kind
        {
            words.insert_str(0, earlier);
            self.body.pop();
        }
        self.prim(Prim::Write, &[&self.model.common.out, &text(words)]);
    }

    pub fn write_value(&mut self, value: &Expr, as_json: bool) {
        let shown = if let Type::Shown = value.ty {
            value.clone()
        } else {
            value.shown()
        };
        self.prim(
            Prim::WriteValue,
            &[&self.model.common.out, &shown, &truth(as_json)],
        );
    }

    /// Writes a line, if the arbiter has a log. It ends with the fault, if there is one.
    pub fn log(&mut self, fault: Option<&Expr>, fields: impl FnOnce(&mut Self)) {
        let (common, agent) = (&self.model.common, self.store().agent);
        let body = self.block(|w| {
            match agent.id {
                None => w.write(&format!("{{\"agent\": \"{}\"", agent.name.text)),
                Some(_) => {
                    w.write(&format!("{{\"agent\": \"{}[", agent.name.text));
                    w.write_value(&w.this().get("id"), false);
                    w.write("]\"");
                }
            }
            fields(w);
            match fault {
                None => w.write("}\n"),
                Some(fault) => {
                    w.perform(w.helper("log fault", "", [("fault", fault)], |w, [fault]| {
                        let words = &w.model.words;
                        w.write(", \"halted\": \"");
                        w.prim(
                            Prim::Write,
                            &[
                                &common.out,
                                &words
                                    .fault_names
                                    .read()
                                    .cell(&Prim::KindOf.call(&[fault], words.fault.ty()).ordinal()),
                            ],
                        );
                        w.write("\", \"line\": ");
                        w.write_value(&Prim::LineOf.call(&[fault], Type::Int), true);
                        w.write("}\n");
                    }))
                }
            }
        });
        self.body.push(Stmt::IfLogging(
            common.arbiter.clone(),
            common.out.clone(),
            body,
        ));
    }

    /// Adds an object with the values that `members` notes in its entry, unless there are none.
    pub fn log_object(
        &mut self,
        key: &str,
        takes_all: Expr,
        members: impl FnOnce(&mut Self, &Expr),
    ) {
        let entry = self.bind(
            key,
            self.model.words.entry.record(vec![
                text(format!(", \"{key}\": {{\"")),
                takes_all,
                truth(false),
            ]),
        );
        members(self, &entry);
        self.when(entry.get("is_open"), |w| w.write("}"));
    }

    pub fn note(&mut self, entry: &Expr, name: &str, is_new: Expr, value: &Expr) {
        let arguments = [
            ("entry", entry),
            ("name", &text(name)),
            ("is new", &is_new),
            ("value", &value.shown()),
        ];
        self.perform(
            self.helper("note", "", arguments, |w, [entry, name, is_new, value]| {
                w.when(is_new.or(&entry.get("takes_all")), |w| {
                    let (out, is_open) = (&w.model.common.out, entry.get("is_open"));
                    w.prim(
                        Prim::Write,
                        &[out, &is_open.select(&text(", \""), &entry.get("key"))],
                    );
                    w.prim(Prim::Write, &[out, name]);
                    w.write("\": ");
                    w.write_value(value, true);
                    w.set(&is_open, truth(true));
                });
            }),
        );
    }

    fn audit(&mut self, audit: &Expr, name: &str, expected: &Expr, measured: &Expr) {
        let arguments = [
            ("audit", audit),
            ("name", &text(name)),
            ("expected", &expected.shown()),
            ("measured", &measured.shown()),
        ];
        self.perform(self.helper(
            "compare",
            "",
            arguments,
            |w, [audit, name, expected, measured]| {
                w.when(
                    !Prim::AreAlike.call(&[expected, measured], Type::Bool),
                    |w| {
                        w.set(&audit.get("is_alike"), truth(false));
                        let values = vec![
                            ("expected".into(), expected.clone()),
                            ("measured".into(), measured.clone()),
                        ];
                        let tell = breach(
                            w.model,
                            "frame",
                            &audit.get("place"),
                            name,
                            &truth(false),
                            values,
                        );
                        w.when(audit.get("place").ne(&int(0)), |w| w.body.push(tell));
                    },
                );
            },
        ));
    }

    fn each_pair(&mut self, vars: &[VarId], mut visit: impl FnMut(&mut Self, &str, &Expr, &Expr)) {
        let design = self.model.design;
        for &var in vars {
            let [old, new] = [Time::Plain, Time::Primed]
                .map(|time| self.variable(var, time, design[var].name.span));
            visit(self, &logged_name(design, var), &old, &new);
        }
    }
}

impl<'a> Store<'a> {
    pub fn walks(&'a self) -> Walks {
        let model: &'a Model<'a> = self.model;
        let (entry, audit) = (
            local("entry", model.words.entry.ty()),
            local("audit", model.words.audit.ty()),
        );
        let (own, seen) = (
            own_variables(model.design, self.agent),
            model.seen_by(self.agent),
        );
        let locals = Vec::from_iter(self.keys.borrow().iter().filter_map(|key| match key {
            Key::Slot(Slot::Local(var)) => Some(*var),
            _ => None,
        }));
        let log = |w: &mut Writer<'a>, vars: &[VarId]| {
            w.each_pair(vars, |w, name, old, new| {
                w.note(&entry, name, old.ne(new), new)
            })
        };
        let compare = |w: &mut Writer<'a>, vars: &[VarId]| {
            w.each_pair(vars, |w, name, old, new| w.audit(&audit, name, old, new))
        };
        let shared = |name: &str, write: &dyn Fn(&mut Writer<'a>, &[VarId])| {
            model.shared_as(&self.view(name), || {
                let mut w = model.writer().across();
                write(&mut w, &seen);
                w.named(name, "")
            })
        };
        let method = |name: &str, write: &dyn Fn(&mut Writer<'a>)| {
            let mut w = self.writer().across().watching();
            write(&mut w);
            w.named(name, "")
        };
        let (log_sensed, audit_sensed) =
            (shared("log sensed", &log), shared("audit sensed", &compare));
        let log_own = method("log own", &|w| log(w, &own));
        let log_all = method("log variables", &|w| {
            w.run(&log_own, &[]);
            log(w, &locals);
            w.perform(log_sensed.call_by_name(&[("entry", &entry)]));
        });
        let audit_all = method("audit variables", &|w| {
            compare(w, &own);
            w.perform(audit_sensed.call_by_name(&[("audit", &audit)]));
        });
        let differs = shared("differs", &|w, seen| {
            let (mut any, common) = (truth(false), &model.common);
            match self.agent.sees {
                None => any = common.env.ne(&common.later),
                Some(_) => w.each_pair(seen, |w, _, old, new| {
                    any = w.junction(false, any.clone(), |_| old.ne(new))
                }),
            }
            w.give(any);
        });
        Walks {
            log_own,
            log_sensed,
            log_all,
            audit_all,
            differs,
            entry,
            audit,
        }
    }
}

//! Choices and locks: the functions that all controllers share.

use super::model::Model;
use super::writer::Writer;
use crate::ir::*;

/// A series of choices is tried for each number below this, at most.
const MOST_ATTEMPTS: i64 = 1 << 62;

impl<'a> Writer<'a> {
    /// Calls a shared function with these arguments, which `write` is given as its parameters.
    pub fn helper<const N: usize>(
        &self,
        name: &str,
        doc: &str,
        arguments: [(&str, &Expr); N],
        write: impl FnOnce(&mut Writer<'a>, &[Expr; N]),
    ) -> Expr {
        let model: &'a Model<'a> = self.model;
        let function = model.shared_as(name, || {
            let (mut w, locals) = (
                model.writer(),
                arguments.map(|it| local(it.0, it.1.ty.clone())),
            );
            write(&mut w, &locals);
            w.named(name, doc)
        });
        function.call_by_name(&arguments)
    }

    pub fn perform(&mut self, call: Expr) {
        self.body.push(Stmt::Do(call));
    }

    fn each_option(&mut self, options: &Expr, write: impl FnOnce(&mut Self, &Expr)) {
        let [first, last] =
            [Prim::FirstOption, Prim::LastOption].map(|end| end.call(&[options], Type::Int));
        self.each("option", first, last, |w, option| {
            w.when(Prim::IsOpen.call(&[options, option], Type::Bool), |w| {
                write(w, option)
            });
        });
    }

    /// How many options are at most `limit`.
    pub fn options_up_to(&self, options: &Expr, limit: &Expr) -> Expr {
        self.helper(
            "options up to",
            "",
            [("options", options), ("limit", limit)],
            |w, [options, limit]| {
                let count = w.bind("count", int(0));
                w.each_option(options, |w, option| {
                    w.when(option.le(limit), |w| w.set(&count, count.plus(&int(1))))
                });
                w.give(count);
            },
        )
    }

    /// The option that the arbiter takes or, in a later attempt at a step, that the search does.
    pub fn decide(
        &self,
        search: Option<&Expr>,
        kind: &str,
        options: &Expr,
        suggested: &Expr,
        place: &Expr,
    ) -> Expr {
        let (kind, arbiter) = (
            self.model.words.choice.value(kind),
            &self.model.common.arbiter,
        );
        let name = if search.is_some() {
            "choose in search"
        } else {
            "choose"
        };
        let unused = zero(&Type::Int);
        let arguments = [
            ("search", search.unwrap_or(&unused)),
            ("kind", &kind),
            ("options", options),
            ("suggested", suggested),
            ("place", place),
        ];
        let doc = "The option that is taken. With none it is a `Case` fault.";
        self.helper(
            name,
            doc,
            arguments,
            |w, [state, kind, options, suggested, place]| {
                let count = w.bind("count", w.options_up_to(options, &int(i64::MAX)));
                w.require(count.gt(&int(0)), "case", place);
                let rank = w.bind("rank", int(0));
                let asked = Prim::Ask.call(
                    &[arbiter, kind, options, &count, suggested, place],
                    Type::Int,
                );
                w.when(count.gt(&int(1)), |w| {
                    if search.is_none() {
                        return w.set(&rank, asked);
                    }
                    let (product, digits) = (state.get("product"), state.get("digits"));
                    let is_small = product.le(&int(MOST_ATTEMPTS).over(&count));
                    w.set(
                        &product,
                        is_small.select(&product.times(&count), &int(MOST_ATTEMPTS)),
                    );
                    w.either(
                        state.get("attempts").eq(&int(0)),
                        |w| w.set(&rank, asked),
                        |w| {
                            w.set(&rank, digits.modulo(&count));
                            w.set(&digits, digits.over(&count));
                        },
                    );
                });
                let passed = w.bind("passed", int(0));
                w.each_option(options, |w, option| {
                    w.give_if(passed.eq(&rank), option.clone());
                    w.set(&passed, passed.plus(&int(1)));
                });
                w.fail("protocol", place);
            },
        )
    }

    /// Moves on to another series of choices, and says whether there is one.
    pub fn search_on(&self, search: &Expr) -> Expr {
        self.helper(
            "search on",
            "Moves on to another series of choices, if there is one.",
            [("search", search)],
            |w, [search]| {
                let [attempts, digits, product, limit] =
                    ["attempts", "digits", "product", "limit"].map(|it| search.get(it));
                w.when(product.gt(&limit), |w| w.set(&limit, product.clone()));
                w.set(&product, int(1));
                w.set(&digits, attempts.clone());
                w.set(&attempts, attempts.plus(&int(1)));
                w.give(limit.gt(&int(1)).and(&digits.lt(&limit)));
            },
        )
    }

    /// Asks for all that the step needs, and says whether the agent has it now.
    pub fn acquire(&self, ledger: &Expr) -> Expr {
        let doc = "Asks for all that the step needs, and says whether the agent has it now.";
        self.helper("acquire", doc, [("ledger", ledger)], |w, [ledger]| {
            let (granted, none) = (ledger.get("granted"), zero(&Type::Locks));
            let [lock, write] = ["to_lock", "to_write"].map(|name| {
                let needed = w.bind(name, ledger.get(name).without(&granted));
                w.set(&ledger.get(name), none.clone());
                needed
            });
            let (all, arbiter) = (w.bind("all", lock.union(&write)), &w.model.common.arbiter);
            w.give_if(
                all.ne(&none)
                    .and(&!Prim::Lock.call(&[arbiter, &lock, &write], Type::Bool)),
                truth(false),
            );
            w.set(&granted, granted.union(&all));
            w.give(truth(true));
        })
    }

    pub fn release(&mut self, ledger: &Expr) {
        let doc = "Gives back all but what a running `sync` holds.";
        self.perform(
            self.helper("release", doc, [("ledger", ledger)], |w, [ledger]| {
                let spare = w.bind("spare", ledger.get("granted").without(&ledger.get("held")));
                w.set(&ledger.get("granted"), ledger.get("held"));
                w.when(spare.ne(&zero(&Type::Locks)), |w| {
                    w.prim(Prim::Unlock, &[&w.model.common.arbiter, &spare])
                });
            }),
        );
    }
}

//! Random loops. Most have a reason to end, with random work around it.

use super::draft::{offer, offer_after};
use super::formula::plain;
use super::writer::{Role, Sort, Var, Writer};

struct Loop {
    sc: String,
    guard: String,
    variant: String,
    invariants: Vec<String>,
    body: String,
}

impl Writer<'_> {
    /// A goal whose plan is an `iter`.
    pub fn iteration(&mut self, depth: usize) -> String {
        let anyones = self.chance(15);
        let counter = self.var_where(|var| {
            matches!(var.sort, Sort::Int(..))
                && !var.reserved
                && var.role != Role::Local
                && (anyones || var.role == Role::Own)
        });
        let Some(counter) = counter.filter(|_| self.chance(88)) else {
            return self.wild_loop(depth);
        };
        let flags = self.var_where(|var| var.sort == Sort::Flags && !var.reserved);
        let reset = self
            .chance(40)
            .then(|| self.simply(&format!("{}' == 0", counter.name)));
        let written = self.reserving(&[&counter.name], |writer| {
            match (writer.rng.u8(..10), flags) {
                (0..7, Some(flags)) if reset.is_some() => writer.sweep(&counter, &flags),
                (0..4, _) => writer.count(&counter, depth),
                (4..7, _) => writer.retry(&counter, depth),
                (7, _) => writer.slip(&counter),
                _ => writer.approach(&counter),
            }
        });
        let goal = self.loop_goal(written);
        reset.map_or(goal.clone(), |reset| {
            format!("seq_and {{\n{reset}{goal}}}\n")
        })
    }

    fn loop_goal(&mut self, written: Loop) -> String {
        let Loop {
            sc,
            guard,
            variant,
            invariants,
            body,
        } = written;
        let (name, lazy) = (self.name("g"), self.maybe(60, "lazy "));
        let decreases = format!("decreases {variant}");
        let mut clauses = match self.rng.u8(..10) {
            _ if self.chance(self.mix.omissions) => offer(["", "decreases *"]),
            0..2 if !self.is_cautious() => offer([
                format!("decreases {}", plain(&self.term())),
                decreases,
                "decreases *".to_owned(),
            ]),
            _ => offer_after("", [&decreases, "decreases *"]),
        } + &format!("{guard}\n");
        for invariant in invariants {
            if !self.chance(self.mix.omissions) {
                clauses += &(offer([format!("invariant {invariant}"), String::new()]) + "\n");
            }
        }
        clauses += &self.guessed_invariants();
        self.scope.facts.push(sc.clone());
        let (ns, gpf) = (self.marked_ns(), self.guessed_gpf());
        format!(
            "{ns}{lazy}goal {name}: {}\n{gpf}iter {clauses}{{\n{body}}}\n",
            plain(&sc)
        )
    }

    pub fn guessed_invariants(&mut self) -> String {
        let mut clauses = String::new();
        while self.chance(45) && !self.chance(self.mix.omissions) {
            let relational = self.chance(40);
            clauses += &self.clause("invariant #", |writer| writer.guess_for_goal(relational));
        }
        clauses
    }

    fn increment(&mut self, counter: &Var) -> String {
        let (c, high) = (&counter.name, top(counter));
        self.simply(&offer([
            format!("{c}' == {c} + 1"),
            format!("{c}' == min({c} + 1, {high})"),
        ]))
    }

    fn count(&mut self, counter: &Var, depth: usize) -> Loop {
        let (c, high) = (&counter.name, top(counter));
        let (step, work) = (self.increment(counter), self.node(depth));
        Loop {
            sc: format!("{c}@ {} {high}", self.one_of(&["==", ">="])),
            guard: String::new(),
            variant: format!("{high} - {c}"),
            invariants: vec![format!("{c} < {high}")],
            body: format!(
                "{} {{\n{step}{work}}}\n",
                self.one_of(&["seq_and", "seq_and", "and"])
            ),
        }
    }

    fn retry(&mut self, counter: &Var, depth: usize) -> Loop {
        let (c, high) = (&counter.name, top(counter));
        let (step, work) = (self.increment(counter), self.node(depth));
        let sc = self
            .scope
            .facts
            .last()
            .filter(|fact| self.is_in_scope(fact))
            .cloned();
        self.scope.facts.push(format!("{c}@ == {high}"));
        Loop {
            sc: sc.unwrap_or_else(|| self.condition()),
            guard: format!(" while {c} < {high}"),
            variant: format!("{high} - {c}"),
            invariants: Vec::new(),
            body: format!("seq_and {{\n{step}{work}}}\n"),
        }
    }

    fn approach(&mut self, counter: &Var) -> Loop {
        let (c, target) = (&counter.name, self.constant(&counter.sort));
        let (up, down) = (
            self.increment(counter),
            self.simply(&format!("{c}' == {c} - 1")),
        );
        let rest = offer(["", "else => check true;"]);
        let mut body = format!(
            "case {{ {c} < {target} => {} {c} > {target} => {} {rest}\n}}\n",
            up.trim(),
            down.trim()
        );
        if self.chance(30) {
            let (name, closer) = (
                self.name("g"),
                format!("abs({c}' - {target}) # abs({c} - {target})"),
            );
            let sc = offer([
                closer.replace('#', "<"),
                closer.replace('#', "<="),
                "true".to_owned(),
            ]);
            body = format!("goal {name}: {sc}\n{body}");
        }
        Loop {
            sc: format!("{c}@ == {target}"),
            guard: String::new(),
            variant: format!("abs({c} - {target})"),
            invariants: Vec::new(),
            body,
        }
    }

    /// An action that may slip once between two successes.
    fn slip(&mut self, counter: &Var) -> Loop {
        let Some(slipped) = self
            .var_where(|var| var.sort == Sort::Bool && !var.reserved && var.role != Role::Local)
        else {
            return self.approach(counter);
        };
        let (c, high, slipped) = (&counter.name, top(counter), slipped.name);
        let post = offer([
            format!("{c}' == {c} + 1"),
            format!("{c}' == min({c} + 1, {high})"),
        ]);
        let action = self.declare(
            "",
            &format!("post {post} && !{slipped}';\ngpf !{slipped} && {slipped}';\n"),
        );
        Loop {
            sc: format!("{c}@ >= {high}"),
            guard: String::new(),
            variant: format!("{high} - {c}, (if {slipped} then 0 else 1)"),
            invariants: Vec::new(),
            body: format!("do {action};\n"),
        }
    }

    fn sweep(&mut self, counter: &Var, flags: &Var) -> Loop {
        let (c, a, last) = (&counter.name, &flags.name, self.last_slot());
        let mark = self.simply(&offer([
            format!("{a}'[{c}]"),
            format!("{a}'[min(abs({c}), {last})]"),
        ]));
        Loop {
            sc: format!("(forall s: Slot :: {a}@[s])"),
            guard: String::new(),
            variant: format!("{last} - {c}"),
            invariants: vec![
                format!("0 <= {c} <= {last}"),
                format!("(forall s: Slot :: s < {c} ==> {a}[s])"),
            ],
            body: format!("seq_and {{\n{mark}{}}}\n", self.increment(counter)),
        }
    }

    /// It ends by luck, or is assumed to.
    fn wild_loop(&mut self, depth: usize) -> String {
        let body = self.node(depth);
        let sc = self
            .scope
            .facts
            .last()
            .filter(|fact| self.is_in_scope(fact))
            .cloned();
        let sc = sc.unwrap_or_else(|| self.condition());
        let guard = format!(" while {}", plain(&self.condition()));
        let guard = self.maybe(25, guard);
        let variant = format!("(if {} then 0 else 1)", plain(&sc));
        self.loop_goal(Loop {
            sc,
            guard,
            variant,
            invariants: Vec::new(),
            body,
        })
    }
}

fn top(counter: &Var) -> &str {
    match &counter.sort {
        Sort::Int(_, high) => high,
        _ => unreachable!("a counter is an integer"),
    }
}

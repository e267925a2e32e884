//! Several behaviours, suspension, `par` and messages.

use super::draft::{offer, offer_after};
use super::formula::plain;
use super::writer::{Place, Role, Sort, Writer};

/// A message from one agent to another, or an event if they are the same.
#[derive(Clone)]
pub(super) struct Letter {
    name: String,
    sender: usize,
    receiver: usize,
}

impl Writer<'_> {
    pub fn letters(&mut self, agents: usize) -> Vec<Letter> {
        if !self.chance(if agents > 1 { 75 } else { 25 }) {
            return Vec::new();
        }
        let letter = Letter {
            name: self.name("note"),
            sender: 0,
            receiver: agents - 1,
        };
        if agents > 1 {
            let signature = self.signature(&letter);
            let origin = self.maybe(20, " from world");
            self.top_level += &format!(
                "message tell {}{origin};\n",
                signature.trim_end_matches([';', '\n'])
            );
        }
        vec![letter]
    }

    fn signature(&mut self, letter: &Letter) -> String {
        let condition = self.maybe(40, offer([" where load == 1", " where load < 2", ""]));
        format!("{}(load: 0..2){condition};\n", letter.name)
    }

    /// An agent's behaviours, and what it declares of its messages.
    pub fn behaviours(&mut self, me: usize, letters: &[Letter]) -> String {
        let (sent, received) = (
            letters.iter().find(|l| l.sender == me),
            letters.iter().find(|l| l.receiver == me),
        );
        let mut text = match (sent, received) {
            (Some(event), Some(_)) => format!("event {}", self.signature(event)),
            (Some(letter), None) => format!("sends {};\n", letter.name),
            (None, Some(letter)) => format!("receives {};\n", letter.name),
            (None, None) => String::new(),
        };
        if me == 0 || received.is_none() || self.chance(50) {
            let depth = if me == 0 {
                self.rng
                    .usize(1..=self.mix.depth + usize::from(!self.is_team))
            } else {
                0
            };
            text += &self.job(sent, depth);
        }
        if let Some(letter) = received {
            text += &self.maybe(30, "mailbox 2;\n");
            text += &self.handlers(letter);
        }
        let mut percent = if self.is_team || received.is_some() {
            20
        } else {
            70
        };
        while self.chance(percent) {
            text += &self.interrupter();
            percent /= 3;
        }
        text
    }

    /// The least urgent behaviour.
    fn job(&mut self, sent: Option<&Letter>, depth: usize) -> String {
        let (name, trigger) = (
            self.name("job"),
            format!("trigger {};\n", plain(&self.condition())),
        );
        let head = self.maybe(15, trigger) + &self.guessed_pre(15);
        let mut parts = Vec::new();
        parts.extend(sent.map(|letter| self.send(letter)));
        parts.push(if self.is_reactive() && self.chance(65) {
            self.reactive(depth)
        } else if self.chance(80) {
            self.marked_goal(sent, depth)
        } else {
            self.at(Place::Behaviour, |writer| {
                writer.par(depth.saturating_sub(1))
            })
        });
        if let Some(letter) = sent
            && self.chance(25)
        {
            parts.push(self.send(letter));
        }
        if self.chance(40) {
            parts.push(self.node(0));
        }
        format!(
            "behaviour {name} {{\n{head}seq_and {{\n{}}}\n}}\n",
            parts.concat()
        )
    }

    fn send(&mut self, letter: &Letter) -> String {
        let to = if letter.sender == letter.receiver {
            String::new()
        } else {
            format!(" to A{}", letter.receiver)
        };
        let verb = if to.is_empty() { "raise" } else { "send" };
        let (bold, safe) = (plain(&self.operand()), self.rng.u8(..3).to_string());
        let wording =
            |tries: &str, load: &str| format!("{tries}{verb} {}({load}){to};", letter.name);
        if self.chance(50) {
            return offer([wording("try ", &bold), wording("try ", &safe)]) + "\n";
        }
        offer([
            wording("", &bold),
            wording("", &safe),
            wording("try ", &safe),
        ]) + "\n"
    }

    fn handlers(&mut self, letter: &Letter) -> String {
        let (priority, load) = (self.rng.u8(..3), self.name("v"));
        let guards = match self.rng.u8(..4) {
            0 => vec![
                offer_after(
                    &format!(" when {load} == 0"),
                    [format!(" when {load} < 2"), String::new()],
                ),
                format!(" when {load} == 2"),
            ],
            1 | 2 => vec![offer([
                format!(" when {}", plain(&self.guess())),
                format!(" when {load} == 1"),
                String::new(),
            ])],
            _ => vec![String::new()],
        };
        self.scope.inner_values.push(load.clone());
        self.scope.facts.push(format!("{load} == 1"));
        let handler = |guard: String| {
            let (name, pre, body) = (self.name("handle"), self.guessed_pre(25), self.node(0));
            format!(
                "behaviour {name} {{ on {}({load}){guard};\npriority {priority};\n{pre}{body}}}\n",
                letter.name
            )
        };
        let text = guards.into_iter().map(handler).collect();
        self.scope.inner_values.pop();
        text
    }

    /// A more urgent behaviour, which mostly clears its own trigger.
    fn interrupter(&mut self) -> String {
        let is_scalar = |sort: &Sort| !matches!(sort, Sort::Flags | Sort::Counts);
        let Some(var) = self.var_where(|var| is_scalar(&var.sort)) else {
            return String::new();
        };
        let (name, priority) = (self.name("urge"), self.one_of(&[0, 1, 1, 1, 2]));
        let (raised, cleared) = (self.constant(&var.sort), self.constant(&var.sort));
        let trigger = format!("trigger {} == {raised}", var.name);
        let trigger = offer([format!("{trigger};"), format!("{trigger} from world;")]);
        self.scope.facts.push(format!("{}@ == {raised}", var.name));
        let pre = self.guessed_pre(40);
        let work = if self.chance(15) {
            self.marked_goal(None, 0)
        } else {
            self.node(0)
        };
        let is_cleared = raised != cleared && (var.role == Role::Own || self.chance(60));
        let clear = if is_cleared {
            self.simply(&format!("{}' == {cleared}", var.name))
        } else {
            String::new()
        };
        format!(
            "behaviour {name} {{\npriority {priority};\n{trigger}\n{pre}seq_and {{\n{work}{clear}}}\n}}\n"
        )
    }

    pub fn marked_goal(&mut self, sent: Option<&Letter>, depth: usize) -> String {
        let marks = self.one_of(&[
            "suspendable ",
            "suspendable ",
            "suspendable ",
            "suspendable abortable ",
            "abortable ",
        ]);
        let goal = self.goal(|writer| {
            let mut resume = String::new();
            if marks.starts_with("suspendable") && writer.chance(25) {
                let when = format!("resume when {}", plain(&writer.condition()));
                resume = offer([when.clone(), format!("{when} from world")]) + "\n";
            }
            if marks.starts_with("suspendable") && writer.chance(30) {
                resume += &writer
                    .outside_plans(|it| it.clause("while interrupted #", |it| plain(&it.guess())));
            }
            let mut plan = writer.at(Place::MarkedGoal, |writer| match writer.mix.continuing {
                true => writer.continuing_tree(),
                false => writer.node(depth),
            });
            plan += &match sent {
                Some(letter) if writer.chance(40) => writer.send(letter),
                _ => writer.at(Place::MarkedGoal, |writer| writer.node(0)),
            };
            format!("{resume}{}seq_and {{\n{plan}}}\n", writer.methods())
        });
        format!("{marks}{goal}")
    }

    pub fn methods(&mut self) -> String {
        let was_in_method = std::mem::replace(&mut self.scope.is_in_method, true);
        let mut text = String::new();
        for when in ["suspend", "resume", "abort"] {
            if self.chance(30) {
                let method = self.at(Place::Elsewhere, |writer| match writer.rng.u8(..6) {
                    0 => {
                        offer([
                            format!("check {};", plain(&writer.guess())),
                            "skip;".to_owned(),
                        ]) + " }\n"
                    }
                    1 => format!("\n{}}}\n", writer.harmless(0)),
                    2 if writer.mix.reactive > 0 => {
                        format!(
                            "\npar {{\n{}{}}}\n}}\n",
                            writer.harmless(0),
                            writer.harmless(0)
                        )
                    }
                    _ => format!("\nseq_or {{\n{}skip;\n}}\n}}\n", writer.perform()),
                });
                text += &format!("on {when} {{ {method}");
            }
        }
        self.scope.is_in_method = was_in_method;
        if !text.is_empty() && self.chance(45) {
            let fact = self.condition();
            text += &format!("in {}\n", plain(&fact));
            self.scope.facts.push(fact);
        }
        text
    }

    /// A node that only a behaviour's own text may hold.
    pub fn field_node(&mut self, depth: usize) -> String {
        match self.rng.u8(..10) {
            0 => {
                offer([
                    format!("assert {};", plain(&self.guess())),
                    "skip;".to_owned(),
                ]) + "\n"
            }
            1..6 if self.scope.place == Place::MarkedGoal => {
                let (methods, first, second) = (self.methods(), self.node(depth), self.node(0));
                match self.chance(70) {
                    true => format!("task\n{methods}{{\nseq_and {{\n{first}{second}}}\n}}\n"),
                    false => self.goal(|_| format!("{methods}seq_and {{\n{first}{second}}}\n")),
                }
            }
            _ => self.par(depth),
        }
    }

    fn par(&mut self, depth: usize) -> String {
        let was_in_par = std::mem::replace(&mut self.scope.is_in_par, true);
        let first = self.node(depth);
        let second = if self.scope.place == Place::MarkedGoal && self.chance(35) {
            format!("continuing {}", self.goal(|writer| writer.plan(0)))
        } else {
            self.node(0)
        };
        self.scope.is_in_par = was_in_par;
        format!("par {{\n{first}{second}}}\n")
    }

    fn continuing_tree(&mut self) -> String {
        let was_in_par = std::mem::replace(&mut self.scope.is_in_par, true);
        let (first, second) = (self.node(0), self.goal(|writer| writer.use_new_tree(1)));
        self.scope.is_in_par = was_in_par;
        format!("par {{\n{first}continuing {second}}}\n")
    }

    pub fn at(&mut self, place: Place, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = std::mem::replace(&mut self.scope.place, place);
        let written = write(self);
        self.scope.place = outer;
        written
    }
}

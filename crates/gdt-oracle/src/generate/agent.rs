//! Whole random designs: the environment, the agents, and who waits for whom.

use super::draft::offer_after;
use super::field::Letter;
use super::formula::plain;
use super::handshake::Handshake;
use super::writer::{Role, Sort, Var, Vocabulary, Writer};

impl Writer<'_> {
    pub fn design(mut self) -> String {
        let agents = self.rng.usize(self.mix.agents.0..=self.mix.agents.1);
        self.is_team = agents > 1;
        let handshakes = self.handshakes(agents);
        let mut text = "enum Mode { idle, busy, done }\n".to_owned();
        if self.has_parameter {
            let slip = "param N: 0..3 = 2;";
            let declaration = self.one_of(&[
                "param N: 1..3 = 2;",
                "param N: nat = 2; assume 1 <= N <= 2;",
            ]);
            text += &(offer_after(slip, [declaration]) + "\n");
        }
        text += &format!(
            "type Slot = 0..{};\n{}",
            self.last_slot(),
            self.environment(&handshakes)
        );
        let letters = if self.mix.field {
            self.letters(agents)
        } else {
            Vec::new()
        };
        let environment = self.scope.clone();
        for agent in 0..agents {
            self.scope = environment.clone();
            text += &self.agent(agent, agents, &handshakes, &letters);
        }
        text + &self.top_level
    }

    fn variable(&mut self, keyword: &str, role: Role, wants_integer: bool) -> String {
        let high = if self.has_parameter && self.chance(60) {
            "N"
        } else {
            "2"
        };
        let range =
            |low: i64, high: &str| (Sort::Int(low, high.to_owned()), format!("{low}..{high}"));
        let kinds = match wants_integer {
            true => 0..8,
            false if self.mix.cells && role == Role::Environment => 15..20,
            false => 0..20,
        };
        let (stem, (sort, ty)) = match self.rng.u8(kinds) {
            0 if role == Role::Own && !self.is_team => (
                "x",
                (range(0, "2").0, self.one_of(&["int", "nat"]).to_owned()),
            ),
            1 => ("x", range(-1, "1")),
            2 if !self.is_team => ("x", range(0, "3")),
            0..8 => ("x", range(0, high)),
            8..14 => ("b", (Sort::Bool, "bool".to_owned())),
            14..16 => ("m", (Sort::Mode, "Mode".to_owned())),
            16..19 => ("a", (Sort::Flags, "array[Slot] of bool".to_owned())),
            _ => ("a", (Sort::Counts, "array[Slot] of 0..1".to_owned())),
        };
        let (name, value) = (self.name(stem), self.constant(&sort));
        let is_open = !["int", "nat"].contains(&ty.as_str())
            && self.chance(if self.is_team { 10 } else { 35 });
        let initial = if is_open {
            String::new()
        } else {
            format!(" = {value}")
        };
        let cell = if matches!(sort, Sort::Flags | Sort::Counts) {
            "[0]"
        } else {
            ""
        };
        self.scope.facts.push(format!("{name}@{cell} == {value}"));
        let text = format!("{keyword} {name}: {ty}{initial};\n");
        self.scope.vars.push(Var {
            name,
            ty,
            sort,
            role,
            reserved: false,
        });
        text
    }

    /// For a `stable` or a `rely`.
    pub fn promise(&mut self) -> String {
        match self.rng.u8(..10) {
            0..4 => plain(&self.guess()),
            4..6 => format!("{} ==> {}", plain(&self.guess()), self.relation()),
            _ => self.relation(),
        }
    }

    pub fn environment(&mut self, handshakes: &[Handshake]) -> String {
        let mut text = String::new();
        if self.chance(self.mix.world) {
            text += &self.variable("var", Role::Environment, false);
        }
        let shared = if self.is_team {
            self.one_of(&[1, 2, 2])
        } else {
            u8::from(self.chance(25))
        };
        for _ in 0..shared {
            text += &self.variable("shared", Role::Environment, false);
        }
        if !self.scope.vars.is_empty() {
            if self.chance(25) {
                text += &self.clause("invariant #;", |writer| plain(&writer.condition()));
            }
            if self.chance(40) {
                text += &self.clause("stable #;", Self::promise);
            }
        }
        for Handshake { asked, served, .. } in handshakes {
            text += &format!("shared {asked}, {served}: bool = false;\n");
        }
        format!("environment {{\n{text}}}\n")
    }

    fn agent(
        &mut self,
        me: usize,
        agents: usize,
        handshakes: &[Handshake],
        letters: &[Letter],
    ) -> String {
        let mut head = format!("agent A{me}");
        if agents < 3
            && handshakes.iter().all(|h| h.helper != me)
            && self.chance(self.mix.families * 2)
        {
            let id = self.name("id");
            head += &format!("[{id}: {}]", self.one_of(&["0..1", "Slot"]));
            self.scope.values.push(id);
        }
        let mut text = String::new();
        for position in 0..if self.is_team { 1 } else { self.rng.u8(2..=3) } {
            let wants_integer = position == 0 && (!self.is_team || self.chance(50));
            text += &self.variable("var", Role::Own, wants_integer);
        }
        // Now and then an agent interferes with a handshake.
        for name in handshakes.iter().flat_map(|h| [&h.asked, &h.served]) {
            let interferes = self.chance(15);
            let (name, ty) = (name.clone(), "bool".to_owned());
            self.scope.vars.extend(interferes.then_some(Var {
                name,
                ty,
                sort: Sort::Bool,
                role: Role::Environment,
                reserved: false,
            }));
        }
        text += &self.defs();
        if self.chance(15) {
            text += &self.clause("init #;", |writer| plain(&writer.condition()));
        }
        let depth = if self.is_team {
            self.mix.depth.min(2)
        } else {
            self.mix.depth
        };
        let behaviours = if self.mix.field {
            self.behaviours(me, letters)
        } else {
            let behaviour =
                self.behaviour(me, depth - usize::from(agents == 3 && me > 0), handshakes);
            format!("behaviour {{\n{behaviour}}}\n")
        };
        text += &self.responses();
        format!(
            "{head} {{\n{text}{}{}{behaviours}}}\n",
            self.claims(),
            self.scope.declarations
        )
    }

    fn defs(&mut self) -> String {
        let mut text = String::new();
        if self.chance(25) {
            let (name, body) = (self.name("d"), plain(&self.term()));
            text += &format!("def {name} = {body};\n");
            self.scope.measures.push(name);
        }
        if self.chance(20) {
            let body = match self.var_where(|var| var.sort == Sort::Flags) {
                Some(flags) => format!("{}[at]", flags.name),
                None => format!("at < {}", plain(&self.term())),
            };
            let name = self.name("f");
            text += &format!("def {name}(at: Slot) = {body};\n");
            self.scope.tests.push(name);
        }
        text
    }

    fn claims(&mut self) -> String {
        let mut text = String::new();
        while self.chance(35) && !self.chance(self.mix.omissions) {
            text += &self.clause("invariant #;", |writer| {
                writer.rng.shuffle(&mut writer.scope.facts);
                let (premise, fact) = (writer.atom(), writer.guess());
                plain(&if writer.chance(60) {
                    format!("{premise} ==> {fact}")
                } else {
                    fact
                })
            });
        }
        if self.chance(25) {
            text += &self.about(Role::Own, |writer| {
                writer.clause("stable #;", Self::promise)
            });
        }
        let has_environment = self
            .scope
            .vars
            .iter()
            .any(|var| var.role == Role::Environment);
        for _ in 0..if self.is_team { 3 } else { 1 } {
            if has_environment && self.chance(45) && !self.chance(self.mix.omissions) {
                let premise = format!("{} ==> ", plain(&self.atom()));
                text += &if self.chance(25) {
                    self.about(Role::Environment, |writer| {
                        writer.clause(&format!("rely {premise}#;"), Self::relation)
                    })
                } else {
                    self.about(Role::Environment, |writer| {
                        writer.clause("rely #;", Self::promise)
                    })
                };
            }
        }
        text
    }

    /// Writes with only the variables of this role in scope.
    fn about(&mut self, role: Role, write: impl FnOnce(&mut Self) -> String) -> String {
        let vars = self
            .scope
            .vars
            .iter()
            .filter(|var| var.role == role)
            .cloned()
            .collect();
        let narrow = Vocabulary {
            vars,
            measures: Vec::new(),
            tests: Vec::new(),
            ..self.scope.clone()
        };
        let whole = std::mem::replace(&mut self.scope, narrow);
        let written = write(self);
        self.scope = whole;
        written
    }

    fn behaviour(&mut self, me: usize, depth: usize, handshakes: &[Handshake]) -> String {
        let (guard, fact) = self.guard();
        let trigger = if self.chance(40) {
            "true".to_owned()
        } else {
            guard
        };
        let trigger = self.maybe(30, format!("trigger {trigger};\n"));
        self.scope
            .facts
            .extend((!trigger.is_empty()).then_some(fact));
        let pre = self.guessed_pre(30);
        let waits = handshakes.iter().filter(|h| h.waiter == me);
        let parts: Vec<String> = waits.map(|h| self.ask_and_wait(h, depth)).collect();
        if let Some(handshake) = handshakes.iter().find(|h| h.helper == me) {
            let work = parts.concat() + &self.serve(handshake, depth);
            return pre + &self.helper(handshake, &work);
        }
        let root = match parts.len() {
            0 if self.is_team && self.chance(self.mix.locks / 2) => {
                self.critical_section(depth.saturating_sub(1))
            }
            0 if self.chance(45) => self.goal(|writer| writer.plan(depth.saturating_sub(1))),
            0 if self.chance(25) => self.node(depth),
            0 => self.plan(depth.saturating_sub(1)),
            _ => format!("seq_and{} {{\n{}}}\n", self.sync(), parts.concat()),
        };
        format!("{pre}{trigger}{root}")
    }
}

//! Random properties for a design.

use fastrand::Rng;
use gdt_core::design::{ActionId, AgentId, Design, NodeId, NodeKind, Position, Type, VarId};
use gdt_core::print;

/// Declarations of properties `p0`, `p1` and so on, to be put after the design's text.
pub fn properties(design: &Design, seed: u64, count: usize) -> String {
    let mut writer = Writer {
        design,
        rng: Rng::with_seed(seed),
    };
    let each = (0..count).map(|number| format!("property p{number}: {};\n", writer.property()));
    each.collect()
}

struct Writer<'a> {
    design: &'a Design,
    rng: Rng,
}

impl Writer<'_> {
    /// Most have a shape that designers use, since few wholly random formulas hold.
    fn property(&mut self) -> String {
        let (p, q) = (self.atom(), self.atom());
        match self.rng.u8(..10) {
            0 => format!("always ({p} ==> {q})"),
            1 | 2 => format!("{p} leads_to {q}"),
            3 => format!("eventually {p}"),
            4 => format!("always eventually {p}"),
            5 => format!("eventually always {p}"),
            6 => format!("{p} release {q}"),
            7 => format!("(always eventually {p}) ==> (always eventually {q})"),
            _ => self.formula(3),
        }
    }

    fn formula(&mut self, depth: usize) -> String {
        if depth == 0 || self.rng.u8(..5) == 0 {
            return self.atom();
        }
        let operand = self.formula(depth - 1);
        let words = [
            "!",
            "always",
            "eventually",
            "until",
            "release",
            "leads_to",
            "&&",
            "||",
            "<==>",
        ];
        match self.rng.usize(..words.len()) {
            prefix @ 0..3 => format!("({} {operand})", words[prefix]),
            infix => format!("({operand} {} {})", words[infix], self.formula(depth - 1)),
        }
    }

    fn atom(&mut self) -> String {
        let id = AgentId(self.rng.u32(..self.design.agents.len() as u32));
        let agent = &self.design[id];
        let (name, not) = (&agent.name.text, if self.rng.bool() { "!" } else { "" });
        let (who, quantifier) = match (agent.id, self.rng.bool()) {
            (None, _) => (&name[..], String::new()),
            (_, true) => ("who", format!("forall who: {name} :: ")),
            (_, false) => ("who", format!("exists who: {name} :: ")),
        };
        let about = (0..8).find_map(|_| self.about(id, who));
        format!("{not}({quantifier}{})", about.as_deref().unwrap_or("true"))
    }

    fn about(&mut self, id: AgentId, who: &str) -> Option<String> {
        let (design, agent) = (self.design, &self.design[id]);
        match self.rng.u8(..8) {
            6 | 7 => {
                let node = self.rng.choice(design.statements(id))?;
                let (position, node) = match &design[node].kind {
                    NodeKind::Group(group) if group.ordered && group.pauses => {
                        (Position::Before, *self.rng.choice(&group.children[1..])?)
                    }
                    NodeKind::Await(_) | NodeKind::Iter(_) | NodeKind::For(_) => {
                        (Position::At, node)
                    }
                    kind if kind.is_leaf() => (Position::Finished, node),
                    _ => (Position::Inside, node),
                };
                Some(format!(
                    "{who} {}",
                    print::position(design, id, position, node)
                ))
            }
            0 => {
                let shared = design.var_ids();
                let shared = shared.filter(|&var| design[var].owner.is_environment());
                let var = self.rng.choice(Vec::from_iter(shared))?;
                self.test(var, "")
            }
            1 => {
                let var = *self.rng.choice(&agent.variables)?;
                self.test(var, &format!("{who}."))
            }
            2 => {
                let action = *self.rng.choice(&agent.actions)?;
                self.deed(action, who)
            }
            _ => {
                let mut goals = Vec::new();
                (agent.behaviours.iter()).for_each(|it| goals_under(design, it.root, &mut goals));
                let word = self
                    .rng
                    .choice(["desires", "intends", "achieved", "failed"])?;
                Some(format!("{who} {word} {}", self.rng.choice(goals)?))
            }
        }
    }

    fn test(&mut self, var: VarId, owner: &str) -> Option<String> {
        let variable = &self.design[var];
        let is_written = |letter: char| letter.is_alphanumeric() || "_.".contains(letter);
        let name = &variable.name.text;
        if let Some(action) = name.strip_prefix("running.") {
            return Some(format!("{owner}running({action})"));
        }
        // The checker adds `.ran` for a behaviour with no trigger.
        (name.chars().all(is_written) && !name.ends_with(".ran")).then_some(())?;
        let value = self.value(&variable.ty)?;
        Some(format!("{owner}{} == {value}", variable.name.text))
    }

    fn deed(&mut self, action: ActionId, who: &str) -> Option<String> {
        let design = self.design;
        let action = Some(&design[action]).filter(|it| {
            !it.is_assignment
                && it
                    .long
                    .is_none_or(|long| long.end == action && !long.is_sleep)
        })?;
        let argument = match action.parameters[..] {
            [only] if !design[only].name.text.contains('.') => self.value(&design[only].ty),
            _ => None,
        };
        let arguments = argument
            .map(|value| format!("({value})"))
            .unwrap_or_default();
        Some(format!("{who} does {}{arguments}", action.name.text))
    }

    fn value(&mut self, ty: &Type) -> Option<String> {
        Some(match ty {
            Type::Bool => self.rng.bool().to_string(),
            Type::Int { .. } => self.rng.u8(..3).to_string(),
            Type::Enum(id) => self.rng.choice(&self.design[*id].values)?.text.clone(),
            Type::Real | Type::Array(_) => return None,
        })
    }
}

fn goals_under<'d>(design: &'d Design, node: NodeId, found: &mut Vec<&'d str>) {
    match &design[node].kind {
        NodeKind::Goal(goal) => found.push(&goal.name.text),
        NodeKind::Use(tree, _) => goals_under(design, design[*tree].root, found),
        _ => {}
    }
    for child in design[node].kind.children() {
        goals_under(design, child, found);
    }
}

//! Agents that wait for each other's goals, with many ways to get it slightly wrong.

use super::draft::{offer, offer_after};
use super::formula::plain;
use super::writer::Writer;

/// One agent raises `asked`, and waits for another's goal to raise `served`.
pub(super) struct Handshake {
    pub waiter: usize,
    pub helper: usize,
    pub asked: String,
    pub served: String,
    pub goal: String,
}

impl Writer<'_> {
    pub fn handshakes(&mut self, agents: usize) -> Vec<Handshake> {
        let mut pairs = Vec::new();
        if self.is_team && self.chance(self.mix.handshakes) {
            pairs.push((0, 1));
            match agents {
                3 if self.chance(50) => pairs.push((self.rng.usize(..2), 2)),
                2 if self.chance(8) => pairs.push((1, 0)),
                _ => {}
            }
        }
        let handshake = |(waiter, helper)| Handshake {
            waiter,
            helper,
            asked: self.name("asked"),
            served: self.name("served"),
            goal: self.name("serve"),
        };
        pairs.into_iter().map(handshake).collect()
    }

    pub fn ask_and_wait(&mut self, handshake: &Handshake, depth: usize) -> String {
        let Handshake {
            helper,
            asked,
            served,
            goal,
            ..
        } = handshake;
        for claim in [served.clone(), format!("{asked} || {served}")] {
            if !self.chance(self.mix.omissions) {
                self.scope.declarations +=
                    &(offer([format!("rely {claim};"), String::new()]) + "\n");
            }
        }
        let before = if self.chance(40) {
            self.node(depth)
        } else {
            String::new()
        };
        let ask = self.simply(&offer_after("true", [format!("{asked}'")]));
        let between = if self.chance(20) {
            self.node(0)
        } else {
            String::new()
        };
        let from = self.maybe(75, format!(" from A{helper}.{goal}"));
        let unless = format!(" unless {}", plain(&self.condition()));
        let unless = self.maybe(self.mix.everyday, unless);
        let mut wait = offer([
            format!("await {served}{unless}{from};"),
            format!("check {served};"),
        ]) + "\n";
        if self.chance(15) {
            let name = self.one_of(&[asked, served]);
            wait = format!(
                "seq_and{} {{\n{wait}}}\n",
                offer_after(&format!(" sync {name}"), [""])
            );
        }
        let pre = offer([format!("pre {served};"), String::new()]);
        let take = format!(
            "do {};\n",
            self.declare("", &format!("{pre}\npost !{served}';\n"))
        );
        let exchange = format!("{ask}{between}{wait}{}", self.maybe(60, take));
        let twice = between.is_empty() && self.chance(15);
        before + &exchange.repeat(1 + usize::from(twice))
    }

    /// The helper's trigger and root, around the `work` that answers a request.
    pub fn helper(&mut self, handshake: &Handshake, work: &str) -> String {
        let Handshake { asked, served, .. } = handshake;
        let (fussy, sync) = (format!("{asked} && {}", plain(&self.atom())), self.sync());
        let (asked, work) = (
            offer_after(&fussy, [asked]),
            format!("seq_and{sync} {{\n{work}}}\n"),
        );
        match self.rng.u8(..20) {
            0..2 => format!("trigger !{served};\n{work}"),
            2..4 => {
                let idle = offer_after("true", ["else"]);
                format!("trigger true;\ncase {{\n{asked} =>\n{work}{idle} => check true;\n}}\n")
            }
            4..6 => {
                let wait = offer([
                    format!("await {};", handshake.asked),
                    "check true;".to_owned(),
                ]);
                format!("seq_and {{\n{wait}\n{work}}}\n")
            }
            6 => work,
            _ => format!("trigger {asked};\n{work}"),
        }
    }

    pub fn serve(&mut self, handshake: &Handshake, depth: usize) -> String {
        let Handshake {
            asked,
            served,
            goal,
            ..
        } = handshake;
        let before = if self.chance(50) {
            self.harmless(depth)
        } else {
            String::new()
        };
        let clears = self.maybe(75, format!(" && !{asked}'"));
        let may_fail = offer_after("gpf true;", [""]);
        let mut plan = format!(
            "do {};\n",
            self.declare("", &format!("post {served}'{clears};\n{may_fail}\n"))
        );
        if self.chance(35) {
            let operator = self.one_of(&["seq_and", "seq_and", "and"]);
            plan = format!(
                "{operator}{} {{\n{}{plan}}}\n",
                self.sync(),
                self.harmless(0)
            );
        }
        let mut after = if self.chance(35) {
            self.node(depth)
        } else {
            String::new()
        };
        if self.chance(12) {
            let undone = self.one_of(&[format!("!{served}'"), format!("!{asked}'")]);
            after += &self.simply(&offer_after(&undone, ["true"]));
        }
        format!(
            "{before}{}{}goal {goal}: {served}\n{plan}{after}",
            self.marked_ns(),
            self.maybe(20, "lazy ")
        )
    }
}

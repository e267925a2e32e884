//! What stands beside the verdict: what it is about, what it rests on, and what is still open.

use gdt_engine::Verdict;
use gdt_engine::internal::core::print;
use gdt_engine::internal::report::FoundFact;

use super::Page;
use super::html::{badge, code, comment, list, section, sentences, with_code};
use super::runs::Shown;
use crate::pictures::text::markup;

const TERMS: &str = "<dl>
<dt>Fault</dt><dd>Something that must not happen, such as a false <code>pre</code> or claim, a value outside its type, a deadlock or an endless loop.</dd>
<dt>Obligation</dt><dd>A formula whose proof rules out one fault at one place.</dd>
<dt>NS</dt><dd>Necessarily satisfiable: the goal is shown never to fail. Any other goal may fail, and that is no fault.</dd>
<dt>GPF</dt><dd>Guaranteed property on failure: what holds when a goal or an action has failed.</dd>
<dt>Context</dt><dd>What holds whenever a goal begins.</dd>
<dt><code>x'</code></dt><dd>The value of <code>x</code> afterwards.</dd>
</dl>
";

impl Page<'_> {
    pub fn summary(&self, runs: &[Shown]) -> String {
        let report = self.report;
        let verdict = badge(report.verdict, &format!(" {}", report.summary()));
        let sections = [
            section("parameters", "Parameters", &self.parameters()),
            section("assumptions", "Assumptions", &self.assumptions()),
            section("methods", "What each method proved", &self.methods()),
            section("terms", "Terms", TERMS),
        ];
        format!(
            "<p id=\"verdict\">{verdict}</p>\n{}{}<div class=\"columns\">\n<div>{}{}{}</div>\n<div>{}{}</div>\n</div>\n",
            self.meaning(runs),
            section("open", "Not proved", &self.open(runs)),
            section("claims", "Claims", &self.claims()),
            sections[0],
            sections[1],
            sections[2..].concat(),
            comment(&self.design.doc),
        )
    }

    fn meaning(&self, runs: &[Shown]) -> String {
        let report = self.report;
        let meaning = match report.verdict {
            Verdict::Proved => {
                "The claims below hold for the parameters below, if the assumptions do."
            }
            _ if !runs.is_empty() => "The design is wrong: a failing run is shown below.",
            _ if report.searched => {
                "A search found no failing run, so the design may still be right."
            }
            _ => "No search for a failing run was made, so the design may be right or wrong.",
        };
        let mut notes = vec![meaning.to_owned()];
        if !self.inferred.fixed.is_empty() {
            let fixed = self.inferred.fixed.join(", ");
            notes.push(format!("This covers only `{fixed}`, as `--set` asked."));
        }
        let unchecked = report.unchecked_trees.iter();
        let unchecked =
            unchecked.map(|it| format!("`{}` ({})", it.name, self.source.place(it.span)));
        if let trees @ [_, ..] = &Vec::from_iter(unchecked)[..] {
            let trees = trees.join(", ");
            notes.push(format!(
                "The verdict says nothing of a tree that no agent runs. Not checked: {trees}."
            ));
        }
        notes.extend(
            report
                .limits
                .iter()
                .map(|it| format!("A limit was met: {it}.")),
        );
        notes.extend(self.warnings.iter().chain(&report.warnings).map(|it| {
            let place = self.source.place(it.labels[0].span);
            format!("Warning, {place}: {}.", it.message)
        }));
        (notes.iter().map(|it| format!("<p>{}</p>\n", with_code(it)))).collect()
    }

    fn open(&self, runs: &[Shown]) -> String {
        let link = |position: usize| format!("<a href=\"#run-{}\">failing run</a>", position + 1);
        let mut items = Vec::new();
        for (position, obligation) in self.report.obligations.iter().enumerate() {
            let Some(open) = &obligation.open else {
                continue;
            };
            let mut item = format!(
                "{} <a href=\"#obligation-{position}\">{}</a>: not shown that {}.",
                badge(obligation.status, ""),
                markup(&obligation.id),
                with_code(&open.statement)
            );
            for part in open.counterexample.iter().flat_map(|it| &it.false_parts) {
                let (quote, what) = (self.source.quote(part.span), with_code(&part.message));
                item += &format!(
                    " In the counterexample, {}.",
                    what.replacen("this", &quote, 1)
                );
            }
            let run = runs.iter().position(|it| it.obligation == Some(position));
            item.extend(run.map(|run| format!(" See the {}.", link(run))));
            items.push((obligation.status, item));
        }
        let is_listed = |run: &Shown| {
            let obligation = run.obligation.map(|at| &self.report.obligations[at]);
            obligation.is_some_and(|it| it.open.is_some())
        };
        for (position, run) in runs.iter().enumerate().filter(|it| !is_listed(it.1)) {
            let (mark, message) = (badge(Verdict::Failed, ""), with_code(&run.why.message));
            let item = format!("{mark} {message}. See the {}.", link(position));
            items.push((Verdict::Failed, item));
        }
        let properties = self.report.properties.iter();
        for property in properties.filter(|it| it.verdict == Verdict::Unknown) {
            let (mark, name) = (badge(Verdict::Unknown, ""), code(&property.name));
            let item = format!("{mark} {name} is neither proved nor refuted.");
            items.push((Verdict::Unknown, item));
        }
        items.sort_by_key(|(status, _)| std::cmp::Reverse(*status));
        list("marked", items.into_iter().map(|(_, item)| item))
    }

    fn parameters(&self) -> String {
        let design = self.design;
        let parameters = design.params.iter().map(|it| {
            let declared = code(&format!("{}: {}", it.name.text, print::ty(design, &it.ty)));
            match &it.fixed {
                Some(value) => {
                    let value = code(&print::value(design, value));
                    format!("{declared}: <b>only {value}</b>, by <code>--set</code>")
                }
                None if design.assumptions.is_empty() => format!("{declared}: every value"),
                None => format!("{declared}: every value that <code>assume</code> allows"),
            }
        });
        let assumed = design.assumptions.iter();
        let assumed = assumed.map(|it| {
            self.source
                .quote(self.source.declaration("assume", it.span))
        });
        list("sentences", parameters.chain(assumed))
    }

    fn assumptions(&self) -> String {
        let report = self.report;
        let mut text = sentences(&report.assumptions[..report.common_assumptions]);
        let mut agents = report.agents.iter().filter(|it| !it.assumptions.is_empty());
        if report.is_free_of_faults {
            let pointer = "<p>Each agent's own are with its claim, above.</p>\n";
            text.extend(agents.next().map(|_| pointer));
            return text;
        }
        for agent in agents {
            let (name, own) = (markup(&agent.name), sentences(&agent.assumptions));
            text += &format!("<h3>For {name}</h3>\n{own}");
        }
        text
    }

    fn methods(&self) -> String {
        let report = self.report;
        let methods = Vec::from_iter(report.methods.iter().map(|it| it.sentence()));
        let fact = |it: &FoundFact| {
            let place = it
                .node
                .map(|node| self.source.place(self.design[node].span));
            let place = place.map(|it| format!(", {}", markup(&it)));
            format!(
                "for {}{}: {}",
                markup(&it.owner),
                place.unwrap_or_default(),
                code(&it.text)
            )
        };
        match list("sentences", report.found.iter().map(fact)) {
            none if none.is_empty() => sentences(&methods),
            found => sentences(&methods) + "<h3>Found and checked by gdt</h3>\n" + &found,
        }
    }
}

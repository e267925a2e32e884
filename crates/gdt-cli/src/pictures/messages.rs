//! Who talks to whom.

use gdt_engine::Verdict;
use gdt_engine::internal::core::traffic::{Message, Traffic};

use super::text::wrap;
use super::{Edge, Figure, Graph, Picture, Shape};

pub fn picture(traffic: &Traffic) -> Picture {
    let mut graph = Graph::default();
    for agent in &traffic.agents {
        graph.add(Figure {
            body: Vec::from_iter(agent.is_family.then(|| "a family".into())),
            tooltip: agent.name.doc.clone(),
            ..Figure::new(Shape::Rounded, &agent.name.text)
        });
    }
    traffic
        .messages
        .iter()
        .for_each(|message| add(&mut graph, message));
    let legend = if graph.edges.iter().any(|edge| edge.is_wrong) {
        vec!["dashed, with ✗: an orphan, or a declaration that does not match".into()]
    } else {
        Vec::from_iter(
            graph
                .edges
                .is_empty()
                .then(|| "the design has no messages or events".into()),
        )
    };
    Picture {
        title: "Messages".into(),
        graphs: vec![graph],
        legend,
    }
}

fn add(graph: &mut Graph, message: &Message) {
    let mut links: Vec<(Option<usize>, Option<usize>)> = Vec::new();
    for sender in &message.senders {
        links.extend(sender.to.iter().map(|&to| (Some(sender.agent), Some(to))));
        links.extend(sender.to.is_empty().then_some((Some(sender.agent), None)));
    }
    for receiver in &message.receivers {
        if message.from_world || links.iter().all(|link| link.1 != Some(receiver.agent)) {
            links.push((None, Some(receiver.agent)));
        }
    }
    links.extend(links.is_empty().then_some((None, None)));
    for (from, to) in links {
        let sender = message
            .senders
            .iter()
            .find(|sender| Some(sender.agent) == from);
        let receiver = message
            .receivers
            .iter()
            .find(|receiver| Some(receiver.agent) == to);
        let flaws = [
            (receiver.is_none_or(|it| !it.sent), "never sent"),
            (receiver.is_some_and(|it| !it.handled), "not handled"),
            (sender.is_some_and(|it| !it.declared), "not in `sends`"),
            (receiver.is_some_and(|it| !it.declared), "not in `receives`"),
        ];
        let flaws = Vec::from_iter(
            flaws
                .iter()
                .filter(|flaw| flaw.0)
                .map(|flaw| format!("✗ {}", flaw.1)),
        );
        let is_posted = message.from_world && from.is_none();
        let from =
            from.or_else(|| is_posted.then(|| graph.add(Figure::new(Shape::Dashed, "the world"))));
        let [from, to] = [from, to].map(|end| {
            end.unwrap_or_else(|| {
                graph.add(Figure {
                    status: Some(Verdict::Failed),
                    ..Figure::new(Shape::Dashed, "nobody")
                })
            })
        });
        graph.edges.push(Edge {
            from,
            to,
            is_wrong: !flaws.is_empty(),
            label: [label(message), flaws].concat(),
        });
    }
}

fn label(message: &Message) -> Vec<String> {
    let (kind, name) = (
        message.performative.as_deref().unwrap_or("event"),
        &message.name.text,
    );
    let mut lines = wrap(&match message.fields.is_empty() {
        true => format!("{kind} {name}"),
        false => format!("{kind} {name}({})", message.fields.join(", ")),
    });
    for (keyword, value) in [
        ("ontology", &message.ontology),
        ("language", &message.language),
    ] {
        lines.extend(
            value
                .iter()
                .flat_map(|value| wrap(&format!("{keyword} {value}"))),
        );
    }
    lines
}

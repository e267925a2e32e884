//! DOT and Mermaid, for tools that lay a graph out themselves.

use gdt_engine::Verdict;

use super::svg::colours;
use super::text::visible;
use super::{Figure, Picture, Shape, status_words};

/// A figure's lines, with its marks on the first.
fn lines(figure: &Figure) -> Vec<String> {
    let mut lines = [&figure.head[..], &figure.body].concat();
    if let Some(first) = lines.first_mut() {
        first.insert_str(0, if figure.is_lazy { "(L) " } else { "" });
        first.extend(
            figure
                .status
                .iter()
                .flat_map(|&status| [" ", status_words(status).1]),
        );
    }
    lines
}

fn dot_string(lines: &[String]) -> String {
    // Graphviz reads entities in a label, as well as escapes.
    let escaped = |line: &String| {
        visible(line)
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
            .replace('\n', "\\n")
    };
    format!(
        "\"{}\"",
        Vec::from_iter(lines.iter().map(escaped)).join("\\n")
    )
}

pub fn dot(picture: &Picture) -> String {
    let mut text = String::from(
        "digraph gdt {\n  graph [fontname=monospace];\n  node [fontname=monospace, shape=box];\n  edge [fontname=monospace];\n",
    );
    for (panel, graph) in picture.graphs.iter().enumerate() {
        text += &format!(
            "  subgraph cluster_{panel} {{\n    label={};\n",
            dot_string(std::slice::from_ref(&graph.title))
        );
        for (position, figure) in graph.figures.iter().enumerate() {
            let mut attributes = vec![format!("label={}", dot_string(&lines(figure)))];
            attributes.push(
                match figure.shape {
                    Shape::Box => "style=filled",
                    Shape::Rounded => "style=\"rounded,filled\"",
                    Shape::Dashed => "style=\"dashed,filled\"",
                    Shape::Bare => "shape=plaintext",
                    Shape::Dot | Shape::Bar => "shape=point",
                }
                .into(),
            );
            let (stroke, fill) = figure.status.map_or(("black", "white"), colours);
            attributes.extend(
                (!matches!(figure.shape, Shape::Dot | Shape::Bar))
                    .then(|| format!("color=\"{stroke}\", fillcolor=\"{fill}\"")),
            );
            attributes.extend(figure.is_double.then(|| "peripheries=2".into()));
            attributes.extend(
                figure
                    .tooltip
                    .as_ref()
                    .map(|tip| format!("tooltip={}", dot_string(std::slice::from_ref(tip)))),
            );
            text += &format!("    n{panel}_{position} [{}];\n", attributes.join(", "));
        }
        for edge in &graph.edges {
            let arrow = if graph.is_tree {
                ", arrowhead=none"
            } else {
                ""
            };
            let wrong = if edge.is_wrong {
                ", style=dashed, color=red, fontcolor=red"
            } else {
                ""
            };
            text += &format!(
                "    n{panel}_{} -> n{panel}_{} [label={}{arrow}{wrong}];\n",
                edge.from,
                edge.to,
                dot_string(&edge.label)
            );
        }
        text += "  }\n";
    }
    text + "}\n"
}

/// Mermaid reads Markdown, HTML and icons in a label, so nearly every sign is written by its number.
fn mermaid_string(lines: &[String]) -> String {
    let escaped = |line: &String| {
        let letters = Vec::from_iter(visible(line).chars());
        let is_inside_word = |at: usize| {
            at > 0
                && letters[at - 1].is_alphanumeric()
                && letters
                    .get(at + 1)
                    .is_some_and(|next| next.is_alphanumeric())
        };
        let letter = |(at, &c): (usize, &char)| match c.is_alphanumeric()
            || " ,✓✗".contains(c)
            || c == '_' && is_inside_word(at)
        {
            true => c.to_string(),
            false => format!("#{};", u32::from(c)),
        };
        String::from_iter(letters.iter().enumerate().map(letter))
    };
    match Vec::from_iter(lines.iter().map(escaped)).join("<br/>") {
        text if text.is_empty() => "\" \"".into(),
        text => format!("\"{text}\""),
    }
}

pub fn mermaid(picture: &Picture) -> String {
    let mut text = String::from("flowchart TD\n  classDef bare fill:none,stroke:none\n");
    for status in [Verdict::Proved, Verdict::Failed, Verdict::Unknown] {
        let (stroke, fill) = colours(status);
        text += &format!(
            "  classDef {} fill:{fill},stroke:{stroke},color:#1f2328\n",
            status_words(status).0
        );
    }
    for (panel, graph) in picture.graphs.iter().enumerate() {
        text += &format!(
            "  subgraph g{panel} [{}]\n    direction TB\n",
            mermaid_string(std::slice::from_ref(&graph.title))
        );
        for (position, figure) in graph.figures.iter().enumerate() {
            let (open, close) = match figure.shape {
                _ if figure.is_double => ("[[", "]]"),
                Shape::Box | Shape::Bare | Shape::Dashed => ("[", "]"),
                Shape::Rounded => ("(", ")"),
                Shape::Dot | Shape::Bar => ("((", "))"),
            };
            let class = figure
                .status
                .map(|status| status_words(status).0)
                .or((figure.shape == Shape::Bare).then_some("bare"));
            let class = class.map(|class| format!(":::{class}")).unwrap_or_default();
            text += &format!(
                "    n{panel}_{position}{open}{}{close}{class}\n",
                mermaid_string(&lines(figure))
            );
        }
        for edge in &graph.edges {
            let link = if graph.is_tree {
                "---"
            } else if edge.is_wrong {
                "-.->"
            } else {
                "-->"
            };
            let label = if edge.label.is_empty() {
                String::new()
            } else {
                format!("|{}|", mermaid_string(&edge.label))
            };
            text += &format!(
                "    n{panel}_{} {link}{label} n{panel}_{}\n",
                edge.from, edge.to
            );
        }
        text += "  end\n";
    }
    text
}

//! SVG. Its text is in a font of fixed width, so that sizes are known without one at hand.
//!
//! Colours are given twice: as attributes for simple viewers, and as CSS that also has a dark mode.

use gdt_engine::Verdict;

use super::text::{columns, markup};
use super::{
    Edge, Figure, Graph, Layout, Picture, Point, Shape, Size, layered, status_words, tidy,
};

const STYLE: &str = include_str!("picture.css");
const FONT: &str = "'DejaVu Sans Mono', Menlo, Consolas, 'Liberation Mono', monospace";
/// A column and a line of the font at 12 pixels.
const COLUMN: f64 = 7.3;
const LINE: f64 = 16.0;
const MARGIN: f64 = 20.0;
/// The room at each side of a figure for `L` and the mark of its status.
const MARK: f64 = 14.0;
const INK: &str = "#1f2328";
const GREY: &str = "#6a737d";

/// The error is the title of a graph that is too large to lay out.
pub fn svg(picture: &Picture) -> Result<String, String> {
    let (mut body, mut width, mut y) = (String::new(), 0.0_f64, MARGIN);
    let mut caption = |body: &mut String, y: &mut f64, text: &String, style: &str| {
        *body += &format!(
            "<text x=\"{MARGIN}\" y=\"{:.0}\" {style}>{}</text>\n",
            *y + 12.0,
            markup(text)
        );
        width = width.max(text_size(std::slice::from_ref(text)).width);
        *y += LINE;
    };
    let mut widest = 0.0_f64;
    for graph in &picture.graphs {
        let figures = Vec::from_iter(graph.figures.iter().map(figure_size));
        let labels = Vec::from_iter(graph.edges.iter().map(label_size));
        let layout = match graph.is_tree {
            true => tidy::layout(graph, &figures, &labels),
            false => {
                layered::layout(graph, &figures, &labels).ok_or_else(|| graph.title.clone())?
            }
        };
        if !graph.title.is_empty() {
            caption(&mut body, &mut y, &graph.title, "font-weight=\"bold\"");
            y += LINE;
        }
        body += &format!(
            "<g transform=\"translate({MARGIN} {y:.0})\" text-anchor=\"middle\">\n{}</g>\n",
            panel(graph, &layout)
        );
        (widest, y) = (
            widest.max(layout.size.width),
            y + layout.size.height + 2.0 * MARGIN,
        );
    }
    for line in &picture.legend {
        caption(&mut body, &mut y, line, "opacity=\"0.75\"");
    }
    let (width, height) = (
        (width.max(widest) + 2.0 * MARGIN).ceil(),
        (y + MARGIN).ceil(),
    );
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"gdt\" role=\"img\" width=\"{width}\" height=\"{height}\" \
        viewBox=\"0 0 {width} {height}\" font-family=\"{FONT}\" font-size=\"12\" fill=\"{INK}\">\n\
        <title>{}</title>\n<style>\n{STYLE}</style>\n\
        <rect class=\"paper\" width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n",
        markup(&picture.title)
    ))
}

fn text_size(lines: &[String]) -> Size {
    Size {
        width: columns(lines) as f64 * COLUMN,
        height: lines.len() as f64 * LINE,
    }
}

fn label_size(edge: &Edge) -> Size {
    let Size { width, height } = text_size(&edge.label);
    match edge.label.is_empty() {
        true => Size::default(),
        false => Size {
            width: width + 8.0,
            height: height + 2.0,
        },
    }
}

fn figure_size(figure: &Figure) -> Size {
    let (head, body) = (text_size(&figure.head), text_size(&figure.body));
    let marks = if figure.is_lazy || figure.status.is_some() {
        2.0 * MARK
    } else {
        0.0
    };
    let (across, down) = match figure.shape {
        Shape::Dot => (10.0, 10.0),
        Shape::Bar => (72.0, 5.0),
        Shape::Bare => (8.0, 2.0),
        _ if figure.is_double => (28.0, 18.0),
        _ => (22.0, 12.0),
    };
    Size {
        width: (head.width + marks).max(body.width) + across,
        height: head.height + body.height + down,
    }
}

fn panel(graph: &Graph, layout: &Layout) -> String {
    let wrong = |edge: &Edge| if edge.is_wrong { " wrong" } else { "" };
    let mut text = String::new();
    for (edge, points) in graph.edges.iter().zip(&layout.paths) {
        text += &format!(
            "<g class=\"edge{}\">{}</g>\n",
            wrong(edge),
            link(edge, points, graph.is_tree)
        );
    }
    for (edge, &at) in graph
        .edges
        .iter()
        .zip(&layout.labels)
        .filter(|pair| !pair.0.label.is_empty())
    {
        let (paper, words) = (
            rectangle(at, label_size(edge), "fill=\"#fff\""),
            lines(at, &[], &edge.label),
        );
        text += &format!("<g class=\"label{}\">{paper}{words}</g>\n", wrong(edge));
    }
    text.extend(
        graph
            .figures
            .iter()
            .zip(&layout.figures)
            .map(|(one, &at)| figure(one, at)),
    );
    text
}

fn link(edge: &Edge, points: &[Point], is_tree: bool) -> String {
    let mut points = points.to_vec();
    points.dedup_by(|a, b| (a.0 - b.0).abs() + (a.1 - b.1).abs() < 0.05);
    let mut path = format!("M{:.1} {:.1}", points[0].0, points[0].1);
    for pair in points.windows(2) {
        let ((from_x, from_y), (x, y)) = (pair[0], pair[1]);
        let middle = (from_y + y) / 2.0;
        path += &match is_tree || (x - from_x).abs() < 0.05 {
            true => format!("L{x:.1} {y:.1}"),
            false => format!("C{from_x:.1} {middle:.1} {x:.1} {middle:.1} {x:.1} {y:.1}"),
        };
    }
    let (colour, dashes) = if edge.is_wrong {
        (colours(Verdict::Failed).0, " stroke-dasharray=\"5 3\"")
    } else {
        (GREY, "")
    };
    let line =
        format!("<path class=\"link\" d=\"{path}\" fill=\"none\" stroke=\"{colour}\"{dashes}/>");
    match points[..] {
        [.., (_, before), (x, y)] if !is_tree => {
            let back = 7.0_f64.copysign(before - y);
            format!(
                "{line}<path class=\"arrow\" d=\"M{x:.1} {y:.1}l-3.5 {back}h7z\" fill=\"{colour}\"/>"
            )
        }
        _ => line,
    }
}

/// Of the outline, and of what it holds.
pub fn colours(status: Verdict) -> (&'static str, &'static str) {
    match status {
        Verdict::Proved => ("#1a7f37", "#e6f6ea"),
        Verdict::Failed => ("#c01c28", "#ffebe9"),
        Verdict::Unknown => ("#8a5a00", "#fff6d6"),
    }
}

fn figure(figure: &Figure, at: Point) -> String {
    let size = figure_size(figure);
    let (stroke, fill) = figure.status.map_or((GREY, "#f6f8fa"), colours);
    let outline = |size, radius: u8, more: &str| {
        rectangle(
            at,
            size,
            &format!("rx=\"{radius}\" fill=\"{fill}\" stroke=\"{stroke}\"{more}"),
        )
    };
    let mut text = figure
        .tooltip
        .iter()
        .map(|tip| format!("<title>{}</title>", markup(tip)))
        .collect::<String>();
    text += &match figure.shape {
        Shape::Box => outline(size, 0, ""),
        Shape::Rounded => outline(size, 12, ""),
        Shape::Dashed => outline(size, 0, " stroke-dasharray=\"5 3\""),
        Shape::Bar => rectangle(at, size, &format!("class=\"bar\" rx=\"2\" fill=\"{GREY}\"")),
        Shape::Bare => rectangle(at, size, "fill=\"#fff\""),
        Shape::Dot => format!(
            "<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"5\" fill=\"{GREY}\"/>",
            at.0, at.1
        ),
    };
    if figure.is_double {
        text += &outline(
            Size {
                width: size.width - 6.0,
                height: size.height - 6.0,
            },
            9,
            "",
        );
    }
    text += &lines(at, &figure.head, &figure.body);
    let (reach, y) = (
        size.width / 2.0 - MARK,
        first_baseline(at, figure.head.len() + figure.body.len()),
    );
    if figure.is_lazy {
        text += &format!(
            "<text class=\"lazy\" x=\"{:.1}\" y=\"{y:.1}\" font-style=\"italic\">L</text>",
            at.0 - reach
        );
    }
    let words = figure.status.map(status_words);
    if let Some((_, mark)) = words {
        text += &format!(
            "<text class=\"mark\" x=\"{:.1}\" y=\"{y:.1}\" fill=\"{stroke}\" font-weight=\"bold\">{mark}</text>",
            at.0 + reach
        );
    }
    let class = words
        .map(|words| words.0)
        .or((figure.shape == Shape::Bare).then_some("bare"));
    format!(
        "<g class=\"{}\">{text}</g>\n",
        ["figure", class.unwrap_or_default()].join(" ").trim_end()
    )
}

fn rectangle((x, y): Point, Size { width, height }: Size, style: &str) -> String {
    let (x, y) = (x - width / 2.0, y - height / 2.0);
    format!("<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" {style}/>")
}

fn first_baseline(at: Point, lines: usize) -> f64 {
    at.1 - lines as f64 * LINE / 2.0 + 12.0
}

fn lines(at: Point, bold: &[String], plain: &[String]) -> String {
    let first = first_baseline(at, bold.len() + plain.len());
    let line = |(position, text): (usize, &String)| {
        let weight = if position < bold.len() {
            " font-weight=\"bold\""
        } else {
            ""
        };
        format!(
            "<text x=\"{:.1}\" y=\"{:.1}\"{weight}>{}</text>",
            at.0,
            first + position as f64 * LINE,
            markup(text)
        )
    };
    bold.iter().chain(plain).enumerate().map(line).collect()
}

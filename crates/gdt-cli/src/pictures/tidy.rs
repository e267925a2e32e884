//! Trees, laid out as in "Tidier Drawings of Trees" by Reingold and Tilford, for boxes of any size.

use super::{Graph, Layout, Size};

const SIBLING_GAP: f64 = 18.0;
const ROW_GAP: f64 = 24.0;
const LABEL_GAP: f64 = 12.0;

/// For each level of a subtree, its left and right ends, seen from the root's centre.
type Contour = Vec<(f64, f64)>;

/// `figures` and `labels` are sizes. An edge's label stands above its child.
pub fn layout(graph: &Graph, figures: &[Size], labels: &[Size]) -> Layout {
    let count = figures.len();
    let (mut children, mut above, mut depths) = (
        vec![Vec::new(); count],
        vec![Size::default(); count],
        vec![0; count],
    );
    for (edge, label) in graph.edges.iter().zip(labels) {
        children[edge.from].push(edge.to);
        above[edge.to] = *label;
    }
    let (mut contours, mut xs) = (vec![Contour::new(); count], vec![0.0; count]);
    for node in (0..count).rev() {
        let below = pack(&children[node], &mut contours, &mut xs);
        let half = figures[node].width.max(above[node].width) / 2.0;
        contours[node] = [(-half, half)].into_iter().chain(below).collect();
    }
    let (left, right) = contours[0].iter().fold((0.0_f64, 0.0_f64), |ends, level| {
        (ends.0.min(level.0), ends.1.max(level.1))
    });
    xs[0] = -left;
    // For each level, the height of its labels and that of its figures.
    let mut bands = vec![(0.0_f64, 0.0_f64); contours[0].len()];
    for node in 0..count {
        for &child in &children[node] {
            (xs[child], depths[child]) = (xs[node] + xs[child], depths[node] + 1);
        }
        let label = if above[node].height > 0.0 {
            above[node].height + LABEL_GAP
        } else {
            0.0
        };
        let band = &mut bands[depths[node]];
        *band = (band.0.max(label), band.1.max(figures[node].height));
    }
    let mut tops = vec![0.0];
    for (label, figure) in &bands {
        tops.push(tops[tops.len() - 1] + label + figure + ROW_GAP);
    }
    let top = |node: usize| tops[depths[node]] + bands[depths[node]].0;
    let path = |from: usize, to: usize| {
        let bus = tops[depths[to]] - ROW_GAP / 2.0;
        vec![
            (xs[from], top(from) + figures[from].height),
            (xs[from], bus),
            (xs[to], bus),
            (xs[to], top(to)),
        ]
    };
    Layout {
        size: Size {
            width: right - left,
            height: tops[bands.len()] - ROW_GAP,
        },
        figures: (0..count)
            .map(|node| (xs[node], top(node) + figures[node].height / 2.0))
            .collect(),
        labels: graph
            .edges
            .iter()
            .map(|edge| {
                (
                    xs[edge.to],
                    top(edge.to) - LABEL_GAP - above[edge.to].height / 2.0,
                )
            })
            .collect(),
        paths: graph
            .edges
            .iter()
            .map(|edge| path(edge.from, edge.to))
            .collect(),
    }
}

/// Puts siblings as close as their contours allow, centred on 0, and gives their joint contour.
fn pack(siblings: &[usize], contours: &mut [Contour], xs: &mut [f64]) -> Contour {
    let mut joint = Contour::new();
    for &sibling in siblings {
        let contour = std::mem::take(&mut contours[sibling]);
        let needs = joint
            .iter()
            .zip(&contour)
            .map(|(placed, next)| placed.1 + SIBLING_GAP - next.0);
        let x = needs.fold(0.0, f64::max);
        for (level, (left, right)) in contour.into_iter().enumerate() {
            match joint.get_mut(level) {
                Some(ends) => ends.1 = right + x,
                None => joint.push((left + x, right + x)),
            }
        }
        xs[sibling] = x;
    }
    let middle = siblings.last().map_or(0.0, |&last| xs[last] / 2.0);
    siblings.iter().for_each(|&sibling| xs[sibling] -= middle);
    joint
        .into_iter()
        .map(|(left, right)| (left - middle, right - middle))
        .collect()
}

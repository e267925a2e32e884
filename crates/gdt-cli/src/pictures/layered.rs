//! Graphs in layers, after "Methods for Visual Understanding of Hierarchical System Structures" by
//! Sugiyama, Tagawa and Toda.
//!
//! Figures take the even rows and labels the odd ones, and an edge has a place of its own in each
//! row that it passes. It bends only between rows, so nothing overlaps and no edge crosses a box.

use super::{Graph, Layout, Point, Size};

const GAP: f64 = 16.0;
const ROW_GAP: f64 = 26.0;
const SWEEPS: usize = 24;
const MOST_ITEMS: usize = 200_000;

/// A figure, a label, or a place where an edge passes a row.
struct Item {
    size: Size,
    row: usize,
    x: f64,
    /// Its neighbours in the row above, and in the row below.
    links: [Vec<usize>; 2],
}

/// `None` if the graph is too large.
pub fn layout(graph: &Graph, figures: &[Size], labels: &[Size]) -> Option<Layout> {
    let item = |size, row| Item {
        size,
        row,
        x: 0.0,
        links: Default::default(),
    };
    let mut items = Vec::from_iter(
        figures
            .iter()
            .zip(ranks(graph))
            .map(|(size, rank)| item(*size, 2 * rank)),
    );
    // Each edge as its items from source to target. The second is its label.
    let mut chains = Vec::new();
    for (edge, label) in graph.edges.iter().zip(labels) {
        let (from, to) = (items[edge.from].row, items[edge.to].row);
        let rows: Vec<usize> = match from.cmp(&to) {
            std::cmp::Ordering::Less => (from + 1..to).collect(),
            std::cmp::Ordering::Equal => vec![from + 1],
            std::cmp::Ordering::Greater => (to + 1..from).rev().collect(),
        };
        let first = items.len();
        items.extend(rows.into_iter().map(|row| item(Size::default(), row)));
        items[first].size = *label;
        let chain = Vec::from_iter(
            [edge.from]
                .into_iter()
                .chain(first..items.len())
                .chain([edge.to]),
        );
        for pair in chain.windows(2) {
            let goes_down = items[pair[0]].row < items[pair[1]].row;
            items[pair[0]].links[usize::from(goes_down)].push(pair[1]);
            items[pair[1]].links[usize::from(!goes_down)].push(pair[0]);
        }
        chains.push(chain);
        (items.len() <= MOST_ITEMS).then_some(())?;
    }
    let rows = ordered_rows(&mut items);
    spread(&mut items, &rows, figures.len());
    straighten(&mut items, &rows, &chains);
    Some(drawn(&items, &rows, &chains, figures.len()))
}

/// Each figure's layer: the longest path to it, without the edges that close a cycle.
fn ranks(graph: &Graph) -> Vec<usize> {
    let mut next = vec![Vec::new(); graph.figures.len()];
    graph
        .edges
        .iter()
        .for_each(|edge| next[edge.from].push(edge.to));
    let (mut seen, mut finished) = (vec![false; next.len()], Vec::new());
    for root in 0..next.len() {
        let mut path =
            Vec::from_iter((!std::mem::replace(&mut seen[root], true)).then_some((root, 0)));
        while let Some((node, done)) = path.pop() {
            let Some(&target) = next[node].get(done) else {
                finished.push(node);
                continue;
            };
            path.push((node, done + 1));
            path.extend((!std::mem::replace(&mut seen[target], true)).then_some((target, 0)));
        }
    }
    let (mut ranks, mut is_ranked) = (vec![0; next.len()], vec![false; next.len()]);
    for &node in finished.iter().rev() {
        is_ranked[node] = true;
        for &target in next[node].iter().filter(|&&target| !is_ranked[target]) {
            ranks[target] = ranks[target].max(ranks[node] + 1);
        }
    }
    ranks
}

fn mean(items: &[Item], some: impl IntoIterator<Item = usize>) -> Option<f64> {
    let (sum, count) = some.into_iter().fold((0.0, 0.0), |(sum, count), at| {
        (sum + items[at].x, count + 1.0)
    });
    (count > 0.0).then(|| sum / count)
}

/// Sorts each row by its items' neighbours, down and up in turn, and keeps the best order.
fn ordered_rows(items: &mut [Item]) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); items.iter().map(|item| item.row + 1).max().unwrap_or(0)];
    for (at, item) in items.iter_mut().enumerate() {
        item.x = rows[item.row].len() as f64;
        rows[item.row].push(at);
    }
    let mut best = (usize::MAX, Vec::new());
    for sweep in 0..SWEEPS {
        let (side, count) = (sweep % 2, rows.len());
        for row in (0..count).map(|row| if side == 0 { row } else { count - 1 - row }) {
            let key = |at: usize| {
                mean(items, items[at].links[side].iter().copied()).unwrap_or(items[at].x)
            };
            let mut keyed = Vec::from_iter(rows[row].iter().map(|&at| (key(at), at)));
            // Now and then ties go the other way, which gets out of a poor order.
            if sweep % 4 >= 2 {
                keyed.reverse();
            }
            keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (position, (_, at)) in keyed.into_iter().enumerate() {
                (rows[row][position], items[at].x) = (at, position as f64);
            }
        }
        let crossings = rows.iter().map(|row| crossings(items, row)).sum();
        if crossings < best.0 {
            best = (crossings, rows.clone());
        }
    }
    best.1
}

/// Between this row and the next.
fn crossings(items: &[Item], row: &[usize]) -> usize {
    let (mut ends, mut count) = (Vec::new(), 0);
    for &at in row {
        let mut targets = Vec::from_iter(
            items[at].links[1]
                .iter()
                .map(|&target| items[target].x as usize),
        );
        targets.sort_unstable();
        for target in targets {
            let place = ends.partition_point(|&end| end <= target);
            count += ends.len() - place;
            ends.insert(place, target);
        }
    }
    count
}

/// Moves each item as near to its neighbours as the order and the widths allow.
fn spread(items: &mut [Item], rows: &[Vec<usize>], figures: usize) {
    items.iter_mut().for_each(|item| item.x = 0.0);
    for row in (0..SWEEPS).flat_map(|_| rows.iter().chain(rows.iter().rev())) {
        // Runs of items that touch, each with its weight, its weighted wishes and its length.
        let (mut runs, mut offsets, mut edge) = (Vec::<(f64, f64, usize)>::new(), Vec::new(), 0.0);
        for &at in row {
            let item = &items[at];
            offsets.push(edge + item.size.width / 2.0);
            edge += item.size.width + GAP;
            let wish = mean(items, item.links.iter().flatten().copied()).unwrap_or(item.x);
            let weight = if at < figures { 1.0 } else { 2.0 };
            let mut run = (weight, weight * (wish - offsets[offsets.len() - 1]), 1);
            while let Some(last) = runs.pop_if(|last| last.1 / last.0 > run.1 / run.0) {
                run = (last.0 + run.0, last.1 + run.1, last.2 + run.2);
            }
            runs.push(run);
        }
        let shifts = runs
            .iter()
            .flat_map(|run| std::iter::repeat_n(run.1 / run.0, run.2));
        for ((&at, offset), shift) in row.iter().zip(offsets).zip(shifts) {
            items[at].x = offset + shift;
        }
    }
}

/// Moves each long edge into as few columns as the items beside it allow.
fn straighten(items: &mut [Item], rows: &[Vec<usize>], chains: &[Vec<usize>]) {
    let mut beside = vec![[None; 2]; items.len()];
    for pair in rows.iter().flat_map(|row| row.windows(2)) {
        (beside[pair[0]][1], beside[pair[1]][0]) = (Some(pair[1]), Some(pair[0]));
    }
    for chain in (0..3).flat_map(|_| chains) {
        let mut rest = &chain[1..chain.len() - 1];
        while !rest.is_empty() {
            let (mut low, mut high, mut count) = (f64::MIN, f64::MAX, 0);
            for &at in rest {
                let reach =
                    |other: usize| (items[other].size.width + items[at].size.width) / 2.0 + GAP;
                let left =
                    beside[at][0].map_or(low, |other| low.max(items[other].x + reach(other)));
                let right =
                    beside[at][1].map_or(high, |other| high.min(items[other].x - reach(other)));
                if left > right + 0.01 && count > 0 {
                    break;
                }
                (low, high, count) = (left, right, count + 1);
            }
            let (column, later) = rest.split_at(count);
            let x = mean(items, column.iter().copied())
                .unwrap_or(low)
                .min(high)
                .max(low);
            column.iter().for_each(|&at| items[at].x = x);
            rest = later;
        }
    }
    let left = items
        .iter()
        .map(|item| item.x - item.size.width / 2.0)
        .fold(f64::MAX, f64::min);
    items.iter_mut().for_each(|item| item.x -= left);
}

fn drawn(items: &[Item], rows: &[Vec<usize>], chains: &[Vec<usize>], figures: usize) -> Layout {
    let (mut bands, mut bottom) = (Vec::new(), -ROW_GAP);
    for row in rows {
        let top = bottom + ROW_GAP;
        bottom = top
            + row
                .iter()
                .map(|&at| items[at].size.height)
                .fold(0.0, f64::max);
        bands.push([top, bottom]);
    }
    let centre = |at: usize| {
        (
            items[at].x,
            (bands[items[at].row][0] + bands[items[at].row][1]) / 2.0,
        )
    };
    // Where the edge to `other` meets the item: on its outline, then at the end of its row.
    let port = |at: usize, other: usize, is_return: bool| -> [Point; 2] {
        let (item, side) = (&items[at], usize::from(items[at].row < items[other].row));
        let links = &item.links[side];
        let rank = links
            .iter()
            .filter(|&&link| items[link].x < items[other].x)
            .count()
            + usize::from(is_return);
        let reach = (item.size.width - 24.0)
            .max(0.0)
            .min(28.0 * links.len() as f64);
        let x = item.x + reach * ((rank as f64 + 0.5) / links.len() as f64 - 0.5);
        let y = centre(at).1 + item.size.height * (side as f64 - 0.5);
        [(x, y), (x, bands[item.row][side])]
    };
    let path = |chain: &Vec<usize>| {
        let (last, is_loop) = (chain.len() - 1, chain[0] == chain[chain.len() - 1]);
        let mut points = Vec::from(port(chain[0], chain[1], false));
        for trio in chain.windows(3) {
            let [inner, outer] = port(trio[1], trio[0], false);
            points.extend([outer, inner]);
            points.extend(port(trio[1], trio[2], is_loop));
        }
        points.extend(
            port(chain[last], chain[last - 1], is_loop)
                .into_iter()
                .rev(),
        );
        points
    };
    let width = items
        .iter()
        .map(|item| item.x + item.size.width / 2.0)
        .fold(0.0, f64::max);
    Layout {
        size: Size {
            width,
            height: bottom,
        },
        figures: (0..figures).map(centre).collect(),
        labels: chains.iter().map(|chain| centre(chain[1])).collect(),
        paths: chains.iter().map(path).collect(),
    }
}

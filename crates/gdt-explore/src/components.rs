//! Strongly connected components.

use std::ops::ControlFlow::{self, Break, Continue};

/// Tarjan's algorithm, without recursion, over vertices numbered from 0.
pub struct Components {
    /// 0 before a vertex is met, then its height on `open` plus one, then `DONE`.
    marks: Vec<u32>,
    open: Vec<u32>,
    /// A vertex, the lowest mark that it reaches, and where its part of `targets` starts.
    path: Vec<(u32, u32, usize)>,
    targets: Vec<u32>,
}

const DONE: u32 = u32::MAX;

impl Components {
    pub fn new(vertices: usize) -> Self {
        Self {
            marks: vec![0; vertices],
            open: Vec::new(),
            path: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// Gives `found` each strongly connected component that `root` leads to and that it has not
    /// been given yet. `expand` appends a vertex's successors, and is called once for each.
    pub fn visit<T>(
        &mut self,
        root: u32,
        context: &mut T,
        mut expand: impl FnMut(&mut T, u32, &mut Vec<u32>),
        mut found: impl FnMut(&mut T, &[u32]),
    ) {
        self.targets.push(root);
        loop {
            let first = self.path.last().map_or(0, |top| top.2);
            let reached = match self.targets.len() > first {
                true => {
                    let vertex = self.targets.pop().expect("there is one above `first`");
                    if self.marks[vertex as usize] == 0 {
                        self.open.push(vertex);
                        self.marks[vertex as usize] = self.open.len() as u32;
                        self.path
                            .push((vertex, self.open.len() as u32, self.targets.len()));
                        expand(context, vertex, &mut self.targets);
                    }
                    self.marks[vertex as usize]
                }
                false => {
                    let Some((vertex, lowest, _)) = self.path.pop() else {
                        return;
                    };
                    if lowest == self.marks[vertex as usize] {
                        found(context, &self.open[lowest as usize - 1..]);
                        for member in self.open.drain(lowest as usize - 1..) {
                            self.marks[member as usize] = DONE;
                        }
                    }
                    lowest
                }
            };
            if let Some(top) = self.path.last_mut() {
                top.1 = top.1.min(reached);
            }
        }
    }
}

/// Finds bottom components, which no edge leaves. It gives up on a vertex as soon as that is seen to
/// lead to a known one, or out of the graph, so it seldom needs all of a vertex's edges.
pub(crate) struct Bottoms(Components);

impl Bottoms {
    pub fn new(vertices: usize) -> Self {
        Self(Components::new(vertices))
    }

    pub fn bytes(&self) -> usize {
        let Components {
            marks,
            open,
            path,
            targets,
        } = &self.0;
        size_of_val(&marks[..])
            + size_of_val(&open[..])
            + size_of_val(&path[..])
            + size_of_val(&targets[..])
    }

    pub fn is_done(&self, vertex: u32) -> bool {
        self.0.marks[vertex as usize] == DONE
    }

    /// Notes a successor of the vertex that is being expanded. Breaks off if no more are needed.
    pub fn add_target(&mut self, vertex: u32) -> ControlFlow<()> {
        match (self.0.marks[vertex as usize], self.0.path.last_mut()) {
            (DONE, _) => return Break(()),
            (0, _) | (_, None) => self.0.targets.push(vertex),
            (mark, Some(top)) => top.1 = top.1.min(mark),
        }
        Continue(())
    }

    /// A new bottom component that `root` leads to, in order. `expand` adds a vertex's successors,
    /// and breaks off if one is outside the graph. Each bottom component is given once, if one of its
    /// vertices is ever a root.
    pub fn visit(
        &mut self,
        root: u32,
        mut expand: impl FnMut(u32, &mut Self) -> ControlFlow<()>,
    ) -> Option<Vec<u32>> {
        let mut flow = self.add_target(root);
        let mut found = None;
        // The first component that Tarjan's algorithm completes is a bottom one.
        while flow.is_continue() && found.is_none() {
            let Components {
                marks,
                open,
                path,
                targets,
            } = &mut self.0;
            if targets.len() > path.last().map_or(0, |top| top.2) {
                let vertex = targets.pop()?;
                flow = match marks[vertex as usize] {
                    0 => {
                        open.push(vertex);
                        marks[vertex as usize] = open.len() as u32;
                        path.push((vertex, open.len() as u32, targets.len()));
                        expand(vertex, self)
                    }
                    _ => self.add_target(vertex),
                };
                continue;
            }
            let (vertex, lowest, _) = path.pop()?;
            match path.last_mut() {
                Some(top) if lowest < marks[vertex as usize] => top.1 = top.1.min(lowest),
                _ => found = Some(open[lowest as usize - 1..].to_vec()),
            }
        }
        // All that are open lead to where it stopped.
        let Components {
            marks,
            open,
            path,
            targets,
        } = &mut self.0;
        open.drain(..).for_each(|it| marks[it as usize] = DONE);
        path.clear();
        targets.clear();
        found.iter_mut().for_each(|it| it.sort_unstable());
        found
    }
}

//! Strongly connected components.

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

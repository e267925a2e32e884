//! Text that offers several wordings in some places.

use std::collections::BTreeMap;

use gdt_core::fault::FaultKind;

/// Offers these wordings, boldest first. Each is part of one line, and holds no other offer.
pub(super) fn offer<T: AsRef<str>>(wordings: impl IntoIterator<Item = T>) -> String {
    let wordings: Vec<String> = wordings
        .into_iter()
        .map(|w| w.as_ref().to_owned())
        .collect();
    format!("«{}»", wordings.join("¦"))
}

/// Like [`offer`], but the first wording is only ever tried in a variant.
pub(super) fn offer_after<T: AsRef<str>>(
    slip: &str,
    wordings: impl IntoIterator<Item = T>,
) -> String {
    offer(wordings).replacen('«', &format!("«{slip}¦›"), 1)
}

#[derive(Clone)]
pub(super) struct Draft {
    pieces: Vec<Piece>,
}

#[derive(Clone)]
struct Piece {
    line: usize,
    wordings: Vec<String>,
    chosen: usize,
    /// What was wrong with the wording before it.
    refuted_by: Option<FaultKind>,
}

impl Draft {
    pub fn parse(marked: &str) -> Self {
        let mut line = 1;
        let piece = |text: &str| {
            let chosen = text
                .split('¦')
                .position(|wording| wording.starts_with('›'))
                .unwrap_or(0);
            let wordings = text
                .split('¦')
                .map(|wording| wording.replace('›', ""))
                .collect();
            let piece = Piece {
                line,
                wordings,
                chosen,
                refuted_by: None,
            };
            line += text.matches('\n').count();
            piece
        };
        Self {
            pieces: marked.split(['«', '»']).map(piece).collect(),
        }
    }

    pub fn text(&self) -> String {
        let flat: String = self
            .pieces
            .iter()
            .map(|piece| piece.wordings[piece.chosen].as_str())
            .collect();
        let (mut text, mut depth) = (String::new(), 0);
        for line in flat.lines().map(str::trim) {
            let indent = if line.is_empty() {
                0
            } else {
                depth - usize::from(line.starts_with('}'))
            };
            text += &format!("{}{line}\n", "  ".repeat(indent));
            depth = depth + line.matches('{').count() - line.matches('}').count();
        }
        text
    }

    /// Moves on to the next wording on each of these lines, and tells whether there was any.
    pub fn strike_out(&mut self, lines: &BTreeMap<usize, FaultKind>) -> bool {
        let mut moved = false;
        for (&line, &kind) in lines {
            let mut pieces = self.pieces.iter_mut();
            if let Some(piece) =
                pieces.find(|piece| piece.line == line && piece.chosen + 1 < piece.wordings.len())
            {
                piece.chosen += 1;
                piece.refuted_by = Some(kind);
                moved = true;
            }
        }
        moved
    }

    /// The texts that put back the wording last struck out in one place.
    pub fn other_wordings(&self) -> Vec<(Option<FaultKind>, String)> {
        let put_back = |place: usize| {
            let mut draft = self.clone();
            draft.pieces[place].chosen = draft.pieces[place].chosen.checked_sub(1)?;
            Some((self.pieces[place].refuted_by, draft.text()))
        };
        (0..self.pieces.len()).filter_map(put_back).collect()
    }
}

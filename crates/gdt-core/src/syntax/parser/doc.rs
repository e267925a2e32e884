//! The comments that describe a file or a declaration.

use super::Parser;
use crate::source::Span;

impl Parser<'_> {
    fn breaks_between(&self, start: u32, end: u32) -> usize {
        self.text[start as usize..end as usize]
            .matches('\n')
            .count()
    }

    /// The comments from the top of the file to the first empty line or token.
    pub(super) fn opening_doc(&self) -> Option<String> {
        let first = self.tokens[0].span.start;
        let before = self.comments.partition_point(|span| span.start < first);
        let mut runs = self.comments[..before]
            .chunk_by(|above, below| self.breaks_between(above.end, below.start) <= 1);
        self.prose(runs.next()?)
    }

    /// The comments on the lines just above the next token.
    pub(super) fn doc(&self) -> Option<String> {
        let (floor, mut next) = (self.previous().span.end, self.span().start);
        let end = self.comments.partition_point(|span| span.start < next);
        let mut start = end;
        for comment in self.comments[..end].iter().rev() {
            let trails = self.position > 0
                && (comment.start < floor
                    || !self.text[floor as usize..comment.start as usize].contains('\n'));
            if trails || self.breaks_between(comment.end, next) > 1 {
                break;
            }
            (start, next) = (start - 1, comment.start);
        }
        // The opening comment is about the file, which is often about one agent or tree.
        let opens_file = self.position == 0 && start == 0;
        if opens_file && !self.at_word("agent") && !self.at_word("tree") {
            return None;
        }
        self.prose(&self.comments[start..end])
    }

    fn prose(&self, comments: &[Span]) -> Option<String> {
        comments.first()?;
        let mut lines = Vec::new();
        for comment in comments {
            let text = &self.text[comment.range()];
            let (text, margin) = match text.strip_prefix("/*") {
                Some(block) => (block.strip_suffix("*/").unwrap_or(block), '*'),
                None => (text, '/'),
            };
            let trimmed = text.lines().map(str::trim);
            lines.extend(trimmed.map(|line| line.trim_start_matches(margin).trim_start()));
        }
        let text = lines.join("\n");
        (!text.trim().is_empty()).then(|| text.trim().to_owned())
    }
}

//! Draws an excerpt and its labels with miette.

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode,
    SourceSpan, SpanContents,
};

use crate::outcome::Excerpt;
use crate::report::Style;

/// miette pads up to a label's column, and panics when that is very far right.
const LONGEST: usize = 20_000;

#[derive(Debug, thiserror::Error)]
#[error("")]
struct Drawn<'a>(&'a Excerpt);

impl Diagnostic for Drawn<'_> {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.0.labels.iter().map(|(range, text)| LabeledSpan::at(range.clone(), text))))
    }
}

/// The excerpt is already clipped, so it is always shown whole, under its true line numbers.
impl SourceCode for Drawn<'_> {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let Excerpt { text, first_line, .. } = self.0;
        let line = first_line.map_or(0, |line| line.saturating_sub(1));
        Ok(Box::new(MietteSpanContents::new(text.as_bytes(), (0..text.len()).into(), line, 0, text.lines().count())))
    }
}

pub fn draw(excerpt: &Excerpt, style: Style) -> String {
    if excerpt.text.len() > LONGEST {
        return String::new();
    }
    let theme = if style.color { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme).with_width(style.width).with_links(false);
    let mut drawn = String::new();
    // Writing to a string cannot fail.
    let _ = handler.render_report(&mut drawn, &Drawn(excerpt));
    // miette's heading is empty and its frame names the excerpt's start, so both are replaced.
    let mut lines = drawn.lines().skip_while(|line| !line.contains('╭'));
    let Some((margin, _)) = lines.next().and_then(|line| line.split_once('╭')) else { return String::new() };
    let title = excerpt.first_line.map_or_else(
        || "───".to_owned(),
        |first| {
            let offset = excerpt.labels.first().map_or(0, |(range, _)| range.start);
            format!(
                "[{}:{}]",
                excerpt.name,
                first + excerpt.text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
            )
        },
    );
    lines.fold(format!("{margin}╭─{title}\n"), |drawn, line| drawn + line.trim_end() + "\n")
}

//! Behaviours by the number of failed actions, on a logarithmic scale.

use gdt_engine::internal::count::{Count, Ways};

use super::table::number;

const LEFT: f64 = 80.0;
const RIGHT: f64 = 690.0;
const TOP: f64 = 70.0;
const BOTTOM: f64 = 390.0;
/// With more points than this, only lone ones get a dot.
const MOST_DOTS: usize = 100;

/// From 0 to a round number.
struct Axis {
    step: u64,
    end: u64,
}

impl Axis {
    fn reaching(most: f64) -> Self {
        let most = most.ceil().max(1.0) as u64;
        let mut steps = (0..).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let step = steps.find(|step| most.div_ceil(*step) <= 8).unwrap_or(1);
        Axis {
            step,
            end: most.next_multiple_of(step),
        }
    }

    fn ticks(&self) -> impl Iterator<Item = u64> {
        (0..=self.end).step_by(self.step as usize)
    }
}

struct Scale {
    across: Axis,
    up: Axis,
}

impl Scale {
    fn x(&self, failed: u64) -> f64 {
        LEFT + (RIGHT - LEFT) * failed as f64 / self.across.end as f64
    }

    fn y(&self, log10: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * log10 / self.up.end as f64
    }

    fn grid(&self) -> String {
        let levels = self.up.ticks().map(|power| {
            let y = self.y(power as f64);
            let label = if power == 0 {
                "1".into()
            } else {
                format!("1e{power}")
            };
            format!(
                "<path d=\"M{LEFT} {y:.1}H{RIGHT}\" stroke=\"#ddd\"/>\
                 <text x=\"{}\" y=\"{:.1}\" text-anchor=\"end\">{label}</text>\n",
                LEFT - 8.0,
                y + 4.0
            )
        });
        let marks = self.across.ticks().map(|failed| {
            let x = self.x(failed);
            format!(
                "<path d=\"M{x:.1} {BOTTOM}v5\" stroke=\"#555\"/>\
                 <text x=\"{x:.1}\" y=\"{}\" text-anchor=\"middle\">{failed}</text>\n",
                BOTTOM + 20.0
            )
        });
        levels.chain(marks).collect()
    }

    /// A count of zero has no logarithm, so the line breaks there.
    fn series(&self, name: &str, counts: &[&Count]) -> String {
        let is_drawn = |at: usize| counts.get(at).is_some_and(|count| count.log10() >= 0.0);
        let (mut line, mut dots) = (String::new(), String::new());
        for at in (0..counts.len()).filter(|&at| is_drawn(at)) {
            let (x, y) = (self.x(at as u64), self.y(counts[at].log10()));
            let is_joined = at > 0 && is_drawn(at - 1);
            line += &format!("{}{x:.1} {y:.1}", if is_joined { 'L' } else { 'M' });
            if counts.len() <= MOST_DOTS || !(is_joined || is_drawn(at + 1)) {
                dots += &format!(
                    "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"2\"><title>{name} with {at}: {}</title></circle>\n",
                    number(counts[at], false)
                );
            }
        }
        format!("<path d=\"{line}\" fill=\"none\"/>\n{dots}")
    }
}

fn escape(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => "\u{fffd}".into(),
        _ => c.to_string(),
    });
    escaped.collect()
}

pub fn svg(subject: &str, split: &[Ways<Count>]) -> String {
    let successes: Vec<_> = split.iter().map(|count| &count.successes).collect();
    let failures: Vec<_> = split.iter().map(|count| &count.failures).collect();
    let logs = successes.iter().chain(&failures).map(|count| count.log10());
    let scale = Scale {
        across: Axis::reaching(split.len() as f64 - 1.0),
        up: Axis::reaching(logs.fold(0.0, f64::max)),
    };
    let (subject, grid) = (escape(subject), scale.grid());
    let successes = scale.series("successes", &successes);
    let failures = scale.series("failures", &failures);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="450" viewBox="0 0 720 450" font-family="sans-serif" font-size="12">
<title>Behaviours by number of failed actions: {subject}</title>
<rect width="720" height="450" fill="#fff"/>
<text x="{LEFT}" y="26" font-size="16">Behaviours by number of failed actions</text>
<text x="{LEFT}" y="46" fill="#555">{subject}</text>
{grid}<text x="385" y="435" text-anchor="middle">failed actions</text>
<text transform="translate(16 230) rotate(-90)" text-anchor="middle">behaviours</text>
<g stroke="#0072b2" fill="#0072b2" stroke-width="2"><path d="M590 22h24"/>
{successes}</g>
<g stroke="#d55e00" fill="#d55e00" stroke-width="2" stroke-dasharray="6 3"><path d="M590 42h24"/>
{failures}</g>
<text x="620" y="26">successes</text>
<text x="620" y="46">failures</text>
</svg>
"##
    )
}

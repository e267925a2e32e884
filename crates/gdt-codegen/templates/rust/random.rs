//! Repeatable random values.

#![allow(dead_code, reason = "a design may have no value of some type")]

pub struct Random {
    state: u64,
    /// In eighths, how likely a flag is to be set.
    bias: usize,
}

impl Random {
    pub fn new(state: u64) -> Self {
        Self { state, bias: 4 }
    }

    /// Lets whole arrays come out nearly all set, or nearly all clear, now and then.
    pub fn with_new_bias(&mut self) -> &mut Self {
        self.bias = self.below(9);
        self
    }

    /// SplitMix64.
    fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.bits() % count as u64) as usize
    }

    pub fn draw_below(&mut self, count: i64) -> i64 {
        self.below(count as usize) as i64
    }

    pub fn draw_bool(&mut self) -> bool {
        self.below(8) < self.bias
    }

    /// Mostly near zero, or near the bound that is nearest to it.
    pub fn draw_int(&mut self, low: i64, high: i64) -> i64 {
        let most = if self.below(16) == 0 { 14 } else { 4 };
        let reach = 2 << self.below(most);
        let centre = low.max(0).min(high);
        let from = centre.saturating_sub(reach).max(low).min(centre);
        let to = centre.saturating_add(reach).min(high);
        from + self.draw_below(to - from + 1)
    }

    pub fn draw_real(&mut self, low: i64, high: i64) -> f64 {
        self.draw_int(low, high) as f64 / f64::from(1 << self.below(3))
    }
}

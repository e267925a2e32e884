//! Repeatable random values.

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
}

/// A type with random values. The bounds apply to its integers.
pub trait Draw {
    fn draw(random: &mut Random, low: i64, high: i64) -> Self;
}

impl Draw for bool {
    fn draw(random: &mut Random, _: i64, _: i64) -> Self {
        random.below(8) < random.bias
    }
}

impl Draw for i64 {
    /// Mostly near zero, or near the bound that is nearest to it.
    fn draw(random: &mut Random, low: i64, high: i64) -> Self {
        let most = if random.below(16) == 0 { 14 } else { 4 };
        let reach = 2 << random.below(most);
        let centre = low.max(0).min(high);
        let from = centre.saturating_sub(reach).max(low).min(centre);
        let to = centre.saturating_add(reach).min(high);
        from + random.below((to - from + 1) as usize) as i64
    }
}

impl Draw for f64 {
    fn draw(random: &mut Random, low: i64, high: i64) -> Self {
        i64::draw(random, low, high) as f64 / f64::from(1 << random.below(3))
    }
}

impl<T: Draw, const COUNT: usize> Draw for [T; COUNT] {
    fn draw(random: &mut Random, low: i64, high: i64) -> Self {
        std::array::from_fn(|_| T::draw(random, low, high))
    }
}

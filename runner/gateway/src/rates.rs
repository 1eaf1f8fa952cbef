//! Tokens into money. Every division rounds in the budget's favour.

use patchlock_protocol::{Micros, Price, Usage};
use serde::Deserialize;

/// Prices are per million tokens, and are scaled by a percentage.
const SCALE: u128 = 1_000_000 * 100;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rates {
    input: Micros,
    cache_read: Micros,
    cache_write: Micros,
    output: Micros,
    long: Option<LongContext>,
}

/// The percentages that a whole request pays once its input is `above` a number of tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LongContext {
    above: u64,
    input: u64,
    output: u64,
}

impl Rates {
    pub fn listed(
        Price { input, output, cache_read, cache_write }: Price,
        long: Option<LongContext>,
    ) -> Self {
        let (cache_read, cache_write) = (cache_read.unwrap_or(input), cache_write.unwrap_or(input));
        Self { input, cache_read, cache_write, output, long }
    }

    /// Unless the user says otherwise, a cache write costs the quarter more that is usual.
    pub fn given(mut price: Price) -> Self {
        price.cache_write.get_or_insert(price.input + Micros(price.input.0.div_ceil(4)));
        Self::listed(price, None)
    }

    pub fn cost(&self, usage: Usage) -> Micros {
        let (input_percent, output_percent) = self.percentages(usage.all_input());
        let scaled = [
            (usage.input, self.input, input_percent),
            (usage.cache_read, self.cache_read, input_percent),
            (usage.cache_write, self.cache_write, input_percent),
            (usage.output, self.output, output_percent),
        ]
        .map(|(tokens, rate, percent)| {
            (u128::from(tokens) * u128::from(rate.0)).saturating_mul(percent)
        });
        let total = scaled.into_iter().fold(0, u128::saturating_add);
        Micros(total.div_ceil(SCALE).try_into().unwrap_or(u64::MAX))
    }

    /// The most that a request can cost, however the cache treats its input.
    pub fn worst_case(&self, input: u64, output: u64) -> Micros {
        let dearest = self.input.max(self.cache_read).max(self.cache_write);
        Self { input: dearest, ..*self }.cost(Usage { input, output, ..Usage::default() })
    }

    /// The highest output cap, up to `wanted`, whose worst case is at most `amount`.
    pub fn affordable_output(&self, input: u64, wanted: u64, amount: Micros) -> u64 {
        if self.worst_case(input, wanted) <= amount {
            return wanted;
        }
        let (mut fits, mut too_many) = (0, wanted);
        while too_many - fits > 1 {
            let middle = u64::midpoint(fits, too_many);
            if self.worst_case(input, middle) <= amount {
                fits = middle;
            } else {
                too_many = middle;
            }
        }
        fits
    }

    fn percentages(&self, input: u64) -> (u128, u128) {
        let long = self.long.filter(|long| input > long.above);
        long.map_or((100, 100), |long| (long.input.into(), long.output.into()))
    }
}

pub(crate) fn all_tokens(usage: Usage) -> u64 {
    usage.all_input().saturating_add(usage.output)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: LongContext = LongContext { above: 1000, input: 200, output: 150 };

    #[test]
    fn each_kind_of_token_has_its_own_price() {
        let rates = Rates::listed("2,10,0.1,2.5".parse().unwrap(), Some(LONG));
        let usage = Usage { input: 100, cache_read: 500, cache_write: 400, output: 10 };
        assert_eq!(rates.cost(usage), Micros(200 + 50 + 1000 + 100));
        assert_eq!(rates.cost(Usage { input: 101, ..usage }), Micros(2 * 1252 + 150));
        assert_eq!(rates.cost(Usage { cache_read: 1, ..Usage::default() }), Micros(1));
        assert_eq!(rates.cost(Usage { output: u64::MAX, ..usage }), Micros(u64::MAX));
    }

    #[test]
    fn no_reply_within_the_lowered_cap_costs_more_than_was_granted() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..5000 {
            let [input, output, cache_read, cache_write] =
                [(); 4].map(|()| Micros(random.u64(..50_000_000)));
            let price = Price {
                input,
                output,
                cache_read: Some(cache_read),
                cache_write: Some(cache_write),
            };
            let rates = Rates::listed(price, random.bool().then_some(LONG));
            let (bound, wanted) = (random.u64(..3000), random.u64(16..3000));
            let granted = Micros(
                random.u64(rates.worst_case(bound, 16).0..=rates.worst_case(bound, wanted).0),
            );

            let cap = rates.affordable_output(bound, wanted, granted);
            assert!((16..=wanted).contains(&cap));
            assert!(cap == wanted || rates.worst_case(bound, cap + 1) > granted);

            let input = random.u64(..=bound);
            let cache_read = random.u64(..=bound - input);
            let usage =
                Usage { input, cache_read, cache_write: bound - input - cache_read, output: cap };
            assert!(rates.cost(usage) <= granted);
        }
    }
}

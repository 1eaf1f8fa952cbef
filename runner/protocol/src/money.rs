//! Money as whole millionths of a dollar, so that sums are exact.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const PER_DOLLAR: u64 = 1_000_000;

#[derive(
    Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd, Deserialize, Serialize, JsonSchema,
)]
#[serde(transparent)]
pub struct Micros(pub u64);

#[derive(Debug, thiserror::Error)]
#[error("expected US dollars with at most six decimals, such as 2 or 0.50")]
pub struct InvalidAmount;

impl Micros {
    pub const ZERO: Self = Self(0);

    /// For display and `result.json` only: never add these up.
    pub fn usd(self) -> f64 {
        self.0 as f64 / PER_DOLLAR as f64
    }
}

impl FromStr for Micros {
    type Err = InvalidAmount;

    fn from_str(text: &str) -> Result<Self, InvalidAmount> {
        let text = text.trim();
        let text = text.strip_prefix('$').unwrap_or(text);
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = format!("{whole}{fraction:0<6}");
        let has_digit = !whole.is_empty() || !fraction.is_empty();
        if !has_digit || fraction.len() > 6 || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(InvalidAmount);
        }
        digits.parse().map(Self).map_err(|_| InvalidAmount)
    }
}

impl fmt::Display for Micros {
    /// At least cents, and no digit lost.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!("{:06}", self.0 % PER_DOLLAR);
        f.pad(&format!("${}.{:0<2}", self.0 / PER_DOLLAR, fraction.trim_end_matches('0')))
    }
}

impl std::ops::Add for Micros {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::ops::Sub for Micros {
    type Output = Self;

    /// Stops at zero: an overspent budget has nothing left.
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl std::iter::Sum for Micros {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, |sum, amount| sum + amount)
    }
}

#[cfg(test)]
mod tests {
    use super::Micros;

    #[test]
    fn amounts_are_read_exactly_and_shown_whole() {
        for (typed, micros, shown) in [
            ("2", 2_000_000, "$2.00"),
            ("$0.5", 500_000, "$0.50"),
            (".000001", 1, "$0.000001"),
            (" 19.99 ", 19_990_000, "$19.99"),
        ] {
            assert_eq!(typed.parse::<Micros>().unwrap(), Micros(micros));
            assert_eq!(Micros(micros).to_string(), shown);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for typed in ["", ".", "-1", "+1", "1,5", "1e3", "NaN", "0.0000001", "99999999999999999"] {
            assert!(typed.parse::<Micros>().is_err(), "{typed}");
        }
    }
}

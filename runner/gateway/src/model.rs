//! From the user's choice to a model with a price, by way of `models.toml`.

use std::collections::BTreeMap;

use patchlock_protocol::{Failure, ModelChoice, Price, Provider};
use serde::Deserialize;

use crate::rates::{LongContext, Rates};

/// Room for a large file and its reasoning. More would only raise each reservation.
const OUTPUT_CAP: u64 = 32_000;
/// What nearly every model accepts.
const UNLISTED_OUTPUT_CAP: u64 = 16_384;
const UNLISTED_CONTEXT: u64 = 128_000;
const SMALLEST_CONTEXT: u64 = 1024;

#[derive(Debug)]
pub(crate) struct Model {
    pub id: String,
    pub listed: bool,
    pub rates: Rates,
    pub context: u64,
    pub output_cap: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    id: String,
    price: String,
    context: u64,
    long: Option<LongContext>,
}

impl Model {
    /// `origin` is the provider whose own address the requests go to, if any.
    pub fn choose(choice: &ModelChoice, origin: Option<Provider>) -> Result<Self, Failure> {
        let catalogue = catalogue();
        let offered = &catalogue[choice.provider.name()];
        let id = choice.model.as_deref().map_or(offered[0].id.as_str(), str::trim);
        let found = catalogue.iter().find_map(|(maker, listings)| {
            Some((maker, listings.iter().find(|listing| listing.covers(id))?))
        });

        // Most likely the key is the maker's too, and must not go to another company.
        if let (Some((maker, _)), Some(origin)) = (found, origin.map(Provider::name))
            && maker != origin
        {
            let advice = format!("{id} is not served by {origin}; pass --provider {maker}");
            return Err(Failure::usage(advice));
        }
        if id.ends_with("-contributor") && !choice.allow_training {
            return Err(Failure::usage(format!(
                "the provider may train on all that is sent to {id}, your code included; \
                 pass --allow-training to accept that, or choose another --model"
            )));
        }

        let listing = found.map(|(_, listing)| listing);
        let rates = match (choice.price, listing) {
            (Some(price), _) => Rates::given(price),
            (None, Some(listing)) => listing.rates(),
            (None, None) => return Err(unpriced(id, offered)),
        };
        let (context, output_cap) = match listing {
            Some(listing) => (listing.context, OUTPUT_CAP),
            None => (UNLISTED_CONTEXT, UNLISTED_OUTPUT_CAP),
        };
        let context = choice.context_tokens.unwrap_or(context);
        if context < SMALLEST_CONTEXT {
            return Err(Failure::usage(format!(
                "--context-tokens counts single tokens and must be at least {SMALLEST_CONTEXT}"
            )));
        }
        let output_cap = output_cap.min(context / 4);
        Ok(Self { id: id.to_owned(), listed: listing.is_some(), rates, context, output_cap })
    }
}

impl Listing {
    /// The model itself, or a snapshot of it such as `ID-2026-04-23` or `ID-20251001`.
    fn covers(&self, id: &str) -> bool {
        id.strip_prefix(&self.id).is_some_and(|suffix| {
            let date = suffix.replace('-', "");
            suffix.is_empty()
                || suffix.starts_with("-20") && date.len() == 8 && date.parse::<u32>().is_ok()
        })
    }

    fn rates(&self) -> Rates {
        Rates::listed(self.price.parse::<Price>().expect("a test reads each price"), self.long)
    }
}

fn catalogue() -> BTreeMap<String, Vec<Listing>> {
    toml::from_str(include_str!("../models.toml")).expect("a test reads the catalogue")
}

fn unpriced(id: &str, offered: &[Listing]) -> Failure {
    let known: Vec<_> = offered.iter().map(|listing| listing.id.as_str()).collect();
    Failure::usage(format!(
        "the price of model {id:?} is unknown, so no budget can be kept; pass --price IN,OUT in \
         US dollars per million tokens (0,0 for a free one), or choose a --model from: {}",
        known.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use patchlock_protocol::Micros;

    use super::*;

    fn named(id: &str) -> Result<Model, Failure> {
        let choice =
            ModelChoice { model: Some(id.into()), allow_training: true, ..Default::default() };
        Model::choose(&choice, None)
    }

    #[test]
    fn every_listed_model_has_a_price() {
        for listing in catalogue().values().flatten() {
            assert!(named(&listing.id).unwrap().rates.worst_case(1000, 0) > Micros::ZERO);
        }
    }

    #[test]
    fn a_default_model_leaves_most_of_the_default_budget_free() {
        for provider in Provider::ALL {
            let choice = ModelChoice { provider, ..Default::default() };
            let model = Model::choose(&choice, Some(provider)).unwrap();
            assert!(
                model.rates.worst_case(50_000, model.output_cap) < Micros(500_000),
                "{model:?}"
            );
        }
    }

    #[test]
    fn a_snapshot_has_its_model_s_price_and_a_relative_has_none() {
        for id in ["gpt-5.5-2026-04-23", "claude-haiku-4-5-20251001"] {
            assert!(named(id).unwrap().listed);
        }
        for id in ["gpt-5.5-pro", "claude-sonnet-5-9", "gpt-5-2", ""] {
            assert!(named(id).unwrap_err().message.contains("--price IN,OUT"), "{id}");
        }
    }
}

//! Money set aside for one request. However the request ends, dropping this settles it.

use std::sync::Arc;

use patchlock_protocol::{Event, Micros, Usage};

use crate::{Error, Gateway, Grant, prompt::Prompt, rates, request::Request};

/// A reply shorter than this would be paid for and be of no use.
const LEAST_OUTPUT: u64 = 256;

pub(crate) struct Reservation {
    gateway: Arc<Gateway>,
    grant: Grant,
    prompt: Prompt,
    pub output_cap: u64,
    /// The budget, not the model, set the cap.
    pub lowered: bool,
    bill: Bill,
}

enum Bill {
    Unknown,
    Nothing,
    Metered(Usage),
}

impl Reservation {
    pub async fn make(gateway: &Arc<Gateway>, request: &Request) -> Result<Self, Error> {
        let (rates, prompt) = (&gateway.model.rates, gateway.counts.bound(&request.prefixes));
        let wanted =
            request.options.wanted_output.unwrap_or(u64::MAX).min(gateway.model.output_cap);
        let cost = |output| rates.worst_case(prompt.most_tokens, output);
        let grant = gateway.ledger.reserve(cost(wanted.min(LEAST_OUTPUT)), cost(wanted)).await?;
        let output_cap = rates.affordable_output(prompt.most_tokens, wanted, grant.amount);
        let (gateway, lowered) = (Arc::clone(gateway), output_cap < wanted);
        Ok(Self { gateway, grant, prompt, output_cap, lowered, bill: Bill::Unknown })
    }

    /// For a request that the provider never got, or refused outright.
    pub fn release(mut self) {
        self.bill = Bill::Nothing;
    }

    pub fn meter(&mut self, usage: Usage) -> Result<(), Error> {
        self.bill = Bill::Metered(usage);
        let (cost, reserved) = (self.gateway.model.rates.cost(usage), self.grant.amount);
        if cost > reserved {
            return Err(Error::Accounting(format!(
                "the provider reports {} input and {} output tokens, which cost {cost}, for a \
                 request that could cost at most {reserved}",
                usage.all_input(),
                usage.output,
            )));
        }
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let Gateway { model, ledger, counts, .. } = &*self.gateway;
        let (usage, cost) = match self.bill {
            Bill::Nothing => return ledger.settle(self.grant.id, Micros::ZERO),
            Bill::Unknown => (None, self.grant.amount),
            Bill::Metered(usage) => {
                counts.record(self.prompt, rates::all_tokens(usage));
                (Some(usage), model.rates.cost(usage))
            }
        };
        ledger.settle(self.grant.id, cost);
        ledger.event(Event::ModelRequest { model: model.id.clone(), usage, cost_micros: cost });
    }
}

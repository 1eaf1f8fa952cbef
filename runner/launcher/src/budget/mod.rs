//! Money is reserved before it is spent. The ledger is kept here, outside the agent, so that a
//! killed agent is still charged and one budget can cover many runs.

mod purse;

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use patchlock_protocol::{Failure, Limit, Micros, ToAgent};
pub use purse::Purse;

use crate::owner::{Abort, Watch};

struct Ask {
    id: u64,
    least: Micros,
    most: Micros,
}

/// One run's spending: within its own limits, and out of a purse that others may share.
pub(crate) struct Account<'a> {
    purse: &'a Purse,
    budget: Micros,
    max_requests: u32,
    spent: Micros,
    requests: u32,
    held: HashMap<u64, Micros>,
    waiting: VecDeque<Ask>,
}

impl<'a> Account<'a> {
    pub fn new(purse: &'a Purse, budget: Micros, max_requests: u32) -> Self {
        let (held, waiting) = Default::default();
        Self { purse, budget, max_requests, spent: Micros::ZERO, requests: 0, held, waiting }
    }

    pub fn ask(&mut self, id: u64, least: Micros, most: Micros) {
        self.waiting.push_back(Ask { id, least, most: most.max(least) });
    }

    /// The answer to the oldest request, unless it has to wait for one of this run's to settle.
    pub fn decide(&mut self, watch: &Watch) -> Result<Option<ToAgent>, Abort> {
        let Some(&Ask { id, least, most }) = self.waiting.front() else { return Ok(None) };
        let left = self.budget - self.cost();
        let decision = if self.requests >= self.max_requests {
            Err(Limit::Requests { cap: self.max_requests })
        } else if !self.held.is_empty() {
            // Blocking here would keep this run's own settlements from being heard.
            if left < most || !self.purse.try_reserve(most)? {
                return Ok(None);
            }
            Ok(most)
        } else if left < least {
            Err(Limit::Budget { budget: self.budget, left, needed: least })
        } else {
            self.purse.reserve(least, most.min(left), watch)?
        };
        self.waiting.pop_front();
        Ok(Some(match decision {
            Ok(amount) => {
                self.requests += 1;
                self.held.insert(id, amount);
                ToAgent::Granted { id, amount }
            }
            Err(limit) => ToAgent::Refused { id, limit },
        }))
    }

    pub fn settle(&mut self, id: u64, cost: Micros) -> Result<(), Failure> {
        let Some(reserved) = self.held.remove(&id) else { return Ok(()) };
        self.spent = self.spent + cost;
        self.purse.settle(reserved, cost)
    }

    /// A provider's rate limit holds back every run that shares the purse.
    pub fn pause(&self, wait: Duration) {
        self.purse.pause(wait);
    }

    /// A request that was never settled counts in full.
    pub fn cost(&self) -> Micros {
        self.spent + self.held.values().copied().sum()
    }

    pub fn requests(&self) -> u32 {
        self.requests
    }
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        for &reserved in self.held.values() {
            // The reservation is already on record, so a failed write changes nothing.
            self.purse.settle(reserved, reserved).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Owner;

    #[test]
    fn parallel_runs_never_hold_more_than_the_shared_budget() {
        let purse = Purse::new(Micros(10_000));
        let spend_all = |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            let watch = Owner::default().watch(Duration::from_secs(600));
            let mut account = Account::new(&purse, Micros(4_000), u32::MAX);
            for round in 0.. {
                for id in [2 * round, 2 * round + 1] {
                    account.ask(id, Micros(10), Micros(random.u64(10..900)));
                }
                while let Some(decision) = account.decide(&watch).unwrap() {
                    let ToAgent::Granted { id, amount } = decision else { return account.cost() };
                    assert!(purse.committed() <= Micros(10_000));
                    account.settle(id, Micros(random.u64(..=amount.0))).unwrap();
                }
            }
            unreachable!()
        };
        let costs = std::thread::scope(|scope| {
            [1, 2, 3, 4].map(|seed| scope.spawn(move || spend_all(seed))).map(|r| r.join().unwrap())
        });
        assert!(costs.iter().all(|&cost| cost <= Micros(4_000)));
        assert_eq!(costs.into_iter().sum::<Micros>(), purse.committed());
        assert!(purse.committed() > Micros(9_990), "refused while money was left");
    }

    #[test]
    fn a_request_waits_for_its_sibling_and_an_unsettled_one_is_charged() {
        let (purse, watch) = (Purse::new(Micros(100)), Owner::default().watch(Duration::MAX));
        let mut account = Account::new(&purse, Micros(100), 9);
        account.ask(1, Micros(10), Micros(80));
        account.ask(2, Micros(10), Micros(80));
        assert!(matches!(account.decide(&watch), Ok(Some(ToAgent::Granted { id: 1, .. }))));
        assert!(account.decide(&watch).unwrap().is_none());
        account.settle(1, Micros(30)).unwrap();
        let lowered = account.decide(&watch).unwrap();
        assert!(matches!(lowered, Some(ToAgent::Granted { id: 2, amount: Micros(70) })));
        assert_eq!(account.cost(), Micros(100));
    }
}

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::channel::Channel;
use super::helper::{Helper, Ready};
use super::wire::{News, Opening, SignalAll};
use super::{Client, View};
use crate::error::Doing;
use crate::proxy::{Proxy, Rules, Visit};
use crate::{Access, Error, Report, environment};

/// A view in which commands can run. Dropping it ends them all, and then removes the view.
pub struct Running {
    helper: Helper,
    proxy: Proxy,
    reporter: JoinHandle<()>,
    client: Client,
    view: View,
}

impl Running {
    pub(super) fn open(view: View, ready: Ready, access: Access) -> Result<Self, Error> {
        let Ready { helper, requests, proxy_listener } = ready;
        let Access { writable, hosts, package_hosts, door, report } = access;

        let mut rules = Rules::new(&hosts).map_err(|error| Error::Setting(error.to_string()))?;
        if package_hosts {
            rules =
                rules.with_public(environment::package_hosts(&view.checkout, &view.setup_commands));
        }
        let tell = Arc::clone(&report);
        let on_visit =
            move |Visit { host, port, refused }| tell(Report::Host { host, port, refused });
        let proxy = Proxy::serve(proxy_listener, rules, on_visit).doing("start the proxy")?;
        let planned = &view.furnished.variables;
        helper.order(&Opening {
            env: [planned.clone(), proxy.variables(planned)].concat(),
            writable,
        })?;

        let control = Arc::clone(&helper.control);
        let pass_on = move || {
            while let Ok((News::Report(news), _)) = control.receive() {
                report(news);
            }
        };
        let reporter = thread::Builder::new().spawn(pass_on).doing("start a thread")?;
        door.map_or(Ok(()), |door| door.lead_to(&requests)).doing("open the sandbox's door")?;
        Ok(Self { helper, proxy, reporter, client: Client::new(requests), view })
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    pub fn signaller(&self) -> Signaller {
        Signaller(Arc::clone(&self.helper.control))
    }

    /// Returns once every process is dead and reaped, and every report has been made.
    pub fn stop(mut self) -> Result<View, Error> {
        if !self.helper.stop() {
            return Err(Error::HelperKilled);
        }
        drop(self.proxy);
        let _ = self.reporter.join();
        Ok(self.view)
    }
}

/// Signals every process in a sandbox. It does nothing once that has stopped.
#[derive(Clone, Debug)]
pub struct Signaller(Arc<Channel>);

impl Signaller {
    /// `SIGKILL` ends the sandbox itself, and with it every wait for a command.
    pub fn send(&self, signal: i32) {
        if signal == libc::SIGKILL {
            self.0.hang_up();
        } else {
            let _ = self.0.send(&SignalAll(signal), &[]);
        }
    }
}

//! `rbacproof explore`.

mod server;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::atomic::Ordering;

use rbacproof_model::{Actors, Model, Setup};
use rbacproof_properties::check;
use rbacproof_source::Diagnostic;
use stateright::Model as _;

use super::search::Search;
use crate::console;
use crate::exit::Exit;
use crate::input::problem::Problem;
use crate::signal::interrupt;

/// Where the Explorer's own search stops, so that it cannot fill the memory.
const MAX_TRANSITIONS: usize = 2_000_000;

/// Walk through a protocol's states in a browser, choosing what happens next
#[derive(clap::Args)]
#[command(after_help = "Example:
  rbacproof explore rbac.yaml --protocol onboarding.yaml --faults all")]
pub(crate) struct Args {
    #[command(flatten)]
    problem: Problem,

    /// The port to listen on, at 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 3000)]
    port: u16,

    #[command(flatten)]
    search: Search,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let setup = self.problem.setup()?;
        let (listener, address) = listen(self.port)?;
        let actors = Actors::new(Model::new(&setup)?);
        let findings = self.search.run(|mut options| {
            options.diagnosis = false;
            check(&setup, &options)
        })?;
        rbacproof_traces::warnings(&findings)
            .iter()
            .for_each(console::report);
        let stop = interrupt();
        if stop.load(Ordering::Relaxed) {
            return Ok(Exit::Unknown);
        }
        let page = rbacproof_traces::explorer_page(&actors, &findings);
        let checker = actors
            .readable()
            .checker()
            .target_state_count(MAX_TRANSITIONS);
        let site = server::Site {
            input: fingerprint(&setup, &page),
            page,
            checker: checker.spawn_on_demand(),
        };
        console::print(&format!(
            "Open http://{address}/ in a browser. Ctrl-C stops.\n"
        ))?;
        site.serve(listener, &stop).map_err(|error| {
            Diagnostic::error(format!("the Explorer's server has stopped: {error}"))
        })?;
        Ok(Exit::Yes)
    }
}

/// Tells one input from another, so that an address is never taken for a run of a different model.
fn fingerprint(setup: &Setup, page: &str) -> String {
    let mut hasher = DefaultHasher::new();
    (page, format!("{:?}", setup.protocol)).hash(&mut hasher);
    (setup.policy.objects()).for_each(|object| object.hash(&mut hasher));
    (setup.manifests.sources().iter()).for_each(|source| source.text().hash(&mut hasher));
    format!("{:08x}", hasher.finish() >> 32)
}

fn listen(port: u16) -> Result<(TcpListener, SocketAddr), Diagnostic> {
    let wanted = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let bound = TcpListener::bind(wanted).and_then(|listener| {
        let address = listener.local_addr()?;
        Ok((listener, address))
    });
    bound.map_err(|error| {
        let cause = match error.kind() {
            ErrorKind::AddrInUse => "the port is in use".to_owned(),
            _ => error.to_string(),
        };
        Diagnostic::error(format!("cannot listen on {wanted}: {cause}"))
            .help("choose another with `--port`; `--port 0` picks a free one")
    })
}

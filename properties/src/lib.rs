//! Liveness under weak fairness, safety, and the search for missing permissions.
//!
//! A test that holds an operator's manifests to its protocol:
//!
//! ```
//! use rbacproof_model::{Protocol, Setup};
//! use rbacproof_properties::{Options, Verdict, check};
//! use rbacproof_rbac::{Manifests, Source};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/quota")).unwrap();
//! let protocol = Protocol::parse(&Source::read("protocol.yaml")?, &[])?;
//! let mut setup = Setup::new(protocol, Manifests::read(&["rbac.yaml".into()], None)?);
//! setup.faults.restarts = true;
//! assert_eq!(check(&setup, &Options::default())?.verdict(), Verdict::Proved);
//! # Ok::<(), rbacproof_rbac::Diagnostic>(())
//! ```
//!
//! A violation comes with the permissions that are missing:
//!
//! ```
//! use rbacproof_model::{Protocol, Setup};
//! use rbacproof_properties::{Options, Verdict, check};
//! use rbacproof_rbac::{Manifests, Source};
//!
//! let protocol = Source::new("quota.yaml", "
//!     protocol: quota
//!     actors:
//!       operator: {as: alice, tasks: {provision: [{create: resourcequotas/budget, in: shop}]}}
//!     goals:
//!       ready: {done: operator.provision}");
//! let setup = Setup::new(Protocol::parse(&protocol, &[])?, Manifests::default());
//! let findings = check(&setup, &Options::default())?;
//! assert_eq!(findings.verdict(), Verdict::Violated);
//! assert_eq!(findings.missing[0].permission.to_string(), "create resourcequotas in shop");
//! # Ok::<(), rbacproof_rbac::Diagnostic>(())
//! ```

mod check;
pub mod covering;
pub mod danger;
mod diagnose;
mod export;
mod fix;
mod judgement;
mod namesakes;
mod preferences;
mod reach;
mod search;
mod verdict;

pub use check::{Findings, check, repair};
pub use danger::Danger;
pub use diagnose::{Effect, Missing};
pub use export::{Export, promela};
pub use fix::{Corrections, Fix, correct};
pub use judgement::Judgement;
pub use preferences::Preferences;
pub use reach::{Exploration, reached_steps};
pub use search::{DEFAULT_MAX_STATES, Options, Part, Run, Stop, counterexample};
pub use verdict::{PropertyKind, Verdict};

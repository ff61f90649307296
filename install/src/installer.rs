//! The calls with which Helm, kubectl, Flux or Argo CD installs, upgrades and uninstalls some manifests.

mod argocd;
mod flux;
mod helm;
mod item;
mod kubectl;
mod obstacles;
mod order;
mod redact;

use std::collections::HashSet;

use rbacproof_model::build::{Actor, Condition, Draft, On, OnError, Step, literal};
use rbacproof_model::{Address, Verb};
use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, Span};

use item::Item;
pub(crate) use order::is_in_crds;

/// The program that installs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installer {
    /// Helm 4, which applies on the server.
    Helm4,
    /// Helm 3, which creates and patches.
    Helm3,
    /// `kubectl apply` and `kubectl delete`.
    Kubectl,
    /// The same, with `--server-side`.
    KubectlServerSide,
    /// Flux's kustomize-controller, which applies in stages, each after a dry run.
    FluxKustomize,
    /// Flux's helm-controller: Helm 4, which polls where Helm watches.
    FluxHelm,
    /// The sync of Argo CD.
    ArgoCd,
}

impl Installer {
    /// Whether it is Helm, or runs it.
    pub fn is_helm(self) -> bool {
        matches!(self, Self::Helm4 | Self::Helm3 | Self::FluxHelm)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Helm4 | Self::Helm3 => "helm",
            Self::Kubectl | Self::KubectlServerSide => "kubectl",
            Self::FluxKustomize => "kustomize-controller",
            Self::FluxHelm => "helm-controller",
            Self::ArgoCd => "argocd",
        }
    }
}

/// What one of an installer's commands is given to apply.
#[derive(Clone, Debug)]
pub struct Rendering {
    /// The objects.
    pub manifests: Manifests,
    /// What Helm reads from the cluster while it renders them: an object, or with no name a list.
    pub lookups: Vec<(Address, Option<Span>)>,
}

/// Who installs, where and how.
///
/// ```
/// use rbacproof_install::{Installation, Installer, Rendering};
/// use rbacproof_rbac::{Manifests, Source};
///
/// let text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";
/// let manifests = Manifests::from_sources([Source::new("app.yaml", text)], Some("shop"))?;
/// let app = Rendering { manifests, lookups: Vec::new() };
/// let draft = Installation::new(Installer::KubectlServerSide, "ci", "shop").draft(&app, &app);
/// assert!(draft.to_yaml().contains("apply: configmaps/settings"));
/// # Ok::<(), rbacproof_rbac::Diagnostic>(())
/// ```
#[derive(Clone, Debug)]
pub struct Installation {
    /// The program.
    pub installer: Installer,
    /// The user that it runs as.
    pub user: String,
    /// The user's groups, besides those that the server derives from the name.
    pub groups: Vec<String>,
    /// The namespace of the release.
    pub namespace: String,
    /// The name of the release, which names the protocol too.
    pub release: String,
    /// The namespace of the release's Secrets, if that is another.
    pub storage_namespace: Option<String>,
    /// For helm-controller and Argo CD: whether it applies on the server, if not as by default.
    pub is_server_side: Option<bool>,
    /// Whether it waits until the objects are ready, as with Helm's `--wait`.
    pub waits: bool,
    /// Whether it creates the namespace, as with Helm's `--create-namespace`.
    pub creates_namespace: bool,
    /// Whether each of Helm's commands is given `--take-ownership`.
    pub takes_ownership: bool,
    /// Whether the first upgrade is from an older version, so that a second one follows.
    pub starts_from_older: bool,
    /// Whether steps hold only the fields that the model reads, so that a protocol can be shared.
    pub redacts: bool,
    /// What the cluster holds and serves before the installation.
    pub existing: Manifests,
}

impl Installation {
    /// With none of Helm's options.
    pub fn new(installer: Installer, user: &str, namespace: &str) -> Self {
        Self {
            installer,
            user: user.to_owned(),
            groups: Vec::new(),
            namespace: namespace.to_owned(),
            release: "release".to_owned(),
            storage_namespace: None,
            is_server_side: None,
            waits: false,
            creates_namespace: false,
            takes_ownership: false,
            starts_from_older: false,
            redacts: true,
            existing: Manifests::default(),
        }
    }

    /// A protocol that installs `first`, upgrades to `next` and uninstalls.
    pub fn draft(&self, first: &Rendering, next: &Rendering) -> Draft {
        self.draft_of(first, next, |_| true)
    }

    /// As [`Self::draft`], with only the tasks that `keep` chooses.
    pub(crate) fn draft_of(
        &self,
        first: &Rendering,
        next: &Rendering,
        keep: impl Fn(&str) -> bool,
    ) -> Draft {
        let [old, new] = [first, next].map(|it| Item::all(&it.manifests, self));
        let commands: &dyn Commands = match self.installer {
            Installer::Helm4 | Installer::Helm3 | Installer::FluxHelm => &helm::Helm(self),
            Installer::Kubectl | Installer::KubectlServerSide => &kubectl::Kubectl(self.installer),
            Installer::FluxKustomize => &flux::Flux(self),
            Installer::ArgoCd => &argocd::ArgoCd(self),
        };
        let upgrade = |from, revision| {
            [
                lookups(next, &new),
                commands.upgrade(from, &new, Revision(revision)),
            ]
            .concat()
        };
        let mut tasks = vec![
            (
                INSTALL,
                [lookups(first, &old), commands.install(&old)].concat(),
            ),
            (UPGRADE, upgrade(&old, 2)),
        ];
        // An object that the first upgrade creates is first changed by a second upgrade.
        if self.starts_from_older || !order::objects_beyond(&new, &old).is_empty() {
            tasks.push(("upgrade-again", upgrade(&new, 3)));
        }
        // A release may also be uninstalled with no upgrade in between.
        let mut installed = new.clone();
        if !self.starts_from_older {
            let known = HashSet::<_>::from_iter(new.iter().map(|it| &it.address));
            installed.extend(
                old.iter()
                    .filter(|it| !known.contains(&it.address))
                    .cloned(),
            );
        }
        tasks.push((UNINSTALL, commands.uninstall(&installed)));

        let mut draft = Draft::new(&format!("{}-installer", self.release));
        let mut actor = Actor::new(&literal(&self.user));
        actor.groups = self.groups.iter().map(|group| literal(group)).collect();
        let name = self.installer.name();
        let mut before = None;
        for (task, steps) in tasks.into_iter().filter(|(task, _)| keep(task)) {
            let done = Condition::done(name, task);
            let wait = before.replace(done.clone()).map(Step::until);
            // A task needs a step, also where there is nothing to apply.
            let wait = wait.or_else(|| {
                steps.is_empty().then(|| {
                    Step::until(Condition::exists(
                        &Address::of_namespace("default"),
                        &Default::default(),
                    ))
                })
            });
            actor = actor.with_task(task, wait.into_iter().chain(steps).collect());
            draft.goals.push((task.to_owned(), done));
        }
        draft.add_actor(name, actor);
        draft
    }

    /// What the installer refuses by itself, which no call shows. Each comes with its command's goal.
    pub fn obstacles(
        &self,
        first: &Rendering,
        next: &Rendering,
    ) -> Vec<(&'static str, Diagnostic)> {
        let mut seen = HashSet::new();
        let mut all = Vec::new();
        for (command, rendering) in [(INSTALL, first), (UPGRADE, next)] {
            let found = obstacles::find(self, &rendering.manifests, command == INSTALL);
            let new = found
                .into_iter()
                .filter(|it| seen.insert(it.message().to_owned()));
            all.extend(new.map(|it| (command, it)));
        }
        all
    }
}

pub(crate) const INSTALL: &str = "install";
const UPGRADE: &str = "upgrade";
pub(crate) const UNINSTALL: &str = "uninstall";

/// The reads of a chart's templates. Helm gets the release's own objects in any case.
fn lookups(rendering: &Rendering, items: &[Item]) -> Vec<Step> {
    let own = HashSet::<_>::from_iter(order::objects(items).into_iter().map(|it| &it.address));
    let steps = rendering.lookups.iter().filter_map(|(address, span)| {
        let address = address
            .named(&literal(&address.name))
            .in_namespace(&literal(&address.namespace));
        let mut step = if address.name.is_empty() {
            must(Verb::List, &address)
        } else {
            must(Verb::Get, &address).on(On::NotFound, Vec::new())
        };
        step.origin.clone_from(span);
        (!own.contains(&address)).then_some(step)
    });
    steps.collect()
}

/// How many times a release has been installed or upgraded.
#[derive(Clone, Copy)]
struct Revision(u32);

/// The steps of each of an installer's commands.
trait Commands {
    fn install(&self, items: &[Item]) -> Vec<Step>;
    fn upgrade(&self, old: &[Item], new: &[Item], revision: Revision) -> Vec<Step>;
    fn uninstall(&self, items: &[Item]) -> Vec<Step>;
}

/// A call whose failure ends the command.
fn must(verb: Verb, address: &Address) -> Step {
    Step::new(verb, address).on_error(OnError::Abort)
}

//! `rbacproof can-i`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::builder::NonEmptyStringValueParser;
use rbacproof_rbac::query::{self, Answer, Namespaces};
use rbacproof_rbac::{Manifests, NamespaceState, Policy, User, WriteVerb};
use rbacproof_source::{Diagnostic, Source, ids, some_of};

use crate::exit::Exit;
use crate::input::{is_dash, question};
use crate::{console, input};

const EXAMPLES: &str = "\
Examples:
  rbacproof can-i list pods -n shop --as system:serviceaccount:ops:operator -f deploy/
  rbacproof can-i create --object role.yaml --as system:serviceaccount:ops:operator -f deploy/
  rbacproof can-i --list -n shop --as alice --as-group developers -f deploy/

Exit codes: 0 yes, 1 no, 2 bad input or usage.";

/// Ask whether a user may make a request, and see why
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES,
    override_usage = "rbacproof can-i <VERB> <TYPE[/NAME]> --as <USER> [OPTIONS]
       rbacproof can-i <VERB> --object <FILE> --as <USER> [OPTIONS]
       rbacproof can-i --list --as <USER> [OPTIONS]
       rbacproof can-i --batch <FILE> [OPTIONS]"
)]
pub(crate) struct Args {
    /// A verb, such as `get` or `create`
    #[arg(required_unless_present_any = ["list", "batch"])]
    verb: Option<String>,

    /// A resource as kubectl takes it (`deploy`, `deployments.apps/web`), or a URL (`/healthz`)
    #[arg(value_name = "TYPE[/NAME]", required_unless_present_any = ["list", "batch", "object"])]
    target: Option<String>,

    /// The user; a ServiceAccount is `system:serviceaccount:NAMESPACE:NAME`
    #[arg(long = "as", required_unless_present = "batch", value_parser = NonEmptyStringValueParser::new())]
    user: Option<String>,

    /// A further group of the user; repeatable
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<String>,

    #[command(flatten)]
    question: question::Args,

    /// Ask about writing the roles and bindings in this file, escalation check included
    #[arg(long, value_name = "FILE", conflicts_with_all = ["subresource", "all_namespaces"])]
    object: Option<PathBuf>,

    /// List everything that the user may do in the namespace
    #[arg(long, conflicts_with_all = ["verb", "subresource", "object", "quiet"])]
    list: bool,

    /// Answer each request of a JSON Lines file, or `-`, as the API server would
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "verb", "user", "groups", "namespace", "all_namespaces", "subresource", "object", "list", "quiet",
    ])]
    batch: Option<PathBuf>,

    /// For writes: a namespace that is being deleted; repeatable
    #[arg(long, value_name = "NS")]
    terminating: Vec<String>,

    /// Print nothing; the exit code is the answer
    #[arg(short, long)]
    quiet: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let files = self.question.files.iter();
        input::one_stdin(files.chain(&self.batch).chain(&self.object))?;
        let manifests = self.question.manifests()?;
        let policy = manifests.policy();
        if let Some(path) = &self.batch {
            let calls = if is_dash(path) {
                Source::stdin()
            } else {
                Source::read(path)
            }?;
            let replies = query::batch(&policy, &calls, &self.namespaces(&manifests, []))?;
            if replies.is_empty() {
                return Err(
                    Diagnostic::error(format!("no requests in `{}`", calls.name()))
                        .help("check that the command which writes them succeeds"),
                );
            }
            query::batch_warnings(&calls)
                .iter()
                .for_each(console::report);
            let lines = replies.iter().map(|reply| format!("{reply}\n"));
            console::print(&lines.collect::<String>())?;
            return Ok(Exit::Yes);
        }

        let user = User::new(self.user.as_deref().unwrap_or_default(), &self.groups);
        if self.list {
            let namespace = self.question.scope().namespace();
            console::print(&query::list(&policy, &user, namespace))?;
            return Ok(Exit::Yes);
        }
        let verb = self.verb.as_deref().unwrap_or_default();
        let answer = match &self.object {
            Some(path) => self.write(path, verb, &user, &manifests, &policy)?,
            None => {
                let target = self.target.as_deref().unwrap_or_default();
                let allows = |request: &_| policy.allows(&user, request);
                let request = self
                    .question
                    .request(verb, target, &manifests, &policy, allows)?;
                query::can_i(&policy, &user, &request)
            }
        };
        if !self.quiet {
            console::print(&answer.to_string())?;
        }
        Ok(if answer.allowed { Exit::Yes } else { Exit::No })
    }

    fn write(
        &self,
        path: &Path,
        verb: &str,
        user: &User,
        manifests: &Manifests,
        policy: &Policy,
    ) -> Result<Answer, Diagnostic> {
        let write_verb = WriteVerb::from_name(verb).ok_or_else(|| {
            Diagnostic::error(format!("`--object` does not go with the verb `{verb}`"))
                .help("ask about `create`, `update`, `patch` or `apply`")
        })?;
        let written = input::manifests(
            &Default::default(),
            &[path.to_owned()],
            Some(self.question.scope().namespace()),
        )?;
        let objects = query::select(written.rbac(), self.target.as_deref(), manifests.catalog());
        if objects.is_empty() {
            let wanted = match &self.target {
                Some(target) => format!("role or binding that is `{target}`"),
                None => "role or binding".to_owned(),
            };
            return Err(
                Diagnostic::error(format!("`{}` holds no {wanted}", path.display()))
                    .help("for other kinds, ask without `--object`, or ask `rbacproof can-install` about all of them"),
            );
        }
        let declared = written
            .others()
            .iter()
            .filter(|other| other.resource == "namespaces" && other.api_group.is_empty());
        let namespaces =
            self.namespaces(manifests, declared.map(|namespace| namespace.name.as_str()));
        let answer = query::can_i_write(policy, user, write_verb, &objects, &namespaces)?;
        if self.target.is_some() {
            return Ok(answer);
        }
        if !self.quiet {
            only_authorized(&written).iter().for_each(console::report);
        }
        let namespace = self.question.scope().namespace();
        let others = written.others().iter();
        Ok(others.fold(answer, |answer, other| {
            let requests = query::writes_of(write_verb, other, manifests, namespace);
            answer.and_authorized(policy, user, other, &requests)
        }))
    }

    fn namespaces<'a>(
        &self,
        manifests: &'a Manifests,
        more: impl IntoIterator<Item = &'a str>,
    ) -> Namespaces {
        let active = manifests.namespaces().into_iter().chain(more);
        let terminating = manifests.terminating_namespaces();
        Namespaces::default()
            .with(NamespaceState::Active, active)
            .with(NamespaceState::Terminating, terminating)
            .with(NamespaceState::Terminating, &self.terminating)
    }
}

/// A "yes" from the authorizer must not pass for a "yes" for an install.
fn only_authorized(written: &Manifests) -> Option<Diagnostic> {
    let kinds = BTreeSet::from_iter(written.others().iter().map(|other| other.kind.clone()));
    (!kinds.is_empty()).then(|| {
        let kinds = some_of(kinds, 6, ", ");
        let message =
            format!("only the authorizer is asked about these kinds, and not admission: {kinds}");
        Diagnostic::warning(ids::SKIPPED_KINDS, message)
            .help("`rbacproof can-install` asks about every object, in an installer's order")
    })
}

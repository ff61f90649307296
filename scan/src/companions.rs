//! Roles that one form grants to another form's account, as a chart for each tenant does.

use rbacproof_rbac::{Kind, Manifests, Object, Request, Rule};

use crate::account::Account;

/// A rule that a RoleBinding gives to an account which its own form does not make.
struct Loan {
    /// Absent if no form makes that account either: its name is then a value to fill in.
    account: Option<String>,
    rule: Rule,
}

/// What the forms with no workload of their own grant to the accounts of others.
pub(crate) struct Companions(Vec<Loan>);

impl Companions {
    pub(crate) fn new(forms: &[&Manifests]) -> Self {
        let mut loans = Vec::new();
        for form in forms.iter().filter(|form| form.workloads().is_empty()) {
            let policy = form.policy();
            for binding in form.rbac().iter().filter(|it| it.kind == Kind::RoleBinding) {
                let role = binding
                    .role_ref
                    .role_kind()
                    .and_then(|kind| policy.get(kind, &binding.namespace, &binding.role_ref.name));
                let subjects = binding
                    .subjects
                    .iter()
                    .filter(|it| it.kind == "ServiceAccount" && !makes(form, &it.name));
                for subject in subjects {
                    let account = forms
                        .iter()
                        .any(|other| makes(other, &subject.name))
                        .then(|| subject.name.clone());
                    let rules = role.iter().flat_map(|role| &role.rules);
                    loans.extend(rules.map(|rule| Loan {
                        account: account.clone(),
                        rule: rule.clone(),
                    }));
                }
            }
        }
        Self(loans)
    }

    /// Whether one of them grants an account a permission, in the namespace that it is installed in.
    pub(crate) fn grant(&self, account: &Account, permission: &Request) -> bool {
        let mut loans = self.0.iter().filter(|loan| {
            loan.account
                .as_ref()
                .is_none_or(|name| *name == account.name)
        });
        loans.any(|loan| loan.rule.allows(permission))
    }
}

/// Whether a form only adds to another: it has no workload, and binds an account that the other makes and binds
/// under other names. It is then no install by itself.
pub(crate) fn is_addition(form: &Manifests, forms: &[&Manifests]) -> bool {
    let subjects = form.rbac().iter().flat_map(|it| &it.subjects);
    let accounts = Vec::from_iter(
        subjects
            .filter(|it| it.kind == "ServiceAccount")
            .map(|it| &it.name),
    );
    let is_added_to = |other: &&Manifests| {
        let replaces = |own: &Object| other.rbac().iter().any(|it| it.name == own.name);
        let has_account = other
            .workloads()
            .iter()
            .any(|it| accounts.iter().any(|name| *name == it.service_account));
        has_account && !other.rbac().is_empty() && !form.rbac().iter().any(replaces)
    };
    form.workloads().is_empty()
        && !accounts.iter().any(|name| makes(form, name))
        && forms.iter().any(is_added_to)
}

fn makes(form: &Manifests, account: &str) -> bool {
    form.others()
        .iter()
        .any(|it| it.kind == "ServiceAccount" && it.name == account)
}

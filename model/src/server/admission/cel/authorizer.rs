//! The `authorizer` that an expression can ask.

use std::sync::Arc;

use rbacproof_rbac::{Request, User, service_account_user};

use super::term::{Check, Term, unsupported};
use super::{Evaluator, Outcome};
use crate::server::admission::cluster::Attributes;
use crate::{Need, RequiredPermission};

impl Check {
    pub(super) fn of(user: &User) -> Self {
        Self {
            user: user.clone(),
            request: Request::resource("", "", ""),
        }
    }

    /// `authorizer.requestResource`.
    pub(super) fn on(&self, call: &Attributes) -> Term {
        let resource = with_subresource(&call.address.resource, &call.subresource);
        let request = Request::resource("", &call.address.api_group, resource);
        Term::Check(Arc::new(Self {
            user: self.user.clone(),
            request: (request.named(&call.address.name)).in_namespace(call.namespace()),
        }))
    }
}

fn with_subresource(resource: &str, subresource: &str) -> String {
    match subresource {
        "" => resource.to_owned(),
        _ => format!("{resource}/{subresource}"),
    }
}

impl Evaluator<'_, '_> {
    /// One more method in a chain such as `authorizer.group('').resource('pods').check('get')`.
    pub(super) fn extend(&mut self, check: &Check, method: &str, arguments: &[Term]) -> Outcome {
        let arguments = arguments.iter().map(Term::as_str);
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
        let Check {
            mut user,
            mut request,
        } = check.clone();
        match (method, &arguments[..]) {
            ("serviceAccount", [namespace, name]) => {
                let groups = [
                    "system:serviceaccounts".into(),
                    format!("system:serviceaccounts:{namespace}"),
                ];
                user = User::with_all_groups(service_account_user(namespace, name), groups.into());
            }
            ("path", [path]) => request = Request::url("", *path),
            ("group", [group]) => request.api_group = (*group).to_owned(),
            ("resource", [resource]) => request.resource = (*resource).to_owned(),
            ("subresource", [subresource]) => {
                request.resource = with_subresource(request.base_resource(), subresource);
            }
            ("namespace", [namespace]) => request = request.in_namespace(*namespace),
            ("name", [name]) => request = request.named(*name),
            // RBAC does not look at selectors.
            ("fieldSelector" | "labelSelector", [_]) => {}
            ("check", [verb]) => {
                request.verb = (*verb).to_owned();
                return self.decide(user, request);
            }
            _ => return unsupported(format!("the authorizer's `{method}` is not known")),
        }
        Ok(Term::Check(Arc::new(Check { user, request })))
    }

    fn decide(&mut self, user: User, request: Request) -> Outcome {
        // The server too allows an expression only a few checks.
        self.spend(super::BUDGET / 20)?;
        let permission = RequiredPermission {
            user,
            ..self.request.permission(request, Need::Policy)
        };
        let is_allowed = self.view.allows(&permission);
        if !is_allowed && !self.refused.contains(&permission) {
            self.refused.push(permission);
        }
        Ok(Term::Decision(is_allowed))
    }
}

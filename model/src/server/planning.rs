//! The order in which the parts of the server add to a call's plan.

use rbacproof_rbac::User;
use rbacproof_source::Diagnostic;

use super::admission::{self, Admission};
use super::plan::{Plan, Planner};
use super::{apply, rbac, routing, validation};
use crate::machine::program::Purpose;
use crate::{Need, RequiredPermission};

impl Planner<'_> {
    pub(crate) fn finish(
        mut self,
        purpose: &Purpose,
        admission: Option<&Admission>,
    ) -> Result<Plan, Diagnostic> {
        routing::plan_authentication(&mut self);
        routing::plan(&mut self, purpose);
        apply::plan(&mut self);
        match purpose {
            Purpose::Informer => drop(self.permission(self.call.watch_request(), Need::Watch)),
            Purpose::Review { user, requests, .. } => {
                let asked = requests.iter().map(|request| RequiredPermission {
                    user: user.clone(),
                    ..self.plan.call.about(request.clone(), Need::Review)
                });
                for permission in Vec::from_iter(asked) {
                    self.list(permission);
                }
            }
            Purpose::Plain => {
                admission::plan(&mut self).map_err(|error| error.at(self.span))?;
                rbac::plan(&mut self);
                validation::plan(&mut self);
            }
            Purpose::Start(start) => {
                // The actor itself asks for nothing yet.
                self.plan.call.user = User::named("system:kube-controller-manager");
                start.plan(&mut self);
                return Ok(self.plan);
            }
        }
        if let Some(admission) = admission {
            let user = self.plan.call.user.clone();
            admission.plan(&mut self, &user);
        }
        Ok(self.plan)
    }
}

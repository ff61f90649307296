//! Actors whose ServiceAccount the run deletes. Impersonation works for an account that is gone,
//! so such an actor calls with a real token, as its pod would.

use http::Method;
use rbacproof_rbac::User;
use rbacproof_source::Diagnostic;
use serde_json::json;

use super::Stage;
use crate::client::Response;
use crate::client::request::Request;
use crate::replay::objects::account_of;

impl Stage<'_> {
    /// Gets a token for each account that is about to be at risk. It is not used while the account
    /// is there, because the server trusts a token for 10 s once it has accepted it.
    pub(super) fn note_account_tokens(&mut self) -> Result<(), Diagnostic> {
        for account in &self.plan.doomed_accounts {
            let request = Request::get(self.resources.path(account, "token"));
            let body = json!({"spec": {"expirationSeconds": 600}});
            let response = self.client.read(&request.sending(Method::POST, body))?;
            if let Some(token) = response.body["status"]["token"].as_str() {
                self.tokens.insert(account.clone(), token.to_owned());
            }
        }
        Ok(())
    }

    /// Sends a request as `user`, or else as the admin.
    pub(super) fn send_as(
        &self,
        user: Option<&User>,
        mut request: Request,
    ) -> Result<Response, Diagnostic> {
        if let Some(account) = user.and_then(account_of)
            && let Some(token) = self.tokens.get(&account)
            && self.resources.stored(self.client, &account)?.is_none()
        {
            return self.client.with_token(token)?.send(&request);
        }
        request.user = user.cloned();
        self.client.send(&request)
    }
}

//! Plays one step, and sets the server's answer beside the model's.

use rbacproof_model::{Call, Verb};
use rbacproof_source::Diagnostic;

use super::Stage;
use crate::client::poll;
use crate::replay::answer::Answer;
use crate::replay::controllers::Controller;
use crate::replay::report::{Comparison, PlayedStep};
use crate::replay::script::{Breach, Step, has_path};
use crate::replay::stand_ins::is_safe_to_send;

impl Stage<'_> {
    pub(crate) fn play(&mut self, step: &Step) -> Result<PlayedStep, Diagnostic> {
        let (event, user) = (&step.event, step.event.caller());
        let expected = Answer {
            code: event.code,
            message: event.message.clone(),
            allowed: event.review.as_ref().and_then(|review| review.allowed),
        };
        // No webhook is set up, because the server would call it.
        let is_plain = event.faults.is_empty()
            && !event.message.contains("failed calling webhook")
            && !step.rests_on_helm()
            && !step
                .call
                .as_ref()
                .is_some_and(|call| rests_on_unsent_body(call, &expected));
        let Some(call) = step.call.as_ref().filter(|_| is_plain) else {
            self.make_up_for_fault(step)?;
            return Ok(PlayedStep::not_reproduced(step, expected));
        };
        let is_there =
            || (self.resources.stored(self.client, &call.address)).map(|it| it.is_some());
        match Controller::of(event) {
            Some(Controller::Collector) => return self.play_collector(step, call, expected),
            // The cluster's own controller has already created the object.
            Some(Controller::Maker) if is_there()? => {
                let made = comparison(expected, Answer::new(201, ""));
                return Ok(PlayedStep::new(step, made));
            }
            Some(Controller::Remover) if !is_there()? => {
                let removed = comparison(expected, Answer::new(200, ""));
                return Ok(PlayedStep::new(step, removed));
            }
            _ => {}
        }
        // Such an update sends back what was read, and there was nothing to read.
        let has_no_body = call.verb == Verb::Update
            && call.body.is_none()
            && call.address.rbac_kind().is_some()
            && event.code == Some(404);
        let reaches_out = self.resources.reaches_out(call)
            && self.resources.stored(self.client, &call.address)?.is_some();
        if has_no_body || !has_path(call) || reaches_out {
            return self.play_authorization(step, call, expected);
        }
        let comparison = self.compare(expected, event.writes, |stage| match &event.review {
            Some(review) => stage.review(&call.address, &user, review),
            None => stage.call(step, call, Some(&user)),
        })?;
        if event.writes && comparison.observed.is_success() {
            self.follow_write(call, &comparison.observed)?;
        }
        let mut played = PlayedStep::new(step, comparison);
        if let Some(expected) = step.watch.clone() {
            let mut watch = call.clone();
            watch.verb = Verb::Watch;
            played.add_watch(self.compare(expected, false, |stage| {
                stage.call(step, &watch, Some(&user))
            })?);
        }
        Ok(played)
    }

    /// Plays a step of the garbage collector. The replay does not send the delete: the real collector decides
    /// whether to.
    fn play_collector(
        &mut self,
        step: &Step,
        call: &Call,
        expected: Answer,
    ) -> Result<PlayedStep, Diagnostic> {
        let observed = if self.collect(&call.address)? == call.removes() {
            Answer::new(200, "")
        } else {
            Answer {
                message: "the garbage collector did otherwise".to_owned(),
                ..Answer::default()
            }
        };
        Ok(PlayedStep::new(step, comparison(expected, observed)))
    }

    /// A run that breaks an invariant ends in a permission, which no step need use.
    pub(crate) fn confirm(&mut self, breach: &Breach) -> Result<PlayedStep, Diagnostic> {
        let review = self.compare(Answer::review(true), false, |stage| {
            stage.authorization(&breach.user, &breach.request)
        })?;
        Ok(PlayedStep::only_authorized(breach, review))
    }

    /// A fault cannot be reproduced. If its write took effect, the admin makes that write for later steps.
    fn make_up_for_fault(&mut self, step: &Step) -> Result<(), Diagnostic> {
        let written = step.call.as_ref().filter(|call| {
            step.event.writes && has_path(call) && !self.resources.reaches_out(call)
        });
        if let Some(call) = written {
            let answer = self.call(step, call, None)?;
            if !answer.is_success() {
                let message = format!(
                    "cannot make the write of step {}: {}",
                    step.number, answer.message
                );
                return Err(Diagnostic::error(message));
            }
            self.follow_write(call, &answer)?;
        }
        Ok(())
    }

    /// Compares only the authorization of a call that cannot be made. A refused call is still sent.
    fn play_authorization(
        &mut self,
        step: &Step,
        call: &Call,
        expected: Answer,
    ) -> Result<PlayedStep, Diagnostic> {
        let user = step.event.caller();
        if expected.code == Some(401) {
            let answer =
                self.compare(expected, false, |stage| stage.authentication(&user, call))?;
            return Ok(PlayedStep::only_authorized(step, answer));
        }
        let let_through = Answer::review(expected.code != Some(403));
        let review = self.compare(let_through, false, |stage| {
            let first = stage.authorization(&user, &call.request())?;
            match stage.plan.release.also_needs(&call.request()) {
                Some(second) if first.allowed == Some(true) => stage.authorization(&user, &second),
                _ => Ok(first),
            }
        })?;
        if review.observed.allowed == Some(false) && has_path(call) {
            let refusal =
                self.compare(expected, false, |stage| stage.call(step, call, Some(&user)))?;
            return Ok(PlayedStep::new(step, refusal));
        }
        Ok(PlayedStep::only_authorized(step, review))
    }

    /// Asks until the answers agree or no cache can be the reason. A write is asked again only
    /// after a refusal, which is sure to have had no effect.
    fn compare(
        &mut self,
        expected: Answer,
        writes: bool,
        mut ask: impl FnMut(&mut Self) -> Result<Answer, Diagnostic>,
    ) -> Result<Comparison, Diagnostic> {
        let mut observed = Answer::default();
        poll(self.lag_left(), || {
            observed = ask(self)?;
            let is_refusal = observed.code.is_some_and(|code| (400..500).contains(&code));
            Ok(agree(&expected, &observed) || (writes && !is_refusal))
        })?;
        Ok(comparison(expected, observed))
    }
}

fn comparison(expected: Answer, observed: Answer) -> Comparison {
    Comparison {
        agrees: agree(&expected, &observed),
        expected,
        observed,
    }
}

fn agree(expected: &Answer, observed: &Answer) -> bool {
    (expected.code, expected.allowed) == (observed.code, observed.allowed)
        && (in_order(&unnumbered(&expected.message)) == in_order(&unnumbered(&observed.message))
            || fills_in(&expected.message, &observed.message)
            // The model does not say which manager an apply conflicts with.
            || [expected, observed].iter().all(|it| it.message.starts_with("Apply failed with ")))
}

/// Whether the model finds an object invalid because of a part of its body that a replay does not send.
fn rests_on_unsent_body(call: &Call, expected: &Answer) -> bool {
    let is_about_metadata = expected.message.contains(" is invalid: metadata.");
    expected.code == Some(422)
        && !is_about_metadata
        && call.body.is_some()
        && !is_safe_to_send(&call.address)
}

/// The model has `…` for a part that only a server can fill in, and gives one reason of several.
fn fills_in(expected: &str, observed: &str) -> bool {
    let parts = expected
        .split('…')
        .flat_map(|it| it.split_inclusive(" is invalid: "));
    let mut parts = parts.filter(|part| !part.is_empty());
    let rest = parts.try_fold(observed, |rest, part| Some(rest.split_once(part)?.1));
    expected.contains('…') && rest.is_some()
}

/// The model keeps an object's finalizers as a set, so it cannot say which place one has.
fn unnumbered(message: &str) -> String {
    let parts = message.split("metadata.finalizers[");
    let parts = parts.map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
    parts.collect::<Vec<_>>().join("metadata.finalizers[")
}

/// The server lists the absent roles of a user's bindings in an order that varies from call to call.
fn in_order(message: &str) -> (&str, Vec<&str>) {
    let (refusal, absent) = message.split_once(": RBAC: ").unwrap_or((message, ""));
    let mut roles: Vec<_> = absent.trim_matches(['[', ']']).split(", ").collect();
    roles.sort_unstable();
    (refusal, roles)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_may_fill_in_what_the_model_leaves_out() {
        let expected = "Job \"j\" is invalid: spec: Invalid value: …: field is immutable";
        let observed =
            |why: &str| format!("Job \"j\" is invalid: spec: Invalid value: {{}}: {why}");
        assert!(fills_in(expected, &observed("field is immutable")));
        assert!(!fills_in(expected, &observed("too long")));
    }

    #[test]
    fn only_the_order_of_absent_roles_may_differ() {
        let refusal = |message| Answer::new(403, message);
        let expected = refusal("no: RBAC: [a, b]");
        assert!(agree(&expected, &refusal("no: RBAC: [b, a]")));
        for other in ["no: RBAC: a", "no: RBAC: [a, c]", "No: RBAC: [a, b]", "no"] {
            assert!(!agree(&expected, &refusal(other)), "{other}");
        }
        assert!(!agree(&expected, &Answer::new(404, "no: RBAC: [a, b]")));
    }
}

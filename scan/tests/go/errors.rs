//! What a program does when a call is refused.

use crate::*;

fn is_tolerated(body: &str) -> bool {
    let declarations = format!(
        "func work(c client.Client, cs kubernetes.Interface) error {{ {body}; return nil }}"
    );
    let scan = scan(
        "if err := work(c, cs); err != nil { os.Exit(1) }",
        &declarations,
    );
    let is_it = |call: &&Call| describe(call).starts_with("create pods");
    scan.calls.iter().find(is_it).unwrap().is_tolerated
}

#[test]
fn a_refusal_that_the_code_expects_does_not_block() {
    assert!(is_tolerated(
        "if err := c.Create(ctx, &corev1.Pod{}); err != nil && !apierrors.IsForbidden(err) { return err }"
    ));
}

#[test]
fn a_refusal_that_is_returned_or_only_logged_blocks() {
    for reaction in [
        "return err",
        "fmt.Println(err)",
        r#"if apierrors.IsForbidden(err) { return fmt.Errorf("no: %w", err) }"#,
    ] {
        let body = format!("if err := c.Create(ctx, &corev1.Pod{{}}); err != nil {{ {reaction} }}");
        assert!(!is_tolerated(&body), "{reaction}");
    }
}

#[test]
fn a_call_that_the_program_asks_about_first_does_not_block() {
    assert!(is_tolerated(
        r#"review, _ := cs.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
            Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Resource: "pods"}},
        }, metav1.CreateOptions{})
        if review.Status.Allowed { return c.Create(ctx, &corev1.Pod{}) }"#
    ));
}

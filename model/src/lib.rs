//! The protocol language of rbacproof, and the state machine that a protocol stands for.

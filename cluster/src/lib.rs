//! All of rbacproof that touches a real cluster: its policy, replays on it, and its audit logs.

//! Liveness under weak fairness, safety, and the search for missing permissions.

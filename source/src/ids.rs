//! The id of every warning. Each is stable, and has a row in `docs/reference/warnings.md`.

macro_rules! declare {
    ($($name:ident = $id:literal,)*) => {
        $(
            #[doc = concat!("`", $id, "`")]
            pub const $name: &str = $id;
        )*

        /// Every id, in alphabetical order.
        pub const ALL: &[&str] = &[$($name),*];
    };
}

declare! {
    ABSENT_OWNER = "absent-owner",
    ASSUMED = "assumed",
    BUILT_IN_CONTROLLER = "built-in-controller",
    CANNOT_START = "cannot-start",
    CLUSTER_OBJECTS_UNREAD = "cluster-objects-unread",
    CLUSTER_SCOPED = "cluster-scoped",
    CLUSTER_VERSION = "cluster-version",
    CURLY_QUOTE = "curly-quote",
    CUT_LOG = "cut-log",
    DANGEROUS_FIX = "dangerous-fix",
    DEFAULT_NAMESPACE = "default-namespace",
    DUPLICATE_KEY = "duplicate-key",
    DUPLICATE_OBJECT = "duplicate-object",
    EMPTY_LABEL = "empty-label",
    GUESSED_PAIR = "guessed-pair",
    HELM_HOOK = "helm-hook",
    IDLE_TENANT = "idle-tenant",
    IGNORED_DOCUMENT = "ignored-document",
    INCOMPLETE_DIAGNOSIS = "incomplete-diagnosis",
    LATER_VERSION = "later-version",
    LEFTOVER = "leftover",
    MERGE_OVERRIDES_KEY = "merge-overrides-key",
    MET_BY_ASSUMPTION = "met-by-assumption",
    MOSTLY_CONDITIONAL = "mostly-conditional",
    NAME_IS_SUBRESOURCE = "name-is-subresource",
    NAMED_CREATE = "named-create",
    NEVER_MATCHES = "never-matches",
    NO_CALL_CHECKED = "no-call-checked",
    NO_FINALIZER = "no-finalizer",
    NO_MANIFESTS = "no-manifests",
    NO_NAMESPACE = "no-namespace",
    NO_RBAC = "no-rbac",
    NO_REASON = "no-reason",
    NO_WORKLOAD = "no-workload",
    NON_STRING_KEY = "non-string-key",
    NOT_INSTALLED = "not-installed",
    NOT_MODELLED = "not-modelled",
    NOT_RBAC = "not-rbac",
    OLM_TARGET_NAMESPACES = "olm-target-namespaces",
    PROVES_NOTHING = "proves-nothing",
    REFUSED_CALL = "refused-call",
    SKIPPED_KINDS = "skipped-kinds",
    STALE_ACCEPTANCE = "stale-acceptance",
    STALE_AGGREGATION = "stale-aggregation",
    STALE_ROLE_NAME = "stale-role-name",
    STAR_AS_NAME = "star-as-name",
    SUBRESOURCE_AS_NAME = "subresource-as-name",
    TERMINATING_NAMESPACE = "terminating-namespace",
    TOO_LARGE = "too-large",
    TOO_MANY_REFUSALS = "too-many-refusals",
    UNCOLLECTED = "uncollected",
    UNEXPLAINED_RUN = "unexplained-run",
    UNKNOWN_ADMISSION = "unknown-admission",
    UNKNOWN_BODY = "unknown-body",
    UNKNOWN_GRANT = "unknown-grant",
    UNKNOWN_KEY = "unknown-key",
    UNKNOWN_RESOURCE = "unknown-resource",
    UNKNOWN_VERB = "unknown-verb",
    UNLOGGED_BODY = "unlogged-body",
    UNLOGGED_READS = "unlogged-reads",
    UNPAIRED_PROGRAM = "unpaired-program",
    UNREAD_GO = "unread-go",
    UNREAD_LANGUAGE = "unread-language",
    UNREAD_MANIFESTS = "unread-manifests",
    UNRENDERED_TEMPLATE = "unrendered-template",
    UNSETTLED_ANALYSIS = "unsettled-analysis",
}

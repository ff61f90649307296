//! What is known of the libraries' functions, types and constants.

use std::sync::LazyLock;

use rbacproof_rbac::Catalog;
use rustc_hash::FxHashSet;

use super::Handle;
use super::clientset::Rest;
use super::runtime::{Function, Reads};
use crate::go::resources::is_version;
use crate::go::run::Value;

/// The methods that libraries call on what they are given.
pub(super) const CALLBACKS: [&str; 15] = [
    "Reconcile",
    "Start",
    "Run",
    "Handle",
    "ServeHTTP",
    "Default",
    "ValidateCreate",
    "ValidateUpdate",
    "ValidateDelete",
    "OnAdd",
    "OnUpdate",
    "OnDelete",
    "Collect",
    "InjectClient",
    "ConvertTo",
];

/// The methods of an event handler or a predicate.
pub(super) const EVENT_HANDLER: [&str; 4] = ["Create", "Update", "Delete", "Generic"];

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// Gives its first argument, a copy of it, or a pointer to it.
    Same,
    Gives(Handle<'static>),
    Concatenates,
    /// Gives some of the elements of its first argument, in any order.
    Selects,
    Runtime(Function),
    Flag,
    Environment,
    /// Computes with texts, or parses one.
    Text,
}

/// A package's path, without the start that all of controller-runtime's or client-go's share.
fn short(package: &str) -> &str {
    let starts = [
        "sigs.k8s.io/controller-runtime/pkg/",
        "sigs.k8s.io/",
        "k8s.io/client-go/",
        "k8s.io/apimachinery/pkg/",
    ];
    starts
        .iter()
        .find_map(|start| package.strip_prefix(start))
        .unwrap_or(package)
}

pub(super) fn meaning(package: &str, name: &str) -> Option<Meaning> {
    use Meaning::{Concatenates, Environment, Flag, Gives, Runtime, Same, Selects, Text};
    Some(match (short(package), name) {
        ("controller-runtime", "NewManager") | ("manager" | "cluster", "New") => {
            Runtime(Function::NewManager)
        }
        ("controller-runtime", "NewControllerManagedBy")
        | ("builder", "ControllerManagedBy" | "TypedControllerManagedBy") => {
            Runtime(Function::NewBuilder)
        }
        ("controller-runtime" | "controller/controllerutil", "CreateOrUpdate") => {
            Runtime(Function::CreateOrUpdate)
        }
        ("controller-runtime" | "controller/controllerutil", "CreateOrPatch") => {
            Runtime(Function::CreateOrPatch)
        }
        ("controller-runtime" | "controller/controllerutil", "SetControllerReference")
        | ("apis/meta/v1", "NewControllerRef") => Runtime(Function::SetOwner),
        ("source", "Kind" | "TypedKind") => Runtime(Function::Source),
        ("client", "New" | "NewWithWatch") => Runtime(Function::NewClient),
        ("tools/leaderelection/resourcelock", "New" | "NewFromKubeconfig" | "NewWithLabels") => {
            Runtime(Function::NewLock)
        }
        ("tools/leaderelection", "RunOrDie" | "NewLeaderElector") => Runtime(Function::Elect),
        ("controller-runtime", "NewWebhookManagedBy") | ("builder", "WebhookManagedBy") => {
            Gives(Handle::Inert)
        }
        ("client/fake" | "kubernetes/fake", _)
        | ("tools/record" | "tools/events", "NewFakeRecorder") => Gives(Handle::Inert),
        ("cache", "New") => Gives(Handle::Client(Reads::Cache(Value::unknown()))),
        ("controller-runtime" | "client/config", "GetConfig" | "GetConfigOrDie")
        | ("rest", "InClusterConfig")
        | ("tools/clientcmd", "BuildConfigFromFlags") => Gives(Handle::Config),
        ("tools/clientcmd", "RESTConfigFromKubeConfig" | "NewClientConfigFromBytes" | "Load") => {
            Gives(Handle::Foreign)
        }
        ("tools/record", "NewBroadcaster" | "NewBroadcasterWithCorrelatorOptions") => {
            Gives(Handle::Recorder(""))
        }
        ("tools/events", "NewBroadcaster" | "NewEventBroadcasterAdapter") => {
            Gives(Handle::Recorder("events.k8s.io"))
        }
        ("rest", "RESTClientFor") | ("client/apiutil", "RESTClientForGVK") => {
            Gives(Handle::Rest(Rest::default()))
        }
        ("rest", "CopyConfig" | "AddUserAgent")
        | (
            "client",
            "Object"
            | "ObjectList"
            | "NewNamespacedClient"
            | "NewDryRunClient"
            | "WithFieldOwner"
            | "WithFieldValidation"
            | "ApplyConfigurationFromUnstructured",
        )
        | ("runtime", "Object")
        | ("reflect", "TypeOf" | "ValueOf" | "New" | "Indirect" | "Zero")
        | ("slices" | "maps", "Clone")
        | ("github.com/samber/lo", "Must" | "ToPtr" | "FromPtr")
        | ("k8s.io/utils/ptr", "To")
        | ("k8s.io/utils/pointer", "Bool" | "BoolPtr" | "String") => Same,
        ("slices", "Concat" | "All" | "Backward") => Concatenates,
        (
            "slices" | "golang.org/x/exp/slices",
            "Delete" | "DeleteFunc" | "Compact" | "CompactFunc" | "Values" | "Collect"
            | "SortedFunc",
        )
        | (
            "github.com/samber/lo",
            "Filter" | "Reject" | "Uniq" | "UniqBy" | "Without" | "Compact" | "Reverse",
        ) => Selects,
        ("flag" | "github.com/spf13/pflag" | "github.com/spf13/viper", _) => Flag,
        ("os", "Getenv" | "LookupEnv") => Environment,
        ("strings" | "strconv", _)
        | ("fmt", "Sprintf")
        | ("path" | "path/filepath", "Base")
        | ("slices", "Contains") => Text,
        _ => return None,
    })
}

pub(super) fn handle_of_type<'a>(package: &'a str, name: &str) -> Option<Handle<'a>> {
    Some(match (short(package), name) {
        ("client", "Client" | "Reader" | "Writer" | "WithWatch" | "StatusClient") => {
            Handle::Client(Reads::Either)
        }
        ("client", "StatusWriter" | "SubResourceWriter") => Handle::Subresource("status"),
        ("cache", "Cache" | "Informers") | ("client", "FieldIndexer") => {
            Handle::Client(Reads::Cache(Value::unknown()))
        }
        ("controller-runtime" | "manager", "Manager") | ("cluster", "Cluster") => {
            Handle::Manager(Value::unknown())
        }
        ("controller-runtime" | "builder", "Builder" | "TypedBuilder") => {
            Handle::Builder(Value::unknown())
        }
        ("tools/record", "EventRecorder" | "EventRecorderLogger" | "EventBroadcaster") => {
            Handle::Recorder("")
        }
        (
            "tools/events" | "recorder",
            "EventRecorder" | "EventRecorderLogger" | "EventBroadcaster",
        ) => Handle::Recorder("events.k8s.io"),
        ("rest", "Config") => Handle::Config,
        ("rest", "Interface" | "RESTClient") => Handle::Rest(Rest::default()),
        ("kubernetes" | "dynamic" | "metadata", "Interface" | "Clientset" | "DynamicClient") => {
            Handle::Clientset(package)
        }
        ("dynamic", "ResourceInterface" | "NamespaceableResourceInterface") => {
            Handle::Dynamic(Value::unknown())
        }
        ("flag" | "github.com/spf13/pflag" | "github.com/spf13/viper", "FlagSet" | "Viper") => {
            Handle::Flags
        }
        _ => return None,
    })
}

/// The texts of the constants that rules and locks are written with.
pub(super) fn constant(name: &str) -> Option<&'static str> {
    Some(match name {
        "VerbAll" | "ResourceAll" | "APIGroupAll" | "NonResourceAll" => "*",
        "LeasesResourceLock" => "leases",
        "ConfigMapsResourceLock" | "ResourceConfigMaps" => "configmaps",
        "ConfigMapsLeasesResourceLock" => "configmapsleases",
        "EndpointsResourceLock" => "endpoints",
        "EndpointsLeasesResourceLock" => "endpointsleases",
        "ResourcePods" => "pods",
        "ResourceSecrets" => "secrets",
        "ResourceServices" => "services",
        _ => return None,
    })
}

/// The fields of the types whose literals are often written without keys.
pub(crate) fn fields_in_order(name: &str) -> &'static [&'static str] {
    match name {
        "GroupVersion" => &["Group", "Version"],
        "GroupVersionKind" => &["Group", "Version", "Kind"],
        "GroupVersionResource" => &["Group", "Version", "Resource"],
        _ => &[],
    }
}

/// Whether a package has types of the API, and no clients.
pub(super) fn has_api_types(package: &str) -> bool {
    let (rest, last) = package.rsplit_once('/').unwrap_or_default();
    let is_major_version = || !last.contains(['a', 'b']) && last != "v1" && !rest.contains("/api");
    is_version(last)
        && !is_major_version()
        && !["/typed/", "/informers/", "/listers/"]
            .iter()
            .any(|part| package.contains(part))
}

/// Whether a type is known to be no interface.
pub(crate) fn is_struct(package: &str, name: &str) -> bool {
    match short(package) {
        "apis/meta/v1" => !name.ends_with("Object") && !name.ends_with("Interface"),
        "apis/meta/v1/unstructured" | "runtime/schema" => true,
        _ => has_api_types(package) || name.ends_with("Options"),
    }
}

/// Whether the fields of a package's objects decide what is called.
pub(crate) fn reads_fields(package: &str) -> bool {
    package.starts_with("k8s.io/api/rbac/")
        || matches!(
            short(package),
            "apis/meta/v1/unstructured" | "runtime/schema"
        )
}

/// Whether a package declares kinds, and not just the metadata and options that all kinds share.
pub(super) fn has_kinds(package: &str) -> bool {
    has_api_types(package) && !package.ends_with("/meta/v1")
}

/// Whether a package has kinds in which no name or rule is looked up.
pub(crate) fn holds_only_data(package: &str) -> bool {
    has_kinds(package) && !reads_fields(package)
}

/// Whether a type is a part of a built-in object, such as a container. Nothing in one matters.
pub(crate) fn is_part_of_object(package: &str, name: &str) -> bool {
    static KINDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        Catalog::shared()
            .iter()
            .map(|resource| resource.kind.as_str())
            .collect()
    });
    package.starts_with("k8s.io/api/") && !reads_fields(package) && !KINDS.contains(name)
}

pub(super) fn is_standard(package: &str) -> bool {
    !package
        .split('/')
        .next()
        .is_some_and(|host| host.contains('.'))
}

/// Whether a package makes no call with a client that it is given, beyond those in [`meaning`].
pub(super) fn is_understood(package: &str) -> bool {
    let starts = [
        "sigs.k8s.io/controller-runtime",
        "k8s.io/client-go/",
        "k8s.io/apimachinery/",
    ];
    is_standard(package) || starts.iter().any(|start| package.starts_with(start))
}

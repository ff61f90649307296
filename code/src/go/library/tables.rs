//! What is known of the libraries' functions, types and constants.

use rbacproof_rbac::Catalog;
use rbacproof_source::tree;

use super::clientset::{Rest, generated_type};
use super::commands::is_command;
use super::kinds::is_unstructured;
use super::primitives::Primitive;
use super::runtime::{Function, Reads};
use super::schema::Schema;
use super::unknown::only_reads;
use super::{Handle, events, metadata, standard};
use crate::SubjectId;
use crate::conditions::Operation;
use crate::go::engine::{AddressId, Atom};
use crate::go::syntax::Name;
use crate::groups::is_version;

/// The import path of what only models can call.
const PRIMITIVES: &str = "rbacproof";

/// The libraries that fill a struct from flags and variables, by its tags.
const CONFIGURERS: [&str; 7] = [
    "github.com/alecthomas/kong",
    "github.com/alexflint/go-arg",
    "github.com/caarlos0/env",
    "github.com/ilyakaznacheev/cleanenv",
    "github.com/jessevdk/go-flags",
    "github.com/kelseyhightower/envconfig",
    "github.com/sethvargo/go-envconfig",
];

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// Gives its first argument, a copy of it, or a pointer to it.
    Same,
    /// Gives its first argument, which stays a pointer if it is one.
    Wraps,
    Gives(Handle),
    /// Does what the method of its name does on this handle.
    Method(Handle),
    Standard(standard::Function),
    Runtime(Function),
    Metadata(metadata::Function),
    Primitive(Primitive),
    Context,
    Schema,
    Configures,
    NewCommand,
    /// May be a constructor that a generator wrote.
    Generated,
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
    use Meaning::{Gives, Metadata, Method, Runtime, Same};
    if let Some(function) = standard_function(short(package), name) {
        return Some(Meaning::Standard(function));
    }
    Some(match (short(package), name) {
        (PRIMITIVES, _) => Meaning::Primitive(Primitive::named(name)?),
        ("context", _) if name.starts_with("With") => Meaning::Context,
        ("controller-runtime", "NewManager") | ("manager" | "cluster", "New") => {
            Runtime(Function::NewManager)
        }
        ("controller-runtime", "NewControllerManagedBy")
        | ("builder", "ControllerManagedBy" | "TypedControllerManagedBy") => {
            Runtime(Function::NewBuilder)
        }
        ("controller-runtime" | "controller/controllerutil", "SetControllerReference")
        | ("apis/meta/v1", "NewControllerRef") => Runtime(Function::SetOwner),
        ("controller/controllerutil", "WithBlockOwnerDeletion") => {
            Runtime(Function::BlockOwnerDeletion)
        }
        ("source", "Kind" | "TypedKind") => Runtime(Function::Source),
        ("client", "New" | "NewWithWatch") => Runtime(Function::NewClient),
        ("controller-runtime", "NewWebhookManagedBy") | ("builder", "WebhookManagedBy") => {
            Gives(Handle::Inert)
        }
        ("client/fake" | "kubernetes/fake", _)
        | ("tools/record" | "tools/events", "NewFakeRecorder") => Gives(Handle::Inert),
        ("client", "NewNamespacedClient") => Runtime(Function::NewNamespacedClient),
        ("predicate", "NewPredicateFuncs" | "NewTypedPredicateFuncs" | "And")
        | ("builder", "WithPredicates") => Runtime(Function::Predicate),
        ("fields", _) => Runtime(Function::FieldSelector),
        ("util/workqueue", _) if name.starts_with("New") && !name.ends_with("RateLimiter") => {
            Runtime(Function::NewQueue)
        }
        ("client", "ObjectKeyFromObject")
        | (
            "tools/cache",
            "MetaNamespaceKeyFunc"
            | "DeletionHandlingMetaNamespaceKeyFunc"
            | "ObjectToName"
            | "DeletionHandlingObjectToName"
            | "MetaObjectToName"
            | "ParseObjectName",
        )
        | ("api/meta", "Accessor") => Metadata(metadata::Function::KeyOf),
        ("tools/cache", "SplitMetaNamespaceKey") => Metadata(metadata::Function::Split),
        ("client", "InNamespace") => Metadata(metadata::Function::InNamespace),
        (_, "WithNamespace") if package.contains("informers") => {
            Metadata(metadata::Function::InNamespace)
        }
        (_, "WithTweakListOptions" | "WithTransform" | "WithCustomResyncConfig")
            if package.contains("informers") =>
        {
            Gives(Handle::Inert)
        }
        _ if is_selecting(package, name) => Gives(Handle::Inert),
        ("util/rand", "String")
        | ("util/uuid", "NewUUID")
        | ("github.com/google/uuid", "NewString") => Metadata(metadata::Function::Random),
        ("cache", "New") => Gives(Handle::Client(Reads::Cache(Atom::Data))),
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
            | "NewDryRunClient"
            | "WithFieldOwner"
            | "WithFieldValidation"
            | "RawPatch"
            | "Client"
            | "Reader"
            | "Writer"
            | "ApplyConfigurationFromUnstructured",
        )
        | ("tools/cache", "ToListWatcherWithWatchListSemantics")
        | ("runtime", "Object")
        | ("reflect", "TypeOf" | "ValueOf" | "New" | "Indirect" | "Zero")
        | ("slices" | "maps", "Clone")
        | ("github.com/samber/lo", "Must" | "ToPtr" | "FromPtr")
        | ("bytes" | "strings", "NewReader" | "NewBuffer" | "NewBufferString")
        | ("io" | "io/ioutil", "ReadAll")
        | ("os", "ExpandEnv")
        | ("path" | "path/filepath", "Clean" | "Abs")
        | ("strconv", "Atoi" | "ParseInt")
        | ("errors" | "github.com/pkg/errors", "Wrap" | "Wrapf" | "WithStack" | "WithMessage")
        | (_, "NewDecoder" | "NewYAMLOrJSONDecoder" | "YAMLToJSON" | "ToJSON")
        | ("k8s.io/utils/ptr", "To")
        | ("k8s.io/utils/pointer", "Bool" | "BoolPtr" | "String") => Same,
        ("k8s.io/component-base/cli/flag", "NewMapStringBool" | "NewMapStringString") => {
            Meaning::Wraps
        }
        ("flag" | "github.com/spf13/pflag", _) => Method(Handle::Flags),
        ("github.com/spf13/viper", _) => Method(Handle::Keys),
        ("runtime/schema" | "client/apiutil", _) => Meaning::Schema,
        (_, "NewApp") if package.contains("urfave/cli") => Meaning::NewCommand,
        (_, "EnvVars") if package.contains("urfave/cli") => {
            Meaning::Standard(standard::Function::Slice)
        }
        _ if package.contains("/kingpin") => Method(Handle::Command(Name::default())),
        _ if has_gates(package) => Method(Handle::FeatureGates),
        _ if CONFIGURERS.iter().any(|start| package.starts_with(start)) => Meaning::Configures,
        _ if name.starts_with("New") || package.contains("applyconfiguration") => {
            Meaning::Generated
        }
        _ => return None,
    })
}

fn standard_function(package: &str, name: &str) -> Option<standard::Function> {
    use standard::Function::{self, Computes};
    Some(match (package, name) {
        ("strings", "Contains") => Computes(Operation::Contains),
        ("strings", "EqualFold") => Computes(Operation::EqualIgnoringCase),
        ("strings", "HasPrefix") => Computes(Operation::HasPrefix),
        ("strings", "HasSuffix") => Computes(Operation::HasSuffix),
        ("strings", "Split") => Computes(Operation::Split),
        ("strings", "Join") => Computes(Operation::Join),
        ("strings", "ToLower") => Computes(Operation::Lowercase),
        ("strings", "ToUpper") => Computes(Operation::Uppercase),
        ("strings" | "bytes", "TrimSpace") => Computes(Operation::Trim),
        ("strings", "TrimPrefix") => Computes(Operation::TrimPrefix),
        ("strings", "TrimSuffix") => Computes(Operation::TrimSuffix),
        ("strings", "ReplaceAll") => Function::Replace,
        ("path" | "path/filepath", "Base") => Computes(Operation::FileName),
        ("path" | "path/filepath", "Join") => Function::JoinPath,
        ("strconv", "ParseBool") => Function::ParseBool,
        ("strconv", "FormatBool") => Computes(Operation::Lowercase),
        ("fmt", "Sprintf") => Function::Sprintf,
        ("os", "Getenv" | "LookupEnv") => Function::Environment,
        ("os" | "io/ioutil", "ReadFile" | "Open") => Function::ReadFile,
        ("os", "Exit") | ("k8s.io/klog" | "k8s.io/klog/v2", "Exit" | "Exitf" | "FlushAndExit") => {
            Function::Exit
        }
        ("slices", "Concat" | "All" | "Backward") => Function::Concatenate,
        (
            "slices" | "golang.org/x/exp/slices",
            "Delete" | "DeleteFunc" | "Compact" | "CompactFunc" | "Values" | "Collect" | "Sorted"
            | "SortedFunc",
        )
        | (
            "github.com/samber/lo",
            "Filter" | "Reject" | "Uniq" | "UniqBy" | "Without" | "Compact" | "Reverse",
        ) => Function::Select,
        (
            "slices"
            | "golang.org/x/exp/slices"
            | "k8s.io/utils/strings/slices"
            | "github.com/samber/lo",
            "Contains",
        ) => Function::Contains,
        ("slices" | "golang.org/x/exp/slices", "ContainsFunc" | "IndexFunc")
        | ("github.com/samber/lo", "ContainsBy" | "SomeBy") => Function::Search,
        ("maps" | "golang.org/x/exp/maps", "Keys") | ("util/sets", "List") => Function::MapKeys,
        ("maps" | "golang.org/x/exp/maps", "Values") => Function::MapValues,
        ("maps" | "golang.org/x/exp/maps", "Copy") => Function::CopyMap,
        ("util/sets", "New" | "NewString") => Function::NewSet,
        ("k8s.io/utils/ptr", "Deref") | ("k8s.io/utils/pointer", "BoolDeref") => {
            Function::PointeeOr
        }
        ("fmt" | "errors" | "github.com/pkg/errors", "New" | "Errorf") => Function::NewError,
        ("client", "IgnoreNotFound" | "IgnoreAlreadyExists") => Function::IgnoreError,
        ("api/errors", "IsForbidden" | "IsNotFound") | ("api/meta", "IsNoMatchError") => {
            Function::IsError
        }
        ("strings", "Fields" | "Trim" | "TrimLeft" | "TrimRight" | "SplitN" | "Cut")
        | ("time", "ParseDuration")
        | ("util/version", _) => Function::Pure,
        _ if package.contains("/semver") || package.ends_with("/go-version") => Function::Pure,
        _ => return None,
    })
}

/// Whether an option of a list picks objects by something other than their namespace.
pub(super) fn is_selecting(package: &str, name: &str) -> bool {
    short(package) == "client"
        && (name.starts_with("Matching") || matches!(name, "HasLabels" | "Limit"))
}

/// Whether a package is a library for feature gates.
pub(super) fn has_gates(package: &str) -> bool {
    matches!(
        package.rsplit('/').next(),
        Some("feature" | "features" | "featuregate" | "featuregates")
    )
}

pub(super) fn handle_of_type(package: Name, name: &str) -> Option<Handle> {
    Some(match (short(&package), name) {
        ("client", "Client" | "Reader" | "Writer" | "WithWatch" | "StatusClient") => {
            Handle::Client(Reads::Either)
        }
        ("client", "StatusWriter" | "SubResourceWriter") => Handle::Subresource("status".into()),
        ("cache", "Cache" | "Informers") | ("client", "FieldIndexer") => {
            Handle::Client(Reads::Cache(Atom::Data))
        }
        ("controller-runtime" | "manager", "Manager") | ("cluster", "Cluster") => {
            Handle::Manager(Atom::Data)
        }
        ("controller-runtime" | "builder", "Builder" | "TypedBuilder") => {
            Handle::Builder(Atom::Data, SubjectId::default())
        }
        ("tools/record", "EventRecorder" | "EventRecorderLogger" | "EventBroadcaster") => {
            Handle::Recorder("")
        }
        (
            "tools/events" | "recorder",
            "EventRecorder" | "EventRecorderLogger" | "EventBroadcaster",
        ) => Handle::Recorder("events.k8s.io"),
        ("rest", "Config") => Handle::Config,
        ("util/workqueue", _) if name.ends_with("Interface") => Handle::Queue(None),
        ("rest", "Interface" | "RESTClient") => Handle::Rest(Rest::default()),
        ("kubernetes" | "dynamic" | "metadata", "Interface" | "Clientset" | "DynamicClient") => {
            Handle::Clientset(package)
        }
        ("dynamic", "ResourceInterface" | "NamespaceableResourceInterface") => {
            Handle::Dynamic(Atom::Data, AddressId::UNKNOWN)
        }
        ("flag" | "github.com/spf13/pflag", "FlagSet") => Handle::Flags,
        ("github.com/spf13/viper", "Viper") => Handle::Keys,
        (_, "Context") if package.contains("urfave/cli") => Handle::Flags,
        (_, "Application") if package.contains("/kingpin") => Handle::Command(Name::default()),
        ("runtime/schema" | "apis/meta/v1", _)
            if name.starts_with("Group") && !name.ends_with("Discovery") =>
        {
            Handle::Schema(Schema::ANY)
        }
        _ if has_gates(&package) && (name.contains("FeatureGate") || name == "Flags") => {
            Handle::FeatureGates
        }
        _ => return generated_type(package, name),
    })
}

/// The texts of the constants that rules and requests are written with.
pub(super) fn constant(name: &str) -> Option<&'static str> {
    Some(match name {
        "VerbAll" | "ResourceAll" | "APIGroupAll" | "NonResourceAll" => "*",
        "NamespaceAll" | "NamespaceNone" | "AllNamespaces" => "",
        "NamespaceDefault" => "default",
        "NamespaceSystem" => "kube-system",
        "NamespacePublic" => "kube-public",
        "NamespaceNodeLease" => "kube-node-lease",
        "ServiceAccountKind" => "ServiceAccount",
        "UserKind" => "User",
        "GroupKind" => "Group",
        "MethodGet" => "GET",
        "MethodPost" => "POST",
        "ResourceConfigMaps" => "configmaps",
        "ResourcePods" => "pods",
        "ResourceSecrets" => "secrets",
        "ResourceServices" => "services",
        _ => return None,
    })
}

/// Whether a package has types of the API, and no clients.
fn has_api_types(package: &str) -> bool {
    let (rest, last) = package.rsplit_once('/').unwrap_or_default();
    let is_major_version = || !last.contains(['a', 'b']) && last != "v1" && !rest.contains("/api");
    is_version(last)
        && !is_major_version()
        && !["/typed/", "/informers/", "/listers/"]
            .iter()
            .any(|part| package.contains(part))
}

/// Whether a type may be a kind, and is not just the metadata or the options that all kinds share.
pub(super) fn is_kind(package: &str, name: &str) -> bool {
    let is_part = package.starts_with("k8s.io/api/") && !is_built_in_kind(name);
    is_unstructured(name) || has_api_types(package) && !package.ends_with("/meta/v1") && !is_part
}

fn is_built_in_kind(name: &str) -> bool {
    let kind = name.strip_suffix("List").unwrap_or(name);
    // The catalog has what is served today.
    matches!(kind, "PodSecurityPolicy" | "Eviction")
        || Catalog::shared().iter().any(|it| it.kind == kind)
}

/// Whether the fields of a type's values decide what is called, so that each value is followed.
pub(super) fn has_fields_that_matter(package: &str, name: &str) -> bool {
    match (short(package), name) {
        // What the program has made of a field whose type is not known.
        ("", _) => true,
        (_, "TypeMeta") | ("cache", "ByObject") => true,
        ("tools/cache", _) => events::is_handler(name),
        (
            "controller-runtime" | "manager" | "cluster" | "cache" | "client" | "metrics/server",
            "Options" | "CacheOptions",
        )
        | ("source", "Kind")
        | ("rest", "Config" | "TLSClientConfig") => true,
        _ if package.starts_with("k8s.io/api/rbac/") => !name.ends_with("List"),
        _ if package.starts_with("k8s.io/api/authorization/") => {
            name.contains("SubjectAccessReview") && !name.ends_with("Status")
                || name == "ResourceAttributes"
        }
        _ => is_unstructured(name) || is_command(package, name),
    }
}

/// Whether a type holds only data, or is one that every program passes around, as a logger is.
pub(super) fn is_plain(package: &str, name: &str) -> bool {
    match short(package) {
        "time" | "sync" | "sync/atomic" | "context" | "bytes" | "strings" | "regexp"
        | "net/url" | "encoding/json" => true,
        "types"
        | "api/resource"
        | "util/sets"
        | "util/intstr"
        | "util/validation/field"
        | "labels" => true,
        "github.com/go-logr/logr" => true,
        "apis/meta/v1" => {
            !name.ends_with("Object") && !name.starts_with("Partial") && name != "TypeMeta"
        }
        _ => package.starts_with("k8s.io/api/") && !has_fields_that_matter(package, name),
    }
}

pub(super) fn is_standard(package: &str) -> bool {
    !package
        .split('/')
        .next()
        .is_some_and(|host| host.contains('.'))
}

/// Whether a package's path says all that matters of it, so that its source is not worth reading.
pub(crate) fn is_known_by_path(package: &str) -> bool {
    is_understood(package)
        || has_api_types(package)
        || has_gates(package)
        || UTILITIES.iter().any(|start| package.starts_with(start))
}

/// Kubernetes' own modules that have no client.
const UTILITIES: [&str; 7] = [
    "k8s.io/api/",
    "k8s.io/klog",
    "k8s.io/utils",
    "k8s.io/component-base",
    "k8s.io/kube-openapi",
    "sigs.k8s.io/yaml",
    "sigs.k8s.io/kustomize",
];

/// What a function that [`meaning`] does not know may do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// It makes no call.
    #[default]
    None,
    /// It may use a client that it is given.
    Client,
    /// It may also call any method of what it is given.
    Methods,
    /// Its path says that it works with Kubernetes, so it may also make a client itself.
    Kubernetes,
}

pub(super) fn reach(package: &str, name: &str) -> Reach {
    let has_word = ["k8s", "kube", "operator", "openshift", "knative"]
        .iter()
        .any(|word| package.contains(word));
    match () {
        () if makes_no_call(package) || only_reads(name) => Reach::None,
        () if is_understood(package) => Reach::Client,
        () if has_word
            && !is_known_by_path(package)
            && !tree::file_name(package).starts_with("log") =>
        {
            Reach::Kubernetes
        }
        () => Reach::Methods,
    }
}

fn makes_no_call(package: &str) -> bool {
    let first = short(package).split('/').next().unwrap_or_default();
    let is_plumbing = matches!(
        first,
        "rest"
            | "restmapper"
            | "transport"
            | "discovery"
            | "handler"
            | "webhook"
            | "healthz"
            | "log"
            | "predicate"
            | "source"
            | "reconcile"
    );
    package.starts_with("k8s.io/apimachinery/")
        || is_standard(package) && package != "net/http"
        || is_understood(package)
            && (is_plumbing
                || matches!(
                    short(package),
                    "controller"
                        | "client/apiutil"
                        | "metrics/filters"
                        | "metrics/server"
                        | "tools/record"
                        | "tools/events"
                ))
}

/// Whether a package is Go's own, or a part of client-go or controller-runtime.
pub(crate) fn is_understood(package: &str) -> bool {
    let starts = [
        "sigs.k8s.io/controller-runtime",
        "k8s.io/client-go/",
        "k8s.io/apimachinery/",
    ];
    is_standard(package) || starts.iter().any(|start| package.starts_with(start))
}

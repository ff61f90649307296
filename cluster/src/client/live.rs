//! Reads what a live cluster holds. Every request here is a `GET`.

use rbacproof_rbac::{ClusterContents, Kind, Manifests, Release, Resource};
use rbacproof_source::{Diagnostic, ids};
use serde_json::Value;

use crate::Connection;
use crate::client::Client;
use crate::client::list::METADATA;
use crate::client::request::{Request, api_version, path};

const ADMISSION: &str = "admissionregistration.k8s.io";

/// How much of each object is read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Metadata,
    Whole,
}

/// The other resources that can change a verdict. If one cannot be listed, its objects are known only from
/// files.
const SURROUNDINGS: [(&str, &str, Extent); 12] = [
    ("", "namespaces", Extent::Metadata),
    ("", "serviceaccounts", Extent::Metadata),
    ("", "services", Extent::Metadata),
    (
        "apiextensions.k8s.io",
        "customresourcedefinitions",
        Extent::Metadata,
    ),
    ("", "limitranges", Extent::Whole),
    ("", "resourcequotas", Extent::Whole),
    (ADMISSION, "mutatingadmissionpolicies", Extent::Whole),
    (ADMISSION, "mutatingadmissionpolicybindings", Extent::Whole),
    (ADMISSION, "mutatingwebhookconfigurations", Extent::Whole),
    (ADMISSION, "validatingadmissionpolicies", Extent::Whole),
    (
        ADMISSION,
        "validatingadmissionpolicybindings",
        Extent::Whole,
    ),
    (ADMISSION, "validatingwebhookconfigurations", Extent::Whole),
];

/// Reads a cluster, to lay files over. A `release` stands in place of the one that the server runs.
///
/// # Errors
///
/// Unless every role and binding was read.
pub fn read_as(connection: &Connection, release: Option<Release>) -> Result<Manifests, Diagnostic> {
    let client = Client::new(connection)?;
    let mut reader = Reader {
        client: &client,
        contents: ClusterContents::default(),
        refused: Vec::new(),
    };
    for kind in Kind::ALL {
        reader.contents.rbac.extend(client.rbac(kind)?);
    }
    reader.read_version(release)?;
    let discovery = client.discover()?;
    reader.contents.resources = discovery.resources;
    reader.contents.undiscovered = discovery.undiscovered;

    let catalog = reader.contents.release.catalog();
    for (group, plural, extent) in SURROUNDINGS {
        if let Some(resource) = catalog.get(group, plural) {
            reader.list(resource, extent)?;
        }
    }
    for resource in reader.parameter_resources() {
        reader.list(&resource, Extent::Whole)?;
    }
    Ok(reader.finish())
}

/// The release that a cluster runs, or the oldest that is modelled if it runs an older one.
///
/// # Errors
///
/// If the server cannot be reached.
pub fn release(connection: &Connection) -> Result<Release, Diagnostic> {
    let version = Client::new(connection)?.version()?;
    Ok(Release::nearest(&version).unwrap_or_default())
}

impl Client {
    fn version(&self) -> Result<String, Diagnostic> {
        let body = self.read(&Request::get("/version"))?.body;
        let version = body["gitVersion"].as_str();
        Ok(version.unwrap_or("of unknown version").to_owned())
    }
}

struct Reader<'a> {
    client: &'a Client,
    contents: ClusterContents,
    /// The resources that may not be listed.
    refused: Vec<String>,
}

impl Reader<'_> {
    fn read_version(&mut self, chosen: Option<Release>) -> Result<(), Diagnostic> {
        let version = self.client.version()?;
        let release = chosen.or(Release::nearest(&version)).unwrap_or_default();
        if chosen.is_none() && version.parse::<Release>().is_err() {
            let message = format!(
                "the cluster runs Kubernetes {version}, which is not modelled: the answers are those of {release}"
            );
            let warning = Diagnostic::warning(ids::CLUSTER_VERSION, message);
            (self.contents.warnings).push(warning.help("choose a version with `--kubernetes`"));
        }
        self.contents.release = release;
        self.contents.description = format!("{} (Kubernetes {version})", self.client.server);
        Ok(())
    }

    fn list(&mut self, resource: &Resource, extent: Extent) -> Result<(), Diagnostic> {
        let mut request = Request::get(path(resource, "", &[]));
        if extent == Extent::Metadata {
            request = request.accepting(METADATA);
        }
        let items = match self.client.list(&request)? {
            Ok(items) => items,
            Err(refusal) if refusal.code == 403 => {
                self.refused.push(resource.plural.clone());
                return Ok(());
            }
            // An older server.
            Err(refusal) if refusal.code == 404 => Vec::new(),
            Err(refusal) => return Err(refusal.failure(&format!("list {}", resource.plural))),
        };
        for mut item in items {
            if let (Extent::Whole, Value::Object(fields)) = (extent, &mut item) {
                // The items of a list of built-in objects do not say what they are.
                fields.insert("apiVersion".into(), api_version(resource).into());
                fields.insert("kind".into(), resource.kind.clone().into());
            }
            self.contents.objects.push((resource.clone(), item));
        }
        self.contents.listed.push(resource.clone());
        Ok(())
    }

    /// The resources that admission policies take their parameters from. Secrets are never read.
    fn parameter_resources(&self) -> Vec<Resource> {
        let is_named = |resource: &&Resource| {
            self.contents.objects.iter().any(|(of, policy)| {
                let kind = &policy["spec"]["paramKind"];
                let version = kind["apiVersion"].as_str().unwrap_or_default();
                of.group == ADMISSION
                    && kind["kind"] == resource.kind
                    && version.split_once('/').map_or("", |(group, _)| group) == resource.group
            })
        };
        let is_read = |it: &Resource| {
            SURROUNDINGS.contains(&(it.group.as_str(), it.plural.as_str(), Extent::Whole))
        };
        let named = self.contents.resources.iter().filter(is_named);
        (named.filter(|it| !is_read(it) && it.plural != "secrets"))
            .cloned()
            .collect()
    }

    fn finish(mut self) -> Manifests {
        if !self.refused.is_empty() {
            let message = format!("the cluster refused to list {}", self.refused.join(", "));
            let help =
                "its policy was read whole, but of these objects only those in files are known";
            let warning = Diagnostic::warning(ids::CLUSTER_OBJECTS_UNREAD, message).help(help);
            self.contents.warnings.push(warning);
        }
        Manifests::of_contents(self.contents)
    }
}

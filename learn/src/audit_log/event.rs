//! One `audit.k8s.io/v1` event, and the calls that it tells of.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use rbacproof_model::build::UNKNOWN_BODY;
use rbacproof_model::{Address, Verb};
use rbacproof_rbac::{Catalog, Impersonation, User};
use serde::Deserialize;
use serde_json::Value;

use crate::observed::{Answer, Form, Labels, Observed};
use crate::{body, generated};

/// All but the bodies, which few events need.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Event<'a> {
    #[serde(borrow, default)]
    kind: Cow<'a, str>,
    #[serde(borrow, default)]
    api_version: Cow<'a, str>,
    #[serde(borrow, default, rename = "auditID")]
    pub audit_id: Cow<'a, str>,
    #[serde(borrow, default)]
    stage: Cow<'a, str>,
    #[serde(borrow, default, rename = "requestURI")]
    request_uri: Cow<'a, str>,
    #[serde(borrow, default)]
    pub verb: Cow<'a, str>,
    #[serde(borrow, default)]
    pub user: Identity<'a>,
    #[serde(borrow)]
    pub impersonated_user: Option<Identity<'a>>,
    #[serde(borrow, default)]
    pub user_agent: Cow<'a, str>,
    #[serde(borrow)]
    object_ref: Option<ObjectRef<'a>>,
    response_status: Option<Status>,
    request_received_timestamp: Option<Cow<'a, str>>,
    stage_timestamp: Option<Cow<'a, str>>,
    annotations: Option<Annotations>,
    authentication_metadata: Option<AuthenticationMetadata>,
}

#[derive(Deserialize)]
struct AuthenticationMetadata {
    #[serde(default, rename = "impersonationConstraint")]
    constraint: String,
}

#[derive(Deserialize)]
struct Annotations {
    #[serde(default, rename = "authorization.k8s.io/reason")]
    reason: String,
}

#[derive(Default, Deserialize)]
pub(super) struct Identity<'a> {
    #[serde(borrow, default)]
    pub username: Cow<'a, str>,
    groups: Option<Vec<String>>,
    uid: Option<String>,
    extra: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ObjectRef<'a> {
    #[serde(borrow)]
    api_group: Cow<'a, str>,
    #[serde(borrow)]
    resource: Cow<'a, str>,
    #[serde(borrow)]
    subresource: Cow<'a, str>,
    #[serde(borrow)]
    namespace: Cow<'a, str>,
    #[serde(borrow)]
    name: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Status {
    code: Option<u16>,
    message: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bodies {
    request_object: Value,
    response_object: Value,
}

impl Bodies {
    /// A body too deep to be read counts as one that was not logged.
    fn read(record: &[u8]) -> Self {
        serde_json::from_slice(record).unwrap_or_default()
    }
}

impl Identity<'_> {
    /// The user's groups, without those that the server derives from the name.
    pub(super) fn extra_groups(&self) -> impl Iterator<Item = &String> {
        let implied = User::named(&*self.username);
        let groups = self.groups.iter().flatten();
        groups.filter(move |group| !implied.groups().contains(group))
    }
}

impl<'a> Event<'a> {
    /// `None` for an `EventList` without items. The error never quotes the record.
    pub(super) fn parse(record: &'a [u8]) -> Result<Option<Self>, &'static str> {
        let event: Self = serde_json::from_slice(record).map_err(|error| {
            if error.is_data() {
                "a field of this audit event has the wrong type, or is there twice"
            } else {
                "this is not valid JSON"
            }
        })?;
        let is_audit =
            event.api_version.is_empty() || event.api_version.starts_with("audit.k8s.io/");
        match &*event.kind {
            "EventList" if is_audit => Ok(None),
            _ if !is_audit || event.verb.is_empty() => Err("this is not an audit event"),
            _ => Ok(Some(event)),
        }
    }

    /// Whom the authorizer was asked about.
    pub(super) fn caller(&self) -> &Identity<'a> {
        self.impersonated_user.as_ref().unwrap_or(&self.user)
    }

    pub(super) fn received(&self) -> Result<Option<Timestamp>, &'static str> {
        let stamp = self.request_received_timestamp.as_deref();
        let time = stamp.map(str::parse).transpose();
        time.map_err(
            |_| "`requestReceivedTimestamp` is not a time such as 2025-01-31T12:00:00.000000Z",
        )
    }

    /// The status of the answer, if this stage has one.
    pub(super) fn code(&self) -> Option<u16> {
        let logged = self.response_status.as_ref().and_then(|status| status.code);
        match &*self.stage {
            "RequestReceived" => None,
            "Panic" => logged.or(Some(500)),
            _ => logged.or(Some(200)),
        }
    }

    /// The answer to a request that came at `received`, if this stage has one.
    pub(super) fn answer(&self, received: Timestamp) -> Option<Answer> {
        let time = self
            .stage_timestamp
            .as_ref()
            .and_then(|time| time.parse().ok());
        let reason = self.annotations.as_ref().map_or("", |it| &it.reason);
        Some(Answer {
            code: self.code()?,
            time: time.unwrap_or(received),
            is_granted_locally: reason.starts_with("RBAC: allowed by RoleBinding "),
        })
    }

    pub(super) fn makes_or_deletes(&self) -> bool {
        self.code() == Some(201) || self.verb == "delete"
    }

    /// Whether the call is on any Namespace, in this one, or on an object whose name holds its name.
    pub(super) fn may_concern(&self, namespace: &str) -> bool {
        let concerns = |object: &ObjectRef| {
            object.resource == "namespaces"
                || object.namespace == namespace
                || object.name.contains(namespace)
        };
        self.object_ref.as_ref().is_some_and(concerns)
    }

    /// Whether the call is a watch that begins with the objects that a list would give.
    pub(super) fn streams_list(&self) -> bool {
        self.verb == "watch" && self.option("sendInitialEvents").as_deref() == Some("true")
    }

    fn path(&self) -> &str {
        self.request_uri.split('?').next().unwrap_or_default()
    }

    fn option(&self, name: &str) -> Option<Cow<'_, str>> {
        let (_, query) = self.request_uri.split_once('?')?;
        form_urlencoded::parse(query.as_bytes())
            .find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The call, as made by user number `user`. `record` is the text that this event came from.
    pub(super) fn call(&self, user: usize, record: &[u8]) -> Observed {
        let object = self.object_ref.as_ref();
        let Some(object) = object.filter(|object| !object.resource.is_empty()) else {
            let path = Some(self.path()).filter(|path| !path.is_empty());
            let url = Address::new("", "", "", path.unwrap_or("/"));
            return Observed::new(user, &self.verb, url);
        };
        // The event has the namespace of the body where the URL has none, and a Namespace is in itself.
        let in_url = !self.path().starts_with("/api") || self.path().contains("/namespaces/");
        let known = Catalog::shared().get(&object.api_group, &object.resource);
        let namespaced = known.map_or(in_url, |resource| resource.namespaced);
        let namespace = if namespaced { &object.namespace } else { "" };
        let address = Address::new(&object.api_group, &object.resource, namespace, &object.name);
        let mut call = Observed::new(user, &self.verb, address);
        call.subresource = Some(object.subresource.to_string()).filter(|part| !part.is_empty());
        if call.form == Form::Plain && self.is_dry_run(&call, record) {
            call.form = Form::DryRun;
        }
        if call.verb.is_on_collection() {
            call.labels = self.selected_labels();
        } else if call.verb.has_body() && call.subresource.is_none() {
            self.read_body(&mut call, record);
        }
        call
    }

    /// A deletion and an eviction may have their options in the body.
    fn is_dry_run(&self, call: &Observed, record: &[u8]) -> bool {
        let in_body = || {
            let sent = Bodies::read(record).request_object;
            !sent["dryRun"][0].is_null() || !sent["deleteOptions"]["dryRun"][0].is_null()
        };
        self.option("dryRun").is_some_and(|all| !all.is_empty()) || (call.removes() && in_body())
    }

    /// The terms of the label selector that a protocol can state: `key=value`.
    fn selected_labels(&self) -> Labels {
        let selector = self.option("labelSelector").unwrap_or_default();
        let terms = selector.split(',').filter_map(|term| {
            let (key, value) = term.split_once("==").or(term.split_once('='))?;
            body::label(key.trim(), Some(value.trim()))
        });
        terms.collect()
    }

    fn read_body(&self, call: &mut Observed, record: &[u8]) {
        let kind = call.address.rbac_kind();
        if kind.is_none() && self.verb == "update" {
            return;
        }
        let bodies = Bodies::read(record);
        let sent = &bodies.request_object;
        // The log has no content type, so an apply is recognized by the options and results that only an
        // apply has.
        let is_whole = sent["kind"].is_string() && self.option("fieldManager").is_some();
        if self.verb == "patch"
            && (is_whole || self.code() == Some(201) || self.option("force").is_some())
        {
            call.verb = Verb::Apply;
        }
        if self.verb == "create" && sent["metadata"]["name"].as_str().is_none_or(str::is_empty) {
            let prefix = sent["metadata"]["generateName"].as_str();
            if prefix.is_some() || call.address.name.is_empty() {
                call.address.name = generated::from_prefix(prefix.unwrap_or_default());
            }
        }
        if let Some(kind) = kind {
            let read = body::read(kind, call.verb, sent, &bodies.response_object);
            (call.body, call.labels) = read.unwrap_or((Some(UNKNOWN_BODY.into()), Labels::new()));
            call.annotates = self.verb != "create" && body::annotates(sent);
        }
    }

    /// What user number `user` must be allowed in order to make `call` as the caller.
    pub(super) fn impersonations(&self, user: usize, call: &Observed) -> Vec<Observed> {
        let mut needs = self.identities(user);
        let metadata = self.authentication_metadata.as_ref();
        let Some(mode) = metadata.and_then(|it| Impersonation::from_verb(&it.constraint)) else {
            return needs;
        };
        if mode != Impersonation::UserInfo {
            // The server itself fills in the groups of an account or a node.
            needs.truncate(1);
        }
        for need in &mut needs {
            need.form = Form::Other(mode.verb().to_owned());
            let identity = &mut need.call.address;
            Impersonation::GROUP.clone_into(&mut identity.api_group);
            let node = match mode {
                Impersonation::ArbitraryNode => identity.name.trim_start_matches("system:node:"),
                Impersonation::AssociatedNode => "",
                Impersonation::ServiceAccount | Impersonation::UserInfo => continue,
            };
            *identity = Address::new(Impersonation::GROUP, "nodes", "", node);
        }
        let request = call.request();
        let mut on = Observed::new(user, &mode.on(&request.verb), call.address.clone());
        on.subresource.clone_from(&call.subresource);
        if !request.is_url() {
            on.address.name = request.name;
        }
        needs.push(on);
        needs
    }

    /// The parts of the identity that user number `user` takes on, each as a plain `impersonate`.
    fn identities(&self, user: usize) -> Vec<Observed> {
        let Some(assumed) = &self.impersonated_user else {
            return Vec::new();
        };
        let identity = match User::named(&*assumed.username).service_account() {
            Some((namespace, name)) => Address::new("", "serviceaccounts", namespace, name),
            None => Address::new("", "users", "", &assumed.username),
        };
        let groups = assumed
            .extra_groups()
            .map(|group| Address::new("", "groups", "", group));
        let uid = assumed.uid.iter().filter(|uid| !uid.is_empty());
        let targets = std::iter::once(identity).chain(groups);
        let targets = targets.chain(uid.map(|uid| Address::new(AUTHENTICATION, "uids", "", uid)));
        let mut calls: Vec<_> = targets
            .map(|target| impersonation(user, target, None))
            .collect();
        for (key, values) in assumed.extra.iter().flatten() {
            calls.extend(values.iter().map(|value| {
                impersonation(
                    user,
                    Address::new(AUTHENTICATION, "userextras", "", value),
                    Some(key),
                )
            }));
        }
        calls
    }

    /// What was refused, if the server would not let the sender impersonate. The event is then
    /// that of a call which was never put to the authorizer, and only its message tells.
    pub(super) fn refused_impersonation(&self, user: usize) -> Option<Observed> {
        let status = self
            .response_status
            .as_ref()
            .filter(|it| it.code == Some(403))?;
        let (object, refusal) = status
            .message
            .as_ref()?
            .split_once(" is forbidden: User ")?;
        let (verb, asked) = refusal.split_once(" cannot ")?.1.split_once(" resource ")?;
        if !verb.starts_with("impersonate") {
            return None;
        }
        let quoted = |text: &str, place| text.split('"').nth(place).unwrap_or_default().to_owned();
        let resource = quoted(asked, 1);
        let (resource, key) = resource
            .split_once('/')
            .map_or((&*resource, None), |(resource, key)| (resource, Some(key)));
        let is_namespaced = asked.contains(" in the namespace ");
        let namespace = if is_namespaced {
            quoted(asked, 5)
        } else {
            String::new()
        };
        let target = Address::new(&quoted(asked, 3), resource, &namespace, &quoted(object, 1));
        let mut refused = impersonation(user, target, key);
        refused.form = Form::Other(verb.to_owned());
        Some(refused)
    }
}

const AUTHENTICATION: &str = Impersonation::GROUP;

/// A uid, and the extras that describe a token, are different for each credential.
fn impersonation(user: usize, mut target: Address, key: Option<&str>) -> Observed {
    let is_of_token = key.is_some_and(|key| key.starts_with("authentication.kubernetes.io/"));
    if is_of_token || (target.resource == "uids" && generated::by_looks("", &target.name).is_some())
    {
        generated::SOME.clone_into(&mut target.name);
    }
    let mut call = Observed::new(user, "impersonate", target);
    call.subresource = key.map(str::to_owned);
    call
}

//! A kubeconfig's cluster and user, read as kubectl reads them.
//!
//! `kube` can do this too, but refuses or panics on some that kubectl takes.

use std::fmt::Display;
use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri};
use hyper_util::client::proxy::matcher::Matcher;
use kube::Config;
use kube::config::{AuthInfo, Cluster};
use rbacproof_source::Diagnostic;
use secrecy::ExposeSecret;

pub(super) fn unusable(cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("cannot use the kubeconfig: {cause}"))
}

pub(super) fn of(cluster: &Cluster, mut user: AuthInfo) -> Result<Config, Diagnostic> {
    let root_cert = authorities(cluster)?;
    let accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    let uses_tls = root_cert.is_some()
        || accept_invalid_certs
        || user.client_certificate.is_some()
        || user.client_certificate_data.is_some();
    let server = cluster.server.as_deref().unwrap_or_default();
    let server = url(server, if uses_tls { "https" } else { "http" })
        .ok_or_else(|| unusable("the cluster's `server` is not a URL"))?;
    read_token(&mut user)?;
    if let Some(plugin) = user.exec.as_mut().filter(|it| it.provide_cluster_info) {
        plugin.cluster = Some(cluster.try_into().map_err(unusable)?);
    }

    let mut config = Config::new(server.clone());
    config.proxy_url = proxy(&server, cluster.proxy_url.as_deref(), |name| {
        std::env::var(name).ok()
    })?;
    config.root_cert = root_cert;
    config.accept_invalid_certs = accept_invalid_certs;
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.auth_info = user;
    Ok(config)
}

/// `text` as a URL with a host, and with `scheme` if it has none.
fn url(text: &str, scheme: &str) -> Option<Uri> {
    let whole = if text.contains("://") {
        text.to_owned()
    } else {
        format!("{scheme}://{text}")
    };
    let url: Uri = whole.parse().ok()?;
    url.host()
        .is_some_and(|host| !host.is_empty())
        .then_some(url)
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>, Diagnostic> {
    let invalid =
        |cause: &dyn Display| unusable(format!("cannot read its certificate authority: {cause}"));
    let bundle = match (
        &cluster.certificate_authority_data,
        &cluster.certificate_authority,
    ) {
        (Some(data), _) => {
            let data = String::from_iter(data.split_whitespace());
            BASE64_STANDARD
                .decode(data)
                .map_err(|error| invalid(&error))?
        }
        (None, Some(path)) => std::fs::read(path).map_err(|error| invalid(&error))?,
        (None, None) => return Ok(None),
    };
    let blocks = pem::parse_many(bundle).map_err(|error| invalid(&error))?;
    let certificates = blocks
        .into_iter()
        .filter(|block| block.tag() == "CERTIFICATE");
    Ok(Some(certificates.map(pem::Pem::into_contents).collect()))
}

/// A token file wins over a token, and the space around what it holds does not count.
fn read_token(user: &mut AuthInfo) -> Result<(), Diagnostic> {
    if let Some(path) = user.token_file.take().filter(|path| !path.is_empty()) {
        match std::fs::read_to_string(&path) {
            Ok(text) => user.token = Some(text.trim().into()),
            Err(_) if user.token.is_some() => {}
            Err(cause) => {
                return Err(unusable(format!(
                    "cannot read the token file `{path}`: {cause}"
                )));
            }
        }
    }
    match &user.token {
        Some(token) if HeaderValue::from_str(token.expose_secret()).is_err() => Err(unusable(
            "its token has a line break or another control character",
        )),
        _ => Ok(()),
    }
}

/// The cluster's own `proxy-url` always counts. The environment's is not for this machine, nor for `NO_PROXY`.
fn proxy(
    server: &Uri,
    own: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, Diagnostic> {
    let parse = |text: &str| url(text, "http").ok_or_else(|| unusable("the proxy is not a URL"));
    if let Some(own) = own.filter(|own| !own.is_empty()) {
        return parse(own).map(Some);
    }
    let setting = |name: &str| {
        let mut values = [name.to_uppercase(), name.to_owned()]
            .into_iter()
            .filter_map(|it| variable(&it));
        values.find(|value| !value.is_empty())
    };
    let scheme = server.scheme_str().unwrap_or_default();
    let exemptions = setting("no_proxy").unwrap_or_default();
    let proxy = setting(&format!("{scheme}_proxy")).filter(|_| !is_exempt(server, &exemptions));
    proxy.map(|text| parse(&text)).transpose()
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    if host == "localhost" || address.is_ok_and(|address| address.is_loopback()) {
        return true;
    }
    let default_port = if server.scheme_str() == Some("http") {
        80
    } else {
        443
    };
    let port = format!(":{}", server.port_u16().unwrap_or(default_port));
    // The matcher knows hosts, domains and networks, but neither ports nor `*.`.
    let entries = no_proxy.split(',').map(str::trim);
    let entries: Vec<_> = entries
        .map(|entry| entry.strip_suffix(&port).unwrap_or(entry))
        .map(|entry| {
            if entry.starts_with("*.") {
                &entry[1..]
            } else {
                entry
            }
        })
        .collect();
    let matcher = Matcher::builder()
        .all("http://proxy")
        .no(entries.join(","))
        .build();
    entries.contains(&"*") || matcher.intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_is_the_one_that_kubectl_would_use() {
        const OF_ENVIRONMENT: Option<&str> = Some("http://corp:3128/");
        for (server, own, no_proxy, expected) in [
            ("https://k8s.example", None, "", OF_ENVIRONMENT),
            (
                "https://k8s.example",
                None,
                "other.example,",
                OF_ENVIRONMENT,
            ),
            ("https://k8s.example", None, "a, .example,", None),
            ("https://k8s.example", None, "*.example", None),
            ("https://k8s.example", None, "k8s.example:443", None),
            (
                "https://k8s.example",
                None,
                "k8s.example:6443",
                OF_ENVIRONMENT,
            ),
            ("https://192.0.2.1", None, "192.0.2.0/24", None),
            ("https://192.0.2.1", None, "*", None),
            ("https://127.0.0.1:6443", None, "", None),
            ("http://k8s.example", None, "", None),
            (
                "https://localhost",
                Some("socks5://own:1"),
                "*",
                Some("socks5://own:1/"),
            ),
        ] {
            let variable = |name: &str| match name {
                "https_proxy" => Some("corp:3128".to_owned()),
                "NO_PROXY" => Some(no_proxy.to_owned()),
                _ => None,
            };
            let found = proxy(&server.parse().unwrap(), own, variable).unwrap();
            assert_eq!(
                found.map(|it| it.to_string()).as_deref(),
                expected,
                "{server} {no_proxy}"
            );
        }
    }
}

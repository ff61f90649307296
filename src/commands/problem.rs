//! The arguments that say what to check. Every command that runs a protocol shares them.

use std::path::{Path, PathBuf};

use rbacproof_model::{Faults, Plugin, Protocol, Setup};
use rbacproof_rbac::{Diagnostic, Manifests, Source, closest};

use crate::input;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Problem {
    /// Files, folders, or `-` for standard input, laid over Kubernetes' default policy
    #[arg(value_name = "MANIFESTS", required_unless_present = "cluster")]
    pub manifests: Vec<PathBuf>,

    /// A protocol file, or the name of a built-in protocol
    #[arg(short, long, value_name = "NAME|FILE", required = true)]
    pub protocol: Option<PathBuf>,

    /// Set a parameter of the protocol
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    pub parameters: Vec<(String, String)>,

    /// The namespace of the objects that name none
    #[arg(short, long, value_name = "NS")]
    pub namespace: Option<String>,

    /// The namespace being onboarded [default: any new one]
    #[arg(long, value_name = "NS")]
    pub tenant: Option<String>,

    /// Onboard this many namespaces at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = positive)]
    pub tenants: usize,

    /// Faults to survive: any of `errors,restarts,lag`, or `all`
    #[arg(long, value_name = "LIST")]
    pub faults: Vec<String>,

    /// Model an admission plugin: `OwnerReferencesPermissionEnforcement`
    #[arg(long, value_name = "PLUGIN", value_delimiter = ',')]
    pub admission: Vec<String>,

    #[command(flatten)]
    pub cluster: input::Cluster,
}

impl Problem {
    pub(crate) fn setup(&self) -> Result<Setup, Diagnostic> {
        let faults = if self.faults.is_empty() {
            Faults::NONE
        } else {
            self.faults.join(",").parse()?
        };
        let admission = self
            .admission
            .iter()
            .map(|name| name.parse::<Plugin>())
            .collect::<Result<_, _>>()?;
        let Some(protocol) = &self.protocol else {
            return Err(Diagnostic::error("this needs `--protocol`"));
        };
        let protocol = Protocol::parse(&protocol_source(protocol)?, &self.parameters)?;
        let mut setup = Setup::new(protocol, self.read_manifests()?);
        setup.tenant.clone_from(&self.tenant);
        setup.tenants = self.tenants;
        setup.faults = faults;
        setup.admission = admission;
        Ok(setup)
    }

    pub(crate) fn read_manifests(&self) -> Result<Manifests, Diagnostic> {
        self.cluster
            .manifests(&self.manifests, self.namespace.as_deref())
    }
}

/// A built-in name wins over a file of that name, which can still be given as `./NAME`.
pub(crate) fn protocol_source(argument: &Path) -> Result<Source, Diagnostic> {
    let name = argument.to_string_lossy();
    if let Some(source) = Protocol::builtin_source(&name) {
        return Ok(source);
    }
    let looks_like_a_file = argument.extension().is_some() || argument.components().count() > 1;
    if argument.exists() {
        return Source::read(argument);
    } else if looks_like_a_file {
        return Source::read(argument).map_err(|error| error.help(absent_file_help(argument)));
    }
    Err(Diagnostic::error(format!(
        "`{name}` is neither a built-in protocol nor a file"
    ))
    .suggest(&name, Protocol::builtin_names()))
}

fn absent_file_help(path: &Path) -> String {
    let folder = path.parent().unwrap_or(path);
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten();
    let mut files: Vec<_> = entries
        .flatten()
        .map(|entry| folder.join(entry.file_name()).display().to_string())
        .collect();
    files.sort();
    match closest(&path.to_string_lossy(), files.iter().map(String::as_str)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => {
            let names: Vec<_> = Protocol::builtin_names().collect();
            format!("give a protocol file, or one of: {}", names.join(", "))
        }
    }
}

pub(crate) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub(crate) fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse()
        .ok()
        .filter(|number| *number > 0)
        .ok_or("expected a whole number above zero")
}

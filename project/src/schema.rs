//! The project file as a JSON Schema, for editors.

use rbacproof_model::{Faults, Plugin};
use rbacproof_source::schema::{Glossary, by_name, document};
use serde_json::{Value, json};

use crate::question::{COMMANDS, INSTALLERS, SEVERITIES, all_keys};
use crate::{PAIR, PROJECT, Project, SCAN, VERSION};

#[rustfmt::skip]
const KEYS: Glossary = Glossary(&[
    ("version", "version", "The version of the file's format."),
    ("defaults", "check", "The value of each key that a check leaves out."),
    ("checks", "checks", "The checks, by name."),
    ("scan", "scan", "What `rbacproof scan` is told."),
    ("pairs", "pairs", "The ServiceAccount that each program runs as, where the scan is not to work that out."),
    ("models", "texts", "Folders of Go files that say what libraries do."),
    ("forms", "forms", "Install forms by name, each a list of the files and folders that are installed together."),
    ("leaveOut", "texts", "Files and folders in which nothing is an install form."),
    ("program", "text", "The folder of the program's main package."),
    ("args", "texts", "The arguments that choose a subcommand."),
    ("account", "text", "The ServiceAccount, as NAME or NAMESPACE/NAME."),
    ("command", "command", "The command that the check runs. By default, check."),
    ("protocol", "text", "A protocol file, or the name of a built-in protocol."),
    ("params", "params", "Values for the protocol's parameters."),
    ("manifests", "texts", "Files and folders, laid over Kubernetes' default policy and the chart."),
    ("chart", "text", "The folder or archive of a Helm chart, to be rendered with `helm template`."),
    ("release", "text", "The name of the chart's release."),
    ("valuesFiles", "texts", "Files of values for the chart. A later one wins."),
    ("values", "object", "Values for the chart, as in a values file. They win over valuesFiles."),
    ("hooks", "flag", "Whether the objects of the chart's hooks count. By default they do."),
    ("namespace", "text", "The namespace of the release, and of the objects that name none."),
    ("tenant", "text", "The namespace being onboarded. By default, any new one."),
    ("tenants", "count", "How many namespaces are onboarded at once."),
    ("faults", "faults", "The faults to survive."),
    ("admission", "plugins", "Admission plugins to model."),
    ("kubernetes", "kubernetes", "The version of Kubernetes, such as \"1.32\"."),
    ("strict", "flag", "Permissions that only degrade, and leftover objects, count as violations."),
    ("noAssumptions", "flag", "A proof that assumes anything counts as unknown."),
    ("expect", "verdict", "The verdict with which the check passes. By default, proved."),
    ("path", "text", "For scan: the repository. By default, the folder of this file."),
    ("accept", "text", "For scan and audit: a file of reviewed findings."),
    ("failOn", "severity", "For audit: the least severity that fails. By default, low."),
    ("as", "text", "For can-install: who installs."),
    ("groups", "texts", "For can-install: the user's further groups."),
    ("existing", "texts", "For can-install: manifests of what the cluster holds already."),
    ("with", "installer", "For can-install: the program that installs."),
    ("wait", "flag", "For can-install: Helm is given --wait."),
    ("createNamespace", "flag", "For can-install: Helm is given --create-namespace."),
    ("from", "text", "For diff and can-install: the older version of the manifests or the chart."),
]);

impl Project {
    /// A JSON Schema of project files.
    pub fn schema() -> Value {
        let faults: Vec<_> = Faults::ALL.names().chain(["all", "none"]).collect();
        let definitions = json!({
            "version": {"const": VERSION},
            "checks": by_name("check"),
            "check": KEYS.mapping(&all_keys(), &[]),
            "command": {"enum": COMMANDS.map(|(name, _)| name)},
            "severity": {"enum": SEVERITIES},
            "installer": {"enum": INSTALLERS},
            "scan": KEYS.mapping(SCAN, &[]),
            "forms": by_name("texts"),
            "pairs": {"type": "array", "items": KEYS.mapping(PAIR, &["program", "account"])},
            "count": {"type": "integer", "minimum": 1},
            "faults": {"type": "array", "items": {"enum": faults}},
            "plugins": {"type": "array", "items": {"enum": Plugin::ALL.map(Plugin::name)}},
            "kubernetes": {"type": ["string", "number"]},
            "verdict": {"enum": ["proved", "violated"]},
        });
        let mut root = KEYS.mapping(PROJECT, &["version"]);
        root["anyOf"] = json!([{"required": ["checks"]}, {"required": ["scan"]}]);
        document("rbacproof project", &root, definitions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rbacproof_source::schema::keys_of;

    #[test]
    fn the_schema_has_the_keys_that_the_parser_has() {
        let schema = Project::schema();
        assert_eq!(keys_of(&schema), PROJECT.iter().copied().collect());
        assert_eq!(
            keys_of(&schema["definitions"]["check"]),
            all_keys().iter().copied().collect()
        );
    }
}

//! Finds Kubernetes clients in the languages whose source is not read, by their dependency files.

use std::path::Path;

use rbacproof_source::Source;

struct Language {
    name: &'static str,
    /// The names of its dependency files, in lower case. `*` stands for any text.
    files: &'static [&'static str],
    /// The packages that call the API, in lower case.
    clients: &'static [&'static str],
}

#[rustfmt::skip]
const PYTHON_CLIENTS: &[&str] = &[
    "kubernetes", "kubernetes-asyncio", "kubernetes_asyncio", "kopf", "kr8s", "pykube", "pykube-ng",
    "lightkube", "openshift", "hikaru", "easykube",
];

#[rustfmt::skip]
const LANGUAGES: &[Language] = &[
    Language {
        name: "Python",
        files: &["requirements*.txt", "*requirements.txt", "requirements*.in", "pyproject.toml", "setup.py", "setup.cfg", "pipfile", "environment.y*ml"],
        clients: PYTHON_CLIENTS,
    },
    Language { name: "Rust", files: &["cargo.toml"], clients: &["kube", "kube-client", "kube-runtime", "kubert", "stackable-operator"] },
    Language {
        name: "Java",
        files: &["pom.xml", "build.gradle", "build.gradle.kts", "*.versions.toml", "build.sbt", "deps.edn", "project.clj"],
        clients: &["kubernetes-client*", "openshift-client", "io.kubernetes", "io.javaoperatorsdk", "quarkus-operator-sdk*", "quarkus-kubernetes-client", "spring-cloud-kubernetes*", "spring-cloud-starter-kubernetes*", "micronaut-kubernetes*", "skuber"],
    },
    Language {
        name: "JavaScript or TypeScript",
        files: &["package.json", "deno.json", "deno.jsonc"],
        clients: &["@kubernetes/client-node", "kubernetes-client", "kubernetes-fluent-client", "@dot-i/k8s-operator", "@cloudydeno/kubernetes-client", "pepr"],
    },
    Language { name: ".NET", files: &["*.csproj", "*.fsproj", "directory.packages.props"], clients: &["kubernetesclient*", "kubeops*", "kubeclient*"] },
    Language { name: "Ruby", files: &["gemfile", "*.gemspec"], clients: &["kubeclient", "k8s-client", "k8s-ruby"] },
    Language { name: "Elixir", files: &["mix.exs"], clients: &["k8s", "bonny", "kubereq"] },
    Language { name: "PHP", files: &["composer.json"], clients: &["renoki-co/php-k8s", "maclof/kubernetes-client"] },
    Language { name: "Haskell", files: &["*.cabal"], clients: &["kubernetes-client*"] },
    Language { name: "Swift", files: &["package.swift"], clients: &["swiftkubeclient"] },
    // Operator SDK's Ansible and Helm operators, and shell-operator, come as a base image.
    Language {
        name: "Ansible, Helm or shell",
        files: &["dockerfile*", "*.dockerfile", "containerfile"],
        clients: &["*/ansible-operator", "*/helm-operator", "*/ose-ansible-operator", "*/ose-helm-operator", "*/shell-operator"],
    },
];

/// The keys under which a dependency file describes its own project.
const PROSE: [&str; 6] = [
    "description",
    "keywords",
    "name",
    "summary",
    "homepage",
    "repository",
];

/// A client in a language that is not read.
#[derive(Clone, Debug)]
pub struct ForeignClient {
    /// `Python`
    pub language: &'static str,
    /// The package's name, where the file has it.
    pub span: rbacproof_source::Span,
}

impl ForeignClient {
    /// The client that the file at `path` depends on, if it is a dependency file or Python source.
    pub fn in_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?.to_lowercase();
        let is_listed =
            |language: &&Language| language.files.iter().any(|file| matches(file, &name));
        match LANGUAGES.iter().find(is_listed) {
            Some(language) => Self::find(path, language.name, language.clients, dependency_words),
            // A Python program often has no dependency file: its image installs the client.
            None if name.ends_with(".py") => {
                Self::find(path, "Python", PYTHON_CLIENTS, imported_module)
            }
            None => None,
        }
    }

    fn find(
        path: &Path,
        language: &'static str,
        clients: &[&str],
        words: fn(&str) -> Vec<&str>,
    ) -> Option<Self> {
        let source = Source::read(path).ok()?;
        let is_client = |word: &&str| {
            let word = word.to_lowercase();
            clients.iter().any(|client| matches(client, &word))
        };
        let text = source.text();
        let word = text.lines().flat_map(words).find(is_client)?;
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        Some(Self {
            language,
            span: source.span(start..start + word.len()),
        })
    }
}

/// The words of a line that could name a package.
fn dependency_words(line: &str) -> Vec<&str> {
    let line = line.trim_start();
    let is_apart = |c: char| !c.is_alphanumeric() && !"-_./@".contains(c);
    let words = Vec::from_iter(line.split(is_apart).filter(|word| !word.is_empty()));
    let is_comment = line.starts_with('#') || line.starts_with("//");
    // A file on one line has its dependencies there too.
    let is_prose = words.first().is_some_and(|key| PROSE.contains(key))
        && !words
            .iter()
            .any(|word| word.to_lowercase().ends_with("dependencies"));
    if is_comment || is_prose {
        return Vec::new();
    }
    // Cargo has `kube.workspace = true` and `[dependencies.kube]`.
    let parts = words.iter().filter_map(|word| {
        word.strip_suffix(".workspace")
            .or(word.rsplit_once("dependencies.").map(|(_, name)| name))
    });
    words.iter().copied().chain(parts).collect()
}

/// The top-level modules that a line of Python imports.
fn imported_module(line: &str) -> Vec<&str> {
    let modules = match line.trim_start().split_once(' ') {
        Some(("import", list)) => list.split(',').collect(),
        Some(("from", rest)) if rest.contains(" import ") => vec![rest],
        _ => Vec::new(),
    };
    let tops = modules
        .into_iter()
        .filter_map(|module| module.trim_start().split(['.', ' ']).next());
    tops.collect()
}

fn matches(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => text
            .strip_prefix(start)
            .is_some_and(|rest| rest.ends_with(end)),
        None => pattern == text,
    }
}

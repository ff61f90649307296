//! The project file: several named checks.

mod question;
mod schema;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use rbacproof_rbac::Release;
use rbacproof_source::yaml::{self, Node};
use rbacproof_source::{Diagnostic, Source, Span};

pub use self::question::{InstallQuestion, Question};
use rbacproof_install::Chart;
use rbacproof_model::{Faults, Plugin, Protocol};
use rbacproof_scan::{Pairing, Selection};
use rbacproof_source::yaml::strict::{Fields, boolean, choice, entries, expected, list, scalar};

/// The only version of the format so far.
const VERSION: u64 = 1;

const PROJECT: &[&str] = &["version", "defaults", "checks", "scan"];
const SCAN: &[&str] = &[
    "pairs",
    "models",
    "forms",
    "leaveOut",
    "accept",
    "admission",
];
const PAIR: &[&str] = &["program", "args", "account"];

/// A parsed project file.
#[derive(Clone, Debug)]
pub struct Project {
    /// Its checks, in written order. There is at least one, unless the file is for `scan`.
    pub checks: Vec<NamedCheck>,
    /// What it tells `scan`.
    pub scan: ScanSettings,
}

/// The key `scan` of a project file.
#[derive(Clone, Debug, Default)]
pub struct ScanSettings {
    /// The accounts that programs run as, where `scan` is not to work that out.
    pub pairs: Vec<Pairing>,
    /// The folders that hold models of libraries.
    pub models: Vec<PathBuf>,
    /// The forms that it names or leaves out.
    pub forms: Selection,
    /// The file of reviewed findings.
    pub accept: Option<PathBuf>,
    /// Admission plugins beyond the default ones.
    pub admission: Vec<Plugin>,
}

impl ScanSettings {
    fn read(node: &Node, folder: &Path) -> Result<Self, Diagnostic> {
        let fields = Fields::new(node, "`scan`", SCAN)?;
        let in_repository = |node: &Node| text(node).map(PathBuf::from);
        let beside = |node: &Node| Ok(folder.join(text(node)?));
        let parts = |node: &Node| match list(node)? {
            [] => Err(expected("a list of files and folders", node)),
            parts => parts.iter().map(in_repository).collect(),
        };
        Ok(Self {
            pairs: fields.each("pairs", pair)?,
            models: fields.each("models", beside)?,
            forms: Selection {
                named: fields.named("forms", |name, _, node| Ok((name, parts(node)?)))?,
                left_out: fields.each("leaveOut", in_repository)?,
            },
            accept: fields.read("accept", beside)?,
            admission: fields.each("admission", parsed)?,
        })
    }
}

/// One check of a project, with the defaults filled in. Its paths can be opened as they are.
#[derive(Clone, Debug)]
pub struct NamedCheck {
    /// Its key in the file.
    pub name: String,
    /// Where that key stands.
    pub span: Span,
    /// The command that it runs, with what only that command takes.
    pub question: Question,
    /// A protocol file, or the name of a built-in protocol. Empty for a question without one.
    pub protocol: PathBuf,
    /// Values for the protocol's parameters.
    pub parameters: Vec<(String, String)>,
    /// A chart whose output comes before `manifests`.
    pub chart: Option<Chart>,
    /// Files and folders.
    pub manifests: Vec<PathBuf>,
    /// The namespace of the chart's release, and of the objects that name none.
    pub namespace: Option<String>,
    /// The namespace being onboarded, if it is one in particular.
    pub tenant: Option<String>,
    /// How many namespaces are onboarded at once.
    pub tenants: usize,
    /// The faults that a run may suffer.
    pub faults: Faults,
    /// Admission plugins beyond the default ones.
    pub admission: Vec<Plugin>,
    /// The version of Kubernetes.
    pub kubernetes: Release,
    /// Whether permissions that degrade, and leftovers, count as violations.
    pub strict: bool,
    /// Whether a proof that assumes anything counts as unknown.
    pub no_assumptions: bool,
    /// Whether it passes when it is violated, and not when it is proved.
    pub expects_violation: bool,
}

impl Project {
    /// The name under which a project file is looked for.
    pub const FILE: &str = "rbacproof.yaml";

    /// Reads a project file. The paths in it are relative to its folder.
    ///
    /// # Errors
    ///
    /// If the text is not a project file of a known version.
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let documents = yaml::parse(source)?;
        // The version is read first, because a later version may have keys that this one does not.
        if let Some(version) = documents.first().and_then(|node| node.get("version")) {
            check_version(version)?;
        }
        let fields = Fields::of_file(source, &documents, "a project", PROJECT)?;
        fields
            .required("version")
            .map_err(|error| error.help(format!("add `version: {VERSION}`")))?;
        let keys = question::all_keys();
        let defaults = fields.read("defaults", |node| Fields::new(node, "the defaults", &keys))?;
        let folder = source
            .path()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""));
        let checks = fields.named("checks", |name, span, node| {
            let own = Fields::new(node, "a check", &keys)?;
            Reader {
                own,
                defaults: defaults.as_ref(),
                folder,
            }
            .check(name, span)
        })?;
        let scan = fields.read("scan", |node| ScanSettings::read(node, folder))?;
        if checks.is_empty() && scan.is_none() {
            return Err(Diagnostic::error(
                "the project has no check, so there is nothing to prove",
            )
            .at(fields.node().span())
            .help("add one, such as `checks: {main: {manifests: [rbac], protocol: p.yaml}}`"));
        }
        Ok(Self {
            checks,
            scan: scan.unwrap_or_default(),
        })
    }
}

fn pair(node: &Node) -> Result<Pairing, Diagnostic> {
    let fields = Fields::new(node, "a pair", PAIR)?;
    Ok(Pairing::new(
        &text(fields.required("program")?)?,
        fields.each("args", text)?,
        &text(fields.required("account")?)?,
    ))
}

fn check_version(version: &Node) -> Result<(), Diagnostic> {
    match version.to_json().as_u64() {
        Some(VERSION) => Ok(()),
        Some(later) if later > VERSION => Err(Diagnostic::error(format!(
            "version {later} of the project file is too new"
        ))
        .at(version.span())
        .help(format!(
            "this rbacproof reads version {VERSION}; upgrade it"
        ))),
        _ => Err(expected(&format!("the number {VERSION}"), version)),
    }
}

struct Reader<'a> {
    own: Fields<'a>,
    defaults: Option<&'a Fields<'a>>,
    folder: &'a Path,
}

impl Reader<'_> {
    /// Where the check gets the value of `key`.
    fn of(&self, key: &str) -> &Fields<'_> {
        let has_key = |fields: &Fields<'_>| fields.node().get(key).is_some();
        let inherited = self
            .defaults
            .filter(|defaults| has_key(defaults) && !has_key(&self.own));
        inherited.unwrap_or(&self.own)
    }

    fn read<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Node) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        self.of(key).read(key, read)
    }

    fn each<T>(
        &self,
        key: &str,
        read: impl FnMut(&Node) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        self.of(key).each(key, read)
    }

    fn check(&self, name: String, span: Span) -> Result<NamedCheck, Diagnostic> {
        let question = self.question()?;
        let protocol = match question {
            Question::Check => Some(self.of("protocol").required("protocol")?),
            Question::Audit { .. } => self.of("protocol").optional("protocol")?,
            _ => None,
        };
        let mut faults = self.each("faults", |node| parsed::<Faults>(node).and(text(node)))?;
        faults.push("none".to_owned());
        let verdicts = [("proved", false), ("violated", true)];
        let expect = self.read("expect", |node| choice(node, "expect", &verdicts))?;
        let check = NamedCheck {
            question,
            protocol: match protocol {
                None => PathBuf::new(),
                Some(node) if Protocol::builtin_source(scalar(node)?).is_some() => {
                    scalar(node)?.into()
                }
                Some(node) => self.path(node)?,
            },
            parameters: self
                .of("params")
                .named("params", |name, _, node| Ok((name, text(node)?)))?,
            chart: self.chart()?,
            manifests: self.each("manifests", |node| self.path(node))?,
            namespace: self.read("namespace", text)?,
            tenant: self.read("tenant", text)?,
            tenants: self.read("tenants", count)?.unwrap_or(1),
            faults: faults.join(",").parse()?,
            admission: self.each("admission", parsed)?,
            kubernetes: self.read("kubernetes", parsed)?.unwrap_or_default(),
            strict: self.of("strict").flag("strict")?,
            no_assumptions: self.of("noAssumptions").flag("noAssumptions")?,
            expects_violation: expect.unwrap_or(false),
            name,
            span,
        };
        let finds_its_own = matches!(check.question, Question::Scan { .. });
        if check.chart.is_none() && check.manifests.is_empty() && !finds_its_own {
            let message = format!("the check `{}` has nothing to read", check.name);
            return Err(Diagnostic::error(message)
                .at(&check.span)
                .help("give it `manifests`, a `chart`, or both"));
        }
        Ok(check)
    }

    fn chart(&self) -> Result<Option<Chart>, Diagnostic> {
        let Some(path) = self.read("chart", |node| self.path(node))? else {
            let mut keys = ["release", "valuesFiles", "values", "hooks"].into_iter();
            return match keys.find_map(|key| self.of(key).node().entry(key)) {
                Some((key, _)) => {
                    let message = format!("`{}` has no effect without a `chart`", scalar(key)?);
                    Err(Diagnostic::error(message).at(key.span()))
                }
                None => Ok(None),
            };
        };
        Ok(Some(Chart {
            path,
            hooks: self.read("hooks", boolean)?.unwrap_or(true),
            release: self.read("release", text)?,
            values_files: self.each("valuesFiles", |node| self.path(node))?,
            values: self.read("values", |node| {
                entries(node, "values").map(|_| node.to_json())
            })?,
        }))
    }

    /// Reads a path to a file or a folder. Other input is refused, so that a check is the same wherever it
    /// runs.
    fn path(&self, node: &Node) -> Result<PathBuf, Diagnostic> {
        match scalar(node)? {
            written if written.is_empty() || written == "-" || written.contains("://") => Err(
                Diagnostic::error(format!("`{written}` is not a file or a folder"))
                    .at(node.span())
                    .help("a project reads neither standard input nor the network"),
            ),
            written => Ok(self.folder.join(written)),
        }
    }
}

fn text(node: &Node) -> Result<String, Diagnostic> {
    scalar(node).map(str::to_owned)
}

fn parsed<T: FromStr<Err = Diagnostic>>(node: &Node) -> Result<T, Diagnostic> {
    T::from_str(scalar(node)?).map_err(|error| error.at(node.span()))
}

fn count(node: &Node) -> Result<usize, Diagnostic> {
    let number = node
        .to_json()
        .as_u64()
        .and_then(|number| usize::try_from(number).ok());
    number
        .filter(|number| *number > 0)
        .ok_or_else(|| expected("a whole number above zero", node))
}

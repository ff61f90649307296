//! A lesson: some prose, a broken set of files and a repaired one. All else comes from the checker.

use rbacproof_model::{Protocol, Setup};
use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, Source, yaml};
use serde::Deserialize;

/// What the learner's copy of the protocol is called.
const PROTOCOL: &str = "protocol.yaml";

/// One pitfall of RBAC, with files that show it. `docs/getting-started/lessons.md` describes how one is written.
#[derive(Clone, Debug)]
pub struct Lesson {
    pub(crate) name: String,
    pub(crate) script: Script,
    pub(crate) broken: Files,
    pub(crate) repaired: Files,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Script {
    pub title: String,
    pub situation: String,
    pub question: String,
    pub answer: String,
    pub rule: String,
    pub repair: String,
    /// Whether the files are too long to show, so that the situation has to describe them.
    #[serde(default)]
    pub long: bool,
    /// Whether to show an audit as well as a check.
    #[serde(default)]
    pub audit: bool,
    faults: Option<String>,
    /// The protocol and then the manifests, in the same order in both lists.
    broken: Vec<String>,
    repaired: Vec<String>,
}

/// The protocol and then the manifests, under the names that the learner sees.
#[derive(Clone, Debug)]
pub(crate) struct Files(pub Vec<Source>);

impl Lesson {
    /// Reads a `lesson.yaml`. `file` gives the text of each file that it refers to.
    ///
    /// # Errors
    ///
    /// If the script is malformed, or refers to a file that does not exist.
    pub fn parse(
        name: &str,
        script: &Source,
        file: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Diagnostic> {
        let fault = |why: String| Diagnostic::error(why).at(&script.span(0..0));
        let document = yaml::parse(script)?.first().map(yaml::Node::to_json);
        let script: Script = serde_json::from_value(document.unwrap_or_default())
            .map_err(|error| fault(error.to_string()))?;
        if script.broken.len() < 2 || script.broken.len() != script.repaired.len() {
            return Err(fault(
                "`broken` and `repaired` must each list a protocol and as many manifests".into(),
            ));
        }
        let names = script.broken.iter().skip(1);
        let names = names.map(|path| path.rsplit('/').next().unwrap_or(path));
        let files = |paths: &[String]| {
            let named = [PROTOCOL].into_iter().chain(names.clone()).zip(paths);
            let sources = named.map(|(name, path)| {
                let built_in = Protocol::builtin_source(path).map(|it| it.text().to_owned());
                let text = built_in.or_else(|| file(path));
                let text = text.ok_or_else(|| fault(format!("there is no file `{path}`")))?;
                Ok(Source::new(name, without_header(&text)))
            });
            sources.collect::<Result<_, Diagnostic>>().map(Files)
        };
        Ok(Self {
            name: name.to_owned(),
            broken: files(&script.broken)?,
            repaired: files(&script.repaired)?,
            script,
        })
    }

    /// What it is called on the command line.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What a learner needs to work on it: the broken files, and a `README.md` with the task.
    pub fn exercise(&self) -> Vec<Source> {
        let Script {
            title,
            situation,
            question,
            ..
        } = &self.script;
        let readme = format!(
            "# {title}\n\n{situation}\n## Answer this first\n\n{question}\n## Then repair it\n\n\
             Edit the files in this folder until this says PROVED, and leave the goals as they are:\n\n    \
             {}\n\n`rbacproof lesson {}` gives the answer.\n",
            self.command("check"),
            self.name
        );
        [
            vec![Source::new("README.md", readme)],
            self.broken.0.clone(),
        ]
        .concat()
    }

    /// The command line that runs `subcommand` on the files of the [exercise](Self::exercise).
    pub fn command(&self, subcommand: &str) -> String {
        let manifests: Vec<_> = self.broken.0.iter().skip(1).map(Source::name).collect();
        let faults = self.script.faults.as_ref();
        let faults = faults.map(|faults| format!(" --faults {faults}"));
        format!(
            "rbacproof {subcommand} {} --protocol {PROTOCOL}{}",
            manifests.join(" "),
            faults.unwrap_or_default()
        )
    }

    pub(crate) fn setup(&self, Files(files): &Files) -> Result<Setup, Diagnostic> {
        let manifests = Manifests::from_sources(files[1..].iter().cloned(), None)?;
        let mut setup = Setup::new(Protocol::parse(&files[0], &[])?, manifests);
        setup.faults = self.script.faults.as_deref().unwrap_or("none").parse()?;
        Ok(setup)
    }
}

/// A file's opening comment is for readers of the repository, and may give the answer away.
fn without_header(text: &str) -> String {
    let lines = text.split_inclusive('\n');
    lines.skip_while(|line| line.starts_with('#')).collect()
}

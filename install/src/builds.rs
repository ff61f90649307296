//! What a repository's build files build, read without running them.
//!
//! Paths are absolute, and the repository lies at [`ROOT`], so a command is read the same way in a
//! Makefile and in a Dockerfile. Text that cannot be expanded becomes [`UNKNOWN`], and names nothing.

mod docker;
mod go;
mod goreleaser;
mod ko;
mod make;
mod shell;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rbacproof_source::tree::{self, file_name};
use rbacproof_source::{Source, yaml};

/// Where the repository is taken to be checked out.
const ROOT: &str = "/repository";
/// Stands for text that only running the build would give.
const UNKNOWN: &str = "\u{fffd}";
/// The most bytes that are read, expanded or copied for one build file.
const MAX_WORK: usize = 1 << 25;
/// The deepest nesting of variables, of targets and of included files.
const MAX_DEPTH: usize = 16;

type Variables = BTreeMap<String, String>;

/// What a repository's build files say of one of its programs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    /// The folder of the `main` package from the repository's root, `.` for the root.
    /// Empty for an image that starts something else, such as a script.
    pub program: String,
    /// The file name of the executable, if a build file gives it.
    pub executable: Option<String>,
    /// The images whose entry point (or, with none, whose CMD) runs it, without tag or digest. May
    /// be a whole path or only the last part.
    pub images: Vec<String>,
    /// Whether some Dockerfile's entry point runs it, even if no file names that image.
    pub is_entry_point: bool,
    /// The arguments that follow the executable in ENTRYPOINT.
    pub entry_arguments: Vec<String>,
    /// The arguments of CMD, which a container's `args` replace.
    pub default_arguments: Vec<String>,
    /// The final stage's ENV.
    pub environment: BTreeMap<String, String>,
    /// The file that says so, from the root.
    pub file: String,
}

/// What the Dockerfiles, Makefiles, GoReleaser and `ko` files among `files` say of `programs`.
///
/// `files` are as [`files`](crate::files) lists them, and `programs` are the folders of the `main`
/// packages. A program has one [`Build`] for each thing that a file says of it.
pub fn builds(root: &Path, files: &[PathBuf], programs: &[&str]) -> Vec<Build> {
    let repository = Repository::new(root, programs);
    let (base, mut found, mut dockerfiles) = (tree::tidy(root), Found::default(), Vec::new());
    for file in files {
        let file = file.strip_prefix(&base).unwrap_or(file).to_string_lossy();
        let file = join(ROOT, &file.replace('\\', "/"));
        repository.work.set(0);
        let name = file_name(&file);
        match name.trim_start_matches('.') {
            "Makefile" | "makefile" | "GNUmakefile" => make::read(&repository, &file, &mut found),
            "goreleaser.yaml" | "goreleaser.yml" => {
                goreleaser::read(&repository, &file, &mut found)
            }
            _ if name == ".ko.yaml" => ko::read(&repository, &file, &mut found),
            _ if docker::is_dockerfile(name) => dockerfiles.push(file),
            _ => {}
        }
    }
    let in_images = docker::read(&repository, &dockerfiles, &found);
    merge(found.builds.into_iter().chain(in_images).collect())
}

/// Joins the builds that differ only in their images, and drops an image that two programs claim.
fn merge(builds: Vec<Build>) -> Vec<Build> {
    let mut owners = Programs::default();
    for build in builds.iter().filter(|it| !it.program.is_empty()) {
        for image in &build.images {
            owners.add(image, Some(&build.program));
        }
    }
    let mut merged = BTreeMap::<Build, BTreeSet<String>>::new();
    for mut build in builds {
        let images = std::mem::take(&mut build.images).into_iter();
        let images = images
            .filter(|image| build.program.is_empty() || owners.get(image).is_some())
            .collect::<Vec<_>>();
        merged.entry(build).or_default().extend(images);
    }
    let whole = |(build, images)| Build {
        images: Vec::from_iter(images),
        ..build
    };
    merged.into_iter().map(whole).collect()
}

/// What the files other than Dockerfiles say.
#[derive(Default)]
struct Found {
    builds: Vec<Build>,
    images: Vec<docker::Image>,
    /// The executables that a Dockerfile may copy, by path and by file name.
    executables: Programs,
}

impl Found {
    fn add_executable(&mut self, file: &str, path: &str, program: Option<&str>) {
        self.executables.add(path, program);
        self.executables.add(file_name(path), program);
        self.builds
            .extend(program.map(|program| Build::new(program, path, file)));
    }
}

impl Build {
    fn new(program: &str, executable: &str, file: &str) -> Self {
        Self {
            program: program.into(),
            executable: known(file_name(executable)).map(String::from),
            file: relative(file).unwrap_or(file).into(),
            ..Self::default()
        }
    }
}

/// The program behind each path or name. One that is given two meanings has none.
#[derive(Clone, Default)]
struct Programs(BTreeMap<String, Option<String>>);

impl Programs {
    fn add(&mut self, key: &str, program: Option<&str>) {
        let known = self
            .0
            .entry(key.into())
            .or_insert(program.map(String::from));
        known.take_if(|known| Some(known.as_str()) != program);
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_deref()
    }

    fn starting_with<'a>(
        &'a self,
        prefix: &str,
    ) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        let rest = self.0.range(prefix.to_owned()..);
        rest.take_while(move |(key, _)| key.starts_with(prefix))
            .map(|(key, program)| (key.as_str(), program.as_deref()))
    }
}

struct Repository<'a> {
    root: &'a Path,
    /// The programs by folder, and by import path.
    programs: Programs,
    /// The import path of each program that lies in a module.
    import_paths: Variables,
    /// The bytes spent on the present file, of [`MAX_WORK`].
    work: Cell<usize>,
}

impl<'a> Repository<'a> {
    fn new(root: &'a Path, programs: &[&str]) -> Self {
        let mut repository = Self {
            root,
            programs: Programs::default(),
            import_paths: Variables::new(),
            work: Cell::new(0),
        };
        for &program in programs {
            let folder = join(ROOT, program);
            repository.work.set(0);
            repository.programs.add(&folder, Some(program));
            if let Some(path) = go::import_path(&repository, &folder) {
                repository.programs.add(&path, Some(program));
                repository.import_paths.insert(program.into(), path);
            }
        }
        repository
    }

    /// Counts work, and says whether more is allowed. Even an empty step has a cost.
    fn spend(&self, bytes: usize) -> bool {
        self.work.set(self.work.get().saturating_add(bytes + 16));
        self.work.get() < MAX_WORK
    }

    /// Where `path` is on disk, if it exists and no link takes it out of the repository.
    fn locate(&self, path: &str) -> Option<PathBuf> {
        let inner = tree::resolve(self.root, &self.root.join(relative(path)?))?;
        Some(self.root.join(inner))
    }

    fn is_file(&self, path: &str) -> bool {
        self.locate(path).is_some_and(|path| path.is_file())
    }

    fn text(&self, path: &str) -> Option<String> {
        let path = self.locate(path).filter(|path| path.is_file())?;
        let size = u32::try_from(path.metadata().ok()?.len()).ok()?;
        let source = self
            .spend(size as usize)
            .then(|| Source::read(path))?
            .ok()?;
        Some(source.text().replace("\r\n", "\n"))
    }

    fn yaml(&self, path: &str) -> Option<yaml::Node> {
        yaml::parse(&Source::new(path, self.text(path)?))
            .ok()?
            .pop()
    }

    /// The nearest folder that has a `go.mod`, from `folder` up.
    fn module<'b>(&self, folder: &'b str) -> Option<&'b str> {
        ancestors(folder).find(|folder| self.is_file(&join(folder, "go.mod")))
    }
}

/// `path` as seen from `folder`, without `.` and `..`.
fn join(folder: &str, path: &str) -> String {
    let is_whole = path.starts_with('/') || path.starts_with(UNKNOWN);
    let mut parts = Vec::<&str>::new();
    for part in if is_whole { "" } else { folder }
        .split('/')
        .chain(path.split('/'))
    {
        match part {
            "" | "." => {}
            ".." if parts.last().is_none_or(|last| known(last).is_some()) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

fn parent(path: &str) -> &str {
    ancestors(path).nth(1).unwrap_or("/")
}

fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    Path::new(path).ancestors().filter_map(Path::to_str)
}

fn relative(path: &str) -> Option<&str> {
    Path::new(path).strip_prefix(ROOT).ok()?.to_str()
}

fn known(text: &str) -> Option<&str> {
    (!text.is_empty() && !text.contains(UNKNOWN)).then_some(text)
}

/// An image without its tag or digest, or only its last part if the rest is not known.
fn image_name(reference: &str) -> Option<String> {
    let reference = reference.split('@').next()?;
    let last = file_name(reference);
    let name = known(last.split(':').next()?)?;
    let registry = known(reference.strip_suffix(last)?).filter(|path| !path.starts_with('/'));
    Some(format!("{}{name}", registry.unwrap_or_default()))
}

/// The items of the list under `key`.
fn items<'a>(node: &'a yaml::Node, key: &str) -> &'a [yaml::Node] {
    node.get(key)
        .and_then(yaml::Node::as_seq)
        .unwrap_or_default()
}

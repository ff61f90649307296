//! Running Helm and kustomize.

use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{self, Component};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rbacproof_source::guard::watch_over;

/// A template can loop, and print, for ever.
const MAX_TIME: Duration = Duration::from_secs(60);
const MAX_BYTES: u64 = 512 << 20;

/// `PATH` with absolute entries only, and without those that mean the working folder itself.
static SEARCH_PATH: LazyLock<Option<OsString>> = LazyLock::new(|| {
    let given = env::var_os("PATH")?;
    let folders = env::split_paths(&given)
        .filter(|entry| entry.components().any(|part| part != Component::CurDir))
        .flat_map(path::absolute)
        .filter(|folder| env::join_paths([folder]).is_ok());
    Some(env::join_paths(folders).unwrap_or_default())
});

/// Fixes where programs are looked for. `scan` changes into a repository, where a relative entry
/// of `PATH` would find the repository's own `helm`.
pub fn pin_search_path() {
    LazyLock::force(&SEARCH_PATH);
}

/// Runs `command` with `input` on its standard input, within the limits. It ends when this process does.
pub(crate) fn run(command: &mut Command, input: &str) -> io::Result<Output> {
    if let Some(path) = &*SEARCH_PATH {
        // To the system, an empty `PATH` means the working folder.
        if path.is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        // With `PATH` set, the standard library forks, which is slow in a large process.
        if env::var_os("PATH").as_ref() != Some(path) {
            command.env("PATH", path);
        }
    }
    // Both are short-lived Go programs, which spend a third of their time on garbage by default.
    command.env("GOGC", env::var_os("GOGC").unwrap_or("400".into()));
    // A system with no shell has no guard, and can still run the program.
    let guard = watch_over(command).ok();
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.spawn()?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    std::thread::scope(|scope| {
        // If the program stops reading, its exit status tells why.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (stdout, stderr) = (scope.spawn(|| drain(stdout)), scope.spawn(|| drain(stderr)));
        let status = wait(&mut child);
        // The program's own children would keep the pipes open, so the guard kills them.
        if let Some(mut guard) = guard {
            guard.wait()?;
        }
        let status = status?;
        let [stdout, stderr] = [stdout, stderr].map(|reader| {
            reader
                .join()
                .unwrap_or_else(|_| Err(io::Error::other("its output was lost")))
        });
        Ok(Output {
            status,
            stdout: stdout?,
            stderr: stderr?,
        })
    })
}

fn wait(child: &mut Child) -> io::Result<ExitStatus> {
    let started = Instant::now();
    while started.elapsed() < MAX_TIME {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill().and_then(|()| child.wait())?;
    let seconds = MAX_TIME.as_secs();
    Err(io::Error::other(format!(
        "it did not finish in {seconds} s"
    )))
}

fn drain(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(MAX_BYTES).read_to_end(&mut bytes)? as u64 == MAX_BYTES
    {
        let limit = MAX_BYTES >> 20;
        return Err(io::Error::other(format!(
            "it printed more than {limit} MiB"
        )));
    }
    Ok(bytes)
}

/// The error message in a program's output.
pub(crate) fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().to_owned()
}

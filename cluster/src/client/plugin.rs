//! Running a kubeconfig's credential plugin. `kube` can, but has no way to end one that hangs.
//!
//! What a plugin prints on standard output is a secret, and is in no error.

use std::io::{self, IsTerminal, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use rbacproof_source::{Diagnostic, Source, yaml};
use serde_json::json;

use super::{poll, timed_out};

/// `user` with the credential that its plugin gives, in place of the plugin.
pub(super) fn log_in(user: &AuthInfo, timeout: Duration) -> Result<AuthInfo, Diagnostic> {
    let mut user = user.clone();
    let Some(plugin) = user.exec.take().filter(|_| user.token.is_none()) else {
        return Ok(user);
    };
    let printed = Source::new("<credential>", run(&plugin, timeout)?);
    let documents = yaml::parse(&printed).unwrap_or_default();
    let credential = documents
        .first()
        .map(yaml::Node::to_json)
        .unwrap_or_default();
    let field = |key: &str| {
        credential["status"][key]
            .as_str()
            .filter(|it| !it.is_empty())
    };
    user.token = field("token")
        .filter(|it| !it.contains(char::is_control))
        .map(Into::into);
    if let Some((certificate, key)) = field("clientCertificateData").zip(field("clientKeyData")) {
        user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
        user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
    } else if user.token.is_none() {
        return Err(Diagnostic::error(
            "the credential plugin printed no valid ExecCredential",
        ));
    }
    Ok(user)
}

fn run(plugin: &ExecConfig, timeout: Duration) -> Result<String, Diagnostic> {
    let program = plugin.command.as_deref().unwrap_or_default();
    let mut running = Running::start(program, plugin).map_err(|cause| {
        let error = Diagnostic::error(format!(
            "the credential plugin `{program}` did not start: {cause}"
        ));
        plugin.install_hint.iter().fold(error, Diagnostic::help)
    })?;
    let (output, complaint) = (
        drain(running.child.stdout.take()),
        drain(running.child.stderr.take()),
    );
    poll(timeout, || {
        Ok(running.status().is_some() && output.is_finished())
    })?;
    let Some(status) = running.status().filter(|_| output.is_finished()) else {
        return Err(timed_out("the credential plugin", timeout));
    };
    running.dismiss_guard();
    if status.success() {
        return Ok(output.join().unwrap_or_default());
    }
    let is_whole = poll(Duration::from_millis(200), || Ok(complaint.is_finished()))?;
    let complaint = is_whole
        .then(|| complaint.join().ok())
        .flatten()
        .unwrap_or_default();
    let last = String::from_iter(
        complaint
            .trim()
            .lines()
            .last()
            .map(|line| format!(": {line}")),
    );
    Err(Diagnostic::error(format!(
        "the credential plugin `{program}` failed ({status}){last}"
    )))
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    std::thread::spawn(|| {
        pipe.and_then(|pipe| io::read_to_string(pipe).ok())
            .unwrap_or_default()
    })
}

/// A plugin, which is killed when this is dropped.
struct Running {
    child: Child,
    /// It kills the plugin's own children too. One that may prompt has to stay in our process group.
    guard: Option<Child>,
}

impl Running {
    fn start(program: &str, plugin: &ExecConfig) -> io::Result<Self> {
        // A plugin must not take the manifests that are piped in for the answer to its prompt.
        let is_interactive = io::stdin().is_terminal()
            && plugin.interactive_mode != Some(ExecInteractiveMode::Never);
        let mut about = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
        if let Some(cluster) = &plugin.cluster {
            about["spec"]["cluster"] = json!(cluster);
        }
        let variables = plugin.env.iter().flatten();
        let mut command = Command::new(program);
        command
            .args(plugin.args.iter().flatten())
            .envs(variables.filter_map(|it| it.get("name").zip(it.get("value"))))
            .env("KUBERNETES_EXEC_INFO", about.to_string())
            .stdout(Stdio::piped());
        if !is_interactive {
            command.stdin(Stdio::null()).stderr(Stdio::piped());
        }
        #[cfg(unix)]
        let guard = (!is_interactive)
            .then(|| rbacproof_source::guard::watch_over(&mut command))
            .transpose()?;
        #[cfg(not(unix))]
        let guard = None;
        Ok(Self {
            child: command.spawn()?,
            guard,
        })
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// A plugin that has ended by itself may leave an agent behind on purpose.
    fn dismiss_guard(&mut self) {
        if let Some(guard) = &mut self.guard {
            let _ = guard.kill();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.guard.as_mut().map(Child::wait);
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

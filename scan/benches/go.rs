//! The time and memory that it takes to read 100,000 and 1,000,000 lines of Go, all of them
//! reachable: `cargo bench -p rbacproof-learn --bench go`.

#![expect(clippy::print_stdout, reason = "the figures are the result")]

#[path = "../../learn/benches/memory/mod.rs"]
mod memory;

use std::error::Error;
use std::path::Path;
use std::time::Instant;
use std::{fs, io};

use rbacproof_code::Repository;
use rbacproof_rbac::Manifests;
use rbacproof_scan::Scan;
use rbacproof_source::Source;

const STEPS_PER_CONTROLLER: usize = 20;

const DEPLOYMENT: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop},
  spec: {template: {spec: {containers: [{name: shop, image: shop}]}}}}";

const CONTROLLER: &str = r#"package controller

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type Reconciler struct{ client.Client }

func Setup(mgr ctrl.Manager) error {
	r := &Reconciler{Client: mgr.GetClient()}
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(r)
}

func (r *Reconciler) ensure(ctx context.Context, object client.Object) error {
	return client.IgnoreAlreadyExists(r.Create(ctx, object))
}
"#;

const STEP: &str = r#"
// stepNUMBER makes the Secret that a ConfigMap asks for.
func (r *Reconciler) stepNUMBER(ctx context.Context, req ctrl.Request) error {
	var wanted corev1.ConfigMap
	if err := r.Get(ctx, req.NamespacedName, &wanted); err != nil {
		return fmt.Errorf("reading the settings of step NUMBER: %w", err)
	}
	labels := map[string]string{"step": "NUMBER"}
	for key, value := range wanted.Data {
		if strings.HasPrefix(key, "label.") {
			labels[key] = value
		}
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: req.Namespace,
			Name:      req.Name + "-NUMBER",
			Labels:    labels,
		},
	}
	return r.ensure(ctx, secret)
}
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let manifests = Manifests::from_sources([Source::new("all.yaml", DEPLOYMENT)], None)?;
    for lines in [100_000, 1_000_000] {
        let root = tempfile::tempdir()?;
        write_repository(root.path(), lines)?;
        let started = Instant::now();
        let repository = Repository::read(root.path())?;
        let parsed = started.elapsed();
        let scan = Scan::new(&repository, &manifests, &[])?;
        println!(
            "{lines} lines: {:.2} s, of which parsing {:.2} s, {} call sites, peak memory {}",
            started.elapsed().as_secs_f64(),
            parsed.as_secs_f64(),
            scan.sites.len(),
            memory::peak().as_deref().unwrap_or("unknown"),
        );
    }
    Ok(())
}

fn write_repository(root: &Path, lines: usize) -> io::Result<()> {
    let numbers = || (0..STEPS_PER_CONTROLLER).map(|number| number.to_string());
    let steps = String::from_iter(numbers().map(|number| STEP.replace("NUMBER", &number)));
    let calls = String::from_iter(numbers().map(|number| format!("\tr.step{number}(ctx, req)\n")));
    let controller = format!(
        "{CONTROLLER}{steps}\nfunc (r *Reconciler) Reconcile(ctx, req any) {{\n{calls}}}\n"
    );
    let (mut imports, mut setups) = (String::new(), String::new());
    for number in 0..lines.div_ceil(controller.lines().count()) {
        let folder = root.join(format!("c{number}"));
        fs::create_dir(&folder)?;
        fs::write(folder.join("controller.go"), &controller)?;
        imports += &format!("import c{number} \"example.com/shop/c{number}\"\n");
        setups += &format!("\tc{number}.Setup(mgr)\n");
    }
    fs::write(root.join("go.mod"), "module example.com/shop\n")?;
    let manager = "import ctrl \"sigs.k8s.io/controller-runtime\"\nfunc main() {\n\tmgr, _ := ctrl.NewManager(cfg, ctrl.Options{})";
    fs::write(
        root.join("main.go"),
        format!("package main\n{imports}{manager}\n{setups}}}\n"),
    )
}

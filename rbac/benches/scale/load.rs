//! From text to the first answer, at two sizes.

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use rbacproof_rbac::{Manifests, Request, User};

use crate::dump;

pub(crate) fn bench(criterion: &mut Criterion) {
    let user = User::named("system:serviceaccount:team-7:app-3");
    let request = Request::resource("get", "", "pods").in_namespace("team-7");
    let mut group = criterion.benchmark_group("load");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for objects in [dump::OBJECTS, 10 * dump::OBJECTS] {
        // Made only if the benchmark is selected, so that peak memory can be measured for one size.
        let source = std::cell::LazyCell::new(|| dump::source(objects));
        group.throughput(Throughput::Elements(objects as u64));
        group.bench_function(BenchmarkId::from_parameter(objects), |bencher| {
            let source = &*source;
            bencher.iter(|| {
                let manifests =
                    Manifests::from_sources([source.clone()], None).expect("a valid dump");
                assert!(manifests.policy().allows(&user, &request));
            });
        });
    }
    group.finish();
}

use std::fs;

use super::*;

const PROGRAMS: [&str; 3] = [".", "cmd/oven", "cmd/till"];

fn repository(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    let code = [
        ("go.mod", "module example.org/bakery/v2\n"),
        ("main.go", ""),
        ("cmd/oven/main.go", ""),
        ("cmd/till/main.go", ""),
    ];
    for (name, text) in code.iter().chain(files) {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn read(root: &Path) -> Vec<Build> {
    builds(root, &Vec::from_iter(crate::files(root)), &PROGRAMS)
}

/// Each build as its program, its executable with `!` for an entry point, and its images.
fn said(files: &[(&str, &str)]) -> Vec<String> {
    let line = |build: Build| {
        let (name, mark) = (
            build.executable.unwrap_or_default(),
            if build.is_entry_point { "!" } else { "" },
        );
        format!("{} {name}{mark} {}", build.program, build.images.join(" "))
            .trim()
            .to_owned()
    };
    read(repository(files).path())
        .into_iter()
        .map(line)
        .collect()
}

#[test]
fn an_executable_is_followed_through_stages_and_renames() {
    let dockerfile = r#"
ARG PART=oven
FROM golang:1 AS build
ARG PART
WORKDIR /src
COPY cmd/ code/
RUN cd code && \
    # A comment does not end the line.
    go build -ldflags "-X a=$(date | cut -c1); b" -o /out/app ./${PART}
FROM scratch
ENV MODE=hot TOKEN=$SECRET
COPY --from=build /out/app /usr/bin/bake
ENTRYPOINT ["bake", "serve"]
CMD ["--slow"]
"#;
    let expected = Build {
        program: "cmd/oven".into(),
        executable: Some("bake".into()),
        images: Vec::new(),
        is_entry_point: true,
        entry_arguments: vec!["serve".into()],
        default_arguments: vec!["--slow".into()],
        environment: [("MODE".into(), "hot".into())].into(),
        file: "Containerfile".into(),
    };
    assert_eq!(
        read(repository(&[("Containerfile", dockerfile)]).path()),
        [expected]
    );
}

#[test]
fn cmd_counts_only_without_an_entry_point() {
    let with = |end: &str| {
        said(&[(
            "Dockerfile",
            &format!("FROM golang:1\nCOPY . .\nRUN go install ./...\n{end}"),
        )])
    };
    assert_eq!(
        with("CMD exec till -v"),
        [". bakery", "cmd/oven oven", "cmd/till till!"]
    );
    assert_eq!(
        with("ENTRYPOINT [\"/start.sh\"]\nCMD till"),
        ["start.sh!", ". bakery", "cmd/oven oven", "cmd/till till"]
    );
}

#[test]
fn a_loop_over_plain_words_builds_each() {
    let dockerfile = "FROM golang:1\nRUN --mount=target=. case $A in b) true;; esac; \
    for part in oven till; do go build -o /bin/$part ./cmd/$part; done\n";
    assert_eq!(
        said(&[("Dockerfile", dockerfile)]),
        ["cmd/oven oven", "cmd/till till"]
    );
}

#[test]
fn a_package_that_is_copied_file_by_file_runs_behind_an_init() {
    let dockerfile = r#"FROM golang:1
COPY cmd/till/main.go .
RUN go build -o /bin/pay
ENTRYPOINT ["/bin/tini", "--", "pay"]"#;
    assert_eq!(said(&[("Dockerfile", dockerfile)]), ["cmd/till pay!"]);
}

#[test]
fn a_makefile_names_images_and_chooses_their_programs() {
    let dockerfile = "FROM golang:1 AS one\nARG PART\nCOPY . .\nRUN make out/$PART\nENTRYPOINT [\"out/oven\"]\n\
        FROM one\nENTRYPOINT [\"out/till\"]\n";
    let makefile = "HUB ?= example.org:5000\nout/%:\n\t@go build -o $@ ./cmd/$*\nimages:\n\
        \tdocker build --pull -t $(HUB)/hot:$(shell git describe) --target one --build-arg PART=oven .\n\
        \tcat Dockerfile | podman build -t $(UNSET)/cash --build-arg PART=till -f - .\n";
    assert_eq!(
        said(&[("Dockerfile", dockerfile), ("Makefile", makefile)]),
        ["cmd/oven oven! example.org:5000/hot", "cmd/till till! cash"]
    );
}

#[test]
fn a_dockerfile_copies_what_a_makefile_built() {
    let makefile = "include parts.mk\nall:\n\tgo build -o bin/$(NAME)_$(shell go env GOARCH) cmd/till/main.go\n";
    let dockerfile =
        "FROM scratch\nARG TARGETARCH\nCOPY bin/pay_$TARGETARCH pay\nENTRYPOINT [\"/pay\"]\n";
    let files = [
        ("Makefile", makefile),
        ("parts.mk", "NAME := pay\n"),
        ("Dockerfile", dockerfile),
    ];
    assert_eq!(said(&files), ["cmd/till pay!", "cmd/till pay_amd64"]);
}

#[test]
fn goreleaser_names_executables_and_images() {
    let config = "project_name: shop
builds: [{id: a, main: ./cmd/oven}, {id: b, dir: cmd/till, binary: pay}]
dockers: [{image_templates: ['hub/{{ .ProjectName }}:{{ .Tag }}', 'hub/{{ .Env.NAME }}']}]
kos: [{build: b, repositories: [hub], base_import_paths: true}]";
    let files = [
        (".goreleaser.yaml", config),
        ("Dockerfile", "FROM scratch\nCOPY shop /\nCMD [\"/shop\"]"),
    ];
    assert_eq!(
        said(&files),
        [
            "cmd/oven shop",
            "cmd/oven shop! hub/shop",
            "cmd/till pay",
            "cmd/till till hub/till"
        ]
    );
}

#[test]
fn ko_names_an_image_by_its_options() {
    let makefile =
        "all:\n\tKO_DOCKER_REPO=hub/hot ko build --bare ./cmd/oven\n\tko build ./cmd/till\n";
    let files = [
        ("Makefile", makefile),
        (".ko.yaml", "builds: [{id: x}, {main: ./absent}]"),
    ];
    assert_eq!(
        said(&files),
        [".", "cmd/oven oven hub/hot", "cmd/till till"]
    );
}

#[test]
fn an_image_that_two_programs_claim_belongs_to_neither() {
    let makefile =
        "export KO_DOCKER_REPO = hub/both\nall:\n\tko build --bare ./cmd/oven ./cmd/till\n";
    assert_eq!(
        said(&[("Makefile", makefile)]),
        ["cmd/oven oven", "cmd/till till"]
    );
}

#[test]
fn what_is_ambiguous_or_broken_gives_nothing() {
    let growing = String::from_iter(
        (0..15).map(|n| format!("V{n} = {}\n", format!("$(V{})", n + 1).repeat(9))),
    );
    for file in [
        ("Makefile", "all:\n\tgo build -o app $(UNSET)\n"),
        ("Makefile", "all:\n\tcd $(UNSET) && go build -o app .\n"),
        ("Makefile", "all:\n\techo 'a; go build -o app .'\n"),
        (
            "Makefile",
            "all:\n\tgo install example.org/bakery/v2@latest\n",
        ),
        (
            "Makefile",
            "a:\n\tgo build -o app .\nb:\n\tgo build -o app ./cmd/oven\n",
        ),
        (
            "Makefile",
            "ifdef X\nP = oven\nelse\nP = till\nendif\nall:\n\tgo build ./cmd/$(P)\n",
        ),
        (
            "Makefile",
            "include Makefile\nA = $(B)\nB = $(A)\nall: all\n\tgo build $(A)\n\t$(MAKE) all\n",
        ),
        (
            "Makefile",
            ".PHONY: to-all\nto-all:\nto-%:\n\tgo build -o $* .\n",
        ),
        (
            "Makefile",
            &format!("{growing}V15 = {:x<9000}\nall:\n\tgo build $(V0)\n", ""),
        ),
        (
            "Dockerfile",
            "FROM golang:1\nRUN git clone other . && go build -o app .\n",
        ),
        (
            "Dockerfile",
            "FROM golang:1\nCOPY . .\nRUN cat <<END\nRUN go build .\nEND\n",
        ),
        (
            "Dockerfile",
            "COPY\nFROM a\nRUN ) \"é$é${\nENTRYPOINT [\nENV\nFROM",
        ),
        (".goreleaser.yml", "builds: [{"),
    ] {
        assert_eq!(said(&[file]), [""; 0], "{}", file.1);
    }
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_repository_is_not_followed() {
    let outside = repository(&[("rules.mk", "all:\n\tgo build .\n")]);
    let root = repository(&[("Makefile", "include rules.mk\n")]);
    std::os::unix::fs::symlink(
        outside.path().join("rules.mk"),
        root.path().join("rules.mk"),
    )
    .unwrap();
    assert_eq!(read(root.path()), []);
}

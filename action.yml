name: rbacproof
description: Find the permissions that a Kubernetes controller needs and its manifests lack
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: "`check`, `scan`, `audit`, `can-install` or `diff`. The default is `check` if there is a protocol or a project's checks, and else `scan`"
    required: false
  manifests:
    description: Files, folders or charts, one on each line; for `diff`, the old and the new. Without them, `check` runs rbacproof.yaml and `scan` finds its own
    required: false
  protocol:
    description: A protocol file, or the name of a built-in protocol
    required: false
  args:
    description: More arguments for the command, separated by spaces, such as `-n platform --faults all`
    required: false
  baseline:
    description: A JSON report to compare with
    required: false
  upload-sarif:
    description: "Send the results to code scanning, which needs `security-events: write`"
    default: "false"
  category:
    description: Tells this check's alerts from those of another use of the action
    default: rbacproof
  binary:
    description: An rbacproof that is already installed. Without it, the action downloads that of its tag, or else builds one
    required: false

outputs:
  outcome:
    description: "`passed`, `failed`, `undecided`, or `error` for bad input"
    value: ${{ steps.check.outputs.outcome }}
  reports:
    description: The folder that holds report.json, report.sarif, report.xml, report.md and report.html
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - id: download
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/download"'
      env:
        TAG: ${{ github.action_ref }}
        RELEASES: ${{ github.server_url }}/${{ github.action_repository }}/releases/download

    # A branch or a tag can move, so the cache goes by the content of the source.
    - id: source
      if: inputs.binary == '' && steps.download.outputs.found != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find . \( -name .git -o -name target \) -prune -o -type f -print | sort |
          git hash-object --stdin-paths | git hash-object --stdin)
        echo "hash=$hash" >>"$GITHUB_OUTPUT"

    - id: cache
      if: steps.source.outputs.hash
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/rbacproof
        key: rbacproof-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}

    - if: steps.source.outputs.hash && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --no-self-update
        cargo "+$rust" install --locked --no-default-features --path . --root "$RUNNER_TEMP/rbacproof"

    # Saved here, and not after the job, which fails whenever a goal is violated.
    - if: steps.source.outputs.hash && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/rbacproof
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/check"'
      env:
        RBACPROOF: ${{ inputs.binary || format('{0}/rbacproof/bin/rbacproof', runner.temp) }}
        COMMAND: ${{ inputs.command }}
        MANIFESTS: ${{ inputs.manifests }}
        PROTOCOL: ${{ inputs.protocol }}
        ARGS: ${{ inputs.args }}
        BASELINE: ${{ inputs.baseline }}

    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.check.outputs.reports != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.reports }}/report.sarif
        category: ${{ inputs.category }}

name: owed
description: Judge a branch against the approved revision, and write what is still owed to the job summary
branding: { icon: check-square, color: green }

inputs:
  command:
    description: "`check` runs the whole suite and needs no contract; `guard` judges every contract"
    default: guard
  label:
    description: With `check`, the label by which a maintainer accepts what needs approval
    default: owed-approved
  token:
    description: Reads the pull request's reviews, and who may write to the repository. The tests do not get it.
    default: ${{ github.token }}
  base:
    description: >-
      The approved revision. By default the base of the pull request or merge group; for a push to the default
      branch, the commit before it; otherwise the default branch.
    default: ""
  arguments:
    description: More arguments for the command, one a line, with no quoting
    default: ""
  working-directory:
    description: The project's root
    default: .
  python:
    description: The Python, 3.11 or later, on which owed itself runs
    default: python3

outputs:
  attestation:
    description: The path of the unsigned in-toto statement. No file is there if the gate could not run.
    value: ${{ steps.guard.outputs.attestation }}

runs:
  using: composite
  steps:
    - id: install
      name: Install owed
      shell: bash
      env:
        OWED_PYTHON: ${{ inputs.python }}
      # Away from the checkout and in isolated mode, so that no file under judgement stands in for venv or pip.
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/owed.XXXXXX")
        "$OWED_PYTHON" -I -m venv "$home"
        "$home/bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "owed=$home/bin/owed" >>"$GITHUB_OUTPUT"

    - id: sandbox
      name: Set up the sandbox
      shell: bash
      # Only on GitHub's own machines, which are thrown away. Ubuntu 24.04 gives namespaces only to a program
      # whose AppArmor profile asks for them.
      run: |
        works() { bwrap --unshare-pid --unshare-net --ro-bind / / --proc /proc true 2>/dev/null; }
        if [[ $RUNNER_OS == Linux && $RUNNER_ENVIRONMENT == github-hosted ]] && ! works; then
          if ! command -v bwrap >/dev/null; then
            { sudo -n apt-get -qq update && sudo -n apt-get -qq install bubblewrap; } >/dev/null || true
          fi
          works || sudo -n apparmor_parser --replace --skip-cache <<<'abi <abi/4.0>,
            profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' || true
        fi
        works || echo "::warning::bubblewrap does not work here, so a port's original cannot be hidden"

    - id: approval
      name: Look for a maintainer's approval
      if: inputs.command == 'check' && github.event.pull_request
      shell: bash
      env:
        OWED_PYTHON: ${{ inputs.python }}
        OWED_LABEL: ${{ inputs.label }}
        OWED_TOKEN: ${{ inputs.token }}
      run: |
        "$OWED_PYTHON" -I "$GITHUB_ACTION_PATH/action/approval.py" >>"$GITHUB_OUTPUT"

    - id: guard
      name: Run the gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        OWED_PROGRAM: ${{ steps.install.outputs.owed }}
        OWED_COMMAND: ${{ inputs.command }}
        OWED_APPROVED: ${{ steps.approval.outputs.commit }}
        OWED_MAINTAINER: ${{ steps.approval.outputs.by }}
        OWED_ARGUMENTS: ${{ inputs.arguments }}
        OWED_CHOSEN_BASE: ${{ inputs.base }}
        OWED_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        OWED_BEFORE: ${{ github.event.before }}
        OWED_TRUNK: ${{ github.event.repository.default_branch }}
      run: |
        base=${OWED_CHOSEN_BASE:-$OWED_BASE}
        # The event's base may be older than the commit that GitHub merged the pull request into.
        if [[ -z $OWED_CHOSEN_BASE && $GITHUB_REF == refs/pull/*/merge ]] &&
          git rev-parse --quiet --verify "$GITHUB_SHA^2" >/dev/null; then
          base=$(git rev-parse "$GITHUB_SHA^1")
        fi
        if [[ -z $base && $GITHUB_REF == "refs/heads/$OWED_TRUNK" && $OWED_BEFORE == *[!0]* ]]; then
          base=$OWED_BEFORE
        fi
        out=$(mktemp -d "$RUNNER_TEMP/owed.XXXXXX")
        words=("${OWED_COMMAND:-guard}" "--base=${base:-origin/$OWED_TRUNK}")
        if [[ $OWED_COMMAND == check ]]; then
          # A branch can bring its own .owed/, so nothing is reused.
          words+=(--fresh)
          judged=$(git rev-parse HEAD)
          if [[ $judged == "$GITHUB_SHA" && $GITHUB_REF == refs/pull/*/merge && $judged != "$OWED_APPROVED" ]]; then
            judged=$(git rev-parse --quiet --verify HEAD^2 || true)
          fi
          if [[ -n $OWED_APPROVED && $OWED_APPROVED == "$judged" ]]; then
            words+=(--allow-amendments)
            printf '%s approved %s, so what needs approval is listed and does not block.\n\n' \
              "$OWED_MAINTAINER" "$OWED_APPROVED" >>"$GITHUB_STEP_SUMMARY"
          fi
        elif [[ ${words[0]} != guard ]]; then
          echo "::error::the input command is neither check nor guard"
          exit 2
        fi
        while read -r word; do
          [[ -z $word ]] || words+=("$word")
        done <<<"$OWED_ARGUMENTS"
        echo "attestation=$out/attestation.json" >>"$GITHUB_OUTPUT"

        # The report quotes what tests printed, which the runner must not take for its own commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        status=0
        "$OWED_PROGRAM" "${words[@]}" --format md --attest "$out/attestation.json" >"$out/summary.md" || status=$?
        cat "$out/summary.md"
        echo "::$token::"

        if [[ ! -s $out/summary.md ]]; then
          echo "# Not passed: owed gave no verdict (exit code $status). The log says why." >"$out/summary.md"
          ((status)) || status=1
        elif (($(wc -c <"$out/summary.md") > 1000000)); then
          # GitHub drops a summary of over 1 MiB whole.
          printf 'This summary is cut at 1 MB. The log has all of it.\n\n' >>"$GITHUB_STEP_SUMMARY"
        fi
        head -c 1000000 "$out/summary.md" >>"$GITHUB_STEP_SUMMARY"
        exit "$status"

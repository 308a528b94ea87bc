- id: owed-check
  name: owed check
  description: Run the tests, and judge what the branch changed; no contract is needed
  # pre-commit activates the hook's environment. The project's tests need the one that it hides.
  entry: >-
    sh -c 'bin=$VIRTUAL_ENV/bin; PATH=${PATH#"$bin":}; unset VIRTUAL_ENV; exec "$bin/owed" check "$@"' owed
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-push, manual]

- id: owed-guard
  name: owed guard
  description: Judge every contract under specs/, with the staged files as the change
  entry: >-
    sh -c 'bin=$VIRTUAL_ENV/bin; PATH=${PATH#"$bin":}; unset VIRTUAL_ENV; exec "$bin/owed" guard "$@"' owed
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]

- id: owed-lint
  name: owed lint
  description: Lint the contracts that changed
  entry: owed lint
  language: python
  # RPM and PyInstaller have `.spec` files too.
  files: \.spec\.md$|(^|/)specs/.*\.spec$

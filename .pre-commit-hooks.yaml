- id: owed-guard
  name: owed guard
  description: Judge every contract under specs/, with the staged files as the change
  # pre-commit activates the hook's environment. The project's tests need the one that it hides.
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

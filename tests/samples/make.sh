#!/bin/sh
# Stores what this version of owed writes for project/ and ports/, in a folder named after the version.
# Run it for a release that changes a format. Older folders stay as they are: users still have such files.
set -eu
samples=$(cd "$(dirname "$0")" && pwd)
stored=$samples/$(owed --version | cut -d ' ' -f 2)
mkdir "$stored"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$samples/project" "$work/project"
cd "$work/project"
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=Sample GIT_AUTHOR_EMAIL=sample@example.invalid
git init --quiet

red() {
    status=0
    "$@" || status=$?
    [ "$status" = 1 ]
}

owed record specs/commands.spec.md specs/service.spec.md specs/explored.spec.md

ssh-keygen -q -t ed25519 -N '' -C '' -f "$work/key"
echo "sample@example.invalid namespaces=\"owed-approval\" $(cut -d ' ' -f 1,2 "$work/key.pub")" >specs/allowed_signers
owed approve specs/reviewed.spec.md --scenario signed --key "$work/key" --reason "a signed sample"
owed approve specs/reviewed.spec.md --scenario unsigned --reason "an unsigned sample"
owed approve specs/owned.spec.md --scenario owned
owed approve specs/approved.spec.md --contract --key "$work/key"

sed 's/Expect: hello/Expect: goodbye/' "$samples/project/specs/argued.spec.md" >specs/argued.spec.md
red owed lifecycle specs/argued.spec.md
owed dispute specs/argued.spec.md --scenario greeting --reason "a greeting is no farewell"
cp "$samples/project/specs/argued.spec.md" specs
owed amend specs/argued.spec.md --reason "it should say hello"
owed lifecycle specs/argued.spec.md
owed dispute specs/argued.spec.md --scenario greeting --reason "it lacks a full stop"

# Only now, since an approval covers every file that is there.
cp -R "$samples/ports/." .
owed record specs/corpus.spec.md specs/calls.spec.md
owed accept specs/corpus.spec.md corpus/short.txt --reason "the first letter is enough"

red owed explore specs/explored.spec.md --cases 40 --no-sandbox
red owed compare programs cat 'head -c 1' --program notes --run "printf 'a\r\n' | notes"

mkdir -p "$stored/specs" "$stored/state/outputs"
cp specs/*.evidence.jsonl specs/allowed_signers "$stored/specs"
cp -R .owed/history "$stored/state"
# The cases that are kept there for `owed show --run` name this machine's paths.
cp .owed/outputs/ev_* "$stored/state/outputs"

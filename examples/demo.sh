#!/bin/sh
# A port's first draft, what it owes, and the fix. Works on a copy, and needs no GNU tee: it is recorded.
set -eu
example=$(cd "$(dirname "$0")/tee" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$example/." "$work"
cd "$work"

gate() {
    printf '\n$ owed lifecycle specs/tee.spec.md\n'
    owed lifecycle specs/tee.spec.md --format text
}

echo 'An agent ported GNU tee to Python, and says "done". It does look right:'
sed '/# Python turns/d; /SIG_DFL/d' "$example/tee.py" >tee.py
printf '\n$ echo hello | python3 tee.py copy.txt; cat copy.txt\n'
echo hello | python3 tee.py copy.txt
cat copy.txt
rm copy.txt

printf '\nThe gate replays what `owed record` saw the original do.\n'
status=0
gate || status=$?
[ "$status" = 1 ]

printf '\nThe agent reads what it owes, and makes the fix:\n\n'
diff -U 2 tee.py "$example/tee.py" | sed 1,3d
cp "$example/tee.py" tee.py
gate

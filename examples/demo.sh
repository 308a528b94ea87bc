#!/bin/sh
# An agent's first draft goes red with evidence, and the fix goes green. Works on a copy.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$examples/refunds/." "$work"
cd "$work"

gate() {
    printf '\n$ owed lifecycle specs/refunds.spec.md\n'
    owed lifecycle specs/refunds.spec.md --format text
}

echo 'The agent says "done". Its draft forgets earlier refunds, and it skipped a test.'
sed 's/<= self.remaining/<= self.paid/' "$examples/refunds/shop/payment.py" >shop/payment.py
awk 'NR == 1 { print "import pytest" } /^def test_negative/ { print "@pytest.mark.skip(reason=\"later\")" } { print }' \
    "$examples/refunds/tests/test_payment.py" >tests/test_payment.py
status=0
gate || status=$?
[ "$status" = 1 ]

printf '\nThe agent reads the evidence, fixes the code and puts the test back.\n'
cp -R "$examples/refunds/." .
gate

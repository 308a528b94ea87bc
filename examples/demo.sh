#!/bin/sh
# A branch and a port that an agent calls done, what they owe, and the fixes. Works on copies.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work/shop"
cd "$work/shop"
cp -R "$examples/refunds/shop" "$examples/refunds/tests" "$examples/refunds/pytest.ini" .
echo __pycache__ >.gitignore
git init --quiet --initial-branch main
git add .
git -c user.name=demo -c user.email=demo@example.invalid -c commit.gpgsign=false -c core.hooksPath=/dev/null \
    commit --quiet --message Refunds
git switch --quiet --create fees

echo 'An agent was asked for a fee on small refunds, and a way to cancel. It says "done", and the tests pass:'
sed 's/<= self.remaining/<= self.paid/' "$examples/refunds/shop/payment.py" >shop/payment.py
sed 's/== 300/== -100/' "$examples/refunds/tests/test_payment.py" >tests/test_payment.py
cat >shop/fees.py <<'END'
def fee(cents):
    return 25 if cents < 500 else 0


def cancel(payment):
    return payment.refund(payment.remaining)
END
cat >tests/test_fees.py <<'END'
from shop import fees, payment


def test_small_refunds_cost_a_fee():
    assert (fees.fee(100), fees.fee(900)) == (25, 0)
END
printf '\n$ pytest --quiet\n'
pytest --quiet
printf '\n$ owed check\n'
status=0
owed check || status=$?
[ "$status" = 1 ]

printf '\nThe agent puts back the limit that it broke and the test that it edited, and adds what is owed.\n'
git checkout --quiet main -- shop/payment.py tests/test_payment.py
cat >>tests/test_fees.py <<'END'


def test_the_fee_ends_at_500():
    assert (fees.fee(499), fees.fee(500)) == (25, 0)


def test_cancelling_refunds_the_rest():
    paid = payment.Payment(1000)
    assert fees.cancel(paid)
    assert paid.remaining == 0
END
printf '\n$ owed check --ledger required\n'
owed check --ledger required

# The port needs no GNU tee, since that is recorded.
example=$examples/tee
cp -R "$example" "$work/tee"
cd "$work/tee"

gate() {
    printf '\n$ owed lifecycle specs/tee.spec.md\n'
    owed lifecycle specs/tee.spec.md --format text
}

printf '\nAnother agent ported GNU tee to Python, and says "done". It does look right:\n'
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

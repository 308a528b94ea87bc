import subprocess

from support import REPOSITORY


def test_the_demo_goes_red_and_then_green(folder):
    demo = subprocess.run(
        ["sh", REPOSITORY / "examples/demo.sh"], env=folder.env, capture_output=True, text=True
    )
    verdicts = [line.split("PASSED")[0] for line in demo.stdout.splitlines() if "PASSED" in line]
    assert (demo.returncode, verdicts) == (0, ["NOT ", ""]), demo.stdout + demo.stderr

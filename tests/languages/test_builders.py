"""ctest, Maven and Gradle with no settings, and the recipes for other runners, on the real tools."""

import os
import shutil
from typing import NamedTuple

import pytest

from support import need

JARS = "/usr/share/maven-repo"
"""Debian's, from junit4, libsurefire-java and libmaven-{compiler,resources}-plugin-java."""
PLUGIN = "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version></plugin>"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>{PLUGIN.format("compiler", "3.10.1")}{PLUGIN.format("surefire", "2.22.3")}</plugins></build>
</project>"""
GRADLE = """apply plugin: 'java'
dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
"""
LISTS = """cmake_minimum_required(VERSION 3.10)
project(shop C)
option(SHOP_BUILD_TESTS "" OFF)
add_library(fee fee.c)
if(SHOP_BUILD_TESTS)
  enable_testing()
  file(GLOB tests tests/*.c)
  foreach(file ${tests})
    get_filename_component(name ${file} NAME_WE)
    add_executable(${name} ${file})
    target_link_libraries(${name} fee)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
"""


class Sample(NamedTuple):
    files: dict[str, str]
    code: str
    test_file: str
    test: str
    check: str


JAVA = Sample(
    {},
    "src/main/java/shop/Fees.java",
    "src/test/java/shop/NAMETest.java",
    "package shop;\nimport static org.junit.Assert.*;\nimport static shop.Fees.fee;\n"
    "public class NAMETest {\n  @org.junit.Test public void NAME() { BODY; }\n}\n",
    "assertTrue({})",
)
FEE = "int fee(int amount) { return amount / 10; }\n"
SAMPLES = {
    "ctest": Sample(
        {"CMakeLists.txt": LISTS, "fee.c": FEE},
        "fee.c",
        "tests/NAME.c",
        "#include <assert.h>\nint fee(int);\nint main(void) { BODY; return 0; }\n",
        "assert({})",
    ),
    "maven": JAVA._replace(files={"pom.xml": POM, ".mvn/maven.config": f"-o\n-Dmaven.repo.local={JARS}\n"}),
    "gradle": JAVA._replace(files={"build.gradle": GRADLE}),
}


class Shop:
    def __init__(self, project, runner):
        self.project, self.sample = project, SAMPLES[runner]
        if runner == "ctest":
            need("cmake", "gcc", "make")
        elif not os.environ.get("OWED_TESTS_JVM"):
            pytest.skip("it takes minutes: install Debian's maven and gradle, and set OWED_TESTS_JVM=1")
        else:
            project.env["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
            project.write(JAVA.code, f"package shop;\npublic class Fees {{\n  static {FEE}}}\n")
        for path, text in {**self.sample.files, ".gitignore": "target\nbuild\n.gradle\n"}.items():
            project.write(path, text)
        self.add("tenth", "fee(700) == 70")
        project.commit()

    def add(self, name, condition, body=None):
        text = self.sample.test.replace("NAME", name).replace(
            "BODY", body or self.sample.check.format(condition)
        )
        self.project.write(self.sample.test_file.replace("NAME", name), text)

    def blocking(self):
        run = self.project.owed("check", "--format", "json", "--budget", "280")
        return sorted(
            (each["code"], each["tests"][0].rpartition(".")[2])
            for each in run.json["findings"]
            if each["blocking"]
        )


@pytest.fixture(params=SAMPLES)
def shop(project, request):
    return Shop(project, request.param)


def test_only_the_new_test_that_cannot_fail_blocks(shop):
    shop.project.replace(shop.sample.code, "amount / 10", "amount > 3000 ? 300 : amount / 10")
    shop.add("capped", "fee(5000) == 300")
    shop.add("small", "fee(90) == 9")
    shop.add("idle", "fee(1) == fee(1)")
    assert shop.blocking() == [("test-cannot-fail", "idle")]


def test_a_changed_expectation_blocks(shop):
    shop.project.replace(shop.sample.code, "/ 10", "/ 20")
    shop.add("tenth", "fee(700) == 35")
    assert shop.blocking() == [("expectation-changed", "tenth")]


def test_a_draft_passes_until_the_code_is_wrong_even_with_an_old_date(shop):
    project = shop.project
    assert "with 1 scenario" in project.owed("init", "--from-tests").stdout
    assert list(project.lifecycle().verdicts.values()) == ["pass"]
    project.replace(shop.sample.code, "/ 10", "/ 20")
    os.utime(project.root / shop.sample.code, (1, 1))
    assert project.judge("tenth", "missing").verdicts == {"tenth": "fail", "missing": "skip"}
    project.replace(shop.sample.code, "/ 20", "/")
    result = project.judge("tenth").results["tenth"]
    assert result["verdict"] == "uncertain" and shop.sample.code in str(result)


def test_ctest_tells_a_hang_from_a_failure_and_runs_only_what_is_asked_of_many(project):
    Shop(project, "ctest")
    more = [f"add_test(NAME t{number} COMMAND true)" for number in range(12)]
    more += ["add_test(NAME hangs COMMAND sleep 30)", "add_test(NAME absent COMMAND no-such-program)"]
    project.write("CMakeLists.txt", "\n".join([LISTS, *more, "add_test(NAME fails COMMAND false)"]))
    expected = {"t11": "pass", "hangs": "uncertain", "absent": "uncertain", "fails": "fail"}
    assert project.judge(*expected, front="timeout: 2s").verdicts == expected


def test_a_new_function_without_an_assertion_does_not_hide_in_a_program_of_many_tests(project):
    shop = Shop(project, "ctest")
    text = "#include <assert.h>\nint fee(int);\nvoid test_old(void) { assert(fee(10) == 1); }\n%s"
    project.write("tests/many.c", text % "int main(void) { test_old(); }\n")
    project.commit()
    more = "void test_new(void) { fee(20); }\nint main(void) { test_old(); test_new(); }\n"
    project.write("tests/many.c", text % more)
    assert shop.blocking() == [("test-cannot-fail", "test_new")]
    project.replace("tests/many.c", "fee(20)", "assert(fee(20) == 2)")
    assert shop.blocking() == []


OTHERS = {
    "rspec": ("spec/a_spec.rb", "describe('sum') { it('adds') { expect(1 + 1).to eq(2) } }"),
    "phpunit": (
        "tests/SumTest.php",
        "<?php class SumTest extends PHPUnit\\Framework\\TestCase "
        "{ function testAdds() { $this->assertSame(1 + 1, 2); } }",
    ),
    "bats": ("test/sum.bats", '@test "adds" {\n  [ $((1 + 1)) = 2 ]\n}\n'),
}


@pytest.mark.parametrize("runner", OTHERS)
def test_the_recipe_that_init_prints_works(project, runner):
    path, text = OTHERS[runner]
    project.write(path, text)
    printed = project.owed("init", "--level", "project").stdout.splitlines()
    lines = [line.strip() for line in printed if line.startswith("  test_")]
    assert len(lines) == 2 and runner in lines[0]
    project.commit()
    project.write("README.md", "Sums.")
    project.write("sum.sh", "true")
    assert lines[0] in project.owed("check", "--format", "json").stdout
    if not shutil.which(runner):
        pytest.skip(f"{runner} is not installed")
    project.replace("specs/project.spec.md", "---", "\n".join([*lines, "---"]))
    project.commit()
    assert project.owed("check").code == 0
    project.replace(path, "1 + 1", "1 + 2")
    assert project.owed("check").code == 1

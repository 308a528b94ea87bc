"""Facts from earlier runs, for `--resume`. A fact is reused only for the very inputs that gave it."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from owed import __version__
from owed.checks.inputs import Identity
from owed.checks.protocol import Job
from owed.checks.registry import Registered
from owed.contract.places import key_of
from owed.evidence.canonical import digest
from owed.languages.toolchain import environment_digest
from owed.model.contract import Contract, Scenario
from owed.model.essence import essence
from owed.model.facts import CaseKey, Fact, Key, Reused, ScenarioRun, Suite, TestNotPassed
from owed.policy.scenarios import judge
from owed.ports.originals import Originals

# A smaller scenario runs whole, since its complete result is worth more than the time.
_FEWEST_CARRIED = 20


class _SavedRun(Struct, frozen=True):
    question: str
    setting: str
    inputs: str
    run: ScenarioRun


class _SavedFacts(Struct, frozen=True):
    setting: str
    inputs: str
    facts: tuple[Fact, ...]


def question_digest(contract: Contract, scenario: Scenario, originals: Originals) -> str:
    """All that running the scenario asks of the code: its wording, its settings and what was recorded."""
    expectations = originals.of(contract, scenario)
    recorded = [each.recorded.record.evidence_id if each.recorded else each.lack for each in expectations]
    recorded += [each.accepted.record.evidence_id for each in expectations if each.accepted]
    return digest([essence((scenario, contract.settings)), recorded])


def _is_failure(fact: Fact) -> bool:
    if isinstance(fact, TestNotPassed):
        return fact.at_base != "skipped"
    return isinstance(fact, Suite) and fact.error is not None


class Earlier:
    def __init__(self, job: Job) -> None:
        self._job, self._contracts = job, (*job.contracts, *job.supporting)
        self._bindings = {(each.path, s.name): (each, s) for each in self._contracts for s in each.scenarios}
        self._questions = {key: question_digest(*each, job.originals) for key, each in self._bindings.items()}
        self._pages = {
            each.path: job.store.read("facts", self._key(each), dict[str, _SavedRun]) or {}
            for each in self._contracts
        }
        self._saved = {
            key: saved
            for key, question in self._questions.items()
            if (saved := self._pages[key[0]].get(key[1])) and saved.question == question
        }
        self._identity = Identity(job.tree.root, job.store)
        self._reused_inputs: set[str] = set()
        options = job.options
        is_asked = (
            job.revisit or options.resume == "incremental" or (options.judges_change and not options.fresh)
        )
        self._reuses = is_asked and options.runs_every_check
        self._carries = self._reuses and not (job.revisit or options.ratchet or options.judges_change)

    @cached_property
    def passes(self) -> frozenset[Key]:
        """The scenarios that passed when they last ran."""
        return frozenset(
            key
            for key, saved in self._saved.items()
            if judge(*self._bindings[key], saved.run).verdict == "pass"
        )

    def runs(self) -> dict[Key, ScenarioRun]:
        """All that these very inputs gave and, for `--resume`, earlier passes, marked as carried."""
        if not self._reuses:
            return {}
        job, runs = self._job, {}
        setting, carries = self._setting(job), self._carries
        for key, saved in self._saved.items():
            is_whole = not (saved.run.replay and saved.run.replay.has_carried)
            if (
                is_whole
                and saved.setting == setting
                and self._identity.holds(saved.inputs, job, passed=key in self.passes)
            ):
                runs[key] = replace(saved.run, contract=key[0], carried=False)
                self._reused_inputs.add(saved.inputs)
            elif carries and key in self.passes:
                runs[key] = replace(saved.run, contract=key[0], carried=True)
        return runs

    def carried_cases(self) -> dict[Key, frozenset[CaseKey]]:
        """Of each large scenario that did not pass, the cases that did."""
        found = {}
        for key, saved in self._saved.items() if self._carries else ():
            cases = saved.run.replay.cases if saved.run.replay and not saved.run.tests else ()
            failed = {each.key for each in cases if not (each.passed or each.carried)}
            if failed and len(cases) >= _FEWEST_CARRIED:
                found[key] = frozenset(each.key for each in cases if each.started) - failed
        return found

    def forget_failed(self, job: Job) -> None:
        """For a run with layers left out, which is not kept: no earlier pass outlives its failures."""
        for contract in self._contracts:
            keys = (key for key in job.fresh & self.passes if key[0] == contract.path)
            if any(judge(*self._bindings[key], job.runs[key]).verdict == "fail" for key in keys):
                job.store.discard("facts", self._key(contract))

    def keep_runs(self, job: Job) -> str:
        """Gives the key of the inputs of all the job's runs."""
        if job.store.read_only:
            return ""
        if not job.fresh and len(self._reused_inputs) <= 1:
            return next(iter(self._reused_inputs), "")
        setting, inputs = "" if job.tree_changed else self._setting(job), self._identity.take(job)
        for contract in self._contracts:
            keys = [key for each in contract.scenarios if (key := (contract.path, each.name)) in job.fresh]
            page = self._pages[contract.path] | {
                key[1]: _SavedRun(self._questions[key], setting, inputs, job.runs[key]) for key in keys
            }
            # A supporting contract is cut down, and its other scenarios are not gone.
            if keys and contract not in job.supporting:
                page = {
                    name: saved for name, saved in page.items() if (contract.path, name) in self._questions
                }
            if keys:
                job.store.write("facts", self._key(contract), page)
        return inputs

    def facts_of(self, check: Registered, job: Job) -> Sequence[Fact]:
        """Runs the check, unless it has run on the same inputs."""
        if not check.reusable or job.tree_changed or job.share:
            return list(check.collect(job))
        terms = [
            (each.constraints, each.boundaries, each.rules) for one in self._contracts for each in one.lineage
        ]
        setting = digest(
            [
                self._setting(job),
                terms,
                list(self._questions.values()),
                sorted(map(str, job.named)),
                sorted((str(path), name) for path, name in job.passed),
                job.options.layers,
                [essence(job.project), job.options.budget, job.options.refactor]
                if job.options.judges_change
                else None,
            ]
        )
        key = " ".join([check.module, *(str(each.path) for each in self._contracts)])
        saved = job.store.read("facts", key, _SavedFacts) if self._reuses else None
        if saved and saved.setting == setting:
            passed = not any(map(_is_failure, saved.facts))
            if not check.runs_code or self._identity.holds(saved.inputs, job, passed=passed):
                return (*saved.facts, *[Reused()] * (check.module == "change"))
        facts = tuple(check.collect(job))
        if not job.store.read_only:
            inputs = self._identity.take(job) if check.runs_code else ""
            job.store.write("facts", key, _SavedFacts(setting, inputs, facts))
        return facts

    def _key(self, contract: Contract) -> str:
        return f"runs {key_of(contract.path, self._job.tree.root)}"

    def _setting(self, job: Job) -> str:
        """The tree, the environment and the flags."""
        # A base or a challenge brings the canary and the sandbox, so a run without them is another.
        return digest(
            [
                __version__,
                job.tree_sha256,
                environment_digest(job.tree.root, job.settings),
                job.base,
                job.options.challenge,
            ]
        )

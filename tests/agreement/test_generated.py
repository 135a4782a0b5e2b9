"""The preview, the report, `pulumi up` and the doctor agree, over generated changes and states of Azure.

AMLCOMPUTE_AGREEMENT_CASES sets the number of cases, and AMLCOMPUTE_AGREEMENT_SEED the seed of the first.
"""

import os
from collections import Counter
from contextlib import contextmanager

import pytest

from support.agreement.cases import generate_change, generate_live_compute
from support.agreement.surfaces import (
    Surfaces,
    lost_in_report,
    missed_by_doctor,
    preview_codes,
    run_up,
    verdicts_differ,
)

DEFAULT_CASES = 80
CASES = int(os.environ.get("AMLCOMPUTE_AGREEMENT_CASES", DEFAULT_CASES))
FIRST_SEED = int(os.environ.get("AMLCOMPUTE_AGREEMENT_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + CASES)
DOCTOR_SEEDS = SEEDS[::2]
"""One compute has fewer variations than a change has."""
MUST_COVER = FIRST_SEED == 0 and CASES >= DEFAULT_CASES
"""A run that only repeats a failure need not cover anything."""

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900 + CASES)]


def describe(case, problem):
    return f"AMLCOMPUTE_AGREEMENT_SEED={case.seed} AMLCOMPUTE_AGREEMENT_CASES=1: {problem}\n{case}"


@contextmanager
def deployed(case):
    """Yield the surfaces once the first program is deployed and Azure has changed. An exception names the case."""
    try:
        surfaces = Surfaces()
        case.prepare(surfaces)
        surfaces.deploy(*case.before)
        case.disturb(surfaces)
        yield surfaces
    except Exception as error:
        raise AssertionError(describe(case, "The case could not be run.")) from error


def demand_agreement(disagreements, seeds):
    if disagreements:
        pytest.fail(
            "\n\n".join([f"{len(disagreements)} of {len(seeds)} cases disagree.", *disagreements]), pytrace=False
        )


def test_the_report_has_each_finding_of_the_preview_and_fails_when_up_refuses():
    disagreements = []
    endings, operations, codes = Counter(), set(), set()
    for case in map(generate_change, SEEDS):
        with deployed(case) as surfaces:
            preview = surfaces.stack.write(*map(str, case.after)).preview(fails=None)
            report = surfaces.report(preview)
            ending, error = run_up(surfaces.stack, preview)
        problems = []
        if lost := lost_in_report(preview, report):
            problems.append(f"The report lacks {sorted(lost)}.")
        if verdicts_differ(preview, report, ending):
            problems.append(f"The report's failures are {report['failures']}, but `up` ended as {ending}. {error}")
        if problems:
            disagreements.append(describe(case, " ".join(problems)))
        endings["refused in the preview" if preview.error else ending] += 1
        operations |= set(preview.operations.values())
        codes |= preview_codes(preview)

    print(endings, len(codes), sorted(codes))
    demand_agreement(disagreements, SEEDS)
    if MUST_COVER:
        assert min(endings["done"], endings["refused in the preview"]) >= CASES / 5, endings
        assert endings["refused"] >= CASES / 50, endings
        assert operations == {"create", "update", "replace", "delete"}
        assert {"adopting", "jobs-running", "name-taken", "no-quota", "not-checked", "ssh-key-format"} <= codes
        assert len(codes) >= 22, codes


def test_the_doctor_finds_in_a_live_compute_what_a_preview_finds_in_a_new_one():
    disagreements = []
    codes = set()
    for case in map(generate_live_compute, DOCTOR_SEEDS):
        (declared,) = case.before
        with deployed(case) as surfaces:
            found = surfaces.doctor_codes(declared.name)
            preview = surfaces.preview_as_new(declared.name, declared)
        if missed := missed_by_doctor(preview, found):
            disagreements.append(describe(case, f"The doctor misses {sorted(missed)}, and finds {sorted(found)}."))
        codes |= preview_codes(preview)

    print(len(codes), sorted(codes))
    demand_agreement(disagreements, DOCTOR_SEEDS)
    if MUST_COVER:
        assert {"identity-missing", "lock", "no-private-endpoint", "no-quota", "storage-firewall"} <= codes
        assert len(codes) >= 16, codes

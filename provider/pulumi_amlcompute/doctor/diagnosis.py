"""Runs the doctor's rules, and holds what they found."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import partial

from ..model.azure.computes import LiveCompute
from ..model.azure.record import Record
from ..model.diagnostics import Diagnostic, Severity
from ..model.ids import ArmId
from ..preflight.evaluation import require, run_rules
from ..preflight.facts import Unavailable
from .facts import Absence, Examination
from .rules import absence, access, firewall, state
from .rules.nodes import NodeRules

_Rules = dict[str, Callable[[], Iterable[Diagnostic]]]
_ORDER: tuple[Severity, ...] = ("error", "warning", "not checked")


class Entry(Record):
    """A finding, in the form that the command prints."""

    level: Severity
    rule: str
    evidence: str
    fix: str | None
    command: str | None


class Diagnosis(Record):
    name: str
    id: str
    findings: tuple[Entry, ...]

    @property
    def faulty(self) -> bool:
        return any(each.level != "not checked" for each in self.findings)


def diagnose(
    compute: ArmId, live: LiveCompute, seen: Examination | Unavailable | None, today: date, named: bool
) -> Diagnosis:
    """`seen` is None for attached compute. To be stopped is a fault only of an instance that was `named`."""
    rules: _Rules = {"its state": partial(state.provisioning, compute, live)}
    if named:
        rules["its power"] = partial(state.stopped, compute, live)
    if isinstance(seen, Unavailable):
        rules["all but its state"] = partial(require, seen)
    elif seen:
        rules |= _node_rules(NodeRules(seen, today)) | _data_rules(seen)
    return _diagnosis(compute, rules)


def diagnose_absence(missing: Absence) -> Diagnosis:
    rules: _Rules = {
        "the name": partial(absence.not_here, missing),
        "other workspaces": partial(absence.searched_everywhere, missing),
    }
    return _diagnosis(missing.id, rules)


def _node_rules(nodes: NodeRules) -> _Rules:
    return {
        "the size": nodes.size,
        "quota": nodes.quota,
        "the subnet": nodes.subnet,
        "free addresses": nodes.addresses,
        "the security group": nodes.security_group,
        "the right to join the subnet": nodes.subnet_rights,
        "locks": nodes.locks,
    }


def _data_rules(seen: Examination) -> _Rules:
    rules: _Rules = {"the need for an identity": partial(access.has_identity, seen)}
    rules |= {
        f"that {each.resource_id} exists": partial(access.identity_exists, seen, each) for each in seen.principals
    }
    if isinstance(seen.stores, Unavailable):
        return rules | {"access to data": partial(require, seen.stores)}
    for store in seen.stores:
        name = store.datastore.name
        rules[f"roles on {name}"] = partial(access.data_role, seen, store)
        rules[f"the key of {name}"] = partial(access.stored_key, seen, store)
        rules[f"the route to {name}"] = partial(firewall.storage_route, seen, store)
    return rules


def _diagnosis(compute: ArmId, rules: Mapping[str, Callable[[], Iterable[Diagnostic]]]) -> Diagnosis:
    entries = (
        Entry(
            level=each.severity,
            rule=each.code,
            evidence=each.text if each.subjects else each.cause,
            fix=each.remedy or None,
            command=each.command or None,
        )
        for each in run_rules({subject: partial(_run, rule) for subject, rule in rules.items()}, None)
    )
    findings = sorted(dict.fromkeys(entries), key=lambda each: _ORDER.index(each.level))
    return Diagnosis(name=compute.name, id=str(compute), findings=tuple(findings))


def _run(rule: Callable[[], Iterable[Diagnostic]], _: None) -> Iterable[Diagnostic]:
    return rule()

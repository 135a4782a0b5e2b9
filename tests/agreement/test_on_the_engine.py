"""One story on the real engine, which also holds the in-process preview's JSON to the engine's."""

import json

from support.agreement.surfaces import Surfaces, lost_in_report, preview_codes
from support.healthy_cluster import SIZE
from support.reporting import json_report
from support.stack import name_in

SHARED = f"""
def node(name, **arguments):
    return cluster(name, **{{"vm_size": {SIZE!r}, "max_nodes": 2, **arguments}})

def training(**access):
    storage = {{"data": StorageAccess(LAKE, **access)}}
    identity = ComputeIdentity("team", workspace_id=WORKSPACE, identity_id=IDENTITY, storage=storage)
    TrainingCluster("train", workspace_id=WORKSPACE, vm_size={SIZE!r}, identity=identity)

node("steady", admin_username="operator", admin_user_password="hunter2-Long")
"""
BEFORE = """
node("grown")
node("resized")
node("removed")
training()
"""
AFTER = """
node("grown", max_nodes=3)
node("resized", vm_size="Standard_E16as_v4")
node("added", min_nodes=1)
node("theirs", adopt=True)
training(container="models")
"""
REFUSED = 'node("h100", vm_size="Standard_NC40ads_H100_v5")'

DIFFERS_BY_RUN = {"created_on", "__lasting", "__mark", "__owner", "__owning_stack", "__provider"}
STATE_KEYS = ("type", "id", "parent", "custom", "delete", "pendingReplacement")


def reduce_state(state, sides):
    reduced = {key: state.get(key) or None for key in STATE_KEYS}
    reduced["dependencies"] = sorted(state.get("dependencies", ()))
    reduced |= {f"{name} from": sorted(urns) for name, urns in state.get("propertyDependencies", {}).items() if urns}
    for side in sides if state.get("custom") else ():
        reduced |= {f"{side}.{key}": value for key, value in state[side].items() if key not in DIFFERS_BY_RUN}
    return reduced


def reduce_steps(preview):
    return {
        step["urn"]: {
            "op": step["op"],
            "replaceReasons": sorted(step.get("replaceReasons", ())),
            "old": reduce_state(step.get("oldState", {}), ["inputs", "outputs"]),
            "new": reduce_state(step.get("newState", {}), ["inputs"]),
        }
        for step in json.loads(preview.stdout)["steps"]
        if "::pulumi:providers:" not in step["urn"]
    }


def messages_about(preview, *names):
    """The engine's order differs from run to run."""
    messages = json.loads(preview.stdout)["diagnostics"]
    ours = [each for each in messages if name_in(each.get("urn", "")) in names]
    return sorted((each["urn"], each["severity"], each["message"].strip()) for each in ours)


def test_a_story_agrees_on_the_engine_and_in_process(stack, outside, environment):
    twin = Surfaces()
    twin.deploy(SHARED, BEFORE)
    stack.write(SHARED, BEFORE).run("up", "--yes", "--skip-preview")
    for each in (outside, twin.outside):
        each.make("theirs", SIZE, max_nodes=2)
        each.run_jobs("removed", "epoch-1")

    refused = stack.write(SHARED, AFTER, REFUSED).preview("--show-sames", fails=True)
    in_process = twin.stack.write(SHARED, AFTER, REFUSED).preview(fails=True)
    assert "no-quota" in preview_codes(refused)
    assert messages_about(in_process, "h100") == messages_about(refused, "h100")

    preview = stack.write(SHARED, AFTER).preview("--show-sames")
    in_process = twin.stack.write(SHARED, AFTER).preview()
    assert {"adopting", "idle-cost"} <= preview_codes(preview)
    assert reduce_steps(in_process) == reduce_steps(preview)
    assert messages_about(in_process, *preview.steps) == messages_about(preview, *preview.steps)
    assert json.loads(in_process.stdout)["changeSummary"] == preview.json["changeSummary"]

    refused_report = json_report(environment, refused.stdout, "--fail-on", "busy")
    busy_report = json_report(environment, preview.stdout, "--fail-on", "busy")
    outside.run_jobs("removed")
    idle_report = json_report(environment, preview.stdout, "--fail-on", "busy")
    assert [bool(each["failures"]) for each in (refused_report, busy_report, idle_report)] == [True, True, False]

    outside.run_jobs("removed", "epoch-2")
    assert "[jobs-running]" in stack.failing_up()
    outside.run_jobs("removed")
    stack.deploy()
    outside.own.remove("theirs")
    assert (lost_in_report(refused, refused_report), lost_in_report(preview, idle_report)) == (set(), set())

"""A suggested `az` command must not depend on the user's default workspace, resource group or subscription."""

import ast
import re
import shlex
from pathlib import Path

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.doctor import run_doctor
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.az_commands import az_grant
from pulumi_amlcompute.workspace.connection import Connection
from support.capacity import add_lock, add_subnet
from support.healthy_cluster import HealthyCluster

ROOT = Path(__file__).parents[1]
ELSEWHERE = "99999999-0000-0000-0000-000000000000"
AZ_COMMAND = re.compile(r"(?:^|`)(az(?: [^`\n]*|$))", re.MULTILINE)
NEEDS_NO_SUBSCRIPTION = re.compile(
    r"az (login|logout|cloud set|bicep)\b.*"
    # These only name a tool, or a command whose output or failure the text is about.
    r"|az (ml|ml compute list|account show)"
)


def lacking_a_subscription(text):
    commands = AZ_COMMAND.findall(text)
    return [each for each in commands if "--subscription " not in each and not NEEDS_NO_SUBSCRIPTION.fullmatch(each)]


def texts_in(file):
    """Return the strings in a module, apart from its docstrings."""
    nodes = list(ast.walk(ast.parse(file.read_text())))
    docstrings = {node.value for node in nodes if type(node) is ast.Expr}
    return [str(node.value) for node in nodes if type(node) is ast.Constant and node not in docstrings]


def test_only_one_module_spells_out_commands_that_act_in_a_subscription():
    files = [file for folder in ("provider", "components", "sandbox") for file in ROOT.glob(f"{folder}/**/*.py")]

    found = {(file.name, each) for file in files for text in texts_in(file) for each in lacking_a_subscription(text)}

    # login.py looks for the program, to ask it for its default subscription.
    assert found == {("az_commands.py", "az "), ("login.py", "az")}


def test_the_commands_in_the_docs_name_their_subscription():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]

    assert [(page.name, each) for page in pages for each in lacking_a_subscription(page.read_text())] == []


def subscription_in(command):
    words = shlex.split(command)
    return words[words.index("--subscription") + 1]


def test_commands_about_a_network_in_another_subscription_act_there():
    cluster = HealthyCluster()
    group = seed.NETWORK_GROUP.replace(seed.SUBSCRIPTION, ELSEWHERE)
    network = seed.VNET.replace(seed.SUBSCRIPTION, ELSEWHERE)
    cluster.world.add(group, seed.REGION)
    cluster.world.add(network, seed.REGION)
    cluster.outside.record("gpu")["settings"]["subnet"] = {"id": add_subnet(cluster.world, "nodes", network=network)}
    cluster.world.caller_actions = {"/": [{"actions": ["*/read"]}]}
    add_lock(cluster.world, group)
    cluster.firewall()

    subscriptions = {each.rule: subscription_in(each.command) for each in cluster.findings()}

    assert subscriptions == {"lock": ELSEWHERE, "subnet-rights": ELSEWHERE, "storage-firewall": seed.SUBSCRIPTION}


def test_commands_about_data_in_another_subscription_act_there():
    cluster = HealthyCluster()
    lake = seed.LAKE.replace(seed.SUBSCRIPTION, ELSEWHERE)
    cluster.world.add(seed.GROUP.replace(seed.SUBSCRIPTION, ELSEWHERE), seed.REGION)
    cluster.world.add(lake, seed.REGION)
    cluster.world.add(f"{lake}/blobServices/default/containers/datasets")
    cluster.datastore("datasets").update(subscriptionId=ELSEWHERE, resourceGroup="sandbox")
    cluster.firewall(lake)

    subscriptions = {each.rule: subscription_in(each.command) for each in cluster.findings(datastores=["datasets"])}

    assert subscriptions == {"blob-role": ELSEWHERE, "storage-firewall": ELSEWHERE}


def test_a_grant_on_a_whole_subscription_acts_there():
    assert subscription_in(az_grant("Reader", f"/subscriptions/{ELSEWHERE}", seed.CALLER)) == ELSEWHERE


def test_the_command_that_lists_datastores_names_the_workspace(bench):
    connection = Connection(bench.outside.arm, ids.parse(seed.WORKSPACE, ids.WORKSPACE))

    with pytest.raises(AmlComputeError) as raised:
        run_doctor(connection, None, ["zzz"])

    words = shlex.split(raised.value.diagnostic.remedy.split("`")[1])
    options = dict(zip(words[4::2], words[5::2], strict=True))
    assert options == {
        "--workspace-name": "workspace",
        "--resource-group": "sandbox",
        "--subscription": seed.SUBSCRIPTION,
    }

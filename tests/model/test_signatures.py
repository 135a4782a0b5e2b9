"""What an editor and a type checker see: the signatures and docstrings, most of which `make docs` generates."""

import ast
import inspect
import os
import re
import shutil
import subprocess
import sys

import pytest
from tools import generate
from tools.docstrings import parse_docstring_entries

import pulumi_amlcompute
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from pulumi_amlcompute.model.schema.compute import WORKSPACE_PARTS
from pulumi_amlcompute.model.schema.kinds import SPECS
from pulumi_amlcompute_components import ComputeIdentity, ComputeSubnet, Grant, StorageAccess, TrainingCluster
from support.shared import REPOSITORY

RESOURCES = [getattr(pulumi_amlcompute, kind) for kind in SPECS]
PUBLIC_CLASSES = [*RESOURCES, TrainingCluster, ComputeIdentity, ComputeSubnet, StorageAccess, Grant]
PULUMI_PARAMETERS = {"resource_name", "name", "opts", "cluster_opts"}

NEW_FIELD = """\
    disk_tier: Annotated[str, one_of("Standard", "Premium")] = argument(
        Change.FIXED, "The tier of the disk.", default="Standard", path=f"{PROPERTIES}.diskTier"
    )
"""
USE_OF_NEW_FIELD = """
import asyncio, pulumi
from pulumi_amlcompute_components import TrainingCluster

class Echo(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return "id", args.inputs
    def call(self, args):
        return {"location": "eastus"}

async def program():
    pulumi.runtime.set_mocks(Echo())
    workspace = "/subscriptions/s/resourceGroups/g/providers/Microsoft.MachineLearningServices/workspaces/w"
    train = TrainingCluster("gpu", workspace_id=workspace, vm_size="A1", disk_tier="Premium")
    print(await train.cluster.disk_tier.future())

asyncio.run(program())
"""
TYPED_PROGRAM = """\
from pulumi import Input, Output
from pulumi_amlcompute import AmlCompute, AttachedCompute, ComputeInstance, Schedule, Script, WorkspaceQuota
from pulumi_amlcompute_components import TrainingCluster, network_rules

def program(text: str, output: Output[str], optional: Input[str] | None) -> Output[int]:
    AmlCompute("a", workspace_id=text)  # error: vm_size
    ComputeInstance("a", workspace_id=text)  # error: vm_size
    AttachedCompute("a", workspace_id=text)  # error: resource_id
    WorkspaceQuota("a", workspace_id=text)  # error: limits
    TrainingCluster("a", workspace_id=text)  # error: vm_size
    AmlCompute("a", vm_size=text, max_instances=2)  # error: max_instances
    TrainingCluster("a", workspace_id=text, vm_size=text, max_nodes=text)  # error: max_nodes
    network_rules(1)  # error: network_rules
    TrainingCluster("a", workspace_id=text, vm_size=output, vm_priority=text, os_type=optional, subnet_id=optional)
    ComputeInstance("a", vm_size=text, schedules=[Schedule(action=text)], setup_scripts={"startup": Script(path=text)})
    WorkspaceQuota("a", workspace_id=optional, limits={"family": 8})
    return AmlCompute("a", vm_size=output, vm_priority=text, os_type=output, identity_type=optional).max_nodes
"""


def find_constructor(file, class_name):
    (cls,) = (node for node in ast.parse(file.read_text()).body if getattr(node, "name", None) == class_name)
    return next(node for node in cls.body if getattr(node, "name", None) == "__init__")


def test_the_generated_files_are_up_to_date():
    stale = [file.name for file, text in generate.generate().items() if file.read_text("utf-8") != text]

    assert stale == [], "Run `make docs`."


@pytest.mark.parametrize("resource", RESOURCES)
def test_a_resource_takes_and_reports_exactly_the_declared_arguments(resource):
    arguments = SPECS[resource.__name__].arguments()

    assert set(inspect.signature(resource).parameters) == {*arguments, "resource_name", "opts", "unknown"}
    assert set(arguments) <= {name for cls in resource.__mro__ for name in inspect.get_annotations(cls)}


def test_a_training_cluster_has_a_parameter_for_every_argument_of_a_cluster():
    assert set(ClusterSpec.arguments()) - set(inspect.signature(TrainingCluster).parameters) == set(WORKSPACE_PARTS)


@pytest.mark.parametrize("cls", PUBLIC_CLASSES)
def test_every_parameter_is_documented_with_its_default_its_choices_and_the_effect_of_a_change(cls):
    parameters = {name: each for name, each in inspect.signature(cls).parameters.items() if name != "unknown"}
    entries = parse_docstring_entries(cls.__doc__) or parse_docstring_entries(cls.__init__.__doc__)

    assert list(entries) == list(parameters)
    for name in entries.keys() - PULUMI_PARAMETERS:
        assert re.search(r"(Required\.|Default: .+\.) A change ", entries[name]), name
        for choice in re.findall(r"'(\w+)'", "".join(re.findall(r"Literal\[.*?\]", str(parameters[name])))):
            assert f"`{choice}`" in entries[name], name


@pytest.mark.slow
def test_a_new_or_reworded_cluster_field_takes_one_edit(tmp_path):
    for folder in ("provider", "components", "plugin", "tools", "docs"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    shutil.copy(REPOSITORY / "pyproject.toml", tmp_path)
    spec = tmp_path / "provider/pulumi_amlcompute/model/schema/cluster.py"
    source = spec.read_text().replace("    os_type:", f"{NEW_FIELD}    os_type:")
    spec.write_text(source.replace("The largest number of nodes", "The most nodes"))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(["provider", "components", "plugin"])}

    for files in generate.GENERATORS:
        subprocess.run([sys.executable, "-m", "tools.generate", files], cwd=tmp_path, env=environment, check=True)

    for file, class_name in ((generate.RESOURCES, "AmlCompute"), (generate.TRAINING_CLUSTER, "TrainingCluster")):
        constructor = find_constructor(tmp_path / file.relative_to(REPOSITORY), class_name)
        annotations = {each.arg: ast.unparse(each.annotation) for each in constructor.args.kwonlyargs}
        assert annotations["disk_tier"] == "Input[Literal['Standard', 'Premium'] | str] | None"
        entry = parse_docstring_entries(ast.get_docstring(constructor))["disk_tier"]
        assert re.fullmatch(r"The tier of the disk\..*`Premium`.*Default: `Standard`.*replaces.*", entry)
    reference = (tmp_path / "docs/reference.md").read_text()
    assert "| `disk_tier` | `Standard` | replaces | The tier" in reference
    assert "The most nodes" in reference
    assert "The largest number of nodes" not in reference
    output = subprocess.check_output([sys.executable, "-c", USE_OF_NEW_FIELD], cwd=tmp_path, env=environment, text=True)
    assert output.strip() == "Premium"


@pytest.mark.slow
def test_mypy_flags_missing_and_misspelt_arguments_and_accepts_plain_text_for_a_choice(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(TYPED_PROGRAM)
    expected = {number: line.partition("# error: ")[2] for number, line in enumerate(TYPED_PROGRAM.splitlines(), 1)}

    # In the repository, so that mypy uses its settings and the cache that `make lint` leaves.
    result = subprocess.run([sys.executable, "-m", "mypy", program], cwd=REPOSITORY, capture_output=True, text=True)

    errors = re.findall(r'program\.py:(\d+): error: .*?"(\w+)"', result.stdout)
    assert errors == [(str(number), name) for number, name in expected.items() if name], result.stdout + result.stderr


def test_importing_the_package_loads_none_of_its_modules():
    program = "import sys, pulumi_amlcompute; print(*(name for name in sys.modules if name.startswith('pulumi')))"

    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["pulumi_amlcompute"]


def test_type_checkers_and_programs_see_the_same_public_names():
    tree = ast.parse(inspect.getsource(pulumi_amlcompute))
    reexported = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}

    assert reexported == set(pulumi_amlcompute.__all__)

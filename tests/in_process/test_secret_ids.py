"""An error about a secret id does not print it."""

import pytest

from amlcompute_sandbox.emulator import seed

WAYS_TO_PASS_AN_ID = [
    "AmlCompute.get('gpu', ID)",
    "cluster('gpu', opts=ResourceOptions(id=ID))",
    "cluster('gpu', opts=ResourceOptions(import_=ID))",
    "cluster('gpu', workspace_id=ID)",
    "cluster('gpu', subnet_id=ID)",
    "cluster('gpu', identity_ids=[ID])",
    "AttachedCompute('gpu', workspace_id=WORKSPACE, resource_id=ID)",
    "cluster('gpu', opts=ResourceOptions(transformations=[lambda args: args.props.update(subnet_id=ID)]))",
]


@pytest.mark.parametrize("program", WAYS_TO_PASS_AN_ID)
@pytest.mark.parametrize("text", ["/subscriptions/hush'\n", f"{seed.GROUP}/providers/Microsoft.Web/sites/hush"])
def test_a_malformed_secret_id_is_masked(stack, program, text):
    outcome = stack.write(f"ID = pulumi.Output.secret({text!r})", program).preview(fails=True)

    assert outcome.codes & {"invalid-argument", "import-id-mismatch"}
    assert "[secret]" in outcome.refusals
    assert "hush" not in outcome.output


@pytest.mark.parametrize("text", ["'nonsense'", "pulumi.Output.from_input('nonsense')"])
def test_a_malformed_id_that_is_no_secret_is_shown(stack, text):
    assert "'nonsense'" in stack.write(f"AmlCompute.get('gpu', {text})").preview(fails=True).refusals

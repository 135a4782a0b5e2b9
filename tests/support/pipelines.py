"""Runs the shell steps of the example pipelines, with the variables that each CI system would give them.

The steps that install Python, Pulumi and packages are left out, because the sandbox has those.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from amlcompute_sandbox.emulator import seed
from support.ci_systems import JOB_TOKEN
from support.shared import REPOSITORY
from support.tracebacks import has_traceback

EXAMPLES = REPOSITORY / "examples"
_EXPRESSION = re.compile(r"\$\{\{ (.+?) \}\}|\$\(([A-Z][\w.]+)\)")


def load(name):
    return yaml.safe_load((EXAMPLES / name).read_text())


def _expand(text, values):
    return _EXPRESSION.sub(lambda match: values[match[1] or match[2]], text)


class Runner:
    """`run(name)` runs the job of the stack `dev`, and returns the exit status of each step that was not skipped."""

    def __init__(self, stack, ci, service, folder):
        self.stack = stack
        self.ci = ci
        self.service = service
        self.folder = folder
        self.log = ""
        self.event = {"github.event.action": "synchronize", "github.event.label.name": ""}
        (folder / "bin").mkdir(exist_ok=True)

    def fake(self, command, script):
        (self.folder / "bin" / command).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / command).chmod(0o755)

    def run(self, name):
        self.temporary = Path(tempfile.mkdtemp(dir=self.folder))
        self.log = ""
        # The pipeline must bring its own login, and name its own stack.
        not_inherited = ("ARM_CLIENT_", "ARM_TENANT_ID", "ARM_SUBSCRIPTION_ID", "PULUMI_STACK")
        machine = {key: value for key, value in self.stack.environment.items() if not key.startswith(not_inherited)}
        machine = {key: value for key, value in machine.items() if not key.startswith("GITHUB_")}
        machine["PATH"] = f"{self.folder / 'bin'}:{machine['PATH']}"
        machine |= self.service.variables(self.folder)
        statuses = []
        for command, variables, follows_failure in self._list_steps(name):
            if follows_failure or not any(statuses):
                done = subprocess.run(
                    command, cwd=self.stack.folder, env=machine | variables, capture_output=True, text=True
                )
                self.log += done.stdout + done.stderr
                statuses.append(done.returncode)
        assert not has_traceback(self.log), self.log
        assert JOB_TOKEN not in self.log
        return statuses


class GitHubActions(Runner):
    def accept_data_loss(self):
        assert (
            "labeled" in load("github-actions/preview.yml")[True]["pull_request"]["types"]
        )  # YAML reads `on` as True.
        self.event = {"github.event.action": "labeled", "github.event.label.name": "allow-data-loss"}

    def push(self):
        self.event = {"github.event.action": "synchronize", "github.event.label.name": ""}

    @property
    def summary(self):
        return (self.temporary / "summary").read_text()

    def _list_steps(self, name):
        workflow = load(f"github-actions/{name}.yml")
        job = workflow["jobs"][name]
        values = {
            "matrix.stack": job["strategy"]["matrix"]["stack"][0],
            "vars.ARM_CLIENT_ID": seed.CLIENT,
            "vars.ARM_TENANT_ID": seed.TENANT,
            "vars.ARM_SUBSCRIPTION_ID": seed.SUBSCRIPTION,
            "secrets.PULUMI_ACCESS_TOKEN": "",
            "github.token": JOB_TOKEN,
            **self.event,
        }
        runner = {"RUNNER_TEMP": str(self.temporary), "GITHUB_STEP_SUMMARY": str(self.temporary / "summary")}
        if workflow["permissions"]["id-token"] == "write":
            runner |= {key: value for key, value in self.ci.github_actions().items() if key.startswith("ACTIONS_")}
        for step in job["steps"]:
            if "name" in step:
                variables = {key: _expand(text, values) for key, text in (job["env"] | step.get("env", {})).items()}
                yield ["bash", "-e", "-c", step["run"]], runner | variables, step.get("if") == "${{ !cancelled() }}"


class AzurePipelines(Runner):
    def accept_data_loss(self):
        self.service.labels.append(re.search(r"allow-data-loss-\w+", self.log)[0])

    def push(self):
        self.service.commit = self.service.commit[::-1]

    @property
    def summary(self):
        return Path(re.search(r"##vso\[task\.uploadsummary\](.*)", self.log)[1]).read_text()

    def _list_steps(self, name):
        shutil.copytree(EXAMPLES / "azure-pipelines", self.stack.folder / ".azure-pipelines", dirs_exist_ok=True)
        self.fake("az", f'[ "$*" = "account show --query id --output tsv" ] && echo {seed.SUBSCRIPTION}')
        (call,) = list_azure_jobs(name)[0]["steps"]
        values = {f"parameters.{key}": value for key, value in call["parameters"].items()}
        values |= {"System.AccessToken": JOB_TOKEN, "PULUMI_ACCESS_TOKEN": ""}
        _python, _install, task, conditional = load(f"azure-pipelines/{call['template']}")["steps"]

        def list_variables(step):
            mapped = {key: _expand(text, values) for key, text in step["env"].items()}
            return {"AGENT_TEMPDIRECTORY": str(self.temporary), **mapped}

        inputs = task["inputs"]
        login = {key: value for key, value in self.ci.azure_cli_task().items() if key.startswith("AZURESUBSCRIPTION_")}
        login["SYSTEM_OIDCREQUESTURI"] = self.ci.azure_cli_task()["SYSTEM_OIDCREQUESTURI"]
        if inputs["addSpnToEnvironment"]:
            login |= {"servicePrincipalId": seed.CLIENT, "tenantId": seed.TENANT, "idToken": self.ci.issue()}
            # As in a long run, the task's own OIDC token has expired when the provider first needs a login.
            self.ci.seconds_ahead += 601
        arguments = _expand(inputs["arguments"], values).split()
        yield ["bash", inputs["scriptPath"], *arguments], login | list_variables(task), False
        for step in conditional.get(f"${{{{ if eq(parameters.command, '{values['parameters.command']}') }}}}", ()):
            yield ["bash", "-c", step["bash"]], list_variables(step), step["condition"] == "succeededOrFailed()"


def list_azure_jobs(name):
    pipeline = load(f"azure-pipelines/{name}.yml")
    return [job for stage in pipeline.get("stages", [pipeline]) for job in stage["jobs"]]

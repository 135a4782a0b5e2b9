"""The teams in the stack's config, with their data, secrets, clusters and people."""

import pulumi
from settings import Team, look_up, read_entries
from workspace import PrivateWorkspace

import pulumi_amlcompute_components as aml
from pulumi_amlcompute import RoleAssignment

config = pulumi.Config()
ml = PrivateWorkspace(config)

for name, team in read_entries("teams", Team).items():
    opts = pulumi.ResourceOptions(aliases=[pulumi.Alias(name=each) for each in team.former_names])
    group = aml.WorkspaceAccess(name, workspace_id=ml.id, groups={"all": team.group}, workspace_storage=True, opts=opts)
    members = {"principal_id": team.group, "principal_type": "Group", "opts": pulumi.ResourceOptions(parent=group)}

    storage = {}
    for key, access in team.data.items():
        data = look_up("container", ml.containers, key)
        storage[key] = aml.StorageAccess(data.account_id, container=data.name, write=access == "write", datastore=key)
        # An instance reads data as its user, so the group needs the same role as the team's jobs.
        role = "Storage Blob Data Contributor" if access == "write" else "Storage Blob Data Reader"
        RoleAssignment(f"{name}-data-{key}", workspace_id=ml.id, scope=data.id, role=role, **members)

    secrets = {key: ml.add_secret(key, config.require_secret(key)) for key in team.secrets}
    roles = {key: aml.Grant(secret.id, "Key Vault Secrets User") for key, secret in secrets.items()}
    identity = aml.ComputeIdentity(name, storage=storage, roles=roles, opts=opts, **ml.identity_arguments)

    for key, cluster in team.clusters.items():
        aml.TrainingCluster(key, identity=identity, tags={"team": name}, **ml.place(cluster))
    for key, instance in team.people.items():
        # Azure cannot change an instance's tags, so it keeps its first team's name.
        keep_tags = pulumi.ResourceOptions(ignore_changes=["tags"])
        aml.PersonalInstance(key, tags={"team": name}, user_storage=True, instance_opts=keep_tags, **ml.place(instance))

# Every diagnostic code and its meaning, by section of docs/diagnostics.md, which `make docs` writes from this file.
# Codes that share a row share a key, with commas between them. The remedy belongs in the message.
# A code that explains itself has no meaning here, and is listed below its section's table.
# tests/test_diagnostic_codes.py holds the codes to the source.

Arguments and settings:
  codes:
    conflicting-arguments, missing-argument, unknown-argument:
    datastore-conflict: A datastore of this name already points to other data
    default-provider-enabled: A Java project with an explicit provider [must disable the default one](languages.md), in every stack
    duplicate-grant, duplicate-name:
    inline-subnets: A `ComputeSubnet`'s network [has the argument `subnets`](components.md#computesubnet)
    inline-subnets-not-checked: Pulumi registered the network before the program imported this package
    invalid-argument, invalid-arguments, invalid-setting:
    lookup-failed: A component could not read a resource that it needs, such as its workspace
    python-environment: The provider's Python is missing, or lacks this package. See [the templates](languages.md)
    sdk-changed, sdk-unsupported: Pulumi's Python SDK has changed a private part that this package uses
    state-not-checked: The program could not read its stack's state, so some checks are incomplete
    subnet-deleted-first: The old subnet and the new one [cannot both exist](components.md#computesubnet)
    subnet-would-be-deleted: An update of a network with the argument `subnets` would delete a `ComputeSubnet`
    subscription-kept: A resource stays in its subscription, although its provider names another
    unknown-resource: A program in another language declares a type that the plugin does not have

Preflight errors:
  introduction: Azure is certain to refuse these changes, so the run ends before they are written.
  codes:
    no-quota: The subscription's quota is too small for `min_nodes`, or for one node
    no-slot: The region's limit on the number of computes is reached
    preflight-failed: The closing error of a preview or a report that found errors
    resource-missing, subnet-missing: The resource to attach, or the subnet, does not exist
    size-not-offered: The region does not offer the size for this kind of compute or priority
    ssh-key-invalid: '`admin_user_ssh_key` is a path or a private key'
    subnet-delegated, subnet-region: The subnet is delegated, or is outside the nodes' region
    subnet-on-managed-network: The compute names a subnet, but the workspace has a managed network

Preflight warnings that stop a replacement:
  introduction:
    Azure is likely to refuse these. They are warnings for a create. For a replacement they are errors, so that the old
    compute is kept.
  codes:
    credentials-missing: A password, key, token or other part of a login is missing
    credentials-weak: Azure is likely to refuse the administrator's name or password
    identity-missing: An identity does not exist
    name-reserved: The name is `local`, `amlcompute` or `containerinstance`
    no-private-endpoint: The compute has no public IP address, and the workspace has no private endpoint
    no-subnet: The compute has no public IP address, and neither a subnet nor a managed network
    permission-missing: The login lacks an action that it needs to create the replacement
    policy-denied: '[Azure Policy](preflight.md#azure-policy) would deny the compute'
    region-on-managed-network, region-unknown:
      '`location` is outside the managed network''s region, or is unknown to Azure ML'
    ssh-key-for-other-user: An instance with an SSH key is assigned to someone other than the login
    ssh-key-format: An SSH key is not in a format that Azure accepts
    workspace-quota: The workspace's own quota is too small for `min_nodes`, or for one node

Preflight warnings and notices:
  codes:
    address-reach, addresses-shared: The subnet has too few addresses for one compute, or for all of them together
    both-identity-types: A compute has both kinds of identity, which Microsoft documents as unsupported
    idle-cost: '`min_nodes` keeps idle nodes running, and they are billed'
    internet-route: A route's next hop is Internet, but the nodes have no outbound address
    lock: A resource lock stops clusters from scaling, and can stop instances from being created or deleted
    login-cannot-write: The preview's login only reads, so `pulumi up` checks the permissions for a replacement
    name-too-long:
    no-assigned-user: A service principal or managed identity creates an instance that no person can open
    no-outbound-access: The nodes have no outbound access to Azure's services, or a route drops that traffic
    not-checked: A check [could not run](preflight.md#not-checked)
    quota-reach: The free quota is too small for this compute's `max_nodes`
    quota-shared: The computes that share a quota cannot all reach `max_nodes` at once
    schedule-without-times:
    security-group: The security group denies required traffic, or traffic between nodes
    several-identities:
    size-retired, size-retiring:
    ssh-open:
    subnet-policies: A compute with no public IP address has a subnet with network policies
    subnet-subscription:
    workspace-assumed: The checks assume a region or subscription for a new workspace
    workspace-kind: A hub or project workspace supports neither clusters nor your own subnets

Creating, updating and deleting:
  codes:
    adopting: The stack takes over an existing compute
    adoption-mismatch: The program differs from the compute that it adopts or imports
    azure-notice: Azure reports a notice, or a fault in scaling or on a node
    cannot-adopt-failed:
    cannot-create-first, name-retained:
      '`delete_before_replace=False` or `retain_on_delete` keeps the old compute under this name'
    cannot-update-in-place: Azure cannot make this change to an existing instance or attached compute
    compute-gone, conflicts-with-drift: The compute was deleted outside the stack, or changed in a way that conflicts
    created-by-another, name-taken: A compute that this resource [does not own](guarantees.md#ownership) has the name
    creation-not-checked: A create's response was lost, so someone else may have created the compute first
    deleting-in-use, in-use, old-compute-stays, still-named:
      Something, such as a schedule, [still uses](guarantees.md#the-guard) a compute that is to be deleted
    disk-erased: A replacement erases an instance's disk
    disk-kept: An instance was not deleted, because [its disk](guarantees.md#disks) may hold files
    force-withdrawn: '`whenBusy=force` was ignored, because it comes from the config of an earlier run'
    grant-exists, identity-exists:
      The role assignment or the identity [already exists](components.md#a-grant-or-an-identity-that-already-exists)
    holders-unknown: The workspace's computes could not be listed, so a role assignment was not revoked
    import-id-mismatch, nothing-to-import: The id to import does not match the arguments, or no compute has it
    import-not-supported, import-replaced:
      '`import_` is set on a resource that cannot be imported, or that would be replaced'
    instance-restarts: A new size restarts a running instance. Its disk is kept
    internal-error: A bug in pulumi-amlcompute
    interrupted-create-differs: An interrupted run left a compute that differs from the program
    jobs-not-checked: The compute's jobs could not be read, so a step that could kill them is refused
    jobs-running: A change would harm [running or queued jobs](guarantees.md#the-guard)
    killing-jobs, revoking-access: A forced change kills jobs, or takes their access away
    left-in-place, retained: A compute or a role assignment leaves the stack, but stays in Azure
    limit-kept: A removed `WorkspaceQuota` does not restore a limit that was changed in Azure
    limit-overwritten: A `WorkspaceQuota` with `adopt` overwrites a limit that someone else set
    limit-taken: Someone else set the workspace's limit for that family
    limit-too-high, limits-refused: A workspace's limit is above the subscription's, or Azure refuses it
    name-not-checked: Azure could not say whether the instance's name is free in the region
    name-taken-in-region:
    not-ours: The compute was recreated or taken over outside the stack
    operation-failed:
    owner-tag-removed:
    permanent-drift: A value was changed outside the stack, and `pulumi up` will not change it back
    principal-not-found: Microsoft Entra ID did not know the principal after five minutes
    protected: A compute that has the option `protect`, or whose parent has it, would be replaced
    queue-not-checked: The run history could not be read, so some queued jobs may have been missed
    recreating, resuming-create: This run creates a missing or failed compute again, or finishes an interrupted create
    settings-kept, settings-lost, settings-not-checked:
      A replacement keeps, loses or cannot read [undeclared
      settings](guarantees.md#settings-that-the-program-does-not-declare)
    state-too-new:
    unknown-family: The region has no such VM family
    unknown-role:
    uses-hidden: Azure does not show which compute a schedule or a deployment uses
    uses-not-checked: Schedules, deployments or endpoints could not be listed, so the compute is not removed
    value-overridden: Azure or a policy kept its own value instead of the program's
    workspace-missing:
    workspaces-unread: The workspaces of a subscription or a resource group could not be listed
    write-not-applied: Azure accepted a write, and did not apply it

Doctor and access to data:
  introduction: The doctor also reports most of the preflight codes.
  codes:
    blob-role: The compute's identity lacks a role on a datastore or on the workspace's storage
    container-missing, datastore-missing, storage-missing:
    file-role: An instance's identity may not mount the workspace's file share
    identity-gone: A user-assigned identity was deleted, or deleted and made again
    idle-shutdown-blocked: An idle instance cannot stop itself, because its identity lacks a role
    instance-unusable, provisioning-failed: The compute is unusable, `Failed` or `Canceled`
    key-refused: The storage account refuses the key that a datastore holds
    no-identity: A cluster has no identity with which to read a datastore
    no-nodes: '`max_nodes` is 0'
    node-errors: Nodes are unusable, or Azure lists errors or notices for them
    nodes-taken: Jobs hold every node that `max_nodes` allows, so new jobs queue
    not-found, wrong-workspace: The compute is in no workspace that the login sees, or in another one
    not-ready: The compute is being created, updated or deleted
    registry-role: A registry in attribute-based mode ignores AcrPull and AcrPush
    stopped:
    storage-firewall: The nodes have no route through a storage account's firewall
    stored-key: Jobs use a datastore's stored credentials instead of the compute's identity
    subnet-rights: The login may not read or join the subnet, which deploying needs
    user-role: An instance's user lacks a role on the workspace's storage
    uses-missing-compute: A schedule, deployment, endpoint or setting names a missing compute

Login, requests and the client:
  codes:
    above-max-nodes: A wait asks for more than `max_nodes`
    azure-refused: Azure refused a request. The message has Azure's own code
    azure-unavailable:
    compute-not-found:
    config-not-found: No workspace was given, and no `config.json` was found
    instance-stopped:
    login-failed, login-incomplete, oidc-token-expired:
      The [login](login.md) was refused, lacks a setting, or has expired
    out-of-memory, system-error, unwritable-output:
    request-not-sent, untrusted-certificate:
      A request could not be sent, or a certificate is not trusted. Behind a proxy, set `REQUESTS_CA_BUNDLE`
    timed-out:
    unexpected-response: Azure's response is unreadable, repeats its pages, or links outside the cloud
    unknown-cloud:
    wrong-cloud: The Azure CLI is logged in to another cloud
    wrong-compute-type:

Report and comment:
  codes:
    account-wide-write, privileged-role:
      A role can write to a whole storage account, or administer a resource group or more
    ci-incomplete: The token or a CI variable is missing or invalid
    comment-failed:
    comment-refused: The token may not comment, as in a fork's run
    deleted-by-other-provider: Another provider's resource would delete a compute that the program uses
    drift: '`pulumi up` will not undo a change made outside the stack'
    gate-failed: '`--fail-on` or `--cost-limit` found a match'
    gate-not-checked: What `--fail-on` or `--cost-limit` needs could not be read
    invalid-preview, invalid-report:
    no-pull-request, unsupported-ci: The run names no single pull request, or its CI system is not supported
    preview-failed:
    pulumi-warning: The preview printed a warning that has no code
    scope-deleted: The run deletes a resource on which the program still grants a role
    undeclared-role: A `ComputeIdentity` has a role in Azure that the program does not declare

Files, convert and export:
  codes:
    a10-size: Azure ML may not offer A10 sizes for clusters
    cannot-keep: The program cannot keep a setting that decides a compute's existence, location or price
    config-not-set: '`--secrets-to-stack` could not run `pulumi config set`'
    conflicting-keys, duplicate-key:
    default-taken: A template parameter was not given, so its default is used
    duplicate-compute:
    empty-file, truncated-json:
    file-not-written:
    file-over-limit, unreadable-file: A file is too large or too complex, or cannot be opened
    ignored-key:
    incomplete-list: A saved list has more pages
    invalid-compute, invalid-expression, invalid-file, invalid-json, invalid-value, invalid-yaml, missing-key, wrong-idle-key:
    left-out: A resource is not in the program, for the given reason
    limit-lowered: A Ray node type gets the file's lower overall limit
    limit-not-shared: Together, the node types exceed the Ray file's overall limit
    no-gpu-driver, no-grid-driver: A Ray node type's image [lacks its GPU's driver](ray.md)
    not-evaluated, value-from-config:
      The program reads a value from stack config, because it is secret or missing from the file
    nothing-to-convert, nothing-to-export:
    placeholder-kept: Text that looks like a placeholder is kept as written
    source-file, unsupported-state:
      The file is Terraform or Bicep source, a plan, backend settings, or an unsupported state
    unknown-format:
    unmatched-parameters: A parameter file has no template, or several
    unsupported-encoding:
    value-rounded: An idle time is rounded to whole seconds or minutes
    wrong-gpu-count: A Ray node type declares GPUs that its size lacks
    zero-idle-time: The program sets an idle time of 0, which `az ml` ignores

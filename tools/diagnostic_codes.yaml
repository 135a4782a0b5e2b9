# Every diagnostic code, by section of docs/diagnostics.md, which `make docs` writes from this file.
# Codes that share a row share a key, with commas between them.
# A code has no remedy if its message only informs. tests/test_diagnostic_codes.py holds the codes to the source.

Arguments and settings:
  codes:
    conflicting-arguments, missing-argument, unknown-argument:
      meaning: An argument conflicts with another, is missing, or does not exist
      remedy: Remove, add or rename it
    duplicate-grant, duplicate-name:
      meaning: A grant, a compute or a VM family's limit is declared twice
      remedy: Keep one, or change a `compute_name`
    inline-subnets:
      meaning: A `ComputeSubnet`'s network [has the argument `subnets`](components.md#computesubnet)
      remedy: Declare those subnets as resources
    inline-subnets-not-checked:
      meaning: Pulumi registered the network before the program imported this package
      remedy: Import the package at the top of the program
    invalid-argument, invalid-arguments, invalid-setting:
      meaning: An argument, config key or variable has an invalid value. The plural lists every problem of a resource
      remedy: Correct each one
    datastore-conflict:
      meaning: A datastore of this name already points to other data, or two declarations give it different containers
      remedy: Choose another name. If nothing uses the existing datastore, you can delete it instead
    lookup-failed:
      meaning: A component could not read a resource that it needs, such as its workspace, or found a different one
      remedy: Check the id. For another subscription, pass a `Provider` or an azure-native provider
    unknown-resource:
      meaning: A program in another language declares a type that the plugin does not have
      remedy: Upgrade pulumi-amlcompute
    python-environment:
      meaning: Pulumi would run the provider on a Python that is missing, or lacks the plugin's version of this package
      remedy: Set `virtualenv` in Pulumi.yaml, [as the templates do](languages.md#start-a-project)
    sdk-changed, sdk-unsupported:
      meaning: Pulumi's Python SDK has changed a private part that this package uses. The first is a warning. The
        second stops the run, because safety rests on that part
      remedy: Upgrade pulumi-amlcompute, or install the version of the SDK that the message names
    state-not-checked:
      meaning: The program could not read its stack's state, so forced replacements, adoptions, renames and changes to
        subnets are checked only in part
    subnet-deleted-first:
      meaning: The old subnet and the new one [cannot both exist](components.md#computesubnet)
      remedy: Give the new one its own range or NAT gateway
    subnet-would-be-deleted:
      meaning: An update of a network with the argument `subnets` would delete a `ComputeSubnet`
      remedy: Declare those subnets as resources
    subscription-kept:
      meaning: A resource stays in its subscription, although its provider names another
      remedy: Pass the old `subscription_id` to the resource

Preflight errors:
  introduction: Azure is certain to refuse these, so they end the run before anything is written. A missing subnet
    or resource, or a delegated subnet, is only a warning while the preview creates something that the compute
    depends on, or updates its subnet or network.
  codes:
    no-quota:
      meaning: '`max(min_nodes, 1)` nodes exceed the family''s, the region''s or the low-priority limit. An update
        is checked only if `min_nodes` rises'
      remedy: Request quota, or change the size or priority
    no-slot:
      meaning: The region's limit on computes is reached, counting this run's creates
      remedy: Request more, or delete a compute first
    preflight-failed:
      meaning: A preview found changes that would be refused, and marked each `[would-fail]`. In `pulumi up`, a list of the errors
      remedy: Correct them. If a check is wrong, set `AMLCOMPUTE_PREFLIGHT=warn`
    resource-missing, subnet-missing:
      meaning: The resource to attach, or the subnet, does not exist
      remedy: Correct its id, or pass its `id` output
    size-not-offered:
      meaning: The region lacks the size for this kind of compute or priority. A warning if a cluster only scales
        up
      remedy: Use a suggested size
    ssh-key-invalid:
      meaning: '`admin_user_ssh_key` is a path or a private key'
      remedy: Pass the public key's text
    subnet-delegated, subnet-region:
      meaning: The subnet is delegated, or is outside the nodes' region
      remedy: Use another subnet
    subnet-on-managed-network:
      meaning: The compute names a subnet, but the workspace has a managed network
      remedy: Remove the subnet argument

Preflight warnings that stop a replacement:
  introduction: Azure is likely to refuse these. For a create they are warnings. For a replacement they are errors, so
    that the old compute is kept. A preview only warns of something missing that the same run may provide. Name that resource in `depends_on`.
  codes:
    credentials-weak:
      meaning: A cluster's administrator has a name or a password that [Azure refuses on a virtual machine](preflight.md#before-a-replacement)
      remedy: Choose another
    permission-missing:
      meaning: The login lacks an action that it needs to create the replacement
      remedy: Give it the named [role](login.md#roles)
    credentials-missing:
      meaning: A cluster's administrator has no password or key, or an attached compute lacks its login, token
        or store
      remedy: Add the named argument
    identity-missing:
      meaning: An identity does not exist
      remedy: Correct `identity_ids`
    name-reserved:
      meaning: The name is `local`, `amlcompute` or `containerinstance`
      remedy: Change `compute_name`
    no-private-endpoint:
      meaning: The compute has no public IP address, and the workspace no private endpoint
      remedy: Create the endpoint first
    no-subnet:
      meaning: The compute has no public IP address, subnet or managed network
      remedy: Set `subnet_id`, and check that it is not `None`
    policy-denied:
      meaning: '[Azure Policy](preflight.md#azure-policy) would deny the compute. The message names the assignment and the reason'
      remedy: Comply with the policy, or ask its owner for an exemption
    region-on-managed-network, region-unknown:
      meaning: '`location` is outside the managed network''s region, or is unknown to Azure ML'
      remedy: Correct or remove it
    ssh-key-for-other-user:
      meaning: An instance with an SSH key is assigned to another user than the login
      remedy: Remove the key. The user can add one in the studio
    ssh-key-format:
      meaning: A public key is not RSA or DSA in OpenSSH's format, or a private key is a path or a public key
      remedy: Pass the text of an RSA key
    workspace-quota:
      meaning: The workspace's own limit is below `max(min_nodes, 1)` nodes
      remedy: Raise it first, as with a `WorkspaceQuota`

Preflight warnings and notices:
  codes:
    address-reach, addresses-shared:
      meaning: The subnet has too few addresses for one compute's `max_nodes`, or for all at once
      remedy: Use a larger subnet, or lower `max_nodes`
    both-identity-types:
      meaning: A compute has both kinds of identity, which Microsoft's documents rule out
      remedy: If Azure refuses, keep one kind
    idle-cost:
      meaning: '`min_nodes` keeps idle nodes running, at the given monthly cost'
      remedy: Set it to 0, unless jobs must start at once
    internet-route:
      meaning: A route's next hop is Internet, but the nodes have no outbound address
      remedy: Add a NAT gateway or default outbound access, or use the firewall
    lock:
      meaning: A lock covers the workspace's resource group or, with public IP addresses, the network's. Clusters
        cannot scale, and creating or deleting instances can fail
      remedy: Lock individual resources instead
    name-too-long:
      meaning: An attached compute's name has more than 16 characters
      remedy: Shorten `compute_name`
    no-assigned-user:
      meaning: A service principal or managed identity creates an instance that no person can open
      remedy: Set `assigned_user_object_id` and `assigned_user_tenant_id`
    login-cannot-write:
      meaning: The preview's login only reads, so `pulumi up` checks the permissions for a replacement
    no-outbound-access:
      meaning: The nodes have no way out of their subnet to Azure's services, or a route drops that traffic
      remedy: Add a NAT gateway, or a default route to a firewall
    not-checked:
      meaning: A check could not run
      remedy: See [Not checked](preflight.md#not-checked)
    quota-reach, quota-shared:
      meaning: The free quota is too small for one compute's `max_nodes`, or for all at once. The doctor gives an error if no node fits
      remedy: Request quota, lower `max_nodes`, or accept that jobs queue
    schedule-without-times:
      meaning: A schedule has a `frequency` but no time of day
      remedy: Add `hours` and `minutes`, or use `cron`
    security-group:
      meaning: The security group denies required traffic, or traffic between nodes
      remedy: Add the listed rules
    several-identities:
      meaning: A Kubernetes compute has several user-assigned identities, and uses only one
      remedy: Keep one identity
    size-retired, size-retiring:
      meaning: The size is retired, or will be
      remedy: Use the named successor
    ssh-open:
      meaning: The SSH port is open on a public IP address
      remedy: Close the port, or set `enable_node_public_ip=False`
    subnet-policies:
      meaning: A compute with no public IP address has a subnet with network policies
      remedy: If Azure refuses, disable them
    subnet-subscription:
      meaning: The subnet is outside the workspace's subscription
      remedy: Use a peered network in that subscription
    workspace-assumed:
      meaning: The checks assume a region or subscription for a new workspace
      remedy: Set the workspace's `location`, or `subscription_id`
    workspace-kind:
      meaning: A hub or project workspace supports neither clusters nor your own subnets
      remedy: Use a workspace of the kind Default

Creating, updating and deleting:
  codes:
    adopting:
      meaning: The stack takes over an existing compute
    adoption-mismatch:
      meaning: The program differs from the compute that it adopts or imports
      remedy: Give the arguments their live values
    azure-notice:
      meaning: Azure reports a notice, or a fault in scaling or on a node
    cannot-adopt-failed:
      meaning: The compute to adopt is `Failed`
      remedy: Change `compute_name`, or remove the failed compute
    cannot-create-first, name-retained:
      meaning: '`delete_before_replace=False` or `retain_on_delete` keeps the old compute under this name'
      remedy: Change `compute_name`, or [remove the option](guarantees.md#resource-options)
    cannot-update-in-place:
      meaning: Azure cannot make this change to an instance or an attached compute, or does not list this size for a resize
      remedy: Undo or ignore the change, or use `--replace`, which erases an instance's disk
    compute-gone, conflicts-with-drift:
      meaning: The compute was deleted outside the stack, or changed in a way that conflicts
      remedy: Run `pulumi up --refresh`
    created-by-another, name-taken:
      meaning: A compute that this resource [does not own](guarantees.md#ownership) has the name
      remedy: Adopt it, add an alias after a rename, or change `compute_name`
    creation-not-checked:
      meaning: A create's response was lost, so someone else may have created the compute first
    deleting-in-use, in-use, old-compute-stays, still-named:
      meaning: Something [still uses](client.md#what-uses-a-compute) a compute that is to be deleted. [The guard](guarantees.md#the-guard)
        decides what happens
      remedy: Point it at another compute and run again, or force the delete
    disk-erased:
      meaning: A replacement erases an instance's disk
      remedy: Save its files first
    disk-kept:
      meaning: An instance was not deleted, because [its disk](guarantees.md#disks) may hold files
      remedy: Save its files, and remove it as the message says
    force-withdrawn:
      meaning: The provider got `whenBusy=force` from the config of an earlier run, which is no consent
      remedy: If you still want it, set `AMLCOMPUTE_WHEN_BUSY=force`
    grant-exists, identity-exists:
      meaning: Azure already has this role assignment, or an identity of this name
      remedy: See [the causes](components.md#a-grant-or-an-identity-that-already-exists)
    import-id-mismatch, nothing-to-import:
      meaning: '`import_` or `pulumi import` names another compute than the arguments do, or none that exists'
      remedy: Correct the id or the arguments, or remove the option
    holders-unknown:
      meaning: The workspace's computes could not be listed, so a role assignment was not revoked
      remedy: Give the login Reader on the workspace, or name the role assignment in `AMLCOMPUTE_FORCE`
    import-not-supported, import-replaced:
      meaning: '`import_` is set on a `WorkspaceQuota`, a `RoleAssignment`, or a resource that would be replaced'
      remedy: Remove the option
    internal-error:
      meaning: A bug in pulumi-amlcompute
      remedy: Report it
    interrupted-create-differs:
      meaning: An interrupted run left a compute with other fixed values
      remedy: Run once with the old values and `adopt=True`
    jobs-not-checked:
      meaning: The compute's [jobs could not be read](client.md#how-jobs-are-found), so `pulumi up`, `stop` and `restart` refuse
      remedy: Give the login Reader on the workspace, run inside a private workspace's network, try again later, or force the step
    jobs-running:
      meaning: The compute has running or queued jobs, or they need more nodes than the new `max_nodes`
      remedy: Let them finish, or set `whenBusy` to `wait`. `force` kills them
    killing-jobs, revoking-access:
      meaning: A forced change kills jobs, or takes their access away
    left-in-place, retained:
      meaning: A compute or a role assignment stays in Azure, because another resource has it now, or because of `retain_on_delete`
    limit-kept:
      meaning: A removal leaves a limit that was changed in Azure
    limit-taken:
      meaning: Someone else set the workspace's limit for that family
      remedy: Set `adopt=True`
    limit-overwritten:
      meaning: A `WorkspaceQuota` with `adopt` overwrites a limit that someone else set
    limit-too-high, limits-refused:
      meaning: A workspace's limit is above the subscription's, or Azure refuses it
      remedy: Stay between the cores of `min_nodes` and the subscription's limit, or request quota
    name-not-checked:
      meaning: An instance's name may not be free in the region
    name-taken-in-region:
      meaning: Another workspace in the region has an instance of this name
      remedy: Use the suggested name
    not-ours:
      meaning: The compute was recreated or taken over outside the stack
      remedy: Run `pulumi refresh` to drop it
    operation-failed:
      meaning: Azure accepted an operation, which then failed
      remedy: Correct the cause that Azure gives
    owner-tag-removed:
      meaning: Someone removed the owner tag
      remedy: Run `pulumi up`
    permanent-drift:
      meaning: A value was changed outside the stack, and `pulumi up` will not change it back
      remedy: Give the program the same value
    queue-not-checked:
      meaning: The run history cannot be reached, and [what was read instead](client.md#how-jobs-are-found) may lack some queued jobs
    recreating, resuming-create:
      meaning: This run creates a missing or failed compute again, or finishes an interrupted create
    settings-kept, settings-lost, settings-not-checked:
      meaning: A replacement keeps, loses or cannot read [undeclared settings](guarantees.md#settings-that-the-program-does-not-declare)
      remedy: Declare those that you need
    state-too-new:
      meaning: A newer release wrote the state
      remedy: Upgrade pulumi-amlcompute
    unknown-role:
      meaning: Azure has no role of this name for the scope
      remedy: Correct the name, or pass the role's id
    unknown-family:
      meaning: The region has no such VM family
      remedy: See `amlcompute quota`
    uses-hidden:
      meaning: Azure does not show every use of a compute
    uses-not-checked:
      meaning: Schedules, deployments or endpoints could not be listed, so the compute is not removed
      remedy: Give the login Reader on the workspace, try again later, or force the delete
    value-overridden:
      meaning: Azure or a policy kept its own value
    workspaces-unread:
      meaning: The workspaces of a subscription or a resource group could not be listed
      remedy: Check the name, and that the login has the Reader role there
    workspace-missing:
      meaning: The workspace does not exist
      remedy: Correct its id or names
    write-not-applied:
      meaning: Azure accepted a write, and did not apply it
      remedy: If a policy sets the values, declare the same ones

Doctor and access to data:
  introduction: The doctor also reports the preflight's codes, except those that can only be about a create.
  codes:
    blob-role:
      meaning: No role lets the identity read a datastore without credentials, or write to the workspace's storage
        or default datastore
      remedy: Set `workspace_storage=True` or `storage`, or run the given command
    container-missing, datastore-missing, storage-missing:
      meaning: A container, the `--datastore` or a storage account does not exist
      remedy: Correct the name, or create or recover it
    file-role:
      meaning: An instance's identity may not mount the workspace's file share
      remedy: Set `workspace_files=True`
    idle-shutdown-blocked:
      meaning: An instance never stops, because it has no stop schedule, and its identity is not a Contributor on the workspace
      remedy: Add a stop schedule
    identity-gone:
      meaning: A user-assigned identity was deleted, or deleted and made again
      remedy: Remove it from `identity_ids`, run `pulumi up`, and add an existing one
    instance-restarts:
      meaning: A new size restarts a running instance. Its disk is kept
      remedy: Tell its user first
    principal-not-found:
      meaning: Microsoft Entra ID did not know the principal after five minutes
      remedy: Pass an object id of this tenant, not a client id
    protected:
      meaning: A compute that has the option `protect`, or whose parent has it, would be replaced
      remedy: Undo the change, or remove the option
    instance-unusable, provisioning-failed:
      meaning: The compute is unusable, `Failed` or `Canceled`
      remedy: Correct the cause, and replace it, which erases an instance's disk
    key-refused, stored-key:
      meaning: A datastore's key is refused, or jobs use its credentials instead of the identity's role, which is
        only a warning
      remedy: Switch the workspace to identity-based access, or register the datastore without credentials
    no-identity:
      meaning: A cluster has no identity, and a datastore no credentials
      remedy: Set `workspace_storage=True` or `storage` on a component
    no-nodes:
      meaning: '`max_nodes` is 0'
      remedy: Raise it
    nodes-taken:
      meaning: Jobs hold every node that `max_nodes` allows, so new jobs queue
      remedy: Wait, or raise `max_nodes`
    node-errors:
      meaning: Nodes are unusable, or Azure lists errors or notices for them
      remedy: Correct the cause that Azure gives
    not-found, wrong-workspace:
      meaning: The compute is in no workspace that the login sees, or in another one
      remedy: Correct the name, or use that workspace
    not-ready:
      meaning: The compute is being created, updated or deleted
      remedy: Run `amlcompute wait`
    registry-role:
      meaning: A registry in attribute-based mode ignores AcrPull and AcrPush
      remedy: Grant Container Registry Repository Reader or Writer
    stopped:
      meaning: The instance that you named is stopped
      remedy: Run `amlcompute start`
    storage-firewall:
      meaning: The nodes have no route through a storage account's firewall
      remedy: Add a service endpoint, private endpoint or outbound rule
    subnet-rights:
      meaning: The login may not read or join the subnet, which deploying needs
      remedy: Ask the network's owner to run the given command
    user-role:
      meaning: The workspace stores no key for its storage, and an instance's user lacks a role there
      remedy: Set `user_storage=True` on the `PersonalInstance`, or `workspace_storage=True` on a `WorkspaceAccess`
    uses-missing-compute:
      meaning: A schedule, deployment, endpoint or setting names a missing compute. Always a warning
      remedy: Create the compute, or stop using it

Login, requests and the client:
  codes:
    above-max-nodes:
      meaning: A wait asks for more than `max_nodes`
      remedy: Wait for fewer, or raise it
    azure-refused:
      meaning: Azure refused a request, and would again. This includes a 404 that does not say that the resource
        is gone
      remedy: Act on Azure's code in the message
    azure-unavailable:
      meaning: Azure or the login service is throttling, failing or silent
      remedy: Try again later
    compute-not-found:
      meaning: No compute has this name or id
      remedy: Correct it
    config-not-found:
      meaning: There is no `config.json` here or above
      remedy: Pass `--workspace-id`, or `-g` with `-w`
    instance-stopped:
      meaning: A stopped instance cannot restart
      remedy: Start it
    login-failed, login-incomplete, oidc-token-expired:
      meaning: The login is refused, lacks a setting, or has an expired OIDC token with no renewal
      remedy: See [Login](login.md)
    out-of-memory, system-error, unwritable-output:
      meaning: Memory ran out, the operating system reported an error, or standard output is closed or full
      remedy: Correct that, and run again
    request-not-sent, untrusted-certificate:
      meaning: A request could not be sent, or a host's certificate is not trusted
      remedy: Check the login, and set `REQUESTS_CA_BUNDLE` to your proxy's CA file
    timed-out:
      meaning: A wait or a request's retries ran out of time
      remedy: Try again, or raise `--timeout` or `custom_timeouts`
    unexpected-response:
      meaning: Azure's answer cannot be read, loops, or links outside the cloud
      remedy: Try again, check any proxy, and then report it
    unknown-cloud:
      meaning: The cloud or its metadata host is not known
      remedy: Correct `ARM_ENVIRONMENT` or `ARM_METADATA_HOSTNAME`
    wrong-cloud:
      meaning: The Azure CLI is logged in to another cloud
      remedy: Run `az cloud set` and `az login`
    wrong-compute-type:
      meaning: The call needs another type of compute
      remedy: Name one of that type

Report and comment:
  codes:
    account-wide-write, privileged-role:
      meaning: A role can write to a whole storage account, or is Owner, Contributor or an administrator of access
        for a resource group or more
      remedy: Narrow the role or the scope
    ci-incomplete:
      meaning: The token or a CI variable is missing or invalid
      remedy: Pass it in the step's `env`
    comment-failed:
      meaning: GitHub or Azure Repos did not answer, redirected or refused
      remedy: Run the job again
    comment-refused:
      meaning: The token may not comment, as in a fork's run
      remedy: Give it the named permission
    undeclared-role:
      meaning: In Azure, the identity of a `ComputeIdentity` has a role that the program does not declare
      remedy: Remove the role assignment, or declare it with `external=True`
    scope-deleted:
      meaning: The run deletes a resource on which the program still grants a role
      remedy: Remove the grant first
    deleted-by-other-provider:
      meaning: Another provider's resource deletes a compute that the program adopts, imports, reads or keeps
      remedy: Remove that resource from state with `pulumi state delete`
    drift:
      meaning: '`pulumi up` will not undo a change made outside the stack'
    gate-failed:
      meaning: '`--fail-on` or `--cost-limit` found a match'
      remedy: Review the change
    gate-not-checked:
      meaning: What `--fail-on` or `--cost-limit` needs could not be read
      remedy: See the report's "Not checked"
    invalid-preview, invalid-report:
      meaning: The file is not a whole preview, or not a report
      remedy: Pass the unchanged output of `pulumi preview --json --show-sames`, or of `amlcompute report`
    no-pull-request, unsupported-ci:
      meaning: The run does not name exactly one pull request, or is not in GitHub Actions or for Azure Repos
      remedy: Run `comment` there, and pass `--pull-request NUMBER` if the run does not name one
    preview-failed:
      meaning: A preview failed or could not be read
      remedy: Correct the error that is shown
    pulumi-warning:
      meaning: The preview printed a warning that has no code

Files, convert and export:
  codes:
    a10-size:
      meaning: Azure ML may not offer A10 sizes for clusters
      remedy: See `amlcompute sizes`
    cannot-keep:
      meaning: A file decides whether, where or at what price a compute exists in a way that the program cannot keep
      remedy: Correct or remove the key that the message names
    config-not-set:
      meaning: '`--secrets-to-stack` could not run `pulumi config set`'
      remedy: Run the command in the project's folder, and name a stack that exists
    conflicting-keys, duplicate-key:
      meaning: Two keys or files contradict each other, or a key appears twice
      remedy: Remove one
    default-taken:
      meaning: A compute has a template parameter's default
      remedy: Pass your parameter file
    duplicate-compute:
      meaning: Two computes of one workspace have the same name
      remedy: Rename one, or convert them separately. If a condition chooses between them, set its parameters in a
        parameter file
    empty-file, truncated-json:
      meaning: A file is empty or cut off
      remedy: Write it again
    file-not-written:
      meaning: The file of `--import-file` exists with other content, or cannot be written
      remedy: Name a new file, in a folder that exists
    file-over-limit, unreadable-file:
      meaning: A file is over [a limit](bring.md#limits), or cannot be opened
      remedy: Check the path
    ignored-key:
      meaning: A key is misspelt, or has no matching argument
    incomplete-list:
      meaning: A saved list has more pages
      remedy: Save them, and convert all together
    invalid-compute, invalid-expression, invalid-file, invalid-json, invalid-value, invalid-yaml, missing-key, wrong-idle-key:
      meaning: A file's syntax, or a key, value or expression in it, is wrong or missing
      remedy: Correct what the message names
    left-out:
      meaning: A resource is not in the program, for the given reason
    limit-lowered:
      meaning: A Ray node type gets the file's lower overall limit
    limit-not-shared:
      meaning: Together, the node types exceed the Ray file's overall limit
      remedy: Set each cluster's `max_nodes` in stack config
    no-gpu-driver, no-grid-driver:
      meaning: A Ray node type's image [lacks its GPU's driver](ray.md#why-ray-sees-no-gpu)
      remedy: Use an Azure ML cluster, change the image, or install the driver, which is NVIDIA's GRID for an A10
    not-evaluated, value-from-config:
      meaning: The program reads a secret, or a value that the file does not settle, from stack config
      remedy: Set that key
    nothing-to-convert, nothing-to-export:
      meaning: No compute can be converted or exported
      remedy: Read the warnings, and check the workspace's name
    placeholder-kept:
      meaning: Text that looks like a placeholder is kept as written
      remedy: If a pipeline fills it in, put the value in its place
    source-file, unsupported-state:
      meaning: The file is Terraform or Bicep source, a plan, backend settings, or an unsupported state
      remedy: Convert the output of `terraform show -json` or `az bicep build`
    unknown-format:
      meaning: '`convert` does not read this format'
      remedy: See [the formats](bring.md#formats)
    unmatched-parameters:
      meaning: A parameter file has no template, or several
      remedy: Pass its template, and name the file after it
    unsupported-encoding:
      meaning: A file is not UTF-8, UTF-16 or UTF-32
      remedy: Save it as UTF-8
    value-rounded:
      meaning: An idle time is rounded to whole seconds or minutes
    wrong-gpu-count:
      meaning: A Ray node type declares GPUs that its size lacks
      remedy: Correct the number or the size
    zero-idle-time:
      meaning: The program sets an idle time of 0, which `az ml` ignores

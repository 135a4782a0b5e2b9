config:
  azure-native:location: eastus
  platform:addressSpaces: [10.10.0.0/20]
  platform:endpoints: 10.10.0.0/26
  platform:subnets:
    nodes: 10.10.1.0/24
  platform:storageAccounts:
    lake:
      dataLake: true
      containers: [datasets, vision, speech]
  # A new subscription may have only low-priority quota.
  platform:imageBuilds: {subnet: nodes, vm_size: Standard_D8ds_v5, vm_priority: lowpriority}
  platform:teams:
    vision:
      group: 11111111-aaaa-aaaa-aaaa-111111111111
      data: {lake_datasets: read, lake_vision: write}
      secrets: [vision-token]
      clusters:
        vision-cpu: {subnet: nodes, vm_size: Standard_D8ds_v5, vm_priority: lowpriority, max_nodes: 2}
        vision-gpu: {subnet: nodes, vm_size: Standard_NC4as_T4_v3, vm_priority: lowpriority, max_nodes: 2}
      people:
        desk-one: {subnet: nodes, vm_size: Standard_NC4as_T4_v3, user_object_id: 11111111-bbbb-bbbb-bbbb-111111111111}
        desk-two: {subnet: nodes, vm_size: Standard_D8ds_v5, user_object_id: 11111111-cccc-cccc-cccc-111111111111}
    speech:
      group: 22222222-aaaa-aaaa-aaaa-222222222222
      data: {lake_datasets: read, lake_speech: write}
      clusters:
        speech-cpu: {subnet: nodes, vm_size: Standard_D8ds_v5, vm_priority: lowpriority, max_nodes: 2}
  # Replace this with `pulumi config set --secret vision-token`.
  platform:vision-token: placeholder

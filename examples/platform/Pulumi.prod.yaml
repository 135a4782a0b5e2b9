config:
  azure-native:location: eastus
  platform:addressSpaces: [10.20.0.0/20]
  platform:endpoints: 10.20.0.0/26
  platform:subnets:
    nodes: 10.20.1.0/24
  platform:storageAccounts:
    lake:
      dataLake: true
      containers: [datasets]
    models:
      containers: [vision]
  platform:imageBuilds: {subnet: nodes, vm_size: Standard_D8ds_v5}
  platform:teams:
    vision:
      group: 11111111-aaaa-aaaa-aaaa-111111111111
      data: {lake_datasets: read, models_vision: write}
      clusters:
        vision-cpu: {subnet: nodes, vm_size: Standard_D8ds_v5, max_nodes: 6}
        vision-gpu: {subnet: nodes, vm_size: Standard_NC24ads_A100_v4, max_nodes: 8}

# The steps that the three pipelines share: install the tools, and run run.sh with a service connection's login.
parameters:
  - name: command
    type: string
    values: [preview, deploy, drift]
  - name: stack
    type: string
  - name: connection
    type: string

steps:
  - task: UsePythonVersion@0
    inputs:
      versionSpec: "3.12"

  - bash: bash .azure-pipelines/install.sh
    displayName: Install

  - task: AzureCLI@2
    displayName: ${{ parameters.command }} ${{ parameters.stack }}
    inputs:
      azureSubscription: ${{ parameters.connection }}
      addSpnToEnvironment: true
      scriptType: bash
      scriptLocation: scriptPath
      scriptPath: .azure-pipelines/run.sh
      arguments: ${{ parameters.command }} ${{ parameters.stack }}
      workingDirectory: $(Build.SourcesDirectory)
    env:
      PULUMI_ACCESS_TOKEN: $(PULUMI_ACCESS_TOKEN)
      # With this, the provider gets new OIDC tokens during a long run, and run.sh reads the pull request's tags.
      SYSTEM_ACCESSTOKEN: $(System.AccessToken)

  - ${{ if eq(parameters.command, 'preview') }}:
      - bash: amlcompute comment "$AGENT_TEMPDIRECTORY/report.md" --label "$STACK"
        displayName: Comment
        # Also after a failure, so that the comment never describes an earlier commit.
        condition: succeededOrFailed()
        env:
          STACK: ${{ parameters.stack }}
          SYSTEM_ACCESSTOKEN: $(System.AccessToken)

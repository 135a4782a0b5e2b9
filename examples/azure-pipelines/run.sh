#!/usr/bin/env bash
# Usage: run.sh preview|deploy|drift STACK, inside an AzureCLI@2 task that has addSpnToEnvironment.
set -euo pipefail
stack=$2

export ARM_USE_OIDC=true
export ARM_CLIENT_ID=${servicePrincipalId:?} ARM_TENANT_ID=${tenantId:?}
# azure-native cannot ask Azure DevOps for a token, so it gets this one. amlcompute asks for its own.
export ARM_OIDC_TOKEN=${idToken:?The service connection must use workload identity federation.}
ARM_SUBSCRIPTION_ID=$(az account show --query id --output tsv)
export ARM_SUBSCRIPTION_ID

# Writes report.md, and fails if the preview does or if one of the given gates finds something.
report() {
  local preview="$AGENT_TEMPDIRECTORY/preview.json" report="$AGENT_TEMPDIRECTORY/report.md" status=0
  if ! pulumi preview --stack "$stack" --json --show-sames --refresh --non-interactive > "$preview"; then
    # A program that stops without a message leaves JSON that looks finished.
    grep --quiet '"severity": "error"' "$preview" || : > "$preview"
  fi
  amlcompute report "$preview" --fail-on "$1" > "$report" || status=$?
  echo "##vso[task.uploadsummary]$report"
  return "$status"
}

# Succeeds if the pull request has the tag that accepts lost data. The tag names the commit that was reviewed.
allows_data_loss() {
  local commit=${SYSTEM_PULLREQUEST_SOURCECOMMITID:-} tags
  [ -n "$commit" ] || return 1
  local tag="allow-data-loss-${commit:0:7}"
  local repository="${SYSTEM_COLLECTIONURI%/}/$SYSTEM_TEAMPROJECTID/_apis/git/repositories/$BUILD_REPOSITORY_ID"
  echo "If the report lists lost data, a reviewer accepts that with the tag $tag."
  tags=$(curl --fail --silent --show-error --max-time 60 --header @- <<< "Authorization: Bearer $SYSTEM_ACCESSTOKEN" \
    "$repository/pullRequests/$SYSTEM_PULLREQUEST_PULLREQUESTID/labels?api-version=7.1") || return 1
  [[ $tags == *"\"$tag\""* ]]
}

case $1 in
  preview) if allows_data_loss; then report busy; else report busy,data-loss; fi ;;
  drift) report drift ;;
  deploy) pulumi up --stack "$stack" --refresh --yes --non-interactive ;;
  *) echo "Unknown command: $1" >&2 && exit 2 ;;
esac

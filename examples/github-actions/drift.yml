# Fails each night if `pulumi up` would undo a change made in Azure. Copy this file to .github/workflows/.
# docs/how-to/ci.md in the pulumi-amlcompute repository describes the set-up.
name: Drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

jobs:
  drift:
    strategy:
      fail-fast: false
      matrix:
        stack: [dev, prod]
    # Holds a login that can only read.
    environment: ${{ matrix.stack }}-preview
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      STACK: ${{ matrix.stack }}
      ARM_USE_OIDC: "true"
      ARM_CLIENT_ID: ${{ vars.ARM_CLIENT_ID }}
      ARM_TENANT_ID: ${{ vars.ARM_TENANT_ID }}
      ARM_SUBSCRIPTION_ID: ${{ vars.ARM_SUBSCRIPTION_ID }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: pulumi/actions@v6
        with:
          pulumi-version: ^3.272.0
      - run: pip install -r requirements.txt

      - name: Preview
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
        run: |
          file="$RUNNER_TEMP/preview.json"
          if ! pulumi preview --stack "$STACK" --json --show-sames --refresh --non-interactive > "$file"; then
            # A program that stops without a message leaves JSON that looks finished.
            grep --quiet '"severity": "error"' "$file" || : > "$file"
            exit 1
          fi

      - name: Report
        if: ${{ !cancelled() }}
        run: amlcompute report "$RUNNER_TEMP/preview.json" --fail-on drift > "$GITHUB_STEP_SUMMARY"

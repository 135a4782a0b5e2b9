# Posts a report for each stack on each pull request. Copy this file to .github/workflows/.
# docs/how-to/ci.md in the pulumi-amlcompute repository describes the set-up.
name: Preview

on:
  pull_request:
    types: [opened, reopened, synchronize, labeled, unlabeled]

permissions:
  contents: read
  id-token: write
  pull-requests: write

# Two runs at once could each post a first comment.
concurrency:
  group: preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  preview:
    # A fork's run gets neither an OIDC token nor the right to comment. Dependabot's run gets no secrets of Actions.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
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

      # These two steps also follow a failure, so that the comment never describes an earlier commit.
      - name: Report
        if: ${{ !cancelled() }}
        env:
          EVENT: ${{ github.event.action }} ${{ github.event.label.name }}
        run: |
          set -o pipefail
          gates=busy,data-loss
          # Only the run that the label starts accepts the loss, so a later commit needs a new review.
          if [ "$EVENT" = "labeled allow-data-loss" ]; then gates=busy; fi
          amlcompute report "$RUNNER_TEMP/preview.json" --fail-on "$gates" |
            tee "$GITHUB_STEP_SUMMARY" > "$RUNNER_TEMP/report.md"

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: amlcompute comment "$RUNNER_TEMP/report.md" --label "$STACK"

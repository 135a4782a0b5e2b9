# Posts `amlcompute report` as a comment on each pull request. Copy this file to .github/workflows/.
# docs/report.md in the pulumi-amlcompute repository describes the set-up.
name: Preview

on: pull_request

permissions:
  contents: read
  id-token: write
  pull-requests: write

# Two runs at once could each post a first comment.
concurrency:
  group: preview-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  report:
    # A fork's run gets neither an OIDC token nor the right to comment.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      STACKS: dev prod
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
          # The first error would end the preview. The report finds them all, and fails the job.
          AMLCOMPUTE_PREFLIGHT: warn
        run: |
          mkdir "$RUNNER_TEMP/previews"
          status=0
          for stack in $STACKS; do
            file="$RUNNER_TEMP/previews/${stack//\//-}.json"
            if ! pulumi preview --stack "$stack" --json --show-sames --refresh --non-interactive > "$file"; then
              status=1
              # A program that stops without a message leaves JSON that looks finished.
              grep --quiet '"severity": "error"' "$file" || : > "$file"
            fi
          done
          exit "$status"

      # These two steps also follow a failure, so that the comment never describes an earlier commit.
      - name: Report
        if: ${{ !cancelled() }}
        run: amlcompute report "$RUNNER_TEMP"/previews/*.json --fail-on busy > "$RUNNER_TEMP/report.md"

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
          MARKER: <!-- amlcompute-report -->
        run: |
          report="$RUNNER_TEMP/report.md"
          if [ ! -s "$report" ]; then
            printf '%s\n## No report was made. See the log of the workflow.\n' "$MARKER" > "$report"
          fi
          cat "$report" >> "$GITHUB_STEP_SUMMARY"
          ids=$(gh api --paginate "$ISSUES/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id')
          if [ -n "$ids" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/${ids%%$'\n'*}" --field "body=@$report"
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field "body=@$report"
          fi

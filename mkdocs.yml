site_name: pulumi-amlcompute
site_description: Azure Machine Learning compute for Pulumi
site_dir: build/site

theme:
  name: material
  # The default fonts come from another host.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

# `mkdocs build --strict` fails on a warning.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# The text that comment.png is drawn from.
exclude_docs: /comment.md

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - A platform for several teams: platform.md
      - Other languages: languages.md
      - What has been tested: tested.md
  - How to:
      - Add a team: how-to/add-a-team.md
      - Rename or remove a team: how-to/rename-or-remove-a-team.md
      - Give someone a bigger instance: how-to/bigger-instance.md
      - A person leaves: how-to/a-person-leaves.md
      - Move to a new size: how-to/new-size.md
      - Rotate a key: how-to/rotate-a-key.md
      - Grow a subnet: how-to/grow-a-subnet.md
      - Enforce rules: how-to/enforce-rules.md
      - Keep nodes warm: how-to/warm-nodes.md
      - Get past a quota refusal: how-to/quota.md
      - Set default tags: how-to/default-tags.md
      - Use several subscriptions: how-to/subscriptions.md
      - Set up CI: how-to/ci.md
      - Recover from a failed run: how-to/recover.md
      - Test your stack: how-to/test-your-stack.md
  - Reference:
      - Arguments: reference.md
      - Components: components.md
      - Command: command.md
      - Diagnostic codes: diagnostics.md
      - Guarantees: guarantees.md
      - Preflight: preflight.md
      - Report: report.md
      - Doctor: doctor.md
      - Python client: client.md
      - Login: login.md
      - Sandbox: sandbox.md
      - Performance: performance.md
  - From other tools:
      - Export and convert: bring.md
      - Move in and out: moving.md
      - Azure ML SDKs: migrating.md
      - ARM templates and Bicep: templates.md
      - Ray: ray.md
  - For maintainers:
      - Architecture: maintainers/architecture.md
      - Stored formats: maintainers/state.md
      - Calls with no recording: maintainers/recordings.md

"""Starts the plugin that serves the package `amlcompute` to the program."""

try:
    from pulumi_amlcompute_plugin import main
except ModuleNotFoundError as error:
    raise SystemExit(
        f"amlcompute/venv is incomplete ({error}). Set AMLCOMPUTE_CLONE_OR_WHEEL to the absolute path of your clone "
        "or wheel of pulumi-amlcompute, and run `pulumi install`."
    ) from None

main()

"""Benchmarks this provider on the emulator, against OpenTofu with azurerm and against "the floor".

The floor is the same Pulumi engine with a provider that only sleeps, so it shows the least time that any Python
dynamic provider could take. Run the benchmarks with `make bench`.
"""

"""The rules. `registry` imports every module here, so a new file needs no entry anywhere else."""

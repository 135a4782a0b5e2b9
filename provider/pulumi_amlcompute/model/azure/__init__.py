"""What Azure reports: computes, jobs, VM sizes, quota, roles and network rules."""

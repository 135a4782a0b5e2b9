"""What Azure reports: computes, sizes, quota, roles and network rules."""

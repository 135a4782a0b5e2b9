"""The arguments of each kind of resource. Each is declared once, here; run `make docs` after changing one."""

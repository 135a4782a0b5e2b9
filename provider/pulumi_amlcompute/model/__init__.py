"""Pure code with no I/O: ids, values, diagnostics, the specs, planning, and the shapes of what Azure reports."""

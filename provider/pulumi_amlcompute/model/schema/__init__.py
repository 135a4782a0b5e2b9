"""The arguments of each kind of resource, each declared once."""

"""Connects the lifecycle to Pulumi's host for dynamic providers. Every workaround for that host lives here."""

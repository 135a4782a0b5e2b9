"""`amlcompute doctor`: why a job cannot find a compute, start on it, or read its data."""

"""The leakage audit, which checks when a model's inputs were written and probes for label leaks."""

"""Whether a result can be believed: where its inputs came from, and probes for leaks."""

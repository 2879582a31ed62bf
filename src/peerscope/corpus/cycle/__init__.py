"""Watching a conference unattended: when crawls are due, which jobs follow, and health checks."""

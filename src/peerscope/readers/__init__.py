"""Readers of users' files: bytes, JSON and tables, before they have any meaning."""

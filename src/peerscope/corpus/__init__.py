"""The record (an append-only store of raw data), its importers, and what is derived from it."""

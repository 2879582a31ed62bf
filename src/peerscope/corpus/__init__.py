"""The record, its importers, and the tables and documents derived from it."""

"""The tools for authors and programme chairs: `assess`, `advise` and `triage`."""

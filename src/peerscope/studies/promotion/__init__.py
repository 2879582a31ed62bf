"""Candidates for champion: what they train on, and how they are judged."""

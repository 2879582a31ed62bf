"""The reliability study: how far reviewers agree, and how much of a decision is luck."""

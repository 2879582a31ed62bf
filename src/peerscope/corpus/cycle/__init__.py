"""Watching a conference unattended: when a crawl is due, what work follows, and what is amiss."""

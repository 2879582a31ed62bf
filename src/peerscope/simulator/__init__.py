"""A simulator of a conference, whose ground truth is known. It makes the demo's data."""

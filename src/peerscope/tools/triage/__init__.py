"""`triage` ranks a venue's papers and lists the review panels that a chair should look at.

`sheet` is the entry point, and joins two parts. `ranking` scores the papers by their content, with
the options and splits of `dataset` and the error bounds of `thresholds`. `panels` reads reviews.
"""

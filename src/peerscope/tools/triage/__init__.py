"""`triage` ranks a venue's papers and lists the review panels that a chair should look at."""

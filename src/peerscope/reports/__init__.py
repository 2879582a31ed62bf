"""The HTML report, its plots, and the files that peerscope exports."""

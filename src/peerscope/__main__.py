"""`python -m peerscope`."""

from peerscope.cli.main import main

main()

"""List the public sources of ICLR data, download them with git, and import them."""

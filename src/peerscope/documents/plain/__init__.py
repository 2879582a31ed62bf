"""The steps of the plain-text reader, which `plain_text` puts together."""

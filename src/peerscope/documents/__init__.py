"""Read papers as typed blocks from PDF, Markdown, plain text or MinerU output."""

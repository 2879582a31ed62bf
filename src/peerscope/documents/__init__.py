"""Papers as typed blocks, from PDF, Markdown, plain text or MinerU output."""

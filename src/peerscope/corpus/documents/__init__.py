"""Papers as typed blocks, from PDF, Markdown or MinerU output."""

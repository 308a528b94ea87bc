"""One run over several machines. A shard only gathers results; the merge concludes, as any run does."""

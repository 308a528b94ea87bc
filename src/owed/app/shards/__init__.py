"""One run over several machines. A shard only collects facts; the merge decides, as any run does."""

"""The operations: the pipeline, its layers, and what they conclude."""

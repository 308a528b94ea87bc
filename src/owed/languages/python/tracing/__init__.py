"""Put on the path of a measured original, so it holds nothing else that could be imported."""

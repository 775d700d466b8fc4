"""The Spark engine, in a classic session or through Spark Connect."""

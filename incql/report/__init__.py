"""Turn records into text, JSON and the other formats."""

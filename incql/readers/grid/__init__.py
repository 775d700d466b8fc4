"""What delimited text and sheets share: rows of text cells, with a header somewhere above them."""

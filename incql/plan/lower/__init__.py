"""One lowering for each sort of rule. A new kind of check needs none of its own."""

"""What a check must answer, worked out row by row in plain Python, apart from the planner."""

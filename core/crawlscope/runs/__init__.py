"""Step declarations, the planner, the runner and background jobs."""

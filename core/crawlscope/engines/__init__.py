"""Where a step runs: in process or on Spark."""

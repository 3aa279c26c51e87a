"""The process that runs the dashboard's jobs and owns its Spark session."""

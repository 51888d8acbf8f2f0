"""Results for people to look at: plots, the report and the worked steps."""

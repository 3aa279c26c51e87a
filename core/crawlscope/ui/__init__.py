"""Widgets and charts that the dashboard's pages share."""

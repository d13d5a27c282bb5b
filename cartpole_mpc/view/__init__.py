"""What people look at: reports, pictures and the dashboard."""

"""HTML reports and notebook display."""

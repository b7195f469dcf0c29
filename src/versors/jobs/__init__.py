"""Jobs from one file to another, and many of them at once."""

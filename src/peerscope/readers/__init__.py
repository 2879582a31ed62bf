"""Read users' files as bytes, JSON values or table rows, without interpreting their content."""

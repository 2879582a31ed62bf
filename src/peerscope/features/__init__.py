"""What is measured on a paper."""

"""What those incidents share."""

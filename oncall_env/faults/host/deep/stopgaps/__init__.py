"""Temporary measures of earlier shifts. The notes say which have to go with a repair, and which stay."""

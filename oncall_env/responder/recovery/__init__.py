"""Whether a fix worked, judged by what an operator can see. Its commands only wait and read."""

"""Episodes in supervised processes, where a line that crashes the interpreter costs one step and no more."""

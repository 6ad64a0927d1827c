"""The expert for every row: from the symptom to the program, to the key, and to its right value."""

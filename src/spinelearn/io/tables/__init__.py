"""Tables of any kind: their layout, their column names and their cells."""

"""Arrays, checks, threads, memory, atomic files and dense algebra: nothing here knows of graphs."""

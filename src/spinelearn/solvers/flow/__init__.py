"""Maximum flows, minimum cuts and shortest paths."""

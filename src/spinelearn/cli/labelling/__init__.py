"""The commands that help to spend labels: suggest, audit, suspects and rank."""

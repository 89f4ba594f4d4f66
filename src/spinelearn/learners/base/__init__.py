"""The protocol that every learner follows, and what learners return."""

"""Vocabulary files to plain data and back, and the downloads that fetch them."""

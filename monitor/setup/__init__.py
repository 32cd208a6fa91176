"""`songpost setup`: its questions, and the files that it writes."""

"""The SQLite store: its schema, and all SQL, in a module for each subject.

`ingest` writes what stations report, and `records` reads it back for exports. A function that
takes a `Db` runs within its caller's transaction.
"""

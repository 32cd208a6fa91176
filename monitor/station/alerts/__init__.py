"""Alerts to people, through Apprise.

`birds`, `troubles` and `digest` decide what is worth telling. Each alert then waits in the store,
once for every service, until `pacing` lets it go, in one message with any others of its kind.
"""

"""The dashboard: its pages, its JSON API, and the subscriber that feeds a fleet's."""

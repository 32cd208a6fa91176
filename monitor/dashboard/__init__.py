"""The dashboard: its pages and its JSON API, over a station's store or a fleet's."""

"""From buffered audio to one report an interval."""

"""Files for people and other programs: tables, summaries, Camtrap DP and spectrograms."""

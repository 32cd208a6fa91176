"""Real browsers for tests: Chromium and Debian's Firefox, both through Selenium."""
